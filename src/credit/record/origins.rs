//! Keeping what git did to a file apart from what an agent did, and finding who wrote what it brought.

use std::collections::BTreeMap;

use super::{
    event::State,
    git_lookup::{GitChange, GitLookup},
};
use crate::{
    base::Result,
    credit::{
        attribute::{Likelihood, Step, winner},
        evidence::{ChangedFile, FileEvidence},
        work::Landings,
    },
    ledger::{Cause, Claimant, Content, Credit, Edit, LedgerTx, Proof, version},
    weave::{BASE, Count, EditId},
};

/// A file's time can be this much earlier than the clock said when it was written, in nanoseconds.
const TICK: i64 = 10_000_000;

/// How many edits of a file may lie between its deletion and that deletion coming back.
const MOST_SINCE: usize = 8;

/// The weakest proof on which any of these steps would go to an agent.
pub fn weakest_proof(steps: &[Step]) -> Option<Proof> {
    steps.iter().filter_map(|step| step.claimants.iter().map(|claimant| claimant.proof).min()).max()
}

pub struct Origins<'a> {
    pub ledger: &'a LedgerTx<'a>,
    pub git: GitLookup<'a>,
    pub landings: Landings<'a>,
}

impl Origins<'_> {
    /// A file that the ledger does not know was clean when its first window opened.
    pub fn start_from_git(&mut self, file: &ChangedFile) -> Result<State> {
        let ledger = self.ledger;
        let state = State { commit: file.windows.first().and_then(|window| window.commit.clone()), ..State::default() };
        let content = self.git.file(state.commit.as_deref(), &file.path)?;
        if content.is_none() && file.content.is_some() {
            return Ok(state);
        }
        // What other worktrees did later than the file's last checkout cannot be in it.
        let checked_out = ledger.holder_of(&file.path)?.0.index_written_at().min(file.stat.stamp());
        let mut edit =
            ledger.draft_edit(&file.path, None, ledger.save_any(&content, None)?, Credit::of_git(), checked_out);
        if content.is_some() {
            self.find_authors(&mut edit, &state)?;
        }
        ledger.append(&mut edit, None)?;
        Ok(state.after(&edit))
    }

    pub fn git_changes(
        &mut self,
        file: &ChangedFile,
        state: &State,
        old: &Option<Content>,
        steps: &[Step],
        evidence: &FileEvidence,
    ) -> Result<Vec<GitChange>> {
        let (repo, _) = self.ledger.holder_of(&file.path)?;
        // The scan that opened the first window found the file unchanged.
        let since = state.stamp.max(file.windows.first().map_or(0, |window| window.opened_at.0 * 1_000_000 - TICK));
        let mut changes = self.git.brought(file, state, since)?;
        if weakest_proof(steps) <= Some(Proof::Known) || !evidence.git_ran && repo.index_written_at() < since {
            return Ok(changes);
        }

        // Back to what is committed, and git may have written it: a checkout, a reset, a stash.
        let is_call = |claimant: &Claimant| {
            evidence.window(&claimant.window).is_some_and(|window| !matches!(window.cause, Cause::Reservation { .. }))
        };
        let is_commands = |step: &Step| winner(&step.claimants).is_some_and(is_call);
        let is_after_file = if file.content.is_some() {
            repo.index_written_at() >= file.stat.stamp()
        } else {
            repo.merged_at() > since
        };
        if changes.is_empty() && (evidence.git_ran || is_after_file && !steps.iter().any(is_commands)) {
            let committed = self.git.file(state.commit.as_deref(), &file.path)?;
            if version(&committed) == version(&file.content) {
                return Ok(vec![GitChange { from: old.clone(), to: committed, likelihood: Likelihood::Likely }]);
            }
        }
        changes.extend(self.git.maybe_brought(file, old, since)?);
        Ok(changes)
    }

    /// For an edit that is no agent's: notes where its lines may have been written before.
    pub fn find_authors(&mut self, edit: &mut Edit, state: &State) -> Result<()> {
        let known = self.known(edit, state)?;
        if let Some(same) = known
            && !self.is_alike_by_chance(edit, same)?
        {
            edit.detail.same_as = known;
        } else if edit.version.is_some() {
            edit.detail.sources = self.sources(edit)?;
            let unlisted = known.filter(|same| !edit.detail.sources.contains(same) && Some(*same) != edit.parent);
            edit.detail.sources.extend(unlisted);
        }
        Ok(())
    }

    /// Deletions can make a file read as it did before the deleted lines were written and committed. Going back to
    /// that state would forget who has deleted them.
    fn is_alike_by_chance(&mut self, edit: &Edit, same: EditId) -> Result<bool> {
        let Some(parent) = edit.parent.filter(|_| edit.version.is_some_and(|version| version.is_text())) else {
            return Ok(false);
        };
        if version(&self.git.committed(&edit.path)?) == edit.version {
            return Ok(false);
        }
        let now = self.git.work(&edit.path, parent)?.by_line();
        let unexplained = |counts: &BTreeMap<EditId, Count>| counts.get(&BASE).map_or(0, |count| count.removed);
        Ok(now.iter().any(|(by, count)| *by != BASE && count.removed > 0)
            && unexplained(&self.git.work(&edit.path, same)?.by_line()) > unexplained(&now))
    }

    /// An edit that only looks like an agent's work coming back may do again what was committed long ago.
    pub fn note_repeats(&mut self, edit: &mut Edit) -> Result<()> {
        let (ledger, path) = (self.ledger, &edit.path);
        let may_bring_back = edit.credit.is_nobodys() || !edit.detail.sources.is_empty();
        let Some(parent) = edit.parent.filter(|_| may_bring_back) else { return Ok(()) };
        if ledger.editors(path, None)?.is_empty() && edit.detail.same_as.is_none() && edit.detail.sources.is_empty()
            || version(&self.git.committed(path)?) == edit.version
        {
            return Ok(());
        }
        let after = self.git.work(path, edit.id)?;
        let repeats = self.landings.repeated(edit.id, || self.git.work(path, parent), &after)?;
        if repeats.is_empty() { Ok(()) } else { ledger.set_repeats(edit, repeats) }
    }

    pub fn sources(&self, edit: &Edit) -> Result<Vec<EditId>> {
        // An agent that writes reverted lines again is their author now.
        let with_reverted = edit.credit.is_nobodys();
        let mut states = self.ledger.left_states(&edit.path, edit.stamp, with_reverted)?;
        // Another worktree may have gone on with the file under its earlier name.
        for name in self.ledger.earlier_names(&edit.path)? {
            let earlier = self.ledger.left_states(&name, edit.stamp, with_reverted)?;
            states.extend(earlier.into_iter().filter(|state| state.worktree != edit.worktree));
        }
        Ok(states.into_iter().map(|state| state.id).filter(|id| Some(*id) != edit.parent).collect())
    }

    /// The earlier edit whose content this is.
    pub fn known(&self, edit: &Edit, state: &State) -> Result<Option<EditId>> {
        let Some(same) = self.ledger.same_content(&edit.path, edit.version, edit.stamp)? else { return Ok(None) };
        if edit.version.is_some() {
            return Ok(Some(same.id));
        }
        // One missing file is like another. It is the same deletion only if it deleted the same, or if the file has
        // only been brought back since, as by a stash.
        let deleted = self.ledger.parent_of(&same)?.and_then(|parent| parent.version);
        let is_same = if state.edit.is_some() {
            let since = self.ledger.edits_since(&edit.path, same.id, MOST_SINCE)?;
            let is_only_back = since.len() < MOST_SINCE && since.iter().all(|edit| edit.credit.is_nobodys());
            deleted.is_none() || deleted == state.version || is_only_back && same.worktree == edit.worktree
        } else {
            deleted.is_some() && self.ledger.repo.has_deleted(&edit.path)?
        };
        Ok(is_same.then_some(same.id))
    }
}
