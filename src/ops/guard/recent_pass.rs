//! A commit's two guard hooks run right after each other, so the second need not repeat the first.

use std::{fs, path::PathBuf, time::Duration};

use crate::{base::Result, context::Call, credit::commit_hooks, git::Repo};

/// After this long, another agent may well have reserved one of the files.
const FRESH: Duration = Duration::from_secs(1);

fn file(repo: &Repo) -> PathBuf {
    repo.state_dir().join("passed")
}

/// Who commits what, on top of what, and through which git. Nothing if that cannot be told cheaply.
pub fn key(call: &Call, repo: &Repo) -> Result<Option<String>> {
    let git = commit_hooks::committing_git().map(|git| git.to_string()).unwrap_or_default();
    let staged = repo.staging_key(&repo.index_being_committed())?;
    Ok(staged.map(|staged| format!("{}\n{git}\n{staged}\n", call.agent.name)))
}

pub fn note(repo: &Repo, key: &str) {
    fs::write(file(repo), key).ok();
}

/// A pass is used once, and only by the process that removes it.
pub fn take(repo: &Repo, key: &str) -> bool {
    let file = file(repo);
    let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
    let fits = age().is_some_and(|age| age < FRESH) && fs::read(&file).is_ok_and(|noted| noted == key.as_bytes());
    fs::remove_file(&file).is_ok() && fits
}
