//! Later lines that would be left without the block they were written into.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    ConflictKind, UndoConflict,
    buffer::{BufferRow, UndoBuffer},
};
use crate::weave::{
    Rules,
    anchors::anchors,
    line::{Piece, PieceKind},
    words,
};

impl UndoBuffer<'_> {
    /// Looks at the whole outcome: a block is known by indentation, by brackets, and by its anchor.
    pub fn orphans(&self) -> Vec<UndoConflict> {
        if self.rows.iter().all(|row| row.dropped_with.is_none()) {
            return Vec::new();
        }
        let view = |shows: fn(&BufferRow) -> bool| {
            (0..self.rows.len()).filter(move |&row| shows(&self.rows[row])).map(|row| (row, self.text(row)))
        };
        let before: fn(&BufferRow) -> bool = |row| row.was_live;
        let after: fn(&BufferRow) -> bool = |row| row.line.is_live();
        let mut orphans: BTreeMap<(Piece, usize), Vec<usize>> = BTreeMap::new();
        let mut blocks = vec![
            (words::parents(view(before)), words::parents(view(after))),
            (openers(view(before)), openers(view(after))),
        ];
        if self.rules == Rules::Format3 {
            blocks.push((anchors(view(before)), anchors(view(after))));
        }
        for (old, new) in blocks {
            for (&row, &parent) in &old {
                let Some(piece) = self.rows[parent].dropped_with else { continue };
                let line = self.line(row);
                let came_later =
                    line.owner.edit > piece.edit || line.added.kind == PieceKind::Move && line.added.edit > piece.edit;
                if line.is_live()
                    && came_later
                    && !new.get(&row).is_some_and(|&returned| self.takes_over(returned, parent))
                {
                    orphans.entry((piece, parent)).or_default().push(row);
                }
            }
        }
        // The attempt has dropped the pieces' lines, so ask the weave as it was.
        let lines = self.original.lines.iter().filter(|_| !orphans.is_empty());
        let rewritten: HashSet<_> = lines.filter_map(|line| Some((line.owner.hunk(), line.removed?))).collect();
        let conflict = |((piece, parent), rows): ((Piece, usize), Vec<usize>)| {
            let first = rows.iter().copied().min().expect("an entry is made for a row");
            let writer = |row: usize| {
                if self.line(row).owner.edit > piece.edit { self.line(row).owner } else { self.line(row).added }
            };
            let rewrote = rewritten.contains(&(piece.hunk(), writer(first)));
            let kind = if rewrote { ConflictKind::Rewritten } else { ConflictKind::Nested };
            UndoConflict {
                by: writer(first).edit,
                ..self.conflict(kind, piece, parent, first, rows.into_iter().map(writer).collect())
            }
        };
        orphans.into_iter().map(conflict).collect()
    }

    /// Whether the row `returned` opens the block that `parent` did, as when a header was changed.
    fn takes_over(&self, returned: usize, parent: usize) -> bool {
        let has_returned = |row: usize| !self.rows[row].was_live && self.line(row).is_live();
        let between = if returned < parent { returned + 1..parent } else { parent + 1..returned };
        has_returned(returned)
            && !self.rows[returned].is_unformatted
            && words::depth(self.text(returned)) == words::depth(self.text(parent))
            && words::balance(self.text(returned)) >= words::balance(self.text(parent)).min(0)
            && !between
                .into_iter()
                .any(|row| has_returned(row) && words::depth(self.text(row)) > words::depth(self.text(parent)))
    }
}

/// For each line, the line that ends in the bracket which encloses it.
fn openers<'a>(lines: impl Iterator<Item = (usize, &'a [u8])>) -> HashMap<usize, usize> {
    let mut open: Vec<(usize, Vec<usize>)> = Vec::new();
    let mut openers = HashMap::new();
    for (row, text) in lines {
        let (Some(&first), Some(&last)) = (text.trim_ascii().first(), text.trim_ascii().last()) else { continue };
        // A bracket counts only once it is closed, because prose has unmatched ones.
        if words::bracket(first) < 0
            && let Some((opener, inside)) = open.pop()
        {
            openers.extend(inside.into_iter().map(|row| (row, opener)));
        } else if let Some((_, inside)) = open.last_mut() {
            inside.push(row);
        }
        if words::bracket(last) > 0 {
            open.push((row, Vec::new()));
        }
    }
    openers
}
