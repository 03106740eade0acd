//! The lines that a `sed` or `perl` expression can have changed.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::hunks::{Hunks, Line, Mark};
use crate::{
    ledger::Proof,
    shell::Expression,
    weave::{diff::Span, words},
};

/// The words that a `sed` or `perl` expression can put into a line.
pub struct ExpressionWords<'a> {
    words: HashSet<&'a [u8]>,
    text: &'a str,
}

impl<'a> ExpressionWords<'a> {
    pub fn of(expression: &'a Expression) -> Self {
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
        Self { words: found, text: &expression.text }
    }

    /// The words that it may search for: not commands, line numbers, flags or the names of classes.
    fn patterns(&self) -> Vec<&[u8]> {
        const MOST: usize = 64;
        let is_class = |word: &[u8]| self.text.contains(&format!("[:{}:]", word.as_bstr()));
        self.words
            .iter()
            .copied()
            .filter(|word| word.len() > 2 && !word[0].is_ascii_digit() && !is_class(word))
            .take(MOST)
            .collect()
    }

    /// Whether it can have made this word, by itself or inside an old one.
    fn makes(&self, word: &[u8], old_words: &HashSet<&[u8]>) -> bool {
        const MOST_TRIED: usize = 64;
        let is_swap = |new: &&[u8]| {
            word.contains_str(new) && self.words.iter().any(|old| old_words.contains(&word.replace(new, old)[..]))
        };
        self.words.contains(word) || self.words.len() <= MOST_TRIED && self.words.iter().any(is_swap)
    }

    pub fn marks(&self, hunks: &Hunks, span: &Span, expression: &Expression, names_file: bool) -> Vec<Mark> {
        let old_words: HashSet<&[u8]> =
            hunks.old[span.old.clone()].iter().flat_map(|text| words::words(text)).collect();
        let patterns = self.patterns();
        let mentions = |index: &usize| {
            let text = hunks.old[*index];
            words::words(text).any(|word| self.words.contains(word))
                || patterns.iter().any(|pattern| text.contains_str(pattern))
        };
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
        // An expression such as `3d` or `s/ *$//` has no word that a line could have.
        let goes_by_place = names_file && is_all && (patterns.is_empty() || span.old.is_empty());
        let is_evident = brings_word || goes_by_place || span.old.clone().any(|index| mentions(&index));
        if !is_evident {
            return Vec::new();
        }
        if span.new.is_empty() && !expression.deletes {
            return Vec::new();
        }

        let kept: HashSet<&[u8]> = fitting.iter().flat_map(|&index| words::words(hunks.new[index])).collect();
        let replaces_all = is_all && (span.old.len() <= span.new.len() || expression.deletes && names_file);
        let has_effect = !fitting.is_empty() || span.new.is_empty();
        let is_replaced = |index: &usize| {
            let lives_on = words::words(hunks.old[*index]).any(|word| kept.contains(word));
            replaces_all || lives_on || (has_effect && mentions(index))
        };
        let mut lines: Vec<Line> = span.old.clone().filter(is_replaced).map(Line::Removed).collect();
        lines.extend(fitting.iter().copied().map(Line::Added));
        vec![Mark { lines, proof: if brings_word { Proof::Words } else { Proof::Written }, is_shown: brings_word }]
    }
}
