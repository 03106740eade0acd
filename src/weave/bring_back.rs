//! Putting lines back into a weave with the marks that they had in a saved one.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use bytes::Bytes;

use super::{
    BASE, EditId, Return, Weave,
    line::{Line, Piece, PieceKind},
};

/// The rows of a weave from after one live line to before a later one. `live` has each live line's row.
pub(super) fn rows_around(lines: &Range<usize>, live: &[usize], row_count: usize) -> Range<usize> {
    let start = lines.start.checked_sub(1).map_or(0, |before| live[before] + 1);
    start..live.get(lines.end).copied().unwrap_or(row_count)
}

impl Weave {
    fn live_rows(&self) -> Vec<usize> {
        (0..self.lines.len()).filter(|&row| self.lines[row].is_live()).collect()
    }

    /// Another writer's lines can have been taken for lost ones that stood there and read the same. Once those are
    /// back, the look-alikes are nobody's, or a revert of their author would take both.
    fn disown_look_alikes(&mut self, saved: &Weave, arriving: &HashMap<usize, Vec<Line>>) {
        let is_marked = |line: &&Line| line.is_live() && line.added.edit != BASE;
        let mut surplus: HashMap<(Piece, Bytes), i64> = HashMap::new();
        for line in self.lines.iter().chain(arriving.values().flatten()).filter(is_marked) {
            *surplus.entry((line.added, line.text.clone())).or_default() += 1;
        }
        for line in saved.lines.iter().filter(is_marked) {
            *surplus.entry((line.added, line.text.clone())).or_default() -= 1;
        }

        let arrived: HashSet<Piece> = arriving.values().flatten().filter(is_marked).map(|line| line.added).collect();
        let nobody = Piece { edit: BASE, hunk: 0, part: 0, kind: PieceKind::Edit };
        // They follow the place where the saved lines go in, or by a diff's chance stand just before it.
        let first = arriving.keys().min().copied().unwrap_or(0);
        for row in (first..self.lines.len()).chain((0..first).rev()) {
            let line = &mut self.lines[row];
            if line.is_live()
                && arrived.contains(&line.added)
                && let Some(count) = surplus.get_mut(&(line.added, line.text.clone())).filter(|count| **count > 0)
            {
                *count -= 1;
                (line.added, line.owner) = (nobody, nobody);
            }
        }
    }

    /// Carries out a merge. The lines bring along what they had replaced, so that a revert of their author
    /// works as it did before they were lost.
    pub fn bring_back(&mut self, saved: &Weave, returns: &[Return], edit: EditId) {
        let (own_rows, saved_rows) = (self.live_rows(), saved.live_rows());
        // `gc` may have dropped one of the two weaves. The lines then come back as this edit's.
        if returns.iter().any(|back| back.present.end > own_rows.len() || back.saved.end > saved_rows.len()) {
            return;
        }
        let mut arriving: HashMap<usize, Vec<Line>> = HashMap::new();
        let mut dropped: HashSet<usize> = HashSet::new();
        for (hunk, back) in (0..).zip(returns) {
            let around = &saved.lines[rows_around(&back.saved, &saved_rows, saved.lines.len())];
            let mut removers: HashMap<&Bytes, Vec<Piece>> = HashMap::new();
            for line in around {
                removers.entry(&line.text).or_default().extend(line.removed);
            }
            let mut pieces: HashSet<Piece> =
                around.iter().filter(|line| line.is_live()).map(|line| line.added).collect();
            for &row in &own_rows[back.present.clone()] {
                match removers.get_mut(&self.lines[row].text).and_then(Vec::pop) {
                    // The saved weave has this line as a removed one, and that comes in its place.
                    Some(remover) => {
                        pieces.insert(remover);
                        dropped.insert(row);
                    }
                    None => self.lines[row].removed = Some(Piece { edit, hunk, part: 0, kind: PieceKind::Undo }),
                }
            }
            let lines = with_what_they_replaced(around, pieces);

            // The lines of the first version have no piece of their own, and are known only by their place.
            let gap = rows_around(&back.present, &own_rows, self.lines.len());
            let texts: HashSet<&Bytes> = lines.iter().map(|line| &line.text).collect();
            let is_old_copy = |line: &Line| !line.is_live() && line.added.edit == BASE && texts.contains(&line.text);
            dropped.extend(gap.clone().filter(|&row| is_old_copy(&self.lines[row])));
            arriving.entry(gap.end).or_default().extend(lines);
        }

        self.disown_look_alikes(saved, &arriving);

        let returning: HashSet<(Piece, Bytes)> = arriving
            .values()
            .flatten()
            .filter(|line| line.added.edit != BASE)
            .map(|line| (line.added, line.text.clone()))
            .collect();
        let row_count = self.lines.len();
        for (row, line) in std::mem::take(&mut self.lines).into_iter().enumerate() {
            self.lines.extend(arriving.remove(&row).unwrap_or_default());
            let is_old_copy = !line.is_live() && returning.contains(&(line.added, line.text.clone()));
            if !is_old_copy && !dropped.contains(&row) {
                self.lines.push(line);
            }
        }
        self.lines.extend(arriving.remove(&row_count).unwrap_or_default());
    }
}

/// The live lines, and the dead ones that `pieces` replaced, directly or by way of others.
fn with_what_they_replaced(lines: &[Line], mut pieces: HashSet<Piece>) -> Vec<Line> {
    let mut replacements: Vec<(Piece, Piece)> =
        lines.iter().filter_map(|line| Some((line.removed?, line.added))).collect();
    // A piece only replaces older ones, so one pass from the newest finds them all.
    replacements.sort_unstable_by(|a, b| b.cmp(a));
    for (remover, adder) in replacements {
        if pieces.contains(&remover) {
            pieces.insert(adder);
        }
    }
    lines.iter().filter(|line| line.removed.is_none_or(|piece| pieces.contains(&piece))).cloned().collect()
}
