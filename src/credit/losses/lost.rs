//! What was lost, and how.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, RepoPath, text},
    ledger::{AuthorId, Detail, SavedFile, Told, UndoId, Version},
    weave::EditId,
};

/// What one change took from one file.
#[derive(Clone)]
pub struct LostWork {
    pub path: RepoPath,
    pub edit_before: EditId,
    /// Nothing where the work was to delete the file.
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// `before` without the lost work.
    pub base: Option<Version>,
    /// The human stands for hand edits.
    pub authors: BTreeSet<AgentName>,
    /// Those of them who did not do it themselves, as far as can be told.
    pub victims: BTreeSet<AgentName>,
    pub cause: LossCause,
}

/// Who took the work away, and how.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LossCause {
    pub way: Way,
    /// Nobody, if it happened outside any agent's call.
    pub agents: BTreeSet<AgentName>,
    /// The agent that replaced the lines knowingly. `gc` drops such an entry in time.
    pub routine_for: Option<AuthorId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Way {
    /// With an edit that named the lines, so its agent has seen them.
    Replaced,
    Overwritten,
    /// While the agents' calls ran, and perhaps not by them.
    Unknown,
    /// Lines much like them are there, so nobody is told.
    Reworded,
    /// It was committed, and the commit was taken off the branch.
    Reset,
    Stashed,
    WorktreeRemoved,
}

impl LostWork {
    pub(super) fn as_saved(&self) -> SavedFile {
        let mut told = self.victims.clone();
        if self.cause.is_offered_to_human() && !told.is_empty() {
            told.insert(AgentName::human());
        }
        SavedFile {
            entry: UndoId(0),
            path: self.path.clone(),
            edit_before: Some(self.edit_before),
            before: self.before,
            after: self.after,
            detail: Detail::default(),
            base: self.base,
            told: Some(Told(told)),
            is_back: false,
        }
    }
}

impl LossCause {
    /// The end of a sentence about some work.
    pub(super) fn what_happened(&self) -> String {
        let agents = text::list(&self.agents);
        match self.way {
            Way::WorktreeRemoved if self.agents.is_empty() => "went with a worktree that was removed".to_owned(),
            Way::WorktreeRemoved => format!("went with a worktree that was removed during a call of {agents}"),
            Way::Stashed if self.agents.is_empty() => "was put in git's stash by the user".to_owned(),
            Way::Stashed => format!("was put in git's stash during a call of {agents}"),
            Way::Reworded => "was reworded, or gave way to like lines".to_owned(),
            Way::Reset => "went with a commit that was reset away".to_owned(),
            _ if self.agents.is_empty() => "was wiped by the user, or by a tool outside any agent's call".to_owned(),
            Way::Unknown => format!("was wiped during a call of {agents}"),
            Way::Replaced => format!("was replaced by {agents}"),
            Way::Overwritten => format!("was wiped by {agents}"),
        }
    }

    /// What the person threw away, or may have, is theirs to bring back. So is the work of a removed worktree, whose agents
    /// have mostly ended.
    pub(super) fn is_offered_to_human(&self) -> bool {
        matches!(self.way, Way::WorktreeRemoved | Way::Unknown) || self.agents.is_empty() && self.way != Way::Stashed
    }
}
