//! Claude Code's hooks. Codex's have the same shape, with other tools.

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

pub const ADAPTER: Adapter = Adapter { event: |payload, here| event(Client::Claude, payload, here, tool), answer };

pub const OWN_TOOLS: &str = "mcp__tagout__";
const NAMES: Names = Names { path: "file_path", old: "old_string", new: "new_string", all: "replace_all" };

fn tool(name: &str, input: &Value) -> Result<Tool> {
    match name {
        "Edit" | "MultiEdit" | "Write" => payload::edit(input, &NAMES),
        "NotebookEdit" => payload::edit(input, &Names { path: "notebook_path", ..NAMES }),
        "Bash" => payload::command(input, "workdir"),
        _ if name.starts_with(OWN_TOOLS) => Ok(Tool::Tagout),
        _ => Ok(Tool::Other),
    }
}

pub fn event(
    client: Client,
    payload: &Value,
    here: &Path,
    tool: fn(&str, &Value) -> Result<Tool>,
) -> Result<Option<Event>> {
    let call = || -> Result<ToolCall> {
        let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
        let id = payload::call_id(text(payload, "tool_use_id"), name, input);
        Ok(ToolCall { id, tool: tool(name, input)?, replaces: text(payload, "parent_tool_use_id").map(str::to_owned) })
    };
    let sub_agent = text(payload, "agent_id");
    let (moment, shows_context) = match required(payload, "hook_event_name")? {
        "SessionStart" | "SubagentStart" => (Moment::Start, true),
        // Claude Code follows a compaction with another SessionStart.
        "PostCompact" if client == Client::Codex => (Moment::Start, false),
        "UserPromptSubmit" => (Moment::Prompt(text(payload, "prompt").unwrap_or_default().to_owned()), true),
        "PreToolUse" => (Moment::Before(call()?), true),
        "PostToolUse" => (Moment::After(call()?), true),
        "PostToolUseFailure" => (Moment::Failed(call()?), true),
        "Stop" if payload["background_tasks"] == json!([]) => (Moment::Rest, false),
        "Stop" | "StopFailure" => (Moment::Stop, false),
        "SubagentStop" if sub_agent.is_some() => (Moment::Stop, false),
        "SessionEnd" => (Moment::End, false),
        _ => return Ok(None),
    };
    let root = required(payload, "session_id")?;
    Ok(Some(Event {
        session: Session::new(client, sub_agent.unwrap_or(root), Some(root)),
        folder: payload::folder(payload, "cwd", here),
        home: if client == Client::Claude { env::path("CLAUDE_PROJECT_DIR") } else { None },
        moment,
        shows_context,
    }))
}

pub fn answer(payload: &Value, decision: &Decision) -> Value {
    let (mut answer, event) = (Value::Null, &payload["hook_event_name"]);
    if let Some(reason) = &decision.denial {
        answer["hookSpecificOutput"] =
            json!({ "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason });
    } else if let Some(context) = &decision.context {
        answer["hookSpecificOutput"] = json!({ "hookEventName": event, "additionalContext": context });
    }
    if let Some(warning) = &decision.warning {
        answer["systemMessage"] = json!(warning);
    }
    answer
}
