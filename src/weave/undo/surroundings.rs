//! Whether removed lines can return: never as a duplicate, and never as a stray line.

use std::collections::HashSet;

use super::{ConflictKind, UndoConflict, buffer::UndoBuffer};
use crate::weave::{
    Rules,
    line::{Piece, PieceKind},
    words,
    words::Bag,
};

/// How many later lines on each side of the gap count as put back in its place.
const NEAR: usize = 200;
/// How many rows, live or dead, are searched on each side of it. A file may have a gap at every other line.
/// Past either bound, whatever could be in the way is taken to be.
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

    /// The live rows that later edits wrote, from the gap outwards, and whether the search stopped short of their end.
    fn written_beside(
        &self,
        piece: Piece,
        rows: &[usize],
        outwards: impl Iterator<Item = usize>,
    ) -> (Vec<usize>, bool) {
        let farthest = FAR + 2 * rows.len() + rows[rows.len() - 1] - rows[0];
        let mut later = Vec::new();
        for (distance, row) in outwards.enumerate() {
            if distance == farthest || later.len() == NEAR + rows.len() {
                return (later, true);
            }
            let line = self.line(row);
            if line.is_live() && line.owner != piece {
                if line.owner.edit <= piece.edit {
                    break;
                }
                later.push(row);
            }
        }
        (later, false)
    }

    fn put_back(&mut self, piece: Piece, rows: &[usize]) -> Result<Option<Restore>, UndoConflict> {
        let (mut before, is_cut_above) = self.written_beside(piece, rows, (0..rows[0]).rev());
        before.reverse();
        let (mut after, is_cut_below) = self.written_beside(piece, rows, rows[0]..self.rows.len());
        if !before.is_empty() || !after.is_empty() {
            self.forget_chance_copies(rows, [&mut before, &mut after]);
        }
        let near = self.put_back_among(piece, rows, before, after)?;
        if near.is_none() && (is_cut_above || is_cut_below) && self.rules == Rules::Format3 {
            for &row in rows {
                if self.is_common(row) {
                    continue;
                }
                if let Some(copy) = self.later_copy(row, piece) {
                    return Err(self.conflict(ConflictKind::Duplicate, piece, row, copy, vec![self.line(copy).owner]));
                }
            }
        }
        Ok(near)
    }

    /// Another block beside a deleted one shares a `return err` with it by chance. So unless a line is back that tells
    /// the deleted block from others, only those count that stood in the block around it.
    fn forget_chance_copies(&mut self, rows: &[usize], sides: [&mut Vec<usize>; 2]) {
        if self.rules == Rules::Format2 {
            return;
        }
        let telling: Vec<usize> = rows.iter().copied().filter(|&row| !self.is_common(row)).collect();
        let telling: HashSet<&[u8]> = telling.into_iter().map(|row| self.text(row).trim_ascii()).collect();
        let is_any_back =
            sides.iter().flat_map(|side| side.iter()).any(|&row| telling.contains(self.text(row).trim_ascii()));
        if telling.is_empty() || is_any_back {
            return;
        }
        let texts = rows.iter().map(|&row| self.text(row)).filter(|text| !words::is_blank(text));
        // A paragraph is an item of its own, as a table of TOML is.
        let is_paragraph = [rows[0], rows[rows.len() - 1]].iter().any(|&row| words::is_blank(self.text(row)));
        let outermost = texts.map(words::depth).min().filter(|_| !is_paragraph);
        let stands_alone = |text: &[u8]| {
            Some(words::depth(text)) == outermost && words::balance(text) == 0 && !text.trim_ascii().starts_with(b"<")
        };
        for side in sides {
            side.retain(|&row| stands_alone(self.text(row)));
        }
    }

    /// A live row that says the same as `row`, and that an edit after the piece's wrote.
    fn later_copy(&mut self, row: usize, piece: Piece) -> Option<usize> {
        self.copies(row).into_iter().find(|&copy| self.line(copy).owner.edit > piece.edit)
    }

    fn put_back_among(
        &self,
        piece: Piece,
        rows: &[usize],
        before: Vec<usize>,
        after: Vec<usize>,
    ) -> Result<Option<Restore>, UndoConflict> {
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
        if distinctive.len() < 2 && distinctive.iter().all(|&row| words::depth(self.text(row)) > 0)
            || !distinctive.is_empty()
                && distinctive.iter().all(|&row| words::is_stock(self.text(row)))
                && self.rules == Rules::Format3
        {
            return Ok(());
        }
        let mut copies = Vec::new();
        for &row in &distinctive {
            match self.later_copy(row, piece) {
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

    /// The row that opened the block in which the piece deleted a line of this depth at `gap`. Where that is too far
    /// up to look for, any that has been deleted since and could have been it.
    fn opener(&mut self, piece: Piece, gap: usize, depth: usize) -> Option<usize> {
        let stood = |buffer: &Self, row: usize| buffer.stood_after(row, piece) && !words::is_blank(buffer.text(row));
        let near = (0..gap).rev().take(FAR).find(|&row| stood(self, row) && words::depth(self.text(row)) < depth);
        if near.is_some() || gap <= FAR || self.rules == Rules::Format2 {
            return near;
        }
        if !self.outermost_deleted.contains_key(&piece.edit) {
            let mut rows: Vec<usize> = Vec::new();
            for row in (0..self.rows.len()).filter(|&row| stood(self, row)) {
                let is_outermost =
                    rows.last().is_none_or(|&last| words::depth(self.text(row)) < words::depth(self.text(last)));
                if is_outermost && self.deleter(row).is_some_and(|deleter| !self.is_replacement(deleter)) {
                    rows.push(row);
                }
            }
            self.outermost_deleted.insert(piece.edit, rows);
        }
        self.outermost_deleted[&piece.edit]
            .iter()
            .copied()
            .find(|&row| row < gap && words::depth(self.text(row)) < depth)
    }

    /// Whether the file still has a line that this piece put in place of those that it removed.
    fn is_replacement(&self, remover: Piece) -> bool {
        self.latest(remover).any(|row| self.line(row).is_live())
    }

    /// Whether the rows are a block with lines inside it, and the blank lines that set it apart.
    fn is_whole_item(&self, rows: &[usize]) -> bool {
        let texts = || rows.iter().map(|&row| self.text(row));
        let mut depths = texts().filter(|text| !words::is_blank(text)).map(words::depth);
        let first = depths.next().unwrap_or(0);
        texts().take(1).chain(texts().next_back()).any(words::is_blank)
            && depths.any(|depth| depth > first)
            && texts().map(words::balance).sum::<i64>() == 0
    }

    fn neighbours(&mut self, piece: Piece, rows: &[usize]) -> Result<Restore, UndoConflict> {
        let stood = |row: &usize| self.stood_after(*row, piece) && !words::is_blank(self.text(*row));
        let (above, below) = ((0..rows[0]).rev().find(stood), (rows[rows.len() - 1]..self.rows.len()).find(stood));
        let is_file_gone = !self.original.exists()
            && self.original.exists.last_edit() > piece.edit
            && !self.rows.iter().any(|row| row.line.is_live());
        if is_file_gone && let Some(later) = above.or(below).and_then(|row| self.deleter(row)) {
            return Ok(Restore::WithUndoOf(later));
        }
        let depth = rows.iter().map(|&row| self.text(row)).find(|text| !words::is_blank(text)).map_or(0, words::depth);
        let parent = if depth > 0 { self.opener(piece, rows[0], depth) } else { None };
        let is_replaced = |remover: Piece| self.is_replacement(remover);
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
        // A whole function needs no neighbour. It has its place for as long as the block around it is there.
        let needs_none = self.rules == Rules::Format3 && self.is_whole_item(rows) && deleted(parent).is_none();
        match (deleted(above), deleted(below), deleted(parent)) {
            (a, b, _) if needs_none && (a != b || a.is_none_or(|a| !is_replaced(a))) => Ok(Restore::Now),
            (Some(a), Some(b), _) | (Some(a), _, Some(b)) if a == b && !is_replaced(a) => Ok(Restore::WithUndoOf(a)),
            (Some(a), Some(b), _) if a == b || !is_replaced(a) && !is_replaced(b) => orphaned(above, vec![a, b]),
            (_, _, Some(remover)) if !is_replaced(remover) => orphaned(parent, vec![remover]),
            _ => Ok(Restore::Now),
        }
    }
}
