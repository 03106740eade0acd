//! Gemini CLI's hooks. Its sub-agents look like their parent, and so count as it.

use serde_json::Value;
use serde_json::json;

use super::Client;
use super::ClientRef;
use super::Decision;
use super::Event;
use super::HookInput;
use super::Moment;
use super::Properties;
use super::Session;
use super::ToolCall;
use super::ToolUse;
use super::payload;
use super::payload::Names;
use super::payload::required;
use super::payload::text;
use crate::base::Result;

pub const CLIENT: ClientRef = ClientRef(&Gemini);

struct Gemini;

impl Client for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn properties(&self) -> Properties {
        Properties {
            marker_variable: Some("GEMINI_CLI"),
            process_ends_with_sessions: true,
            disables_git_hooks: true,
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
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
            session: Session::new(CLIENT, required(payload, "session_id")?, None),
            folder: payload::folder(payload, "cwd", hook.folder),
            home: hook.variables.path("GEMINI_PROJECT_DIR"),
            moment,
            shows_context,
        }))
    }

    fn answer(&self, payload: &Value, decision: &Decision) -> Value {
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
}

const NAMES: Names = Names { path: "file_path", old: "old_string", new: "new_string", all: "allow_multiple" };

fn call(payload: &Value) -> Result<ToolCall> {
    let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
    let (tool, subject) = match name {
        "replace" | "write_file" => (payload::edit(input, &NAMES)?, &input[NAMES.path]),
        "run_shell_command" => (payload::command(input, "dir_path")?, &input["command"]),
        _ if name.starts_with("mcp_tagout_") => (ToolUse::Tagout, input),
        _ => (ToolUse::Other, &Value::Null),
    };
    // Not from all of the input: the user may change an edit's text before it is applied.
    Ok(ToolCall { id: payload::call_id(None, name, subject), tool, replaces: None })
}
