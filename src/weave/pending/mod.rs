//! What a weave has that a commit lacks, by edit, and the file with only some of that added.

mod align;
mod loss;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bytes::Bytes;

use super::{
    BASE, EditId, Weave, line,
    line::{Line, LineEnding, Piece, PieceKind},
    words,
};
use crate::base::FileMode;

pub struct Pending<'a> {
    weave: &'a Weave,
    /// Nothing if the commit has no such file.
    committed: Option<Vec<(Bytes, LineEnding)>>,
    /// For each of the weave's lines, the committed line that it is.
    places: Vec<Option<usize>>,
    /// Pieces of which the commit has a line.
    landed: HashSet<Piece>,
    /// Pieces that wrote something which is still to be committed.
    unlanded: HashSet<Piece>,
    /// For each reformat or move of uncommitted lines, the edit that wrote them. The two are committed together.
    layout_owners: HashMap<Piece, EditId>,
    /// Reverts that took out only what was never committed.
    idle_reverts: HashSet<EditId>,
}

/// A chosen line that makes no sense without an edit that was not chosen.
#[derive(Debug, PartialEq)]
pub struct RestsOn {
    pub line: usize,
    pub edit: EditId,
}

impl Weave {
    pub fn against(&self, committed: Option<&Bytes>) -> Pending<'_> {
        let committed = committed.map(line::split);
        let places =
            align::align(&self.lines, &committed.iter().flatten().map(|(text, _)| &text[..]).collect::<Vec<_>>());
        let lines = || self.lines.iter().zip(&places);
        let landed: HashSet<Piece> =
            lines().filter(|(_, place)| place.is_some()).flat_map(|(line, _)| [line.added, line.owner]).collect();
        let mut unlanded: HashSet<Piece> =
            lines().filter(|(line, place)| line.is_live() && place.is_none()).map(|(line, _)| line.added).collect();
        // What a pending piece replaced was never committed either, unless the commit has it.
        let mut replaced: Vec<(Piece, Piece)> = lines()
            .filter(|(_, place)| place.is_none())
            .filter_map(|(line, _)| Some((line.removed?, line.added)))
            .collect();
        replaced.sort_unstable_by(|a, b| b.cmp(a));
        for (remover, adder) in replaced {
            if unlanded.contains(&remover) && !landed.contains(&remover) {
                unlanded.insert(adder);
            }
        }
        let is_uncommitted_layout =
            |line: &&Line| line.added.carries() && line.owner.edit != BASE && !landed.contains(&line.owner);
        let layout_owners =
            self.lines.iter().filter(is_uncommitted_layout).map(|line| (line.added, line.owner.edit)).collect();
        let reverts = |is_committed: bool| {
            lines()
                .filter(move |(line, place)| line.is_undone() && place.is_some() == is_committed)
                .filter_map(|(line, _)| Some(line.removed?.edit))
        };
        let idle_reverts = &reverts(false).collect::<HashSet<_>>() - &reverts(true).collect();
        Pending { weave: self, committed, landed, unlanded, layout_owners, idle_reverts, places }
    }
}

impl Pending<'_> {
    fn edit_of(&self, piece: Piece) -> EditId {
        self.layout_owners.get(&piece).copied().unwrap_or(piece.edit)
    }

    /// The edit that put the line in the file: the one that added it, or the revert that brought it back.
    fn adder(&self, line: &Line) -> EditId {
        if line.returned != BASE && !self.idle_reverts.contains(&line.returned) {
            line.returned
        } else {
            self.edit_of(line.added)
        }
    }

    /// The edit that last made or deleted the file. A revert takes the edit that it undoes out of that history,
    /// and shows only in the lines.
    fn creator(&self) -> EditId {
        let lines = self.weave.lines.iter().zip(&self.places);
        let revert = match (self.weave.exists(), self.committed.is_some()) {
            (false, true) => lines
                .filter(|(line, place)| line.is_undone() && place.is_some())
                .filter_map(|(line, _)| Some(line.removed?.edit))
                .max(),
            (true, false) => self.weave.live().map(|line| line.returned).min(),
            _ => None,
        };
        self.weave.exists.last_edit().max(revert.unwrap_or(BASE))
    }

    /// The committed lines that are not in the weave, so that nobody is known to have removed them.
    fn unknown(&self) -> BTreeSet<usize> {
        let known: HashSet<usize> = self.places.iter().flatten().copied().collect();
        (0..self.committed.as_ref().map_or(0, Vec::len)).filter(|place| !known.contains(place)).collect()
    }

    /// How many lines each edit has added and removed. [`BASE`] has what no edit accounts for.
    pub fn counts(&self) -> BTreeMap<EditId, (usize, usize)> {
        let mut counts: BTreeMap<EditId, (usize, usize)> = BTreeMap::new();
        for (line, place) in self.weave.lines.iter().zip(&self.places) {
            match (line.removed, place) {
                (None, None) => counts.entry(self.adder(line)).or_default().0 += 1,
                (Some(remover), Some(_)) => counts.entry(self.edit_of(remover)).or_default().1 += 1,
                _ => {}
            }
        }
        let unknown = self.unknown().len();
        if unknown > 0 {
            counts.entry(BASE).or_default().1 += unknown;
        }
        if self.weave.exists() != self.committed.is_some() {
            counts.entry(self.creator()).or_default();
        }
        counts
    }

    /// Every edit that the pending work is made of, those that later ones rewrote too.
    pub fn unlanded_edits(&self) -> BTreeSet<EditId> {
        let owners = self
            .weave
            .lines
            .iter()
            .filter(|line| self.unlanded.contains(&line.added) && !self.landed.contains(&line.owner))
            .map(|line| line.owner.edit);
        self.counts().into_keys().chain(self.unlanded.iter().map(|piece| piece.edit)).chain(owners).collect()
    }

    /// The edits whose pending work `staged` has. Blanks and braces are not counted.
    pub fn carried_by(&self, staged: Option<&Bytes>) -> BTreeSet<EditId> {
        let staged = staged.map(line::split).unwrap_or_default();
        let in_staged = align::align(&self.weave.lines, &staged.iter().map(|(text, _)| &text[..]).collect::<Vec<_>>());
        let lines = self
            .weave
            .lines
            .iter()
            .zip(self.places.iter().zip(in_staged))
            .filter(|(line, _)| !words::is_trivial(&line.text));
        let carried = lines.filter_map(|(line, places)| match places {
            (None, Some(_)) => Some(self.adder(line)),
            (Some(_), None) => line.removed.map(|remover| self.edit_of(remover)),
            _ => None,
        });
        carried.collect()
    }

    /// The mode to commit, given the one that is committed.
    pub fn mode(&self, committed: Option<FileMode>, chosen: &dyn Fn(EditId) -> bool) -> FileMode {
        match committed {
            Some(mode) if !chosen(self.weave.mode.last_edit()) => mode,
            _ => self.weave.mode(),
        }
    }

    /// The committed file with the chosen edits' pending work, or nothing if they delete it.
    pub fn compose(&self, chosen: &dyn Fn(EditId) -> bool) -> Result<Option<Vec<u8>>, Vec<RestsOn>> {
        let weave = self.weave;
        let committed = self.committed.as_deref().unwrap_or_default();
        let is_shown = |(line, place): (&Line, &Option<usize>)| match (line.removed, place) {
            (Some(remover), _) if chosen(self.edit_of(remover)) => false,
            (_, Some(_)) => true,
            (None, None) => chosen(self.adder(line)),
            // The chosen edit's version of a line that another has since rewritten.
            (Some(remover), None) => {
                chosen(self.adder(line)) && self.unlanded.contains(&remover) && !self.landed.contains(&remover)
            }
        };
        let shown: Vec<bool> = weave.lines.iter().zip(&self.places).map(is_shown).collect();
        let mut unknown = if chosen(BASE) { BTreeSet::new() } else { self.unknown() };
        let mut lines: Vec<(&[u8], LineEnding)> = Vec::new();
        let mut keep_unknown = |lines: &mut Vec<_>, before: usize| {
            while let Some(place) = unknown.first().copied().filter(|place| *place < before) {
                unknown.remove(&place);
                lines.push((&committed[place].0[..], committed[place].1));
            }
        };
        for ((line, &place), &is_shown) in weave.lines.iter().zip(&self.places).zip(&shown) {
            if let Some(place) = place {
                keep_unknown(&mut lines, place);
            }
            if !is_shown {
                continue;
            }
            let ending = match place {
                Some(place) if !chosen(line.ending.last_edit()) => committed[place].1,
                _ => line.ending.current,
            };
            lines.push((&line.text[..], ending));
        }
        keep_unknown(&mut lines, usize::MAX);

        let mut rests = self.rests(chosen, &shown);
        let creator = self.creator();
        if self.committed.is_none() && !lines.is_empty() && !chosen(creator) {
            rests.push(RestsOn { line: 1, edit: creator });
        }
        if rests.is_empty() && lines.len() > 1 && lines.iter().any(|(text, _)| text.first() == Some(&super::OPAQUE)) {
            rests.push(RestsOn { line: 1, edit: BASE });
        }
        if !rests.is_empty() {
            return Err(rests);
        }
        let exists_if_empty = if chosen(creator) { weave.exists() } else { self.committed.is_some() };
        if lines.is_empty() && !exists_if_empty {
            return Ok(None);
        }
        Ok(Some(line::join(&lines)))
    }

    fn rests(&self, chosen: &dyn Fn(EditId) -> bool, shown: &[bool]) -> Vec<RestsOn> {
        let lines = &self.weave.lines;
        let live = || lines.iter().enumerate().filter(|(_, line)| line.is_live());
        let parents = words::parents(live().map(|(index, line)| (index, &line.text[..])));
        let replacers: HashSet<Piece> =
            lines.iter().zip(shown).filter(|(_, shown)| **shown).filter_map(|(line, _)| line.removed).collect();
        // The blocks with a line to show, which may be the earlier version of one that another has rewritten.
        let has_line = |index: usize| shown[index] || replacers.contains(&lines[index].added);
        let filled: HashSet<usize> =
            parents.iter().filter(|(child, _)| has_line(**child)).map(|(_, parent)| *parent).collect();
        let mut rests = Vec::new();
        let mut number = 1;
        for (index, line) in lines.iter().enumerate() {
            let is_uncommitted = self.places[index].is_none();
            // A chosen piece has replaced a line that is itself waiting to be committed.
            let is_built_on = |remover: Piece| {
                remover.kind != PieceKind::Undo
                    && chosen(self.edit_of(remover))
                    && self.unlanded.contains(&remover)
                    && !self.landed.contains(&remover)
            };
            if is_uncommitted
                && line.removed.is_some_and(is_built_on)
                && !chosen(self.adder(line))
                && !words::is_blank(&line.text)
            {
                rests.push(RestsOn { line: number, edit: self.adder(line) });
            }
            // A chosen piece has put a block around nothing but lines that are waiting to be committed.
            if let Some(&parent) = parents.get(&index)
                && shown[parent]
                && self.places[parent].is_none()
                && !shown[index]
                && !filled.contains(&parent)
            {
                rests.push(RestsOn { line: number, edit: self.adder(line) });
            }
            // A chosen piece has written into a block that is waiting to be committed.
            if shown[index]
                && is_uncommitted
                && let Some(&parent) = parents.get(&index)
                && !shown[parent]
                && !replacers.contains(&lines[parent].added)
            {
                rests.push(RestsOn { line: number, edit: self.adder(&lines[parent]) });
            }
            number += usize::from(line.is_live());
        }
        rests.dedup_by_key(|rests| rests.edit);
        rests
    }
}
