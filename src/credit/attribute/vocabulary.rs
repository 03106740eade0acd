//! The lines that are made of a program's words, where its rules cannot be played: `awk`, `jq`, a script that sets a key.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::hunks::{Hunks, Line, Mark, lines_of};
use crate::{
    ledger::Proof,
    weave::{diff::Span, words},
};

/// How a program is known to get at the file.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// `xargs` or `find` supplies the files.
    Unnamed,
    Named,
    /// It parses the file and writes all of it again, in a layout of its own.
    Data {
        deletes: bool,
    },
}

pub fn marks(hunks: &Hunks, text: &[u8], aim: Aim) -> Vec<Mark> {
    let vocabulary = Vocabulary::of(text, hunks, aim);
    let mut marks = Vec::from_iter(hunks.spans.iter().filter_map(|span| vocabulary.mark(hunks, span)));
    if matches!(aim, Aim::Data { .. }) && !marks.is_empty() {
        let is_layout = |span: &&Span| words::say_the_same(&hunks.old[span.old.clone()], &hunks.new[span.new.clone()]);
        let lines = hunks.spans.iter().filter(is_layout).flat_map(lines_of).collect();
        marks.push(Mark { lines, proof: Proof::Written, is_shown: false });
    }
    marks
}

struct Vocabulary<'a> {
    words: HashSet<&'a [u8]>,
    /// The words that it may search for.
    sought: Vec<&'a [u8]>,
    /// They may be those of lines.
    numbers: HashSet<usize>,
    /// The words that the old file has.
    known: HashSet<&'a [u8]>,
    aim: Aim,
}

/// Commands, line numbers and flags are not.
fn is_telling(word: &[u8]) -> bool {
    word.len() > 2 && !word[0].is_ascii_digit() && !words::is_stock(word)
}

impl<'a> Vocabulary<'a> {
    fn of(text: &'a [u8], hunks: &Hunks<'a>, aim: Aim) -> Self {
        const MOST_SOUGHT: usize = 64;
        // In `\bname` the letter belongs to the escape.
        let after_escapes = text.split_str("\\").skip(1).filter_map(|part| words::words(part.get(1..)?).next());
        let all = Vec::from_iter(words::words(text).chain(after_escapes));
        let sought = all.iter().copied().filter(|word| is_telling(word)).take(MOST_SOUGHT).collect();
        let numbers =
            text.split(|byte| !byte.is_ascii_digit()).filter_map(|it| it.to_str().ok()?.parse().ok()).collect();
        Self {
            words: all.into_iter().collect(),
            numbers,
            sought,
            known: words::words(hunks.contents[0]).collect(),
            aim,
        }
    }

    fn mentions(&self, line: &[u8]) -> bool {
        match self.aim {
            // A script has many words, so only the line's key counts.
            Aim::Data { .. } => words::words(line).next().is_some_and(|key| self.words.contains(key)),
            _ => self.sought.iter().any(|word| line.contains_str(word)),
        }
    }

    fn mark(&self, hunks: &Hunks, span: &Span) -> Option<Mark> {
        let old_words: HashSet<&[u8]> =
            hunks.old[span.old.clone()].iter().flat_map(|text| words::words(text)).collect();
        let fresh = |index: usize| words::words(hunks.new[index]).filter(|word| !old_words.contains(word));
        let substance = |text: &[u8]| Vec::from_iter(words::substance(text)).concat();
        let before: HashSet<Vec<u8>> = hunks.old[span.old.clone()].iter().map(|text| substance(text)).collect();
        // One digit or sign that the program happens to have says nothing about a line.
        let is_meant = |index: usize| {
            let text = hunks.new[index];
            self.mentions(text)
                || before.contains(&substance(text))
                || words::words(text).all(|it| self.words.contains(it))
        };
        let fits = |&index: &usize| fresh(index).all(|word| self.words.contains(word)) && is_meant(index);
        let mut fitting = Vec::from_iter(span.new.clone().filter(fits));
        let is_all = fitting.len() == span.new.len();
        // Beside lines that it has not written, one that any code may have is as likely the other writer's.
        let is_its_own = |&index: &usize| {
            fresh(index).any(|word| !self.known.contains(word))
                || words::words(hunks.new[index]).any(|word| old_words.contains(word))
        };
        fitting = fitting
            .chunk_by(|a, b| a + 1 == *b)
            .filter(|run| is_all || run.iter().any(is_its_own))
            .flatten()
            .copied()
            .collect();
        // A line that only gains a comma or moves in is not what the program was after.
        let living: HashSet<Vec<u8>> = fitting.iter().map(|&index| substance(hunks.new[index])).collect();
        let is_replaced =
            |index: &usize| !words::is_trivial(hunks.old[*index]) && !living.contains(&substance(hunks.old[*index]));

        let is_spelled_out = |&index: &usize| {
            fresh(index).any(is_telling) && words::words(hunks.new[index]).all(|word| self.words.contains(word))
        };
        // A program such as `head -n 9` names the lines on both sides of what it cuts.
        let is_named = |edge: usize| {
            edge == 0 || edge == hunks.old.len() || self.numbers.contains(&edge) || self.numbers.contains(&(edge + 1))
        };
        let goes_by_place = self.aim == Aim::Named && is_all && is_named(span.old.start) && is_named(span.old.end);
        let is_sought = span.old.clone().filter(is_replaced).any(|index| self.mentions(hunks.old[index]));
        let may_be_its_own = !fitting.is_empty() || is_all && self.aim != Aim::Data { deletes: false };
        if !may_be_its_own
            || !(is_sought || goes_by_place && self.sought.is_empty() || fitting.iter().any(is_spelled_out))
        {
            return None;
        }
        let takes_all =
            is_all && (span.old.len() <= span.new.len() || goes_by_place || matches!(self.aim, Aim::Data { .. }));
        let is_taken = |index: &usize| takes_all || !is_replaced(index) || self.mentions(hunks.old[*index]);
        let mut lines = Vec::from_iter(span.old.clone().filter(is_taken).map(Line::Removed));
        lines.extend(fitting.iter().copied().map(Line::Added));
        let is_shown =
            fitting.iter().any(|&index| fresh(index).any(|word| is_telling(word) && !self.known.contains(word)));
        Some(Mark { lines, proof: if is_shown { Proof::Words } else { Proof::Written }, is_shown })
    }
}
