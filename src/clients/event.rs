//! What a hook is told, and what it answers, in the same words for every client.

use std::{ops::RangeInclusive, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::Session;
use crate::base::{AgentName, id::digest};

pub struct Event {
    pub session: Session,
    /// Where the session is now.
    pub folder: PathBuf,
    /// Where it started, if the client says. It may since have left that repository.
    pub home: Option<PathBuf>,
    pub moment: Moment,
    /// Whether the model is shown the context in an answer to this event.
    pub shows_context: bool,
}

impl Event {
    /// The same for each hook that one event of a session is sent to.
    pub fn key(&self) -> String {
        let about = match &self.moment {
            Moment::Prompt(text) | Moment::Declined(text) | Moment::Delegates(text) | Moment::DelegateStops(text) => {
                text
            }
            Moment::Before(call) | Moment::After(call) | Moment::Failed(call) => &call.id,
            Moment::Start | Moment::Stop | Moment::Rest | Moment::End => "",
        };
        digest(&format!("{:?} {about}", std::mem::discriminant(&self.moment)))
    }
}

pub enum Moment {
    /// A session or a sub-agent starts or resumes, or its context is compacted.
    Start,
    Prompt(String),
    Before(ToolCall),
    After(ToolCall),
    Failed(ToolCall),
    /// The user has not let the command with this id run.
    Declined(String),
    /// The session starts a sub-agent with this call, in a client that does not say which session that will be.
    Delegates(String),
    /// The sub-agent of this call has stopped.
    DelegateStops(String),
    /// A turn ends. A sub-agent has only one.
    Stop,
    /// The same, and the client says that nothing goes on in the background.
    Rest,
    End,
}

pub struct ToolCall {
    /// The same before and after.
    pub id: String,
    pub tool: ToolUse,
    /// The shell command that the client turned into this call, and that gets no after.
    pub replaces: Option<String>,
    /// How long it ran, without the wait for approval. Only some clients say.
    pub duration: Option<Duration>,
    /// It goes on after the client has reported its end.
    pub is_background: bool,
    /// What a command has printed.
    pub output: String,
    /// Whether it exited with an error. Not every client says.
    pub has_failed: Option<bool>,
    /// The call that started the sub-agent which makes this one.
    pub delegated_by: Option<String>,
}

impl ToolCall {
    pub fn new(id: String, tool: ToolUse) -> Self {
        Self {
            id,
            tool,
            replaces: None,
            duration: None,
            is_background: false,
            output: String::new(),
            has_failed: None,
            delegated_by: None,
        }
    }
}

pub enum ToolUse {
    Edit(Vec<FileEdit>),
    Command {
        text: String,
        folder: Option<PathBuf>,
    },
    Read {
        path: PathBuf,
        lines: RangeInclusive<usize>,
    },
    /// It looks like an edit, and its arguments are not understood. `paths` are those that it seems to name.
    UnknownEdit {
        name: String,
        paths: Vec<PathBuf>,
    },
    /// One of tagout's own MCP tools.
    Tagout,
    Other,
}

pub struct FileEdit {
    pub path: PathBuf,
    pub change: EditStep,
}

#[derive(Clone, Debug, Hash, PartialEq, Serialize, Deserialize)]
pub enum EditStep {
    Replace { old: String, new: String, all: bool },
    Write(String),
    Delete,
    Unknown,
}

impl EditStep {
    pub fn of_patch(hunks: Vec<(String, String)>) -> Vec<EditStep> {
        // A hunk with no old text does not say where it goes.
        if hunks.is_empty() || hunks.iter().any(|(old, _)| old.is_empty()) {
            return vec![EditStep::Unknown];
        }
        hunks.into_iter().map(|(old, new)| EditStep::Replace { old, new, all: false }).collect()
    }
}

/// There is no way to say yes: a call that is not denied is left to the user's own settings.
#[derive(Default)]
pub struct Decision {
    pub denial: Option<String>,
    /// For the model.
    pub context: Option<String>,
    /// For the user: tagout could not do its job.
    pub warning: Option<String>,
    /// Who is about to call one of tagout's tools, for a client that has to pass that on.
    pub caller: Option<AgentName>,
}
