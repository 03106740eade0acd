//! Which lines of a change each kind of evidence explains.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::{
    Claim, Odds, Sign,
    hunks::{Hunks, Line, lines_of},
};
use crate::{
    clients::EditStep,
    ledger::Ground,
    shell::Expression,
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
        Sign::Append(Some(text)) => mark(hunks.find(std::iter::empty(), text.lines()), Ground::Described, true),
        Sign::Append(None) => {
            let end = hunks.spans.last().filter(|span| span.new.end == hunks.new.len() && is_appended(hunks, span));
            mark(end.into_iter().flat_map(lines_of).collect(), Ground::Written, false)
        }
        Sign::Expression { expression, names_file } => {
            let words = ExpressionWords::of(expression);
            hunks.spans.iter().flat_map(|span| words.marks(hunks, span, expression, names_file)).collect()
        }
        Sign::Script(script) => script.marks(hunks),
        Sign::Generator => everything(Ground::Generated),
        Sign::Formatter { fixes } => mark(without_new_words(hunks, fixes), Ground::Generated, false),
        Sign::GitHooks { own_lines } => mark(fixed_by_hooks(hunks, own_lines), Ground::Generated, false),
        Sign::Reservation { contested } => {
            let is_taken_back = |line: &Line| matches!(line, Line::Removed(_)) && contested.contains(hunks.text(*line));
            mark(hunks.changed().filter(|line| !is_taken_back(line)).collect(), Ground::Reserved, false)
        }
        Sign::MayCreate if is_new_file => everything(Ground::Possible),
        Sign::MayWrite => everything(Ground::Possible),
        Sign::EditCall { .. } | Sign::Remove { .. } | Sign::Touch | Sign::MayCreate => Vec::new(),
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

/// A formatter moves words about, across hunks too when it sorts imports.
fn without_new_words(hunks: &Hunks, may_drop_words: bool) -> Vec<Line> {
    let removed: HashSet<&[u8]> = hunks.removed_texts().flat_map(words::words).collect();
    let added: HashSet<&[u8]> = hunks.added_texts().flat_map(words::words).collect();
    let mut lines = Vec::new();
    for span in &hunks.spans {
        let brings_nothing = |text: &[u8]| words::words(text).all(|word| removed.contains(word));
        let (fitting, other): (Vec<usize>, Vec<usize>) =
            span.new.clone().partition(|&index| brings_nothing(hunks.new[index]));
        let loses_nothing = |text: &[u8]| words::words(text).all(|word| added.contains(word));
        let gone: Vec<usize> =
            span.old.clone().filter(|&index| may_drop_words || loses_nothing(hunks.old[index])).collect();
        // Beside a line with a new word it cannot be told which old line became which, unless none went.
        if other.is_empty() && gone.len() == span.old.len() {
            lines.extend(lines_of(span));
        } else if fitting.iter().any(|&index| !words::is_trivial(hunks.new[index])) && gone.len() == span.old.len() {
            let kept: HashSet<&[u8]> = fitting.iter().flat_map(|&index| words::words(hunks.new[index])).collect();
            lines.extend(
                gone.into_iter()
                    .filter(|&index| words::words(hunks.old[index]).all(|word| kept.contains(word)))
                    .map(Line::Removed),
            );
            lines.extend(fitting.into_iter().map(Line::Added));
        }
    }
    lines
}

fn fixed_by_hooks(hunks: &Hunks, own_lines: &HashSet<Vec<u8>>) -> Vec<Line> {
    let is_own = |index: usize| own_lines.contains(hunks.old[index]);
    let mut lines = Vec::new();
    for span in &hunks.spans {
        if span.old.len() == span.new.len() {
            for (old, new) in span.old.clone().zip(span.new.clone()).filter(|(old, _)| is_own(*old)) {
                lines.extend([Line::Removed(old), Line::Added(new)]);
            }
        } else if !span.old.is_empty() && span.old.clone().all(is_own) {
            // A line that shares no word with those it follows is more likely typed meanwhile.
            let old_words: HashSet<&[u8]> =
                hunks.old[span.old.clone()].iter().flat_map(|text| words::words(text)).collect();
            let is_related =
                |text: &[u8]| words::is_trivial(text) || words::words(text).any(|word| old_words.contains(word));
            lines.extend(lines_of(span).filter(|line| is_related(hunks.text(*line))));
        }
    }
    lines
}

/// The words that a `sed` or `perl` expression can put into a line.
struct ExpressionWords<'a>(HashSet<&'a [u8]>);

impl<'a> ExpressionWords<'a> {
    fn of(expression: &'a Expression) -> Self {
        let mut parts = expression.text.as_bytes().split_str("\\");
        let mut found: HashSet<&[u8]> = parts.next().into_iter().flat_map(words::words).collect();
        for part in parts {
            // In `\bname` the letter belongs to the escape, and after `a\` it starts the text.
            found.extend(words::words(part).chain(words::words(part.get(1..).unwrap_or_default())));
        }
        // In `2iname` the word follows a line number and a command.
        let texts: Vec<&[u8]> =
            found.iter().filter_map(|word| word.trim_start_with(|c| c.is_ascii_digit()).get(1..)).collect();
        found.extend(texts.into_iter().filter(|text| expression.inserts && !text.is_empty()));
        Self(found)
    }

    /// Whether it can have made this word, by itself or inside an old one.
    fn makes(&self, word: &[u8], old_words: &HashSet<&[u8]>) -> bool {
        const MOST_TRIED: usize = 64;
        let is_swap = |new: &&[u8]| {
            word.contains_str(new) && self.0.iter().any(|old| old_words.contains(&word.replace(new, old)[..]))
        };
        self.0.contains(word) || self.0.len() <= MOST_TRIED && self.0.iter().any(is_swap)
    }

    fn marks(&self, hunks: &Hunks, span: &Span, expression: &Expression, names_file: bool) -> Vec<Mark> {
        let old_words: HashSet<&[u8]> =
            hunks.old[span.old.clone()].iter().flat_map(|text| words::words(text)).collect();
        let mentions = |index: &usize| words::words(hunks.old[*index]).any(|word| self.0.contains(word));
        let mut fitting = Vec::new();
        let mut brings_word = false;
        for index in span.new.clone() {
            let new_words: Vec<&[u8]> =
                words::words(hunks.new[index]).filter(|word| !old_words.contains(word)).collect();
            if (expression.inserts || !span.old.is_empty()) && new_words.iter().all(|word| self.makes(word, &old_words))
            {
                fitting.push(index);
                brings_word |= !new_words.is_empty();
            }
        }
        let is_all = fitting.len() == span.new.len();
        let is_evident = brings_word || span.old.clone().any(|index| mentions(&index)) || names_file && is_all;
        if !is_evident {
            return Vec::new();
        }
        if span.new.is_empty() && !expression.deletes {
            return Vec::new();
        }

        let kept: HashSet<&[u8]> = fitting.iter().flat_map(|&index| words::words(hunks.new[index])).collect();
        let is_replaced = |index: &usize| {
            is_all && (span.old.len() <= span.new.len() || expression.deletes && names_file)
                || (!fitting.is_empty() || span.new.is_empty()) && mentions(index)
                || words::words(hunks.old[*index]).any(|word| kept.contains(word))
        };
        let mut lines: Vec<Line> = span.old.clone().filter(is_replaced).map(Line::Removed).collect();
        lines.extend(fitting.iter().copied().map(Line::Added));
        vec![Mark { lines, ground: if brings_word { Ground::Words } else { Ground::Written }, is_shown: brings_word }]
    }
}
