//! Turns: the units of work that edits belong to.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AuthorId, Cause, Edit, LedgerTx};
use crate::{
    base::{AgentName, LeaseId, Result, Time, id::numbered_id},
    ledger::Window,
    store::{Json, Tx, args, stored_as, stored_as_json, stored_as_word, table},
    weave::EditId,
};

numbered_id!(TurnId, "turn");
stored_as!(TurnId, Int, |id| id.0, |n| Some(TurnId(n)));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnKind {
    Prompt,
    Task,
    Reservation,
    // A run of edits with one reason, where none of the others applies.
    Edits,
}

stored_as_word!(TurnKind);

/// One attempt at a task of the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskClaim {
    pub task: i64,
    /// A replaced coordination store numbers its tasks anew, so this is part of the task's identity.
    pub pushed_at: i64,
    pub lease: i64,
}

stored_as_json!(TaskClaim);

impl TaskClaim {
    pub fn is_same_task(&self, other: &TaskClaim) -> bool {
        (self.task, self.pushed_at) == (other.task, other.pushed_at)
    }
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub id: TurnId,
    pub author: AuthorId,
    pub kind: TurnKind,
    pub title: String,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub claim: Option<TaskClaim>,
    /// Its task failed, or was taken from its worker.
    pub is_failed: bool,
}

table!(Turn in "turns" { id, author, kind, title, started_at, ended_at, claim, is_failed });

/// Every attempt at the task that has this number now, oldest first.
pub fn of_task(tx: &Tx, task: i64) -> Result<Vec<Turn>> {
    let mut turns = tx.select::<Turn>("claim IS NOT NULL AND claim ->> 'task' = ?1 ORDER BY id", args![task])?;
    let latest = turns.last().and_then(|turn| turn.claim);
    turns.retain(|turn| turn.claim.zip(latest).is_some_and(|(own, latest)| own.is_same_task(&latest)));
    Ok(turns)
}

pub fn has_tasks(tx: &Tx) -> Result<bool> {
    tx.exists("SELECT 1 FROM turns WHERE claim IS NOT NULL LIMIT 1", &[])
}

pub fn of_open_tasks(tx: &Tx) -> Result<Vec<Turn>> {
    tx.select("kind = 'task' AND ended_at IS NULL", &[])
}

pub fn of_lease(tx: &Tx, lease: LeaseId) -> Result<Option<Turn>> {
    Ok(tx
        .select("id = (SELECT MAX(id) FROM turns WHERE claim IS NOT NULL AND claim ->> 'lease' = ?1)", args![lease])?
        .pop())
}

/// Its tasks that have failed, and still take its edits.
pub fn failed_unawares(tx: &Tx, agent: &AgentName) -> Result<Vec<Turn>> {
    tx.select(
        "is_failed = 1 AND until_edit IS NULL AND author IN (SELECT id FROM authors WHERE name = ?1)",
        args![agent],
    )
}

/// Newest first.
pub fn latest_of(tx: &Tx, agent: &AgentName) -> Result<Vec<Turn>> {
    tx.select("author IN (SELECT id FROM authors WHERE name = ?1) ORDER BY id DESC LIMIT 20", args![agent])
}

/// Whether it is answering a prompt or working on a task.
pub fn is_in_one(tx: &Tx, agent: &AgentName) -> Result<bool> {
    let sql = "SELECT 1 FROM turns WHERE kind IN ('prompt', 'task') AND ended_at IS NULL
        AND author IN (SELECT id FROM authors WHERE name = ?1)";
    tx.exists(sql, args![agent])
}

impl LedgerTx<'_> {
    /// Newest first. With `authors`, only those in which one of them had a part.
    pub fn turns_before(&self, before: i64, authors: Option<BTreeSet<AuthorId>>, most: usize) -> Result<Vec<Turn>> {
        // A turn that only its edits made is gone once they are all credited elsewhere.
        let is_listed =
            "id < ?1 AND (kind IN ('prompt', 'task') OR EXISTS (SELECT 1 FROM edits WHERE turn = turns.id))";
        let Some(authors) = authors else {
            return self.tx.select(&format!("{is_listed} ORDER BY id DESC LIMIT ?2"), args![before, most]);
        };
        let theirs = "SELECT id FROM turns WHERE author IN (SELECT value FROM json_each(?3))
            UNION SELECT turn FROM edits WHERE author IN (SELECT value FROM json_each(?3))";
        let rest = format!("id IN ({theirs}) AND {is_listed} ORDER BY id DESC LIMIT ?2");
        self.tx.select(&rest, args![before, most, Json(&authors)])
    }

    pub fn commits_of_turn(&self, turn: TurnId) -> Result<Vec<String>> {
        self.tx.column("SELECT object FROM turn_commits WHERE turn = ?1 ORDER BY rowid", args![turn])
    }

    pub fn turn(&self, id: TurnId) -> Result<Option<Turn>> {
        Ok(self.tx.select::<Turn>("id = ?1", args![id])?.pop())
    }

    /// The author's later edits belong to the new turn.
    pub fn begin_turn(
        &self,
        author: AuthorId,
        kind: TurnKind,
        title: &str,
        claim: Option<TaskClaim>,
    ) -> Result<TurnId> {
        self.insert_turn(author, kind, title, claim, self.tx.now)
    }

    fn insert_turn(
        &self,
        author: AuthorId,
        kind: TurnKind,
        title: &str,
        claim: Option<TaskClaim>,
        started_at: Time,
    ) -> Result<TurnId> {
        let turn = Turn {
            id: TurnId(0),
            author,
            kind,
            title: title.to_owned(),
            started_at,
            ended_at: None,
            claim,
            is_failed: false,
        };
        self.tx.insert(&turn).with("after_edit", self.last_edit()?).run_for_id()
    }

    /// A prompt's turn still takes the edits that come before the next prompt, such as a slow sub-agent's.
    pub fn end_prompt_turn(&self, agent: &AgentName) -> Result<()> {
        let sql = "UPDATE turns SET ended_at = ?2 WHERE ended_at IS NULL AND kind IN ('prompt', 'edits')
            AND author IN (SELECT id FROM authors WHERE name = ?1)";
        self.tx.execute(sql, args![agent, self.tx.now])
    }

    /// Its worker may not have heard yet, so it goes on taking that worker's edits.
    pub fn fail_task_turn(&self, id: TurnId) -> Result<()> {
        self.tx.execute(
            "UPDATE turns SET ended_at = COALESCE(ended_at, ?2), is_failed = 1 WHERE id = ?1",
            args![id, self.tx.now],
        )
    }

    pub fn end_task_turn(&self, id: TurnId, is_failed: bool) -> Result<()> {
        let sql = "UPDATE turns SET ended_at = COALESCE(ended_at, ?2), until_edit = ?3, is_failed = ?4 WHERE id = ?1";
        self.tx.execute(sql, args![id, self.tx.now, self.last_edit()?, is_failed])
    }

    /// The task or else the prompt that the author, or the nearest of its ancestors, worked on at this edit.
    pub fn turn_at(&self, author: AuthorId, edit: EditId) -> Result<Option<TurnId>> {
        let sql = "SELECT COALESCE(
                (SELECT id FROM turns WHERE author = ?1 AND kind = 'task' AND after_edit < ?2
                    AND (until_edit IS NULL OR until_edit >= ?2) ORDER BY id DESC LIMIT 1),
                (SELECT id FROM turns WHERE author = ?1 AND kind = 'prompt' AND after_edit < ?2 ORDER BY id DESC LIMIT 1)
            ), parent FROM authors WHERE id = ?1";
        let mut next = Some(author);
        while let Some(author) = next {
            let found: Option<(Option<TurnId>, Option<AuthorId>)> =
                self.tx.first(sql, args![author, edit], |row| Ok((row.take()?, row.take()?)))?;
            match found {
                Some((Some(turn), _)) => return Ok(Some(turn)),
                Some((None, parent)) => next = parent,
                None => break,
            }
        }
        Ok(None)
    }

    /// The turn of an edit with its present credit. One is begun if none fits. `id` is past all others for a new edit.
    pub(super) fn find_or_begin_turn(&self, edit: &Edit, id: EditId) -> Result<Option<TurnId>> {
        let Some(author) = edit.credit.likely() else { return Ok(None) };
        if let Some(turn) = self.turn_at(author, id)? {
            return Ok(Some(turn));
        }
        let is_own = |window: &Window| matches!(window.cause, Cause::Reservation { .. }) && window.author == author;
        if let Some(window) = self.windows_on(&edit.path)?.into_iter().rfind(is_own) {
            // The patterns of one request open their windows at the same moment.
            let rest = "author = ?1 AND kind = 'reservation' AND started_at = ?2";
            return Ok(Some(match self.tx.select::<Turn>(rest, args![author, window.opened_at])?.pop() {
                Some(turn) => turn.id,
                None => self.insert_turn(author, TurnKind::Reservation, &window.reason, None, window.opened_at)?,
            }));
        }
        let title = &edit.credit.reason;
        let latest = self.tx.select::<Turn>("id = (SELECT MAX(id) FROM turns WHERE author = ?1)", args![author])?.pop();
        match latest {
            Some(turn) if turn.kind == TurnKind::Edits && turn.ended_at.is_none() && turn.title == *title => {
                Ok(Some(turn.id))
            }
            _ => self.insert_turn(author, TurnKind::Edits, title, None, edit.at).map(Some),
        }
    }

    /// The failed attempts at tasks whose lines these agents' commits leave out: all but those at a
    /// task that one of them has taken up since.
    pub fn turns_left_behind(&self, family: &BTreeSet<AuthorId>) -> Result<Vec<Turn>> {
        let rest = "is_failed = 1 AND EXISTS (SELECT 1 FROM edits WHERE turn = turns.id)";
        let mut left = Vec::new();
        for turn in self.tx.select::<Turn>(rest, &[])? {
            let Some(claim) = turn.claim else { continue };
            let is_taken_up = |later: &Turn| {
                later.id > turn.id
                    && !later.is_failed
                    && family.contains(&later.author)
                    && later.claim.is_some_and(|it| it.is_same_task(&claim))
            };
            if !of_task(self.tx, claim.task)?.iter().any(is_taken_up) {
                left.push(turn);
            }
        }
        Ok(left)
    }

    pub fn note_turn_commit(&self, turn: TurnId, commit: &str) -> Result<()> {
        let sql = "INSERT INTO turn_commits (turn, object) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        self.tx.execute(sql, args![turn, commit])
    }

    pub fn note_amended(&self, old: &str, new: &str) -> Result<()> {
        self.tx.execute("UPDATE OR REPLACE turn_commits SET object = ?2 WHERE object = ?1", args![old, new])
    }
}
