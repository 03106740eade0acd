//! Whether lines that come back to a file have been committed before.
//!
//! Lines that come back keep their author. If they were uncommitted when they went, as into a stash, they are that
//! author's to commit again. If they were reverted, or committed and then taken back, that work is over: bringing them back is
//! new work, of whoever does it. The two look alike in the file, so only git's history tells them apart.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
    time::Duration,
};

use super::file::Work;
use crate::{
    base::{Error, RepoPath, Result, Time},
    git::{CommitChanges, Entry},
    ledger::{Content, Edit, LedgerTx},
    weave::{EditId, Weave},
};

/// Git keeps a commit's time in whole seconds.
const SLACK: Duration = Duration::from_secs(1);
/// How many of the commits that changed a file are looked at.
const MOST_COMMITS: usize = 32;

/// It asks git once for each repository or submodule, and again only to look further back.
pub struct Landings<'a> {
    ledger: &'a LedgerTx<'a>,
    /// The latest commits, newest first, and the time that they go back to.
    logs: HashMap<RepoPath, (Vec<CommitChanges>, Time)>,
}

impl<'a> Landings<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>) -> Self {
        Self { ledger, logs: HashMap::new() }
    }

    /// The agents' edits that `edit` has made uncommitted again, though they were committed or reverted once.
    /// `before` and `after` are the work around it.
    pub fn repeated(
        &mut self,
        edit: EditId,
        before: impl FnOnce() -> Result<Work>,
        after: &Work,
    ) -> Result<Vec<EditId>> {
        let mut older = Vec::new();
        for id in after.by_edit().into_keys().filter(|id| *id < edit) {
            older.extend(self.ledger.edit(id)?.filter(|found| !found.credit.is_nobodys()));
        }
        if !older.is_empty() {
            let known = before()?.by_edit();
            older.retain(|found| !known.contains_key(&found.id));
        }
        let mut repeated = Vec::new();
        for found in older {
            if self.ledger.stands_reverted(&after.path, found.id)? || self.has_landed(&found, after)? {
                repeated.push(found.id);
            }
        }
        Ok(repeated)
    }

    /// Whether a commit of the checkout's branch has taken the edit.
    pub fn has_landed(&mut self, edit: &Edit, work: &Work) -> Result<bool> {
        for [old, new] in self.commits_since(edit, &work.weave.names(&work.path))? {
            let lacks_it = |entry| {
                Ok::<_, Error>(self.work_against(entry, &work.path, &work.weave)?.by_line().contains_key(&edit.id))
            };
            if !lacks_it(new)? && lacks_it(old)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The edits whose lines `revert` brings back, and that no commit has had. `undone` are its edits, oldest
    /// first, and `names` are the file's, the present one first.
    pub fn resumed(
        &mut self,
        revert: EditId,
        undone: &[Edit],
        names: &[RepoPath],
        weave: &Rc<Weave>,
    ) -> Result<Vec<EditId>> {
        let mut resumed: BTreeSet<EditId> = weave.returned_by(revert);
        let Some(first) = undone.first().filter(|_| !resumed.is_empty()) else { return Ok(Vec::new()) };
        // What work on another branch has replaced was committed, here or there.
        let branches = self.ledger.branches()?;
        if undone.iter().all(|edit| branches.holding(edit.id).is_some()) {
            return Ok(Vec::new());
        }
        let mut versions = Vec::from_iter(self.commits_since(first, names)?.into_iter().map(|[before, _]| before));
        // A squash leaves the commits that the edits were made on out of the branch.
        let (repo, head) = self.ledger.holder_of(&names[0])?;
        let bases = BTreeSet::from_iter(undone.iter().filter_map(|edit| edit.detail.commit_before.as_deref()));
        for base in bases.into_iter().filter(|base| Some(*base) != head).take(MOST_COMMITS) {
            let mut found = repo.entries_in_commit(Some(base), names)?;
            versions.push(names.iter().find_map(|name| found.remove(name)));
        }
        versions.dedup();
        for version in versions {
            let lacked = self.work_against(version, &names[0], weave)?.pending.lacking_returns_of(revert);
            resumed.retain(|edit| lacked.contains(edit));
            if resumed.is_empty() {
                break;
            }
        }
        Ok(Vec::from_iter(resumed))
    }

    /// The file before and after each commit that has changed it on this branch since the edit, oldest first.
    fn commits_since(&mut self, edit: &Edit, names: &[RepoPath]) -> Result<Vec<[Option<Entry>; 2]>> {
        let (repo, head) = self.ledger.holder_of(&names[0])?;
        if head.is_none() || head == edit.detail.commit_before.as_deref() {
            return Ok(Vec::new());
        }
        let since = edit.stamp_time() - SLACK;
        if self.logs.get(&repo.prefix).is_none_or(|(_, known)| *known > since) {
            // Twice as far back as is needed, so that ever older edits do not each cost a question.
            let from = since - self.ledger.tx.now.since(since);
            self.logs.insert(repo.prefix.clone(), (repo.changes_since(from)?, from));
        }
        let log = self.logs[&repo.prefix].0.iter();
        let mut found = Vec::new();
        for commit in log.take_while(|commit| edit.detail.commit_before.as_ref() != Some(&commit.id)) {
            let changes = || names.iter().filter_map(|name| commit.changes.get(name));
            // A rebase makes older commits anew.
            if changes().next().is_some() && commit.authored_at >= since {
                found.push([changes().find_map(|it| it.before.clone()), changes().find_map(|it| it.after.clone())]);
            }
        }
        Ok(found.into_iter().rev().take(MOST_COMMITS).collect())
    }

    fn work_against(&self, entry: Option<Entry>, path: &RepoPath, weave: &Rc<Weave>) -> Result<Work> {
        let blobs = self.ledger.repo.blobs(entry.map(|entry| (path.clone(), entry)))?;
        Ok(Work::new(path, weave.clone(), blobs.get(path).map(Content::of_blob)))
    }
}
