//! The committed file with only some of the uncommitted work.

use std::collections::{BTreeSet, HashSet};

use super::{Pending, State};
use crate::weave::{
    BASE, EditId,
    anchors::anchors,
    line::{self, Line, LineEnding, Piece},
    words,
};

/// A chosen line that makes no sense without an edit that was not chosen.
#[derive(Debug, PartialEq)]
pub struct RestsOn {
    pub line: usize,
    pub edit: EditId,
}

impl Pending {
    #[cfg(test)]
    pub fn compose(&self, chosen: &dyn Fn(EditId) -> bool) -> Result<Option<Vec<u8>>, Vec<RestsOn>> {
        self.compose_with(chosen, &BTreeSet::new())
    }

    /// The committed file with the chosen edits' pending work, or nothing if they delete it. It also gets some
    /// uncommitted lines of other edits, by their numbers from 0.
    pub fn compose_with(
        &self,
        chosen: &dyn Fn(EditId) -> bool,
        along: &BTreeSet<usize>,
    ) -> Result<Option<Vec<u8>>, Vec<RestsOn>> {
        // What others had deleted from the file before goes along.
        if !self.exists && self.is_file_committed && chosen(self.creator) {
            return Ok(None);
        }
        let is_shown = |(row, line): (usize, &Line)| match self.state(row) {
            State::Kept => true,
            State::Added => chosen(self.adder(line)),
            State::Removed => !self.remover(line).is_some_and(chosen),
            State::Replaced => chosen(self.adder(line)) && !self.remover(line).is_some_and(chosen),
            State::Gone => false,
        };
        let mut shown: Vec<bool> = self.lines.iter().enumerate().map(is_shown).collect();
        self.hide_rest_of_deleted_blocks(&mut shown);
        let order = self.show_too(along, &mut shown);

        let mut lines = Vec::new();
        for (row, line) in order.into_iter().filter(|row| shown[*row]).map(|row| (row, &self.lines[row])) {
            let ending = match self.committed[row] {
                Some(ending)
                    if ending == line.ending.current || !line.is_live() || !chosen(line.ending.last_edit()) =>
                {
                    ending
                }
                _ => line.ending.current,
            };
            lines.push((&line.text[..], ending));
        }

        if let Some((last, row)) = lines.last_mut().zip(shown.iter().rposition(|is_shown| *is_shown))
            && self.had_ending_supplied(row)
        {
            last.1 = LineEnding::None;
        }

        let mut rests = self.rests(chosen, &shown);
        // A file whose first lines were reverted is anyone's to create.
        let has_first_lines = || self.added_lines().any(|(_, edit)| edit == self.creator);
        if !self.is_file_committed && !lines.is_empty() && !chosen(self.creator) && has_first_lines() {
            rests.push(RestsOn { line: 1, edit: self.creator });
        }
        if rests.is_empty()
            && lines.len() > 1
            && self.lines.iter().zip(&shown).any(|(line, is_shown)| *is_shown && line.is_opaque())
        {
            rests.push(RestsOn { line: 1, edit: BASE });
        }
        if !rests.is_empty() {
            return Err(rests);
        }
        let exists_if_empty = self.is_file_committed || self.exists && chosen(self.creator);
        Ok((exists_if_empty || !lines.is_empty()).then(|| line::join(&lines)))
    }

    /// A committed line goes if they have replaced it and have all its words, as a longer import has. Returns the
    /// rows in the order in which they are to stand.
    fn show_too(&self, along: &BTreeSet<usize>, shown: &mut [bool]) -> Vec<usize> {
        let mut order = Vec::from_iter(0..shown.len());
        let live = (0..self.lines.len()).filter(|&row| self.lines[row].is_live()).enumerate();
        let rows = Vec::from_iter(
            live.take_while(|(number, _)| Some(number) <= along.last()).filter(|(number, _)| along.contains(number)),
        );
        for piece in rows.chunk_by(|(_, a), (_, b)| self.lines[*a].added == self.lines[*b].added) {
            let new_words: HashSet<&[u8]> =
                piece.iter().flat_map(|(_, row)| words::words(&self.lines[*row].text)).collect();
            let replacer = Some(self.lines[piece[0].1].added);
            for (row, line) in self.lines.iter().enumerate().filter(|(_, line)| line.removed == replacer) {
                shown[row] &=
                    words::is_trivial(&line.text) || !words::words(&line.text).all(|word| new_words.contains(word));
            }
            for &(_, row) in piece {
                shown[row] = true;
            }
            // A piece's lines follow those that it replaced. Where it did that further down, these come first.
            let (first, last) = (piece[0].1, piece[piece.len() - 1].1);
            let is_of_piece = |row: &usize| Some(self.lines[*row].added) == replacer;
            let above = (0..first).rev().take_while(|row| self.lines[*row].removed == replacer || is_of_piece(row));
            if let Some(start) = above.last()
                && (last + 1..shown.len()).take_while(is_of_piece).any(|row| !words::is_blank(&self.lines[row].text))
            {
                order[start..=last].sort_by_key(|row| !is_of_piece(row));
            }
        }
        order
    }

    /// The committed lines that gave way to this uncommitted one.
    pub fn replaced_by(&self, number: usize) -> impl Iterator<Item = &[u8]> {
        let piece = self.lines.iter().filter(|line| line.is_live()).nth(number).map(|line| line.added);
        let rows = (0..self.lines.len())
            .filter(move |&row| self.lines[row].removed == piece && self.state(row) == State::Removed);
        rows.map(|row| &self.lines[row].text[..])
    }

    /// One edit deletes a line, and a chosen one all the rest of its block. Nobody wants the line left there alone.
    fn hide_rest_of_deleted_blocks(&self, shown: &mut [bool]) {
        if (0..shown.len()).all(|row| self.state(row) != State::Removed || !shown[row]) {
            return;
        }
        let committed: Vec<usize> = (0..shown.len()).filter(|&row| self.committed[row].is_some()).collect();
        // A line lives on if any piece has put another in its place, which may stand after the block's last line.
        let mut writers: HashSet<Piece> = HashSet::new();
        let mut by_age = Vec::from_iter(&self.lines);
        by_age.sort_by_key(|line| std::cmp::Reverse(line.added.edit));
        for line in by_age {
            if line.removed.is_none_or(|remover| writers.contains(&remover)) {
                writers.insert(line.added);
            }
        }
        let is_deleted = |line: &Line| line.removed.is_some_and(|piece| !writers.contains(&piece));
        let mut next = 0;
        while let Some(&opener) = committed.get(next) {
            next += 1;
            let line = &self.lines[opener];
            if shown[opener] || words::is_blank(&line.text) || !is_deleted(line) {
                continue;
            }
            let is_inside = |row: &&usize| {
                words::is_blank(&self.lines[**row].text)
                    || words::depth(&self.lines[**row].text) > words::depth(&line.text)
            };
            let mut block: Vec<usize> = committed[next..].iter().take_while(is_inside).copied().collect();
            while block.pop_if(|row| words::is_blank(&self.lines[*row].text)).is_some() {}
            if block.last().is_some_and(|&last| self.lines[opener..=last].iter().all(is_deleted)) {
                next += block.len();
                for row in block {
                    shown[row] = false;
                }
            }
        }
    }

    fn rests(&self, chosen: &dyn Fn(EditId) -> bool, shown: &[bool]) -> Vec<RestsOn> {
        let lines = &self.lines;
        let live =
            || lines.iter().enumerate().filter(|(_, line)| line.is_live()).map(|(row, line)| (row, &line.text[..]));
        let (parents, anchors) = (words::parents(live()), anchors(live()));
        let replacers: HashSet<Piece> =
            lines.iter().zip(shown).filter(|(_, shown)| **shown).filter_map(|(line, _)| line.removed).collect();
        // The line is shown, or the earlier version of it that another has rewritten.
        let has_line = |row: usize| shown[row] || replacers.contains(&lines[row].added);
        let filled: HashSet<usize> =
            parents.iter().filter(|(child, _)| has_line(**child)).map(|(_, parent)| *parent).collect();
        let is_new = |row: usize| shown[row] && self.committed[row].is_none();
        let mut rests = Vec::new();
        let mut number = 1;
        for (row, line) in lines.iter().enumerate() {
            // A chosen piece has replaced a line that is itself waiting to be committed.
            if self.state(row) == State::Replaced
                && self.remover(line).is_some_and(chosen)
                && !chosen(self.adder(line))
                && !words::is_blank(&line.text)
            {
                rests.push(RestsOn { line: number, edit: self.adder(line) });
            }
            // A chosen piece has put a block around nothing but lines that are waiting to be committed.
            if parents.get(&row).is_some_and(|parent| is_new(*parent) && !filled.contains(parent)) {
                rests.push(RestsOn { line: number, edit: self.adder(line) });
            }
            // A chosen piece has written into a block that is waiting to be committed.
            for &needed in [&parents, &anchors].iter().filter(|_| is_new(row)).filter_map(|it| it.get(&row)) {
                if !has_line(needed) {
                    rests.push(RestsOn { line: number, edit: self.adder(&lines[needed]) });
                }
            }
            number += usize::from(line.is_live());
        }
        rests.dedup_by_key(|rests| rests.edit);
        rests
    }
}
