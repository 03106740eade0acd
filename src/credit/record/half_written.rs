//! A file that is cut short or missing for a moment. A scan at that moment must not change whose its lines are.

use std::time::Duration;

use bstr::ByteSlice;
use bytes::Bytes;

use super::git_lookup::GitLookup;
use crate::{
    base::Result,
    credit::evidence::{ChangedFile, FileEvidence},
    git::Repo,
    ledger::{Content, Credit, Edit, Evidence, LedgerTx, Version, disk, disk::Stat, version},
    weave::{EditId, words},
};

/// How long a file that has just been emptied is given to fill again, in nanoseconds.
const REFILL: i64 = 100_000_000;
/// Programs write their output in multiples of this.
const BUFFER: usize = 4096;
/// How many earlier states of a file are searched for the one that has come back.
const MOST_STATES: usize = 64;

/// Whether the file is in the middle of a write that an open call will report.
pub fn is_unfinished(file: &ChangedFile, old: &Content, evidence: &FileEvidence) -> bool {
    let Some(new) = file.content.as_ref().filter(|new| new.version.is_stored() && new.bytes.len() < old.bytes.len())
    else {
        return false;
    };
    let is_cut = old.bytes.starts_with(&new.bytes) && (!new.bytes.ends_with(b"\n") || new.bytes.len() % BUFFER == 0);
    is_cut && evidence.is_awaiting_write() || new.bytes.len() < old.bytes.len() / 2 && evidence.is_awaiting_output()
}

/// Many editors empty a file and then write it. This reads it again until they have.
pub fn await_refill(repo: &Repo, file: &mut ChangedFile) -> Result<()> {
    let deadline = file.stat.stamp().min(disk::stamp_now()) + REFILL;
    while file.content.as_ref().is_some_and(|content| content.version.is_text() && content.bytes.is_empty())
        && disk::stamp_now() < deadline
    {
        std::thread::sleep(Duration::from_millis(5));
        file.stat = Stat::of(repo, &file.path)?;
        file.content = disk::read(repo, &file.path, &file.stat)?;
    }
    Ok(())
}

/// The edits that caught the file missing or half written, latest first, with the state before them.
/// Nothing unless most of the lines that they lost are back.
pub fn passing_states(
    ledger: &LedgerTx,
    git: &mut GitLookup,
    head: EditId,
    file: &ChangedFile,
    evidence: &FileEvidence,
) -> Result<Option<(Vec<Edit>, Edit)>> {
    let Some(new) = file.content.as_ref().filter(|new| new.version.is_text()) else { return Ok(None) };
    let mut passing: Vec<(Edit, Bytes)> = Vec::new();
    let mut next = ledger.edit(head)?;
    let (whole, before) = loop {
        let Some(edit) = next.filter(|edit| edit.version.is_none_or(Version::is_text) && passing.len() < MOST_STATES)
        else {
            return Ok(None);
        };
        let bytes = ledger.load_woven(edit.version)?.unwrap_or_default();
        let is_fuller = passing.last().is_some_and(|(_, later)| bytes.len() > later.len());
        if is_fuller || !new.bytes.starts_with(&bytes) {
            break (edit, bytes);
        }
        let is_claimants =
            edit.credit.author.is_none_or(|author| evidence.windows().any(|window| window.author == author));
        // Git, tagout and an edit tool say when they are done, so what they left was meant.
        let was_meant = matches!(edit.credit.evidence, Evidence::Git | Evidence::Rewrite)
            || edit.credit.evidence == Evidence::Tool && edit.version.is_some();
        if !is_claimants || was_meant || edit.detail.moved_to.is_some() || edit.detail.moved_from.is_some() {
            return Ok(None);
        }
        next = ledger.parent_of(&edit)?;
        passing.push((edit, bytes));
    };
    let Some((latest, short)) = passing.first() else { return Ok(None) };
    for (edit, bytes) in &passing {
        let is_in_a_window =
            evidence.windows().any(|window| window.state.last_edit < edit.id && edit.credit.may_be_by(window.author));
        // A person who deletes a file's last lines also leaves a part of it, and means it.
        let is_moment =
            bytes.is_empty() || before.starts_with(bytes) && ledger.tx.now.since(edit.at) < Duration::from_secs(2);
        if !is_in_a_window && !is_moment {
            return Ok(None);
        }
    }

    let mut kept = words::Bag::of(short.lines());
    let lost: Vec<&[u8]> = before.lines().filter(|line| !words::is_trivial(line) && !kept.take(line)).collect();
    let mut returned = words::Bag::of(new.bytes[short.len()..].lines());
    if lost.iter().filter(|line| returned.take(line)).count() * 2 <= lost.len() {
        return Ok(None);
    }
    // Once the loss is committed, whoever brings the lines back is their author. Or git has checked them out.
    if ledger.repo.head_moved_at() >= latest.stamp {
        let committed = version(&git.committed(&file.path)?);
        let then = file.head.as_ref().and_then(|head| head.commit.as_deref());
        if committed == latest.version || committed == Some(new.version) && then != ledger.head_commit()? {
            return Ok(None);
        }
    }
    Ok(Some((passing.into_iter().map(|(edit, _)| edit).collect(), whole)))
}

/// The earlier state that the file is back at, if only uncommitted edits that `may_undo` allows lie between.
/// That is a backup being restored, and no new work.
pub fn restored_state(
    ledger: &LedgerTx,
    git: &mut GitLookup,
    head: Option<EditId>,
    file: &ChangedFile,
    may_undo: impl Fn(&Credit) -> bool,
) -> Result<Option<EditId>> {
    let (Some(head), Some(new)) = (head, &file.content) else { return Ok(None) };
    let mut undone = Vec::new();
    let mut commit_then = None;
    let mut next = ledger.edit(head)?;
    while let Some(edit) = next.filter(|edit| edit.path == file.path && undone.len() < MOST_STATES) {
        if edit.version == Some(new.version) {
            if git.file(commit_then.as_deref(), &file.path)?.map(|then| then.version)
                == git.committed(&file.path)?.map(|now| now.version)
            {
                return Ok(Some(edit.id));
            }
            let work = git.work(&file.path, head)?;
            let (marked, pending) = (work.weave.edits(), work.edits());
            let has_landed = |id: &EditId| marked.contains(id) && !pending.contains(id);
            return Ok(if undone.iter().any(has_landed) { None } else { Some(edit.id) });
        }
        if !may_undo(&edit.credit) {
            break;
        }
        next = ledger.parent_of(&edit)?;
        undone.push(edit.id);
        commit_then = edit.detail.commit_before;
    }
    Ok(None)
}
