//! Whether a line that a later edit removed lives on in what that edit wrote.

use std::collections::HashSet;

use super::{ConflictKind, UndoConflict, buffer::UndoBuffer};
use crate::weave::{
    Rules,
    line::{Piece, PieceKind},
    words,
    words::Bag,
};

/// A line may have been split over this many.
const SPLIT: usize = 5;

/// After this many comparisons in one file, a line is assumed to live on. That reports a conflict, which is safe.
pub fn comparisons_for(rows: usize) -> usize {
    2_000_000 + 40 * rows
}

/// A line, and the words in it that were not in what it replaced.
struct WrittenLine<'a> {
    tokens: Vec<&'a [u8]>,
    put_in: Vec<&'a [u8]>,
}

impl<'a> WrittenLine<'a> {
    fn new(text: &'a [u8], replaced: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut earlier = Bag::of(replaced.flat_map(words::tokens));
        let tokens: Vec<&[u8]> = words::tokens(text).collect();
        let is_word = |token: &&[u8]| words::is_word(token);
        let mut put_in: Vec<&[u8]> = tokens.iter().copied().filter(|token| !earlier.take(token)).collect();
        // Punctuation counts only if no word changed, as in `<` to `<=`.
        if put_in.iter().any(is_word) {
            put_in.retain(is_word);
        }
        Self { tokens, put_in }
    }

    fn lives_in(&self, texts: &[&[u8]]) -> bool {
        let later = || texts.iter().flat_map(|text| words::tokens(text));
        let mut rest = later();
        let mut bag = Bag::of(later());
        let kept = self.put_in.iter().filter(|token| bag.take(token)).count();
        !self.tokens.is_empty() && self.tokens.iter().all(|token| rest.any(|other| other == *token))
            || 2 * kept > self.put_in.len()
    }
}

impl UndoBuffer<'_> {
    /// `gone` are the piece's lines that were removed, and `replaced` those that it had removed.
    pub fn embedding(&mut self, piece: Piece, gone: &[usize], replaced: &[usize]) -> Option<UndoConflict> {
        // Where the piece has lost lines that tell it from others, its common ones add nothing.
        let telling: Vec<usize> = gone.iter().copied().filter(|&row| !self.is_common(row)).collect();
        for &row in if telling.is_empty() { gone } else { &telling } {
            let remover = self.line(row).removed?;
            // A line that was removed here and written again elsewhere was probably moved.
            let copy = self.copies(row).into_iter().find(|&copy| self.line(copy).owner.edit >= remover.edit);
            let copy = copy.filter(|_| !telling.is_empty() || !words::is_stock(self.text(row)));
            let found = match copy {
                Some(copy) => Some((copy, vec![remover, self.line(copy).owner])),
                None if self.comparisons == 0 => Some((row, vec![remover])),
                None => {
                    let mut budget = self.comparisons;
                    let found = self.descendant(row, replaced, &mut budget);
                    self.comparisons = budget;
                    found
                }
            };
            if let Some((other, chain)) = found {
                return Some(self.conflict(ConflictKind::Embedded, piece, row, other, chain));
            }
        }
        None
    }

    /// A live line that has `row` in it, directly or through a chain of edits, and those edits.
    fn descendant(&self, row: usize, replaced: &[usize], budget: &mut usize) -> Option<(usize, Vec<Piece>)> {
        let texts = |rows: &[usize]| rows.iter().map(|&row| self.text(row)).collect::<Vec<_>>();
        // What a long piece replaced says little about any one of its lines.
        let work =
            WrittenLine::new(self.text(row), texts(if replaced.len() <= SPLIT { replaced } else { &[] }).into_iter());
        let mut seen = HashSet::new();
        // Each with whether every step so far kept the line before it.
        let mut pending = vec![(row, true, Vec::new())];
        while let Some((from, is_unbroken, mut chain)) = pending.pop() {
            let remover = self.line(from).removed?;
            chain.push(remover);
            let own: Vec<usize> = self.latest(remover).collect();
            *budget = budget.saturating_sub(own.len() / 16);
            let is_trivial = words::is_trivial(self.text(from));
            if is_trivial && (own.len() != 1 || !self.removed_one_row(remover)) {
                continue;
            }
            let link = WrittenLine::new(self.text(from), std::iter::empty());
            let keeps = |later: &[&[u8]]| work.lives_in(later) || from != row && is_unbroken && link.lives_in(later);
            let is_split = (2..=SPLIT).contains(&own.len())
                && keeps(&texts(&own))
                && !own.iter().any(|&next| keeps(&[self.text(next)]));
            let siblings = if is_trivial { Vec::new() } else { self.siblings(remover, own.len() == 1) };
            if self.rules == Rules::Format3 {
                *budget = budget.saturating_sub(siblings.len() / 16);
            }
            let siblings = siblings.into_iter().filter(|other| other.kind == PieceKind::Edit);
            // A neighbouring piece with a line of its own to replace did not replace this one.
            let beside = siblings
                .filter(|other| !self.removed_one_row(*other) || own.len() != 1)
                .flat_map(|other| self.latest(other));
            for next in own.iter().copied().chain(beside) {
                *budget = budget.saturating_sub(1);
                let is_kept = *budget == 0 || is_split && own.contains(&next) || keeps(&[self.text(next)]);
                let line = self.line(next);
                if line.is_live() && is_kept {
                    chain.push(line.owner);
                    return Some((next, chain));
                }
                if !line.is_live() && (is_kept || own.len() == 1) && seen.insert(next) {
                    pending.push((next, is_kept && is_unbroken, chain.clone()));
                }
            }
        }
        None
    }
}
