//! The work in one file: its weave against a baseline.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use bytes::Bytes;

use super::tree_change::FilePlan;
use crate::{
    base::{Error, FileMode, RepoPath, Result},
    git::Blob,
    ledger::{Content, LedgerTx},
    weave::{BASE, Count, EditId, Hunk, Loss, Pending, RestsOn, Weave},
};

pub struct Work {
    pub path: RepoPath,
    pub weave: Rc<Weave>,
    /// The file as the baseline has it, under this name or an earlier one.
    pub base: Option<Content>,
    pub(super) pending: Pending,
    /// Git's own mode for `base`. On a file system with no executable bit it is not the one on disk.
    pub(super) stored_mode: Option<FileMode>,
    pub(super) rename: Option<Rename>,
    /// The rename by which the baseline's file of this name has made room for this one.
    pub(super) waits_for: Option<EditId>,
}

/// How the file came from the name that it has in the baseline.
pub(super) struct Rename {
    pub from: RepoPath,
    /// Oldest first, each with the name that it led to.
    pub steps: Vec<(EditId, RepoPath)>,
    /// The file is back under its old name too.
    pub is_copy: bool,
}

impl Work {
    /// Against any version of the file. [`Baseline`](super::Baseline) finds the one that a commit has.
    pub fn new(path: &RepoPath, weave: Rc<Weave>, base: Option<Content>) -> Work {
        Work {
            path: path.clone(),
            pending: weave.against(base.as_ref().map(Content::woven).as_ref()),
            weave,
            stored_mode: base.as_ref().map(|base| base.version.mode),
            base,
            rename: None,
            waits_for: None,
        }
    }

    /// The name that the file has in the baseline, if it has left that one.
    pub fn old_name(&self) -> Option<&RepoPath> {
        self.rename.as_ref().filter(|rename| !rename.is_copy).map(|rename| &rename.from)
    }

    pub fn renames(&self) -> impl Iterator<Item = EditId> {
        self.rename.iter().flat_map(|rename| &rename.steps).map(|(edit, _)| *edit)
    }

    fn mode_change(&self) -> Option<EditId> {
        let has_changed =
            self.weave.exists() && self.base.as_ref().is_some_and(|base| base.version.mode != self.weave.mode());
        has_changed.then(|| self.weave.mode_set_by())
    }

    /// What each edit has to commit of the file's content. An empty file counts as no lines. [`BASE`] has what no
    /// edit accounts for.
    pub fn by_line(&self) -> BTreeMap<EditId, Count> {
        self.pending.counts()
    }

    /// The same, with the edits that have renamed the file or changed its mode.
    pub fn by_edit(&self) -> BTreeMap<EditId, Count> {
        let mut counts = self.by_line();
        for edit in self.renames().chain(self.mode_change().filter(|edit| *edit != BASE)) {
            counts.entry(edit).or_default();
        }
        counts
    }

    /// Every edit that has a say in what a commit gets, also one whose lines a later edit has rewritten.
    pub fn edits(&self) -> BTreeSet<EditId> {
        let mut edits = self.pending.edits();
        edits.extend(self.renames().chain(self.mode_change()).chain(self.waits_for));
        edits
    }

    pub fn hunks(&self) -> BTreeSet<Hunk> {
        self.pending.hunks()
    }

    /// The uncommitted lines, counted from 0, each with the edit that has it to commit.
    pub fn added_lines(&self) -> impl Iterator<Item = (usize, EditId)> {
        self.pending.added_lines()
    }

    /// The edit that has put the start of a conflict in the file, if one is there and uncommitted.
    pub fn conflict_marker(&self) -> Option<EditId> {
        let (number, _) =
            self.weave.blame().enumerate().filter(|(_, (_, line))| line.starts_with(b"<<<<<<< ")).last()?;
        self.added_lines().find(|(own, _)| *own == number).map(|(_, edit)| edit)
    }

    /// The edits that first wrote those lines.
    pub fn authors_of_added_lines(&self) -> BTreeSet<EditId> {
        let blame: Vec<EditId> = self.weave.blame().map(|(edit, _)| edit).collect();
        self.added_lines().map(|(number, _)| blame[number]).collect()
    }

    /// The uncommitted work that a new version of the file lacks. `may_be_stale` is for a writer that may never
    /// have seen the old version, and so reworded none of it.
    pub fn lost_to(&self, new: &Bytes, may_be_stale: bool) -> Loss<'_> {
        self.pending.lost_to(new, may_be_stale)
    }

    /// The edits whose work a commit has. `staged` are the files that it changes, with nothing for one that it deletes.
    pub fn carried_by(&self, staged: &HashMap<RepoPath, Option<Blob>>) -> BTreeSet<EditId> {
        let base_name = self.rename.as_ref().map_or(&self.path, |rename| &rename.from);
        let is_gone = matches!(staged.get(base_name), Some(None));
        let names = self.weave.names(&self.path);
        let found = names.iter().find_map(|name| Some((name, staged.get(name)?.as_ref()?)));
        let mut carried = BTreeSet::new();
        if let Some((_, blob)) = found {
            let content = Content::of_blob(blob);
            carried = self.pending.carried_by(Some(&content.woven()));
            carried
                .extend(self.mode_change().filter(|edit| *edit != BASE && content.version.mode == self.weave.mode()));
        } else if is_gone && !self.weave.exists() {
            carried = self.pending.carried_by(None);
        }
        if is_gone || found.is_some_and(|(name, _)| name != base_name) {
            carried.extend(self.renames());
        }
        carried
    }

    /// The baseline's file with only the chosen edits' work, which is nothing if that changes nothing. The error
    /// names the other edits without which it makes no sense.
    pub fn only(&self, ledger: &LedgerTx, chosen: &BTreeSet<EditId>) -> Result<Result<Option<FilePlan>, Vec<RestsOn>>> {
        self.only_with(ledger, chosen, &BTreeSet::new())
    }

    /// The same, with the lines that [`Work::needed_by`] has found.
    pub fn only_with(
        &self,
        ledger: &LedgerTx,
        chosen: &BTreeSet<EditId>,
        along: &BTreeSet<usize>,
    ) -> Result<Result<Option<FilePlan>, Vec<RestsOn>>> {
        let edits = self.edits();
        if edits.is_disjoint(chosen) {
            return Ok(Ok(None));
        }
        let woven = match self.pending.compose_with(&|edit| chosen.contains(&edit), along) {
            Ok(woven) => woven,
            Err(rests) => return Ok(Err(rests)),
        };
        if edits.is_subset(chosen) && woven != self.weave.render() {
            return Err(Error::internal(format!("all the work in {} does not add up to that file", self.path)));
        }
        let after =
            woven.map(|woven| ledger.unweave(woven, self.mode(ledger, chosen), self.base.as_ref())).transpose()?;
        let before = self.base.clone().zip(self.stored_mode).map(|(base, mode)| base.with_mode(mode));
        let path = self.rename.as_ref().map_or(&self.path, |rename| &rename.from);
        let mut plan = FilePlan::new(path, before, after);
        plan.made_from.extend(ledger.head(&self.path)?.and_then(|head| head.version));

        let needed = match &self.rename {
            Some(rename) if plan.after.is_some() => rename.apply(&mut plan, chosen),
            Some(rename) if rename.is_copy => return Ok(Ok(None)),
            Some(_) => None,
            None => self.waits_for.filter(|edit| !chosen.contains(edit) && plan.changes_something()),
        };
        Ok(match needed {
            Some(edit) => Err(vec![RestsOn { line: 1, edit }]),
            None => Ok(Some(plan).filter(FilePlan::changes_something)),
        })
    }

    fn mode(&self, ledger: &LedgerTx, chosen: &BTreeSet<EditId>) -> FileMode {
        match self.stored_mode {
            Some(stored) if self.mode_change().is_none_or(|edit| !chosen.contains(&edit)) => stored,
            Some(stored) if self.weave.mode() == FileMode::Regular && !ledger.repo.trusts_modes => stored,
            _ => self.weave.mode(),
        }
    }
}

impl Rename {
    /// Gives the plan the name that the chosen steps lead to. Returns a step that is needed, and is not chosen.
    fn apply(&self, plan: &mut FilePlan, chosen: &BTreeSet<EditId>) -> Option<EditId> {
        let count = self.steps.iter().take_while(|(edit, _)| chosen.contains(edit)).count();
        let (taken, left) = self.steps.split_at(count);
        if left.iter().any(|(edit, _)| chosen.contains(edit)) || taken.is_empty() && plan.changes_something() {
            return Some(left[0].0);
        }
        match taken.last() {
            Some((_, name)) if self.is_copy => {
                plan.made_from.extend(plan.before.take().map(|base| base.version));
                plan.path = name.clone();
            }
            Some((_, name)) => plan.moves_to = Some((name.clone(), None)),
            None => {}
        }
        None
    }
}
