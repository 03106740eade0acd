//! Holding files while tagout rewrites them.

use std::{collections::HashSet, time::Duration};

use crate::{
    base::{LeaseId, RepoPath, Result, id},
    context::Call,
    coord::{ConflictView, EndReason, Lease, LeaseIndex, LeaseRequest, LeaseTx, Outcome, Outlook, Queueing, Target},
    credit::{evidence::CallKey, sharing::write_lock},
    pattern::Pattern,
    process::Process,
    store::Tx,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// An agent takes back its own lines, or lost lines return. That is an edit like any other, and shares
    /// the files with others' edits.
    Sharing,
    Anything,
}

fn request(call: &Call, paths: &[RepoPath], reason: &str, purpose: Purpose) -> Result<LeaseRequest> {
    let targets = paths.iter().map(|path| Target::Files(Pattern::file(path))).collect();
    Ok(LeaseRequest {
        targets,
        exclusive: purpose == Purpose::Anything,
        automatic: purpose == Purpose::Sharing,
        reason: reason.to_owned(),
        ttl: Duration::from_secs(120),
        worktree: call.project.worktree()?,
        process: Process::current(),
    })
}

/// The other agents' leases on these files. The person goes past automatic ones, and past those that are `overridden`.
pub fn in_the_way(
    call: &Call,
    paths: &[RepoPath],
    purpose: Purpose,
    overridden: &[LeaseId],
) -> Result<Vec<ConflictView>> {
    let is_passed = |lease: &Lease| call.agent.is_human() && (lease.automatic || overridden.contains(&lease.id));
    let mut held: Vec<ConflictView> = Vec::new();
    let mut seen = HashSet::new();
    call.in_batches(paths, |paths| {
        let request = request(call, paths, "", purpose)?;
        let (conflicts, now) = call.with_leases_likely(Outlook::LOOKING, |tx| {
            Ok((tx.end_stale_and_find_conflicts(&call.agent, &request)?, tx.now))
        })?;
        let binding = conflicts.iter().filter(|conflict| conflict.binds || conflict.lease.worktree == request.worktree);
        let binding = binding.filter(|conflict| !is_passed(&conflict.lease));
        held.extend(
            binding.filter(|conflict| seen.insert(conflict.lease.id)).map(|conflict| ConflictView::of(conflict, now)),
        );
        Ok(())
    })?;
    Ok(held)
}

/// Runs `work` with the files reserved for the caller, or returns who is in the way.
pub fn during<T>(
    call: &Call,
    paths: &[RepoPath],
    reason: &str,
    (purpose, overridden): (Purpose, &[LeaseId]),
    work: impl FnOnce() -> Result<T>,
) -> Result<Result<T, Vec<ConflictView>>> {
    let held = in_the_way(call, paths, purpose, overridden)?;
    if !held.is_empty() {
        return Ok(Err(held));
    }
    // The agents keep their reservations. The lock waits out a call that is under way.
    if call.agent.is_human() {
        return with_write_lock(call, paths, work).map(Ok);
    }
    let (mut leases, mut held) = (Vec::new(), None);
    let outcome = call.in_batches(paths, |paths| {
        if held.is_none() {
            match take(call, paths, reason, purpose)? {
                Ok(taken) => leases.extend(taken),
                Err(in_the_way) => held = Some(in_the_way),
            }
        }
        Ok(())
    });
    let outcome =
        outcome.and_then(|()| held.map_or_else(|| with_write_lock(call, paths, work).map(Ok), |held| Ok(Err(held))));
    // They end with this process or their TTL anyway, and the work must not look as if it failed.
    call.in_batches(&leases, |leases| call.with_leases(|tx| tx.end(leases, &EndReason::Released))).ok();
    outcome
}

fn with_write_lock<T>(call: &Call, paths: &[RepoPath], work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (key, repo) = (CallKey::of_run(&id::random()), call.project.repo()?);
    let outcome = write_lock::take(repo, &key, paths, write_lock::Holder::Edit).and_then(|()| work());
    write_lock::give_back(repo, &key, paths);
    outcome
}

fn take(
    call: &Call,
    paths: &[RepoPath],
    reason: &str,
    purpose: Purpose,
) -> Result<Result<Vec<Lease>, Vec<ConflictView>>> {
    let targets = request(call, paths, reason, purpose)?.targets;
    let reads = |tx: &Tx| LeaseTx::expect_to_acquire(tx, &targets);
    call.with_leases_likely(Outlook::reading(&reads), |tx| {
        // Asking for what it holds already would change that lease's terms, and then release it.
        let mut index = LeaseIndex::new(tx);
        let mut free = Vec::new();
        for path in paths {
            if index.holding(path, &tx.rules)?.iter().all(|lease| lease.agent != call.agent.name) {
                free.push(path.clone());
            }
        }
        // It is over in a moment, so it need not queue behind those who wait for more.
        let queueing = Queueing { first: true, ..Queueing::attended(None) };
        let request = request(call, &free, reason, purpose)?;
        match tx.acquire(&call.agent, &request, Some(&queueing))? {
            Outcome::Granted { leases, .. } => Ok(Ok(leases)),
            Outcome::Blocked(blocked) => {
                tx.retract(&call.agent.name, &request)?;
                Ok(Err(blocked.conflicts.iter().map(|conflict| ConflictView::of(conflict, tx.now)).collect()))
            }
        }
    })
}
