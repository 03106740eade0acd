//! The human says whose a file's uncertain lines are.

use std::{ffi::OsString, fmt, path::Path};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{AgentName, Code, Error, Result, Time, text},
    context::{Call, Operation, Reply},
    credit::{scan, uncertain},
    ledger::Authors,
    pattern::Pattern,
};

pub struct Settle {
    pub path: OsString,
    /// It takes the edits for which it is a candidate. Without one they all become hand edits.
    pub author: Option<AgentName>,
    /// Later edits stay uncertain, because the person has not seen them.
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

impl Reply for Settled {}

impl fmt::Display for Settled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Settled {}.", text::count(self.edits, "edit"))
    }
}
