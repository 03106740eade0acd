//! What the person has decided: the hunks that were kept, and the turns that were undone.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::{LedgerTx, TurnId, UndoId};
use crate::{
    base::{AgentName, RepoPath, Result},
    store::{Json, args, stored_as_json},
    weave::{EditId, Hunk},
};

#[derive(Default, Serialize, Deserialize)]
pub struct ReviewCounts(pub BTreeMap<AgentName, usize>);

stored_as_json!(ReviewCounts);

/// An entry that `restore` has undone no longer counts.
const STANDING: &str = "FROM turn_entries JOIN rewrites ON id = rewrite WHERE state = 'done' AND worktree = ?1";

impl LedgerTx<'_> {
    pub fn kept_hunks(&self, edits: &BTreeSet<EditId>) -> Result<HashSet<Hunk>> {
        let sql = "SELECT edit, hunk FROM kept_hunks WHERE edit IN (SELECT value FROM json_each(?1))";
        let kept: Vec<(EditId, i64)> = self.tx.pairs(sql, args![Json(Vec::from_iter(edits.iter().copied()))])?;
        Ok(kept.into_iter().map(|(edit, hunk)| (edit, hunk as u32)).collect())
    }

    pub fn keep_hunks(&self, hunks: &BTreeSet<Hunk>) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO kept_hunks VALUES (?1, ?2)";
        hunks.iter().try_for_each(|&(edit, hunk)| self.tx.execute(sql, args![edit, i64::from(hunk)]))
    }

    pub fn review_counts(&self, path: &RepoPath, edit: EditId, basis: &str) -> Result<Option<ReviewCounts>> {
        let sql = "SELECT counts FROM review_counts WHERE worktree = ?1 AND path = ?2 AND edit = ?3 AND basis = ?4";
        self.tx.value(sql, args![self.worktree, path, edit, basis])
    }

    pub fn save_review_counts(&self, path: &RepoPath, edit: EditId, basis: &str, counts: &ReviewCounts) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO review_counts VALUES (?1, ?2, ?3, ?4, ?5)";
        self.tx.execute(sql, args![self.worktree, path, edit, basis, counts])
    }

    /// In every worktree, since they may have the same hunks.
    pub fn drop_review_counts(&self, path: &RepoPath) -> Result<()> {
        self.tx.execute(
            "DELETE FROM review_counts WHERE worktree IN (SELECT id FROM worktrees) AND path = ?1",
            args![path],
        )
    }

    pub fn last_revert(&self) -> Result<Option<UndoId>> {
        self.tx.value("SELECT id FROM rewrites WHERE kind = 'revert' ORDER BY id DESC LIMIT 1", &[])
    }

    pub fn note_turn_entry(&self, turn: TurnId, entry: UndoId, is_undoing: bool) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO turn_entries SELECT id, ?2, ?3, (SELECT coalesce(max(id), 0) FROM edits) FROM turns WHERE id = ?1";
        self.tx.execute(sql, args![turn, entry, is_undoing])
    }

    pub fn files_discarded_by(&self, turn: TurnId) -> Result<Vec<RepoPath>> {
        let sql = "SELECT path FROM turn_entries JOIN rewritten USING (rewrite) WHERE turn = ?1 AND is_undoing = 0";
        self.tx.column(sql, args![turn])
    }

    /// The entries that have undone a turn in this worktree, newest first.
    pub fn undoings(&self) -> Result<Vec<(TurnId, UndoId)>> {
        self.tx.pairs(&format!("SELECT turn, id {STANDING} AND is_undoing = 1 ORDER BY id DESC"), args![self.worktree])
    }

    /// Without those that have edited again since.
    pub fn undone_turns(&self) -> Result<Vec<TurnId>> {
        let later = "SELECT 1 FROM edits WHERE edits.turn = turn_entries.turn AND edits.id > last_edit";
        self.tx.column(
            &format!("SELECT turn {STANDING} AND is_undoing = 1 AND NOT EXISTS ({later})"),
            args![self.worktree],
        )
    }

    /// The entries with what a turn threw away in this worktree, newest first.
    pub fn discards(&self) -> Result<Vec<(TurnId, UndoId)>> {
        self.tx.pairs(&format!("SELECT turn, id {STANDING} AND is_undoing = 0 ORDER BY id DESC"), args![self.worktree])
    }
}
