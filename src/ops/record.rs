//! `record`: an agent says that what changed in some files is its work.

use std::{ffi::OsString, fmt};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{AgentName, RepoPath, Result, limits, limits::REASON, text},
    context::{Call, Operation, Reply, patterns},
    credit::{
        capture,
        look::{Survey, Witness},
    },
    ledger::{Authors, Credit, Evidence, LedgerTx},
    pattern::Pattern,
    store::args,
};

pub struct Record {
    pub paths: Vec<OsString>,
    /// Only record what has changed so far, ahead of an edit.
    pub before: bool,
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
}

impl Operation for Record {
    type Reply = Recorded;

    fn run(&mut self, call: &mut Call) -> Result<Recorded> {
        if let Some(reason) = &self.reason {
            limits::check_text("reason", reason, REASON)?;
        }
        let scope = patterns::resolve_some(call, &self.paths)?;
        let survey = Survey::of(call.project.repo()?, &scope)?;
        let named: Vec<RepoPath> = scope.iter().filter_map(Pattern::plain_path).collect();
        let task = call.agent.task.clone().unwrap_or_default();
        let by_lease = if self.before {
            None
        } else {
            capture::extend_leases(call, &named.iter().chain(&survey.dirty).cloned().collect::<Vec<_>>())
        };
        let reason = self.reason.clone().or(by_lease).unwrap_or_else(|| task.clone());
        let witness = |ledger: &LedgerTx| {
            let credit = Credit {
                author: Authors::enrol(ledger.tx, &call.agent.lineage())?,
                evidence: Evidence::Record,
                candidates: Vec::new(),
                reason: reason.clone(),
                task: task.clone(),
            };
            Ok(if self.before { Witness::Bystander } else { Witness::Author { credit, untouched: None } })
        };
        survey.book(&call.project, witness, |ledger, findings| {
            let settled = if self.before {
                capture::announce(ledger, call, &scope)?;
                Vec::new()
            } else {
                capture::close_announced(ledger, call, &scope)?;
                settle(ledger, call, &scope, &reason)?
            };
            let mut notes = Vec::new();
            for path in named.iter().filter(|path| !ledger.repo.absolute(path).is_dir()) {
                match ledger.head(path)? {
                    None if ledger.repo.absolute(path).exists() => {
                        notes.push(format!("{path} is ignored by git, so it is not recorded."))
                    }
                    Some(head)
                        if head.version.is_none()
                            && !self.before
                            && findings.changed.iter().all(|(changed, _)| changed != path) =>
                    {
                        notes.push(format!("{path} does not exist."))
                    }
                    _ => {}
                }
            }
            let own = findings.changed.iter().filter(|(_, credit)| self.before || credit.evidence != Evidence::Git);
            let agent = Some(call.agent.name.clone()).filter(|name| !self.before && !name.is_human());
            Ok(Recorded {
                agent,
                recorded: own.map(|(path, _)| path.clone()).collect(),
                settled,
                notes,
                before: self.before,
            })
        })
    }
}

/// An agent settles the uncertain edits that it may have made. The human settles any, as hand edits.
fn settle(ledger: &LedgerTx, call: &Call, scope: &[Pattern], reason: &str) -> Result<Vec<RepoPath>> {
    let author = Authors::enrol(ledger.tx, &call.agent.lineage())?;
    let own = Authors::load(ledger.tx)?.named(&call.agent.name);
    let mut paths = Vec::new();
    for edit in ledger
        .edits("author IS NULL AND evidence = 'uncertain' AND worktree = ?1 ORDER BY path", args![ledger.worktree])?
    {
        let is_candidate = author.is_none() || edit.credit.candidates.iter().any(|candidate| own.contains(candidate));
        if is_candidate && scope.iter().any(|pattern| pattern.matches(&edit.path, ledger.repo.case)) {
            let sql = "UPDATE edits SET author = ?2, evidence = ?3, candidates = '[]', reason = CASE WHEN ?4 = '' THEN reason ELSE ?4 END WHERE id = ?1";
            ledger.tx.execute(sql, args![edit.id, author, Evidence::Record, reason])?;
            paths.push(edit.path);
        }
    }
    paths.dedup();
    Ok(paths)
}

impl Reply for Recorded {}

impl fmt::Display for Recorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = self.agent.as_ref().map_or("hand edits".to_owned(), |agent| format!("{agent}'s"));
        if self.before {
            writeln!(f, "Booked what had changed so far. Run `tagout record` again after your edit.")?;
        } else if !self.recorded.is_empty() {
            writeln!(f, "Recorded the changes in {} as {whose}.", text::list(&self.recorded))?;
        } else if self.settled.is_empty() {
            writeln!(f, "Nothing had changed.")?;
        }
        if !self.settled.is_empty() {
            writeln!(f, "Settled the uncertain changes in {} as {whose}.", text::list(&self.settled))?;
        }
        for note in &self.notes {
            writeln!(f, "{note}")?;
        }
        Ok(())
    }
}
