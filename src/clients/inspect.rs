//! Finding a client on this machine, and what in its own settings would keep tagout from running.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::base::env::Variables;

/// Something whose presence shows that a client is in use.
pub enum Sign {
    /// A program on `PATH`.
    Program(&'static str),
    Path(PathBuf),
}

/// The program `NAME`, and the folder `.NAME` in the worktree or the user's home.
pub(super) fn usual_signs(name: &'static str, root: &Path, variables: &Variables) -> Vec<Sign> {
    let folder = format!(".{name}");
    let mut signs = vec![Sign::Program(name), Sign::Path(root.join(&folder))];
    if let Some(home) = variables.path("HOME") {
        signs.push(Sign::Path(home.join(&folder)));
    }
    signs
}

/// Whether the project or the user has a client run something other than tagout after an edit, as a formatter is run.
pub fn has_hook_after_edits(root: &Path, variables: &Variables) -> bool {
    let folders = Vec::from_iter([Some(root.to_owned()), variables.path("HOME")].into_iter().flatten());
    let names = super::ALL.iter().flat_map(|client| client.properties().hook_files);
    names.flat_map(|name| folders.iter().map(move |folder| folder.join(name))).any(|file| {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        let settings: Value =
            jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
                .unwrap_or_default();
        let events = ["PostToolUse", "AfterTool", "postToolUse", "afterFileEdit"];
        let groups = events.iter().filter_map(|event| settings["hooks"][event].as_array()).flatten();
        let mut hooks =
            groups.flat_map(|group| group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice));
        hooks.any(|hook| !hook.to_string().contains(super::config::HOOK_MARK))
    })
}

/// What `doctor` gives a client to look at its settings with.
pub struct Inspection<'a> {
    pub root: &'a Path,
    /// That of the repository's main worktree.
    pub main_root: &'a Path,
    /// `init --global` has set the client up.
    pub is_global: bool,
    pub variables: &'a Variables,
    /// Nothing for a file that is missing or cannot be parsed.
    pub read_json: fn(&Path) -> Option<Value>,
    /// Likewise.
    pub read_toml: fn(&Path) -> Option<Value>,
}

/// A value in a client's settings.
pub struct Setting {
    pub value: Value,
    /// From the worktree's root, or absolute if it lies outside.
    pub file: String,
}

impl Inspection<'_> {
    /// The fault of a client whose settings, looked up as in [`Self::setting`], have `disableAllHooks`.
    pub(super) fn hooks_turned_off(&self, files: &[&str], user_file: &str) -> Vec<ClientFault> {
        match self.setting(files, user_file, "/disableAllHooks") {
            Some(Setting { value: Value::Bool(true), file }) => {
                vec![ClientFault::HooksTurnedOff { key: "disableAllHooks", file }]
            }
            _ => Vec::new(),
        }
    }

    /// The first value at a JSON pointer: in `files` of the worktree, then in `user_file` of the user's home.
    pub(super) fn setting(&self, files: &[&str], user_file: &str, pointer: &str) -> Option<Setting> {
        let root = self.root;
        let user_file = self.variables.path("HOME").map(|home| home.join(user_file));
        files.iter().map(|file| root.join(file)).chain(user_file).find_map(|path| {
            let value = (self.read_json)(&path)?.pointer(pointer)?.clone();
            Some(Setting { value, file: path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned() })
        })
    }
}

/// A reason why a client would not run tagout although its config files are right.
pub enum ClientFault {
    /// A setting that turns hooks off. `doctor` counts it as a problem.
    HooksTurnedOff { key: &'static str, file: String },
    /// A prompt that the user has yet to answer. `doctor` warns of it.
    NotTrusted { detail: &'static str, remedy: &'static str },
}

/// A client's sandbox that keeps shell commands from writing to tagout's stores.
pub struct Sandbox {
    pub name: &'static str,
    /// The option of the client's program that makes one more folder writable.
    pub allow_folder_option: &'static str,
}
