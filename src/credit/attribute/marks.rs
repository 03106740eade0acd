//! Which lines of a change each kind of evidence explains.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::{
    claim::{Action, Claim, Likelihood},
    formatting,
    hunks::{Hunks, Line, Mark, lines_of},
    tidying, vocabulary,
};
use crate::{
    clients::EditStep,
    ledger::Proof,
    weave::{diff::Span, words, words::Bag},
};

pub fn of(hunks: &Hunks, claim: &Claim, is_new_file: bool) -> Vec<Mark> {
    let mark = |lines, proof, is_shown| vec![Mark { lines, proof, is_shown }];
    let everything = |proof| mark(hunks.changed().collect(), proof, false);
    match claim.action {
        Action::Git { from, to, likelihood } => {
            let brought = Hunks::new(from.as_deref().unwrap_or_default(), to.as_deref().unwrap_or_default());
            let proof = if *likelihood == Likelihood::Sure { Proof::Git } else { Proof::Known };
            mark(hunks.find(brought.removed_texts(), brought.added_texts()), proof, true)
        }
        Action::Edit(steps) if steps.contains(&EditStep::Unknown) => everything(Proof::Written),
        Action::Edit(_) if claim.is_found => Vec::new(),
        Action::Edit(steps) if let [.., EditStep::Write(content)] = &steps[..] => {
            whole_content(hunks, content.as_bytes())
        }
        // It succeeded, and its text is not in the file to the letter, so the client matched loosely.
        Action::Edit(steps) if claim.has_run => {
            let mut marks = mark(loose_edit(hunks, steps), Proof::Described, false);
            marks.extend(everything(Proof::Possible));
            marks
        }
        // Its second hook has not come yet, and will tell whether this was its doing.
        Action::Edit(steps) => {
            let lines = loose_edit(hunks, steps);
            let is_whole = own_changes(steps).map(|own| own.changed().count()).sum::<usize>() == lines.len();
            if is_whole { mark(lines, Proof::Described, false) } else { Vec::new() }
        }
        Action::Content(content) => whole_content(hunks, content),
        Action::Overwrite => everything(Proof::Written),
        Action::Append(text) => vec![appended(hunks, text.as_deref().map(str::as_bytes))],
        Action::Words { text, aim } => vocabulary::marks(hunks, text.as_bytes(), *aim),
        Action::Script { script, is_formatted } => {
            let mut marks = script.marks(hunks);
            if *is_formatted {
                marks.extend(script.marks_in_any_layout(hunks));
            }
            marks
        }

        Action::Tidied { own_lines, by } => mark(tidying::lines(hunks, own_lines, *by), Proof::Tidied, true),
        Action::Names => everything(Proof::Named),
        Action::Generator => everything(Proof::Generated),
        Action::Formatter { fixes } => formatting::marks(hunks, *fixes),
        Action::GitHooks { own_lines } => mark(formatting::fixed_by_hooks(hunks, own_lines), Proof::Generated, false),
        Action::AnothersGitHooks { own_lines } => mark(formatting::reworded(hunks, own_lines), Proof::Possible, true),
        Action::Reservation { contested } => {
            let is_taken_back = |line: &Line| matches!(line, Line::Removed(_)) && contested.contains(hunks.text(*line));
            mark(hunks.changed().filter(|line| !is_taken_back(line)).collect(), Proof::Reserved, false)
        }
        Action::MayCreate if is_new_file => everything(Proof::Possible),
        Action::MayWrite => everything(Proof::Possible),
        Action::Copy(_)
        | Action::Expression(_)
        | Action::Rules(_)
        | Action::Remove
        | Action::Touch
        | Action::MayCreate => Vec::new(),
    }
}

/// Whether git seems to have brought lines that the file no longer has as they came.
pub fn has_lost_gits_lines(hunks: &Hunks, action: &Action) -> bool {
    let Action::Git { from, to, likelihood } = action else { return false };
    let brought = Hunks::new(from.as_deref().unwrap_or_default(), to.as_deref().unwrap_or_default());
    let present: HashSet<&[u8]> = hunks.new.iter().map(|text| text.trim_ascii()).collect();
    let is_lost = |text: &[u8]| !words::is_trivial(text) && !present.contains(text.trim_ascii());
    brought.added_texts().any(is_lost)
        && (*likelihood != Likelihood::Possible || !hunks.find(std::iter::empty(), brought.added_texts()).is_empty())
}

/// `text` is what is appended, if the command shows that.
fn appended(hunks: &Hunks, text: Option<&[u8]>) -> Mark {
    let [old, new] = hunks.contents;
    // The bytes are compared first, because a diff may place the new lines above like ones at the old end.
    let tail = new.strip_prefix(old);
    let lines: Vec<Line> = match text {
        _ if tail.is_some() && (text.is_none() || text == tail) => hunks.changed().collect(),
        Some(text) => hunks.find(std::iter::empty(), text.lines()),
        None => hunks
            .spans
            .last()
            .filter(|span| span.new.end == hunks.new.len() && is_appended(hunks, span))
            .into_iter()
            .flat_map(lines_of)
            .collect(),
    };
    match text {
        _ if lines.is_empty() => Mark { lines: hunks.changed().collect(), proof: Proof::Possible, is_shown: false },
        Some(_) => Mark { lines, proof: Proof::Described, is_shown: true },
        None => Mark { lines, proof: Proof::Written, is_shown: false },
    }
}

/// A last line with no newline is continued by what is appended.
fn is_appended(hunks: &Hunks, span: &Span) -> bool {
    match hunks.old[span.old.clone()] {
        [] => true,
        [last] => hunks.new.get(span.new.start).is_some_and(|first| first.starts_with(last)),
        _ => false,
    }
}

fn own_changes(steps: &[EditStep]) -> impl Iterator<Item = Hunks<'_>> {
    steps.iter().filter_map(|step| match step {
        EditStep::Replace { old, new, .. } => Some(Hunks::new(old.as_bytes(), new.as_bytes())),
        _ => None,
    })
}

fn loose_edit(hunks: &Hunks, steps: &[EditStep]) -> Vec<Line> {
    let own: Vec<Hunks> = own_changes(steps).collect();
    hunks.find(own.iter().flat_map(Hunks::removed_texts), own.iter().flat_map(Hunks::added_texts))
}

/// The file was given this content, and may have been changed again since.
fn whole_content(hunks: &Hunks, content: &[u8]) -> Vec<Mark> {
    let own = Hunks::new(content, b"");
    let present: HashSet<&[u8]> = hunks.new.iter().copied().collect();
    let missing = own.old.iter().filter(|text| !present.contains(*text)).count();
    if missing * 2 > own.old.len() {
        return Vec::new();
    }
    let (mut before, mut after) = (Bag::of(hunks.old.iter().copied()), Bag::of(own.old.iter().copied()));
    let removed = hunks.old.iter().copied().filter(|text| !after.take(text));
    let added = own.old.iter().copied().filter(|text| !before.take(text));
    let lines = hunks.find(removed, added);
    let has_added = lines.iter().any(|line| matches!(line, Line::Added(_)));
    vec![Mark { lines, proof: Proof::Described, is_shown: missing == 0 && (has_added || own.old == hunks.new) }]
}
