//! The coding clients. Each is one file here and one entry in [`ALL`], and no other code names one.
//!
//! This layer turns a client's payloads into [`Event`]s, and [`Decision`]s into its answers. It
//! describes the config that each client needs, and writes none. It knows no store, agent or lease.

mod claude;
mod codex;
pub mod config;
mod copilot;
mod cursor;
mod event;
mod gemini;
mod guess;
pub mod inspect;
mod opencode;
pub mod payload;
mod pi;
mod plugin;
mod prompts;
mod qwen;
mod session;
#[cfg(test)]
mod tests;
mod vscode;

use std::{
    fmt,
    ops::Deref,
    path::{Path, PathBuf},
};

pub use event::{Decision, EditStep, Event, FileEdit, Moment, ToolCall, ToolUse};
use serde_json::Value;
pub use session::{McpCaller, McpRequest, Session};

use self::{
    config::{ConfigFile, JsonExtension, LaunchOptions},
    inspect::{ClientFault, Inspection, Sandbox, Setting, Sign},
};
use crate::base::{Result, env::Variables};

/// In the order in which `init` and `doctor` list them.
pub const ALL: [ClientRef; 9] = [
    claude::CLIENT,
    codex::CLIENT,
    gemini::CLIENT,
    opencode::CLIENT,
    cursor::CLIENT,
    copilot::CLIENT,
    qwen::CLIENT,
    pi::CLIENT,
    vscode::CLIENT,
];

/// What agents are told about working here: the MCP instructions, the skill, and the section in AGENTS.md.
pub const PROTOCOL: &str = include_str!("../../hooks/protocol.md");

pub trait Client: Sync {
    /// As in `--client NAME` and `tagout hook NAME`. It is stored, so it never changes.
    fn name(&self) -> &'static str;

    fn properties(&self) -> Properties;

    /// Nothing for an event that tagout has no use for.
    fn parse(&self, hook: &HookInput) -> Result<Option<Event>>;

    /// It never approves a call, which would skip the prompt that the user's settings ask for.
    fn answer(&self, payload: &Value, decision: &Decision) -> Value;

    /// Whether this client sent the payload to a hook of `configured`, for one that also runs another client's hooks.
    fn has_sent(&self, _configured: ClientRef, _payload: &Value) -> bool {
        false
    }

    /// Which session makes an MCP call, if the call is recognisably from this client.
    fn mcp_caller(&self, _request: &McpRequest) -> Option<McpCaller> {
        None
    }

    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// If any of these is present, `init` sets the client up without being asked.
    fn detect(&self, root: &Path, variables: &Variables) -> Vec<Sign> {
        inspect::usual_signs(self.name(), root, variables)
    }

    /// What it needs in a worktree. Both forms of [`LaunchOptions`] give the same list, in the same order.
    fn config_files(&self, launch: &LaunchOptions) -> Vec<ConfigFile>;

    /// Where it reads one of those files from for every repository. `path` is from a worktree's root.
    fn user_path(&self, path: &str, home: &Path, _variables: &Variables) -> PathBuf {
        home.join(path)
    }

    /// The shell command of its hooks. `doctor` runs it to see that it reaches tagout.
    fn hook_command(&self, binary: Option<&str>) -> String {
        config::hook_script(self.name(), binary, "exit 0")
    }

    /// Whether it can read a JSON config file that has this. If not, `init` and `doctor` say so.
    fn reads_json_with(&self, _extension: JsonExtension) -> bool {
        true
    }

    /// What the user has to do in the client after `init`, before it runs tagout.
    fn trust_steps(&self) -> &'static str;

    /// The same after `init --global`.
    fn user_trust_steps(&self) -> &'static str {
        "Restart it."
    }

    /// An entry for tagout's MCP server in the user's own settings, if that overrides the worktree's.
    fn user_server(&self, _inspection: &Inspection) -> Option<Setting> {
        None
    }

    /// Whether the MCP server with this entry gets a variable that the client has.
    fn passes_on(&self, _entry: &Value, _variable: &str) -> bool {
        true
    }

    /// The checks of `doctor` beyond those of the config files.
    fn diagnose(&self, _inspection: &Inspection) -> Vec<ClientFault> {
        Vec::new()
    }

    fn sandbox(&self) -> Option<Sandbox> {
        None
    }
}

/// The ways in which clients differ that other layers have to allow for.
#[derive(Clone, Copy, Default)]
pub struct Properties {
    /// The variable in which its shell commands get the session's id.
    pub session_variable: Option<&'static str>,
    /// A variable that only marks its shell commands, for those that get no id that its hooks know.
    pub marker_variable: Option<&'static str>,
    /// The variable in which it states its own pid.
    pub pid_variable: Option<&'static str>,
    /// The process that runs its hooks lives as long as its sessions, and no longer.
    pub process_ends_with_sessions: bool,
    /// Its sandbox keeps a command from seeing the processes above it.
    pub hides_ancestors: bool,
    /// A sub-agent's commands get the id of its parent.
    pub sub_agents_share_id: bool,
    /// Its MCP calls do not name their session, so the hook before each call notes it.
    pub hooks_trace_mcp_calls: bool,
    /// It turns git's hooks off for every command.
    pub disables_git_hooks: bool,
    /// It skips a hook whose command has changed since the user approved it.
    pub approves_hook_text: bool,
    /// Its shell stays where the last command left it, and its hooks are not told where that is.
    pub shell_keeps_folder: bool,
    /// It reads a file before each edit, under the edit's id, and does not show that to the model.
    pub reads_before_edits: bool,
    /// An edit may reach the disk only after its second hook.
    pub writes_late: bool,
    /// The start of a session may not be reported.
    pub may_skip_start: bool,
    /// A sub-agent's events do not say whose it is.
    pub hides_parents: bool,
    /// An argument that it adds to every tool, and passes on to the server.
    pub added_argument: Option<&'static str>,
    /// The files, in the worktree or the user's home, that may have a hook for after an edit.
    pub hook_files: &'static [&'static str],
    /// With a session's id after it, it takes that session up again.
    pub resume_command: Option<&'static str>,
}

/// What a hook process was given.
pub struct HookInput<'a> {
    pub payload: &'a Value,
    /// The process's own folder.
    pub folder: &'a Path,
    pub variables: &'a Variables,
    /// For a client that does not say which server a tool is from.
    pub is_tagout_tool: fn(&str) -> bool,
}

/// One of [`ALL`].
#[derive(Clone, Copy)]
pub struct ClientRef(&'static dyn Client);

pub fn named(name: &str) -> Option<ClientRef> {
    ALL.into_iter().find(|client| client.name() == name)
}

/// The client that sent a payload to the hook that is configured for `configured`.
pub fn sender(configured: ClientRef, payload: &Value) -> ClientRef {
    ALL.into_iter().find(|client| client.has_sent(configured, payload)).unwrap_or(configured)
}

pub fn mcp_caller(request: &McpRequest) -> McpCaller {
    ALL.iter().find_map(|client| client.mcp_caller(request)).unwrap_or(McpCaller::Unknown)
}

/// Whether a process with these variables was started by some client's shell.
pub fn is_in_a_client(variables: &Variables) -> bool {
    let names =
        ALL.iter().flat_map(|client| [client.properties().session_variable, client.properties().marker_variable]);
    names.flatten().any(|name| variables.text(name).is_some())
}

impl ClientRef {
    /// What it needs in the user's own config, with absolute paths.
    pub fn user_files(self, launch: &LaunchOptions, home: &Path, variables: &Variables) -> Vec<ConfigFile> {
        let place = |path: &String| self.user_path(path, home, variables).to_string_lossy().into_owned();
        let moved = |file: ConfigFile| ConfigFile {
            paths: file.paths.iter().map(place).collect(),
            ..ConfigFile::new("", file.what, file.content.marked_as_users())
        };
        self.config_files(launch).into_iter().map(moved).collect()
    }
}

impl Deref for ClientRef {
    type Target = dyn Client;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl PartialEq for ClientRef {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Debug for ClientRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
