//! After a commit: the reservations that were only for the work just committed.

use crate::{
    base::{RepoPath, Result},
    context::Call,
    coord::{EndReason, Lease, leases},
    ops::{gc, leasing, other_clones},
    pattern::Kind,
};

/// Ends the caller's automatic and single-file reservations on the committed files that are clean.
pub fn release_committed(call: &Call, committed: impl Fn() -> Result<Vec<RepoPath>>) -> Result<()> {
    // Before the files pass to whoever waits for them.
    other_clones::note_commit(call, &committed)?;
    let repo = call.project.repo()?;
    let file = |lease: &Lease| {
        lease.target.pattern()?.plain_path().filter(|path| {
            lease.target.pattern().is_some_and(|pattern| pattern.kind() == Kind::File) || repo.absolute(path).is_file()
        })
    };
    let mut leases = call.project.store()?.read(|tx| leases::of_agent(tx, &call.agent.name))?;
    leases.retain(|lease| file(lease).is_some());
    if !leases.is_empty() {
        let committed = committed()?;
        let dirty = repo.dirty_paths(&committed)?;
        leases.retain(|lease| file(lease).is_some_and(|path| committed.contains(&path) && !dirty.contains(&path)));
        leasing::release(call, &leases, &[], |tx| tx.end(&leases, &EndReason::Committed))?;
    }
    gc::now_and_then(&call.project);
    Ok(())
}
