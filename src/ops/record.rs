//! `record`: an agent says that what changed in some files is its work.

use std::{ffi::OsString, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, RepoPath, Result, limits, limits::REASON, text},
    context::{Call, Operation, Reply, argument::Words, patterns},
    credit::{calls, recording, scan::ScanScope},
    ledger::LedgerTx,
    pattern::Pattern,
};

#[derive(Deserialize, JsonSchema)]
pub struct Record {
    /// Files, folders or globs
    #[serde(with = "Words")]
    pub paths: Vec<OsString>,
    /// Call so ahead of the edit
    #[serde(default)]
    pub before: bool,
    #[serde(skip)]
    pub reason: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Recorded {
    /// Null for the human and with `--before`, when nobody is credited for asking.
    pub agent: Option<AgentName>,
    /// The files that had changed.
    pub recorded: Vec<RepoPath>,
    /// The files in which uncertain edits became the caller's.
    pub settled: Vec<RepoPath>,
    pub notes: Vec<String>,
    #[serde(skip)]
    before: bool,
    #[serde(skip)]
    lines: String,
    #[serde(skip)]
    left: String,
}

impl Operation for Record {
    type Reply = Recorded;

    fn run(&mut self, call: &mut Call) -> Result<Recorded> {
        if let Some(reason) = &self.reason {
            limits::check_text("reason", reason, REASON)?;
        }
        let scope = patterns::resolve_some(call, &self.paths)?;
        let files = ScanScope::of(call.project.repo()?, &scope)?;
        let named: Vec<RepoPath> = scope.iter().filter_map(Pattern::plain_path).collect();
        let task = call.agent.task.clone().unwrap_or_default();
        let by_lease = if self.before {
            None
        } else {
            calls::extend_leases(call, &named.iter().chain(&files.dirty).cloned().collect::<Vec<_>>())
        };
        let reason = self.reason.clone().or(by_lease).unwrap_or(task);
        let taken = if self.before {
            recording::announce(call, &scope, &files)?
        } else {
            recording::take(call, &scope, &files, &reason)?
        };

        let repo = call.project.repo()?;
        let mut notes = Vec::new();
        LedgerTx::open(repo, |ledger| {
            for path in named.iter().filter(|path| !repo.absolute(path).is_dir()) {
                let is_taken = taken.recorded.contains(path) || taken.settled.contains(path);
                match ledger.head(path)? {
                    None if repo.absolute(path).exists() => {
                        notes.push(format!("{path} is ignored by git, so it is not recorded."))
                    }
                    Some(head) if head.version.is_none() && !self.before && !is_taken => {
                        notes.push(format!("{path} does not exist."))
                    }
                    _ => {}
                }
            }
            Ok(())
        })?;
        let agent = if self.before || call.agent.is_human() { None } else { Some(call.agent.name.clone()) };
        Ok(Recorded {
            agent,
            recorded: taken.recorded,
            settled: taken.settled,
            notes,
            before: self.before,
            lines: taken.lines,
            left: taken.left,
        })
    }
}

impl Reply for Recorded {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = self.agent.as_ref().map_or("hand edits".to_owned(), |agent| format!("{agent}'s"));
        if self.before {
            writeln!(f, "Noted what had changed so far. Run `tagout record` again after your edit.")?;
        } else if !self.recorded.is_empty() {
            writeln!(f, "Recorded the changes in {} as {whose}.", text::list(&self.recorded))?;
        } else if self.settled.is_empty() {
            writeln!(
                f,
                "Nothing was recorded: no change there is open to you. `tagout blame PATH` shows whose the lines are."
            )?;
        }
        if !self.settled.is_empty() {
            writeln!(f, "Settled the uncertain changes in {} as {whose}.", text::list(&self.settled))?;
        }
        f.write_str(&self.lines)?;
        if !self.left.is_empty() {
            write!(
                f,
                "These came during earlier calls, and stay uncertain. Only if they are yours too, run this again.\n{}",
                self.left
            )?;
        }
        for note in &self.notes {
            writeln!(f, "{note}")?;
        }
        Ok(())
    }
}
