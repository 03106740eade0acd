//! The coding clients: how each is found, and what it needs in which file.

use std::{fmt, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    binary::on_path,
    config,
    config::{Content, Entries, Extension, HOOK_MARK},
};
use crate::{
    base::{env, env::Variables, text::shell_word},
    clients::PROTOCOL,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
    /// OpenCode
    Opencode,
    /// Cursor
    Cursor,
}

/// How a client's config starts tagout.
pub struct Launch<'a> {
    /// Config that is meant to be committed has no path of this machine in it.
    pub binary: Option<&'a str>,
    pub tools: &'a [String],
}

pub struct File {
    /// From the worktree's root. The first that exists, else the first.
    pub paths: Vec<String>,
    pub what: &'static str,
    pub content: Content,
}

pub const CLAUDE_SHARED_SETTINGS: &str = ".claude/settings.json";
pub const CLAUDE_LOCAL_SETTINGS: &str = ".claude/settings.local.json";
/// OpenCode reads this too, so a tracked `opencode.json` need not change.
pub const OPENCODE_SPARE: &str = ".opencode/opencode.json";
pub const OPENCODE_PLUGIN: &str = ".opencode/plugins/tagout.js";

/// A before-hook may queue for a held file, and for another agent's commit.
const TIMEOUT_SECONDS: u64 = 60;
/// Codex gives an MCP server only the variables that its entry names.
const CODEX_VARIABLES: [&str; 5] =
    ["TAGOUT_STORE", "TAGOUT_PROJECT", "TAGOUT_HOST_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];

impl Client {
    pub const ALL: [Client; 5] = [Client::Claude, Client::Codex, Client::Gemini, Client::Opencode, Client::Cursor];

    /// As in `--client NAME` and `tagout hook NAME`.
    pub fn name(self) -> &'static str {
        match self {
            Client::Claude => "claude",
            Client::Codex => "codex",
            Client::Gemini => "gemini",
            Client::Opencode => "opencode",
            Client::Cursor => "cursor",
        }
    }

    /// By its program, or by its settings in this repository or the user's home.
    pub fn is_found(self, root: &Path) -> bool {
        let folder = format!(".{}", self.name());
        let signs = match self {
            Client::Claude => vec![root.join("CLAUDE.md")],
            Client::Opencode => {
                let settings =
                    Variables::of_process().xdg("XDG_CONFIG_HOME", ".config").map(|config| config.join("opencode"));
                settings.into_iter().chain(["opencode.json", "opencode.jsonc"].map(|name| root.join(name))).collect()
            }
            Client::Cursor => Vec::from_iter(on_path("cursor-agent")),
            _ => Vec::new(),
        };
        let folders = [Some(root.to_owned()), env::path("HOME")].into_iter().flatten().map(|dir| dir.join(&folder));
        folders.chain(signs).chain(on_path(self.name())).any(|path| path.exists())
    }

    /// What the user has to do in the client before the wiring acts.
    pub fn trust(self) -> &'static str {
        match self {
            Client::Claude => {
                "Restart it. Trust the folder and approve the MCP server \"tagout\" when it asks: both prompts default to no."
            }
            Client::Codex => {
                "Restart it. Trust the project, then approve tagout's hooks on its review screen. Until then it skips them, and `codex exec` does so silently."
            }
            Client::Gemini => {
                "Restart it at the worktree's root, and trust the folder when it asks. It warns once about the new hooks, and runs them."
            }
            Client::Opencode => "Restart it. It loads the plugin and the server without asking.",
            Client::Cursor => {
                "Trust the workspace, and turn on the MCP server \"tagout\" in its settings. This wiring follows Cursor's documentation and is untested."
            }
        }
    }

    /// Why it would not read this file, with or without tagout's entries. Most clients do not say.
    pub fn objection(self, file: &File, bytes: &[u8]) -> Option<String> {
        use Extension::*;
        let reads: &[Extension] = match self {
            _ if file.content.kind() != config::Kind::Json => return None,
            Client::Claude => &[ByteOrderMark],
            Client::Codex => &[],
            Client::Gemini => &[Comment],
            Client::Opencode | Client::Cursor => return None,
        };
        let fault = match config::extensions(bytes).into_iter().find(|extension| !reads.contains(extension))? {
            ByteOrderMark => "a byte order mark",
            Comment => "a comment",
            TrailingComma => "a trailing comma",
        };
        Some(format!("has {fault}, so {self} cannot read it"))
    }

    /// The shell command of its hooks. With no binary it succeeds, since some clients take a
    /// failure for a denial. Codex asks for trust anew when this text changes.
    pub fn hook_command(self, binary: Option<&str>) -> String {
        let (name, recorded) = (self.name(), binary.map(|path| format!(" {}", shell_word(path))).unwrap_or_default());
        let otherwise = if self == Client::Cursor { "echo {}" } else { "exit 0" };
        let script = format!(
            "{HOOK_MARK}\"$TAGOUT_BIN\"{recorded}; do [ -x \"$tagout\" ] && exec \"$tagout\" hook {name}; done; \
             command -v tagout >/dev/null && exec tagout hook {name}; {otherwise}"
        );
        match self {
            // These use the user's own shell, which may be fish.
            Client::Codex | Client::Cursor => format!("exec sh -c {}", shell_word(&script)),
            _ => script,
        }
    }

    pub fn files(self, launch: &Launch) -> Vec<File> {
        let program = launch.binary.unwrap_or("tagout");
        let mut args = vec!["mcp".to_owned()];
        args.extend(
            (!launch.tools.is_empty()).then(|| ["--tools".to_owned(), launch.tools.join(",")]).into_iter().flatten(),
        );
        let server = Some(("mcpServers", json!({ "command": program, "args": args })));
        let hooks = self.hooks(&self.hook_command(launch.binary));
        let json =
            |path: &str, what, entries| File { paths: vec![path.to_owned()], what, content: Content::Json(entries) };
        let nothing = Entries::default();

        let mut files = match self {
            Client::Claude => {
                let settings = if launch.binary.is_some() { CLAUDE_LOCAL_SETTINGS } else { CLAUDE_SHARED_SETTINGS };
                vec![
                    json(".mcp.json", "MCP server", Entries { server, ..nothing.clone() }),
                    json(settings, "hooks", Entries { hooks, ..nothing }),
                ]
            }
            Client::Codex => vec![
                File {
                    paths: vec![".codex/config.toml".into()],
                    what: "MCP server",
                    content: Content::Toml(json!({ "command": program, "args": args, "env_vars": CODEX_VARIABLES })),
                },
                json(".codex/hooks.json", "hooks", Entries { hooks, ..nothing }),
            ],
            Client::Gemini => {
                vec![json(".gemini/settings.json", "MCP server and hooks", Entries { server, hooks, ..nothing })]
            }
            Client::Opencode => {
                let command = [vec![program.to_owned()], args].concat();
                let entries = Entries {
                    // OpenCode would add this key itself, and so change a file that is tagout's.
                    required: vec![("$schema", "https://opencode.ai/config.json".into())],
                    server: Some(("mcp", json!({ "type": "local", "command": command }))),
                    ..nothing
                };
                let plugin =
                    include_str!("../../hooks/opencode.js").replace("\"@TAGOUT_BIN@\"", &json!(program).to_string());
                vec![
                    File {
                        paths: vec!["opencode.json".into(), "opencode.jsonc".into()],
                        what: "MCP server",
                        content: Content::Json(entries),
                    },
                    whole(OPENCODE_PLUGIN.into(), "hooks", plugin),
                ]
            }
            Client::Cursor => vec![
                json(".cursor/mcp.json", "MCP server", Entries { server, ..nothing.clone() }),
                json(
                    ".cursor/hooks.json",
                    "hooks",
                    Entries { required: vec![("version", 1.into())], hooks, ..nothing },
                ),
            ],
        };
        files.extend(self.commands().chain(self.skills()));
        files
    }

    fn hooks(self, command: &str) -> Vec<(&'static str, Value)> {
        let (events, tools): (&[&'static str], &str) = match self {
            Client::Claude => (
                &[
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
                ],
                "^(Edit|MultiEdit|Write|NotebookEdit|Bash|mcp__tagout__.*)$",
            ),
            Client::Codex => (
                &[
                    "SessionStart",
                    "UserPromptSubmit",
                    "PreToolUse",
                    "PostToolUse",
                    "PostCompact",
                    "SubagentStart",
                    "SubagentStop",
                    "Stop",
                    "SessionEnd",
                ],
                "^(apply_patch|Bash|mcp__tagout__.*)$",
            ),
            Client::Gemini => (
                &["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"],
                "^(replace|write_file|run_shell_command|mcp_tagout_.*)$",
            ),
            Client::Cursor => (
                &[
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
                ],
                "",
            ),
            Client::Opencode => (&[], ""),
        };
        let item = |event: &str| {
            let timeout = match (self, event) {
                (Client::Gemini, _) => TIMEOUT_SECONDS * 1000,
                // The most that Codex allows there.
                (Client::Codex, "SessionEnd") => 3,
                _ => TIMEOUT_SECONDS,
            };
            let handlers = json!([{ "type": "command", "command": command, "timeout": timeout }]);
            match self {
                Client::Cursor => json!({ "command": command, "timeout": timeout }),
                _ if event.contains("Tool") => json!({ "matcher": tools, "hooks": handlers }),
                _ => json!({ "hooks": handlers }),
            }
        };
        events.iter().map(|event| (*event, item(event))).collect()
    }

    fn commands(self) -> impl Iterator<Item = File> {
        let commands = [
            ("join", "Pick this agent's name in tagout", include_str!("../../hooks/commands/join.md")),
            ("status", "Show who is at work here and what they hold", include_str!("../../hooks/commands/status.md")),
        ];
        commands.into_iter().filter_map(move |(name, description, prompt)| {
            let prompt = |arguments: &str| prompt.replace("@ARGUMENTS@", arguments);
            let (extension, text) = match self {
                Client::Claude | Client::Opencode => {
                    ("md", format!("---\ndescription: {description}\n---\n\n{}", prompt("$ARGUMENTS")))
                }
                Client::Gemini => {
                    ("toml", format!("description = \"{description}\"\nprompt = '''\n{}'''\n", prompt("{{args}}")))
                }
                Client::Cursor => ("md", prompt("whatever follows this command.")),
                // It has no commands per project.
                Client::Codex => return None,
            };
            Some(whole(format!(".{}/commands/tagout-{name}.{extension}", self.name()), "command", text))
        })
    }

    fn skills(self) -> impl Iterator<Item = File> {
        let folder = if self == Client::Claude { ".claude" } else { ".agents" };
        let protocol = include_str!("../../hooks/skills/protocol.md").replace("@PROTOCOL@", PROTOCOL.trim_end());
        let skills = [("tagout", protocol), ("tagout-conflict", include_str!("../../hooks/skills/conflict.md").into())];
        skills.into_iter().map(move |(name, text)| whole(format!("{folder}/skills/{name}/SKILL.md"), "skill", text))
    }
}

pub fn agents_md() -> File {
    let section = format!("## Working beside other agents\n\n{PROTOCOL}");
    File { paths: vec!["AGENTS.md".into()], what: "the protocol, for agents", content: Content::Section(section) }
}

fn whole(path: String, what: &'static str, text: String) -> File {
    File { paths: vec![path], what, content: Content::Whole(text) }
}

impl File {
    pub fn path(&self, root: &Path) -> std::path::PathBuf {
        let mut paths = self.paths.iter().map(|path| root.join(path));
        paths.find(|path| path.exists()).unwrap_or_else(|| root.join(&self.paths[0]))
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Client::Claude => "Claude Code",
            Client::Codex => "Codex",
            Client::Gemini => "Gemini CLI",
            Client::Opencode => "OpenCode",
            Client::Cursor => "Cursor",
        })
    }
}
