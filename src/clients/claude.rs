//! Claude Code's hooks. Those of Codex, Copilot CLI and Qwen Code have the same shape, with other tools.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    Client, ClientRef, Decision, EditStep, Event, HookInput, McpCaller, McpRequest, Moment, Properties, Session,
    ToolCall, ToolUse,
    config::{self, ConfigFile, HOOK_TIMEOUT_SECONDS, HookedTools, JsonEntries, JsonExtension, LaunchOptions},
    guess, inspect,
    inspect::{ClientFault, Inspection, Setting, Sign},
    payload,
    payload::{Names, required, text},
    prompts,
};
use crate::base::{Result, env::Variables, text::shell_word};

pub const CLIENT: ClientRef = ClientRef(&ClaudeCode);

struct ClaudeCode;

impl Client for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn properties(&self) -> Properties {
        Properties {
            resume_command: Some("claude --resume"),
            session_variable: Some("CLAUDE_CODE_SESSION_ID"),
            pid_variable: Some("CLAUDE_PID"),
            process_ends_with_sessions: true,
            sub_agents_share_id: true,
            hooks_trace_mcp_calls: true,
            hook_files: &[SHARED_SETTINGS, LOCAL_SETTINGS],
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

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn detect(&self, root: &Path, variables: &Variables) -> Vec<Sign> {
        let mut signs = inspect::usual_signs(self.name(), root, variables);
        signs.push(Sign::Path(root.join("CLAUDE.md")));
        signs
    }

    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let mut files = vec![server_file(launch), hooks_file(launch)];
        files.extend(prompts::commands(".claude/commands", &prompts::MARKDOWN_WITH_FRONT_MATTER));
        files.extend(prompts::skills(".claude/skills"));
        files
    }

    fn user_path(&self, path: &str, home: &Path, variables: &Variables) -> PathBuf {
        let folder = variables.path("CLAUDE_CONFIG_DIR");
        match path {
            ".mcp.json" => folder.as_deref().unwrap_or(home).join(".claude.json"),
            _ => config::moved(&path.replace(".local", ""), (".claude/", folder), home),
        }
    }

    /// Cursor runs these hooks too, and may put their input after the command, as a here-document.
    fn hook_command(&self, binary: Option<&str>) -> String {
        format!("{{ {}; }}", config::hook_script(self.name(), binary, "exit 0"))
    }

    fn reads_json_with(&self, extension: JsonExtension) -> bool {
        extension == JsonExtension::ByteOrderMark
    }

    fn trust_steps(&self) -> &'static str {
        "Restart it. Trust the folder and approve the MCP server \"tagout\" when it asks: both prompts default to no."
    }

    /// Where `claude mcp add` puts it.
    fn user_server(&self, inspection: &Inspection) -> Option<Setting> {
        let project = inspection.root.to_string_lossy().replace('~', "~0").replace('/', "~1");
        inspection.setting(&[], ".claude.json", &format!("/projects/{project}/mcpServers/tagout"))
    }

    fn diagnose(&self, inspection: &Inspection) -> Vec<ClientFault> {
        inspection.hooks_turned_off(&[LOCAL_SETTINGS, SHARED_SETTINGS], SHARED_SETTINGS)
    }
}

pub const OWN_TOOLS: &str = "mcp__tagout__";
pub const NAMES: Names =
    Names { path: "file_path", old: "old_string", new: "new_string", all: "replace_all", content: "content" };

fn tool(name: &str, input: &Value) -> Result<ToolUse> {
    match name {
        "Edit" | "MultiEdit" | "Write" => payload::edit(input, &NAMES),
        "NotebookEdit" => payload::change(input, "notebook_path", EditStep::Unknown),
        "Bash" => payload::command(input, "workdir"),
        // It can also watch a socket.
        "Monitor" if text(input, "command").is_some() => payload::command(input, "workdir"),
        "ExitWorktree" if input["action"] == "remove" => {
            let force = if input["discard_changes"] == true { "--force " } else { "" };
            Ok(ToolUse::Command {
                text: format!("git worktree remove {force}\"$(git rev-parse --show-toplevel)\""),
                folder: None,
            })
        }
        "Read" => Ok(payload::file_read(input, "file_path", input["offset"].as_u64(), input["limit"].as_u64())),
        _ if name.starts_with(OWN_TOOLS) => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    }
}

/// The moment that a payload reports, and whether the model is shown the answer's context.
pub fn moment(payload: &Value, tool: fn(&str, &Value) -> Result<ToolUse>) -> Result<Option<(Moment, bool)>> {
    let call = || -> Result<ToolCall> {
        let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
        let response = &payload["tool_response"];
        let id = payload::call_id(text(payload, "tool_use_id"), name, input);
        Ok(ToolCall {
            id,
            tool: guess::unless_known(tool(name, input), name, input)?,
            replaces: text(payload, "parent_tool_use_id").map(str::to_owned),
            duration: payload["duration_ms"].as_u64().map(Duration::from_millis),
            // The user can also send a running command to the background.
            is_background: input["run_in_background"] == true
                || name == "Monitor"
                || text(response, "backgroundTaskId").is_some(),
            output: payload::output([
                &payload["error"],
                response,
                &response["stdout"],
                &response["stderr"],
                &response["returnDisplay"],
            ]),
            // Codex has no event for a failure, and its response is the bare output.
            has_failed: (!response.is_string()).then(|| payload["error"].is_string()),
            delegated_by: None,
        })
    };
    Ok(Some(match required_in_either_case(payload, "hook_event_name", "hookEventName")? {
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

/// VS Code runs these hooks too, and spells two of the fields its own way.
fn required_in_either_case<'a>(payload: &'a Value, snake: &str, camel: &str) -> Result<&'a str> {
    text(payload, camel).map_or_else(|| required(payload, snake), Ok)
}

pub fn event(client: ClientRef, hook: &HookInput, moment: Moment, shows_context: bool) -> Result<Event> {
    let root = required_in_either_case(hook.payload, "session_id", "sessionId")?;
    let session = Session::new(client, text(hook.payload, "agent_id").unwrap_or(root), Some(root));
    Ok(Event { session, folder: payload::folder(hook.payload, "cwd", hook.folder), home: None, moment, shows_context })
}

pub fn answer(payload: &Value, decision: &Decision) -> Value {
    let (mut answer, event) = (Value::Null, required_in_either_case(payload, "hook_event_name", "hookEventName").ok());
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

const SHARED_SETTINGS: &str = ".claude/settings.json";
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
/// `tagout-` starts the names that Copilot CLI gives the MCP tools.
const HOOKED_TOOLS: HookedTools =
    HookedTools { writing: "Monitor|ExitWorktree|mcp__tagout__.*|tagout-.*", reading: "Read" };
pub const HOOKED_EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "SessionEnd",
];

pub fn server_file(launch: &LaunchOptions) -> ConfigFile {
    let entries = JsonEntries { server: Some(launch.server_entry()), ..JsonEntries::default() };
    let workaround = format!(
        "To give Claude Code the MCP tools without changing .mcp.json, run `claude mcp add tagout -- {} mcp`.",
        shell_word(launch.program())
    );
    ConfigFile { workaround: Some(workaround), ..ConfigFile::json(".mcp.json", "MCP server", entries) }
}

fn hooks_file(launch: &LaunchOptions) -> ConfigFile {
    let hooks = HOOKED_TOOLS.groups(HOOKED_EVENTS, &CLIENT.hook_command(launch.binary), HOOK_TIMEOUT_SECONDS);
    let entries = JsonEntries { hooks, ..JsonEntries::default() };
    ConfigFile::local_or_shared_hooks(launch, [LOCAL_SETTINGS, SHARED_SETTINGS], entries)
}
