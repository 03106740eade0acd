//! Cursor's hooks, from its documented format. It may send each event twice, the second time
//! through Claude Code's settings and under that client's name for it.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    Client, ClientRef, Decision, EditStep, Event, HookInput, McpCaller, McpRequest, Moment, Properties, Session,
    ToolCall, ToolUse,
    claude::NAMES,
    config,
    config::{ConfigFile, HOOK_TIMEOUT_SECONDS, JsonEntries, LaunchOptions},
    guess, inspect,
    inspect::Sign,
    payload,
    payload::{required, text},
    prompts,
    prompts::CommandFormat,
};
use crate::base::{Result, env::Variables};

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
            hook_files: &[".cursor/hooks.json"],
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
    fn has_sent(&self, _: ClientRef, payload: &Value) -> bool {
        payload["cursor_version"].is_string()
    }

    fn mcp_caller(&self, request: &McpRequest) -> Option<McpCaller> {
        request.client_name.contains("cursor").then_some(McpCaller::LatestOf(CLIENT))
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn detect(&self, root: &Path, variables: &Variables) -> Vec<Sign> {
        let mut signs = inspect::usual_signs(self.name(), root, variables);
        signs.push(Sign::Program("cursor-agent"));
        signs
    }

    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let server = JsonEntries { server: Some(launch.server_entry()), ..JsonEntries::default() };
        let mut files = vec![ConfigFile::json(".cursor/mcp.json", "MCP server", server), hooks_file(launch)];
        files.extend(prompts::commands(".cursor/commands", &COMMAND_FORMAT));
        files.extend(prompts::skills(prompts::COMMON_SKILLS));
        files
    }

    /// With no binary it still prints JSON, since Cursor takes any other output for a denial.
    fn hook_command(&self, binary: Option<&str>) -> String {
        config::in_posix_shell(&config::hook_script(self.name(), binary, "echo {}"))
    }

    fn trust_steps(&self) -> &'static str {
        "Trust the workspace, and turn on the MCP server \"tagout\" in its settings. \
         This wiring follows Cursor's documentation and is untested."
    }
}

fn call(hook: &HookInput) -> Result<ToolCall> {
    let payload = hook.payload;
    let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
    let known = match name {
        "Write" | "Edit" => payload::edit(input, &NAMES),
        "Delete" => payload::change(input, NAMES.path, EditStep::Delete),
        "Read" => Ok(payload::file_read(input, NAMES.path, None, None)),
        "Shell" | "Bash" => payload::command(input, "working_directory"),
        // It does not say which server a tool is from.
        _ if name.strip_prefix("MCP:").is_some_and(hook.is_tagout_tool) => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    };
    let tool = guess::unless_known(known, name, input)?;
    let output = payload::output([&payload["tool_output"], &payload["error_message"]]);
    Ok(ToolCall { output, ..ToolCall::new(payload::call_id(text(payload, "tool_use_id"), name, input), tool) })
}

const HOOKED_EVENTS: &[&str] = &[
    "sessionStart",
    "beforeSubmitPrompt",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "subagentStart",
    "subagentStop",
    "preCompact",
    "stop",
    "sessionEnd",
];
const COMMAND_FORMAT: CommandFormat = CommandFormat {
    extension: "md",
    arguments: "whatever follows this command.",
    render: |_, prompt| prompt.to_owned(),
};

fn hooks_file(launch: &LaunchOptions) -> ConfigFile {
    let item = json!({ "command": CLIENT.hook_command(launch.binary), "timeout": HOOK_TIMEOUT_SECONDS });
    let hooks = HOOKED_EVENTS.iter().map(|&event| (event, item.clone())).collect();
    let entries = JsonEntries { required: vec![("version", 1.into())], hooks, ..JsonEntries::default() };
    ConfigFile::json(".cursor/hooks.json", "hooks", entries)
}
