//! Gemini CLI's hooks. Its sub-agents look like their parent, and so count as it.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    client::Adapter,
    payload::{self, Names, required, text},
};
use crate::{
    agents::{
        Client, Session,
        turn::{Decision, Event, Moment, Tool, ToolCall},
    },
    base::{Result, env},
};

pub const ADAPTER: Adapter = Adapter { event, answer };

const NAMES: Names = Names { path: "file_path", old: "old_string", new: "new_string", all: "allow_multiple" };

fn call(payload: &Value) -> Result<ToolCall> {
    let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
    let (tool, subject) = match name {
        "replace" | "write_file" => (payload::edit(input, &NAMES)?, &input[NAMES.path]),
        "run_shell_command" => (payload::command(input, "dir_path")?, &input["command"]),
        _ if name.starts_with("mcp_tagout_") => (Tool::Tagout, input),
        _ => (Tool::Other, &Value::Null),
    };
    // Not from all of the input: the user may change an edit's text before it is applied.
    Ok(ToolCall { id: payload::call_id(None, name, subject), tool, replaces: None })
}

fn event(payload: &Value, here: &Path) -> Result<Option<Event>> {
    let (moment, shows_context) = match required(payload, "hook_event_name")? {
        "SessionStart" => (Moment::Start, true),
        "BeforeAgent" => (Moment::Prompt(text(payload, "prompt").unwrap_or_default().to_owned()), true),
        "BeforeTool" => (Moment::Before(call(payload)?), false),
        "AfterTool" if payload["tool_response"]["error"].is_null() => (Moment::After(call(payload)?), true),
        "AfterTool" => (Moment::Failed(call(payload)?), true),
        "AfterAgent" => (Moment::Stop, false),
        "SessionEnd" => (Moment::End, false),
        _ => return Ok(None),
    };
    Ok(Some(Event {
        session: Session::new(Client::Gemini, required(payload, "session_id")?, None),
        folder: payload::folder(payload, "cwd", here),
        home: env::path("GEMINI_PROJECT_DIR"),
        moment,
        shows_context,
    }))
}

fn answer(payload: &Value, decision: &Decision) -> Value {
    let mut answer = Value::Null;
    if let Some(reason) = &decision.denial {
        answer = json!({ "decision": "deny", "reason": reason });
    } else if let Some(context) = &decision.context {
        answer["hookSpecificOutput"] =
            json!({ "hookEventName": payload["hook_event_name"], "additionalContext": context });
    }
    if let Some(warning) = &decision.warning {
        answer["systemMessage"] = json!(warning);
    }
    answer
}
