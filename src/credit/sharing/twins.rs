//! Telling an agent that its new definition is nearly one that another has just added under another name.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::{
    base::{RepoPath, Result, text},
    clients::EditStep,
    context::Call,
    credit::{
        attribute::Hunks,
        owners::Owners,
        phrases::{shown, with_task},
    },
    ledger::{Authors, Edit, LedgerTx},
    weave::words::{self, Bag},
};

/// A shorter definition is like many others.
const LEAST_WORDS: usize = 12;
/// How many of the latest edits are looked at.
const MOST_EDITS: i64 = 40;
const MOST_DEFINITIONS: usize = 20;

/// Its first line, and the words of the rest.
type Definition = (Vec<u8>, Vec<Vec<u8>>);

/// Whether a call may add a definition. Most do not, and then the ledger is not asked.
pub fn may_add_one(steps: &[EditStep]) -> bool {
    steps.iter().any(|step| match step {
        EditStep::Write(_) => true,
        EditStep::Replace { old, new, .. } => new.lines().count() >= old.lines().count() + 4,
        _ => false,
    })
}

pub fn of_latest_edit(call: &Call, path: &RepoPath) -> Result<Option<String>> {
    // Tests are alike on purpose.
    let is_test = |path: &RepoPath| ["test", "spec"].iter().any(|word| path.as_bytes().contains_str(word));
    LedgerTx::open(call.project.repo()?, |ledger| {
        let Some(writer) = Authors::enrol(ledger.tx, &call.agent.lineage())? else { return Ok(None) };
        let Some(own) = ledger.head_edit(path)?.filter(|edit| edit.credit.author == Some(writer) && !is_test(path))
        else {
            return Ok(None);
        };
        let mut others = ledger.edits_after(own.id - MOST_EDITS)?;
        others.retain(|edit| {
            edit.credit.author.is_some_and(|author| author != writer)
                && edit.worktree == own.worktree
                && edit.path.as_path().extension() == path.as_path().extension()
                && !is_test(&edit.path)
        });
        let new = if others.is_empty() { Vec::new() } else { definitions(ledger, &own)? };
        for other in others.iter().filter(|_| !new.is_empty()) {
            for theirs in definitions(ledger, other)? {
                let Some(mine) = new.iter().find(|mine| are_twins(mine, &theirs)) else { continue };
                let Some(head) = ledger.head(&other.path)? else { continue };
                let present = ledger.load_woven(head.version)?.unwrap_or_default();
                let line = present.lines().position(|line| line == theirs.0).map_or(0, |index| index + 1);
                let owners = Owners::new(ledger, &call.project).in_file(writer, &other.path, head.edit)?;
                if let Some(owner) = owners.iter().find(|owner| owner.lines.contains(&line)) {
                    return Ok(Some(format!(
                        "Your {} is nearly what {} has added at {}:{line}. If it is the same thing, agree on one.",
                        text::quote(&shown(&mine.0)),
                        with_task(&owner.name, &owner.task),
                        other.path
                    )));
                }
            }
        }
        Ok(None)
    })
}

/// Those that the edit adds whole, at the margin.
fn definitions(ledger: &LedgerTx, edit: &Edit) -> Result<Vec<Definition>> {
    let [old, new] = ledger.texts_around(edit, edit)?;
    let hunks = Hunks::new(&old, &new);
    let is_inside = |_: &&[u8], next: &&[u8]| words::is_trivial(next) || words::depth(next) > 0;
    let mut found = Vec::new();
    for lines in hunks.spans.iter().flat_map(|span| hunks.new[span.new.clone()].chunk_by(is_inside)) {
        let body = Vec::from_iter(lines[1..].iter().flat_map(|line| words::words(line)).map(<[u8]>::to_vec));
        if words::depth(lines[0]) == 0
            && BTreeSet::from_iter(&body).len() >= LEAST_WORDS
            && found.len() < MOST_DEFINITIONS
        {
            found.push((lines[0].to_vec(), body));
        }
    }
    Ok(found)
}

/// Whether nine in ten of their words are the same.
fn are_twins((_, a): &Definition, (_, b): &Definition) -> bool {
    let mut in_a = Bag::of(a.iter().map(Vec::as_slice));
    b.iter().filter(|word| in_a.take(word)).count() * 10 >= a.len().max(b.len()) * 9
}
