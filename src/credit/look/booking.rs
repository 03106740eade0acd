//! Turning a changed file into edits, with what git did to it kept apart from what an agent did.

use std::collections::HashMap;

use super::{Findings, Sighting, Witness, evidence, evidence::Claim, harm::Damage, renames};
use crate::{
    base::{RepoPath, Result},
    context::Project,
    credit::commit_hooks,
    git::{Blob, Entry, Move, ObjectId},
    ledger::{Content, Credit, Evidence, LedgerTx, Version},
    weave::EditId,
};

/// Asks git about all the changed files at once, and only when an answer is needed.
pub(super) struct Archive<'a> {
    ledger: &'a LedgerTx<'a>,
    paths: Vec<RepoPath>,
    files: HashMap<ObjectId, HashMap<RepoPath, Blob>>,
    moves: HashMap<Option<ObjectId>, Vec<Move>>,
    branch_left: Option<Option<ObjectId>>,
    staged: Option<HashMap<RepoPath, Entry>>,
}

impl Archive<'_> {
    pub fn file(&mut self, commit: Option<&str>, path: &RepoPath) -> Result<Option<Content>> {
        let Some(commit) = commit else { return Ok(None) };
        if !self.files.contains_key(commit) {
            self.files.insert(commit.to_owned(), self.ledger.repo.files_in_commit(Some(commit), &self.paths)?);
        }
        Ok(self.files[commit].get(path).map(Content::of_blob))
    }

    pub fn moves_since(&mut self, since: &Option<ObjectId>) -> Result<Vec<Move>> {
        let Some(head) = self.ledger.head_commit()?.filter(|head| Some(*head) != since.as_deref()) else {
            return Ok(Vec::new());
        };
        if !self.moves.contains_key(since) {
            self.moves.insert(since.clone(), self.ledger.repo.moves(since.as_deref(), head)?);
        }
        Ok(self.moves[since].clone())
    }

    pub fn branch_left(&mut self) -> Result<Option<ObjectId>> {
        let left = self.branch_left.take().map_or_else(|| self.ledger.repo.branch_left(), Ok)?;
        Ok(self.branch_left.insert(left).clone())
    }

    /// Whether the file is what the index has, and came from git's objects rather than went into
    /// them: `git checkout BRANCH -- FILE` leaves no other trace.
    fn is_checked_out(&mut self, sighting: &Sighting) -> Result<bool> {
        let (repo, path) = (self.ledger.repo, &sighting.path);
        let ask = || repo.entries_in_index(&repo.git_dir.join("index"), &self.paths);
        let staged = self.staged.take().map_or_else(ask, Ok)?;
        let entry = self.staged.insert(staged).get(path).cloned();
        let Some(entry) = entry.filter(|entry| !repo.has_stored_since(&entry.id, sighting.stat.stamp())) else {
            return Ok(false);
        };
        // Most often the index still has what is committed, which has been read already.
        if self.files.values().any(|files| files.get(path).is_some_and(|blob| blob.entry == entry)) {
            return Ok(false);
        }
        Ok(version(&repo.blobs([(path.clone(), entry)])?.get(path).map(Content::of_blob)) == version(&sighting.content))
    }

    /// What a merge that is not committed yet made of the file, if that is news, with both its sides.
    fn merged(&mut self, state: &State, path: &RepoPath) -> Result<Option<[Option<Content>; 2]>> {
        let repo = self.ledger.repo;
        let Some(result) = (repo.merged_at() > state.stamp).then(|| repo.merge_result()).transpose()?.flatten() else {
            return Ok(None);
        };
        let (from, to) = (self.file(self.ledger.head_commit()?, path)?, self.file(Some(&result), path)?);
        Ok((version(&to) != version(&from) && version(&to) != state.version).then_some([from, to]))
    }

    /// The latest pull, checkout or reset since then that changed the file, with both its sides.
    fn brought(&mut self, since: &Option<ObjectId>, path: &RepoPath) -> Result<Option<(Move, [Option<Content>; 2])>> {
        for step in self.moves_since(since)?.into_iter().rev().filter(|step| !step.is_commit) {
            let (from, to) = (self.file(step.from.as_deref(), path)?, self.file(Some(&step.to), path)?);
            if version(&from) != version(&to) {
                return Ok(Some((step, [from, to])));
            }
        }
        Ok(None)
    }
}

pub(super) fn version(content: &Option<Content>) -> Option<Version> {
    content.as_ref().map(|content| content.version)
}

/// Where a file's history stands while it is being booked.
#[derive(Clone)]
pub(super) struct State {
    pub edit: Option<EditId>,
    pub version: Option<Version>,
    pub stamp: i64,
    /// What was checked out then.
    pub commit: Option<ObjectId>,
}

struct Booking<'a> {
    ledger: &'a LedgerTx<'a>,
    project: &'a Project,
    witness: &'a Witness,
    archive: Archive<'a>,
    damage: Damage,
}

pub(super) fn book_all(
    ledger: &LedgerTx,
    project: &Project,
    mut sightings: Vec<Sighting>,
    witness: &Witness,
) -> Result<Findings> {
    if sightings.is_empty() {
        return Ok(Findings::default());
    }
    if !matches!(witness, Witness::Author { .. }) {
        // Hooks such as lint-staged hide unstaged work while they run, and then put it back.
        let hidden = commit_hooks::hidden_files(
            ledger.repo,
            &sightings.iter().map(|sighting| sighting.path.clone()).collect::<Vec<_>>(),
        )?;
        sightings.retain(|sighting| {
            sighting.head.is_none()
                || hidden
                    .get(&sighting.path)
                    .is_none_or(|blob| Some(Content::of_blob(blob).version) != version(&sighting.content))
        });
    }
    // Deletions go first, so that a new file can be recognised as one of them renamed.
    sightings.sort_by_key(|sighting| sighting.content.is_some());
    let archive = Archive {
        ledger,
        paths: sightings.iter().map(|sighting| sighting.path.clone()).collect(),
        files: HashMap::new(),
        moves: HashMap::new(),
        branch_left: None,
        staged: None,
    };
    let mut booking = Booking { ledger, project, witness, archive, damage: Damage::default() };
    let mut changed = Vec::new();
    let mut vanished = renames::Vanished::default();
    for sighting in &sightings {
        changed.extend(booking.book_one(sighting, &mut vanished)?.map(|credit| (sighting.path.clone(), credit)));
    }
    Ok(Findings { changed, harm: booking.damage.save(ledger)? })
}

impl Booking<'_> {
    /// Returns the credit, unless the file was only seen for the first time.
    fn book_one(&mut self, sighting: &Sighting, vanished: &mut renames::Vanished) -> Result<Option<Credit>> {
        let (ledger, path, stamp) = (self.ledger, &sighting.path, sighting.stat.stamp());
        let mut claim = evidence::weigh(ledger, self.project, sighting, self.witness)?;
        let is_claimed = !claim.credit.is_nobodys();
        let mut state = match &sighting.head {
            Some(head) => {
                State { edit: Some(head.edit), version: head.version, stamp: head.stamp, commit: head.commit.clone() }
            }
            None if is_claimed => self.start_from_git(sighting)?,
            None => State { edit: None, version: None, stamp: 0, commit: None },
        };
        if state.edit.is_some() && state.version == version(&sighting.content) {
            return Ok(None);
        }
        let before = state.clone();
        if is_claimed && claim.credit.evidence != Evidence::Tool {
            self.set_git_apart(sighting, &mut claim, &mut state)?;
        } else if claim.git_ran {
            claim.credit = Credit::of_git();
        }

        let mut edit = ledger.draft_edit(
            path,
            state.edit,
            sighting.content.as_ref().map(|content| ledger.save(content)).transpose()?,
            claim.credit.clone(),
            stamp,
        );
        let has_merged = !claim.is_direct && (claim.git_ran || ledger.repo.merged_at() > state.stamp);
        if edit.credit.is_nobodys() || has_merged && ledger.repo.index_written_at() >= stamp {
            edit.detail.same_as = self.known(sighting, &state)?;
        }
        if edit.detail.same_as.is_some() && !edit.credit.is_nobodys() {
            edit.credit = Credit::of_git();
        }
        let is_renamed = edit.detail.same_as.is_none()
            && state.version.is_none()
            && vanished.adopt(ledger, &mut edit, sighting.content.as_ref())?;
        if edit.detail.same_as.is_none() && edit.version.is_some() && (edit.credit.is_nobodys() || has_merged) {
            edit.detail.sources = self.sources(path, stamp, edit.parent, edit.credit.is_nobodys())?;
        }
        if let Witness::Author { untouched, .. } = self.witness {
            edit.detail.untouched = *untouched;
        }
        ledger.append(&mut edit, sighting.stat.trusted_signature())?;
        if is_renamed && let Some(from) = &edit.detail.moved_from {
            self.damage.forgive(&from.into());
        }
        if !claim.is_direct {
            self.damage.assess(ledger, self.project, &mut self.archive, sighting, &before, &edit)?;
        }
        // So that a revert never has a long history to replay. An edit tool's hook is in a hurry, and
        // leaves that to a later edit or the end of the turn.
        if !edit.credit.is_nobodys() && (edit.credit.evidence != Evidence::Tool || ledger.is_far_behind(path)?) {
            ledger.weave(edit.id)?;
        }
        Ok((before.edit.is_some() || is_claimed).then_some(edit.credit))
    }

    fn sources(&self, path: &RepoPath, stamp: i64, parent: Option<EditId>, reverted: bool) -> Result<Vec<EditId>> {
        Ok(self
            .ledger
            .left_states(path, stamp, reverted)?
            .into_iter()
            .map(|state| state.id)
            .filter(|id| Some(*id) != parent)
            .collect())
    }

    /// The earlier edit whose content this is.
    fn known(&self, sighting: &Sighting, state: &State) -> Result<Option<EditId>> {
        let Some(same) = self.ledger.same_content(&sighting.path, version(&sighting.content), sighting.stat.stamp())?
        else {
            return Ok(None);
        };
        if sighting.content.is_some() {
            return Ok(Some(same.id));
        }
        // One missing file is like another. It is the same deletion only if it deleted the same.
        let deleted =
            same.parent.map(|parent| self.ledger.edit(parent)).transpose()?.flatten().and_then(|parent| parent.version);
        let is_same = if state.edit.is_some() {
            deleted.is_none() || deleted == state.version
        } else {
            deleted.is_some() && self.ledger.repo.has_deleted(&sighting.path)?
        };
        Ok(is_same.then_some(same.id))
    }

    /// A file that the ledger does not know was clean when its first window opened.
    fn start_from_git(&mut self, sighting: &Sighting) -> Result<State> {
        let commit = match sighting.windows.first() {
            Some(window) => window.commit.clone(),
            None => self.ledger.head_commit()?.map(str::to_owned),
        };
        let content = self.archive.file(commit.as_deref(), &sighting.path)?;
        // What other worktrees did later than the file's last checkout cannot be in it.
        let state = State { edit: None, version: None, stamp: 0, commit };
        if content.is_none() && sighting.content.is_some() {
            return Ok(state);
        }
        let checked_out = self.ledger.repo.index_written_at().min(sighting.stat.stamp());
        self.book_git(&sighting.path, state, content, checked_out)
    }

    /// Books a version that git gave the file and that nobody saw on disk.
    fn book_git(&self, path: &RepoPath, state: State, content: Option<Content>, stamp: i64) -> Result<State> {
        let ledger = self.ledger;
        let mut edit = ledger.draft_edit(
            path,
            state.edit,
            content.as_ref().map(|content| ledger.save(content)).transpose()?,
            Credit::of_git(),
            stamp,
        );
        if content.is_some() {
            edit.detail.same_as = ledger.same_content(path, edit.version, stamp)?.map(|same| same.id);
            if edit.detail.same_as.is_none() {
                edit.detail.sources = self.sources(path, stamp, state.edit, true)?;
            }
        }
        Ok(State { edit: Some(ledger.append(&mut edit, None)?), version: edit.version, stamp, ..state })
    }

    /// What git brought is never the work of the agent that ran git.
    fn set_git_apart(&mut self, sighting: &Sighting, claim: &mut Claim, state: &mut State) -> Result<()> {
        let (path, now) = (&sighting.path, version(&sighting.content));
        let merged = self.archive.merged(state, path)?.map(|sides| (false, sides));
        let brought = self.archive.brought(&state.commit, path)?.map(|(step, sides)| (step.is_reset, sides));
        let has_git_written = brought.is_some() || merged.is_some();
        for (is_reset, [from, to]) in brought.into_iter().chain(merged) {
            if version(&to) == now {
                claim.credit = Credit::of_git();
                return Ok(());
            }
            // Unless the file was clean when git changed it, what it held in between is a guess.
            if is_reset || version(&from) != state.version {
                claim.credit = std::mem::take(&mut claim.credit).doubted(None);
            }
            if version(&to) != state.version {
                *state = self.book_git(path, state.clone(), to, sighting.stat.stamp())?;
            }
        }
        if has_git_written {
            return Ok(());
        }
        // Back to what is committed, and git may have written it: a checkout, a reset, a stash.
        let may_be_git = claim.git_ran
            || claim.credit.evidence != Evidence::Command
                && self.ledger.repo.index_written_at()
                    >= if now.is_some() { sighting.stat.stamp() } else { state.stamp.max(1) };
        if may_be_git
            && !claim.is_direct
            && (now.is_some() || claim.git_ran || self.ledger.repo.merged_at() > state.stamp)
            && (version(&self.archive.file(state.commit.as_deref(), path)?) == now
                || now.is_some() && self.archive.is_checked_out(sighting)?)
        {
            claim.credit = Credit::of_git();
        }
        Ok(())
    }
}
