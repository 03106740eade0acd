//! The working copy on which one attempt at a revert is made.

use std::collections::{BTreeMap, HashMap, HashSet};

use bytes::Bytes;

use super::{ConflictKind, UndoConflict, carried::Rearrangement, overwritten::comparisons_for};
use crate::weave::{
    EditId, Rules, Weave,
    line::{Hunk, Line, Piece, PieceKind},
    words,
};

pub struct BufferRow {
    pub line: Line,
    /// Its number in the file before the revert. A dead line has that of the next live one.
    pub number: usize,
    pub was_live: bool,
    /// This attempt removed it, as that piece's own.
    pub dropped_with: Option<Piece>,
    /// This attempt brought it back as the earlier form of a line that the file had.
    pub is_unformatted: bool,
}

/// The rows that a piece has marked.
#[derive(Clone, Default)]
pub struct Marks {
    pub added: Vec<usize>,
    pub owned: Vec<usize>,
    pub removed: Vec<usize>,
}

pub struct UndoBuffer<'a> {
    pub original: &'a Weave,
    pub rows: Vec<BufferRow>,
    marks: BTreeMap<Piece, Marks>,
    /// The rows that have each distinctive text, less its indentation.
    texts: Option<HashMap<Bytes, Vec<usize>>>,
    /// For each hunk, its pieces that did not replace exactly one line.
    uneven: HashMap<Hunk, Vec<Piece>>,
    /// For each edit, the rows that later ones deleted, as far as each is less indented than all before it.
    pub outermost_deleted: HashMap<EditId, Vec<usize>>,
    pub rules: Rules,
    pub revert: EditId,
    pub superseded: Vec<(usize, EditId)>,
    /// The file is now tracked whole.
    pub is_opaque: bool,
    /// Moving one row costs as much as moving all, so this waits until a whole edit has been undone.
    pub rearrangement: Rearrangement,
    /// How many more pairs of lines may be compared.
    pub comparisons: usize,
}

impl<'a> UndoBuffer<'a> {
    pub fn new(original: &'a Weave, revert: EditId, rules: Rules) -> Self {
        let last = original.live().count().max(1);
        let mut next = 1;
        let row = |line: &Line| {
            let number = next.min(last);
            next += usize::from(line.is_live());
            BufferRow {
                line: line.clone(),
                number,
                was_live: line.is_live(),
                dropped_with: None,
                is_unformatted: false,
            }
        };
        let mut buffer = Self {
            original,
            rows: original.lines.iter().map(row).collect(),
            marks: BTreeMap::new(),
            texts: None,
            uneven: HashMap::new(),
            outermost_deleted: HashMap::new(),
            rules,
            revert,
            superseded: Vec::new(),
            is_opaque: original.live().next().is_some_and(Line::is_opaque),
            rearrangement: Rearrangement::default(),
            comparisons: comparisons_for(original.lines.len()),
        };
        buffer.index();
        buffer
    }

    /// Call this after rows have been inserted or moved.
    pub fn index(&mut self) {
        self.marks.clear();
        self.texts = None;
        self.outermost_deleted.clear();
        let mut start = 0;
        for run in self.rows.chunk_by(|a, b| a.line.has_same_marks(&b.line)) {
            let line = &run[0].line;
            let rows = start..start + run.len();
            start = rows.end;
            if !line.is_undone() {
                self.marks.entry(line.added).or_default().added.extend(rows.clone());
                self.marks.entry(line.owner).or_default().owned.extend(rows.clone());
                if let Some(piece) = line.removed {
                    self.marks.entry(piece).or_default().removed.extend(rows);
                }
            }
        }
        self.uneven.clear();
        for (piece, _) in self.marks.iter().filter(|(_, marks)| marks.removed.len() != 1) {
            self.uneven.entry(piece.hunk()).or_default().push(*piece);
        }
    }

    pub fn line(&self, row: usize) -> &Line {
        &self.rows[row].line
    }

    pub fn text(&self, row: usize) -> &[u8] {
        &self.rows[row].line.text
    }

    fn marked(&self, piece: Piece, which: fn(&Marks) -> &Vec<usize>) -> impl Iterator<Item = usize> {
        self.marks.get(&piece).into_iter().flat_map(which).copied().filter(|&row| !self.line(row).is_undone())
    }

    pub fn added(&self, piece: Piece) -> Vec<usize> {
        self.marked(piece, |marks| &marks.added).collect()
    }

    pub fn removed(&self, piece: Piece) -> Vec<usize> {
        let mut rows: Vec<usize> =
            self.marked(piece, |marks| &marks.removed).filter(|&row| self.line(row).removed == Some(piece)).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// A piece's lines in every form that they have had.
    pub fn owned(&self, piece: Piece) -> Vec<usize> {
        self.marked(piece, |marks| &marks.owned).collect()
    }

    /// A piece's lines in their last form: live, or removed by a real edit.
    pub fn latest(&self, piece: Piece) -> impl Iterator<Item = usize> {
        self.marked(piece, |marks| &marks.owned).filter(|&row| !self.line(row).removed.is_some_and(Piece::carries))
    }

    /// The other pieces of the same hunk. With `only_uneven`, those that replaced exactly one line may be left out.
    pub fn siblings(&self, piece: Piece, only_uneven: bool) -> Vec<Piece> {
        if only_uneven && self.rules == Rules::Format3 {
            return self
                .uneven
                .get(&piece.hunk())
                .into_iter()
                .flatten()
                .copied()
                .filter(|other| *other != piece)
                .collect();
        }
        let most = if self.rules == Rules::Format2 { 32 } else { usize::MAX };
        let is_sibling = |other: &&Piece| other.hunk() == piece.hunk();
        let before = self.marks.range(..piece).map(|(other, _)| other).rev().take_while(is_sibling).take(most);
        let after = self.marks.range(piece..).map(|(other, _)| other).take_while(is_sibling).take(most);
        let mut siblings: Vec<Piece> = before.chain(after).copied().filter(|other| *other != piece).collect();
        siblings.sort_unstable();
        siblings
    }

    pub fn removed_one_row(&self, piece: Piece) -> bool {
        let mut rows = self.marked(piece, |marks| &marks.removed).filter(|&row| self.line(row).removed == Some(piece));
        rows.next().is_some_and(|first| rows.all(|row| row == first))
    }

    /// The live rows that say the same as `row`.
    pub fn copies(&mut self, row: usize) -> Vec<usize> {
        self.live_copies(row).collect()
    }

    fn live_copies(&mut self, row: usize) -> impl Iterator<Item = usize> {
        let rows = &self.rows;
        let texts = self.texts.get_or_insert_with(|| {
            let mut texts: HashMap<Bytes, Vec<usize>> = HashMap::new();
            for (index, BufferRow { line, .. }) in
                rows.iter().enumerate().filter(|(_, row)| !words::is_trivial(&row.line.text))
            {
                texts.entry(line.text.slice_ref(line.text.trim_ascii())).or_default().push(index);
            }
            texts
        });
        texts
            .get(rows[row].line.text.trim_ascii())
            .into_iter()
            .flatten()
            .copied()
            .filter(|&copy| rows[copy].line.is_live())
    }

    /// Whether a line like this one is no sign of anything, since it is stock or the file has it several times.
    pub fn is_common(&mut self, row: usize) -> bool {
        self.rules == Rules::Format3 && (words::is_stock(self.text(row)) || self.live_copies(row).nth(1).is_some())
    }

    pub fn drop_rows(&mut self, rows: &[usize], piece: Piece) {
        for &row in rows {
            let row = &mut self.rows[row];
            row.dropped_with = (row.line.is_live() && !piece.carries()).then_some(piece);
            row.line.removed = Some(Piece { edit: self.revert, kind: PieceKind::Undo, ..piece });
        }
    }

    pub fn revive(&mut self, rows: &[usize]) {
        for &row in rows {
            let line = &mut self.rows[row].line;
            line.removed = None;
            line.returned = self.revert;
        }
    }

    /// The rows stay removed, and return only when `later` is undone too.
    pub fn defer_restore(&mut self, rows: &[usize], later: Piece) {
        for &row in rows {
            self.rows[row].line.removed = Some(later);
        }
        let removed = &mut self.marks.entry(later).or_default().removed;
        if removed.len() == 1 {
            self.uneven.entry(later.hunk()).or_default().push(later);
        }
        removed.extend(rows);
    }

    /// `own` is a row of the piece, and `other` the row that is in its way.
    pub fn conflict(
        &self,
        kind: ConflictKind,
        piece: Piece,
        own: usize,
        other: usize,
        blockers: Vec<Piece>,
    ) -> UndoConflict {
        let line = self.line(other);
        let (by, other_text) = match line.removed {
            Some(remover) => {
                (remover.edit, self.latest(remover).next().map(|row| self.line(row).text.clone()).unwrap_or_default())
            }
            None => (line.owner.edit, line.text.clone()),
        };
        UndoConflict {
            kind,
            line: self.rows[other].number,
            by,
            reverted_text: self.line(own).text.clone(),
            other_text,
            hunk: piece.hunk(),
            blockers: blockers.into(),
        }
    }

    pub fn undo_all(&mut self, is_undone: &dyn Fn(Piece) -> bool, forced: &HashSet<Piece>) -> Vec<UndoConflict> {
        let pieces: Vec<Piece> = self.marks.keys().rev().copied().filter(|piece| is_undone(*piece)).collect();
        let mut conflicts = Vec::new();
        for edit in pieces.chunk_by(|a, b| a.edit == b.edit) {
            for hunk in edit.chunk_by(|a, b| a.hunk() == b.hunk()) {
                conflicts.extend(self.undo_hunk(hunk, forced).err());
            }
            self.rearrange();
        }
        conflicts.extend(self.orphans());
        conflicts
    }

    /// `is_whole` says of an edit that none of its hunks was left.
    pub fn finish(self, is_whole: &dyn Fn(EditId) -> bool) -> (Weave, Vec<(usize, EditId)>) {
        let Weave { exists, mode, renames, repeated, .. } = self.original;
        let lines = self.rows.into_iter().map(|row| row.line).collect();
        let mut weave = Weave {
            lines,
            exists: exists.clone(),
            mode: mode.clone(),
            renames: renames.clone(),
            repeated: repeated.clone(),
            seen: true,
        };
        for line in &mut weave.lines {
            line.ending.undo(is_whole);
        }
        weave.exists.undo(is_whole);
        weave.mode.undo(is_whole);
        let mut superseded = self.superseded;
        superseded.sort_unstable();
        superseded.dedup_by_key(|(_, edit)| *edit);
        (weave, superseded)
    }
}
