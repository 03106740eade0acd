//! Which windows count in a scan, and closing those that are finished.

use std::{
    collections::{BTreeMap, HashSet},
    rc::Rc,
};

use super::{call_text::CallText, key::call_of};
use crate::{
    base::{RepoPath, Result, Time},
    context::Project,
    coord::{Lease, LeaseIndex, leases},
    credit::uncertain::Span,
    ledger,
    ledger::{Cause, LedgerTx, Window},
    process::Process,
    store::Tx,
};

/// A window whose call is ending, as the one who scans knows it. It need not be stored.
pub struct EndingCall {
    pub window: Window,
    /// Read from its file if it is not given.
    pub text: Option<Rc<CallText>>,
    pub span: Span,
    /// The call goes on in the background.
    pub stays_open: bool,
    /// Files in the window's scope that it does not claim.
    pub except: Rc<HashSet<RepoPath>>,
}

impl EndingCall {
    pub fn of(window: Window) -> Self {
        Self { window, text: None, span: Span::default(), stays_open: false, except: Rc::default() }
    }
}

/// Whether a call's second hook can no longer come.
pub fn is_over(window: &Window, now: Time) -> bool {
    let process = window.state.process.as_ref().and_then(|process| process.parse::<Process>().ok());
    window.is_stale(now) || process.is_some_and(|process| process.is_dead())
}

/// Oldest first.
pub fn on(ledger: &LedgerTx, path: &RepoPath, endings: &[EndingCall]) -> Result<Vec<Window>> {
    let mut windows = ledger.windows_on(path)?;
    windows.retain(|window| endings.iter().all(|ending| ending.window.key != window.key));
    for EndingCall { window, except, .. } in endings {
        if window.worktree == ledger.worktree
            && window.cause.scope().matches(path, ledger.repo.case)
            && !except.contains(path)
        {
            windows.push(window.clone());
        }
    }
    windows.sort_by_key(|window| window.opened_at);
    Ok(windows)
}

/// The exclusive reservations on a path. With the coordination store out of reach edits must
/// still be recorded, and then none can vouch for anything.
pub fn holders(project: &Project, path: &RepoPath) -> Vec<Lease> {
    let holding =
        project.store().and_then(|store| store.read_at_once(|tx| LeaseIndex::new(tx).holding(path, &project.rules())));
    holding.unwrap_or_default().into_iter().filter(|lease| lease.exclusive).collect()
}

/// Those of these windows whose reservation is known to have ended.
pub fn lapsed<'w>(project: &Project, windows: &[&'w Window]) -> Vec<&'w Window> {
    let find = |tx: &Tx| {
        let is_in_force = |lease: Lease| lease.exclusive && lease.is_in_force(tx.now);
        let mut lapsed = Vec::new();
        for &window in windows {
            if let Cause::Reservation { lease, .. } = window.cause
                && !leases::find(tx, lease)?.is_some_and(is_in_force)
            {
                lapsed.push(window);
            }
        }
        Ok(lapsed)
    };
    if windows.is_empty() {
        return Vec::new();
    }
    project.store().and_then(|store| store.read_at_once(find)).unwrap_or_default()
}

/// Groups windows by their worktree's project, which is nothing where that has been removed.
pub fn by_worktree(project: &Project, windows: Vec<Window>) -> Result<Vec<(Option<Project>, Vec<Window>)>> {
    let mut groups: BTreeMap<String, Vec<Window>> = BTreeMap::new();
    for window in windows {
        groups.entry(window.worktree.clone()).or_default().push(window);
    }
    let mut found = Vec::new();
    for (worktree, windows) in groups {
        let repo = project.repo()?;
        let there = if repo.worktree_id()? == worktree {
            Some(project.clone())
        } else if let Some(other) = ledger::read(repo, |tx| ledger::find_worktree(tx, repo, &worktree))?.flatten() {
            Some(Project::open(&other.root, &project.environment)?)
        } else {
            None
        };
        found.push((there, windows));
    }
    Ok(found)
}

pub fn close(ledger: &LedgerTx, window: &Window) -> Result<()> {
    if matches!(window.cause, Cause::Edit { .. } | Cause::Command { .. }) {
        CallText::file(ledger.repo, call_of(window)).remove();
    }
    ledger.close_window(&window.key)
}
