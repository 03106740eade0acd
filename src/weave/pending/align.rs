//! Finding a committed text among all the lines of a weave, live and dead.
//!
//! A plain diff can match the wrong closing brace. Here the lines that occur once show which hunks
//! the text has, and the lines that are alike follow their hunks.

use std::{collections::HashMap, ops::Range};

use crate::weave::{
    BASE, diff,
    line::{Hunk, Line},
    words::{self, Bag},
};

/// A stretch between two unique lines is left to a plain diff if its table would have more cells than this.
const MOST_CELLS: usize = 2_000_000;

/// How likely it is that the text has a line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Chance {
    /// The text lacks the lines that came and went with it.
    None,
    Low,
    Even,
    High,
    /// The text has the lines that came and went with it.
    Sure,
}

#[derive(Clone, Copy, Default)]
struct Votes {
    is_in: bool,
    is_out: bool,
}

struct Aligner<'a> {
    lines: &'a [Line],
    text: &'a [&'a [u8]],
    chances: Vec<Chance>,
    places: Vec<Option<usize>>,
}

/// For each of the weave's lines, the line of `text` that it is.
pub fn align(lines: &[Line], text: &[&[u8]]) -> Vec<Option<usize>> {
    let mut aligner = Aligner { lines, text, chances: Vec::new(), places: vec![None; lines.len()] };
    let (rows, places) = (0..lines.len(), 0..text.len());
    if text.is_empty() || aligner.take_live(&rows, &places) {
        return aligner.places;
    }
    let (in_weave, in_text) = (Bag::of(lines.iter().map(|line| &line.text[..])), Bag::of(text.iter().copied()));
    aligner.chances = chances(lines, &in_weave, &in_text);
    let is_unique = |line: &Line| in_weave.count(&line.text) == 1 && in_text.count(&line.text) == 1;
    // Live lines go first. If the text has a dead one in another order, a live line that gave way to it would be
    // committed a second time.
    let mut stretches = Vec::new();
    for (rows, places) in aligner.anchor(rows, places, &|line| line.is_live() && is_unique(line)) {
        stretches.extend(aligner.anchor(rows, places, &is_unique));
    }
    for (rows, places) in stretches {
        if rows.len() * places.len() <= MOST_CELLS {
            aligner.fill(rows, places);
            continue;
        }
        // A file that was rewritten whole has each of its lines twice.
        let live = Bag::of(lines[rows.clone()].iter().filter(|line| line.is_live()).map(|line| &line.text[..]));
        let is_unique = |line: &Line| line.is_live() && live.count(&line.text) == 1 && in_text.count(&line.text) == 1;
        for (rows, places) in aligner.anchor(rows, places, &is_unique) {
            aligner.fill(rows, places);
        }
    }
    aligner.places
}

/// Any commit has both lines or neither, unless it has only a part of a hunk.
fn share_fate(a: &Line, b: &Line) -> bool {
    (adder(a), remover(a)) == (adder(b), remover(b))
}

fn adder(line: &Line) -> Hunk {
    if line.returned == BASE { line.added.hunk() } else { (line.returned, line.added.hunk) }
}

fn remover(line: &Line) -> Option<Hunk> {
    line.removed.map(|piece| piece.hunk())
}

impl Votes {
    fn verdict(self) -> Option<bool> {
        (self.is_in != self.is_out).then_some(self.is_in)
    }
}

fn chances(lines: &[Line], in_weave: &Bag, in_text: &Bag) -> Vec<Chance> {
    let mut runs: Vec<(&[Line], Votes)> = Vec::new();
    for run in lines.chunk_by(share_fate) {
        let mut votes = Votes { is_in: false, is_out: run.iter().any(|line| in_text.count(&line.text) == 0) };
        for line in run.iter().filter(|line| !words::is_stock(&line.text)) {
            let count = in_text.count(&line.text);
            // The text may have a repeated line as often as the weave does by chance.
            votes.is_in |= count >= in_weave.count(&line.text) && (count == 1 || !votes.is_out);
        }
        runs.push((run, votes));
    }

    let mut hunks: HashMap<Hunk, Votes> = HashMap::new();
    for (run, votes) in &runs {
        hunks.entry(adder(&run[0])).or_default().is_in |= votes.is_in;
        match remover(&run[0]) {
            Some(remover) => hunks.entry(remover).or_default().is_out |= votes.is_in,
            None => hunks.entry(adder(&run[0])).or_default().is_out |= votes.is_out,
        }
    }
    let is_in =
        |hunks: &HashMap<Hunk, Votes>, hunk: Hunk| if hunk.0 == BASE { Some(true) } else { hunks[&hunk].verdict() };
    // A dead line that the text lacks was either never added there, or added and removed again. So its two hunks
    // are both in the text, or neither is.
    let lacking = runs.iter().filter(|(_, votes)| votes.verdict() == Some(false));
    let mut pairs: Vec<(Hunk, Hunk)> =
        lacking.filter_map(|(run, _)| Some((remover(&run[0])?, adder(&run[0])))).collect();
    pairs.sort_unstable();
    for &(remover, adder) in pairs.iter().rev() {
        if let Some(verdict) = is_in(&hunks, remover).filter(|_| is_in(&hunks, adder).is_none()) {
            hunks.insert(adder, Votes { is_in: verdict, is_out: !verdict });
        }
    }
    for &(remover, adder) in &pairs {
        if is_in(&hunks, adder) == Some(true) {
            hunks.entry(remover).or_default().is_in = true;
        }
    }

    let mut chances = Vec::with_capacity(lines.len());
    for (run, votes) in runs {
        let is_removed = remover(&run[0]).map_or(Some(false), |remover| is_in(&hunks, remover));
        let chance = match (votes.verdict(), is_in(&hunks, adder(&run[0])), is_removed) {
            (Some(true), ..) => Chance::Sure,
            // The file as it was first seen may have been partly committed.
            (Some(false), ..) if adder(&run[0]).0 == BASE && run[0].is_live() => Chance::Low,
            (Some(false), ..) => Chance::None,
            (None, Some(false), _) | (None, _, Some(true)) => Chance::Low,
            (None, Some(true), Some(false)) => Chance::High,
            (None, ..) => Chance::Even,
        };
        chances.resize(chances.len() + run.len(), chance);
    }
    chances
}

impl Aligner<'_> {
    /// Where the text is just what the file has there, nothing is pending.
    fn take_live(&mut self, rows: &Range<usize>, places: &Range<usize>) -> bool {
        let lines = self.lines;
        let live = || rows.clone().filter(|&row| lines[row].is_live());
        let is_same = live().map(|row| &lines[row].text[..]).eq(self.text[places.clone()].iter().copied());
        if is_same {
            for (row, place) in live().zip(places.clone()) {
                self.places[row] = Some(place);
            }
        }
        is_same
    }

    /// Places the unique lines, and returns the stretches between them that are still to be placed.
    fn anchor(
        &mut self,
        rows: Range<usize>,
        places: Range<usize>,
        is_unique: &dyn Fn(&Line) -> bool,
    ) -> Vec<(Range<usize>, Range<usize>)> {
        let unique: Vec<usize> = rows
            .clone()
            .filter(|&row| is_unique(&self.lines[row]) && !words::is_stock(&self.lines[row].text))
            .collect();
        let mut stretches = Vec::new();
        let mut from = (rows.start, places.start);
        for (row, place) in self.by_diff(&unique, &places).into_iter().chain([(rows.end, places.end)]) {
            let stretch = (from.0..row, from.1..place);
            if !stretch.1.is_empty() && !self.take_live(&stretch.0, &stretch.1) {
                stretches.push(stretch);
            }
            if row < rows.end {
                self.places[row] = Some(place);
            }
            from = (row + 1, place + 1);
        }
        stretches
    }

    fn by_diff(&self, rows: &[usize], places: &Range<usize>) -> Vec<(usize, usize)> {
        let texts: Vec<&[u8]> = rows.iter().map(|&row| &self.lines[row].text[..]).collect();
        let matches = diff::matches(&diff::spans(&texts, &self.text[places.clone()]), rows.len());
        rows.iter().zip(matches).filter_map(|(&row, offset)| Some((row, places.start + offset?))).collect()
    }

    fn fill(&mut self, inner_rows: Range<usize>, inner_places: Range<usize>) {
        // The unique lines on both sides come along, since the lines that share their fate belong beside them.
        let widened = |range: &Range<usize>, len: usize| range.start.saturating_sub(1)..len.min(range.end + 1);
        let places = widened(&inner_places, self.text.len());
        let mut rows = Vec::from_iter(widened(&inner_rows, self.lines.len()));
        rows.retain(|row| self.chances[*row] != Chance::None || !inner_rows.contains(row));
        let pairs = if rows.len() * places.len() <= MOST_CELLS {
            self.by_table(&rows, &places)
        } else {
            rows.retain(|&row| self.chances[row] != Chance::Low);
            self.by_diff(&rows, &places)
        };
        for (row, place) in pairs {
            if inner_rows.contains(&row) && inner_places.contains(&place) {
                self.places[row] = Some(place);
            }
        }
    }

    /// What it is worth to match each row. First comes that it is matched at all, then its chance, then that it is
    /// live. Last, of two like lines the text has the one that was added earlier, or removed later.
    fn worths(&self, rows: &[usize]) -> Vec<i64> {
        let age = |line: &Line| line.removed.map_or(-adder(line).0, |remover| remover.edit);
        let mut ages: Vec<_> = rows.iter().map(|&row| age(&self.lines[row])).collect();
        ages.sort_unstable();
        ages.dedup();
        let worth = |&row: &usize| {
            let line = &self.lines[row];
            let rank = ages.partition_point(|other| *other < age(line)).min(255) as i64;
            (1 << 46) + ((self.chances[row] as i64) << 34) + (i64::from(line.is_live()) << 19) + rank
        };
        rows.iter().map(worth).collect()
    }

    /// The common subsequence that is worth most.
    fn by_table(&self, rows: &[usize], places: &Range<usize>) -> Vec<(usize, usize)> {
        /// The cost of matching a line and not its neighbour of the same fate. It counts right after their chance.
        const PARTING: i64 = 1 << 30;
        let text = &self.text[places.clone()];
        let worths = self.worths(rows);
        let is_joined = |down: usize| {
            down > 0
                && rows[down - 1] + 1 == rows[down]
                && share_fate(&self.lines[rows[down - 1]], &self.lines[rows[down]])
        };
        let partings: Vec<i64> = (0..rows.len()).map(|down| if is_joined(down) { PARTING } else { 0 }).collect();
        // The most that the rest is worth, where the row above was skipped and where it was matched.
        let width = text.len() + 1;
        let mut best = vec![[0_i64; 2]; (rows.len() + 1) * width];
        // What it comes to if the row is matched, if the row is skipped, and if the line of the text is.
        let choices = |best: &[[i64; 2]], down: usize, across: usize, is_above_matched: bool| {
            let at = down * width + across;
            let (to_match, to_skip) = if is_above_matched { (0, partings[down]) } else { (partings[down], 0) };
            let is_same = text.get(across) == Some(&&self.lines[rows[down]].text[..]);
            [
                if is_same { best[at + width + 1][1] + worths[down] - to_match } else { i64::MIN },
                best[at + width][0] - to_skip,
                if across < text.len() { best[at + 1][0] - to_skip } else { i64::MIN },
            ]
        };
        for down in (0..rows.len()).rev() {
            for across in (0..width).rev() {
                let most = |is_above_matched| {
                    choices(&best, down, across, is_above_matched).into_iter().fold(i64::MIN, i64::max)
                };
                best[down * width + across] = [most(false), most(true)];
            }
        }

        let mut pairs = Vec::new();
        let (mut down, mut across, mut is_above_matched) = (0, 0, false);
        while down < rows.len() && across < text.len() {
            let most = best[down * width + across][usize::from(is_above_matched)];
            let [matched, skipped, _] = choices(&best, down, across, is_above_matched);
            if matched == most {
                pairs.push((rows[down], places.start + across));
                (down, across, is_above_matched) = (down + 1, across + 1, true);
            } else if skipped == most {
                (down, is_above_matched) = (down + 1, false);
            } else {
                (across, is_above_matched) = (across + 1, false);
            }
        }
        pairs
    }
}
