//! Which edits made the difference between two versions that are both in the past, such as a commit and its parent.

use std::collections::{BTreeSet, HashMap, HashSet};

use bytes::Bytes;

use super::align::align;
use crate::weave::{
    BASE, EditId, Weave, diff,
    line::{self, Line, Piece, PieceKind},
    words,
};

/// Without these lines, the two versions are the same. [`BASE`] has what no edit accounts for.
#[derive(Default)]
pub struct Difference {
    /// By their index in the new version.
    pub added: Vec<(usize, EditId)>,
    /// By their index in the old one, each with how many lines of the new one come before it.
    pub removed: Vec<(usize, usize, EditId)>,
    /// How many of the added lines the weave has never had.
    pub unknown: usize,
    /// Each edit that has replaced a line which neither version has, with the edit that wrote that line.
    pub replaced: BTreeSet<(EditId, EditId)>,
}

impl Difference {
    /// The edit behind each of its lines.
    pub fn edits(&self) -> impl Iterator<Item = EditId> {
        self.added.iter().map(|(_, edit)| *edit).chain(self.removed.iter().map(|(.., edit)| *edit))
    }
}

/// A version's lines, each with the weave's row for it.
type Placed<'a> = Vec<(&'a [u8], Option<usize>)>;

fn placed<'a>(lines: &[Line], split: &'a [(Bytes, line::LineEnding)]) -> (Placed<'a>, Vec<Option<usize>>) {
    let texts = Vec::from_iter(split.iter().map(|(text, _)| &text[..]));
    let places = align(lines, &texts);
    let mut placed = Vec::from_iter(texts.into_iter().map(|text| (text, None)));
    for (row, place) in places.iter().enumerate() {
        if let Some(place) = place {
            placed[*place].1 = Some(row);
        }
    }
    (placed, places)
}

impl Weave {
    pub fn between(&self, old: &Bytes, new: &Bytes) -> Difference {
        let (lines, split) = (&self.lines, [old, new].map(line::split));
        let ((old, in_old), (new, in_new)) = (placed(lines, &split[0]), placed(lines, &split[1]));
        let pieces = Pieces::of(lines, &in_old, &in_new);
        let shared = in_old.iter().zip(&in_new).filter_map(|(old, new)| old.zip(*new));
        let (mut difference, mut from) = (Difference::default(), (0, 0));
        for to in shared.chain([(old.len(), new.len())]) {
            let (mut gone, mut come) = (Vec::from_iter(from.0..to.0), Vec::from_iter(from.1..to.1));
            // Lines that the weave does not know, such as a teammate's, may be in both.
            let unknown = Vec::from_iter(
                come.iter().copied().filter(|&at| new[at].1.is_none_or(|row| lines[row].added.edit == BASE)),
            );
            if !gone.is_empty() && !unknown.is_empty() {
                let spans = diff::spans(
                    &Vec::from_iter(gone.iter().map(|&at| old[at].0)),
                    &Vec::from_iter(unknown.iter().map(|&at| new[at].0)),
                );
                let matches = diff::matches(&spans, gone.len());
                let kept: HashSet<usize> = matches.iter().flatten().map(|&at| unknown[at]).collect();
                gone.retain(|at| matches[at - from.0].is_none());
                come.retain(|at| !kept.contains(at));
            }
            let strangers = come.iter().filter(|&&at| new[at].1.is_none()).count();
            // Someone else's commit may delete the same line as an agent here has, or add the same brace.
            let checked = |edit: EditId| if strangers == 0 || pieces.telling.contains(&edit) { edit } else { BASE };
            for &at in &gone {
                let before = come
                    .partition_point(|&added| new[added].1.zip(old[at].1).is_some_and(|(added, gone)| added < gone));
                let edit = old[at].1.map_or(BASE, |row| checked(pieces.remover(&lines[row])));
                difference.removed.push((at, come.get(before).copied().unwrap_or(to.1), edit));
            }
            difference
                .added
                .extend(come.iter().map(|&at| (at, new[at].1.map_or(BASE, |row| checked(pieces.adder(&lines[row]))))));
            difference.unknown += strangers;
            from = (to.0 + 1, to.1 + 1);
        }
        let adders = HashSet::<EditId>::from_iter(difference.added.iter().map(|(_, edit)| *edit));
        for (row, line) in lines.iter().enumerate() {
            if in_old[row].is_none() && in_new[row].is_none() && !words::is_trivial(&line.text) {
                let successor = pieces.successor(line).filter(|edit| adders.contains(edit));
                difference.replaced.extend(successor.map(|edit| (edit, line.owner.edit)));
            }
        }
        difference
    }
}

#[derive(Default)]
struct Pieces {
    /// Those that wrote a line of the old version, and of the new.
    in_old: HashSet<Piece>,
    in_new: HashSet<Piece>,
    /// For each piece, one that has removed a line of it.
    replaced_by: HashMap<Piece, Piece>,
    /// The edits that have a line in the new version alone which not just any code has.
    telling: HashSet<EditId>,
}

impl Pieces {
    fn of(lines: &[Line], in_old: &[Option<usize>], in_new: &[Option<usize>]) -> Pieces {
        let mut pieces = Pieces::default();
        for (row, line) in lines.iter().enumerate() {
            pieces.in_old.extend(in_old[row].map(|_| line.owner));
            pieces.in_new.extend(in_new[row].into_iter().flat_map(|_| [line.owner, line.added]));
            pieces.replaced_by.extend(
                line.removed
                    .filter(|by| by.kind != PieceKind::Undo && by.edit > line.added.edit)
                    .map(|by| (line.added, by)),
            );
            if in_new[row].is_some() && in_old[row].is_none() && !words::is_stock(&line.text) {
                pieces.telling.extend([line.owner.edit, line.added.edit]);
            }
        }
        pieces
    }

    /// A new layout is its writer's, unless the line was there before.
    fn adder(&self, line: &Line) -> EditId {
        if line.added.carries() && self.in_old.contains(&line.owner) { line.added.edit } else { line.arrival() }
    }

    /// The edit whose lines the new version has in the place of this one, unless that was so in the old version too.
    fn successor(&self, line: &Line) -> Option<EditId> {
        let mut piece = line.removed.filter(|piece| piece.kind == PieceKind::Edit)?;
        while !self.in_old.contains(&piece) {
            if self.in_new.contains(&piece) {
                return Some(piece.edit);
            }
            piece = *self.replaced_by.get(&piece)?;
        }
        None
    }

    /// Where a line went from X to Y to Z, and the new version has Z, it is Z that has replaced X.
    fn remover(&self, line: &Line) -> EditId {
        let Some(mut piece) = line.removed else { return BASE };
        while let Some(&next) = self.replaced_by.get(&piece).filter(|_| !self.in_new.contains(&piece)) {
            piece = next;
        }
        piece.edit
    }
}
