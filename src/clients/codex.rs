//! Codex's hooks.

use serde_json::Value;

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
use super::ToolUse;
use super::claude;
use super::payload;
use crate::base::Result;

pub const CLIENT: ClientRef = ClientRef(&Codex);

struct Codex;

impl Client for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn properties(&self) -> Properties {
        Properties {
            session_variable: Some("CODEX_THREAD_ID"),
            hides_ancestors: true,
            // Its hooks run in a daemon that terminals share.
            process_ends_with_sessions: false,
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        if hook.payload["tool_target_is_remote"] == true {
            return Ok(None);
        }
        // Unlike Claude Code, it sends no second SessionStart after a compaction.
        let moment = if hook.payload["hook_event_name"] == "PostCompact" {
            Some((Moment::Start, false))
        } else {
            claude::moment(hook.payload, tool)?
        };
        let Some((moment, shows_context)) = moment else { return Ok(None) };
        claude::event(CLIENT, hook, moment, shows_context).map(Some)
    }

    fn answer(&self, payload: &Value, decision: &Decision) -> Value {
        claude::answer(payload, decision)
    }

    fn mcp_caller(&self, request: &McpRequest) -> Option<McpCaller> {
        Some(McpCaller::Session(Session::new(CLIENT, request.meta_text("threadId")?, request.meta_text("sessionId"))))
    }
}

fn tool(name: &str, input: &Value) -> Result<ToolUse> {
    match name {
        "apply_patch" => Ok(payload::patch(payload::required(input, "command")?)),
        "Bash" => payload::command(input, "workdir"),
        _ if name.starts_with(claude::OWN_TOOLS) => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    }
}
