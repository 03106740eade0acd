//! Holding files while tagout rewrites them.

use std::time::Duration;

use crate::{
    base::{RepoPath, Result},
    context::Call,
    coord::{Claim, ConflictView, Ending, Lease, Nearby, Outcome, Queueing, Target},
    pattern::Pattern,
    process::Process,
};

fn claim(call: &Call, paths: &[RepoPath], reason: &str) -> Result<Claim> {
    let targets = paths.iter().map(|path| Target::Files(Pattern::file(path))).collect();
    Ok(Claim {
        targets,
        exclusive: true,
        automatic: false,
        reason: reason.to_owned(),
        ttl: Duration::from_secs(120),
        worktree: call.project.worktree()?,
        process: Process::current(),
    })
}

/// The other agents' leases on these files. An automatic one in this worktree counts for the
/// human too, because its holder may be in the middle of an edit.
pub fn in_the_way(call: &Call, paths: &[RepoPath]) -> Result<Vec<ConflictView>> {
    let claim = claim(call, paths, "")?;
    call.at_desk(|desk| {
        let conflicts = desk.conflicts(&call.agent, &claim)?;
        Ok(conflicts
            .iter()
            .filter(|conflict| conflict.binds || conflict.lease.worktree == claim.worktree)
            .map(|conflict| ConflictView::of(conflict, desk.tx.now))
            .collect())
    })
}

/// Runs `work` with the files reserved for the caller, or returns who is in the way.
pub fn during<T>(
    call: &Call,
    paths: &[RepoPath],
    reason: &str,
    work: impl FnOnce() -> Result<T>,
) -> Result<Result<T, Vec<ConflictView>>> {
    let held = in_the_way(call, paths)?;
    if !held.is_empty() {
        return Ok(Err(held));
    }
    let taken: Result<Vec<Lease>, Vec<ConflictView>> = call.at_desk(|desk| {
        // Asking for what it holds already would change that lease's terms, and then release it.
        let (mut nearby, mut free) = (Nearby::new(desk.tx), Vec::new());
        for path in paths {
            free.extend(
                nearby
                    .holding(path, &desk.rules)?
                    .iter()
                    .all(|lease| lease.agent != call.agent.name)
                    .then(|| path.clone()),
            );
        }
        // It is over in a moment, so it need not queue behind those who wait for more.
        let queueing = Queueing { first: true, ..Queueing::attended(None) };
        let claim = claim(call, &free, reason)?;
        match desk.acquire(&call.agent, &claim, Some(&queueing))? {
            Outcome::Granted { leases, .. } => Ok(Ok(leases)),
            Outcome::Blocked(blocked) => desk.retract(&call.agent.name, &claim).map(|()| {
                Err(blocked.conflicts.iter().map(|conflict| ConflictView::of(conflict, desk.tx.now)).collect())
            }),
        }
    })?;
    let leases = match taken {
        Ok(leases) => leases,
        Err(held) => return Ok(Err(held)),
    };
    let outcome = work();
    // They end with this process or their TTL anyway, and the work must not look as if it failed.
    call.at_desk(|desk| desk.end(&leases, &Ending::Released)).ok();
    outcome.map(Ok)
}
