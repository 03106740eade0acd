//! While a commit runs the user's hooks. The pre-commit framework and lint-staged hide everyone's
//! unstaged work for that time, and lose an edit that is made meanwhile.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::Duration,
};

use bstr::ByteSlice;

use crate::{
    base::{IoContext, RepoPath, Result},
    git::{Blob, Repo},
    process,
    process::Process,
};

/// Holds the committing git process, and on a second line the index that it commits.
fn marker(repo: &Repo) -> PathBuf {
    repo.git_dir.join("tagout-hooks-running")
}

fn running(repo: &Repo) -> Option<(Process, PathBuf)> {
    let text = fs::read(marker(repo)).ok()?;
    let (process, index) = text.split_once_str("\n")?;
    let process: Process = process.to_str().ok()?.parse().ok()?;
    // A git in another pid namespace cannot be seen to end, so its word lasts only so long.
    let is_recent = || {
        fs::metadata(marker(repo))
            .and_then(|file| file.modified())
            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age < Duration::from_secs(120)))
    };
    (!process.is_dead() && (process.is_local() || is_recent())).then(|| (process, OsStr::from_bytes(index).into()))
}

/// The git that runs the hook which started this process.
pub fn committing_git() -> Option<Process> {
    process::ancestors().find(|ancestor| ancestor.name.starts_with("git")).map(|git| git.process)
}

/// Tells other agents' edits to wait.
pub fn begin(repo: &Repo, git: &Process, index: &Path) -> Result<()> {
    fs::write(marker(repo), [git.to_string().as_bytes(), b"\n", index.as_os_str().as_bytes()].concat())
        .context("write", &marker(repo))
}

/// Says whether it was this process's own git whose hooks were running.
pub fn end(repo: &Repo) -> bool {
    let running = running(repo);
    let is_own = running.as_ref().is_some_and(|(git, _)| process::ancestors().any(|ancestor| ancestor.process == *git));
    if is_own || running.is_none() {
        fs::remove_file(marker(repo)).ok();
    }
    is_own
}

/// What these files look like while their unstaged work is hidden. Empty when no hook is running.
pub fn hidden_files(repo: &Repo, paths: &[RepoPath]) -> Result<HashMap<RepoPath, Blob>> {
    running(repo).map_or_else(|| Ok(HashMap::new()), |(_, index)| repo.blobs(repo.entries_in_index(&index, paths)?))
}

/// A hook that itself calls tagout does not count, or it would wait for its own end.
pub fn are_running(repo: &Repo) -> bool {
    running(repo).is_some_and(|(git, _)| process::ancestors().all(|ancestor| ancestor.process != git))
}

/// [`begin`], from a hook that a framework runs when it has hidden the work already. That lasts as long
/// as the framework does. Says no if tagout's own hook has seen this commit, or if none is being made.
pub fn begin_late(repo: &Repo, index: &Path) -> Result<bool> {
    let framework = process::ancestors().find(|ancestor| !ancestor.is_shell());
    match committing_git().zip(framework) {
        Some((git, framework)) if running(repo).is_none_or(|(seen, _)| seen != git) => {
            begin(repo, &framework.process, index).map(|()| true)
        }
        _ => Ok(false),
    }
}
