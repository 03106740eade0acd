//! Taking back a landing's rebase or merge, however far git got before it stopped, was killed or ran out of room.

use std::fs;

use crate::{
    base::{IoContext, RepoPath, Result},
    git::{Repo, changed_at},
    ledger::disk::{self, Stat},
    ops::commit::is_git_running,
};

/// How long git may have gone on writing files after it took the index's lock, in nanoseconds.
const LONGEST_CHECKOUT: i64 = 10_000_000_000;

/// The worktree was clean when that began. Unless git `has_just_stopped`, someone may have worked there since.
pub fn rebase(repo: &Repo, onto: Option<&str>, has_just_stopped: bool) -> Result<()> {
    // Git writes files only while it has this lock, so without it there is nothing half written.
    let locked_at = repo.git_dir.join("index.lock").metadata().ok().map(|lock| changed_at(&lock));
    let written_until = if has_just_stopped { Some(i64::MAX) } else { locked_at.map(|at| at + LONGEST_CHECKOUT) };
    if !is_git_running(repo) {
        repo.remove_stale_locks();
    }
    repo.abort_rebase_or_merge()?;
    let Some(((onto, head), written_until)) = onto.zip(repo.head()?).zip(written_until) else { return Ok(()) };
    let dirty = repo.dirty_paths(&[RepoPath::default()])?;
    if dirty.is_empty() {
        return Ok(());
    }
    // A file that has only the start of what `onto` has is one that git was writing, and nobody's work.
    let mut changes = repo.between(Some(&head), onto)?;
    changes.retain(|change| dirty.binary_search(&change.path).is_ok());
    let coming = repo.blobs(changes.iter().filter_map(|change| Some((change.path.clone(), change.after.clone()?))))?;
    let mut tracked = Vec::new();
    for change in changes {
        let path = &change.path;
        let stat = Stat::of(repo, path)?;
        if let Some(present) = disk::read(repo, path, &stat)? {
            let whole = coming.get(path).and_then(|blob| blob.content());
            let is_start = present.version.is_stored() && whole.is_some_and(|whole| whole.starts_with(&present.bytes));
            if !is_start || stat.stamp() > written_until {
                continue;
            }
            fs::remove_file(repo.absolute(path)).context("delete", &repo.absolute(path))?;
        }
        tracked.push(change);
    }
    repo.check_out_again(&tracked)
}
