//! What the command of a run visibly writes. Those changes are credited with certainty.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::base::env;
use crate::base::text;
use crate::context::Call;
use crate::context::patterns;
use crate::credit::capture::Command;
use crate::git::Repo;
use crate::pattern::Pattern;
use crate::shell;
use crate::shell::Git;
use crate::shell::GitAction;
use crate::shell::How;
use crate::shell::Place;
use crate::shell::Start;
use crate::shell::Write;

pub fn of<'a>(call: &Call, repo: &Repo, words: impl Iterator<Item = &'a OsStr>) -> Command {
    let script: Vec<String> = words.map(|word| text::shell_word(&word.to_string_lossy())).collect();
    let home = env::path("HOME");
    let effects =
        shell::read(&script.join(" "), Start { folder: &call.folder, home: home.as_deref(), top: Some(&repo.root) });
    // A place outside the worktree is nothing to credit.
    let pattern = |place: Place| match place.is_glob {
        true => patterns::resolve(call, place.path.as_os_str()).ok(),
        false => repo.locate(&call.folder, &place.path).ok().map(|path| Pattern::tree(&path)),
    };
    let changes_tree = |git: &Git| !matches!(git.action, GitAction::Stage(_) | GitAction::Commit { .. });
    Command {
        writes: effects.writes.iter().map(landing).filter_map(pattern).collect(),
        runs_git: effects.git.iter().any(changes_tree),
    }
}

/// A copy into a folder writes one entry of it, and a write through a link changes its target.
fn landing(Write { place, how }: &Write) -> Place {
    let (path, is_glob): (PathBuf, bool) = match how {
        How::Receive(Some(source)) if place.path.is_dir() => {
            (place.path.join(source.path.file_name().unwrap_or_default()), source.is_glob)
        }
        How::Remove | How::Receive(_) => return place.clone(),
        How::Change | How::Fill(_) => (place.path.canonicalize().unwrap_or_else(|_| place.path.clone()), place.is_glob),
    };
    Place { path, is_glob }
}
