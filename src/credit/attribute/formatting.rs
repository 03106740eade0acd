//! The lines that a formatter, a fixer or the user's git hooks can have changed.

use std::collections::HashSet;

use super::hunks::{Hunks, Line, Mark, lines_of};
use crate::{
    ledger::Proof,
    weave::{diff::Span, words},
};

/// The starts of lines that formatters sort.
const IMPORTS: [&str; 7] = ["use ", "pub use ", "mod ", "pub mod ", "import ", "from ", "\""];

pub fn is_import(text: &[u8]) -> bool {
    IMPORTS.iter().any(|start| text.trim_ascii().starts_with(start.as_bytes()))
}

/// A fixer may also drop code.
pub fn marks(hunks: &Hunks, fixes: bool) -> Vec<Mark> {
    if words::say_the_same(&hunks.old, &hunks.new) {
        return vec![Mark { lines: hunks.changed().collect(), proof: Proof::Generated, is_shown: false }];
    }
    let removed: HashSet<&[u8]> = hunks.removed_texts().flat_map(words::words).collect();
    let added: HashSet<&[u8]> = hunks.added_texts().flat_map(words::words).collect();
    let mut marks = Vec::new();
    for span in &hunks.spans {
        let brings_nothing = |index: &usize| words::words(hunks.new[*index]).all(|word| removed.contains(word));
        let new: Vec<usize> = span.new.clone().filter(brings_nothing).collect();
        let mut old: Vec<usize> = span.old.clone().collect();
        if !fixes && !old.iter().all(|&index| words::words(hunks.old[index]).all(|word| added.contains(word))) {
            continue;
        }
        // Beside a line with a new word, only the old lines that live on in the others are the formatter's.
        if new.len() < span.new.len() {
            let kept: HashSet<&[u8]> = new.iter().flat_map(|&index| words::words(hunks.new[index])).collect();
            if kept.is_empty() && !fixes {
                continue;
            }
            old.retain(|&index| words::words(hunks.old[index]).all(|word| kept.contains(word)));
        }
        let old_texts: Vec<&[u8]> = old.iter().map(|&index| hunks.old[index]).collect();
        let new_texts: Vec<&[u8]> = new.iter().map(|&index| hunks.new[index]).collect();
        let [before, after] =
            [&old_texts, &new_texts].map(|texts| Vec::from_iter(texts.iter().flat_map(|text| words::substance(text))));
        let mut rest = before.iter();
        let keeps_order = if fixes { after.iter().all(|token| rest.any(|old| old == token)) } else { before == after };
        let is_sorted = |text: &&[u8]| words::is_trivial(text) || is_import(text);
        // Another operator or another order is another meaning, although a few formatters do change those.
        let proof = if keeps_order || old_texts.iter().chain(&new_texts).all(is_sorted) {
            Proof::Generated
        } else {
            Proof::Possible
        };
        let lines = old.into_iter().map(Line::Removed).chain(new.into_iter().map(Line::Added)).collect();
        marks.push(Mark { lines, proof, is_shown: false });
    }
    marks
}

/// The changes, line by line where as many lines came as went.
fn pieces(hunks: &Hunks) -> Vec<Span> {
    let mut pieces: Vec<Span> = Vec::new();
    for span in &hunks.spans {
        if span.old.len() == span.new.len() {
            pieces.extend(
                span.old.clone().zip(span.new.clone()).map(|(old, new)| Span { old: old..old + 1, new: new..new + 1 }),
            );
        } else {
            pieces.push(span.clone());
        }
    }
    pieces
}

/// The lines of a piece, if it looks like a fix of its old lines.
fn fix_in(hunks: &Hunks, piece: &Span) -> Vec<Line> {
    // A line that shares no word with those it follows is more likely typed meanwhile.
    let old_words: HashSet<Vec<u8>> = hunks.old[piece.old.clone()]
        .iter()
        .flat_map(|text| words::words(text))
        .map(<[u8]>::to_ascii_lowercase)
        .collect();
    let is_related = |text: &[u8]| {
        words::is_trivial(text) || words::words(text).any(|word| old_words.contains(&word.to_ascii_lowercase()))
    };
    if piece.new.is_empty() || hunks.new[piece.new.clone()].iter().any(|text| is_related(text)) {
        lines_of(piece).filter(|line| is_related(hunks.text(*line))).collect()
    } else {
        Vec::new()
    }
}

pub fn fixed_by_hooks(hunks: &Hunks, own_lines: &HashSet<Vec<u8>>) -> Vec<Line> {
    let mut lines = Vec::new();
    for piece in pieces(hunks) {
        let old = &hunks.old[piece.old.clone()];
        if !old.is_empty() && old.iter().all(|text| own_lines.contains(*text)) {
            lines.extend(fix_in(hunks, &piece));
        }
    }
    lines
}

/// The fixes in which some of these lines live on. A change of layout is left out, since it moves no credit.
pub fn reworded(hunks: &Hunks, own_lines: &HashSet<Vec<u8>>) -> Vec<Line> {
    let mut lines = Vec::new();
    for piece in pieces(hunks) {
        let (old, new) = (&hunks.old[piece.old.clone()], &hunks.new[piece.new.clone()]);

        let has_own = old.iter().any(|text| !words::is_trivial(text) && own_lines.contains(*text));
        if has_own && !new.is_empty() && !words::say_the_same(old, new) {
            lines.extend(fix_in(hunks, &piece));
        }
    }
    lines
}
