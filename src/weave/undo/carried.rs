//! Undoing a reformat or a move, and fitting returned lines to one that stays.

use std::collections::HashMap;

use super::{
    ConflictKind, UndoConflict,
    buffer::{BufferRow, UndoBuffer},
};
use crate::weave::{
    line::{Line, Piece, PieceKind},
    words,
};

/// A row that returns into a block which was indented anew, with that reformat.
pub struct Reindentation {
    row: usize,
    by: Piece,
    from: Vec<u8>,
    to: Vec<u8>,
}

/// Rows that are yet to be moved or added.
#[derive(Default)]
pub struct Rearrangement {
    /// Each row that goes back with a moved line, and the row before which it goes.
    goes_back: HashMap<usize, usize>,
    pub shifts: Vec<Reindentation>,
}

impl UndoBuffer<'_> {
    /// Where the lines were changed or formatted again since, the later form stands.
    pub fn undo_reformat(&mut self, piece: Piece) {
        let added = self.added(piece);
        if added.iter().all(|&row| self.line(row).is_live()) {
            let was_there = added.iter().any(|&row| self.rows[row].was_live || self.rows[row].is_unformatted);
            let removed = self.removed(piece);
            for &row in &removed {
                self.rows[row].is_unformatted = was_there;
            }
            self.revive(&removed);
            self.drop_rows(&added, piece);
        }
    }

    pub fn undo_move(&mut self, pieces: &[Piece]) -> Result<(), UndoConflict> {
        let mut pairs: Vec<(Piece, usize, usize)> = pieces
            .iter()
            .filter_map(|&piece| Some((piece, *self.removed(piece).first()?, *self.added(piece).first()?)))
            .collect();
        pairs.sort_by_key(|(_, _, to)| *to);
        let (Some(&(piece, _, first)), Some(&(.., last))) = (pairs.first(), pairs.last()) else { return Ok(()) };
        let is_later = |mark: Piece| mark.edit > piece.edit;
        let touched = |row: usize| match self.line(row) {
            line if line.is_undone() => None,
            Line { removed: Some(remover), .. } => Some(*remover).filter(|remover| is_later(*remover)),
            line => Some(line.added).filter(|added| is_later(*added)),
        };
        if let Some(other) = (first..=last).find(|&row| touched(row).is_some()) {
            return Err(self.conflict(
                ConflictKind::Rewritten,
                piece,
                first,
                other,
                (first..=last).filter_map(touched).collect(),
            ));
        }
        // The dead lines that came along go back too.
        for (index, &(piece, from, to)) in pairs.iter().enumerate() {
            let came_along = |row: &usize| {
                self.line(*row).removed.is_some_and(|remover| {
                    index > 0 && *row > pairs[index - 1].2 || index == 0 && remover == self.line(to).owner
                })
            };
            let rows: Vec<usize> = (0..to).rev().take_while(came_along).collect();
            self.rearrangement.goes_back.extend(rows.into_iter().map(|row| (row, from)));
            self.revive(&[from]);
            self.drop_rows(&[to], piece);
        }
        Ok(())
    }

    /// How `rows`, which the piece removed, must be indented to stand where its lines do now.
    pub fn reindentation(&self, piece: Piece, rows: &[usize]) -> Vec<Reindentation> {
        let Some(&first) = rows.first() else { return Vec::new() };
        let is_sample = |row: &usize| !words::is_blank(self.text(*row));
        let neighbour = || {
            (0..first)
                .rev()
                .filter(is_sample)
                .find(|&row| self.stood_after(row, piece))
                .filter(|&row| words::indent(self.text(row)) == words::indent(self.text(first)))
        };
        let Some(then) = self.added(piece).into_iter().find(is_sample).or_else(neighbour) else { return Vec::new() };
        let next =
            |row: &usize| self.added(self.line(*row).removed.filter(|remover| remover.carries())?).first().copied();
        let now = std::iter::successors(Some(then), next).last().unwrap_or(then);
        let (from, to) = (words::indent(self.text(then)), words::indent(self.text(now)));
        let by = self.line(now).added;
        // The piece itself was badly indented, and the formatter only mended that.
        if rows.iter().copied().find(is_sample).is_some_and(|row| words::indent(self.text(row)) == to) {
            return Vec::new();
        }
        let is_shifted = |row: &&usize| from != to && is_sample(row) && self.text(**row).starts_with(from);
        rows.iter()
            .filter(is_shifted)
            .map(|&row| Reindentation { row, by, from: from.to_vec(), to: to.to_vec() })
            .collect()
    }

    pub fn rearrange(&mut self) {
        let Rearrangement { goes_back, shifts } = std::mem::take(&mut self.rearrangement);
        if goes_back.is_empty() && shifts.is_empty() {
            return;
        }
        let mut shifted = self.reindent(shifts);
        let mut rows = Vec::with_capacity(self.rows.len() + shifted.len());
        for (index, row) in std::mem::take(&mut self.rows).into_iter().enumerate() {
            let place = goes_back.get(&index).map_or((index, true), |&from| (from, false));
            rows.push((place, row));
            rows.extend(shifted.remove(&index).map(|row| (place, row)));
        }
        rows.sort_by_key(|(place, _)| *place);
        self.rows = rows.into_iter().map(|(_, row)| row).collect();
        self.index();
    }

    /// As if the reformat had covered these rows too, so that undoing it gives their first form.
    /// Returns the new form of each row.
    fn reindent(&mut self, shifts: Vec<Reindentation>) -> HashMap<usize, BufferRow> {
        let last_part = self.rows.iter().map(|row| row.line.added.part).max().unwrap_or(0).max(1 << 30);
        let mut shifted = HashMap::new();
        for (part, Reindentation { row, by, from, to }) in (last_part + 1..).zip(shifts) {
            // A move's hunk holds nothing but its moved lines.
            let hunk = if by.kind == PieceKind::Move { u32::MAX } else { by.hunk };
            let piece = Piece { hunk, part, kind: PieceKind::Reformat, ..by };
            let old = &mut self.rows[row];
            let text = [&to[..], &old.line.text[from.len()..]].concat().into();
            let line = Line { text, added: piece, ..old.line.clone() };
            old.line.removed = Some(piece);
            let number = old.number;
            shifted.insert(row, BufferRow { line, number, was_live: false, dropped_with: None, is_unformatted: false });
        }
        shifted
    }
}
