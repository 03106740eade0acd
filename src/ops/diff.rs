//! `diff`: an agent's work as a patch against the files as they are. It is its revert, reversed.

use std::{collections::BTreeSet, ffi::OsString, fmt};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{patch, patch::FileChange, revert::subject::Subject};
use crate::{
    base::{AgentName, Result, Time, text},
    context::{
        Call, Operation, Reply,
        argument::{Moment, Optional, Words},
        patterns,
    },
    credit::{history, work::Selection},
    ledger::{Authors, LedgerTx},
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
    /// Only these
    #[serde(with = "Words")]
    pub paths: Vec<OsString>,
}

#[derive(Serialize, JsonSchema)]
pub struct Patch {
    /// Null where it is everyone's.
    pub agent: Option<AgentName>,
    /// Then, the files of each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub authors: Vec<AuthorFiles>,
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

#[derive(Serialize, JsonSchema)]
pub struct AuthorFiles {
    pub agent: AgentName,
    pub files: Vec<FileChange>,
}

impl Operation for Diff {
    type Reply = Patch;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Patch> {
        let is_named_turn = matches!(self.turn, Some(TurnChoice::Turn(_) | TurnChoice::Task(_)));
        let caller = Some(call.agent.name.clone()).filter(|name| !name.is_human() && !is_named_turn);
        match self.agent.clone().or(caller) {
            None if self.turn.is_none() => self.of_everyone(call),
            agent => self.of(call, Subject::of(call, agent, self.turn)?),
        }
    }
}

impl Diff {
    fn of_everyone(&self, call: &Call) -> Result<Patch> {
        let repo = call.project.repo()?;
        patterns::check_matching(repo, &patterns::resolve_all(call, &self.paths)?)?;
        history::scan_open_windows(&call.project)?;
        let authors = LedgerTx::open(repo, |ledger| Authors::load(ledger.tx))?;
        let (files, patch, warnings, bytes) = Default::default();
        let mut all =
            Patch { agent: None, authors: Vec::new(), place: Place::of(repo)?, files, patch, warnings, bytes };
        for agent in BTreeSet::from_iter(authors.ids().filter_map(|id| authors.lineage(id).pop())) {
            let own = self.of(call, Subject::all_of(agent.clone()))?;
            all.warnings.extend(own.warnings);
            if !own.files.is_empty() {
                all.bytes.extend(format!("# {agent}\n").bytes().chain(own.bytes));
                all.authors.push(AuthorFiles { agent, files: own.files });
            }
        }
        Ok(Patch { patch: all.bytes.to_str_lossy().into_owned(), ..all })
    }

    fn of(&self, call: &Call, mut subject: Subject) -> Result<Patch> {
        let (Self { since, until, include_uncertain, .. }, paths) = (self, patterns::resolve_all(call, &self.paths)?);
        subject.selection = Selection {
            since: *since,
            until: *until,
            include_uncertain: *include_uncertain,
            paths,
            ..subject.selection
        };
        let agent = subject.agent.clone();
        let here = subject.plan(call, Strategy::Skip)?;
        let mut others = subject.plans_elsewhere(call)?;
        let case = call.project.repo()?.case;
        others.retain_mut(|(_, plan)| {
            plan.change.files.retain(|file| subject.selection.covers(&file.path, case));
            !plan.change.files.is_empty()
        });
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
            agent: Some(agent.clone()),
            authors: Vec::new(),
            files,
            patch: bytes.to_str_lossy().into_owned(),
            bytes,
        })
    }
}

impl Patch {
    /// A line for each file.
    pub fn summary(&self) -> String {
        let own = self.agent.iter().map(|agent| (agent, &self.files));
        let mut summary = String::new();
        for (agent, files) in own.chain(self.authors.iter().map(|it| (&it.agent, &it.files))) {
            let [added, removed] =
                files.iter().fold([0, 0], |[added, removed], file| [added + file.added, removed + file.removed]);
            summary += &format!("{agent}: +{added} -{removed} in {}\n", text::count(files.len(), "file"));
            summary.extend(
                files
                    .iter()
                    .map(|file| format!("  {} {} (+{} -{})\n", file.action, file.path, file.added, file.removed)),
            );
        }
        summary
    }
}

impl Reply for Patch {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.patch.replace("\r\n", "\n"))
    }
}
