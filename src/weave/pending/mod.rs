//! What a weave has that a commit lacks, and which edit has each part of that to commit.

mod align;
mod between;
mod compose;
mod loss;
mod lowering;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub use between::Difference;
use bytes::Bytes;
pub use compose::RestsOn;
pub use loss::Loss;

use super::{
    BASE, EditId, History, Hunk, Weave,
    line::{self, Line, LineEnding, Piece, PieceKind},
    words,
};

/// Stands for the hand edits that a file had when it was first seen.
const UNKNOWN: Piece = Piece { edit: BASE, hunk: 0, part: 0, kind: PieceKind::Edit };

pub struct Pending {
    /// The weave's lines, and as dead ones the committed lines that it never had.
    lines: Vec<Line>,
    /// For each of those, its ending in the commit. Nothing if the commit lacks the line.
    committed: Vec<Option<LineEnding>>,
    is_file_committed: bool,
    exists: bool,
    /// The edit that last made or deleted the file.
    creator: EditId,
    /// Pieces of which the commit has a line.
    landed: HashSet<Piece>,
    /// Pieces that wrote something which is still to be committed.
    unlanded: HashSet<Piece>,
    /// Pieces that removed a line which the commit still has.
    removing: HashSet<Piece>,
    /// For each reformat or move of uncommitted lines, the edit that wrote them. The two are committed together.
    layout_owners: HashMap<Piece, EditId>,
    repeated: BTreeMap<EditId, EditId>,
}

/// What is still to be committed about one line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Both the file and the commit have it.
    Kept,
    Added,
    Removed,
    /// Neither has it: one uncommitted edit wrote it, and another has replaced it. A commit of the first alone has it.
    Replaced,
    /// Neither has it, and no commit will.
    Gone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub added: usize,
    pub removed: usize,
}

impl Weave {
    /// `committed` is nothing if the commit has no such file.
    pub fn against(&self, committed: Option<&Bytes>) -> Pending {
        let (lines, in_commit) = self.with_unknown_lines(&committed.map(line::split).unwrap_or_default());
        let mut pending = Pending {
            lines,
            committed: in_commit,
            is_file_committed: committed.is_some(),
            exists: self.exists(),
            creator: BASE,
            landed: HashSet::new(),
            unlanded: HashSet::new(),
            removing: HashSet::new(),
            layout_owners: HashMap::new(),
            repeated: self.repeated.clone(),
        };
        pending.sort_pieces();
        pending.creator = pending.find_creator(self.exists.last_edit());
        pending
    }

    fn with_unknown_lines(&self, committed: &[(Bytes, LineEnding)]) -> (Vec<Line>, Vec<Option<LineEnding>>) {
        let (own, places) = lowering::align(&self.lines, &Vec::from_iter(committed.iter().map(|(text, _)| &text[..])));
        let unknown_line = |(text, ending): &(Bytes, LineEnding)| Line {
            text: text.clone(),
            ending: History::new(*ending),
            added: UNKNOWN,
            owner: UNKNOWN,
            removed: Some(UNKNOWN),
            returned: BASE,
        };
        let (mut lines, mut endings) = (Vec::with_capacity(own.len()), Vec::with_capacity(own.len()));
        let known = places.iter().enumerate().filter_map(|(row, place)| Some((row, (*place)?)));
        let mut from = (0, 0);
        for (row, place) in known.chain([(own.len(), committed.len())]) {
            let (between, unknown) = (&own[from.0..row], &committed[from.1..place]);
            let (above, below) = between.split_at(self.place_of_unknown(unknown, between));
            lines.extend(above.iter().cloned().chain(unknown.iter().map(unknown_line)).chain(below.iter().cloned()));
            endings.resize(endings.len() + above.len(), None);
            endings.extend(unknown.iter().map(|(_, ending)| Some(*ending)));
            endings.resize(lines.len(), None);
            if let Some(line) = own.get(row) {
                lines.push(line.clone());
                endings.push(Some(committed[place].1));
            }
            from = (row + 1, place + 1);
        }
        (lines, endings)
    }

    /// Where committed lines that the weave never had stood among the uncommitted ones at their place: before the
    /// hand edit that replaced them, and before a new block if they end the one above.
    fn place_of_unknown(&self, unknown: &[(Bytes, LineEnding)], between: &[Line]) -> usize {
        let Some((first, _)) = unknown.iter().find(|(text, _)| !words::is_blank(text)) else { return between.len() };
        let is_by_hand = |line: &Line| line.added.edit == BASE || self.repeated.contains_key(&line.added.edit);
        let starts_outer_block = |run: &[Line]| {
            let start = run.iter().find(|line| !words::is_blank(&line.text));
            start.is_some_and(|line| words::depth(&line.text) < words::depth(first))
        };
        let runs = between.chunk_by(Line::came_with);
        runs.take_while(|run| !(run.iter().any(Line::is_live) && (is_by_hand(&run[0]) || starts_outer_block(run))))
            .map(<[Line]>::len)
            .sum()
    }
}

impl Pending {
    fn sort_pieces(&mut self) {
        let mut replaced: Vec<(Piece, Piece)> = Vec::new();
        for (line, committed) in self.lines.iter().zip(&self.committed) {
            if committed.is_some() {
                self.landed.extend([line.added, line.owner]);
                self.removing.extend(line.removed);
            // The piece that first wrote a line which has come back was committed long ago, with all that it replaced.
            } else if line.returned == BASE && !self.repeated.contains_key(&line.added.edit) {
                match line.removed {
                    Some(remover) => replaced.push((remover, line.added)),
                    None => drop(self.unlanded.insert(line.added)),
                }
            }
        }
        // What an uncommitted piece replaced was never committed either, unless the commit has it.
        replaced.sort_unstable_by(|a, b| b.cmp(a));
        for (remover, adder) in replaced {
            if self.is_uncommitted(remover) {
                self.unlanded.insert(adder);
            }
        }
        for line in &self.lines {
            if line.added.carries() && line.owner.edit != BASE && !self.landed.contains(&line.owner) {
                self.layout_owners.insert(line.added, line.owner.edit);
            }
        }
    }

    /// A revert takes the edit that it undoes out of the file's history of existing, and shows only in the lines.
    fn find_creator(&self, last_known: EditId) -> EditId {
        let lines = self.lines.iter().zip(&self.committed);
        let revert = match (self.exists, self.is_file_committed) {
            (false, true) => lines
                .filter(|(line, committed)| line.is_undone() && committed.is_some())
                .filter_map(|(line, _)| Some(line.removed?.edit))
                .max(),
            (true, false) => lines.filter(|(line, _)| line.is_live()).map(|(line, _)| line.returned).min(),
            _ => None,
        };
        self.repeater_of(last_known).max(revert.unwrap_or(BASE))
    }

    fn is_uncommitted(&self, piece: Piece) -> bool {
        self.unlanded.contains(&piece) && !self.landed.contains(&piece)
    }

    fn state(&self, row: usize) -> State {
        let line = &self.lines[row];
        match (line.removed, self.committed[row]) {
            (None, Some(_)) => State::Kept,
            (None, None) => State::Added,
            (Some(_), Some(_)) => State::Removed,
            (Some(remover), None) if self.is_uncommitted(remover) => State::Replaced,
            // It went with the committed item beside it, and sets a new item apart from that one.
            (Some(remover), None)
                if words::is_blank(&line.text)
                    && self.removing.contains(&remover)
                    && self.is_uncommitted(line.added) =>
            {
                State::Replaced
            }
            (Some(_), None) => State::Gone,
        }
    }

    /// The line ends the file without a newline, and has one in the commit only because more lines follow it there.
    fn had_ending_supplied(&self, row: usize) -> bool {
        self.state(row) == State::Kept
            && self.lines[row].ending.current == LineEnding::None
            && self.committed[row + 1..].iter().any(Option::is_some)
    }

    fn repeater_of(&self, mut edit: EditId) -> EditId {
        while let Some(&later) = self.repeated.get(&edit).filter(|later| **later > edit) {
            edit = later;
        }
        edit
    }

    fn edit_of(&self, piece: Piece) -> EditId {
        self.repeater_of(self.layout_owners.get(&piece).copied().unwrap_or(piece.edit))
    }

    /// The edit that put the line in the file: the one that added it, or the revert that brought it back.
    fn adder(&self, line: &Line) -> EditId {
        if line.returned == BASE { self.edit_of(line.added) } else { self.repeater_of(line.returned) }
    }

    fn remover(&self, line: &Line) -> Option<EditId> {
        line.removed.map(|piece| self.edit_of(piece))
    }

    /// How many lines each edit has added and removed. [`BASE`] has what no edit accounts for.
    pub fn counts(&self) -> BTreeMap<EditId, Count> {
        let mut counts: BTreeMap<EditId, Count> = BTreeMap::new();
        for (line, committed) in self.lines.iter().zip(&self.committed) {
            match (self.remover(line), committed) {
                (None, None) => counts.entry(self.adder(line)).or_default().added += 1,
                (Some(remover), Some(_)) => counts.entry(remover).or_default().removed += 1,
                _ => {}
            }
        }
        if self.exists != self.is_file_committed {
            counts.entry(self.creator).or_default();
        }
        counts
    }

    /// The hunks that have a line to add or to remove.
    pub fn hunks(&self) -> BTreeSet<Hunk> {
        let mut hunks = BTreeSet::new();
        for (row, line) in self.lines.iter().enumerate() {
            let state = self.state(row);
            hunks.extend(matches!(state, State::Added | State::Replaced).then(|| line.added.hunk()));
            hunks.extend(line.removed.filter(|_| matches!(state, State::Removed | State::Replaced)).map(Piece::hunk));
        }
        hunks
    }

    /// Every edit that has a say in what a commit gets: also those that later ones rewrote, and those that only
    /// changed how lines end or are laid out.
    pub fn edits(&self) -> BTreeSet<EditId> {
        let mut edits: BTreeSet<EditId> = self.counts().into_keys().collect();
        edits.extend(self.unlanded.iter().map(|piece| piece.edit));
        for (row, line) in self.lines.iter().enumerate() {
            match self.state(row) {
                State::Replaced => edits.extend([self.adder(line)].into_iter().chain(self.remover(line))),
                State::Kept if self.committed[row] != Some(line.ending.current) && !self.had_ending_supplied(row) => {
                    edits.insert(line.ending.last_edit());
                }
                _ => {}
            }
        }
        edits
    }

    /// The uncommitted lines of the file, from 0, each with the edit that has it to commit.
    pub fn added_lines(&self) -> impl Iterator<Item = (usize, EditId)> {
        let live = self.lines.iter().zip(&self.committed).filter(|(line, _)| line.is_live()).enumerate();
        live.filter(|(_, (_, committed))| committed.is_none()).map(|(number, (line, _))| (number, self.adder(line)))
    }

    /// The edits that wrote a line which `revert` has brought back, and which the commit lacks.
    pub fn lacking_returns_of(&self, revert: EditId) -> BTreeSet<EditId> {
        let lacking = (0..self.lines.len()).filter(|&row| self.state(row) == State::Added).map(|row| &self.lines[row]);
        lacking.filter(|line| line.returned == revert).map(|line| line.owner.edit).collect()
    }

    /// The edits whose pending work `staged` has. Blanks and braces are not counted.
    pub fn carried_by(&self, staged: Option<&Bytes>) -> BTreeSet<EditId> {
        let staged = staged.map(line::split).unwrap_or_default();
        let in_staged = align::align(&self.lines, &staged.iter().map(|(text, _)| &text[..]).collect::<Vec<_>>());
        let mut carried = BTreeSet::new();
        for (row, line) in self.lines.iter().enumerate().filter(|(_, line)| !words::is_trivial(&line.text)) {
            match (self.committed[row], in_staged[row]) {
                (None, Some(_)) => drop(carried.insert(self.adder(line))),
                (Some(_), None) => carried.extend(self.remover(line)),
                _ => {}
            }
        }
        carried
    }
}
