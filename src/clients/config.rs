//! The files that a client needs in a worktree, as plain descriptions. `setup/` writes them, checks
//! them and takes them out again.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::guess;
use crate::{base::text::shell_word, settings};

/// Every hook command of tagout's has these words, and one that a user wrote does not.
pub const HOOK_MARK: &str = "for tagout in ";

/// The hooks in the user's own config set this to `user`, so that an event which a repository's hooks get too is handled once.
pub const SCOPE_VARIABLE: &str = "TAGOUT_HOOK";

/// Editors put the folder that they have open in its place. They may start a server in the home folder.
pub const WORKSPACE: &str = "${workspaceFolder}";

/// Where `init` keeps a binary that it ran from a cache, from the user's home. Shared config names
/// it too, so it does not follow any variable.
pub const KEPT_COPY: &str = ".local/share/tagout/bin/tagout";

/// A before-hook may queue for a held file, and for another agent's commit.
pub(super) const HOOK_TIMEOUT_SECONDS: u64 = 60;

/// How a client's config starts tagout.
pub struct LaunchOptions<'a> {
    /// None for config that is meant to be committed, which must hold no path of this machine.
    pub binary: Option<&'a str>,
    /// The MCP tool sets beside core.
    pub tools: &'a [String],
}

impl LaunchOptions<'_> {
    pub fn program(&self) -> &str {
        self.binary.unwrap_or("tagout")
    }

    pub(super) fn server_arguments(&self) -> Vec<String> {
        let mut arguments = vec!["mcp".to_owned()];
        if !self.tools.is_empty() {
            arguments.extend(["--tools".to_owned(), self.tools.join(",")]);
        }
        arguments
    }

    /// The entry for the MCP server in the form that most clients read.
    pub(super) fn server_entry(&self) -> ServerEntry {
        ServerEntry { key: "mcpServers", fields: json!({ "command": self.program(), "args": self.server_arguments() }) }
    }

    pub(super) fn editors_server_entry(&self, key: &'static str) -> JsonEntries {
        let arguments = [self.server_arguments(), vec!["-C".into(), WORKSPACE.into()]].concat();
        let fields = json!({ "type": "stdio", "command": self.program(), "args": arguments });
        JsonEntries { server: Some(ServerEntry { key, fields }), ..JsonEntries::default() }
    }
}

/// `path`, with the folder that it starts with at another place.
pub(super) fn moved(path: &str, (from, to): (&str, Option<PathBuf>), home: &Path) -> PathBuf {
    path.strip_prefix(from).zip(to).map_or_else(|| home.join(path), |(rest, folder)| folder.join(rest))
}

pub struct ConfigFile {
    /// The names that it may have, from the worktree's root.
    pub paths: Vec<String>,
    /// What it is for, in the output of `init`.
    pub what: &'static str,
    pub content: ConfigContent,
    /// Another file that the client reads too. It is used if changing this one would show in `git status`.
    pub spare: Option<&'static str>,
    /// If that file has tagout's hooks, this one is not written, because the client would run both.
    pub superseded_by: Option<&'static str>,
    /// What to tell the user if the file is left alone because git tracks it.
    pub workaround: Option<String>,
}

impl ConfigFile {
    pub fn new(path: impl Into<String>, what: &'static str, content: ConfigContent) -> Self {
        ConfigFile { paths: vec![path.into()], what, content, spare: None, superseded_by: None, workaround: None }
    }

    pub(super) fn json(path: &str, what: &'static str, entries: JsonEntries) -> Self {
        Self::new(path, what, ConfigContent::Json(entries))
    }

    /// For a client that reads one file of settings that is meant to be committed, and one that is not.
    pub(super) fn local_or_shared_hooks(
        launch: &LaunchOptions,
        [local, shared]: [&'static str; 2],
        entries: JsonEntries,
    ) -> Self {
        if launch.binary.is_some() {
            ConfigFile { superseded_by: Some(shared), ..ConfigFile::json(local, "hooks", entries) }
        } else {
            ConfigFile::json(shared, "hooks", entries)
        }
    }

    /// The first of its paths that exists, else the first.
    pub fn path(&self, root: &Path) -> PathBuf {
        let mut paths = self.paths.iter().map(|path| root.join(path));
        paths.find(|path| path.exists()).unwrap_or_else(|| root.join(&self.paths[0]))
    }
}

/// What tagout wants in one file.
pub enum ConfigContent {
    Json(JsonEntries),
    Toml(ServerEntry),
    /// A file that is all tagout's.
    Whole(String),
    /// A file that is all tagout's, and that makes the client run `tagout hook`.
    Plugin(String),
    /// A marked section of a Markdown file.
    Section(String),
}

impl ConfigContent {
    pub(super) fn marked_as_users(mut self) -> Self {
        match &mut self {
            ConfigContent::Json(entries) => {
                for (_, item) in &mut entries.hooks {
                    let handler = if item["hooks"].is_array() { &mut item["hooks"][0] } else { item };
                    let marked = format!("export {SCOPE_VARIABLE}=user; {HOOK_MARK}");
                    handler["command"] =
                        json!(handler["command"].as_str().map(|text| text.replace(HOOK_MARK, &marked)));
                }
            }
            ConfigContent::Plugin(text) => *text = text.replace("SCOPE = \"project\"", "SCOPE = \"user\""),
            _ => {}
        }
        self
    }

    pub fn server(&self) -> Option<&ServerEntry> {
        match self {
            ConfigContent::Json(entries) => entries.server.as_ref(),
            ConfigContent::Toml(server) => Some(server),
            _ => None,
        }
    }

    pub fn has_hooks(&self) -> bool {
        match self {
            ConfigContent::Json(entries) => !entries.hooks.is_empty(),
            ConfigContent::Plugin(_) => true,
            _ => false,
        }
    }
}

#[derive(Default)]
pub struct JsonEntries {
    /// Top-level keys that the format asks for, added if they are missing.
    pub required: Vec<(&'static str, Value)>,
    /// Top-level keys that only a new file gets, because they would change how the user's own are read.
    pub initial: Vec<(&'static str, Value)>,
    pub server: Option<ServerEntry>,
    /// Each event, with the item for its list.
    pub hooks: Vec<(&'static str, Value)>,
}

/// tagout's entry among a client's MCP servers.
pub struct ServerEntry {
    /// The top-level key that holds the servers.
    pub key: &'static str,
    pub fields: Value,
}

/// What people put in JSON files, and only some clients read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JsonExtension {
    ByteOrderMark,
    Comment,
    TrailingComma,
}

/// A POSIX shell script that finds the binary and runs `tagout hook CLIENT`. With no binary it runs
/// `otherwise`, which must succeed, since some clients take a failure for a denial.
pub(super) fn hook_script(client: &str, binary: Option<&str>, otherwise: &str) -> String {
    let recorded = binary.map(|path| format!(" {}", shell_word(path))).unwrap_or_default();
    format!(
        "{HOOK_MARK}\"$TAGOUT_BIN\"{recorded}; do [ -x \"$tagout\" ] && exec \"$tagout\" hook {client}; done; \
         command -v tagout >/dev/null && exec tagout hook {client}; \
         [ -x ~/{KEPT_COPY} ] && exec ~/{KEPT_COPY} hook {client}; {otherwise}"
    )
}

/// For a client that runs its hooks in the user's own shell, which may be fish.
pub(super) fn in_posix_shell(script: &str) -> String {
    format!("exec sh -c {}", shell_word(script))
}

/// The tools for which a client is to run the hooks, as alternatives of a regular expression. Those
/// with a name like an edit's or a shell's need not be listed.
pub(super) struct HookedTools {
    pub writing: &'static str,
    /// A read needs no hook before it.
    pub reading: &'static str,
}

impl HookedTools {
    /// Each event's item, in the form that most clients read. The unit of `timeout` is the client's own.
    pub fn groups(&self, events: &[&'static str], command: &str, timeout: u64) -> Vec<(&'static str, Value)> {
        let handlers = json!([{ "type": "command", "command": command, "timeout": timeout }]);
        let mut groups = Vec::new();
        for &event in events {
            let mut tools = format!(".*({}).*|{}", guess::likely_names(), self.writing);
            if matches!(event, "PostToolUse" | "AfterTool") && !self.reading.is_empty() {
                tools = format!("{tools}|{}", self.reading);
            }
            if event.contains("Tool") {
                groups.push((event, json!({ "matcher": format!("^({tools})$"), "hooks": handlers })));
            } else {
                groups.push((event, json!({ "hooks": handlers })));
            }
        }
        groups
    }
}

/// What the MCP server needs of the user's environment: to find its settings and its store, and to sign commits.
pub fn server_variables() -> Vec<String> {
    const OTHERS: &str = "TAGOUT_STORE TAGOUT_HOST_DIR TAGOUT_BIN TAGOUT_LOG XDG_CONFIG_HOME XDG_STATE_HOME SSH_AUTH_SOCK GNUPGHOME GPG_TTY \
        GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_CONFIG_GLOBAL \
        PGPASSWORD PGPASSFILE PGSSLMODE PGSSLROOTCERT PGSSLCERT PGSSLKEY PGCHANNELBINDING PGCONNECT_TIMEOUT";
    settings::variables().chain(OTHERS.split_whitespace().map(str::to_owned)).collect()
}
