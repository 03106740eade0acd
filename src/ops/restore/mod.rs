//! `restore`: undo a revert, or bring back work that something else wiped, beside what was written since.

mod dismiss;
mod kept;
mod list;
mod plan;
mod salvage;

use std::{ffi::OsString, fmt};

pub use dismiss::Dismiss;
pub use list::Restorable;
pub use salvage::Salvage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    hold::{self, Purpose},
    patch::FileChange,
    rewrite::{self, Announcement},
};
use crate::{
    base::{AgentName, Code, Error, LeaseId, Reader, RepoPath, Result, text},
    context::{
        Call, Operation, Reply,
        argument::{Optional, Words},
        patterns,
    },
    coord::{Activity, ConflictView, Subject, notices},
    credit::{
        losses::{self, LossNews},
        scan::{self, ScanScope},
        work::{FilePlan, RevertConflict, Rewriting, TreeChange},
    },
    ledger::{
        self, Authors, LedgerTx, RewriteKind, SavedFile, UndoId,
        disk::Stat,
        journal::{self, Rewrite},
    },
    pattern::Pattern,
    weave::ConflictKind,
};

/// Some of what was saved: by default all files of the caller's latest revert.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SavedChoice {
    /// Such as undo-7
    #[serde(with = "Optional")]
    pub id: Option<UndoId>,
    /// Only these
    #[serde(with = "Words")]
    pub paths: Vec<OsString>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Restore {
    #[serde(flatten)]
    pub choice: SavedChoice,
    /// Only show it
    pub dry_run: bool,
    /// On a conflict, the whole file
    pub force: bool,
    /// Reservations that the person has seen, and goes past.
    #[schemars(skip)]
    pub despite: Vec<LeaseId>,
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
    /// In a dry run, the reservations that may refuse it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<ConflictView>,
    /// Undoes this restore in turn. Null if nothing was written.
    pub undo_id: Option<UndoId>,
    /// An error if some files were left.
    #[serde(skip)]
    pub(super) outcome: Result<()>,
}

impl Restored {
    fn nothing(restored: UndoId, dry_run: bool) -> Self {
        let (files, changes, conflicts, overwritten) = Default::default();
        Self {
            restored,
            applied: false,
            dry_run,
            files,
            changes,
            conflicts,
            overwritten,
            held: Vec::new(),
            undo_id: None,
            outcome: Ok(()),
        }
    }
}

impl SavedChoice {
    fn find(&self, call: &Call) -> Result<(Rewrite, Vec<SavedFile>)> {
        let repo = call.project.repo()?;
        let scope = patterns::resolve_all(call, &self.paths)?;
        // A revert that is still being written is not listed yet, and the one before it would be taken for it.
        journal::when_idle(repo, |ledger| {
            let entry = find_entry(ledger, call, self.id)?;
            let all = if entry.kind == RewriteKind::Kept {
                ledger::kept::files(repo, entry.id).into_iter().map(|path| SavedFile::named(entry.id, path)).collect()
            } else {
                ledger.saved_files(entry.id)?
            };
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
        return ledger.entry(id)?.ok_or_else(|| Error::new(Code::NotFound, format!("there is no {id}"), hint));
    }
    let own = Authors::load(ledger.tx)?.named(&call.agent.name);
    let mut reverts = ledger.open_entries()?.into_iter().filter(|entry| entry.kind == RewriteKind::Revert);
    let latest = reverts.find(|revert| revert.author.map_or(call.agent.is_human(), |author| own.contains(&author)));
    latest.ok_or_else(|| Error::new(Code::NotFound, "you have no revert to undo in this worktree", hint))
}

impl Operation for Restore {
    type Reply = Restored;

    fn run(&mut self, call: &mut Call) -> Result<Restored> {
        let (reply, change) = self.apply(call)?;
        if let Some(undo) = reply.undo_id
            && let Err(error) = announce(call, &reply, undo, &change)
        {
            tracing::warn!("the other agents could not be told: {}", error.message);
        }
        reply.outcome.clone().map(|()| reply)
    }
}

impl Restore {
    /// Restores, and tells only those who had an alarm about the work.
    pub(super) fn apply(&self, call: &Call) -> Result<(Restored, TreeChange)> {
        let repo = call.project.repo()?;
        let (entry, mut saved) = self.choice.find(call)?;
        let id = entry.id;
        // A file may have been renamed since, and a worktree removed.
        let is_gone = |file: &SavedFile| !Stat::of(repo, &file.path).is_ok_and(|stat| stat.exists());
        if entry.worktree != repo.worktree_id()? || saved.iter().any(is_gone) {
            scan::scan(&call.project, &[Pattern::everything()], |_| Ok(()))?;
        }
        let names = LedgerTx::open(repo, |ledger| {
            if entry.worktree != ledger.worktree && !ledger.is_removed(&entry.worktree)? {
                let hint = format!("Run it there. `tagout restore {id} --into DIR` writes the saved files elsewhere.");
                return Err(Error::new(Code::Conflict, format!("{id} belongs to another worktree"), hint));
            }
            saved.iter().map(|file| ledger.present_name(&file.path)).collect::<Result<Vec<_>>>()
        })?;
        if entry.kind == RewriteKind::Kept {
            let files = saved.into_iter().map(|file| file.path).collect();
            return Ok((kept::restore(call, self, id, files)?, TreeChange::default()));
        }
        let scope = ScanScope::of_files(saved.iter().map(|file| file.path.clone()).chain(names.clone()));
        let mut change = scope.scan(&call.project, |ledger| plan::make(ledger, &entry, &saved, &[]))?;
        // Two insertions that each parse may not together, as with two last items of a JSON list.
        change.check_syntax(repo)?;
        let broken: Vec<_> = change.conflicts().into_iter().filter(|it| it.kind == ConflictKind::Syntax).collect();
        if self.force && !broken.is_empty() {
            change = LedgerTx::open(repo, |ledger| plan::make(ledger, &entry, &saved, &broken))?;
        }

        let conflicts = change.conflicts();
        let is_refused = conflicts.iter().any(|conflict| !self.force || conflict.kind == ConflictKind::PathTaken);
        if is_refused {
            change.files.clear();
        }
        let mut reply = Restored {
            files: change.paths(),
            changes: change.files.iter().flat_map(|file| shown(file, self.dry_run)).collect(),
            conflicts,
            overwritten: change.losers().into_iter().cloned().collect(),
            ..Restored::nothing(id, self.dry_run)
        };
        if self.dry_run {
            reply.held = hold::in_the_way(call, &change.paths(), purpose_of(&change), &self.despite)?;
        }
        if self.dry_run || is_refused {
            return Ok((reply, change));
        }
        if !change.files.is_empty() {
            let applied = write(call, id, &change, &self.despite)?;
            let named = saved.into_iter().zip(&names);
            saved = named.filter(|(_, name)| !applied.left.contains(name)).map(|(file, _)| file).collect();
            change.files.retain(|file| !applied.left.contains(&file.path));
            reply.files.retain(|path| !applied.left.contains(path));
            (reply.applied, reply.undo_id, reply.outcome) = (true, Some(applied.id), applied.check_whole());
        }
        let returned = LedgerTx::open(repo, |ledger| losses::mark_back(ledger, id, &saved, Some(&call.agent.name)))?;
        losses::tell(&call.project, &LossNews { alarms: Vec::new(), returned: vec![returned] }, &[]);
        Ok((reply, change))
    }
}

/// A rename is shown as two files.
fn shown(file: &FilePlan, with_diff: bool) -> Vec<FileChange> {
    let (before, after) = (file.before.as_ref(), file.after.as_ref());
    let change = |path: &RepoPath, before, after| FileChange::of(path, path, before, after, with_diff);
    match &file.moves_to {
        Some((to, _)) => vec![change(to, None, after), change(&file.path, before, None)],
        None => vec![change(&file.path, before, after)],
    }
}

fn purpose_of(change: &TreeChange) -> Purpose {
    // A change only to lines that nobody has touched since can share the file with others' edits.
    let is_an_edit = |file: &FilePlan| {
        let (before, after) = file.texts();
        file.conflicts.is_empty()
            && file.moves_to.is_none()
            && after.is_some()
            && before.is_some() == file.before.is_some()
    };
    if change.files.iter().all(is_an_edit) { Purpose::Sharing } else { Purpose::Anything }
}

fn write(call: &Call, id: UndoId, change: &TreeChange, despite: &[LeaseId]) -> Result<journal::Applied> {
    let rewriting = Rewriting { kind: RewriteKind::Restore, summary: format!("restore of {id}"), undoes: Some(id) };
    rewrite::apply(call, change, &rewriting, purpose_of(change), despite)?.map_err(|held| {
        let hint = "The holder can restore it. Or ask for the files with `tagout negotiate`, or wait.";
        Error::new(Code::Held, format!("nothing was restored: {}", text::list(&held)), hint)
    })
}

fn announce(call: &Call, reply: &Restored, undo: UndoId, change: &TreeChange) -> Result<()> {
    let (me, id) = (&call.agent.name, reply.restored);
    let news = Announcement {
        id: undo,
        written: &reply.files,
        heads_up: format!("{me} restored {id} there. Read it again before you edit."),
        action: format!("{me} restored {id}, which"),
        notices: Vec::new(),
        log: (Activity::Restored, format!("restored {id} in {}", text::list(&reply.files))),
    };
    // Those who have not heard of the revert yet need not hear of it at all, once all of it is undone.
    let (saved, authors) =
        LedgerTx::open(call.project.repo()?, |ledger| Ok((ledger.saved_files(id)?, Authors::load(ledger.tx)?)))?;
    if saved.iter().all(|file| file.is_back) {
        let human = AgentName::human();
        let told = Vec::from_iter(authors.names().into_iter().chain([&human]));
        call.project.store()?.write(|tx| notices::withdraw_about(tx, &told, &Subject::Rewrite(id.0)))?;
    }
    rewrite::announce(call, change, news)
}

impl Reply for Restored {
    fn is_refusal(&self) -> bool {
        self.files.is_empty() && !self.conflicts.is_empty()
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, files) = (self.restored, text::count(self.files.len(), "file"));
        if self.is_refusal() {
            writeln!(f, "Nothing was changed: restoring {id} has {}.", text::count(self.conflicts.len(), "conflict"))?;
            RevertConflict::write_all(f, "saved", &self.conflicts)?;
            return writeln!(
                f,
                "Name only the other paths, or merge by hand from `tagout restore {id} --into DIR`.\n\
                 {} puts those files back whole, and saves what they have now.",
                Reader::of(f).flag("force")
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
