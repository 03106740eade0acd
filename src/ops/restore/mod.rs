//! `restore`: undo a revert, or bring back work that something else wiped, beside what was written since.

mod dismiss;
mod list;
pub(super) mod plan;
mod salvage;

use std::{collections::BTreeSet, ffi::OsString, fmt};

pub use dismiss::Dismiss;
pub use list::Restorable;
use plan::FilePlan;
pub use salvage::Salvage;
use schemars::JsonSchema;
use serde::Serialize;

use super::{hold, patch::FileChange, revert::RevertConflict};
use crate::{
    base::{AgentName, Code, Error, RepoPath, Result, text},
    context::{Call, Operation, Reply, patterns},
    coord::{Topic, activity, agents, heads_up, notices},
    credit::{
        losses::{self, LossNews},
        scan::{self, ScanScope},
    },
    ledger::{
        Authors, LedgerTx, SavedFile, UndoId,
        journal::{self, Rewrite, WritePlan},
    },
    pattern::Pattern,
    store::{Tx, args},
};

/// Some of what was saved.
#[derive(Default)]
pub struct SavedChoice {
    /// The caller's latest revert without one.
    pub id: Option<UndoId>,
    /// All of its files without any.
    pub paths: Vec<OsString>,
}

#[derive(Default)]
pub struct Restore {
    pub choice: SavedChoice,
    pub dry_run: bool,
    /// Put a file with a conflict back whole.
    pub force: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Restored {
    pub restored: UndoId,
    pub applied: bool,
    pub dry_run: bool,
    /// The files that were written, or would be.
    pub files: Vec<RepoPath>,
    pub changes: Vec<FileChange>,
    /// `reverted_text` is the saved side. Any of them refuses the restore, unless it is forced.
    pub conflicts: Vec<RevertConflict>,
    /// Those who lose lines by it, as when it is forced. `human` stands for hand edits.
    pub overwritten: Vec<AgentName>,
    /// Undoes this restore in turn. Null if nothing was written.
    pub undo_id: Option<UndoId>,
    /// An error if some files were left.
    #[serde(skip)]
    pub(super) outcome: Result<()>,
}

impl SavedChoice {
    fn find(&self, call: &Call) -> Result<(Rewrite, Vec<SavedFile>)> {
        let repo = call.project.repo()?;
        let scope = patterns::resolve_all(call, &self.paths)?;
        // A revert that is still being written is not listed yet, and the one before it would be taken for it.
        journal::when_idle(repo, |ledger| {
            let entry = find_entry(ledger, call, self.id)?;
            let all = ledger.saved_files(entry.id)?;
            let mut chosen = Vec::new();
            for file in &all {
                // A rename is two files, which go together.
                let other = file.detail.moved_from.as_ref().or(file.detail.moved_to.as_ref()).map(RepoPath::from);
                let names = [Some(file.path.clone()), Some(ledger.present_name(&file.path)?), other];
                if scope.is_empty()
                    || names.iter().flatten().any(|name| scope.iter().any(|it| it.matches(name, repo.case)))
                {
                    chosen.push(file.clone());
                }
            }
            if chosen.is_empty() && !scope.is_empty() {
                let hint = format!("It has {}.", text::list(all.iter().map(|file| &file.path)));
                return Err(Error::new(Code::NotFound, format!("{} has no such file", entry.id), hint));
            }
            Ok((entry, chosen))
        })
    }
}

fn find_entry(ledger: &LedgerTx, call: &Call, id: Option<UndoId>) -> Result<Rewrite> {
    let hint = "`tagout restore --list` shows what can be restored.";
    if let Some(id) = id {
        let found = journal::select(ledger.tx, "id = ?1 AND state NOT IN ('draft', 'pending')", args![id])?.pop();
        return found.ok_or_else(|| Error::new(Code::NotFound, format!("there is no {id}"), hint));
    }
    let own = Authors::load(ledger.tx)?.named(&call.agent.name);
    let rest = "worktree = ?1 AND kind = 'revert' AND state = 'done' ORDER BY id DESC";
    let mut reverts = journal::select(ledger.tx, rest, args![ledger.worktree])?.into_iter();
    let latest = reverts.find(|revert| revert.author.map_or(call.agent.is_human(), |author| own.contains(&author)));
    latest.ok_or_else(|| Error::new(Code::NotFound, "you have no revert to undo in this worktree", hint))
}

impl Operation for Restore {
    type Reply = Restored;

    fn run(&mut self, call: &mut Call) -> Result<Restored> {
        let (reply, files) = self.apply(call)?;
        if let Some(undo) = reply.undo_id
            && let Err(error) = announce(call, &reply, undo, &files)
        {
            tracing::warn!("the other agents could not be told: {}", error.message);
        }
        reply.outcome.clone().map(|()| reply)
    }
}

impl Restore {
    /// Restores, and tells only those who had an alarm about the work.
    pub(super) fn apply(&self, call: &Call) -> Result<(Restored, Vec<FilePlan>)> {
        let repo = call.project.repo()?;
        let (entry, mut saved) = self.choice.find(call)?;
        let id = entry.id;
        // A file may have been renamed since, and a worktree removed.
        if entry.worktree != repo.worktree_id()? || saved.iter().any(|file| !repo.absolute(&file.path).exists()) {
            scan::scan(&call.project, &[Pattern::everything()], |_| Ok(()))?;
        }
        let names = LedgerTx::open(repo, |ledger| {
            if entry.worktree != ledger.worktree && !losses::is_removed(ledger, &entry.worktree)? {
                let hint = format!("Run it there. `tagout restore {id} --into DIR` writes the saved files elsewhere.");
                return Err(Error::new(Code::Conflict, format!("{id} belongs to another worktree"), hint));
            }
            saved.iter().map(|file| ledger.present_name(&file.path)).collect::<Result<Vec<_>>>()
        })?;
        let scope = ScanScope::of_files(saved.iter().map(|file| file.path.clone()).chain(names.clone()));
        let mut files = scope.scan(&call.project, |ledger| plan::make(ledger, &entry, &saved, self.force))?;

        let conflicts: Vec<RevertConflict> = files.iter().flat_map(|file| file.conflicts.clone()).collect();
        let is_refused = files.iter().any(|file| file.write.is_none());
        if is_refused {
            files.clear();
        }
        let change = |file: &FilePlan| {
            FileChange::of(&file.path, &file.path, file.before.as_ref(), file.after.as_ref(), self.dry_run)
        };
        let mut reply = Restored {
            restored: id,
            applied: false,
            dry_run: self.dry_run,
            files: files.iter().map(|file| file.path.clone()).collect(),
            changes: files.iter().map(change).collect(),
            conflicts,
            overwritten: files
                .iter()
                .flat_map(|file| file.losers.clone())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            undo_id: None,
            outcome: Ok(()),
        };
        if self.dry_run || is_refused {
            return Ok((reply, files));
        }
        if !files.is_empty() {
            let applied = self.write(call, id, &files)?;
            let named = saved.into_iter().zip(&names);
            saved = named.filter(|(_, name)| !applied.left.contains(name)).map(|(file, _)| file).collect();
            files.retain(|file| !applied.left.contains(&file.path));
            reply.files.retain(|path| !applied.left.contains(path));
            (reply.applied, reply.undo_id, reply.outcome) = (true, Some(applied.id), applied.check_whole());
        }
        let returned = LedgerTx::open(repo, |ledger| losses::mark_back(ledger, id, &saved, Some(&call.agent.name)))?;
        losses::tell(&call.project, &LossNews { alarms: Vec::new(), returned: vec![returned] }, &[]);
        Ok((reply, files))
    }

    fn write(&self, call: &Call, id: UndoId, files: &[FilePlan]) -> Result<journal::Applied> {
        let repo = call.project.repo()?;
        let plan = WritePlan {
            kind: "restore",
            author: LedgerTx::open(repo, |ledger| Authors::enrol(ledger.tx, &call.agent.lineage()))?,
            summary: format!("restore of {id}"),
            undoes: Some(id),
            files: files.iter().filter_map(|file| file.write.clone()).collect(),
            contents: files.iter().filter_map(|file| file.after.clone()).collect(),
        };
        let paths: Vec<RepoPath> = files.iter().map(|file| file.path.clone()).collect();
        let purpose =
            if files.iter().all(FilePlan::is_an_edit) { hold::Purpose::Sharing } else { hold::Purpose::Anything };
        hold::during(call, &paths, &plan.summary, purpose, || journal::apply(repo, &plan))?.map_err(|held| {
            let hint = "The holder can restore it. Or ask for the files with `tagout negotiate`, or wait.";
            Error::new(Code::Held, format!("nothing was restored: {}", text::list(&held)), hint)
        })
    }
}

fn announce(call: &Call, reply: &Restored, undo: UndoId, files: &[FilePlan]) -> Result<()> {
    let (me, id) = (&call.agent.name, reply.restored);
    call.project.store()?.write(|tx: &Tx| {
        for loser in reply.overwritten.iter().filter(|loser| *loser != me) {
            let paths = text::list(files.iter().filter(|file| file.losers.contains(loser)).map(|file| &file.path));
            let text = format!(
                "{me} restored {id}, which removed lines of yours in {paths}. `tagout restore {undo}` undoes it."
            );
            agents::enrol_absent(tx, loser)?;
            notices::notify(tx, loser, Topic::Lines, &text)?;
        }
        heads_up::leave(tx, me, &reply.files, &format!("{me} restored {id} there. Read it again before you edit."))?;
        activity::log(tx, me, "restored", &format!("restored {id} in {}", text::list(&reply.files)))
    })
}

impl Reply for Restored {
    fn is_refusal(&self) -> bool {
        self.files.is_empty() && !self.conflicts.is_empty()
    }
}

impl fmt::Display for Restored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, files) = (self.restored, text::count(self.files.len(), "file"));
        if self.is_refusal() {
            writeln!(f, "Nothing was changed: restoring {id} has {}.", text::count(self.conflicts.len(), "conflict"))?;
            RevertConflict::write_all(f, "saved", &self.conflicts)?;
            return writeln!(
                f,
                "Name only the other paths, or merge by hand from `tagout restore {id} --into DIR`.\n\
                 --force (MCP: force) puts those files back whole, and saves what they have now."
            );
        }
        if self.files.is_empty() {
            return writeln!(f, "Nothing to restore: the files have all that {id} saved.");
        }
        writeln!(f, "{} {id} in {files}:", if self.applied { "Restored" } else { "Would restore" })?;
        FileChange::write_all(f, &self.changes)?;
        if !self.overwritten.is_empty() {
            writeln!(f, "This removes lines of {}.", text::list(&self.overwritten))?;
        }
        match self.undo_id {
            Some(undo) => writeln!(f, "To undo this: `tagout restore {undo}`."),
            None => Ok(()),
        }
    }
}
