//! How long a commit waits for what is in its way.

use std::time::{Duration, Instant};

use super::lock::{CommitLock, Obstacle};
use crate::{
    base::{Code, Error, Result, poll, text},
    git::Repo,
    process::{self, Running},
    store::FileLock,
};

/// Another agent's commit may be running a long hook or check.
const LONGEST_FOR_COMMITS: Duration = Duration::from_mins(30);
const LONGEST_FOR_GIT: Duration = Duration::from_secs(30);
/// Git sends no signal when it ends.
pub const RECHECK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Waiting {
    place: Option<FileLock>,
    since: Option<Instant>,
    for_hooks_since: Option<Instant>,
    for_index_since: Option<Instant>,
}

impl Waiting {
    /// For a commit whose turn it is already.
    pub(super) fn in_place(place: FileLock) -> Self {
        Self { place: Some(place), ..Self::default() }
    }

    /// For a landing, which cannot start again once its check has run.
    pub fn until_locked(mut self, repo: &Repo) -> Result<CommitLock<'_>> {
        poll::find(Duration::MAX, RECHECK, || self.try_lock(repo).transpose()).expect("it looks until it finds")
    }

    /// Nothing while it is worth trying again, and an error once it is not.
    pub fn try_lock<'a>(&mut self, repo: &'a Repo) -> Result<Option<CommitLock<'a>>> {
        let passes_hooks = self.for_hooks_since.is_some_and(|since| since.elapsed() > LONGEST_FOR_GIT);
        let obstacle = match CommitLock::try_take(repo, &mut self.place, passes_hooks)? {
            Ok(lock) => return Ok(Some(lock)),
            Err(obstacle) => obstacle,
        };
        let waited = |since: &mut Option<Instant>| since.get_or_insert_with(Instant::now).elapsed();
        match obstacle {
            Obstacle::OtherCommit if waited(&mut self.since) > LONGEST_FOR_COMMITS => {
                let message = "another `tagout commit` has been running here for 30 minutes";
                return Err(Error::new(Code::Held, message, "Try again when it has ended."));
            }
            Obstacle::UsersHooks => {
                self.for_hooks_since.get_or_insert_with(Instant::now);
            }
            Obstacle::IndexLock if is_index_lock_stale(repo) => {
                let lock = repo.git_dir.join("index.lock");
                let message =
                    format!("{} is stale: it is over a minute old, and no git is running here", lock.display());
                return Err(Error::new(
                    Code::Held,
                    message,
                    format!("Remove it: `rm {}`.", text::path_word(lock.display())),
                ));
            }
            Obstacle::IndexLock if waited(&mut self.for_index_since) > LONGEST_FOR_GIT => {
                let message = format!("another git command holds {}", repo.git_dir.join("index.lock").display());
                return Err(Error::new(
                    Code::Held,
                    message,
                    "Try again when it has ended. If no git is running, remove that file.",
                ));
            }
            Obstacle::OtherCommit | Obstacle::IndexLock => {}
        }
        Ok(None)
    }
}

fn is_index_lock_stale(repo: &Repo) -> bool {
    let written = repo.git_dir.join("index.lock").metadata().and_then(|lock| lock.modified());
    written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > Duration::from_secs(60))) && !is_git_running(repo)
}

/// In this worktree, as far as this machine can see.
pub fn is_git_running(repo: &Repo) -> bool {
    let is_here = |git: &Running| match git.folder() {
        Some(folder) => folder.starts_with(&repo.root) || folder.starts_with(&repo.git_dir),
        // It may be another user's. One that is ending has lost its arguments too.
        None => git.arguments().iter().any(|word| !word.is_empty()),
    };
    process::all().iter().any(|it| it.name == "git" && is_here(it) && !it.process.is_dead())
}
