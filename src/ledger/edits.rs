//! The log of edits. A row's content never changes. Its credit can, while that is in doubt.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{AuthorId, Claimant, LedgerTx, Version};
use crate::{
    base::{Error, RepoPath, Result, Time, path::StoredPath},
    git::ObjectId,
    ledger::TurnId,
    store::{Value, args, stored_as, stored_as_json, stored_as_word, table},
    weave::{EditId, Hunk, Return, Rules, Strategy},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The file as first seen, or changed by a person or something unknown.
    #[default]
    None,
    /// An edit tool's hooks.
    Tool,
    Record,
    Reservation,
    Command,
    Uncertain,
    Git,
    /// A revert or a restore by tagout itself.
    Rewrite,
}

stored_as_word!(Evidence);

#[derive(Clone, Debug, Default)]
pub struct Credit {
    pub author: Option<AuthorId>,
    pub evidence: Evidence,
    /// Those who may have made an uncertain edit.
    pub candidates: Vec<AuthorId>,
    pub reason: String,
    pub task: String,
}

impl Credit {
    pub fn of_git() -> Self {
        Self { evidence: Evidence::Git, ..Self::default() }
    }

    pub fn is_uncertain(&self) -> bool {
        self.evidence == Evidence::Uncertain
    }

    pub fn is_from_elsewhere(&self) -> bool {
        self.author.is_some_and(|author| author < 0)
    }

    pub fn is_nobodys(&self) -> bool {
        self.author.is_none() && !self.is_uncertain()
    }

    pub fn likely(&self) -> Option<AuthorId> {
        self.author.or(if let [only] = self.candidates[..] { Some(only) } else { None })
    }

    /// Whether this agent made the edit, or may have.
    pub fn may_be_by(&self, author: AuthorId) -> bool {
        self.author == Some(author) || self.candidates.contains(&author)
    }
}

/// What building the weave needs to know beyond the content.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    /// Lines at the start and at the end that the edit tool did not touch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untouched: Option<(usize, usize)>,
    /// That edit's content came back, and its authors with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as: Option<EditId>,
    /// States of the file from which git may have brought lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<EditId>,
    /// The file came from this path, where the parent edit is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<StoredPath>,
    /// The file went to this path, with its history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<StoredPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<Undoing>,
    /// A restore merged lines of an earlier state into the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returns: Option<Returning>,
    /// It brings back work of these edits, which had been reverted, or committed and then taken back. That is this edit's to commit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<EditId>,
    /// The calls that may have made an uncertain edit.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claimants: Vec<Claimant>,
    /// It is uncertain and moves nothing but white space, so nobody is asked about it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_spacing: bool,
    /// What was checked out when the file was last seen before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_before: Option<ObjectId>,
    /// Git wrote this while it merged into that commit, so nothing in it is anyone's uncommitted work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_onto: Option<ObjectId>,
    /// The authors who need no news of it: it came from their own command, or they got a notice that it changed their lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub told: Vec<AuthorId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undoing {
    /// Sorted.
    pub edits: Vec<EditId>,
    /// Their hunks that stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spared: Vec<Hunk>,
    pub strategy: Strategy,
    /// The edits whose lines it brings back, and that were never committed. The other lines are the revert's to commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resumes: Vec<EditId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Returning {
    pub from: EditId,
    pub lines: Vec<Return>,
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub id: EditId,
    pub worktree: String,
    pub path: RepoPath,
    /// The edit whose version this one changed.
    pub parent: Option<EditId>,
    pub version: Option<Version>,
    pub credit: Credit,
    /// It follows from the credit, so an edit with no likely author has none.
    pub turn: Option<TurnId>,
    pub at: Time,
    /// When the file changed, by the file system's clock.
    pub stamp: i64,
    pub detail: Detail,
    pub rules: Rules,
}

table!(Edit in "edits" { id, worktree, path, parent, version, turn, at, stamp, detail, rules } nested { credit: Credit });
table!(Credit { author, evidence, candidates, reason, task });
stored_as_json!(Detail);
stored_as!(Rules, Int, |rules| *rules as i64, |n| [Rules::Format2, Rules::Format3]
    .into_iter()
    .find(|it| *it as i64 == n));

impl LedgerTx<'_> {
    /// `rest` is the statement from its condition on.
    pub(super) fn edits(&self, rest: &str, args: &[Value]) -> Result<Vec<Edit>> {
        self.tx.select(rest, args)
    }

    pub fn edit(&self, id: EditId) -> Result<Option<Edit>> {
        Ok(self.edits("id = ?1", args![id])?.pop())
    }

    pub fn last_edit(&self) -> Result<EditId> {
        self.tx.one("SELECT COALESCE(MAX(id), 0) FROM edits", &[])
    }

    /// An edit of this worktree, yet to be appended.
    pub fn draft_edit(
        &self,
        path: &RepoPath,
        parent: Option<EditId>,
        version: Option<Version>,
        credit: Credit,
        stamp: i64,
    ) -> Edit {
        Edit {
            id: 0,
            worktree: self.worktree.clone(),
            path: path.clone(),
            parent,
            version,
            credit,
            turn: None,
            at: self.tx.now,
            stamp,
            detail: Detail::default(),
            rules: Rules::LATEST,
        }
    }

    /// Appends the edit, whose content is saved already, and makes it the file's head.
    pub fn append(&self, edit: &mut Edit, signature: Option<String>) -> Result<EditId> {
        if edit.turn.is_none() {
            edit.turn = self.find_or_begin_turn(edit, EditId::MAX)?;
        }
        edit.id = self.tx.insert(edit).run_for_id()?;
        self.set_head(edit, signature)?;
        Ok(edit.id)
    }

    /// Gives a stored edit another credit, and stores its detail as it is now.
    pub fn set_credit(&self, edit: &mut Edit, credit: Credit) -> Result<()> {
        self.drop_review_counts(&edit.path)?;
        // The weave reads an agent's edit in another way than one that is nobody's.
        if credit.is_nobodys() != edit.credit.is_nobodys() {
            let sql = "DELETE FROM weaves WHERE edit IN (SELECT id FROM edits WHERE path = ?1 AND id >= ?2)";
            self.tx.execute(sql, args![edit.path, edit.id])?;
        }
        let is_same_author = credit.likely() == edit.credit.likely();
        edit.credit = credit;
        if !is_same_author {
            edit.turn = self.find_or_begin_turn(edit, edit.id)?;
        }
        let sql = "UPDATE edits SET author = ?2, evidence = ?3, candidates = ?4, reason = ?5, task = ?6, detail = ?7, turn = ?8
            WHERE id = ?1";
        let Credit { author, evidence, candidates, reason, task } = &edit.credit;
        self.tx.execute(sql, args![edit.id, author, evidence, candidates, reason, task, edit.detail, edit.turn])?;
        Ok(())
    }

    /// Stores [`Detail::repeats`] for the latest edit of a file.
    pub fn set_repeats(&self, edit: &mut Edit, repeats: Vec<EditId>) -> Result<()> {
        edit.detail.repeats = repeats;
        self.tx.execute("DELETE FROM weaves WHERE edit = ?1", args![edit.id])?;
        self.store_detail(edit)
    }

    pub fn store_detail(&self, edit: &Edit) -> Result<()> {
        self.tx.execute("UPDATE edits SET detail = ?2 WHERE id = ?1", args![edit.id, edit.detail])
    }

    /// The text of the file before and after a run of edits. It is empty where the file is missing or is no text.
    pub fn texts_around(&self, first: &Edit, last: &Edit) -> Result<[Bytes; 2]> {
        let load = |version: Option<Version>| {
            Ok::<_, Error>(self.load_woven(version.filter(|version| version.is_text()))?.unwrap_or_default())
        };
        Ok([load(self.parent_of(first)?.and_then(|parent| parent.version))?, load(last.version)?])
    }

    pub fn parent_of(&self, edit: &Edit) -> Result<Option<Edit>> {
        match edit.parent {
            Some(parent) => self.edit(parent),
            None => Ok(None),
        }
    }
}

impl Edit {
    /// When the file changed, which may be long before that was recorded.
    pub fn stamp_time(&self) -> Time {
        self.at.min(Time::of_stamp(self.stamp))
    }
}
