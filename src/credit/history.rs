//! Bringing the ledger up to date for a command that reads past work.

use std::{collections::BTreeSet, time::Duration};

use super::{scan, scan::ScanScope};
use crate::{
    base::{RepoPath, Result, Time},
    context::Project,
    credit::evidence::windows,
    ledger,
    ledger::{Edit, LedgerTx, Window, disk::Stat},
    pattern::Pattern,
};

/// Records what agents have changed under their reservations and in commands that still run, in every worktree.
pub fn scan_open_windows(project: &Project) -> Result<()> {
    const MOST_SCOPES: usize = 50;
    let windows = ledger::read(project.repo()?, Window::all)?.unwrap_or_default();
    for (there, windows) in windows::by_worktree(project, windows)? {
        let Some(there) = there else { continue };
        let mut scope: Vec<Pattern> = windows.iter().map(|window| window.cause.scope()).collect();
        if scope.len() > MOST_SCOPES {
            scope = vec![Pattern::everything()];
        }
        scan::scan(&there, &scope, |_| Ok(()))?;
    }
    Ok(())
}

/// Scans the files that these edits changed, and returns them under all the names that they have had.
pub fn scan_files_of(project: &Project, edits: &[Edit]) -> Result<BTreeSet<RepoPath>> {
    let repo = project.repo()?;
    let scan = |files: ScanScope| files.scan(project, |_| Ok(()));
    let (mut paths, missing) = LedgerTx::open(repo, |ledger| {
        let paths = with_later_names(ledger, edits.iter().map(|edit| edit.path.clone()).collect())?;
        let missing = missing_among(ledger, &paths)?;
        Ok((paths, missing))
    })?;
    if let Some(first) = edits.first()
        && !missing.is_empty()
    {
        let since = first.stamp_time().min(Time(first.stamp / 1_000_000)) - Duration::from_secs(60);
        let mut new_names = BTreeSet::new();
        for (from, to) in repo.renames_since(since)?.into_iter().rev() {
            if missing.contains(&from) || new_names.contains(&from) {
                new_names.insert(to);
            }
        }
        new_names.retain(|path| Stat::of(repo, path).is_ok_and(|stat| stat.exists()));
        scan(ScanScope::of_files(new_names))?;
        scan(ScanScope::of(repo, &[Pattern::everything()])?)?;
        paths = LedgerTx::open(repo, |ledger| with_later_names(ledger, paths))?;
    }
    scan(ScanScope::of_files(paths.iter().cloned()))?;
    Ok(paths)
}

/// A file that was here, or was never looked for here, may be under another name now.
fn missing_among(ledger: &LedgerTx, paths: &BTreeSet<RepoPath>) -> Result<BTreeSet<RepoPath>> {
    let mut missing = BTreeSet::new();
    for path in paths {
        ledger.give_way()?;
        if !Stat::of(ledger.repo, path)?.exists()
            && ledger.head_edit(path)?.is_none_or(|last| last.detail.moved_to.is_none())
        {
            missing.insert(path.clone());
        }
    }
    Ok(missing)
}

fn with_later_names(ledger: &LedgerTx, mut paths: BTreeSet<RepoPath>) -> Result<BTreeSet<RepoPath>> {
    let mut pending: Vec<RepoPath> = paths.iter().cloned().collect();
    while let Some(path) = pending.pop() {
        ledger.give_way()?;
        for departure in ledger.deletions_of(&path)? {
            pending
                .extend(departure.detail.moved_to.as_ref().map(RepoPath::from).filter(|to| paths.insert(to.clone())));
        }
    }
    Ok(paths)
}
