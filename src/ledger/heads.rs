//! Where each file's history stands in this worktree.

use super::{Edit, LedgerTx, Version};
use crate::{
    base::{RepoPath, Result},
    git::{ObjectId, Repo},
    store::{Tx, Value, args, table},
    weave::EditId,
};

#[derive(Clone)]
pub struct Head {
    pub path: RepoPath,
    pub edit: EditId,
    pub version: Option<Version>,
    /// While the file has this signature, it has that version.
    pub signature: Option<String>,
    pub stamp: i64,
    pub commit: Option<ObjectId>,
}

table!(Head in "heads" { path, edit, version, signature = "stat", stamp, commit = "head_commit" });

impl LedgerTx<'_> {
    fn heads(&self, filter: &str, args: &[Value]) -> Result<Vec<Head>> {
        self.tx.select(&format!("worktree = ?1 AND {filter}"), args)
    }

    pub fn head(&self, path: &RepoPath) -> Result<Option<Head>> {
        Ok(self.heads("path = ?2", args![self.worktree, path])?.pop())
    }

    /// The file's latest edit here.
    pub fn head_edit(&self, path: &RepoPath) -> Result<Option<Edit>> {
        match self.head(path)? {
            Some(head) => self.edit(head.edit),
            None => Ok(None),
        }
    }

    pub fn heads_of(&self, worktree: &str) -> Result<Vec<Head>> {
        self.heads("TRUE", args![worktree])
    }

    pub fn heads_within(&self, folder: &RepoPath) -> Result<Vec<Head>> {
        if folder.is_root() {
            return self.heads_of(&self.worktree);
        }
        let mut heads =
            self.heads("path >= ?2 AND path < ?3", args![self.worktree, folder, [folder.as_bytes(), b"0"].concat()])?;
        heads.retain(|head| head.path.is_within(folder));
        Ok(heads)
    }

    pub(super) fn set_head(&self, edit: &Edit, signature: Option<String>) -> Result<()> {
        let commit = self.holder_of(&edit.path)?.1.map(str::to_owned);
        let head = Head {
            path: edit.path.clone(),
            edit: edit.id,
            version: edit.version,
            signature,
            stamp: edit.stamp,
            commit,
        };
        self.tx.insert(&head).with("worktree", &self.worktree).replace()
    }

    /// The file is unknown here from now on.
    pub fn drop_head(&self, path: &RepoPath) -> Result<()> {
        self.tx.execute("DELETE FROM heads WHERE worktree = ?1 AND path = ?2", args![self.worktree, path])
    }

    /// Goes back to the state before this edit, so that the next scan judges the change again.
    pub fn rewind(&self, edit: &Edit) -> Result<()> {
        let Some(parent) = self.parent_of(edit)? else { return self.drop_head(&edit.path) };
        let commit = edit.detail.commit_before.clone().or(self.holder_of(&edit.path)?.1.map(str::to_owned));
        let head = Head {
            path: edit.path.clone(),
            edit: parent.id,
            version: parent.version,
            signature: None,
            stamp: parent.stamp,
            commit,
        };
        self.tx.insert(&head).with("worktree", &self.worktree).replace()
    }

    /// Notes that the file was scanned, and still has its head's version.
    pub fn confirm(&self, head: &Head, signature: Option<String>) -> Result<()> {
        let (_, commit) = self.holder_of(&head.path)?;
        if head.signature != signature || head.commit.as_deref() != commit {
            let sql = "UPDATE heads SET stat = ?3, head_commit = ?4 WHERE worktree = ?1 AND path = ?2 AND edit = ?5";
            self.tx.execute(sql, args![self.worktree, head.path, signature, commit, head.edit])?;
        }
        Ok(())
    }
}

/// The file as the ledger last saw it, for one who only reads.
pub fn version_of(tx: &Tx, repo: &Repo, path: &RepoPath) -> Result<Option<Version>> {
    let sql = "SELECT version FROM heads WHERE worktree = ?1 AND path = ?2";
    Ok(tx.value::<Option<Version>>(sql, args![repo.worktree_id()?, path])?.flatten())
}

/// The files that were missing when the ledger last looked.
pub fn gone_paths(tx: &Tx, repo: &Repo) -> Result<Vec<RepoPath>> {
    tx.column("SELECT path FROM heads WHERE worktree = ?1 AND version IS NULL", args![repo.worktree_id()?])
}
