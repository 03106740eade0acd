//! Recognising a new file as an old one under another name, so that its history comes along.
//!
//! The old one must have vanished in the same change. Otherwise the new file is a copy at most.

use std::collections::HashSet;

use super::{
    event::{Event, State},
    git_lookup::GitLookup,
    gone_files::{Gone, GoneFiles},
};
use crate::{
    base::{Error, RepoPath, Result, Time},
    credit::{
        attribute::steps_between,
        evidence::{ChangedFile, FileEvidence},
        uncertain,
    },
    ledger::{Cause, Credit, Detail, Evidence, LedgerTx, Version, disk::Stat, version},
    weave::EditId,
};

/// The files that have gone from this worktree, found when they are first asked for.
pub struct Vanished {
    /// The ledger's last edit before this scan.
    last_edit: EditId,
    gone: Option<GoneFiles>,
}

impl Vanished {
    pub fn new(last_edit: EditId) -> Self {
        Self { last_edit, gone: None }
    }

    /// All that any scan has found deleted since `stamp`, and those among the files that changed last before this one.
    fn find(&self, ledger: &LedgerTx, stamp: i64) -> Result<Vec<Gone>> {
        let mut gone = Vec::new();
        let mut paths = HashSet::new();
        for head in ledger.heads_that_may_have_gone(self.last_edit, stamp)? {
            let exists = Stat::of(ledger.repo, &head.path).is_ok_and(|stat| stat.exists());
            if !paths.insert(head.path.clone()) || exists || head.detail.moved_to.is_some() {
                continue;
            }
            if head.version.is_some() {
                let commit = ledger.head(&head.path)?.and_then(|here| here.commit);
                gone.push(Gone { last: head, deletion: None, commit });
            } else if head.worktree == ledger.worktree
                && let Some(last) = ledger.parent_of(&head)?
            {
                gone.push(Gone { last, commit: head.detail.commit_before.clone(), deletion: Some(head) });
            }
        }
        gone.retain(|gone| gone.last.version.is_some_and(Version::is_stored));
        Ok(gone)
    }

    /// The file that this new one was, if any. It is taken out when it is used, so it is given out only once.
    fn place_of_source(
        &mut self,
        ledger: &LedgerTx,
        git: &mut GitLookup,
        file: &ChangedFile,
        evidence: &FileEvidence,
    ) -> Result<Option<&mut Option<Gone>>> {
        let Some(content) = file.content.as_ref().filter(|content| !content.bytes.is_empty()) else { return Ok(None) };
        let mut gone = match self.gone.take() {
            Some(gone) => gone,
            None => GoneFiles::of(self.find(ledger, file.stat.stamp())?),
        };
        let mut source = None;
        for index in gone.candidates(ledger, &file.path, content)? {
            let Some(candidate) = &gone.all[index] else { continue };
            // Another scan may have found where it went.
            let is_taken = ledger
                .head_edit(&candidate.last.path)?
                .is_some_and(|edit| edit.detail.moved_to.is_some() && edit.id > self.last_edit);
            if !is_taken && self.is_one_change(ledger, git, candidate, file, evidence)? {
                source = Some(index);
                break;
            }
        }
        let gone = self.gone.insert(gone);
        Ok(source.map(|index| &mut gone.all[index]))
    }

    fn is_one_change(
        &self,
        ledger: &LedgerTx,
        git: &mut GitLookup,
        gone: &Gone,
        file: &ChangedFile,
        evidence: &FileEvidence,
    ) -> Result<bool> {
        // A rename gives the file a new stamp.
        if gone.last.path == file.path || gone.last.stamp > file.stat.stamp() && gone.last.parent.is_some() {
            return Ok(false);
        }
        // The ledger is meeting this file for the first time, and it may have been there all along. Or git has put
        // the committed file back, as a stash of a rename does.
        let is_put_back = (evidence.is_empty() || evidence.git_ran)
            && gone.last.version != version(&file.content)
            && version(&git.committed(&file.path)?) == version(&file.content);
        if (file.head.is_none() || is_put_back)
            && !gone.went_with_submodule(ledger, &file.path)?
            && git.file(gone.commit.as_deref(), &file.path)?.is_some()
        {
            return Ok(false);
        }
        let is_in_this_scan = gone.deletion.as_ref().is_some_and(|deletion| deletion.id > self.last_edit);
        if is_in_this_scan {
            return Ok(true);
        }
        // An edit tool that writes a file moves no other.
        if evidence.windows().any(|window| matches!(window.cause, Cause::Edit { .. })) {
            return Ok(false);
        }
        let is_committed = |git: &mut GitLookup| Ok::<_, Error>(git.committed(&file.path)?.is_some());
        match &gone.deletion {
            Some(deletion) => {
                let was_there = Time::of_stamp(file.stat.stamp()) <= deletion.at;
                let is_in_one_window = evidence.windows().any(|window| {
                    window.opened_at > Time(0)
                        && window.state.last_edit < deletion.id
                        && deletion.credit.may_be_by(window.author)
                });
                // A deletion that has only come back, as from a stash, is someone's work and no half of a checkout.
                let may_be_gits = deletion.credit.is_nobodys() && deletion.detail.same_as.is_none();
                Ok(was_there || is_in_one_window || may_be_gits && evidence.is_empty() && is_committed(git)?)
            }
            None if evidence.is_empty() => Ok(true),
            None if gone.last.worktree != ledger.worktree => is_committed(git),
            // A committed deletion or a change of branch is over and done with, and no half of a later rename.
            None => Ok(ledger.repo.head_moved_at() <= gone.last.stamp
                || is_committed(git)?
                || !ledger
                    .repo
                    .entries_in_commit(ledger.head_commit()?, std::slice::from_ref(&gone.last.path))?
                    .is_empty()),
        }
    }

    /// Git has a moved submodule's files under their new names too, but only the old names have their history.
    pub fn came_with_submodule(
        &mut self,
        ledger: &LedgerTx,
        git: &mut GitLookup,
        file: &ChangedFile,
        evidence: &FileEvidence,
    ) -> Result<bool> {
        if ledger.holder_of(&file.path)?.0.prefix.is_root() {
            return Ok(false);
        }
        match self.place_of_source(ledger, git, file, evidence)? {
            Some(Some(gone)) => gone.went_with_submodule(ledger, &file.path),
            _ => Ok(false),
        }
    }

    /// Returns the state after the bare rename, and the old name.
    pub fn record_rename(
        &mut self,
        ledger: &LedgerTx,
        git: &mut GitLookup,
        file: &ChangedFile,
        state: &State,
        evidence: &FileEvidence,
    ) -> Result<Option<(State, RepoPath, Event)>> {
        let stamp = file.stat.stamp();
        let is_known = || Ok::<_, Error>(ledger.same_content(&file.path, version(&file.content), stamp)?.is_some());
        // A file that git brings back has its own history. So a stash of a rename, and its pop, change no credit.
        if (evidence.is_empty() || evidence.git_ran) && is_known()? {
            return Ok(None);
        }
        let Some(Gone { last, deletion, .. }) =
            self.place_of_source(ledger, git, file, evidence)?.and_then(Option::take)
        else {
            return Ok(None);
        };

        let arrival = steps_between(&None, &file.content, &evidence.claims());
        let mut claimants = arrival.into_iter().next().map(|step| step.claimants).unwrap_or_default();
        let mut credit = uncertain::credit_for(&claimants, |key| evidence.window(key));
        match deletion {
            // One agent's deletion and another's new file are each their own work.
            Some(deletion) if deletion.credit.author.zip(credit.author).is_some_and(|(a, b)| a != b) => {
                return Ok(None);
            }
            Some(deletion)
                if deletion.credit.evidence == Evidence::Git
                    || !deletion.credit.is_nobodys() && credit.author.is_none() =>
            {
                (credit, claimants) = (deletion.credit, deletion.detail.claimants);
            }
            None if !credit.is_nobodys() && git.brought(file, state, 0)?.iter().any(|change| change.from.is_none()) => {
                credit = Credit::of_git()
            }
            _ => {}
        }
        let claimants = uncertain::still_open(claimants, &credit);

        let from = last.path.clone();
        let moved = Event::Moved { credit: credit.clone(), last: Box::new(last.clone()) };
        let mut departure =
            ledger.draft_edit(&from, ledger.head(&from)?.map(|head| head.edit), None, credit.clone(), stamp);
        departure.detail =
            Detail { moved_to: Some((&file.path).into()), claimants: claimants.clone(), ..Detail::default() };
        ledger.append(&mut departure, Some(String::new()))?;
        let mut edit = ledger.draft_edit(&file.path, Some(last.id), last.version, credit, stamp);
        edit.detail = Detail { moved_from: Some((&from).into()), claimants, ..Detail::default() };
        let signature = file.signature_at(edit.version);
        ledger.append(&mut edit, signature)?;

        Ok(Some((state.after(&edit), from, moved)))
    }
}
