//! A write or an edit that was made from an old copy of the file, and would undo what has changed since.

use std::{collections::HashSet, ops::Range};

use bstr::ByteSlice;
use bytes::Bytes;

use crate::{
    base::{RepoPath, Result, text},
    clients::EditStep,
    context::Call,
    coord::Objection,
    credit::{
        attribute,
        attribute::Hunks,
        phrases::{maker, shown},
    },
    ledger::{AuthorId, Authors, Credit, Credits, Head, LedgerTx},
    weave::{BASE, EditId, words, words::Bag},
};

const LINES_SHOWN: usize = 20;
/// How many of a file's latest edits are searched.
const MOST_EDITS: usize = 64;

/// `old` is the file as it is, and `new` what the write would make of it.
pub fn against_whole_write(
    ledger: &LedgerTx,
    call: &Call,
    writer: AuthorId,
    head: &Head,
    old: &[u8],
    new: &[u8],
) -> Result<Option<Objection>> {
    let seen = match ledger.view(writer, &head.path)?.and_then(|view| view.whole) {
        Some(edit) => edit,
        None => state_at_start(ledger, call, &head.path)?,
    };
    let since = ledger.edits_since(&head.path, seen, MOST_EDITS)?;
    if since.len() < MOST_EDITS && since.iter().all(|edit| edit.credit.author == Some(writer)) {
        return Ok(None);
    }

    let mut credits = Credits::new(ledger)?;
    let own = credits.authors.named(&call.agent.name);
    let is_others = |credit: &Credit| credit.author.is_none_or(|author| !own.contains(&author));
    let had: HashSet<EditId> = ledger.weave(seen)?.blame().map(|(edit, _)| edit).collect();
    // Each line with its sign and its maker.
    let mut undone: Vec<(String, String)> = Vec::new();
    for (edit, text) in ledger.weave(head.edit)?.dropped_by(&Bytes::copy_from_slice(new)) {
        let credit = credits.credit(edit)?;
        if !had.contains(&edit) && is_others(&credit) {
            undone.push((maker(&credits.authors, &credit), format!("+ {}", shown(text))));
        }
    }
    let write = Hunks::new(old, new);
    let mut brought = Bag::of(write.added_texts().filter(|line| !words::is_trivial(line)));
    let mut moved = Bag::of(write.removed_texts());
    for edit in since.iter().filter(|edit| is_others(&edit.credit)) {
        let [before, after] = ledger.texts_around(edit, edit)?;
        for line in Hunks::new(&before, &after).removed_texts().filter(|line| brought.take(line) && !moved.take(line)) {
            undone.push((maker(&credits.authors, &edit.credit), format!("- {}", shown(line))));
        }
    }
    if undone.is_empty() {
        return Ok(None);
    }

    undone.sort_by(|a, b| a.0.cmp(&b.0));
    let reason = format!(
        "Writing {} whole would undo what others have added (+) and removed (-), which you may not have seen",
        head.path
    );
    let mut rows = String::new();
    for lines in undone[..undone.len().min(LINES_SHOWN)].chunk_by(|a, b| a.0 == b.0) {
        rows += &format!("  by {}:\n", lines[0].0);
        for (_, line) in lines {
            rows += &format!("    {line}\n");
        }
    }
    rows += &text::last_row(undone.len().saturating_sub(LINES_SHOWN));
    let advice = "Edit only your part, or read the file again and keep those changes. \
        If they are meant to go, send the same write again.";
    let lines: Vec<&str> = undone.iter().map(|(_, line)| line.as_str()).collect();
    Ok(Some(Objection::new(reason, advice).showing(rows).once(format!("{}\n{}", head.path, lines.join("\n")))))
}

/// For a whole write of a file that someone else has moved or deleted since the agent read it.
pub fn against_recreating(ledger: &LedgerTx, writer: AuthorId, path: &RepoPath) -> Result<Option<Objection>> {
    let (Some(view), Some(last)) = (ledger.view(writer, path)?, ledger.head_edit(path)?) else { return Ok(None) };
    let has_seen_it_gone = view.whole >= Some(last.id) || view.told >= last.id;
    if last.version.is_some() || has_seen_it_gone || last.credit.may_be_by(writer) || last.detail.told.contains(&writer)
    {
        return Ok(None);
    }
    let who = maker(&Authors::load(ledger.tx)?, &last.credit);
    let again = "If the file is meant to come back, send the same write again.";
    let objection = match last.detail.moved_to.as_ref().map(RepoPath::from) {
        Some(to) => Objection::new(
            format!("{who} has moved {path} to {to} since you read it"),
            format!("Make your change there. {again}"),
        ),
        None => Objection::new(format!("{who} has deleted {path} since you read it"), again),
    };
    Ok(Some(objection.once(format!("gone {path} {}", last.id))))
}

/// An agent that was not seen to read the file can have a copy from its start at the earliest.
fn state_at_start(ledger: &LedgerTx, call: &Call, path: &RepoPath) -> Result<EditId> {
    let edits = ledger.edits_since(path, BASE, usize::MAX)?;
    let before_start = edits.iter().rfind(|edit| edit.stamp_time() < call.agent.joined_at);
    Ok(before_start.or(edits.first().filter(|first| first.credit.is_nobodys())).map_or(BASE, |edit| edit.id))
}

/// For an edit whose old text is not in the file. Some clients would take the nearest match, and so
/// undo the difference.
pub fn against_edit(
    ledger: &LedgerTx,
    writer: AuthorId,
    head: &Head,
    now: &[u8],
    steps: &[EditStep],
) -> Result<Option<Objection>> {
    let Some(failing) = (0..steps.len()).find(|&count| attribute::apply(&steps[..=count], Some(now)).is_none()) else {
        return Ok(None);
    };
    let EditStep::Replace { old: wanted, .. } = &steps[failing] else { return Ok(None) };
    let wanted = wanted.as_bytes();
    let missing = missing_parts(wanted, now);
    if missing.is_empty() {
        return Ok(None);
    }
    for edit in ledger.edits_since(&head.path, BASE, MOST_EDITS)?.iter().rev() {
        if edit.credit.author == Some(writer) {
            continue;
        }
        let [mut before, after] = ledger.texts_around(edit, edit)?;
        if edit.parent.is_none() {
            // It was changed before the ledger first met it.
            let committed = ledger.repo.files_in_commit(ledger.head_commit()?, std::slice::from_ref(&head.path))?;
            before = committed.into_values().next().and_then(|blob| blob.content()).unwrap_or_default();
        }
        let Some(place) = broken_place(&missing, wanted.lines().count(), &before, &after) else { continue };

        let hunks = Hunks::new(&before, now);
        let lines = follow(&hunks, place);
        let who = maker(&Authors::load(ledger.tx)?, &edit.credit);
        let place = if lines.is_empty() {
            format!("They were removed, at line {}.", lines.start + 1)
        } else {
            format!("From line {} it now has:", lines.start + 1)
        };
        let reason =
            format!("Your old text is no longer in {}: {who} changed those lines after you read them", head.path);
        // The agent is to copy from this, so each line is whole.
        let present = hunks.new[lines].join(&b'\n');
        const LONGEST: usize = 3500;
        let present = text::shorten(&present.to_str_lossy(), LONGEST);
        let advice = format!("{place}\n{present}\nMake your edit again from this text, and keep that change.");
        // If that is all the news about the file, the agent has now had it.
        if let Some(mut view) = ledger.view(writer, &head.path)?
            && ledger.edits_since(&head.path, view.told, 2)?.len() == 1
        {
            view.told = head.edit;
            ledger.save_view(&view)?;
        }
        let subject = format!("stale {} {} {}", head.path, edit.id, wanted.as_bstr());
        return Ok(Some(Objection::new(reason, advice).once(subject)));
    }
    Ok(None)
}

/// Text with plain line endings, and for a loose match also without indentation.
fn plain(text: &[u8], is_loose: bool) -> Vec<u8> {
    text.lines().map(|line| if is_loose { line.trim_ascii() } else { line }).collect::<Vec<_>>().join(&b'\n')
}

/// Two lines in a row of an edit's old text that the file does not have. The old text as a whole may
/// never have been there, if the agent has worked its own edits into its copy.
struct MissingPart {
    text: Vec<u8>,
    /// Its first line within the old text.
    offset: usize,
    is_loose: bool,
}

fn missing_parts(wanted: &[u8], now: &[u8]) -> Vec<MissingPart> {
    const MOST_PARTS: usize = 32;
    let mut parts = Vec::new();
    for is_loose in [false, true] {
        let (wanted, now) = (plain(wanted, is_loose), plain(now, is_loose));
        let lines: Vec<&[u8]> = wanted.lines().collect();
        let pairs = lines.windows(lines.len().clamp(1, 2)).map(|pair| pair.join(&b'\n')).enumerate();
        let missing = pairs.filter(|(_, text)| !words::is_trivial(text) && !now.contains_str(text)).take(MOST_PARTS);
        parts.extend(missing.map(|(offset, text)| MissingPart { text, offset, is_loose }));
    }
    parts
}

/// Where in `before` the old text was, which has `count` lines, if this change is what broke a part of it.
fn broken_place(missing: &[MissingPart], count: usize, before: &[u8], after: &[u8]) -> Option<Range<usize>> {
    let forms = [false, true].map(|is_loose| (plain(before, is_loose), plain(after, is_loose)));
    missing.iter().find_map(|part| {
        let (before, after) = &forms[usize::from(part.is_loose)];
        let line = before[..before.find(&part.text)?].find_iter("\n").count();
        let first = line.saturating_sub(part.offset);
        (!after.contains_str(&part.text)).then_some(first..first + count)
    })
}

/// Where some lines of the old version are in the new one, with all that took their place.
fn follow(hunks: &Hunks, lines: Range<usize>) -> Range<usize> {
    let (mut start, mut end) = (lines.start, lines.end);
    for span in &hunks.spans {
        if span.old.end <= lines.start {
            start = span.new.end + (lines.start - span.old.end);
        } else if span.old.start <= lines.start {
            start = span.new.start;
        }
        if span.old.start < lines.end {
            end = span.new.end + lines.end.saturating_sub(span.old.end);
        }
    }
    start.min(hunks.new.len())..end.max(start).min(hunks.new.len())
}
