//! Which windows count in a scan, and closing those that are finished.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    rc::Rc,
    sync::Arc,
};

use super::{Findings, ScanScope};
use crate::{
    base::{RepoPath, Result, Time},
    context::Project,
    coord::{Lease, LeaseIndex, leases},
    credit::{calls, calls::CallText, uncertain, uncertain::Span},
    ledger,
    ledger::{Cause, LedgerTx, Window},
    pattern::{Kind, Pattern},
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
pub(super) fn on(ledger: &LedgerTx, path: &RepoPath, endings: &[EndingCall]) -> Result<Vec<Window>> {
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
pub(super) fn holders(project: &Project, path: &RepoPath) -> Vec<Lease> {
    let holding =
        project.store().and_then(|store| store.read_at_once(|tx| LeaseIndex::new(tx).holding(path, &project.rules())));
    holding.unwrap_or_default().into_iter().filter(|lease| lease.exclusive).collect()
}

/// Those of these windows whose reservation is known to have ended.
pub(super) fn lapsed<'w>(project: &Project, windows: &[&'w Window]) -> Vec<&'w Window> {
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

pub(super) fn note_found(ledger: &LedgerTx, findings: &Findings) -> Result<()> {
    for (key, paths) in &findings.found {
        if let Some(mut window) = ledger.window(key)? {
            Arc::make_mut(&mut window.state.found_in).extend(paths.iter().cloned());
            ledger.save_window(&window)?;
        }
    }
    Ok(())
}

/// A window that is over has nothing more to say once all of it was scanned.
pub(super) fn close_finished(
    ledger: &LedgerTx,
    project: &Project,
    scope: &ScanScope,
    endings: &[EndingCall],
) -> Result<()> {
    let patterns = scope.patterns();
    if patterns.is_empty() {
        return Ok(());
    }
    let near = windows_near(ledger, &patterns)?;
    // Whether one glob covers another takes a search, so it is asked last, and only of finished windows.
    let scanned: HashSet<(Kind, &[u8])> = patterns.iter().map(|pattern| (pattern.kind(), pattern.as_bytes())).collect();
    let is_covered = |window: &Window| {
        let own = window.cause.scope();
        scanned.contains(&(own.kind(), own.as_bytes()))
            || patterns.iter().any(|pattern| pattern.covers(&own, ledger.repo.case))
    };
    let (reservations, mut others): (Vec<Window>, Vec<Window>) =
        near.into_iter().partition(|window| matches!(window.cause, Cause::Reservation { .. }));
    // A command may have touched any file, so its window counts in every scan.
    for window in ledger.windows_at(&RepoPath::default())? {
        if !matches!(window.cause, Cause::Reservation { .. }) && others.iter().all(|other| other.key != window.key) {
            others.push(window);
        }
    }
    for window in &others {
        if endings.iter().all(|ending| ending.window.key != window.key)
            && is_over(window, ledger.tx.now)
            && !is_awaited(ledger, window, &others)
        {
            uncertain::drop_unproven(ledger, window)?;
            if is_covered(window) {
                calls::close(ledger, window)?;
            }
        }
    }
    for window in lapsed(project, &reservations.iter().collect::<Vec<_>>()) {
        if is_covered(window) {
            ledger.close_window(&window.key)?;
        }
    }
    Ok(())
}

/// The windows that these patterns may cover, each once.
fn windows_near(ledger: &LedgerTx, patterns: &[Pattern]) -> Result<Vec<Window>> {
    let places: BTreeSet<(RepoPath, bool)> =
        patterns.iter().map(|pattern| (pattern.folder(), pattern.kind() == Kind::File)).collect();
    let mut near = BTreeMap::new();
    for (place, is_file) in places {
        let windows = if is_file { ledger.windows_at(&place)? } else { ledger.windows_near(&place)? };
        near.extend(windows.into_iter().map(|window| (window.key.clone(), window)));
    }
    Ok(near.into_values().collect())
}

/// Git's hooks that have stopped a commit are ended by the committer a moment later.
fn is_awaited(ledger: &LedgerTx, window: &Window, near: &[Window]) -> bool {
    let is_around = |other: &Window| {
        matches!(other.cause, Cause::Command { .. })
            && other.author == window.author
            && other.opened_at <= window.opened_at
            && !is_over(other, ledger.tx.now)
    };
    matches!(window.cause, Cause::GitHooks) && near.iter().any(is_around)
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
