//! The human says whose a file's uncertain lines are.

use std::{ffi::OsString, fmt, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Code, Error, Result, Time, text},
    context::{
        Call, Operation, Reply,
        argument::{Moment, Optional, Word},
    },
    credit::{scan, uncertain},
    ledger::Authors,
    pattern::Pattern,
};

#[derive(Deserialize, JsonSchema)]
pub struct Settle {
    #[serde(with = "Word")]
    pub path: OsString,
    /// The agent that wrote the lines. Without one they are hand edits
    #[serde(default, with = "Optional")]
    pub author: Option<AgentName>,
    /// Only edits up to this time, such as the latest `at` that `blame` showed
    #[serde(default, with = "Moment")]
    pub until: Option<Time>,
}

#[derive(Serialize, JsonSchema)]
pub struct Settled {
    pub edits: usize,
}

impl Operation for Settle {
    type Reply = Settled;

    fn run(&mut self, call: &mut Call) -> Result<Settled> {
        if !call.agent.is_human() {
            return Err(Error::new(
                Code::NotYours,
                "only the human settles lines for others",
                "Claim your own with record_changes.",
            ));
        }
        let path = call.project.repo()?.locate(&call.folder, Path::new(&self.path))?;
        scan::scan(&call.project, &[Pattern::file(&path)], |ledger| {
            let authors = Authors::load(ledger.tx)?;
            let in_file = ledger.weave_of(&path)?.edits();
            let mut edits = 0;
            for mut edit in
                ledger.uncertain_edits(&ledger.worktree, 0)?.into_iter().filter(|edit| in_file.contains(&edit.id))
            {
                let author = edit.credit.candidates.iter().copied().find(|id| authors.name(*id) == self.author);
                if (author.is_some() || self.author.is_none()) && self.until.is_none_or(|until| edit.at <= until) {
                    uncertain::settle(ledger, &mut edit, author, "")?;
                    edits += 1;
                }
            }
            Ok(Settled { edits })
        })
    }
}

impl Reply for Settled {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Settled {}.", text::count(self.edits, "edit"))
    }
}
