//! The third rule: an agent does not undo others' commits unawares. Each objection is made once.

use std::collections::{BTreeSet, HashMap, HashSet};

use bstr::ByteSlice;

use super::Objections;
use crate::{
    base::{RepoPath, Result, text},
    context::Call,
    coord::Objection,
    credit::{commit_hooks, makers, scan::ScanScope},
    git::{Entry, Repo, Staged},
    ledger::LedgerTx,
    ops::shared_history,
    process,
    weave::words,
};

/// How many of a file's latest edits are searched for the change that the commit would undo.
const MOST_EDITS: usize = 64;

pub(super) fn check(call: &Call, repo: &Repo, staged: &[Staged], objections: &mut Objections) -> Result<()> {
    if call.agent.is_human() {
        return Ok(());
    }
    let amend = if is_amending() { shared_history::against_amend(call, repo)? } else { None };
    for objection in amend.into_iter().chain(against_undoing(call, repo, staged)?) {
        if call.is_first_time(objection.once.as_deref().unwrap_or_default())? {
            objections.blocks.push(objection.to(call.reader()));
        }
    }
    Ok(())
}

/// Git does not tell its hooks, so this reads its command line.
fn is_amending() -> bool {
    let git = commit_hooks::committing_git().and_then(|git| process::inspect(git.pid));
    git.is_some_and(|git| git.arguments().iter().any(|argument| argument == b"--amend"))
}

/// After `reset --soft` onto a branch that has moved, the files lack what the branch gained, and so does the commit.
fn against_undoing(call: &Call, repo: &Repo, staged: &[Staged]) -> Result<Option<Objection>> {
    let Some(left) = repo.commit_before_reset()? else { return Ok(None) };
    let (gained, Some(head)) = (repo.commits(&[&format!("{left}..HEAD")])?, repo.head()?) else { return Ok(None) };
    let makers = makers::of(&call.project, &gained)?;
    let others: Vec<_> = makers.iter().filter(|lineage| !shared_history::is_callers(call, lineage)).collect();
    if others.is_empty() {
        return Ok(None);
    }
    let fork = repo.merge_base(&left, &head)?;
    let mut brought = repo.between(fork.as_deref(), &head)?;
    let staged: HashMap<&RepoPath, &Staged> = staged.iter().map(|change| (&change.path, change)).collect();
    brought.retain(|change| staged.contains_key(&change.path));
    let blobs = |side: &dyn Fn(&Staged) -> Option<Entry>| {
        repo.blobs(brought.iter().filter_map(|change| Some((change.path.clone(), side(change)?))))
    };
    let old = blobs(&|change| change.before.clone())?;
    let new = blobs(&|change| change.after.clone())?;
    let next = blobs(&|change| staged[&change.path].after.clone())?;

    let undone =
        ScanScope::of_files(brought.iter().map(|change| change.path.clone())).scan(&call.project, |ledger| {
            let mut undone = Vec::new();
            for Staged { path, .. } in &brought {
                let [old, new, next] = [&old, &new, &next].map(|files| {
                    files.get(path).map(|blob| blob.content().unwrap_or_else(|| blob.entry.id.clone().into()))
                });
                let [old, new, next] = [&old, &new, &next].map(Option::as_deref);
                if undoes(old, new, next) && !has_had_it(ledger, path, (old, new), &head, repo.head_moved_at())? {
                    undone.push(path);
                }
            }
            Ok(undone)
        })?;
    if undone.is_empty() {
        return Ok(None);
    }
    let names: BTreeSet<String> =
        others.iter().map(|lineage| lineage.first().map_or("others".to_owned(), ToString::to_string)).collect();
    let (undone, names) = (text::list(undone), text::list(names));
    let reason = format!("  {undone}: it would undo what {names} committed there, which your files never had");
    let advice = format!(
        "The branch was moved under your files, as `git reset --soft` does. Go back with `git reset --soft {}`, \
         and rebase or merge. If that work is meant to go, commit again.",
        &left[..10]
    );
    Ok(Some(Objection::new(reason, advice).once(format!("undo {left} {head}"))))
}

fn lines(text: Option<&[u8]>) -> HashSet<&[u8]> {
    text.unwrap_or_default().lines().map(<[u8]>::trim_ascii).filter(|line| !words::is_trivial(line)).collect()
}

/// Whether `next` takes back some of the change from `old` to `new`.
fn undoes(old: Option<&[u8]>, new: Option<&[u8]>, next: Option<&[u8]>) -> bool {
    let is_same_as_old = next == old && next != new;
    let (old, new, next) = (lines(old), lines(new), lines(next));
    is_same_as_old
        || new.difference(&old).any(|line| !next.contains(line))
        || old.difference(&new).any(|line| next.contains(line))
}

/// Whether the file here has had that change, as after a hard reset, so that some edit stands behind its removal.
fn has_had_it(
    ledger: &LedgerTx,
    path: &RepoPath,
    (old, new): (Option<&[u8]>, Option<&[u8]>),
    head: &str,
    reset_at: i64,
) -> Result<bool> {
    for edit in ledger.edits_since(path, 0, MOST_EDITS)? {
        // It was written in the call that made the reset, and nothing saw it in between.
        let spans_reset =
            edit.stamp >= reset_at && edit.parent.is_some() && edit.detail.commit_before.as_deref() != Some(head);
        let content = edit.version.map(|version| ledger.load(version)).transpose()?;
        if spans_reset || !undoes(old, new, content.as_ref().map(|content| &content.bytes[..])) {
            return Ok(true);
        }
    }
    Ok(false)
}
