//! `diff`: one agent's work as a patch against the files as they are. It is its revert, reversed.

use std::fmt;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{patch, patch::FileChange, revert::subject::Subject};
use crate::{
    base::{AgentName, Result, Time},
    context::{
        Call, Operation, Reply,
        argument::{Moment, Optional},
    },
    credit::work::Selection,
    ops::{TurnChoice, worktrees::Place},
    weave::{ConflictKind, Strategy},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Diff {
    /// Whose work
    #[serde(rename = "author", with = "Optional")]
    pub agent: Option<AgentName>,
    /// A turn's or a task's id, or last
    #[serde(with = "Optional")]
    pub turn: Option<TurnChoice>,
    /// How long ago, such as 2h, or a time
    #[serde(with = "Moment")]
    pub since: Option<Time>,
    /// The same
    #[serde(with = "Moment")]
    pub until: Option<Time>,
    /// Also the edits that may be the agent's
    pub include_uncertain: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Patch {
    pub agent: AgentName,
    /// Whose files the patch is against.
    #[serde(flatten)]
    pub place: Place,
    pub files: Vec<FileChange>,
    pub patch: String,
    pub warnings: Vec<String>,
    /// The patch to the byte, which JSON cannot carry for a file that is not UTF-8.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Operation for Diff {
    type Reply = Patch;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Patch> {
        let is_named_turn = matches!(self.turn, Some(TurnChoice::Turn(_) | TurnChoice::Task(_)));
        let caller = Some(call.agent.name.clone()).filter(|name| !name.is_human() && !is_named_turn);
        let mut subject = Subject::of(call, self.agent.clone().or(caller), self.turn)?;
        let Self { since, until, include_uncertain, .. } = *self;
        subject.selection = Selection { since, until, include_uncertain, ..subject.selection };
        let agent = subject.agent.clone();
        let here = subject.plan(call, Strategy::Skip)?;
        let mut others = subject.plans_elsewhere(call)?;
        let mut warnings = Vec::new();
        let (place, plan) = if here.change.files.is_empty() && !others.is_empty() {
            warnings.push(format!("This is against the files of the worktree {}.", others[0].0));
            others.remove(0)
        } else {
            (Place::of(call.project.repo()?)?, here)
        };
        for (other, _) in &others {
            warnings.push(format!("The worktree {other} has such work too: `{}`.", subject.command_in(other, "diff")));
        }
        let (mut files, mut bytes) = (Vec::new(), Vec::new());
        for file in plan.change.files.iter().filter(|file| file.changes_something()) {
            bytes.extend(patch::of_file(file.final_path(), &file.path, file.after.as_ref(), file.before.as_ref()).0);
            files.push(FileChange::of(file.final_path(), &file.path, file.after.as_ref(), file.before.as_ref(), false));
        }
        let entangled = plan.change.files.iter().flat_map(|file| &file.conflicts).map(|conflict| match conflict.kind {
            ConflictKind::TooLarge => format!("{} is left out: {}.", conflict.path, conflict.other_text),
            _ => format!("{}:{} is left out: another's work is built on it.", conflict.path, conflict.line),
        });
        let uncertain = plan
            .uncertain
            .iter()
            .map(|path| format!("{path} has edits that may be {agent}'s. --include-uncertain shows them."));
        Ok(Patch {
            warnings: warnings.into_iter().chain(entangled).chain(uncertain).collect(),
            place,
            agent,
            files,
            patch: bytes.to_str_lossy().into_owned(),
            bytes,
        })
    }
}

impl Reply for Patch {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.patch.replace("\r\n", "\n"))
    }
}
