//! Codex's hooks.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    Client, ClientRef, Decision, Event, HookInput, McpCaller, McpRequest, Moment, Properties, Session, ToolUse, claude,
    config::{
        self, ConfigContent, ConfigFile, HOOK_TIMEOUT_SECONDS, HookedTools, JsonEntries, JsonExtension, LaunchOptions,
        ServerEntry,
    },
    inspect::{ClientFault, Inspection, Sandbox},
    payload, prompts,
};
use crate::base::{Result, env::Variables};

pub const CLIENT: ClientRef = ClientRef(&Codex);

struct Codex;

impl Client for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn properties(&self) -> Properties {
        Properties {
            resume_command: Some("codex resume"),
            session_variable: Some("CODEX_THREAD_ID"),
            hides_ancestors: true,
            approves_hook_text: true,
            // Its hooks run in a daemon that terminals share.
            process_ends_with_sessions: false,
            hook_files: &[HOOKS_FILE],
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

    fn title(&self) -> &'static str {
        "Codex"
    }

    /// It has no slash commands per project.
    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile> {
        let mut files = vec![server_file(launch), hooks_file(launch)];
        files.extend(prompts::skills(prompts::COMMON_SKILLS));
        files
    }

    fn user_path(&self, path: &str, home: &Path, variables: &Variables) -> PathBuf {
        config::moved(path, (".codex/", variables.path("CODEX_HOME")), home)
    }

    fn user_trust_steps(&self) -> &'static str {
        "Restart it, and approve tagout's hooks on its review screen, once. \
         Until then it skips them, and `codex exec` does so silently."
    }

    /// Codex asks for trust anew when this text changes.
    fn hook_command(&self, binary: Option<&str>) -> String {
        config::in_posix_shell(&config::hook_script(self.name(), binary, "exit 0"))
    }

    fn reads_json_with(&self, _: JsonExtension) -> bool {
        false
    }

    fn trust_steps(&self) -> &'static str {
        "Restart it. Trust the project, then approve tagout's hooks on its review screen. \
         Until then it skips them, and `codex exec` does so silently."
    }

    /// It gives an MCP server only a few variables, and those that its entry names.
    fn passes_on(&self, entry: &Value, variable: &str) -> bool {
        ["HOME", "LANG", "PATH", "SHELL", "TERM", "TMPDIR", "USER", "LOGNAME"].contains(&variable)
            || entry["env_vars"].as_array().is_some_and(|names| names.iter().any(|name| name == variable))
            || entry["env"][variable].is_string()
    }

    /// Codex skips hooks that its user has not approved, and in `codex exec` it does not say so.
    fn diagnose(&self, inspection: &Inspection) -> Vec<ClientFault> {
        let home = inspection.variables.path("HOME").unwrap_or_default();
        let own = |path| self.user_path(path, &home, inspection.variables);
        let config = (inspection.read_toml)(&own(SETTINGS)).unwrap_or_default();
        let is_approved = |file: &Path| {
            let mut approvals = config["hooks"]["state"].as_object().into_iter().flatten();
            approvals.any(|(key, _)| key.starts_with(&format!("{}:", file.display())))
        };
        // A linked worktree has the trust of the main one.
        let roots = [inspection.root, inspection.main_root];
        if inspection.is_global && is_approved(&own(HOOKS_FILE)) {
            return Vec::new();
        }
        if !inspection.is_global
            && !roots.iter().any(|root| config["projects"][&*root.to_string_lossy()]["trust_level"] == "trusted")
        {
            return vec![ClientFault::NotTrusted {
                detail: "it does not trust this project yet, so it loads neither",
                remedy: "Start `codex` here, trust the project, and approve tagout's hooks.",
            }];
        }
        if !roots.iter().any(|root| is_approved(&root.join(HOOKS_FILE))) {
            return vec![ClientFault::NotTrusted {
                detail: "it has no approval for these hooks yet, so it skips them",
                remedy: "Start `codex` here, and approve them on its review screen.",
            }];
        }
        Vec::new()
    }

    fn sandbox(&self) -> Option<Sandbox> {
        Some(Sandbox { name: "workspace-write", allow_folder_option: "--add-dir" })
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

const SETTINGS: &str = ".codex/config.toml";
const HOOKS_FILE: &str = ".codex/hooks.json";
const HOOKED_TOOLS: HookedTools = HookedTools { writing: "mcp__tagout__.*", reading: "" };
const HOOKED_EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostCompact",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "SessionEnd",
];
/// The most that Codex allows for that event.
const SESSION_END_TIMEOUT_SECONDS: u64 = 3;

fn server_file(launch: &LaunchOptions) -> ConfigFile {
    let fields = json!({ "command": launch.program(), "args": launch.server_arguments(), "env_vars": config::server_variables() });
    ConfigFile::new(SETTINGS, "MCP server", ConfigContent::Toml(ServerEntry { key: "mcp_servers", fields }))
}

fn hooks_file(launch: &LaunchOptions) -> ConfigFile {
    let command = CLIENT.hook_command(launch.binary);
    let mut entries = JsonEntries::default();
    for &event in HOOKED_EVENTS {
        let timeout = if event == "SessionEnd" { SESSION_END_TIMEOUT_SECONDS } else { HOOK_TIMEOUT_SECONDS };
        entries.hooks.extend(HOOKED_TOOLS.groups(&[event], &command, timeout));
    }
    ConfigFile::json(HOOKS_FILE, "hooks", entries)
}
