//! The hooks of VS Code's Copilot, from its makers' source. They have the shape of Claude Code's, with other tools.
//! It may also run the hooks in Claude Code's settings. Its sub-agents look like their parent, and so count as it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Client, ClientRef, Decision, EditStep, Event, HookInput, McpCaller, McpRequest, Moment, Properties, ToolUse,
    claude,
    config::{self, ConfigFile, HOOK_TIMEOUT_SECONDS, JsonEntries, LaunchOptions},
    inspect::Sign,
    payload,
    payload::{Names, required, text},
    prompts,
};
use crate::base::{Result, env::Variables};

pub const CLIENT: ClientRef = ClientRef(&VsCode);

struct VsCode;

impl Client for VsCode {
    fn name(&self) -> &'static str {
        "vscode"
    }

    fn properties(&self) -> Properties {
        Properties {
            marker_variable: Some("COPILOT_AGENT"),
            sub_agents_share_id: true,
            hooks_trace_mcp_calls: true,
            shell_keeps_folder: true,
            writes_late: true,
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
        if ["hook_event_name", "hookEventName"]
            .iter()
            .filter_map(|key| text(payload, key))
            .any(|it| it.starts_with("Subagent"))
        {
            return Ok(None);
        }
        let Some((mut moment, shows_context)) = claude::moment(payload, tool)? else { return Ok(None) };
        if let Moment::Before(call) | Moment::After(call) = &mut moment {
            let input = &payload["tool_input"];
            // It reports no exit code.
            call.has_failed = None;
            call.is_background = input["isBackground"] == true || input["mode"] == "async";
        }
        claude::event(CLIENT, hook, moment, shows_context).map(Some)
    }

    fn answer(&self, payload: &Value, decision: &Decision) -> Value {
        claude::answer(payload, decision)
    }

    /// Claude Code itself sends no time. Copilot CLI does, and is asked first.
    fn has_sent(&self, configured: ClientRef, payload: &Value) -> bool {
        configured == claude::CLIENT && payload["timestamp"].is_string()
    }

    fn mcp_caller(&self, request: &McpRequest) -> Option<McpCaller> {
        request.client_name.starts_with("visual studio code").then_some(McpCaller::LatestOf(CLIENT))
    }

    fn title(&self) -> &'static str {
        "VS Code"
    }

    /// Many projects have a `.vscode` folder for other people's sake, so that is no sign.
    fn detect(&self, root: &Path, variables: &Variables) -> Vec<Sign> {
        let settings = variables.path("HOME").map(|home| Sign::Path(user_folder(&home, variables)));
        [Sign::Program("code"), Sign::Path(root.join(HOOKS))].into_iter().chain(settings).collect()
    }

    /// It ignores matchers, and runs a hook for every tool.
    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let command = self.hook_command(launch.binary);
        let item = json!({ "type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS });
        let hooks = HOOKED_EVENTS.map(|event| (event, item.clone())).into();
        let entries = JsonEntries { required: vec![("version", 1.into())], hooks, ..JsonEntries::default() };
        let mut files = vec![
            ConfigFile::json(SERVERS, "MCP server", launch.editors_server_entry("servers")),
            ConfigFile::json(HOOKS, "hooks", entries),
        ];
        files.extend(prompts::skills(prompts::COMMON_SKILLS));
        files
    }

    fn user_path(&self, path: &str, home: &Path, variables: &Variables) -> PathBuf {
        match path {
            SERVERS => user_folder(home, variables).join("mcp.json"),
            _ => home.join(path.replace(".github/", ".copilot/")),
        }
    }

    fn hook_command(&self, binary: Option<&str>) -> String {
        config::in_posix_shell(&config::hook_script(self.name(), binary, "exit 0"))
    }

    fn trust_steps(&self) -> &'static str {
        "Reload the window. Trust the workspace and the MCP server \"tagout\" when it asks."
    }

    fn user_trust_steps(&self) -> &'static str {
        self.trust_steps()
    }
}

const HOOKS: &str = ".github/hooks/tagout.json";
const SERVERS: &str = ".vscode/mcp.json";
const HOOKED_EVENTS: [&str; 5] = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
const NAMES: Names =
    Names { path: "filePath", old: "oldString", new: "newString", all: "replaceAll", content: "content" };

fn user_folder(home: &Path, variables: &Variables) -> PathBuf {
    let config = variables.xdg("XDG_CONFIG_HOME", ".config").filter(|_| !cfg!(target_os = "macos"));
    config.unwrap_or_else(|| home.join("Library/Application Support")).join("Code/User")
}

fn tool(name: &str, input: &Value) -> Result<ToolUse> {
    match name {
        "replace_string_in_file" | "create_file" => payload::edit(input, &NAMES),
        "multi_replace_string_in_file" => {
            let mut all = Vec::new();
            for replacement in input["replacements"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice) {
                if let ToolUse::Edit(edits) = payload::edit(replacement, &NAMES)? {
                    all.extend(edits);
                }
            }
            Ok(ToolUse::Edit(all))
        }
        "apply_patch" => Ok(payload::patch(required(input, "input")?)),
        // A second model works the given code into the file.
        "insert_edit_into_file" | "edit_notebook_file" => payload::change(input, NAMES.path, EditStep::Unknown),
        "run_in_terminal" => payload::command(input, "cwd"),
        "read_file" if input["startLine"].is_null() => {
            Ok(payload::file_read(input, NAMES.path, input["offset"].as_u64(), input["limit"].as_u64()))
        }
        "read_file" => Ok(payload::range_read(input, NAMES.path, &input["startLine"], &input["endLine"])),
        _ if name.starts_with("mcp_tagout_") => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    }
}
