//! What an edit tool says that it will do, and telling that apart from what else has changed.

use bstr::ByteSlice;
use bytes::Bytes;

use crate::{
    base::{RepoPath, Result},
    clients::EditStep,
    ledger::{Cause, Content, Credit, LedgerTx, Window, disk, disk::Stat},
};

pub struct Intent {
    pub path: RepoPath,
    pub change: EditStep,
}

impl EditStep {
    /// What the tool will make of `before`, where that can be told.
    pub(super) fn outcome(&self, before: &[u8]) -> Option<Vec<u8>> {
        match self {
            EditStep::Write(content) => Some(content.clone()),
            EditStep::Replace { old, new, all } if !old.is_empty() && before.contains_str(old) => {
                Some(if *all { before.replace(old, new) } else { before.replacen(old, new, 1) })
            }
            _ => None,
        }
    }

    /// How many lines at each end of `before` the tool's own old and new text leave alone.
    fn untouched(&self, before: &[u8]) -> Option<(usize, usize)> {
        let EditStep::Replace { old, new, all: false } = self else { return None };
        let found = before.find(old).filter(|_| !old.is_empty())?;
        // Text that the tool repeats only to find the place is context, and settles which brace is new.
        let (start, end) = match () {
            () if new.starts_with(old) || old.starts_with(new) => (found + old.len().min(new.len()), found + old.len()),
            () if new.ends_with(old) || old.ends_with(new) => (found, found + old.len().saturating_sub(new.len())),
            () => (found, found + old.len()),
        };
        let is_appended_line = start == end && before.get(start) == Some(&b'\n') && new.get(old.len()) == Some(&b'\n');
        let (start, end) = if is_appended_line { (start + 1, end + 1) } else { (start, end) };
        let splits_line = end > 0 && before[end - 1] != b'\n'
            || !new.ends_with(b"\n") && end == found + old.len() && !is_appended_line;
        Some((
            before[..start].find_iter("\n").count(),
            before[end..].lines().count().saturating_sub(usize::from(splits_line)),
        ))
    }
}

pub(super) fn on_disk(ledger: &LedgerTx, path: &RepoPath) -> Result<Option<Content>> {
    disk::read(ledger.repo, path, &Stat::of(ledger.repo, path)?)
}

/// A permission prompt can stand between the two hooks for minutes. Where the tool's own text
/// shows that the file was changed by hand meanwhile, that is booked first, to nobody. Where it only
/// shows that more has changed than the tool meant to, the rest is booked as uncertain.
/// Returns the lines that the tool left alone.
pub(super) fn set_drift_apart(
    ledger: &LedgerTx,
    Intent { path, change }: &Intent,
    credit: &Credit,
) -> Result<Option<(usize, usize)>> {
    let EditStep::Replace { old, new, all } = change else { return Ok(None) };
    let (Some(head), Some(now)) = (ledger.head(path)?, on_disk(ledger, path)?) else { return Ok(None) };
    let Some(version) = head.version.filter(|version| *version != now.version && version.is_text()) else {
        return Ok(None);
    };
    let before = ledger.load(version)?.bytes;
    let expected = change.outcome(&before);
    if expected.as_ref().is_some_and(|expected| expected.lines().eq(now.bytes.lines())) {
        return Ok(change.untouched(&before));
    }
    let append = |parent, bytes: Bytes, credit| {
        let version = ledger.save(&Content::new(bytes, now.version.mode))?;
        ledger.append(&mut ledger.draft_edit(path, Some(parent), Some(version), credit, disk::stamp_now()), None)
    };
    if !all && !new.is_empty() && now.bytes.find_iter(new).count() == 1 {
        let between = Bytes::from(now.bytes.replacen(new, old, 1));
        if between != before {
            append(head.edit, between.clone(), Credit::default())?;
        }
        return Ok(change.untouched(&between));
    }
    let Some(expected) = expected else { return Ok(None) };
    // Otherwise the ledger has moved on since the first hook, and may have the tool's work already.
    let hash = Some(blake3::hash(&expected).to_string());
    let is_foreseen = |window: &Window| matches!(&window.cause, Cause::Tool { expected, .. } if *expected == hash);
    if ledger.windows_on(path)?.iter().any(is_foreseen) {
        let own = append(head.edit, expected.into(), credit.clone())?;
        append(own, now.bytes.clone(), credit.clone().doubted(None))?;
    }
    Ok(None)
}
