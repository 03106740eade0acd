//! `init`, `uninstall` and `doctor`.

mod binary;
mod clients;
mod config;
mod doctor;
mod git_hooks;
mod global;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{BIN, World};

const ALL_CLIENTS: [&str; 3] = ["init", "--client", "claude,codex,gemini,opencode,cursor,copilot,qwen,pi,vscode"];
const GIT_ONLY: [&str; 2] = ["init", "--no-clients"];

/// Every file, folder and link of the world, but for what git and the stores rewrite as they work.
fn snapshot(world: &World) -> BTreeMap<PathBuf, String> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![world.top.clone()]);
    while let Some(path) = pending.pop() {
        let name = path.strip_prefix(&world.top).unwrap().to_owned();
        let in_git = name.iter().skip_while(|part| *part != ".git").nth(1).map(|part| part.to_string_lossy());
        if in_git.is_some_and(|part| !part.starts_with("hooks") && part != "info" && part != "config") {
            continue;
        }
        let file = path.symlink_metadata().unwrap();
        let content = if file.is_symlink() {
            format!("-> {}", path.read_link().unwrap().display())
        } else if file.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            String::new()
        } else {
            fs::read(&path).unwrap().escape_ascii().to_string()
        };
        // Other programs use these folders too, so tagout leaves them once they are empty.
        if file.is_dir() && name.starts_with("home/.local") {
            continue;
        }
        found.insert(name, format!("{:o} {content}", file.permissions().mode()));
    }
    found
}

#[track_caller]
fn assert_unchanged(world: &World, before: &BTreeMap<PathBuf, String>) {
    let now = snapshot(world);
    for path in before.keys().chain(now.keys()) {
        assert_eq!(before.get(path), now.get(path), "{}", path.display());
    }
}

fn status(world: &World) -> String {
    world.git(&["status", "--porcelain", "--untracked-files=all"])
}

/// A program whose PATH has git and a shell, but no tagout and no coding client.
fn bare_path(world: &World, program: &str) -> Command {
    let folder = world.top.join("bare-bin");
    if fs::create_dir(&folder).is_ok() {
        for tool in ["git", "sh"] {
            let path = std::env::var_os("PATH").unwrap();
            let found = std::env::split_paths(&path).map(|dir| dir.join(tool)).find(|path| path.is_file());
            symlink(found.unwrap(), folder.join(tool)).unwrap();
        }
    }
    let mut command = world.command(program);
    command.env("PATH", folder);
    command
}

/// A copy of the binary that a test can remove.
fn second_binary(world: &World, folder: &str) -> String {
    let copy = world.top.join(folder).join("tagout");
    fs::create_dir_all(copy.parent().unwrap()).unwrap();
    // Another process writes it, so that no other test's child inherits an open handle on it.
    assert!(Command::new("cp").arg(BIN).arg(&copy).status().unwrap().success());
    copy.to_str().unwrap().to_owned()
}

fn json_file(path: &Path) -> serde_json::Value {
    let text = fs::read_to_string(path).unwrap();
    let root = jsonc_parser::cst::CstRootNode::parse(text.trim_start_matches('\u{feff}'), &Default::default());
    root.unwrap().to_serde_value().unwrap()
}
