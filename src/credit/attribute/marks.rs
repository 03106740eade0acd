//! Which lines of a change each kind of evidence explains.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::{
    Claim, Odds, Sign,
    expression::ExpressionWords,
    formatting,
    hunks::{Hunks, Line, lines_of},
};
use crate::{
    clients::EditStep,
    ledger::Ground,
    weave::{diff::Span, words, words::Bag},
};

pub struct Mark {
    pub lines: Vec<Line>,
    pub ground: Ground,
    /// The lines themselves show that the call ran.
    pub is_shown: bool,
}

pub fn of(hunks: &Hunks, claim: &Claim, is_new_file: bool) -> Vec<Mark> {
    let mark = |lines, ground, is_shown| vec![Mark { lines, ground, is_shown }];
    let everything = |ground| mark(hunks.changed().collect(), ground, false);
    match claim.sign {
        Sign::Git { from, to, odds } => {
            let brought = Hunks::new(from.unwrap_or_default(), to.unwrap_or_default());
            let ground = if odds == Odds::Sure { Ground::Git } else { Ground::Known };
            mark(hunks.find(brought.removed_texts(), brought.added_texts()), ground, true)
        }
        Sign::EditCall { steps, .. } if steps.contains(&EditStep::Unknown) => everything(Ground::Written),
        Sign::EditCall { steps: [.., EditStep::Write(content)], is_found: false } => {
            whole_content(hunks, content.as_bytes())
        }
        // It succeeded, and its text is not in the file to the letter, so the client matched loosely.
        Sign::EditCall { steps, is_found: false } if claim.has_run => {
            let mut marks = mark(loose_edit(hunks, steps), Ground::Described, false);
            marks.extend(everything(Ground::Possible));
            marks
        }
        // Its second hook has not come yet, and will tell whether this was its doing.
        Sign::EditCall { steps, is_found: false } => {
            let lines = loose_edit(hunks, steps);
            let is_whole = own_changes(steps).map(|own| own.changed().count()).sum::<usize>() == lines.len();
            if is_whole { mark(lines, Ground::Described, false) } else { Vec::new() }
        }
        Sign::Content(content) => whole_content(hunks, content),
        Sign::Overwrite => everything(Ground::Written),
        Sign::Append(text) => vec![appended(hunks, text)],
        Sign::Expression { expression, names_file } => {
            let words = ExpressionWords::of(expression);
            hunks.spans.iter().flat_map(|span| words.marks(hunks, span, expression, names_file)).collect()
        }
        Sign::Script(script) => script.marks(hunks),
        Sign::FormattedScript(script) => {
            script.marks(hunks).into_iter().chain(script.marks_in_any_layout(hunks)).collect()
        }
        Sign::Generator => everything(Ground::Generated),
        Sign::Formatter { fixes } => formatting::marks(hunks, fixes),
        Sign::GitHooks { own_lines } => mark(formatting::fixed_by_hooks(hunks, own_lines), Ground::Generated, false),
        Sign::AnothersGitHooks { own_lines } => mark(formatting::reworded(hunks, own_lines), Ground::Possible, true),
        Sign::Reservation { contested } => {
            let is_taken_back = |line: &Line| matches!(line, Line::Removed(_)) && contested.contains(hunks.text(*line));
            mark(hunks.changed().filter(|line| !is_taken_back(line)).collect(), Ground::Reserved, false)
        }
        Sign::MayCreate if is_new_file => everything(Ground::Possible),
        Sign::MayWrite => everything(Ground::Possible),
        Sign::EditCall { .. } | Sign::Remove | Sign::Touch | Sign::MayCreate => Vec::new(),
    }
}

/// Whether git seems to have brought lines that the file no longer has as they came.
pub fn has_lost_gits_lines(hunks: &Hunks, sign: Sign) -> bool {
    let Sign::Git { from, to, odds } = sign else { return false };
    let brought = Hunks::new(from.unwrap_or_default(), to.unwrap_or_default());
    let present: HashSet<&[u8]> = hunks.new.iter().map(|text| text.trim_ascii()).collect();
    let is_lost = |text: &[u8]| !words::is_trivial(text) && !present.contains(text.trim_ascii());
    brought.added_texts().any(is_lost)
        && (odds != Odds::Possible || !hunks.find(std::iter::empty(), brought.added_texts()).is_empty())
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
        _ if lines.is_empty() => Mark { lines: hunks.changed().collect(), ground: Ground::Possible, is_shown: false },
        Some(_) => Mark { lines, ground: Ground::Described, is_shown: true },
        None => Mark { lines, ground: Ground::Written, is_shown: false },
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
    vec![Mark { lines, ground: Ground::Described, is_shown: missing == 0 && (has_added || own.old == hunks.new) }]
}
