//! Opening the ledger.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    sync::Arc,
};

use super::{Window, journal, packing::Unpacker};
use crate::{
    base::{RepoPath, Result},
    git::{ObjectId, Repo},
    store::{Durability, LEDGER, LedgerHeld, Sqlite, Tx, Writer, args},
};

/// A job with no more steps than this is one transaction.
const STEPS_AT_ONCE: usize = 32;

/// The ledger, open for writing, as one worktree sees it.
pub struct LedgerTx<'a> {
    pub tx: &'a Tx<'a>,
    pub repo: &'a Repo,
    pub worktree: String,
    writer: &'a Writer<'a>,
    steps: Cell<usize>,
    /// By their folder, for as long as nobody has changed one.
    pub(super) windows: RefCell<HashMap<RepoPath, Vec<Window>>>,
    pub(super) unpacker: RefCell<Unpacker>,
    head_commit: std::cell::OnceCell<Option<ObjectId>>,
    submodules: std::cell::OnceCell<Vec<(Repo, Option<ObjectId>)>>,
}

pub fn store(repo: &Repo) -> Arc<Sqlite> {
    Sqlite::at(&repo.state_dir(), &LEDGER)
}

/// Nothing if no edit was ever recorded.
pub fn read<T>(repo: &Repo, work: impl FnOnce(&Tx) -> Result<T>) -> Result<Option<T>> {
    let store = store(repo);
    if !store.exists() {
        return Ok(None);
    }
    store.read(work).map(Some)
}

impl<'a> LedgerTx<'a> {
    /// Files are read inside, so the order of the log is the order in which they were seen.
    pub fn open<T>(repo: &Repo, work: impl FnOnce(&LedgerTx) -> Result<T>) -> Result<T> {
        let store = store(repo);
        let writer = store.writer()?;
        let _held = LedgerHeld::mark();
        journal::finish_pending(repo, &writer)?;
        writer.write(Durability::Process, |tx| work(&LedgerTx::new(tx, repo, &writer)?))
    }

    /// Marks a point between two steps of a job that may be long. Once it has taken many, what it has done may
    /// be committed here, and other processes may write before it goes on. Returns whether that has happened:
    /// what the job has read from the ledger may be out of date then.
    pub fn give_way(&self) -> Result<bool> {
        self.steps.set(self.steps.get() + 1);
        let is_long = self.steps.get() > STEPS_AT_ONCE && self.steps.get().is_multiple_of(4);
        if !is_long || !self.writer.should_give_way() {
            return Ok(false);
        }
        self.windows.take();
        self.writer.give_way(self.tx, || journal::finish_pending(self.repo, self.writer))?;
        Ok(true)
    }

    pub(super) fn new(tx: &'a Tx<'a>, repo: &'a Repo, writer: &'a Writer<'a>) -> Result<Self> {
        let worktree = repo.worktree_id()?;
        let sql =
            "INSERT INTO worktrees (id, root) VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET root = ?2, is_removed = 0
             WHERE root <> ?2 OR is_removed = 1";
        tx.execute(sql, args![worktree, repo.root])?;
        Ok(LedgerTx {
            tx,
            repo,
            worktree,
            writer,
            steps: Cell::new(0),
            windows: Default::default(),
            unpacker: Default::default(),
            head_commit: Default::default(),
            submodules: Default::default(),
        })
    }

    /// The repository or submodule that has this file, and what is checked out there.
    pub fn holder_of(&self, path: &RepoPath) -> Result<(&Repo, Option<&str>)> {
        if self.submodules.get().is_none() {
            let with_head = |repo: Repo| repo.head().map(|head| (repo, head));
            self.submodules.set(self.repo.submodules()?.into_iter().map(with_head).collect::<Result<_>>()?).ok();
        }
        match self.submodules.get().into_iter().flatten().rfind(|(repo, _)| path.is_within(&repo.prefix)) {
            Some((repo, head)) => Ok((repo, head.as_deref())),
            None => Ok((self.repo, self.head_commit()?)),
        }
    }

    pub fn head_commit(&self) -> Result<Option<&str>> {
        if self.head_commit.get().is_none() {
            self.head_commit.set(self.repo.head()?).ok();
        }
        Ok(self.head_commit.get().and_then(Option::as_deref))
    }
}
