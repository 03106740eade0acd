//! A commit's two guard hooks run right after each other, so the second need not repeat the first.

use std::time::Duration;

use crate::{base::StateFile, context::Call, credit::commit_hooks, git::Repo};

/// After this long, another agent may well have reserved one of the files.
const FRESH: Duration = Duration::from_secs(1);

fn file(repo: &Repo) -> StateFile<String> {
    repo.state("passed")
}

/// Who commits what, on top of what, and through which git. Nothing if that cannot be told cheaply.
pub fn key(call: &Call, staging: Option<String>) -> Option<String> {
    let git = commit_hooks::committing_git().map(|git| git.to_string()).unwrap_or_default();
    staging.map(|staged| format!("{}\n{git}\n{staged}\n", call.agent.name))
}

pub fn note(repo: &Repo, key: &str) {
    file(repo).write(&key.to_owned()).ok();
}

/// A pass is used once, and only by the process that removes it.
pub fn take(repo: &Repo, key: &str) -> bool {
    let file = file(repo);
    let fits = file.is_newer_than(FRESH) && file.read().is_some_and(|noted| noted == key);
    file.remove() && fits
}
