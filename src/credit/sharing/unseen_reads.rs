//! A client may read a file only to edit it, and then write all of it. The model has seen no more of the file for that.

use serde::{Deserialize, Serialize};

use crate::{
    base::{RepoPath, Result, StateFile, id::digest},
    context::Call,
    ledger::{Authors, LedgerTx},
    weave::EditId,
};

/// More than the calls that a session makes at once.
const MOST_KEPT: usize = 16;

/// What the agent knew of a file before a read.
#[derive(Clone, Serialize, Deserialize)]
struct Before {
    call: String,
    whole: Option<EditId>,
    told: Option<EditId>,
}

fn latest(call: &Call) -> Result<StateFile<Vec<Before>>> {
    Ok(call.project.repo()?.passing_state(&format!("reads of {}", call.agent.name)))
}

/// Before a read is noted. Only an edit with the same `id` will show that it was the client's own.
pub fn expect(call: &Call, id: &str, path: &RepoPath) -> Result<()> {
    let view =
        LedgerTx::open(call.project.repo()?, |ledger| match Authors::enrol(ledger.tx, &call.agent.lineage())? {
            Some(author) => ledger.view(author, path),
            None => Ok(None),
        })?;
    let before =
        Before { call: digest(id), whole: view.as_ref().and_then(|it| it.whole), told: view.map(|it| it.told) };
    latest(call)?.update(|reads| {
        reads.drain(..reads.len().saturating_sub(MOST_KEPT - 1));
        reads.push(before);
    })
}

/// Before and after the edit with this `id`, if a read had it too.
pub fn take_back(call: &Call, id: &str, path: &RepoPath) -> Result<()> {
    let found = latest(call)?.update(|reads| reads.iter().find(|it| it.call == digest(id)).cloned())?;
    let Some(before) = found else { return Ok(()) };
    LedgerTx::open(call.project.repo()?, |ledger| {
        let Some(author) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(()) };
        let Some(mut view) = ledger.view(author, path)? else { return Ok(()) };
        (view.whole, view.told) = (before.whole, before.told.unwrap_or(view.told));
        ledger.save_view(&view)
    })
}
