//! Whose work is meant, and which edits that is.

use std::collections::BTreeSet;

use super::{
    shared,
    turn_choice::{self, TurnChoice},
};
use crate::{
    base::{AgentName, Code, Error, RepoPath, Result, Wording, text},
    context::{Call, Project, patterns},
    coord::agents,
    credit::{
        calls, history,
        work::{self, Agents, Removal, Selection},
    },
    ledger::{Authors, LedgerTx, Turn},
    ops::worktrees::{Place, places},
    weave::Strategy,
};

/// A selection of one agent's work, with what a reply needs to name it.
pub struct Subject {
    pub agent: AgentName,
    pub selection: Selection,
    /// Those of the selection, oldest first.
    pub turns: Vec<Turn>,
    /// No agent was named, so it is all the work of those turns.
    is_whole_turn: bool,
    /// The agent is another clone's, and so are the turns.
    pub is_shared: bool,
}

impl Subject {
    pub fn all_of(agent: AgentName) -> Self {
        let selection = Selection { agents: Agents::Families([agent.clone()].into()), ..Selection::default() };
        Self { agent, selection, turns: Vec::new(), is_whole_turn: false, is_shared: false }
    }

    pub fn in_turns(mut self, turns: Vec<Turn>) -> Self {
        self.selection.turns = turns.iter().map(|turn| turn.id).collect();
        Self { turns, ..self }
    }

    /// One agent's work, or one turn's, or that agent's part of the turn.
    pub fn of(call: &Call, agent: Option<AgentName>, turn: Option<TurnChoice>) -> Result<Self> {
        if let Some(agent) = &agent
            && shared::is_from_elsewhere(call, agent)?
        {
            return shared::subject(agent.clone(), turn);
        }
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
                        Wording::new(|to| {
                            format!("Name the agent too{}. `tagout turns` lists the latest turns.", to.tool("author"))
                        }),
                    ));
                }
                let turns = choice.turns(ledger, &[])?;
                // The latest attempt at a task may have written nothing yet.
                let has_edits = |turn: &&Turn| ledger.edits_of_turn(turn.id).is_ok_and(|edits| !edits.is_empty());
                let agent = turns
                    .iter()
                    .rfind(has_edits)
                    .or(turns.last())
                    .and_then(|turn| authors.name(turn.author))
                    .unwrap_or_else(AgentName::human);
                let mut subject = Self { is_whole_turn: true, ..Self::all_of(agent) };
                subject.selection.agents =
                    Agents::Families(turns.iter().filter_map(|turn| authors.name(turn.author)).collect());
                return Ok(subject.in_turns(turns));
            };
            let subject = Self::all_of(agent);
            subject.check_known(call, &authors)?;
            let edits = subject.selection.history(ledger)?;
            let family = subject.selection.agents.authors(&authors);
            // A turn that only threw work away has changed files too.
            let mut choice = choice;
            if matches!(choice, TurnChoice::Last) {
                let latest = edits.iter().rev().find_map(|edit| edit.turn);
                for (id, _) in
                    ledger.discards()?.into_iter().chain(ledger.undoings()?).filter(|(id, _)| Some(*id) > latest)
                {
                    let is_later = !matches!(choice, TurnChoice::Turn(other) if other > id);
                    if is_later && ledger.turn(id)?.is_some_and(|turn| family.contains(&turn.author)) {
                        choice = TurnChoice::Turn(id);
                    }
                }
            }
            let turns = choice.turns(ledger, &edits)?;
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
            Ok(subject.in_turns(turns))
        })
    }

    /// More than one for several turns, or for a commit.
    pub fn agents(&self) -> Vec<&AgentName> {
        match &self.selection.agents {
            Agents::Families(all) if self.turn_ids().len() != 1 => all.iter().collect(),
            _ => vec![&self.agent],
        }
    }

    /// The attempts at a task have one id.
    fn turn_ids(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        self.turns.iter().map(turn_choice::id).filter(|id| seen.insert(id.clone())).collect()
    }

    /// `alice`, or `alice's turn-7 "Add a helper"`.
    pub fn label(&self) -> String {
        let (agents, ids) = (text::list(self.agents()), self.turn_ids());
        match self.turns.last() {
            Some(_) if ids.len() > 1 => format!("{} of {agents}", text::list(ids)),
            Some(turn) => format!("{}'s {}", self.agent, turn_choice::label(turn)),
            None => agents,
        }
    }

    /// Scans the files that it worked on in this worktree, and plans how they would be without that work.
    pub fn plan(&self, call: &Call, strategy: Strategy) -> Result<Removal> {
        let Selection { since, until, paths, .. } = &self.selection;
        if since.zip(*until).is_some_and(|(since, until)| since > until) {
            return Err(Error::invalid(
                "since is later than until",
                "Swap them: `since 2h, until 1h` is the hour before last.",
            ));
        }
        let repo = call.project.repo()?;
        if self.is_shared {
            return patterns::check_matching(repo, paths).and_then(|()| shared::plan(call, self, strategy));
        }
        calls::note_running(call)?;
        history::scan_open_windows(&call.project)?;
        let (authors, edits) = LedgerTx::open(repo, |ledger| {
            let authors = Authors::load(ledger.tx)?;
            self.check_known(call, &authors)?;
            Ok((authors, self.selection.history(ledger)?))
        })?;
        let mut removal =
            plan_in(&call.project, &self.selection, &history::scan_files_of(&call.project, &edits)?, strategy)?;

        let pruned =
            self.selection.agents.authors(&authors).into_iter().filter_map(|author| authors.get(author)?.pruned);
        let incomplete = pruned.filter(|(_, until)| since.is_none_or(|since| since <= *until)).map(|(count, until)| {
            let edits = text::count(count, "edit");
            format!("This is incomplete: gc has dropped {edits} of {} up to {until}, whose lines stay.", self.agent)
        });
        removal.warnings.splice(0..0, incomplete);
        if !paths.is_empty() {
            patterns::check_matching(repo, paths)?;
        }
        Ok(removal)
    }

    /// The same for all files of the other worktrees where it has work that is still there, the latest first.
    pub fn plans_elsewhere(&self, call: &Call) -> Result<Vec<(Place, Removal)>> {
        let selection = Selection { paths: Vec::new(), ..self.selection.clone() };
        let edits = LedgerTx::open(call.project.repo()?, |ledger| selection.history(ledger))?;
        let mut plans = Vec::new();
        for there in places::others_of(&call.project, &edits)? {
            let plan = plan_in(&there, &selection, &history::scan_files_of(&there, &edits)?, Strategy::Skip)?;
            if !plan.change.files.is_empty() {
                plans.push((Place::of(there.repo()?)?, plan));
            }
        }
        Ok(plans)
    }

    /// The command that does the same in another worktree.
    pub fn command_in(&self, place: &Place, verb: &str) -> String {
        let mut words = vec![format!("tagout -C {} {verb}", text::path_word(place.worktree.as_deref().unwrap_or(".")))];
        words.extend((!self.is_whole_turn).then(|| self.agent.to_string()));
        let ids = if let [turn] = &self.turns[..] { vec![turn.id.to_string()] } else { self.turn_ids() };
        words.extend(ids.iter().map(|id| format!("--turn {id}")));
        words.extend(self.selection.since.map(|since| format!("--since {since}")));
        words.extend(self.selection.until.map(|until| format!("--until {until}")));
        words.extend(matches!(self.selection.agents, Agents::Only(_)).then(|| "--only".to_owned()));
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
        let mut hint = if names.is_empty() {
            "No agent's edits are recorded yet.".to_owned()
        } else {
            format!("The ledger knows {}. `tagout contributions` shows their work.", text::list(names))
        };
        if self.agent.as_str().contains('@') || call.project.repo()?.notes()?.is_some() {
            hint += " A teammate's agent is named as in alice@ann, once `tagout share` has fetched its credit.";
        }
        Err(Error::new(Code::UnknownAgent, format!("there is no agent named {}", self.agent), hint))
    }
}

fn plan_in(
    project: &Project,
    selection: &Selection,
    paths: &BTreeSet<RepoPath>,
    strategy: Strategy,
) -> Result<Removal> {
    LedgerTx::open(project.repo()?, |ledger| work::without(ledger, selection, paths, strategy))
}
