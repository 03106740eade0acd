//! Whose work is meant, and which edits that is.

use std::collections::BTreeSet;

use super::{
    plan::{self, Plan},
    turn_choice::{self, TurnChoice},
};
use crate::{
    base::{AgentName, Code, Error, RepoPath, Result, Time, text},
    context::Call,
    coord::agents,
    credit::{calls, history},
    ledger::{AuthorId, Authors, Edit, Evidence, LedgerTx, Turn},
    ops::worktrees::{Place, places},
    store::{Json, args},
    weave::Strategy,
};

#[derive(Clone)]
pub struct Subject {
    pub agent: AgentName,
    /// Leave its sub-agents out.
    pub only: bool,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub include_uncertain: bool,
    /// Only the edits of these turns, unless there are none.
    pub turns: Vec<Turn>,
    /// No agent was named, so it is all the work of those turns.
    pub is_whole_turn: bool,
}

impl Subject {
    pub fn all_of(agent: AgentName) -> Self {
        Self {
            agent,
            only: false,
            since: None,
            until: None,
            include_uncertain: false,
            turns: Vec::new(),
            is_whole_turn: false,
        }
    }

    /// One agent's work, or one turn's, or that agent's part of the turn.
    pub fn of(call: &Call, agent: Option<AgentName>, turn: Option<TurnChoice>) -> Result<Self> {
        let Some(choice) = turn else {
            let hint = "Name an agent or a turn. `tagout turns` lists both.";
            return agent.map(Self::all_of).ok_or_else(|| Error::invalid("whose work?", hint));
        };
        // The latest turn may be one whose edits no scan has seen yet.
        calls::note_running(call)?;
        history::scan_open_windows(&call.project)?;
        LedgerTx::open(call.project.repo()?, |ledger| {
            let authors = Authors::load(ledger.tx)?;
            let Some(agent) = agent else {
                if matches!(choice, TurnChoice::Last) {
                    return Err(Error::invalid(
                        "whose last turn?",
                        "Name the agent too (MCP: author). `tagout turns` lists the latest turns.",
                    ));
                }
                let turns = choice.turns(ledger, &[])?;
                // The latest attempt at a task may have written nothing yet.
                let has_edits = |turn: &&Turn| {
                    ledger.tx.exists("SELECT 1 FROM edits WHERE turn = ?1", args![turn.id]).unwrap_or(false)
                };
                let agent = turns
                    .iter()
                    .rfind(has_edits)
                    .or(turns.last())
                    .and_then(|turn| authors.name(turn.author))
                    .unwrap_or_else(AgentName::human);
                return Ok(Self { turns, is_whole_turn: true, ..Self::all_of(agent) });
            };
            let subject = Self::all_of(agent);
            subject.check_known(call, &authors)?;
            let edits = subject.edits(ledger)?;
            let turns = choice.turns(ledger, &edits)?;
            let family = subject.authors(&authors);
            let has_part =
                |turn: &Turn| family.contains(&turn.author) || edits.iter().any(|edit| edit.turn == Some(turn.id));
            if !turns.iter().any(has_part) {
                let owners: BTreeSet<AgentName> = turns.iter().filter_map(|turn| authors.name(turn.author)).collect();
                let message = format!(
                    "{} is the work of {}, not of {}",
                    turn_choice::label(&turns[0]),
                    text::list(owners),
                    subject.agent
                );
                return Err(Error::invalid(message, "Leave the agent's name out."));
            }
            Ok(Self { turns, ..subject })
        })
    }

    /// `alice`, or `alice's turn-7 "Add a helper"`.
    pub fn label(&self) -> String {
        match self.turns.last() {
            Some(turn) => format!("{}'s {}", self.agent, turn_choice::label(turn)),
            None => self.agent.to_string(),
        }
    }

    pub fn authors(&self, authors: &Authors) -> BTreeSet<AuthorId> {
        if self.is_whole_turn && !self.only {
            let workers = self.turns.iter().filter_map(|turn| authors.name(turn.author));
            return workers.flat_map(|worker| authors.family(&worker)).collect();
        }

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
                && (self.turns.is_empty() || self.turns.iter().any(|turn| edit.turn == Some(turn.id)))
                && self.since.is_none_or(|since| edit.stamp_time() >= since)
                && self.until.is_none_or(|until| edit.stamp_time() <= until)
        });
        Ok(edits)
    }

    /// Brings the ledger up to date with the files that it worked on, and returns those.
    pub fn scan(&self, call: &Call) -> Result<BTreeSet<RepoPath>> {
        if self.since.zip(self.until).is_some_and(|(since, until)| since > until) {
            return Err(Error::invalid(
                "since is later than until",
                "Swap them: `since 2h, until 1h` is the hour before last.",
            ));
        }

        calls::note_running(call)?;
        history::scan_open_windows(&call.project)?;
        let edits = LedgerTx::open(call.project.repo()?, |ledger| {
            self.check_known(call, &Authors::load(ledger.tx)?)?;
            self.edits(ledger)
        })?;
        history::scan_files_of(&call.project, &edits)
    }

    /// The plans of its revert in the other worktrees where it has work that is still there, the latest first.
    pub fn plans_elsewhere(&self, call: &Call) -> Result<Vec<(Place, Plan)>> {
        let edits = LedgerTx::open(call.project.repo()?, |ledger| self.edits(ledger))?;
        let mut plans = Vec::new();
        for there in places::others_of(&call.project, &edits)? {
            let plan = plan::make(there.repo()?, self, history::scan_files_of(&there, &edits)?, &[], Strategy::Skip)?;
            if !plan.files.is_empty() {
                plans.push((Place::of(there.repo()?)?, plan));
            }
        }
        Ok(plans)
    }

    /// The command that does the same in another worktree.
    pub fn command_in(&self, place: &Place, verb: &str) -> String {
        let mut words = vec![format!("tagout -C {} {verb}", text::path_word(place.worktree.as_deref().unwrap_or(".")))];
        words.extend((!self.is_whole_turn).then(|| self.agent.to_string()));
        let id = |turn: &Turn| if self.turns.len() == 1 { turn.id.to_string() } else { turn_choice::id(turn) };
        words.extend(self.turns.last().map(|turn| format!("--turn {}", id(turn))));
        words.extend(self.since.map(|since| format!("--since {since}")));
        words.extend(self.until.map(|until| format!("--until {until}")));
        words.extend(self.only.then(|| "--only".to_owned()));
        words.join(" ")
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
