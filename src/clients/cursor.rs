//! Cursor's hooks, from its documented format. It may send each event twice, the second time
//! through Claude Code's settings and under that client's name for it.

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

pub const CLIENT: ClientRef = ClientRef(&Cursor);

struct Cursor;

impl Client for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn properties(&self) -> Properties {
        Properties {
            session_variable: Some("CURSOR_CONVERSATION_ID"),
            hooks_trace_mcp_calls: true,
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
        let sub_agent = text(payload, "subagent_id");
        let (moment, shows_context) = match required(payload, "hook_event_name")?.to_lowercase().as_str() {
            "sessionstart" => (Moment::Start, true),
            "precompact" => (Moment::Start, false),
            "subagentstart" if sub_agent.is_some() => (Moment::Start, false),
            "beforesubmitprompt" | "userpromptsubmit" => {
                (Moment::Prompt(text(payload, "prompt").unwrap_or_default().to_owned()), false)
            }
            "pretooluse" => (Moment::Before(call(hook)?), false),
            "posttooluse" => (Moment::After(call(hook)?), true),
            "posttoolusefailure" => (Moment::Failed(call(hook)?), false),
            "stop" => (Moment::Stop, false),
            "subagentstop" if sub_agent.is_some() => (Moment::Stop, false),
            "sessionend" => (Moment::End, false),
            _ => return Ok(None),
        };
        let conversation = required(payload, "conversation_id")?;
        let parent = text(payload, "parent_conversation_id").unwrap_or(conversation);
        let home = payload["workspace_roots"][0]
            .as_str()
            .map_or_else(|| hook.folder.to_owned(), |root| hook.folder.join(root));
        Ok(Some(Event {
            session: Session::new(CLIENT, sub_agent.unwrap_or(conversation), Some(parent)),
            folder: payload::folder(payload, "cwd", &home),
            home: Some(home),
            moment,
            shows_context,
        }))
    }

    /// Always an object: Cursor takes a before-hook's output that is not JSON for a denial.
    fn answer(&self, _: &Value, decision: &Decision) -> Value {
        let mut answer = json!({});
        if let Some(reason) = &decision.denial {
            return json!({ "permission": "deny", "user_message": reason, "agent_message": reason });
        }
        if let Some(context) = &decision.context {
            answer["additional_context"] = json!(context);
        }
        if let Some(warning) = &decision.warning {
            answer["user_message"] = json!(warning);
        }
        answer
    }

    /// Cursor also runs the hooks in Claude Code's settings.
    fn has_sent(&self, payload: &Value) -> bool {
        payload["cursor_version"].is_string()
    }

    fn mcp_caller(&self, request: &McpRequest) -> Option<McpCaller> {
        request.client_name.contains("cursor").then_some(McpCaller::LatestOf(CLIENT))
    }
}

const NAMES: Names = Names { path: "file_path", old: "old_string", new: "new_string", all: "replace_all" };

fn call(hook: &HookInput) -> Result<ToolCall> {
    let payload = hook.payload;
    let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
    let tool = match name {
        "Write" | "Edit" | "Delete" => payload::edit(input, &NAMES)?,
        "Shell" | "Bash" => payload::command(input, "working_directory")?,
        // It does not say which server a tool is from.
        _ if name.strip_prefix("MCP:").is_some_and(hook.is_tagout_tool) => ToolUse::Tagout,
        _ => ToolUse::Other,
    };
    Ok(ToolCall { id: payload::call_id(text(payload, "tool_use_id"), name, input), tool, replaces: None })
}
