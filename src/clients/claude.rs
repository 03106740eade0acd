//! Claude Code's hooks. Codex's have the same shape, with other tools.

use serde_json::Value;
use serde_json::json;

use super::Client;
use super::ClientRef;
use super::Decision;
use super::Event;
use super::HookInput;
use super::McpCaller;
use super::McpRequest;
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

pub const CLIENT: ClientRef = ClientRef(&ClaudeCode);

struct ClaudeCode;

impl Client for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn properties(&self) -> Properties {
        Properties {
            session_variable: Some("CLAUDE_CODE_SESSION_ID"),
            pid_variable: Some("CLAUDE_PID"),
            process_ends_with_sessions: true,
            sub_agents_share_id: true,
            hooks_trace_mcp_calls: true,
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let Some((moment, shows_context)) = moment(hook.payload, tool)? else { return Ok(None) };
        let home = hook.variables.path("CLAUDE_PROJECT_DIR");
        Ok(Some(Event { home, ..event(CLIENT, hook, moment, shows_context)? }))
    }

    fn answer(&self, payload: &Value, decision: &Decision) -> Value {
        answer(payload, decision)
    }

    fn mcp_caller(&self, request: &McpRequest) -> Option<McpCaller> {
        Some(McpCaller::ToolCall { client: CLIENT, id: request.meta_text("claudecode/toolUseId")?.to_owned() })
    }
}

pub const OWN_TOOLS: &str = "mcp__tagout__";
const NAMES: Names = Names { path: "file_path", old: "old_string", new: "new_string", all: "replace_all" };

fn tool(name: &str, input: &Value) -> Result<ToolUse> {
    match name {
        "Edit" | "MultiEdit" | "Write" => payload::edit(input, &NAMES),
        "NotebookEdit" => payload::edit(input, &Names { path: "notebook_path", ..NAMES }),
        "Bash" => payload::command(input, "workdir"),
        _ if name.starts_with(OWN_TOOLS) => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    }
}

/// The moment that a payload reports, and whether the model is shown the answer's context.
pub fn moment(payload: &Value, tool: fn(&str, &Value) -> Result<ToolUse>) -> Result<Option<(Moment, bool)>> {
    let call = || -> Result<ToolCall> {
        let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
        let id = payload::call_id(text(payload, "tool_use_id"), name, input);
        Ok(ToolCall { id, tool: tool(name, input)?, replaces: text(payload, "parent_tool_use_id").map(str::to_owned) })
    };
    Ok(Some(match required(payload, "hook_event_name")? {
        "SessionStart" | "SubagentStart" => (Moment::Start, true),

        "UserPromptSubmit" => (Moment::Prompt(text(payload, "prompt").unwrap_or_default().to_owned()), true),
        "PreToolUse" => (Moment::Before(call()?), true),
        "PostToolUse" => (Moment::After(call()?), true),
        "PostToolUseFailure" => (Moment::Failed(call()?), true),
        "Stop" if payload["background_tasks"] == json!([]) => (Moment::Rest, false),
        "Stop" | "StopFailure" => (Moment::Stop, false),
        "SubagentStop" if text(payload, "agent_id").is_some() => (Moment::Stop, false),
        "SessionEnd" => (Moment::End, false),
        _ => return Ok(None),
    }))
}

pub fn event(client: ClientRef, hook: &HookInput, moment: Moment, shows_context: bool) -> Result<Event> {
    let root = required(hook.payload, "session_id")?;
    let session = Session::new(client, text(hook.payload, "agent_id").unwrap_or(root), Some(root));
    Ok(Event { session, folder: payload::folder(hook.payload, "cwd", hook.folder), home: None, moment, shows_context })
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
