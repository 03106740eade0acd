//! Taking back a landing's rebase or merge, however far git got before it stopped, was killed or ran out of room.

use std::fs;

use crate::{
    base::{IoContext, RepoPath, Result},
    git::Repo,
    ledger::disk::{self, Stat},
    ops::commit::is_git_running,
};

/// The worktree was clean when that began.
pub fn rebase(repo: &Repo, onto: Option<&str>) -> Result<()> {
    if !is_git_running(repo) {
        repo.remove_stale_locks();
    }
    repo.abort_rebase_or_merge()?;
    let Some((onto, head)) = onto.zip(repo.head()?) else { return Ok(()) };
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
        if let Some(present) = disk::read(repo, path, &Stat::of(repo, path)?)? {
            let whole = coming.get(path).and_then(|blob| blob.content());
            if !present.version.is_stored() || !whole.is_some_and(|whole| whole.starts_with(&present.bytes)) {
                continue;
            }
            fs::remove_file(repo.absolute(path)).context("delete", &repo.absolute(path))?;
        }
        tracked.push(change);
    }
    repo.check_out_again(&tracked)
}
