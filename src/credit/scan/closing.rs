//! What a scan leaves in the windows, and closing those that are finished.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use crate::{
    base::{RepoPath, Result},
    context::Project,
    credit::{
        evidence::windows::{EndingCall, close, is_over, lapsed},
        uncertain,
    },
    ledger::{Cause, LedgerTx, Window},
    pattern::{Kind, Pattern},
};

pub fn note_found(ledger: &LedgerTx, found: &HashMap<String, BTreeSet<String>>) -> Result<()> {
    for (key, paths) in found {
        if let Some(mut window) = ledger.window(key)? {
            Arc::make_mut(&mut window.state.found_in).extend(paths.iter().cloned());
            ledger.save_window(&window)?;
        }
    }
    Ok(())
}

/// A window that is over has nothing more to say once all of it was scanned.
pub fn close_finished(
    ledger: &LedgerTx,
    project: &Project,
    patterns: &[Pattern],
    endings: &[EndingCall],
) -> Result<()> {
    if patterns.is_empty() {
        return Ok(());
    }
    let near = windows_near(ledger, patterns)?;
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
                close(ledger, window)?;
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
