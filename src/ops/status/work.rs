//! What the ledger knows of an agent's present work.

use crate::{
    base::{AgentName, RepoPath, Result},
    credit::turns::has_substance,
    ledger::{TurnKind, search, turns},
    store::Tx,
};

const FILES_LISTED: usize = 10;

#[derive(Default)]
pub struct Work {
    /// It is answering a prompt or working on a task. Nothing if it has never had either.
    pub is_in_turn: Option<bool>,
    /// Of the task that it works on, or else of its latest turn.
    pub task_title: Option<String>,
    /// Of its latest prompt that says what to do.
    pub prompt_title: Option<String>,
    pub latest_title: Option<String>,
    /// The latest first.
    pub files: Vec<RepoPath>,
    pub file_count: usize,
}

impl Work {
    pub fn of(tx: &Tx, agent: &AgentName) -> Result<Work> {
        let turns = turns::latest_of(tx, agent)?;
        let bounded = || turns.iter().filter(|turn| matches!(turn.kind, TurnKind::Prompt | TurnKind::Task));
        let files = search::paths_edited_by(tx, agent)?;
        Ok(Work {
            is_in_turn: bounded().next().map(|_| bounded().any(|turn| turn.ended_at.is_none())),
            task_title: bounded()
                .find(|turn| turn.claim.is_some() && turn.ended_at.is_none())
                .map(|turn| turn.title.clone()),
            prompt_title: bounded()
                .find(|turn| turn.kind == TurnKind::Prompt && has_substance(&turn.title))
                .map(|turn| turn.title.clone()),
            latest_title: turns.iter().map(|turn| turn.title.clone()).find(|title| !title.is_empty()),
            file_count: files.len(),
            files: files.into_iter().take(FILES_LISTED).collect(),
        })
    }
}
