//! `undo` and `redo`: one turn back or forward.

use std::{collections::BTreeSet, fmt};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Revert, Reverted,
    subject::Subject,
    turn_choice::{self, TurnChoice},
};
use crate::{
    base::{AgentName, Code, Error, Result, text},
    context::{Call, Operation, Reply},
    coord::agents,
    credit::{calls, history},
    ledger::{Authors, LedgerTx, Turn, TurnId, UndoId},
    ops::{
        patch::FileChange,
        restore::{Restore, Restored, SavedChoice},
    },
};

/// How many turns are looked at for one that still has something to undo.
const MOST_TURNS: usize = 200;

pub struct Undo {
    pub agent: Option<AgentName>,
    pub dry_run: bool,
}

pub struct Redo {
    pub agent: Option<AgentName>,
}

#[derive(Serialize, JsonSchema)]
pub struct Undone {
    #[serde(flatten)]
    pub revert: Reverted,
}

#[derive(Serialize, JsonSchema)]
pub struct Redone {
    pub turns: Vec<TurnId>,
    pub restores: Vec<Restored>,
    #[serde(skip)]
    label: String,
}

/// Those of `turns` that are meant, each with its agent. They stay newest first.
fn meant(call: &Call, named: Option<&AgentName>, turns: Vec<Turn>, verb: &str) -> Result<Vec<(Turn, AgentName)>> {
    let authors = LedgerTx::open(call.project.repo()?, |ledger| Authors::load(ledger.tx))?;
    let top = |turn: Turn| Some((authors.lineage(turn.author).pop()?, turn));
    let mut found = Vec::from_iter(turns.into_iter().filter_map(top).map(|(agent, turn)| (turn, agent)));
    if let Some(name) = named.or(Some(&call.agent.name).filter(|name| !name.is_human())) {
        Subject::all_of(name.clone()).check_known(call, &authors)?;
        found.retain(|(turn, _)| authors.lineage(turn.author).contains(name));
        return Ok(found);
    }
    let live = call.project.store()?.read_at_once(agents::live)?;
    let at_work = BTreeSet::from_iter(
        found.iter().map(|(_, agent)| agent).filter(|name| live.iter().any(|it| it.name == **name)),
    );
    if at_work.len() > 1 {
        let latest = |name: &&AgentName| {
            let (turn, _) = found.iter().find(|(_, agent)| agent == *name)?;
            Some(format!("`tagout {verb} {}`: {}", text::shell_word(name.as_str()), turn_choice::label(turn)))
        };
        let hint =
            format!("Say whose:\n{}", text::rows(10, Vec::from_iter(at_work.iter().filter_map(latest))).trim_end());
        return Err(Error::invalid(format!("{} are at work", text::list(at_work)), hint));
    }
    Ok(found)
}

impl Operation for Undo {
    type Reply = Undone;

    fn run(&mut self, call: &mut Call) -> Result<Undone> {
        calls::note_running(call)?;
        history::scan_open_windows(&call.project)?;
        let turns = LedgerTx::open(call.project.repo()?, |ledger| {
            let family =
                self.agent.as_ref().map(|name| Authors::load(ledger.tx).map(|all| all.family(name))).transpose()?;
            let (undone, discards, mut turns) = (ledger.undone_turns()?, ledger.discards()?, Vec::new());
            for turn in
                ledger.turns_before(i64::MAX, family, MOST_TURNS)?.into_iter().filter(|turn| !undone.contains(&turn.id))
            {
                if discards.iter().any(|(id, _)| *id == turn.id)
                    || ledger.edits_of_turn(turn.id)?.iter().any(|edit| edit.worktree == ledger.worktree)
                {
                    turns.push(turn);
                }
            }
            Ok(turns)
        })?;
        for (turn, _) in meant(call, self.agent.as_ref(), turns, "undo")? {
            let turn = Some(TurnChoice::Turn(turn.id));
            let revert = Revert { turn, dry_run: self.dry_run, ..Revert::default() }.run(call)?;
            // Otherwise later work has replaced all of it. Uncertain lines are no reason to take an older turn.
            if revert.is_refusal()
                || !revert.files.is_empty()
                || !revert.brought_back.is_empty()
                || !revert.uncertain.is_empty()
            {
                return Ok(Undone { revert });
            }
        }
        Err(Error::new(Code::NotFound, "there is no turn left to undo here", "`tagout turns` lists them."))
    }
}

/// After a revert of whole turns: brings back what they threw away, and notes that they are undone.
pub fn finish_turns(call: &mut Call, subject: &Subject, reply: &mut Reverted) -> Result<()> {
    let repo = &call.project.repo()?.clone();
    let note = |turns: &BTreeSet<TurnId>, entry: Option<UndoId>| {
        let all = turns.iter().filter_map(|&turn| Some((turn, entry?)));
        LedgerTx::open(repo, |ledger| {
            all.clone().try_for_each(|(turn, entry)| ledger.note_turn_entry(turn, entry, true))
        })
    };
    if reply.applied {
        let edits = LedgerTx::open(repo, |ledger| subject.selection.history(ledger))?;
        let authors = LedgerTx::open(repo, |ledger| Authors::load(ledger.tx))?;
        let (undone, branches) = LedgerTx::open(repo, |ledger| Ok((ledger.undone_turns()?, ledger.branches()?)))?;
        let mut taken = Vec::from_iter(edits.iter().filter(|edit| subject.selection.has(&authors, Some(edit))));
        taken.retain(|edit| edit.turn.is_none_or(|turn| !undone.contains(&turn)));
        note(&taken.iter().filter_map(|edit| edit.turn).collect(), reply.revert_id)?;
        let open = taken.iter().filter_map(|edit| branches.of(edit.id)).filter(|branch| branch.is_open());
        for name in BTreeSet::from_iter(open.map(|branch| text::shell_word(&branch.name))) {
            let way = format!("To take it out there too: `tagout commit --branch {name} -m TEXT`");
            reply.warnings.push(format!("The branch {name} still has this work. {way}."));
        }
    }
    let discards =
        if subject.turns.is_empty() { Vec::new() } else { LedgerTx::open(repo, |ledger| ledger.discards())? };
    for (turn, id) in discards.into_iter().filter(|(turn, _)| subject.selection.turns.contains(turn)) {
        let choice = SavedChoice { id: Some(id), paths: Vec::new() };
        match (Restore { choice, dry_run: reply.dry_run, ..Restore::default() }).run(call) {
            Ok(restored) if !restored.is_refusal() => {
                note(&[turn].into(), restored.undo_id)?;
                reply.applied |= restored.applied;
                reply.brought_back.extend(restored.files);
            }
            _ => reply.warnings.push(format!("What it threw away cannot simply come back. See `tagout restore {id}`.")),
        }
    }
    Ok(())
}

impl Operation for Redo {
    type Reply = Redone;

    fn run(&mut self, call: &mut Call) -> Result<Redone> {
        let (undoings, turns) = LedgerTx::open(call.project.repo()?, |ledger| {
            let undoings = ledger.undoings()?;
            let turns =
                undoings.iter().filter_map(|(id, _)| ledger.turn(*id).transpose()).collect::<Result<Vec<_>>>()?;
            Ok((undoings, turns))
        })?;
        let Some((turn, agent)) = meant(call, self.agent.as_ref(), turns, "redo")?.into_iter().next() else {
            return Err(Error::new(
                Code::NotFound,
                "no turn is undone here",
                "`tagout restore --list` shows other saved work.",
            ));
        };
        let mut reply = Redone {
            turns: Vec::new(),
            restores: Vec::new(),
            label: format!("{agent}'s {}", turn_choice::label(&turn)),
        };
        for &(_, id) in undoings.iter().filter(|(other, _)| *other == turn.id) {
            let restored =
                Restore { choice: SavedChoice { id: Some(id), paths: Vec::new() }, ..Restore::default() }.run(call)?;
            reply.restores.push(restored);
            if reply.is_refusal() {
                break;
            }
            // One revert may have taken several turns.
            reply.turns.extend(
                undoings
                    .iter()
                    .filter(|(other, entry)| *entry == id && !reply.turns.contains(other))
                    .map(|(other, _)| *other)
                    .collect::<Vec<_>>(),
            );
        }
        Ok(reply)
    }
}

impl Reply for Undone {
    fn is_refusal(&self) -> bool {
        self.revert.is_refusal()
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Reverted { label, files, turns, brought_back, warnings, uncertain, .. } = &self.revert;
        if !self.revert.applied {
            self.revert.show(f)?;
            let has_options = !self.revert.conflicts.is_empty() || !uncertain.is_empty();
            return if has_options {
                writeln!(f, "Those options are for `tagout revert --turn {}`.", text::list(turns))
            } else {
                Ok(())
            };
        }
        writeln!(f, "Undid {label}:")?;
        FileChange::write_all(f, files)?;
        if !brought_back.is_empty() {
            writeln!(f, "  bring back {}", text::list(brought_back))?;
        }
        if !uncertain.is_empty() {
            writeln!(f, "Uncertain lines in {} stay. `tagout review` shows them.", text::list(uncertain))?;
        }
        warnings.iter().try_for_each(|warning| writeln!(f, "{warning}"))?;
        writeln!(f, "`tagout redo` brings it back.")
    }
}

impl Reply for Redone {
    fn is_refusal(&self) -> bool {
        self.restores.iter().any(Restored::is_refusal)
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(refused) = self.restores.iter().find(|restored| restored.is_refusal()) {
            refused.show(f)?;
            if !refused.conflicts.is_empty() {
                writeln!(f, "Those options are for `tagout restore {}`.", refused.restored)?;
            }
            return Ok(());
        }
        let more = self
            .turns
            .len()
            .checked_sub(1)
            .filter(|more| *more > 0)
            .map(|more| format!(", with {}", text::count(more, "more turn")));
        writeln!(f, "Redid {}{}:", self.label, more.unwrap_or_default())?;
        self.restores.iter().try_for_each(|restored| FileChange::write_all(f, &restored.changes))
    }
}
