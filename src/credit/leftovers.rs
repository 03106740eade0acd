//! The uncommitted lines that failed attempts at a task have left in the files.

use std::collections::{BTreeMap, BTreeSet};

use super::{history, turns};
use crate::{
    base::{Error, RepoPath, Result},
    context::{Call, Project},
    git::{Entry, Staged},
    ledger::{self, Authors, Content, Edit, LedgerTx, Turn, TurnId},
    store::{Json, Tx, args},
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
    let failed: Vec<i64> =
        attempts.iter().filter(|turn| turn.is_failed && !is_made_good(turn)).map(|turn| turn.id.0).collect();
    let edits = LedgerTx::open(repo, |ledger| {
        ledger.edits("turn IN (SELECT value FROM json_each(?1)) ORDER BY id", args![Json(&failed)])
    })?;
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
        let committed = repo.files_in_commit(repo.head()?.as_deref(), &paths)?;
        LedgerTx::open(repo, |ledger| {
            for path in paths {
                if ledger.head_edit(&path)?.is_none_or(|last| last.detail.moved_to.is_some()) {
                    continue;
                }
                let committed = committed.get(&path).map(|blob| Content::of_blob(blob).woven());
                let pending = ledger.weave_of(&path)?.against(committed.as_ref()).counts();
                for edit in edits.iter().filter(|edit| pending.contains_key(&edit.id)) {
                    self.paths.insert(path.clone());
                    self.uncertain.extend(edit.credit.is_uncertain().then(|| path.clone()));
                    self.turns.extend(edit.turn);
                }
            }
            Ok(())
        })
    }
}

/// By task: the staged files with lines that a failed attempt at it left behind.
pub fn in_commit(call: &Call, staged: &[Staged]) -> Result<BTreeMap<i64, BTreeSet<RepoPath>>> {
    let repo = call.project.repo()?;
    let mut found: BTreeMap<i64, BTreeSet<RepoPath>> = BTreeMap::new();
    let has_tasks = |tx: &Tx| tx.exists("SELECT 1 FROM turns WHERE claim IS NOT NULL LIMIT 1", &[]);
    if call.agent.is_human() || ledger::read(repo, has_tasks)? != Some(true) {
        return Ok(found);
    }
    turns::end_lost_tasks(&call.project)?;
    LedgerTx::open(repo, |ledger| {
        let family = Authors::load(ledger.tx)?.family(&call.agent.name);
        for turn in ledger.turns_left_behind(&family)? {
            let edits = ledger.edits("turn = ?1", args![turn.id])?;
            for change in staged.iter().filter(|change| edits.iter().any(|edit| edit.path == change.path)) {
                let woven = |entry: &Option<Entry>| {
                    let blobs = repo.blobs(entry.clone().map(|entry| (change.path.clone(), entry)))?;
                    Ok::<_, Error>(blobs.values().next().map(|blob| Content::of_blob(blob).woven()))
                };
                let weave = ledger.weave_of(&change.path)?;
                let carried = weave.against(woven(&change.before)?.as_ref()).carried_by(woven(&change.after)?.as_ref());
                if let Some(claim) = turn.claim.filter(|_| edits.iter().any(|edit| carried.contains(&edit.id))) {
                    found.entry(claim.task).or_default().insert(change.path.clone());
                }
            }
        }
        Ok(found)
    })
}
