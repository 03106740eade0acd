//! Who made each commit and stash entry.

use super::{AuthorId, LedgerTx};
use crate::{
    base::Result,
    git::ObjectId,
    store::{args, table},
    weave::EditId,
};

pub struct Made {
    pub object: ObjectId,
    pub is_stash: bool,
    /// Nothing for the human.
    pub author: Option<AuthorId>,
}

table!(Made in "makers" { object, is_stash, author });

impl LedgerTx<'_> {
    /// The first note stands: git's own hook knows the maker better than a command that ends later.
    pub fn note_maker(&self, made: &Made) -> Result<()> {
        if let (Some(author), false) = (made.author, made.is_stash)
            && self.made(&made.object)?.is_none()
            && let Some(turn) = self.turn_at(author, EditId::MAX)?
        {
            self.note_turn_commit(turn, &made.object)?;
        }

        self.tx.insert(made).with("worktree", &self.worktree).with("at", self.tx.now).run_with("ON CONFLICT DO NOTHING")
    }

    pub fn made(&self, object: &str) -> Result<Option<Made>> {
        Ok(self.tx.select("object = ?1", args![object])?.pop())
    }

    /// The latest commits, newest first, of one worktree or of all.
    pub fn commits_made(&self, worktree: Option<&str>, most: usize) -> Result<Vec<Made>> {
        self.tx.select(
            "is_stash = 0 AND (?1 IS NULL OR worktree = ?1) ORDER BY rowid DESC LIMIT ?2",
            args![worktree, most],
        )
    }
}
