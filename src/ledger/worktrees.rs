//! The worktrees that the ledger has met, and which of them are gone.

use std::path::PathBuf;

use super::{LedgerTx, UndoId};
use crate::{
    base::Result,
    git::Repo,
    store::{Tx, args},
};

/// Each id with its root.
pub fn all(tx: &Tx) -> Result<Vec<(String, PathBuf)>> {
    tx.pairs("SELECT id, root FROM worktrees", &[])
}

/// The worktree with this id, unless it has been removed.
pub fn find_worktree(tx: &Tx, near: &Repo, id: &str) -> Result<Option<Repo>> {
    if near.worktree_id()? == id {
        return Ok(Some(near.clone()));
    }
    let root: Option<PathBuf> = tx.value("SELECT root FROM worktrees WHERE id = ?1", args![id])?;
    let Some(root) = root.filter(|root| root.exists()) else { return Ok(None) };
    let repo = Repo::discover(&root)?;
    Ok(repo.filter(|repo| repo.common_dir == near.common_dir && repo.worktree_id().is_ok_and(|found| found == id)))
}

impl LedgerTx<'_> {
    pub fn is_removed(&self, worktree: &str) -> Result<bool> {
        self.tx.exists("SELECT 1 FROM worktrees WHERE id = ?1 AND is_removed = 1", args![worktree])
    }

    /// `entry` has saved its uncommitted work.
    pub fn note_removal(&self, worktree: &str, entry: Option<UndoId>) -> Result<()> {
        self.tx.execute("UPDATE worktrees SET is_removed = 1, removal = ?2 WHERE id = ?1", args![worktree, entry])
    }

    /// The worktrees that have gone, and the entries of those that have turned up again. Each is returned only once.
    pub fn worktrees_gone_and_back(&self) -> Result<(Vec<String>, Vec<UndoId>)> {
        let sql = "SELECT id, is_removed, removal FROM worktrees WHERE id <> 'main'";
        let known: Vec<(String, bool, Option<UndoId>)> =
            self.tx.all(sql, &[], |row| Ok((row.take()?, row.take()?, row.take()?)))?;
        let linked = if known.is_empty() { Vec::new() } else { self.repo.linked_worktrees()? };
        let (mut gone, mut back) = (Vec::new(), Vec::new());
        for (id, is_removed, removal) in known {
            let is_there = id == self.worktree || linked.iter().any(|worktree| worktree.id.as_ref() == Some(&id));
            if is_there && (is_removed || removal.is_some()) {
                self.tx.execute("UPDATE worktrees SET is_removed = 0, removal = NULL WHERE id = ?1", args![id])?;
                back.extend(removal);
            } else if !is_there && !is_removed {
                gone.push(id);
            }
        }
        Ok((gone, back))
    }
}
