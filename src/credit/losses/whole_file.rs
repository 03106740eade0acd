//! Whose work a change undoes in a file that is not tracked by line.
//!
//! Its weave gives all of it to its last editor, so its stored versions are compared instead.

use std::collections::BTreeSet;

use bytes::Bytes;

use crate::{
    base::{Result, limits},
    ledger::{Content, Edit, Evidence, LedgerTx},
    weave::{self, BASE, EditId, Trace},
};

/// Earlier versions are read while the ledger is locked, so only about this much of them.
const MOST_BYTES: usize = 256 << 20;
const MOST_EDITS: usize = 1000;

/// Edits in a row by one author, which are compared as one step.
struct Run {
    last: EditId,
    /// The edit before its first. There is none before the file's first sight.
    before: Option<Edit>,
}

/// The uncommitted edits up to `head` that `new` undoes. `old` is the version of `head`.
/// What cannot be compared counts as undone, since a loss that nobody hears of is worse than a false alarm.
pub(super) fn undone_edits(
    ledger: &LedgerTx,
    head: EditId,
    committed: Option<&Content>,
    old: &Content,
    new: &[u8],
) -> Result<BTreeSet<EditId>> {
    let base = committed.map(|content| content.bytes.clone()).unwrap_or_default();
    let mut trace = Trace::of(&old.bytes, new, limits::LINES);
    // Only what undoes something uncommitted is followed, which for most changes is nothing.
    let narrowed = trace.as_ref().and_then(|trace| trace.split(&base, &old.bytes, limits::LINES));
    let is_narrowed = narrowed.is_some();
    trace = narrowed.map(|(undoing, _)| undoing).or(trace);

    let (mut undone, mut later, mut bytes_read) = (BTreeSet::new(), old.bytes.clone(), 0);
    for run in runs(ledger, head, committed)? {
        if trace.as_ref().is_some_and(Trace::is_empty) {
            break;
        }
        if bytes_read > MOST_BYTES {
            let only_adds = trace.as_ref().map_or_else(|| new.starts_with(&old.bytes), |trace| !trace.removes_lines());
            undone.extend((is_narrowed || !only_adds).then_some(run.last));
            continue;
        }
        let earlier = match &run.before {
            None => base.clone(),
            Some(Edit { version: None, .. }) => Bytes::new(),
            Some(Edit { version: Some(version), .. }) => ledger.load(*version)?.bytes,
        };
        bytes_read += earlier.len() + later.len();
        let parts = trace.and_then(|trace| trace.split(&earlier, &later, limits::LINES));
        let is_undone = match &parts {
            Some((undoing, _)) => !undoing.is_empty(),
            None => weave::undoes_by_count([&old.bytes, new], [&earlier, &later], limits::LINES),
        };
        undone.extend(is_undone.then_some(run.last));
        (trace, later) = (parts.map(|(_, rest)| rest), earlier);
    }
    Ok(undone)
}

/// The latest first, as far back as the committed version.
fn runs(ledger: &LedgerTx, head: EditId, committed: Option<&Content>) -> Result<Vec<Run>> {
    let committed = committed.map(|content| content.version);
    let mut runs: Vec<Run> = Vec::new();
    let (mut next, mut later_author) = (ledger.edit(head)?, None);
    for _ in 0..MOST_EDITS {
        let Some(edit) = next else { break };
        let Some(version) = edit.version else { break };
        if committed.is_some_and(|committed| committed.has_same_bytes(version)) {
            break;
        }
        // A version that came back has the authors that it had.
        if let Some(first) = brought_back_by(ledger, &edit)? {
            next = Some(first);
            continue;
        }
        next = edit.parent.map(|id| ledger.edit(id)).transpose()?.flatten();
        let author = edit.credit.author;
        match runs.last_mut() {
            Some(run) if author.is_some() && author == later_author => run.before = next.clone(),
            _ => {
                let is_first_sight = edit.parent.is_none() && edit.credit.is_nobodys();
                runs.push(Run { last: if is_first_sight { BASE } else { edit.id }, before: next.clone() });
            }
        }
        later_author = author;
    }
    Ok(runs)
}

/// The earlier edit whose version git, a revert or a restore has put back in this one.
fn brought_back_by(ledger: &LedgerTx, edit: &Edit) -> Result<Option<Edit>> {
    if let Some(same) = edit.detail.same_as {
        return ledger.edit(same);
    }
    if edit.credit.evidence != Evidence::Rewrite {
        return Ok(None);
    }
    ledger.earlier_with_same_version(edit)
}
