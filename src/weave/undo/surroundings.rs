//! Whether removed lines can return: never as a duplicate, and never as a stray line.

use super::{ConflictKind, UndoConflict, buffer::UndoBuffer};
use crate::weave::{
    line::{Piece, PieceKind},
    words,
    words::Bag,
};

/// How many later lines on each side of the gap count as put back in its place.
const NEAR: usize = 200;
/// How many rows, live or dead, are searched on each side of it. A file may have a gap at every other line.
const FAR: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Restore {
    Now,
    /// Only when this later piece is undone too, since it replaced the lines or their surroundings.
    WithUndoOf(Piece),
}

impl UndoBuffer<'_> {
    /// `rows` are what the piece removed. A deletion added no line that would mark their place.
    pub fn place_for(&mut self, piece: Piece, rows: &[usize], is_deletion: bool) -> Result<Restore, UndoConflict> {
        if let Some(restore) = self.put_back(piece, rows)? {
            return Ok(restore);
        }
        if !is_deletion {
            return Ok(Restore::Now);
        }
        let is_whole_file =
            self.original.exists.before(piece.edit) == Some(true) || rows.iter().any(|&row| self.line(row).is_opaque());
        let mut in_the_way: Vec<usize> = Vec::new();
        if is_whole_file || self.is_opaque {
            for row in 0..self.rows.len() {
                let line = self.line(row);
                if line.is_live() && line.owner.edit > piece.edit && (is_whole_file || line.is_opaque()) {
                    in_the_way.push(row);
                }
            }
        }
        if let Some(&other) = in_the_way.first() {
            let kind = if is_whole_file { ConflictKind::PathTaken } else { ConflictKind::Changed };
            return Err(self.conflict(
                kind,
                piece,
                rows[0],
                other,
                in_the_way.iter().map(|&row| self.line(row).owner).collect(),
            ));
        }
        self.written_elsewhere(piece, rows)?;
        self.neighbours(piece, rows)
    }

    fn put_back(&self, piece: Piece, rows: &[usize]) -> Result<Option<Restore>, UndoConflict> {
        let later = |range: &mut dyn Iterator<Item = usize>| {
            let live = range
                .take(FAR + 2 * rows.len() + rows[rows.len() - 1] - rows[0])
                .filter(|&row| self.line(row).is_live() && self.line(row).owner != piece);
            live.take_while(|&row| self.line(row).owner.edit > piece.edit)
                .take(NEAR + rows.len())
                .collect::<Vec<usize>>()
        };
        let mut before = later(&mut (0..rows[0]).rev());
        before.reverse();
        let after = later(&mut (rows[0]..self.rows.len()));
        let text = |&row: &usize| self.text(row).trim_ascii();
        let distinctive: Vec<usize> = rows.iter().copied().filter(|&row| !words::is_trivial(self.text(row))).collect();
        if distinctive.is_empty() {
            let same = [&before, &after].into_iter().find(|side| side.iter().map(text).eq(rows.iter().map(text)));
            return Ok(same.map(|side| Restore::WithUndoOf(self.line(side[0]).owner)));
        }
        let mut wanted = Bag::of(distinctive.iter().map(text));
        let copies: Vec<usize> = before.into_iter().chain(after).filter(|row| wanted.take(text(row))).collect();
        let Some(&copy) = copies.first() else { return Ok(None) };
        let owners: Vec<Piece> = copies.iter().map(|&row| self.line(row).owner).collect();
        // Unless one piece has just these lines back, it is not clear that they are the same.
        if copies.len() == distinctive.len()
            && owners.iter().all(|owner| *owner == owners[0])
            && self.latest(owners[0]).nth(rows.len() - 1).is_some()
        {
            return Ok(Some(Restore::WithUndoOf(owners[0])));
        }
        let own = distinctive.iter().copied().find(|row| text(row) == text(&copy)).unwrap_or(distinctive[0]);
        Err(self.conflict(ConflictKind::Duplicate, piece, own, copy, owners))
    }

    /// A conflict if a later edit wrote the deleted lines again elsewhere. A single indented line
    /// does not count, because many such lines are equal by chance.
    fn written_elsewhere(&mut self, piece: Piece, rows: &[usize]) -> Result<(), UndoConflict> {
        let distinctive: Vec<usize> = rows.iter().copied().filter(|&row| !words::is_trivial(self.text(row))).collect();
        if distinctive.len() < 2 && distinctive.iter().all(|&row| words::depth(self.text(row)) > 0) {
            return Ok(());
        }
        let mut copies = Vec::new();
        for &row in &distinctive {
            match self.copies(row).into_iter().find(|&copy| self.line(copy).owner.edit > piece.edit) {
                Some(copy) => copies.push(copy),
                None => return Ok(()),
            }
        }
        Err(self.conflict(
            ConflictKind::Duplicate,
            piece,
            distinctive[0],
            copies[0],
            copies.iter().map(|&row| self.line(row).owner).collect(),
        ))
    }

    /// Whether the row was in the file right after the piece's edit.
    pub fn stood_after(&self, row: usize, piece: Piece) -> bool {
        let line = self.line(row);
        line.added.edit <= piece.edit
            && !line.is_undone()
            && line.removed.is_none_or(|remover| remover.edit > piece.edit)
    }

    /// The real edit that removed the row, in whatever form it had by then.
    fn deleter(&self, row: usize) -> Option<Piece> {
        let remover = self.line(row).removed?;
        if remover.carries() {
            self.added(remover).into_iter().map(|row| self.deleter(row)).reduce(Option::and).flatten()
        } else {
            Some(remover)
        }
    }

    fn neighbours(&self, piece: Piece, rows: &[usize]) -> Result<Restore, UndoConflict> {
        let stood = |row: &usize| self.stood_after(*row, piece) && !words::is_blank(self.text(*row));
        let (above, below) = ((0..rows[0]).rev().find(stood), (rows[rows.len() - 1]..self.rows.len()).find(stood));
        let is_file_gone = !self.original.exists()
            && self.original.exists.last_edit() > piece.edit
            && !self.rows.iter().any(|row| row.line.is_live());
        if is_file_gone && let Some(later) = above.or(below).and_then(|row| self.deleter(row)) {
            return Ok(Restore::WithUndoOf(later));
        }
        let depth = rows.iter().map(|&row| self.text(row)).find(|text| !words::is_blank(text)).map_or(0, words::depth);
        let parent = if depth > 0 {
            (0..rows[0]).rev().take(FAR).filter(stood).find(|&row| words::depth(self.text(row)) < depth)
        } else {
            None
        };
        let is_replaced = |remover: Piece| self.latest(remover).any(|row| self.line(row).is_live());
        let deleted = |row: Option<usize>| row.and_then(|row| self.deleter(row));
        let orphaned = |row: Option<usize>, blockers: Vec<Piece>| {
            Err(self.conflict(ConflictKind::Orphaned, piece, rows[0], row.unwrap_or(rows[0]), blockers))
        };
        // A formatter has joined the lines on both sides of the gap.
        if let Some(remover) = above.and_then(|row| self.line(row).removed)
            && remover.kind == PieceKind::Reformat
            && below.is_some_and(|row| self.line(row).removed == Some(remover))
        {
            return orphaned(above, vec![remover]);
        }
        match (deleted(above), deleted(below), deleted(parent)) {
            (Some(a), Some(b), _) | (Some(a), _, Some(b)) if a == b && !is_replaced(a) => Ok(Restore::WithUndoOf(a)),
            (Some(a), Some(b), _) if a == b || !is_replaced(a) && !is_replaced(b) => orphaned(above, vec![a, b]),
            (_, _, Some(remover)) if !is_replaced(remover) => orphaned(parent, vec![remover]),
            _ => Ok(Restore::Now),
        }
    }
}
