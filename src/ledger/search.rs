//! The questions that are put to the log of edits.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::{AuthorId, Content, Edit, LedgerTx, TurnId, Version};
use crate::{
    base::{AgentName, RepoPath, Result, Time},
    store::{Json, Tx, args},
    weave::EditId,
};

/// How many earlier states of a file are searched for lines that git may have brought.
const MOST_SOURCES: usize = 12;

impl LedgerTx<'_> {
    /// In all worktrees, oldest first.
    pub fn edits_after(&self, after: EditId) -> Result<Vec<Edit>> {
        self.edits("id > ?1 ORDER BY id", args![after])
    }

    pub fn edits_by_after(&self, author: AuthorId, after: EditId, most: usize) -> Result<Vec<Edit>> {
        self.edits("id > ?1 AND author = ?2 LIMIT ?3", args![after, author, most])
    }

    /// Each author that has or may have made an edit, with its latest.
    pub fn latest_edit_of_each(&self) -> Result<Vec<(AuthorId, EditId)>> {
        let sql = "SELECT author, MAX(id) FROM edits WHERE author IS NOT NULL GROUP BY author
            UNION ALL SELECT value, MAX(edits.id) FROM edits, json_each(candidates)
            WHERE author IS NULL AND evidence = 'uncertain' GROUP BY value";
        self.tx.pairs(sql, &[])
    }

    /// Those that some agent made or may have, oldest first. Reverts and restores are among them.
    pub fn agents_edits(&self, since: Time) -> Result<Vec<Edit>> {
        self.edits("(author IS NOT NULL OR evidence = 'uncertain') AND at >= ?1 ORDER BY id", args![since])
    }

    pub fn paths_of_agents(&self) -> Result<Vec<RepoPath>> {
        self.tx.column("SELECT DISTINCT path FROM edits WHERE author IS NOT NULL", &[])
    }

    /// When the oldest file that is certainly an agent's was written.
    pub fn start_of_credit(&self) -> Result<Option<Time>> {
        Ok(self.edits("author IS NOT NULL ORDER BY id LIMIT 1", &[])?.pop().map(|edit| edit.stamp_time()))
    }

    /// These authors' own and all uncertain ones, oldest first.
    pub fn edits_maybe_by(&self, authors: &BTreeSet<AuthorId>) -> Result<Vec<Edit>> {
        let rest =
            "author IN (SELECT value FROM json_each(?1)) OR author IS NULL AND evidence = 'uncertain' ORDER BY id";
        self.edits(rest, args![Json(authors)])
    }

    /// Newest first.
    pub fn latest_edits_by(
        &self,
        author: AuthorId,
        path: &RepoPath,
        ids: RangeInclusive<EditId>,
        most: usize,
    ) -> Result<Vec<Edit>> {
        let rest = "path = ?1 AND author = ?2 AND id BETWEEN ?3 AND ?4 ORDER BY id DESC LIMIT ?5";
        self.edits(rest, args![path, author, ids.start(), ids.end(), most])
    }

    pub fn latest_edits_here(&self, authors: &BTreeSet<AuthorId>, most: usize) -> Result<Vec<Edit>> {
        let rest = "author IN (SELECT value FROM json_each(?1)) AND worktree = ?2 ORDER BY id DESC LIMIT ?3";
        self.edits(rest, args![Json(authors), self.worktree, most])
    }

    /// The last one by these authors, or in one of their turns.
    pub fn last_edit_for(&self, authors: &BTreeSet<AuthorId>) -> Result<Vec<Edit>> {
        let rest = "turn IN (SELECT id FROM turns WHERE author IN (SELECT value FROM json_each(?1)))
            OR author IN (SELECT value FROM json_each(?1)) ORDER BY id DESC LIMIT 1";
        self.edits(rest, args![Json(authors)])
    }

    pub fn edits_of_turn(&self, turn: TurnId) -> Result<Vec<Edit>> {
        self.edits("turn = ?1 ORDER BY id", args![turn])
    }

    pub fn edits_on_top_of(&self, path: &RepoPath, parent: Option<EditId>) -> Result<Vec<Edit>> {
        self.edits("path = ?1 AND parent = ?2", args![path, parent])
    }

    pub fn deletions_of(&self, path: &RepoPath) -> Result<Vec<Edit>> {
        self.edits("path = ?1 AND version IS NULL", args![path])
    }

    pub fn has_uncertain_edit(&self, path: &RepoPath) -> Result<bool> {
        self.tx.exists(
            "SELECT 1 FROM edits WHERE path = ?1 AND author IS NULL AND evidence = 'uncertain' LIMIT 1",
            args![path],
        )
    }

    pub fn was_known_by(&self, path: &RepoPath, edit: EditId) -> Result<bool> {
        self.tx.exists("SELECT 1 FROM edits WHERE path = ?1 AND id <= ?2 LIMIT 1", args![path, edit])
    }

    pub fn first_move_to(&self, path: &RepoPath) -> Result<Option<EditId>> {
        let sql =
            "SELECT MIN(id) FROM edits INDEXED BY edits_moved WHERE path = ?1 AND detail ->> 'moved_from' IS NOT NULL";
        self.tx.one(sql, args![path])
    }

    pub fn earlier_with_same_version(&self, edit: &Edit) -> Result<Option<Edit>> {
        let rest = "path = ?1 AND version = ?2 AND id < ?3 ORDER BY id DESC LIMIT 1";
        Ok(self.edits(rest, args![edit.path, edit.version, edit.id])?.pop())
    }

    /// Of each worktree, the files found deleted since `last` or `stamp`, and those that changed last before. This one's first.
    pub fn heads_that_may_have_gone(&self, last: EditId, stamp: i64) -> Result<Vec<Edit>> {
        let rest = "id IN (SELECT edit FROM heads WHERE version IS NULL AND (edit > ?2 OR stamp >= ?3)
            UNION SELECT * FROM (SELECT edit FROM heads WHERE edit <= ?2 ORDER BY edit DESC LIMIT 500))
            ORDER BY worktree <> ?1, id DESC";
        self.edits(rest, args![self.worktree, last, stamp])
    }

    /// The uncertain edits of a worktree that are later than `after`, oldest first.
    pub fn uncertain_edits(&self, worktree: &str, after: EditId) -> Result<Vec<Edit>> {
        self.edits("evidence = 'uncertain' AND worktree = ?1 AND id > ?2 ORDER BY id", args![worktree, after])
    }

    /// Whether a revert has taken this edit out of the file here, and has not been undone.
    pub fn stands_reverted(&self, path: &RepoPath, edit: EditId) -> Result<bool> {
        let rest = "path = ?1 AND worktree = ?2 AND id > ?3 AND evidence = 'rewrite' ORDER BY id DESC";
        // The states that later restores went back to. What was written on top of each is undone.
        let mut restored = Vec::new();
        for Edit { parent, detail, .. } in self.edits(rest, args![path, self.worktree, edit])? {
            if parent.is_some_and(|parent| restored.contains(&parent)) {
                continue;
            }
            if detail.undoes.is_some_and(|undoing| undoing.edits.contains(&edit)) {
                return Ok(true);
            }
            restored.extend(detail.same_as.or(detail.returns.map(|returning| returning.from)));
        }
        Ok(false)
    }

    /// The latest rename of a file that had this name here, and where it went.
    pub fn last_move_from(&self, path: &RepoPath) -> Result<Option<(EditId, RepoPath)>> {
        let rest = "path = ?1 AND worktree = ?2 AND version IS NULL AND detail ->> 'moved_to' IS NOT NULL ORDER BY id DESC LIMIT 1";
        Ok(self
            .edits(rest, args![path, self.worktree])?
            .pop()
            .and_then(|edit| Some((edit.id, edit.detail.moved_to.as_ref()?.into()))))
    }

    /// The file's latest edits in this worktree that are later than `after`, oldest first.
    pub fn edits_since(&self, path: &RepoPath, after: EditId, most: usize) -> Result<Vec<Edit>> {
        let mut edits = self.edits(
            "path = ?1 AND worktree = ?2 AND id > ?3 ORDER BY id DESC LIMIT ?4",
            args![path, self.worktree, after, most],
        )?;
        edits.reverse();
        Ok(edits)
    }

    /// The file as git left it when it last stopped in a merge into `commit`.
    pub fn merged_version(&self, path: &RepoPath, commit: Option<&str>) -> Result<Option<Content>> {
        let rest = "path = ?1 AND worktree = ?2 AND detail ->> 'merged_onto' = ?3 ORDER BY id DESC LIMIT 1";
        let version = self.edits(rest, args![path, self.worktree, commit])?.pop().and_then(|edit| edit.version);
        version.map(|version| self.load(version)).transpose()
    }

    /// Each agent but `except` that has or may have edited the file, with the first such edit.
    pub fn editors(&self, path: &RepoPath, except: Option<AuthorId>) -> Result<Vec<(AuthorId, EditId)>> {
        let sql = "SELECT author, MIN(id) FROM edits WHERE path = ?1 AND author IS NOT NULL GROUP BY author
            UNION ALL SELECT value, MIN(edits.id) FROM edits, json_each(candidates)
            WHERE edits.path = ?1 AND author IS NULL AND evidence = 'uncertain' GROUP BY value";
        let mut editors: Vec<(AuthorId, EditId)> = self.tx.pairs(sql, args![path])?;
        editors.retain(|(editor, _)| Some(*editor) != except);
        Ok(editors)
    }

    /// The edit that last gave this file the same content, here or else in another worktree.
    /// Content that was written later than `stamp` cannot be what a file of that time came from.
    pub fn same_content(&self, path: &RepoPath, version: Option<Version>, stamp: i64) -> Result<Option<Edit>> {
        let rest = "path = ?1 AND version IS ?2 AND (worktree = ?3 OR stamp <= ?4) ORDER BY id DESC LIMIT 64";
        let mut same = self.edits(rest, args![path, version, self.worktree, stamp])?;
        same.retain(|edit| edit.detail.moved_to.is_none());
        Ok(same.iter().find(|edit| edit.worktree == self.worktree).or(same.first()).cloned())
    }

    /// The names from which a file has come to this one, in this worktree.
    pub fn earlier_names(&self, path: &RepoPath) -> Result<Vec<RepoPath>> {
        const MOST: usize = 4;
        let mut names = vec![path.clone()];
        let rest = "path = ?1 AND worktree = ?2 AND detail ->> 'moved_from' IS NOT NULL ORDER BY id DESC LIMIT 1";
        while let Some(arrival) = self.edits(rest, args![names[names.len() - 1], self.worktree])?.pop()
            && let Some(from) = arrival.detail.moved_from.as_ref().map(RepoPath::from)
            && !names.contains(&from)
            && names.len() <= MOST
        {
            names.push(from);
        }
        Ok(names.split_off(1))
    }

    /// The states at which work on this file was left: the latest in each other worktree, and
    /// those that something other than an agent then changed. `reverted` includes a revert among those.
    pub fn left_states(&self, path: &RepoPath, stamp: i64, reverted: bool) -> Result<Vec<Edit>> {
        let rest = "id IN (SELECT edit FROM heads WHERE worktree IN (SELECT id FROM worktrees) AND path = ?1 AND worktree <> ?2
                           UNION SELECT parent FROM edits WHERE path = ?1 AND (evidence IN ('none', 'git') OR evidence = 'rewrite' AND ?4))
                    AND version IS NOT NULL AND (author IS NOT NULL OR parent IS NOT NULL OR evidence = 'uncertain') AND stamp <= ?3 ORDER BY id DESC LIMIT 200";
        let mut states = self.edits(rest, args![path, self.worktree, stamp, reverted])?;
        // The states that agents left come first, so that a run of hand edits cannot crowd them out.
        states.sort_by_key(|edit| edit.credit.is_nobodys());
        states.truncate(MOST_SOURCES);
        Ok(states)
    }
}

/// The files that the agent has edited, the latest first.
pub fn paths_edited_by(tx: &Tx, agent: &AgentName) -> Result<Vec<RepoPath>> {
    let sql = "SELECT path FROM edits WHERE author IN (SELECT id FROM authors WHERE name = ?1)
        GROUP BY path ORDER BY MAX(id) DESC";
    tx.column(sql, args![agent])
}

/// The worktree of each agent's latest edit.
pub fn latest_worktrees(tx: &Tx) -> Result<BTreeMap<AgentName, String>> {
    let sql = "SELECT name, worktree FROM edits JOIN authors ON authors.id = author
        WHERE edits.id IN (SELECT MAX(id) FROM edits WHERE author IS NOT NULL GROUP BY author) ORDER BY edits.id";
    Ok(tx.pairs(sql, &[])?.into_iter().collect())
}

pub fn other_worktrees_that_changed(tx: &Tx, path: &RepoPath, own: &str) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT worktree FROM edits WHERE path = ?1 AND worktree <> ?2
        AND (parent IS NOT NULL OR evidence <> 'git' AND evidence <> 'none')";
    tx.column(sql, args![path, own])
}

/// Whether the agent has edited anything, or with a `path`, whether it or the person has edited that.
pub fn has_edited(tx: &Tx, agent: &AgentName, path: Option<&RepoPath>, since: Time) -> Result<bool> {
    let sql =
        "SELECT 1 FROM edits LEFT JOIN authors ON authors.id = author WHERE at >= ?2 AND path = COALESCE(?3, path)
        AND (name = ?1 OR path = ?3 AND COALESCE(name, 'human') = 'human')";
    tx.exists(sql, args![agent, since, path])
}

pub fn all_paths(tx: &Tx) -> Result<Vec<RepoPath>> {
    tx.column("SELECT DISTINCT path FROM edits", &[])
}

pub fn latest_worktree_of(tx: &Tx, path: &RepoPath) -> Result<Option<String>> {
    tx.value("SELECT worktree FROM edits WHERE path = ?1 AND author IS NOT NULL ORDER BY id DESC LIMIT 1", args![path])
}
