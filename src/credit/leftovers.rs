//! The uncommitted lines that failed attempts at a task have left in the files.

use std::collections::BTreeSet;

use super::{history, work::Baseline};
use crate::{
    base::{RepoPath, Result},
    context::Project,
    ledger::{self, Edit, LedgerTx, Turn, TurnId},
};

#[derive(Default)]
pub struct Leftovers {
    pub paths: BTreeSet<RepoPath>,
    /// Those of them with lines that may as well be hand edits.
    pub uncertain: BTreeSet<RepoPath>,
    /// The attempts that left them.
    pub turns: BTreeSet<TurnId>,
}

/// Nothing if this clone saw no attempt.
pub fn of_task(project: &Project, task: i64) -> Result<Option<Leftovers>> {
    let repo = project.repo()?;
    let attempts = ledger::read(repo, |tx| ledger::turns::of_task(tx, task))?.unwrap_or_default();
    if attempts.is_empty() {
        return Ok(None);
    }
    // A worker's own earlier lines are part of the task that it has completed.
    let is_made_good = |failed: &Turn| {
        attempts.iter().any(|later| {
            later.id > failed.id && later.author == failed.author && later.ended_at.is_some() && !later.is_failed
        })
    };
    let mut edits = Vec::new();
    for turn in attempts.iter().filter(|turn| turn.is_failed && !is_made_good(turn)) {
        edits.extend(LedgerTx::open(repo, |ledger| ledger.edits_of_turn(turn.id))?);
    }
    let mut left = Leftovers::default();
    for there in project.worktrees()? {
        let id = there.repo()?.worktree_id()?;
        if edits.iter().any(|edit| edit.worktree == id) {
            left.add_uncommitted(&there, &edits)?;
        }
    }
    Ok(Some(left))
}

impl Leftovers {
    fn add_uncommitted(&mut self, project: &Project, edits: &[Edit]) -> Result<()> {
        let repo = project.repo()?;
        let paths = Vec::from_iter(history::scan_files_of(project, edits)?);
        LedgerTx::open(repo, |ledger| {
            Baseline::head(ledger, &paths)?.for_each_work(&paths, |_, work| {
                let pending = work.by_edit();
                for edit in edits.iter().filter(|edit| pending.contains_key(&edit.id)) {
                    self.paths.insert(work.path.clone());
                    self.uncertain.extend(edit.credit.is_uncertain().then(|| work.path.clone()));
                    self.turns.extend(edit.turn);
                }
                Ok(())
            })
        })
    }
}
