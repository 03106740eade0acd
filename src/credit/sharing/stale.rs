//! A write or an edit that was made from an old copy of the file, and would undo what has changed since.

use std::{collections::HashSet, ops::Range};

use bstr::ByteSlice;
use bytes::Bytes;

use super::{Objection, maker, shown};
use crate::{
    base::{RepoPath, Result, text},
    clients::EditStep,
    context::Call,
    credit::{attribute, attribute::Hunks},
    ledger::{AuthorId, Authors, Credit, Credits, Head, LedgerTx},
    store::args,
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
    let last_read = ledger.view(writer, &head.path)?.and_then(|view| view.whole);
    let seen = match last_read {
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
    if last_read.is_some() {
        let mut brought = Bag::of(Hunks::new(old, new).added_texts().filter(|line| !words::is_trivial(line)));
        let mut present = Bag::of(Hunks::new(old, new).removed_texts());
        for edit in since.iter().filter(|edit| is_others(&edit.credit)) {
            let [before, after] = ledger.texts_around(edit, edit)?;
            // A line that the write only moves has not come back.
            for line in
                Hunks::new(&before, &after).removed_texts().filter(|line| brought.take(line) && !present.take(line))
            {
                undone.push((maker(&credits.authors, &edit.credit), format!("- {}", shown(line))));
            }
        }
    }
    if undone.is_empty() {
        return Ok(None);
    }

    undone.sort_by(|a, b| a.0.cmp(&b.0));
    let mut text = format!(
        "Writing {} whole would undo what others have added (+) and removed (-) since you read it:\n",
        head.path
    );
    for lines in undone[..undone.len().min(LINES_SHOWN)].chunk_by(|a, b| a.0 == b.0) {
        text += &format!("  by {}:\n", lines[0].0);
        for (_, line) in lines {
            text += &format!("    {line}\n");
        }
    }
    if undone.len() > LINES_SHOWN {
        text += &format!("  and {} more\n", undone.len() - LINES_SHOWN);
    }
    text += "Edit only your part, or read the file again and keep those changes. If they are meant to go, send the same write again.";
    let lines: Vec<&str> = undone.iter().map(|(_, line)| line.as_str()).collect();
    Ok(Some(Objection { text, once: Some(format!("{}\n{}", head.path, lines.join("\n"))) }))
}

/// An agent that was not seen to read the file can have a copy from its start at the earliest.
fn state_at_start(ledger: &LedgerTx, call: &Call, path: &RepoPath) -> Result<EditId> {
    let edits = ledger.edits("path = ?1 AND worktree = ?2 ORDER BY id DESC", args![path, ledger.worktree])?;
    let before_start = edits.iter().find(|edit| edit.stamp_time() < call.agent.joined_at);
    Ok(before_start.or(edits.last().filter(|first| first.credit.is_nobodys())).map_or(BASE, |edit| edit.id))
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
    for edit in ledger.edits_since(&head.path, BASE, MOST_EDITS)?.iter().rev() {
        let [mut before, after] = ledger.texts_around(edit, edit)?;
        if edit.parent.is_none() {
            // It was changed before the ledger first met it.
            let committed = ledger.repo.files_in_commit(ledger.head_commit()?, std::slice::from_ref(&head.path))?;
            before = committed.into_values().next().map(|blob| blob.content).unwrap_or_default();
        }
        let place = [false, true].into_iter().find_map(|is_loose| {
            if find(&after, wanted, is_loose).is_none() { find(&before, wanted, is_loose) } else { None }
        });
        let Some(place) = place else { continue };
        if edit.credit.author == Some(writer) {
            return Ok(None);
        }

        let hunks = Hunks::new(&before, now);
        let lines = follow(&hunks, place);
        let who = maker(&Authors::load(ledger.tx)?, &edit.credit);
        let mut text =
            format!("Your old text is no longer in {}: {who} changed those lines after you read them. ", head.path);
        if lines.is_empty() {
            text += &format!("They were removed, at line {}.\n", lines.start + 1);
        } else {
            text += &format!("From line {} it now has:\n", lines.start + 1);
        }
        // The agent is to copy from this, so each line is whole.
        let present = hunks.new[lines].join(&b'\n');
        const LONGEST: usize = 3500;
        text += &format!("{}\n", text::shorten(&present.to_str_lossy(), LONGEST));
        text += "Make your edit again from this text, and keep that change.";
        if let Some(mut view) = ledger.view(writer, &head.path)?
            && ledger.edits_since(&head.path, view.told, 2)?.len() == 1
        {
            view.told = head.edit;
            ledger.save_view(&view)?;
        }
        return Ok(Some(Objection {
            text,
            once: Some(format!("stale {} {} {}", head.path, edit.id, wanted.as_bstr())),
        }));
    }
    Ok(None)
}

/// The lines at which a file has some text, line endings aside. A loose match also leaves indentation aside.
fn find(content: &[u8], text: &[u8], is_loose: bool) -> Option<Range<usize>> {
    let plain = |text: &[u8]| {
        text.lines().map(|line| if is_loose { line.trim_ascii() } else { line }).collect::<Vec<_>>().join(&b'\n')
    };
    let (content, text) = (plain(content), plain(text));
    let first = content[..content.find(&text)?].find_iter("\n").count();
    Some(first..first + text.find_iter("\n").count() + 1)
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
