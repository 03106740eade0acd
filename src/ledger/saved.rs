//! What `restore` can bring back: the files that the journal replaced, and those that something else wiped.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    AuthorId, Detail, LedgerTx, UndoId, Version,
    journal::{self, FileWrite, Rewrite, WritePlan},
};
use crate::{
    base::{AgentName, RepoPath, Result, Time},
    ledger::{RewriteKind, disk::Stat},
    store::{Tx, args, stored_as_json, table},
    weave::EditId,
};

/// One file of an entry.
#[derive(Clone)]
pub struct SavedFile {
    pub entry: UndoId,
    pub path: RepoPath,
    pub edit_before: Option<EditId>,
    pub before: Option<Version>,
    pub after: Option<Version>,
    pub detail: Detail,
    /// For a wipe: `before` without the work that was lost.
    pub base: Option<Version>,
    /// Who was told of a wipe. Nothing where `base` is not known.
    pub told: Option<Told>,
    /// It has been restored, or its lines have come back in another way.
    pub is_back: bool,
}

table!(SavedFile in "rewritten" {
    entry = "rewrite", path, edit_before, before = "version_before", after = "version_after", detail,
    base = "version_base", told, is_back
});

impl SavedFile {
    /// One of which the ledger has no version.
    pub fn named(entry: UndoId, path: RepoPath) -> Self {
        let (edit_before, before, after, detail, base, told) = Default::default();
        Self { entry, path, edit_before, before, after, detail, base, told, is_back: false }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Told(pub BTreeSet<AgentName>);

stored_as_json!(Told);

/// The files whose loss somebody was told of, and that are neither back nor dismissed. Newest first, each with its
/// entry's worktree and summary.
pub fn open_losses(tx: &Tx, since: Time) -> Result<Vec<(UndoId, String, String, RepoPath)>> {
    let sql = "SELECT id, worktree, summary, path FROM rewrites JOIN rewritten ON rewrite = id
        WHERE told IS NOT NULL AND is_back = 0 AND told <> '[]' AND is_stashed = 0 AND at > ?1
        ORDER BY id DESC LIMIT 1000";
    tx.all(sql, args![since], |row| Ok((row.take()?, row.take()?, row.take()?, row.take()?)))
}

/// Those who were told of such a loss.
pub fn victims(tx: &Tx, since: Time) -> Result<BTreeSet<AgentName>> {
    let sql = "SELECT DISTINCT told FROM rewrites JOIN rewritten ON rewrite = id
        WHERE told IS NOT NULL AND is_back = 0 AND is_stashed = 0 AND at > ?1";
    Ok(tx.column::<Told>(sql, args![since])?.into_iter().flat_map(|told| told.0).collect())
}

impl LedgerTx<'_> {
    pub fn entry(&self, id: UndoId) -> Result<Option<Rewrite>> {
        Ok(self.tx.select("id = ?1 AND state NOT IN ('draft', 'pending')", args![id])?.pop())
    }

    /// What can be restored here, which includes the work of removed worktrees. Newest first.
    pub fn open_entries(&self) -> Result<Vec<Rewrite>> {
        let rest = "state = 'done'
            AND (worktree = ?1 OR kind IN ('wipe', 'kept') AND worktree IN (SELECT id FROM worktrees WHERE is_removed = 1))
            ORDER BY id DESC";
        self.tx.select(rest, args![self.worktree])
    }

    pub fn saved_files(&self, entry: UndoId) -> Result<Vec<SavedFile>> {
        self.tx.select("rewrite = ?1 ORDER BY path", args![entry])
    }

    /// Lists what something else overwrote in a worktree. An entry with an `author` is ordinary history,
    /// which `gc` drops in time. One without is kept until its work is back.
    pub fn note_wipe(
        &self,
        worktree: &str,
        summary: &str,
        author: Option<AuthorId>,
        is_stashed: bool,
        files: &[SavedFile],
    ) -> Result<UndoId> {
        let plan = WritePlan::empty(RewriteKind::Wipe, author, summary);
        let entry = journal::insert(self, worktree, &plan, "done")?;
        self.tx.execute("UPDATE rewrites SET is_stashed = ?2 WHERE id = ?1", args![entry, is_stashed])?;
        for file in files {
            self.tx.insert(&SavedFile { entry, ..file.clone() }).run()?;
        }
        Ok(entry)
    }

    /// The latest wipes of this worktree whose work is still missing, in one file or in any.
    pub fn missing_work(&self, path: Option<&RepoPath>, since: Time, most: usize) -> Result<Vec<SavedFile>> {
        let is_open = "told IS NOT NULL AND is_back = 0
             AND EXISTS (SELECT 1 FROM rewrites WHERE id = rewrite AND worktree = ?1 AND at >= ?2)";
        let order = "ORDER BY rewrite DESC LIMIT ?3";
        match path {
            Some(path) => {
                self.tx.select(&format!("path = ?4 AND {is_open} {order}"), args![self.worktree, since, most, path])
            }
            None => self.tx.select(&format!("{is_open} {order}"), args![self.worktree, since, most]),
        }
    }

    /// An entry is closed once all of its files are back.
    pub fn mark_back<'p>(&self, entry: UndoId, paths: impl IntoIterator<Item = &'p RepoPath>) -> Result<()> {
        for path in paths {
            self.tx.execute("UPDATE rewritten SET is_back = 1 WHERE rewrite = ?1 AND path = ?2", args![entry, path])?;
        }
        let sql = "UPDATE rewrites SET state = 'undone'
             WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM rewritten WHERE rewrite = ?1 AND is_back = 0)";
        self.tx.execute(sql, args![entry])
    }

    /// Nobody waits for these files any more. They can still be restored.
    pub fn dismiss(&self, files: &[SavedFile]) -> Result<()> {
        let sql = "UPDATE rewritten SET told = '[]' WHERE rewrite = ?1 AND path = ?2 AND told IS NOT NULL";
        for file in files {
            self.tx.execute(sql, args![file.entry, file.path])?;
        }
        Ok(())
    }

    /// These files of an entry are missing again, because their restore has been undone.
    pub fn reopen<'p>(&self, entry: UndoId, paths: impl IntoIterator<Item = &'p RepoPath>) -> Result<()> {
        for path in paths {
            self.tx.execute("UPDATE rewritten SET is_back = 0 WHERE rewrite = ?1 AND path = ?2", args![entry, path])?;
        }
        self.tx.execute("UPDATE rewrites SET state = 'done' WHERE id = ?1 AND kind = 'wipe'", args![entry])
    }

    /// Where a file is now, after any renames.
    pub fn present_name(&self, path: &RepoPath) -> Result<RepoPath> {
        let mut path = path.clone();
        let mut last = 0;
        while let Some(edit) = self.head_edit(&path)?.filter(|edit| edit.id > last)
            && let Some(to) = &edit.detail.moved_to
        {
            (path, last) = (to.into(), edit.id);
        }
        Ok(path)
    }

    /// Remembers the permissions of a file that not everyone may read, in case it has to be made again.
    pub fn note_permissions(&self, path: &RepoPath, stat: &Stat) -> Result<()> {
        match stat.permissions() {
            Some(bits) if bits & 0o044 != 0o044 => {
                self.tx.execute("INSERT OR REPLACE INTO private_files VALUES (?1, ?2)", args![path, i64::from(bits)])?
            }
            Some(_) => self.tx.execute("DELETE FROM private_files WHERE path = ?1", args![path])?,
            None => {}
        }
        Ok(())
    }

    pub fn private_permissions(&self, path: &RepoPath) -> Result<Option<u32>> {
        let bits: Option<i64> = self.tx.value("SELECT permissions FROM private_files WHERE path = ?1", args![path])?;
        Ok(bits.and_then(|bits| bits.try_into().ok()))
    }

    /// A file that moves takes its permissions along.
    pub(super) fn permissions_for(&self, file: &FileWrite) -> Result<Option<u32>> {
        self.private_permissions(&file.detail.moved_from.as_ref().map_or(file.path.clone(), RepoPath::from))
    }
}
