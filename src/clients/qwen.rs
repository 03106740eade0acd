//! Qwen Code's hooks. They have the shape of Claude Code's, with other tools.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{
    Client, ClientRef, Decision, EditStep, Event, HookInput, McpCaller, McpRequest, Moment, Properties, Session,
    ToolUse, claude,
    config::{self, ConfigFile, HOOK_TIMEOUT_SECONDS, HookedTools, JsonEntries, JsonExtension, LaunchOptions},
    inspect::{ClientFault, Inspection},
    payload,
    payload::{required, text},
    prompts,
    prompts::CommandFormat,
};
use crate::base::{Result, env::Variables};

pub const CLIENT: ClientRef = ClientRef(&QwenCode);

struct QwenCode;

impl Client for QwenCode {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn properties(&self) -> Properties {
        Properties {
            resume_command: Some("qwen --resume"),
            session_variable: Some("QWEN_CODE_SESSION_ID"),
            marker_variable: Some("QWEN_CODE"),
            process_ends_with_sessions: true,
            sub_agents_share_id: true,
            hooks_trace_mcp_calls: true,
            hook_files: &[SETTINGS],
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
        let Some((mut moment, mut shows_context)) = claude::moment(payload, tool)? else { return Ok(None) };
        match &mut moment {
            // It sends an empty prompt after every tool call.
            Moment::Prompt(prompt) if prompt.is_empty() => return Ok(None),
            Moment::Prompt(prompt) if let Some(typed) = text(payload, "submitted_prompt") => *prompt = typed.to_owned(),
            Moment::Before(_) => shows_context = false,
            Moment::After(call) => {
                call.is_background =
                    payload["tool_input"]["is_background"] == true || payload["tool_name"] == "monitor";
            }
            _ => {}
        }
        let root = required(payload, "session_id")?;
        // A sub-agent's id comes from the model's id for a call, which another session may have too.
        let id = text(payload, "agent_id").map_or(root.to_owned(), |agent| format!("{root} {agent}"));
        Ok(Some(Event {
            session: Session::new(CLIENT, &id, Some(root)),
            folder: payload::folder(payload, "cwd", hook.folder),
            home: hook.variables.path("QWEN_PROJECT_DIR"),
            moment,
            shows_context,
        }))
    }

    fn answer(&self, payload: &Value, decision: &Decision) -> Value {
        claude::answer(payload, decision)
    }

    fn mcp_caller(&self, request: &McpRequest) -> Option<McpCaller> {
        request.client_name.starts_with("qwen-cli").then_some(McpCaller::LatestOf(CLIENT))
    }

    fn title(&self) -> &'static str {
        "Qwen Code"
    }

    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let entries = JsonEntries {
            // Qwen Code would add this key itself, and so change a file that is tagout's.
            initial: vec![("$version", 4.into())],
            server: Some(launch.server_entry()),
            hooks: HOOKED_TOOLS.groups(claude::HOOKED_EVENTS, &self.hook_command(launch.binary), HOOK_TIMEOUT_SECONDS),
            ..JsonEntries::default()
        };
        let mut files = vec![ConfigFile::json(SETTINGS, "MCP server and hooks", entries)];
        let format = CommandFormat { arguments: "{{args}}", ..prompts::MARKDOWN_WITH_FRONT_MATTER };
        files.extend(prompts::commands(".qwen/commands", &format));
        files.extend(prompts::skills(prompts::COMMON_SKILLS));
        files
    }

    fn user_path(&self, path: &str, home: &Path, variables: &Variables) -> PathBuf {
        config::moved(path, (".qwen/", variables.path("QWEN_HOME")), home)
    }

    fn reads_json_with(&self, extension: JsonExtension) -> bool {
        extension != JsonExtension::TrailingComma
    }

    fn trust_steps(&self) -> &'static str {
        "Restart it at the worktree's root. Trust the folder and approve the MCP server \"tagout\" if it asks."
    }

    fn diagnose(&self, inspection: &Inspection) -> Vec<ClientFault> {
        inspection.hooks_turned_off(&[SETTINGS], SETTINGS)
    }
}

fn tool(name: &str, input: &Value) -> Result<ToolUse> {
    match name {
        "edit" | "write_file" => payload::edit(input, &claude::NAMES),
        "notebook_edit" => payload::change(input, "notebook_path", EditStep::Unknown),
        "run_shell_command" | "monitor" => payload::command(input, "directory"),
        "read_file" => {
            let first = input["offset"].as_u64().map(|skipped| skipped.saturating_add(1));
            Ok(payload::file_read(input, "file_path", first, input["limit"].as_u64()))
        }
        _ if name.starts_with(claude::OWN_TOOLS) => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    }
}

const SETTINGS: &str = ".qwen/settings.json";
const HOOKED_TOOLS: HookedTools = HookedTools { writing: "monitor|mcp__tagout__.*", reading: "read_file" };
