//! GitHub Copilot CLI's hooks. They have the shape of Claude Code's and its names for tools, with other
//! names for arguments and no id for a call. It also runs the hooks in Claude Code's settings.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Client, ClientRef, Decision, EditStep, Event, HookInput, McpCaller, McpRequest, Moment, Properties, Session,
    ToolUse, claude,
    config::{self, ConfigFile, HOOK_TIMEOUT_SECONDS, HookedTools, JsonEntries, JsonExtension, LaunchOptions},
    inspect,
    inspect::{ClientFault, Inspection, Setting, Sign},
    payload,
    payload::{Names, required, text},
    prompts, vscode,
};
use crate::base::{Result, env::Variables, text::shell_word};

pub const CLIENT: ClientRef = ClientRef(&Copilot);

struct Copilot;

impl Client for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn properties(&self) -> Properties {
        Properties {
            resume_command: Some("copilot --resume"),
            session_variable: Some("COPILOT_AGENT_SESSION_ID"),
            // A sub-agent's commands get an id that no hook is told.
            marker_variable: Some("COPILOT_CLI"),
            sub_agents_share_id: true,
            process_ends_with_sessions: true,
            hooks_trace_mcp_calls: true,
            hook_files: &[SETTINGS[0], SETTINGS[1], ".copilot/settings.json"],
            ..Properties::default()
        }
    }

    fn parse(&self, hook: &HookInput) -> Result<Option<Event>> {
        let payload = hook.payload;
        // Context would become the start of the sub-agent's prompt, and so its task.
        let moment =
            if starts_sub_agent(payload) { Some((Moment::Start, false)) } else { claude::moment(payload, tool)? };
        let Some((mut moment, shows_context)) = moment else { return Ok(None) };
        let id = text(payload, "agent_id").map_or_else(|| required(payload, "session_id"), Ok)?;
        match &mut moment {
            Moment::Prompt(prompt) if prompt.trim_start().starts_with("<system_notification>") => prompt.clear(),
            Moment::Before(call) | Moment::After(call) | Moment::Failed(call) => {
                // Two sessions may well make the same call.
                call.id = format!("{id} {}", call.id);
                // A command's output ends with a line of Copilot's own, which says how it stands.
                let output = text(&payload["tool_result"], "text_result_for_llm").unwrap_or_default();
                let state = output.lines().next_back().filter(|line| line.starts_with('<')).unwrap_or_default();
                call.is_background = state.contains("background") || state.contains("still running");
                call.has_failed = Some(state.contains("exit code") && !state.ends_with("exit code 0>"));
                call.output += output;
            }
            _ => {}
        }
        Ok(Some(Event {
            session: Session::new(CLIENT, id, text(payload, "parent_agent_id")),
            folder: payload::folder(payload, "cwd", hook.folder),
            home: hook.variables.path("COPILOT_PROJECT_DIR"),
            moment,
            shows_context,
        }))
    }

    /// It reads Claude Code's denial, but context only at the top level. It shows no `systemMessage`
    /// when it runs headless, so the model is given a warning too.
    fn answer(&self, payload: &Value, decision: &Decision) -> Value {
        let mut answer = claude::answer(payload, decision);
        let told: Vec<&str> =
            [&decision.warning, &decision.context].into_iter().flatten().map(String::as_str).collect();
        if !told.is_empty() {
            answer["additionalContext"] = json!(told.join("\n"));
        }
        answer
    }

    /// Claude Code itself sends no time, and VS Code gives each call an id.
    fn has_sent(&self, configured: ClientRef, payload: &Value) -> bool {
        let has_own_fields = payload["timestamp"].is_string()
            && payload["hook_event_name"].is_string()
            && payload["tool_use_id"].is_null()
            && (payload["transcript_path"].is_null() || payload["stop_reason"].is_string());
        [claude::CLIENT, vscode::CLIENT].contains(&configured) && (has_own_fields || starts_sub_agent(payload))
    }

    fn mcp_caller(&self, request: &McpRequest) -> Option<McpCaller> {
        (request.client_name == "copilot-cli").then_some(McpCaller::LatestOf(CLIENT))
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn detect(&self, root: &Path, variables: &Variables) -> Vec<Sign> {
        let mut signs = inspect::usual_signs(self.name(), root, variables);
        signs.push(Sign::Path(root.join(".github/copilot")));
        signs
    }

    /// It has no slash commands per project. The hooks stay out of `.github/hooks/`, which VS Code
    /// and the cloud agent read too.
    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let workaround = format!(
            "To give Copilot CLI the MCP tools without changing .mcp.json, run `copilot mcp add tagout -- {} mcp`.",
            shell_word(launch.program())
        );
        let hooks = HOOKED_TOOLS.groups(HOOKED_EVENTS, &self.hook_command(launch.binary), HOOK_TIMEOUT_SECONDS);
        let mut files = vec![
            ConfigFile { workaround: Some(workaround), ..claude::server_file(launch) },
            ConfigFile::local_or_shared_hooks(launch, SETTINGS, JsonEntries { hooks, ..JsonEntries::default() }),
        ];
        files.extend(prompts::skills(prompts::COMMON_SKILLS));
        files
    }

    fn user_path(&self, path: &str, home: &Path, variables: &Variables) -> PathBuf {
        let path = match path {
            ".mcp.json" => ".copilot/mcp-config.json",
            _ if SETTINGS.contains(&path) => ".copilot/settings.json",
            _ => path,
        };
        config::moved(path, (".copilot/", variables.path("COPILOT_HOME")), home)
    }

    fn reads_json_with(&self, _: JsonExtension) -> bool {
        false
    }

    fn trust_steps(&self) -> &'static str {
        "Restart it, and trust the folder when it asks. In a folder that it does not trust, `copilot -p` needs \
         GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true and GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP=true."
    }

    fn user_server(&self, inspection: &Inspection) -> Option<Setting> {
        inspection.setting(&[".mcp.json"], ".copilot/mcp-config.json", "/mcpServers/tagout")
    }

    fn diagnose(&self, inspection: &Inspection) -> Vec<ClientFault> {
        inspection.hooks_turned_off(&SETTINGS, ".copilot/settings.json")
    }
}

/// This one event has no name in its payload.
fn starts_sub_agent(payload: &Value) -> bool {
    payload["hook_event_name"].is_null() && payload["agentName"].is_string() && payload["agent_id"].is_string()
}

const NAMES: Names = Names { path: "path", old: "old_str", new: "new_str", all: "replace_all", content: "file_text" };

fn tool(name: &str, input: &Value) -> Result<ToolUse> {
    // Which of its edit tools it offers depends on the model, and all but `create` are reported as Edit.
    match (name, text(input, "command")) {
        ("Edit", _) if let Some(patch) = input.as_str().or(text(input, "input")) => Ok(payload::patch(patch)),
        ("Read", _) | ("Edit", Some("view")) => {
            Ok(payload::range_read(input, NAMES.path, &input["view_range"][0], &input["view_range"][1]))
        }
        ("Edit", Some("insert")) => payload::change(input, NAMES.path, EditStep::Unknown),
        // The new text may be left out.
        ("Edit", _) if let Some(old) = text(input, NAMES.old).filter(|_| input[NAMES.new].is_null()) => {
            payload::change(input, NAMES.path, EditStep::Replace { old: old.into(), new: String::new(), all: false })
        }
        ("Edit" | "Write", _) => payload::edit(input, &NAMES),
        ("Bash", _) => payload::command(input, "cwd"),
        _ if name.starts_with("tagout-") => Ok(ToolUse::Tagout),
        _ => Ok(ToolUse::Other),
    }
}

const SETTINGS: [&str; 2] = [".github/copilot/settings.local.json", ".github/copilot/settings.json"];
const HOOKED_TOOLS: HookedTools = HookedTools { writing: "tagout-.*", reading: "Read" };
const HOOKED_EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "SessionEnd",
];
