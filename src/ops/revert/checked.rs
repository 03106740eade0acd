//! `revert --check`: a command has to pass on the checkout as the revert would leave it, before anything is written.

use super::{Revert, Reverted};
use crate::{
    base::{RepoPath, Result},
    context::{Call, Operation},
    copy::Snapshot,
    credit::work::TreeChange,
    ledger::disk::{self, Stat},
    ops::alone,
    process::check::Check,
};

/// It runs a command that the caller supplies, so only the command line offers it.
pub struct CheckedRevert {
    pub revert: Revert,
    pub check: String,
}

impl Operation for CheckedRevert {
    type Reply = Reverted;

    fn run(&mut self, call: &mut Call) -> Result<Reverted> {
        self.revert.run_checked(call, Some(&Check::in_shell(&self.check)))
    }
}

pub fn passes(call: &Call, check: &Check, change: &TreeChange) -> Result<bool> {
    let repo = call.project.repo()?;
    let mut snapshot = Snapshot { commit: repo.head()?, ..Snapshot::default() };
    for path in repo.dirty_paths(&[RepoPath::default()])? {
        let content = disk::read(repo, &path, &Stat::of(repo, &path)?)?;
        if content.as_ref().is_none_or(|content| content.version.is_stored()) {
            snapshot.files.insert(path, content.map(|content| (content.bytes, content.version.mode)));
        }
    }
    change.add_to(repo, &mut snapshot)?;
    let copy = alone::copy_for(call, snapshot, "a revert", &crate::base::id::random(), &|_| {})?;
    Ok(alone::run_in(&copy, check, &call.folder, true)?.status.success())
}
