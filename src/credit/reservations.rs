//! Credit by reservation, for agents whose edits no hook reports.

use std::{collections::BTreeMap, path::Path};

use super::{
    look,
    look::{Survey, Witness},
};
use crate::{
    base::Result,
    context::{Call, Project},
    coord::Lease,
    ledger,
    ledger::{Authors, Cause, LedgerTx, Window},
    pattern::Pattern,
    store::{Tx, args},
};

/// A replaced store numbers its leases anew, so the time of the grant is part of the key.
fn key(lease: &Lease) -> String {
    format!("{}@{}", lease.id, lease.granted_at.0)
}

/// The windows that these leases have open.
fn windows(project: &Project, leases: &[Lease]) -> Result<Vec<Window>> {
    let Some(repo) = project.repo().ok().filter(|_| leases.iter().any(Lease::is_reservation)) else {
        return Ok(Vec::new());
    };
    let find = |tx: &Tx| {
        leases.iter().map(|lease| Window::select(tx, "key = ?1", args![key(lease)])).collect::<Result<Vec<_>>>()
    };
    Ok(ledger::read(repo, find)?.into_iter().flatten().flatten().collect())
}

/// The caller has just learnt that it holds these. What changed before now is not its work.
pub fn open(call: &Call, leases: &[Lease]) -> Result<()> {
    if call.agent.hooked || call.agent.is_human() {
        return Ok(());
    }
    let known: std::collections::HashSet<String> =
        windows(&call.project, leases)?.into_iter().map(|window| window.key).collect();
    let is_evidence = |lease: &&Lease| lease.exclusive && !lease.automatic && !known.contains(&key(lease));
    let new: Vec<(&Lease, &Pattern)> =
        leases.iter().filter(is_evidence).filter_map(|lease| Some((lease, lease.target.pattern()?))).collect();
    if new.is_empty() {
        return Ok(());
    }
    look::and_then(&call.project, &new.iter().map(|(_, pattern)| (*pattern).clone()).collect::<Vec<_>>(), |ledger| {
        let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(()) };
        new.iter().try_for_each(|(lease, pattern)| {
            let cause = Cause::Reservation { lease: lease.id, pattern: (*pattern).clone() };
            ledger.open_window(
                &key(lease),
                author,
                &cause,
                &lease.reason,
                call.agent.task.as_deref().unwrap_or_default(),
            )
        })
    })
}

/// Books what has changed under these leases, while they still vouch for it.
pub fn catch_up(project: &Project, leases: &[Lease]) -> Result<()> {
    look_through(project, leases, |_, _| Ok(()))
}

/// A commit removes all trace of a squash or a stash pop, after which what those brought would
/// look like the holder's work.
pub fn note_merge(project: &Project, index: &Path) -> Result<()> {
    let repo = project.repo()?;
    let has_windows = || ledger::read(repo, |tx| tx.exists("SELECT 1 FROM windows LIMIT 1", &[]));
    if repo.merged_at() == 0 || has_windows()? != Some(true) {
        return Ok(());
    }
    let survey = Survey::of_files(repo.staged(index)?.into_iter().map(|change| change.path));
    survey.only_known().book(project, |_| Ok(Witness::Bystander), |_, _| Ok(()))
}

/// As [`catch_up`], for leases that are about to end.
pub fn close(project: &Project, leases: &[Lease]) -> Result<()> {
    look_through(project, leases, close_all)
}

/// For leases that have ended, and were caught up with just before.
pub fn forget(project: &Project, leases: &[Lease]) -> Result<()> {
    let windows = windows(project, leases)?;
    if windows.is_empty() { Ok(()) } else { LedgerTx::open(project.repo()?, |ledger| close_all(ledger, &windows)) }
}

fn close_all(ledger: &LedgerTx, windows: &[Window]) -> Result<()> {
    windows.iter().try_for_each(|window| ledger.close_window(&window.key))
}

/// A lease may be ended from another worktree than the one that its holder works in.
fn look_through(project: &Project, leases: &[Lease], then: fn(&LedgerTx, &[Window]) -> Result<()>) -> Result<()> {
    let mut by_worktree: BTreeMap<String, Vec<Window>> = BTreeMap::new();
    for window in windows(project, leases)? {
        by_worktree.entry(window.worktree.clone()).or_default().push(window);
    }
    for (worktree, windows) in by_worktree {
        let repo = project.repo()?;
        let there = match repo.worktree_id()? == worktree {
            true => Some(project.clone()),
            false => ledger::read(repo, |tx| ledger::find_worktree(tx, repo, &worktree))?
                .flatten()
                .map(|repo| Project::open(&repo.root, &project.environment))
                .transpose()?,
        };
        let scope: Vec<Pattern> =
            windows.iter().filter(|_| there.is_some()).map(|window| window.cause.scope()).collect();
        look::at(
            there.as_ref().unwrap_or(project),
            &scope,
            |_| Ok(Witness::Bystander),
            |ledger, _| then(ledger, &windows),
        )?;
    }
    Ok(())
}
