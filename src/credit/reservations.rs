//! Credit by reservation, for agents whose edits no hook reports.

use std::path::Path;

use super::{calls, scan, scan::ScanScope};
use crate::{
    base::Result,
    context::{Call, Project},
    coord::Lease,
    credit::evidence::windows,
    ledger,
    ledger::{Authors, Cause, Credit, Edit, Evidence, LedgerTx, Window},
    pattern::Pattern,
    store::Tx,
};

/// A replaced store numbers its leases anew, so the time of the grant is part of the key.
fn key(lease: &Lease) -> String {
    format!("{}@{}", lease.id, lease.granted_at.0)
}

/// The windows that these leases have open.
fn windows(project: &Project, leases: &[Lease]) -> Result<Vec<Window>> {
    let Ok(repo) = project.repo() else { return Ok(Vec::new()) };
    if !leases.iter().any(Lease::is_reservation) {
        return Ok(Vec::new());
    }
    let find = |tx: &Tx| leases.iter().map(|lease| Window::with_key(tx, &key(lease))).collect::<Result<Vec<_>>>();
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
    scan::scan(&call.project, &new.iter().map(|(_, pattern)| (*pattern).clone()).collect::<Vec<_>>(), |ledger| {
        let stashes = ledger.repo.stashes()?;
        for (lease, pattern) in &new {
            let cause = Cause::Reservation { lease: lease.id, pattern: (*pattern).clone() };
            let Some(mut window) = calls::draft_window(ledger, call, key(lease), cause)? else { continue };
            window.reason = lease.reason.clone();
            window.state.stashes = stashes.clone();
            ledger.save_window(&window)?;
        }
        Ok(())
    })
}

/// Records what has changed under these leases, while they still vouch for it.
pub fn catch_up(project: &Project, leases: &[Lease]) -> Result<()> {
    scan_under(project, leases, |_, _| Ok(()))
}

/// A commit removes all trace of a squash or a stash pop, after which what those brought would
/// look like the holder's work.
pub fn note_merge(project: &Project, index: &Path) -> Result<()> {
    let repo = project.repo()?;
    if repo.merged_at() == 0 || ledger::read(repo, Window::all)?.is_none_or(|windows| windows.is_empty()) {
        return Ok(());
    }
    let files = ScanScope::of_files(repo.staged(index)?.into_iter().map(|change| change.path));
    files.only_known().scan(project, |_| Ok(()))
}

/// As [`catch_up`], for leases that are about to end.
pub fn close(project: &Project, leases: &[Lease]) -> Result<()> {
    scan_under(project, leases, close_all)
}

/// For leases that have ended, and were caught up with just before.
pub fn forget(project: &Project, leases: &[Lease]) -> Result<()> {
    let windows = windows(project, leases)?;
    if windows.is_empty() { Ok(()) } else { LedgerTx::open(project.repo()?, |ledger| close_all(ledger, &windows)) }
}

fn close_all(ledger: &LedgerTx, windows: &[Window]) -> Result<()> {
    for window in windows {
        ledger.close_window(&window.key)?;
    }
    Ok(())
}

/// An agent with no hooks is trying to commit this edit, which went to the holder only for want of
/// other evidence. So either may have made it.
pub fn contest(ledger: &LedgerTx, call: &Call, mut edit: Edit) -> Result<()> {
    if edit.credit.evidence != Evidence::Reservation || call.agent.hooked {
        return Ok(());
    }
    let Some(holder) = edit.credit.author else { return Ok(()) };
    let Some(committer) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(()) };
    let authors = Authors::load(ledger.tx)?;
    let is_kin = authors.family(&call.agent.name).contains(&holder)
        || authors.name(holder).is_some_and(|name| call.agent.acts_for(&name));
    let is_under = |window: &Window| {
        matches!(window.cause, Cause::Reservation { .. }) && window.author == holder && window.state.last_edit < edit.id
    };
    if is_kin || !ledger.windows_on(&edit.path)?.iter().any(is_under) {
        return Ok(());
    }
    let credit = Credit {
        author: None,
        evidence: Evidence::Uncertain,
        candidates: vec![holder, committer],
        ..edit.credit.clone()
    };
    ledger.set_credit(&mut edit, credit)
}

/// A lease may be ended from another worktree than the one that its holder works in.
fn scan_under(project: &Project, leases: &[Lease], then: fn(&LedgerTx, &[Window]) -> Result<()>) -> Result<()> {
    for (there, windows) in windows::by_worktree(project, windows(project, leases)?)? {
        ScanScope::of_windows(there.as_ref(), &windows)?
            .scan(there.as_ref().unwrap_or(project), |ledger| then(ledger, &windows))?;
    }
    Ok(())
}
