//! Whose work a change undoes in a file that is not tracked by line.
//!
//! Its weave gives all of it to its last editor, so its stored versions are compared instead.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use bytes::Bytes;

use crate::{
    base::{Result, limits},
    ledger::{Content, Edit, LedgerTx},
    weave::{BASE, EditId, Trace},
};

/// Each comparison reads a version of up to 128 MiB while the ledger is locked.
const MOST_COMPARISONS: usize = 8;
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
    let mut runs = runs(ledger, head, committed)?;
    // A binary file has no lines, so nothing of an earlier version is known to live on in it.
    if old.bytes.find_byte(0).is_some() {
        runs.truncate(1);
    }
    let Some(mut trace) = Trace::of(&old.bytes, new, limits::LINES) else {
        return Ok(runs.iter().filter(|_| !new.starts_with(&old.bytes)).map(|run| run.last).collect());
    };
    // Only what undoes something uncommitted is followed, which for most changes is nothing.
    if let Some((undoing, _)) = trace.split(&base, &old.bytes, limits::LINES) {
        trace = undoing;
    }
    let (mut undone, mut later) = (BTreeSet::new(), old.bytes.clone());
    for (index, run) in runs.iter().enumerate() {
        if trace.is_empty() {
            break;
        }
        if index >= MOST_COMPARISONS {
            undone.extend(trace.removes_lines().then_some(run.last));
            continue;
        }
        let earlier = match &run.before {
            None => base.clone(),
            Some(Edit { version: None, .. }) => Bytes::new(),
            Some(Edit { version: Some(version), .. }) => ledger.load(*version)?.bytes,
        };
        let Some((undoing, rest)) = trace.split(&earlier, &later, limits::LINES) else {
            undone.extend(trace.removes_lines().then_some(run.last));
            break;
        };
        undone.extend((!undoing.is_empty()).then_some(run.last));
        (trace, later) = (rest, earlier);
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
        let source = edit.detail.same_as.or(edit.parent);
        next = source.map(|id| ledger.edit(id)).transpose()?.flatten();
        // A version that came back has the authors that it had.
        if edit.detail.same_as.is_some() {
            continue;
        }
        let author = edit.credit.author;
        match runs.last_mut() {
            Some(run) if author.is_some() && author == later_author => run.before = next.clone(),
            _ => {
                let is_first_sight = source.is_none() && edit.credit.is_nobodys();
                runs.push(Run { last: if is_first_sight { BASE } else { edit.id }, before: next.clone() });
            }
        }
        later_author = author;
    }
    Ok(runs)
}
