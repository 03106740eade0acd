//! The uncommitted work that a new version of the file lacks, and the file as it would be without that work.
//!
//! That second text is the base from which a restore merges. The saved file differs from it by the lost
//! work alone, so all else that the new version changed is kept.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Range,
};

use bytes::Bytes;

use super::{Pending, State};
use crate::weave::{
    BASE, EditId,
    bring_back::rows_around,
    diff::Span,
    line::{self, LineEnding, Piece, PieceKind},
    moves::MIN_MOVED_WEIGHT,
    place,
    survival::{self, Fate, essence},
    words::{self, Bag},
};

struct Row<'a> {
    text: &'a [u8],
    ending: LineEnding,
    is_live: bool,
    /// What wrote a live line, or removed a dead one.
    piece: Piece,
    /// The edit that has that to commit.
    edit: EditId,
    /// That writing or removing is not committed.
    is_pending: bool,
    /// A live line lives on in the new version, or a dead one is back in it.
    is_in_new: bool,
    /// It counts as gone, although a line much like it is there.
    is_doubtful: bool,
}

/// A place where the new version differs.
struct Gap {
    rows: Range<usize>,
    /// How many of its new lines are not old ones that are back.
    new_lines: usize,
}

pub struct Loss<'a> {
    rows: Vec<Row<'a>>,
    gaps: Vec<Gap>,
}

impl Pending {
    fn rows(&self) -> Vec<Row<'_>> {
        let removed = (0..self.lines.len()).filter(|&row| self.state(row) == State::Removed);
        let displaced: HashSet<Vec<u8>> = removed.map(|row| essence(&self.lines[row].text)).collect();
        let mut rows = Vec::new();
        for (row, line) in self.lines.iter().enumerate() {
            let state = self.state(row);
            let is_pending = match line.removed {
                Some(remover) => remover.kind == PieceKind::Edit && (state != State::Gone || !self.is_file_committed),
                // A committed line that was only moved or respaced is safe in git.
                None => {
                    let is_relaid =
                        line.added.carries() && line.owner.edit != BASE && self.landed.contains(&line.owner);
                    state == State::Added
                        && !is_relaid
                        && (words::is_trivial(&line.text) || !displaced.contains(&essence(&line.text)))
                }
            };
            let piece = line.removed.unwrap_or(line.owner);
            rows.push(Row {
                text: &line.text,
                ending: line.ending.current,
                is_live: line.is_live(),
                piece: if piece.edit == BASE { super::UNKNOWN } else { piece },
                edit: self.repeater_of(if line.is_live() { line.arrival() } else { piece.edit }),
                is_pending,
                is_in_new: false,
                is_doubtful: false,
            });
        }
        rows
    }

    /// `may_be_stale` is for a writer that may never have seen the old version, and so reworded none of it.
    pub fn lost_to(&self, new: &Bytes, may_be_stale: bool) -> Loss<'_> {
        let mut rows = self.rows();
        let live: Vec<usize> = (0..rows.len()).filter(|&row| rows[row].is_live).collect();
        let old: Vec<&[u8]> = live.iter().map(|&row| rows[row].text).collect();
        let new = line::split(new);
        let new: Vec<&[u8]> = new.iter().map(|(text, _)| &text[..]).collect();
        let spans = place::spans_in(&self.lines, &new);

        let removed: HashSet<&[u8]> = spans.iter().flat_map(|span| &old[span.old.clone()]).copied().collect();
        let writers: HashSet<Piece> = rows.iter().filter(|row| row.is_live).map(|row| row.piece).collect();
        let counts = Bag::of(new.iter().copied());
        let mut revived = HashSet::new();
        let mut gaps = Vec::new();
        for span in &spans {
            let near = rows_around(&with_trivial_neighbours(span, &old), &live, rows.len());
            let mut added = Bag::of(new[span.new.clone()].iter().copied());
            let near = &mut rows[near];
            for row in near.iter_mut().filter(|row| !row.is_live && row.is_pending) {
                // An old line that comes back beside its replacement takes nothing from anyone.
                let undoes = !span.old.is_empty() || !writers.contains(&row.piece);
                let is_moved = removed.contains(row.text) && !words::is_trivial(row.text);
                row.is_in_new |= undoes && !is_moved && added.take(row.text);
            }
            forget_chance_returns(near, &counts);
            let back: HashSet<&[u8]> =
                near.iter().filter(|row| !row.is_live && row.is_in_new).map(|row| row.text).collect();
            let known = revived.len();
            revived.extend(span.new.clone().filter(|&index| back.contains(new[index])));
            let new_lines = span.new.len() - (revived.len() - known);
            gaps.push(Gap { rows: rows_around(&span.old, &live, rows.len()), new_lines });
        }
        for (&row, fate) in live.iter().zip(survival::fates(&old, &new, &spans, &revived)) {
            // A file that is not tracked by line is either the same or gone.
            let is_whole = rows[row].text.first() == Some(&crate::weave::OPAQUE);
            rows[row].is_in_new = if is_whole { spans.is_empty() } else { fate != Fate::Gone };
            rows[row].is_doubtful = fate == Fate::Doubtful && !is_whole;
        }
        // Beside lines that are plainly lost a doubtful one is lost too. Elsewhere it was most likely reworded,
        // and counts only where nothing else does, so that its old text is kept.
        let is_any_lost = rows.iter().any(Row::is_lost);
        for gap in &gaps {
            let rows = &mut rows[gap.rows.clone()];
            let counts = may_be_stale && (!is_any_lost || rows.iter().any(Row::is_lost));
            for row in rows.iter_mut().filter(|row| row.is_doubtful) {
                (row.is_in_new, row.is_doubtful) = (!counts, counts);
            }
        }
        Loss { rows, gaps }
    }
}

/// New code in the place of deleted code shares a `return err` with it by chance. Lines that are common in the
/// new version show that a deletion is undone only if it deleted no others.
fn forget_chance_returns(rows: &mut [Row], in_new: &Bag) {
    let (mut missing, mut back) = (HashSet::new(), HashSet::new());
    for row in rows.iter().filter(|row| !row.is_live && !words::is_stock(row.text) && in_new.count(row.text) <= 1) {
        if row.is_in_new {
            back.insert(row.piece)
        } else {
            missing.insert(row.piece)
        };
    }
    for row in rows.iter_mut().filter(|row| !row.is_live) {
        row.is_in_new &= back.contains(&row.piece) || !missing.contains(&row.piece);
    }
}

/// A diff may slide a change past a blank or a brace.
fn with_trivial_neighbours(span: &Span, old: &[&[u8]]) -> Range<usize> {
    let before = old[..span.old.start].iter().rev().take(3).take_while(|line| words::is_trivial(line)).count();
    let after = old[span.old.end..].iter().take(3).take_while(|line| words::is_trivial(line)).count();
    span.old.start - before..span.old.end + after
}

impl Row<'_> {
    /// An uncommitted line that has gone, or an uncommitted deletion that is undone.
    fn is_undone(&self) -> bool {
        self.is_pending && self.is_live != self.is_in_new
    }

    fn is_lost(&self) -> bool {
        self.is_undone() && !words::is_trivial(self.text)
    }
}

impl Loss<'_> {
    /// The edits that have lost something.
    pub fn edits(&self) -> BTreeSet<EditId> {
        self.rows.iter().filter(|row| row.is_lost()).map(|row| row.edit).collect()
    }

    /// Those of which some line has no likeness left.
    pub fn certain_edits(&self) -> BTreeSet<EditId> {
        self.rows.iter().filter(|row| row.is_lost() && !row.is_doubtful).map(|row| row.edit).collect()
    }

    /// The edits that still have an uncommitted line.
    pub fn remaining_edits(&self) -> BTreeSet<EditId> {
        let remaining = self.rows.iter().filter(|row| row.is_pending && row.is_live && row.is_in_new);
        remaining.filter(|row| !words::is_trivial(row.text)).map(|row| row.edit).collect()
    }

    /// The old file without what these edits have lost.
    pub fn base(&self, edits: &BTreeSet<EditId>) -> Vec<u8> {
        let rows = &self.rows;
        let pieces: HashSet<Piece> =
            rows.iter().filter(|row| row.is_lost() && edits.contains(&row.edit)).map(|row| row.piece).collect();
        // A marked live row is left out, and a marked dead row is put back.
        let mut marked: Vec<bool> = rows.iter().map(|row| row.is_undone() && pieces.contains(&row.piece)).collect();
        let parents = words::parents(rows.iter().map(|row| row.text).enumerate().filter(|(row, _)| rows[*row].is_live));
        for gap in &self.gaps {
            if gap.rows.clone().any(|row| marked[row] && rows[row].is_live) {
                self.mark_replaced(gap, &mut marked);
                self.mark_surroundings(gap, &parents, &mut marked);
            }
        }
        self.mark_chance_matches(&pieces, &mut marked);
        let kept = rows.iter().zip(marked).filter(|(row, is_marked)| row.is_live != *is_marked);
        line::join(&kept.map(|(row, _)| (row.text, row.ending)).collect::<Vec<_>>())
    }

    /// Where the new version has its own text in place of a lost replacement, both have changed the same
    /// lines. Putting those into the base makes the merge say so.
    fn mark_replaced(&self, gap: &Gap, marked: &mut [bool]) {
        let rows = &self.rows[gap.rows.clone()];
        let survivors = rows.iter().filter(|row| row.is_live && row.is_in_new).count();
        if gap.new_lines <= survivors || rows.iter().any(|row| !row.is_live && row.is_in_new) {
            return;
        }
        let lost: HashSet<Piece> =
            gap.rows.clone().filter(|&row| marked[row]).map(|row| self.rows[row].piece).collect();
        for (index, row) in gap.rows.clone().zip(rows) {
            marked[index] |= !row.is_live && row.is_pending && lost.contains(&row.piece);
        }
    }

    /// Lines that went along with all that stood around them make no sense alone, so that comes back too.
    fn mark_surroundings(&self, gap: &Gap, parents: &HashMap<usize, usize>, marked: &mut [bool]) {
        let live: Vec<usize> = gap.rows.clone().filter(|&row| self.rows[row].is_live).collect();
        let is_gone = |row: usize| gap.rows.contains(&row) && !marked[row] && !self.rows[row].is_in_new;
        let gone = live.iter().filter(|&&row| is_gone(row)).count();
        let is_whole_file = gap.rows.len() == self.rows.len() && gone != gap.new_lines;
        let mut is_stranded = false;
        let mut at: usize = 0;
        for run in live.chunk_by(|&a, &b| marked[a] == marked[b]) {
            if marked[run[0]] {
                let before = at.checked_sub(1).map(|before| live[before]);
                let after = live.get(at + run.len()).copied();
                is_stranded |= [before, after].iter().all(|side| side.map_or(is_whole_file, is_gone))
                    || run.iter().any(|row| parents.get(row).is_some_and(|&parent| is_gone(parent)));
            }
            at += run.len();
        }
        if is_stranded {
            for row in live {
                marked[row] |= !self.rows[row].is_in_new;
            }
        }
    }

    /// Other lines in the place of lost ones share a brace, a blank or an `else` with them by chance.
    /// The lost block needs its own.
    fn mark_chance_matches(&self, pieces: &HashSet<Piece>, marked: &mut [bool]) {
        let rows = &self.rows;
        let live: Vec<usize> = (0..rows.len()).filter(|&row| rows[row].is_live).collect();
        let written: Vec<&Range<usize>> =
            self.gaps.iter().filter(|gap| gap.new_lines > 0).map(|gap| &gap.rows).collect();
        for run in live.chunk_by(|&a, &b| (rows[a].piece, rows[a].is_pending) == (rows[b].piece, rows[b].is_pending)) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let next_written = written.get(written.partition_point(|gap| gap.end <= first));
            let is_written_over = next_written.is_some_and(|gap| gap.start <= last);
            let has_lost_line = pieces.contains(&rows[first].piece) && run.iter().any(|&row| rows[row].is_lost());
            if !is_written_over || !has_lost_line {
                continue;
            }
            // Two like functions share more than that. A lost block's head takes all of its block along.
            let mut head_depth = None;
            for &row in run {
                let text = rows[row].text;
                head_depth = head_depth.filter(|depth| words::depth(text) > *depth || words::is_trivial(text));
                marked[row] |= head_depth.is_some();
                if head_depth.is_none() && rows[row].is_lost() && !rows[row].is_doubtful {
                    head_depth = Some(words::depth(text));
                }
            }
            for block in run.chunk_by(|&a, &b| rows[a].is_in_new == rows[b].is_in_new) {
                if block.iter().map(|&row| words::weight(rows[row].text)).sum::<usize>() < MIN_MOVED_WEIGHT {
                    for &row in block {
                        marked[row] = true;
                    }
                }
            }
        }
    }
}
