//! The note of a landing under way, from which the next call finishes or undoes one that was killed.

use std::{fs, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    checkout::{Checkout, Merging},
    undo,
};
use crate::{
    base::{IoContext, Result, StateFile},
    context::Project,
    git::{ObjectId, Repo},
    ledger::journal,
    ops::commit::is_git_running,
    store::FileLock,
};

#[derive(Serialize, Deserialize)]
pub enum Step {
    /// Of the worktree with this id.
    Rebasing { worktree: String, onto: Option<ObjectId> },
    /// The target's checkout has to follow if the branch got to `to`.
    Forwarding {
        worktree: String,
        source: String,
        branch: String,
        from: ObjectId,
        to: ObjectId,
        /// Files may have been written, so there is no way back.
        is_writing: bool,
        #[serde(default)]
        merging: Merging,
    },
}

fn file(repo: &Repo) -> StateFile<Step> {
    repo.state("landing")
}

/// One landing at a time, in all worktrees.
pub fn try_lock(repo: &Repo) -> Result<Option<FileLock>> {
    let path = repo.state_dir().join("landing.lock");
    FileLock::acquire(&path, Duration::ZERO).context("lock", &path)
}

impl Step {
    pub fn begin(&self, repo: &Repo) -> Result<()> {
        file(repo).write(self)
    }
}

pub fn clear(repo: &Repo) -> Result<()> {
    let path = file(repo).path;
    fs::remove_file(&path).context("remove", &path)
}

pub fn finish_interrupted(project: &Project) -> Result<()> {
    let repo = project.repo()?;
    // While another process finishes writing the files, this call has no reason to wait for it.
    if !file(repo).exists() || journal::is_pending(repo) {
        return Ok(());
    }
    // A sandbox may keep this process from writing here. One that can will do it.
    let Ok(Some(_lock)) = try_lock(repo) else { return Ok(()) };
    recover(project)
}

/// The caller has the lock.
pub fn recover(project: &Project) -> Result<()> {
    let repo = project.repo()?;
    let Some(step) = file(repo).read() else {
        if file(repo).remove() {
            tracing::warn!("the note of an interrupted landing was damaged. Check `git status` in each worktree");
        }
        return Ok(());
    };
    journal::when_idle(repo, |_| Ok(()))?;

    let (Step::Rebasing { worktree, .. } | Step::Forwarding { worktree, .. }) = &step;
    let worktrees = project.worktrees()?;
    for there in &worktrees {
        if there.repo()?.worktree_id()? != *worktree {
            continue;
        }
        match &step {
            // That may be the user's own rebase by now. A later call looks again.
            Step::Rebasing { .. } if is_git_running(there.repo()?) => return Ok(()),
            Step::Rebasing { onto, .. } if !there.repo()?.is_midway()? || there.repo()?.has_untouched_landing()? => {
                undo::rebase(there.repo()?, onto.as_deref(), false)?
            }
            Step::Forwarding { source, branch, from, to, is_writing, merging, .. } => {
                let is_source = |it: &&Project| it.repo().and_then(Repo::worktree_id).is_ok_and(|id| id == *source);
                let source = worktrees.iter().find(is_source).unwrap_or(there).repo()?;
                if let Err(obstacle) = Checkout::new(there, source, branch, [from, to], merging).resume(*is_writing)? {
                    tracing::warn!("an interrupted landing or pull was undone: {}", obstacle.why);
                }
            }
            Step::Rebasing { .. } => {}
        }
    }
    clear(repo)
}
