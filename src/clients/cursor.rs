//! Cursor's hooks, from its makers' source and a public capture. It may send each event twice, the second time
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
            shell_keeps_folder: true,
            reads_before_edits: true,
            may_skip_start: true,
            hides_parents: true,
            hook_files: &[".cursor/hooks.json"],
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
        let conversation = required(payload, "conversation_id")?;
        let task_call = || required(payload, "subagent_id").map(str::to_owned);
        let (moment, shows_context) = match required(payload, "hook_event_name")?.to_lowercase().as_str() {
            "sessionstart" => (Moment::Start, true),
            "precompact" => (Moment::Start, false),
            "subagentstart" => (Moment::Delegates(task_call()?), false),
            "beforesubmitprompt" | "userpromptsubmit" => {
                (Moment::Prompt(text(payload, "prompt").unwrap_or_default().to_owned()), true)
            }
            "pretooluse" => (Moment::Before(call(hook)?), true),
            "posttooluse" => (Moment::After(call(hook)?), true),

            "posttoolusefailure"
                if payload["failure_type"] == "permission_denied" && payload["tool_name"] == "Shell" =>
            {
                (Moment::Declined(call(hook)?.id), false)
            }
            "posttoolusefailure" => (Moment::Failed(call(hook)?), true),
            "stop" => (Moment::Stop, false),
            "subagentstop" => (Moment::DelegateStops(task_call()?), false),
            "sessionend" => (Moment::End, false),
            _ => return Ok(None),
        };

        let home = payload["workspace_roots"][0]
            .as_str()
            .map_or_else(|| hook.folder.to_owned(), |root| hook.folder.join(root));
        Ok(Some(Event {
            session: Session::new(CLIENT, conversation, None),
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
        let server = launch.editors_server_entry("mcpServers");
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
        "Trust the workspace, and turn on the MCP server \"tagout\" in its settings."
    }

    fn user_trust_steps(&self) -> &'static str {
        "Restart it, and turn on the MCP server \"tagout\" in its settings."
    }
}

fn call(hook: &HookInput) -> Result<ToolCall> {
    let payload = hook.payload;
    let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
    let known = match name {
        "Write" | "Edit" => payload::edit(input, &NAMES),
        "Delete" => payload::change(input, NAMES.path, EditStep::Delete),
        "Read" => Ok(payload::file_read(input, NAMES.path, None, None)),
        "Shell" | "Bash" => required(input, "command").map(|command| {
            let folder = text(input, "cwd").or(text(input, "working_directory")).or(text(payload, "cwd"));
            ToolUse::Command { text: command.to_owned(), folder: folder.map(Into::into) }
        }),
        // It does not say which server a tool is from.
        _ if name.strip_prefix("MCP:").is_some_and(hook.is_tagout_tool) => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    };
    let tool = guess::unless_known(known, name, input)?;
    // The output is JSON inside a string.
    let result: Value = text(payload, "tool_output").and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    Ok(ToolCall {
        output: payload::output([&result["output"], &payload["error_message"]]),
        has_failed: Some(
            payload["error_message"].is_string() || result["exitCode"].as_i64().is_some_and(|code| code != 0),
        ),
        is_background: !result["shell_id"].is_null(),
        delegated_by: text(payload, "parent_tool_call_id").map(str::to_owned),
        ..ToolCall::new(payload::call_id(text(payload, "tool_use_id"), name, input), tool)
    })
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
