//! Which edits this clone has committed.
//!
//! A commit that was made elsewhere may be the host's squash of those. Or it is a teammate's, and only happens to make
//! a change that an agent here has made too and never committed, which is no business of the remote's.

use std::collections::BTreeSet;

use crate::{
    base::{RepoPath, Result, Time},
    git::{Entry, Logged},
    ledger::{Branches, Content, LedgerTx},
    weave::{EditId, Weave},
};

pub(super) struct MadeHere<'a> {
    ledger: &'a LedgerTx<'a>,
    branches: Branches,
    /// Newest first. Git is asked only about a commit that tagout has not seen being made.
    commits: Option<Vec<Logged>>,
}

impl<'a> MadeHere<'a> {
    pub fn new(ledger: &'a LedgerTx<'a>) -> Result<Self> {
        Ok(Self { ledger, branches: ledger.branches()?, commits: None })
    }

    /// Those of `edits` that are neither in `commit` because it was made here, nor in any other that was.
    pub fn never_committed(
        &mut self,
        commit: &str,
        (path, weave): (&RepoPath, &Weave),
        mut edits: BTreeSet<EditId>,
        content: &dyn Fn(&Option<Entry>) -> Result<Option<Content>>,
    ) -> Result<BTreeSet<EditId>> {
        let ledger = self.ledger;
        edits.retain(|edit| !self.branches.has_had(*edit));
        let first = edits.first().map(|edit| ledger.edit(*edit)).transpose()?.flatten();
        let Some(first) = first.filter(|_| matches!(ledger.made(commit), Ok(None))) else { return Ok(BTreeSet::new()) };
        if self.commits.is_none() {
            let mut ids = ledger.repo.commits_in_reflogs(ledger.start_of_credit()?.unwrap_or(Time(0)))?;
            ids.extend(ledger.commits_made(None, 5000)?.into_iter().map(|made| made.object));
            self.commits =
                Some(if ids.is_empty() { Vec::new() } else { ledger.repo.changes_of(&["--no-walk"], &ids)? });
        }
        let (commits, names) = (self.commits.as_deref().unwrap_or_default(), weave.names(path));
        if commits.iter().any(|own| own.id == commit) {
            return Ok(BTreeSet::new());
        }
        // Git keeps a commit's time in whole seconds.
        let later = commits.iter().filter(|own| own.at.0 + 1000 >= first.stamp_time().0);
        for change in later.flat_map(|own| &own.changes).filter(|change| names.contains(&change.path)) {
            if edits.is_empty() {
                break;
            }
            let [old, new] = [content(&change.before)?, content(&change.after)?].map(|side| side.map(|it| it.woven()));
            let renames = weave.renames().filter(|(_, name)| Some(name) == change.from.as_ref()).map(|(edit, _)| *edit);
            let creator = weave.created_by().filter(|_| old.is_none());
            let difference = weave.between(&old.unwrap_or_default(), &new.unwrap_or_default());
            for edit in difference
                .edits()
                .chain(difference.replaced.iter().map(|(_, first)| *first))
                .chain(renames)
                .chain(creator)
            {
                edits.remove(&edit);
            }
        }
        Ok(edits)
    }
}
