//! Whose work is meant, and which edits that is.

use std::collections::BTreeSet;

use crate::{
    base::{AgentName, Code, Error, RepoPath, Result, Time, text},
    context::Call,
    coord::agents,
    credit::{calls, history},
    ledger::{AuthorId, Authors, Edit, Evidence, LedgerTx},
    store::{Json, args},
};

#[derive(Clone)]
pub struct Subject {
    pub agent: AgentName,
    /// Leave its sub-agents out.
    pub only: bool,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub include_uncertain: bool,
}

impl Subject {
    pub fn all_of(agent: AgentName) -> Self {
        Self { agent, only: false, since: None, until: None, include_uncertain: false }
    }

    pub fn authors(&self, authors: &Authors) -> BTreeSet<AuthorId> {
        if self.only { authors.named(&self.agent) } else { authors.family(&self.agent) }
    }

    /// Its edits in any worktree, and those that it may have made.
    pub fn edits(&self, ledger: &LedgerTx) -> Result<Vec<Edit>> {
        let authors = self.authors(&Authors::load(ledger.tx)?);
        let rest =
            "author IN (SELECT value FROM json_each(?1)) OR author IS NULL AND evidence = 'uncertain' ORDER BY id";
        let mut edits = ledger.edits(rest, args![Json(&authors)])?;
        edits.retain(|edit| {
            let is_theirs =
                edit.credit.author.iter().chain(&edit.credit.candidates).any(|author| authors.contains(author));
            is_theirs
                && edit.credit.evidence != Evidence::Rewrite
                && self.since.is_none_or(|since| edit.stamp_time() >= since)
                && self.until.is_none_or(|until| edit.stamp_time() <= until)
        });
        Ok(edits)
    }

    /// Brings the ledger up to date with the files that it worked on, and returns those.
    pub fn scan(&self, call: &Call) -> Result<BTreeSet<RepoPath>> {
        calls::note_running(call)?;
        history::scan_open_windows(&call.project)?;
        let edits = LedgerTx::open(call.project.repo()?, |ledger| {
            self.check_known(call, &Authors::load(ledger.tx)?)?;
            self.edits(ledger)
        })?;
        history::scan_files_of(&call.project, &edits)
    }

    pub fn check_known(&self, call: &Call, authors: &Authors) -> Result<()> {
        if self.agent.is_human() {
            return Err(Error::invalid(
                "hand edits are credited to nobody, and tagout leaves them alone",
                "Name an agent. `git diff` shows hand edits.",
            ));
        }
        if !authors.named(&self.agent).is_empty()
            || call.project.store()?.read(|tx| agents::find(tx, &self.agent))?.is_some()
        {
            return Ok(());
        }
        let names = authors.names();
        let hint = if names.is_empty() {
            "No agent's edits are recorded yet.".to_owned()
        } else {
            format!("The ledger knows {}. `tagout contributions` shows their work.", text::list(names))
        };
        Err(Error::new(Code::UnknownAgent, format!("there is no agent named {}", self.agent), hint))
    }
}
