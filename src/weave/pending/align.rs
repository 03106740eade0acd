//! Finding a committed text among all the lines of a weave, live and dead.
//!
//! A plain diff can match the wrong closing brace. Here the lines that occur once show which hunks
//! the text has, and the lines that are alike follow their hunks.

use std::collections::HashMap;

use crate::weave::{
    BASE, diff,
    line::{Hunk, Line},
    words,
    words::Bag,
};

/// A stretch between two unique lines is left to a plain diff if its table would have more cells than this.
const MOST_CELLS: usize = 4_000_000;

/// For each of the weave's lines, the line of `text` that it is.
pub fn align(lines: &[Line], text: &[&[u8]]) -> Vec<Option<usize>> {
    let mut places = vec![None; lines.len()];
    let all: Vec<usize> = (0..lines.len()).collect();
    if take_live(lines, &all, text, 0, &mut places) {
        return places;
    }
    let (in_weave, in_text) = (Bag::of(lines.iter().map(|line| &line.text[..])), Bag::of(text.iter().copied()));
    let odds = odds(lines, &in_weave, &in_text);
    let plausible: Vec<usize> = all.iter().copied().filter(|&index| odds[index] > 0).collect();
    let plausible_texts: Vec<&[u8]> = plausible.iter().map(|&index| &lines[index].text[..]).collect();
    let matches = diff::matches(&diff::spans(&plausible_texts, text), plausible.len());
    let is_unique = |index: usize| in_weave.count(&lines[index].text) == 1 && in_text.count(&lines[index].text) == 1;
    let anchors = plausible
        .iter()
        .zip(matches)
        .filter_map(|(&index, place)| Some((index, place?)))
        .filter(|(index, _)| is_unique(*index));
    let mut from = (0, 0);
    for (index, place) in anchors.chain([(lines.len(), text.len())]) {
        let rows = &all[from.0..index];
        let stretch = &text[from.1..place];
        if !stretch.is_empty() && !take_live(lines, rows, stretch, from.1, &mut places) {
            for (row, offset) in fill(lines, &odds, rows, stretch) {
                places[row] = Some(from.1 + offset);
            }
        }
        if let Some(anchor) = places.get_mut(index) {
            *anchor = Some(place);
        }
        from = (index + 1, place + 1);
    }
    places
}

/// Where the text is just what the file has there, nothing is pending.
fn take_live(lines: &[Line], rows: &[usize], text: &[&[u8]], start: usize, places: &mut [Option<usize>]) -> bool {
    let live = || rows.iter().copied().filter(|&row| lines[row].is_live());
    let is_same = live().map(|row| &lines[row].text[..]).eq(text.iter().copied());
    if is_same {
        for (row, place) in live().zip(start..) {
            places[row] = Some(place);
        }
    }
    is_same
}

/// For each line: 2 if its hunks say that the text has it, 0 if they say not, 1 if they do not say.
fn odds(lines: &[Line], in_weave: &Bag, in_text: &Bag) -> Vec<u64> {
    let mut votes: HashMap<Hunk, i64> = HashMap::new();
    for line in lines.iter().filter(|line| !words::is_trivial(&line.text)) {
        let mut vote = |hunk: Hunk, vote: i64| *votes.entry(hunk).or_default() += vote;
        match (in_text.count(&line.text), line.removed) {
            (0, None) => vote(line.added.hunk(), -1),
            (0, Some(remover)) if line.added.edit == BASE => vote(remover.hunk(), 1),
            (1.., removed) if in_weave.count(&line.text) == 1 => {
                vote(line.added.hunk(), 1);
                if let Some(remover) = removed {
                    vote(remover.hunk(), -1);
                }
            }
            _ => {}
        }
    }
    let is_in = |hunk: Hunk| {
        if hunk.0 == BASE { Some(true) } else { votes.get(&hunk).filter(|votes| **votes != 0).map(|votes| *votes > 0) }
    };
    let odds = |line: &Line| {
        if in_weave.count(&line.text) == 1 && !words::is_trivial(&line.text) {
            return 2;
        }
        let is_added = is_in(line.added.hunk());
        let is_removed = line.removed.map_or(Some(false), |remover| is_in(remover.hunk()));
        match (is_added, is_removed) {
            (Some(false), _) | (_, Some(true)) => 0,
            (Some(true), Some(false)) => 2,
            _ => 1,
        }
    };
    lines.iter().map(odds).collect()
}

/// The longest common subsequence. Among equals it takes likely lines, then live ones, then old ones.
fn fill(lines: &[Line], odds: &[u64], rows: &[usize], text: &[&[u8]]) -> Vec<(usize, usize)> {
    let width = text.len() + 1;
    if (rows.len() + 1) * width > MOST_CELLS {
        let rows: Vec<usize> = rows.iter().copied().filter(|&row| odds[row] > 0).collect();
        let spans = diff::spans(&rows.iter().map(|&row| &lines[row].text[..]).collect::<Vec<_>>(), text);
        return rows
            .iter()
            .zip(diff::matches(&spans, rows.len()))
            .filter_map(|(&row, place)| Some((row, place?)))
            .collect();
    }
    let mut edits: Vec<_> = rows.iter().map(|&row| lines[row].added.edit).collect();
    edits.sort_unstable();
    let worth = |row: usize| {
        let newer = edits.len() - edits.partition_point(|edit| *edit <= lines[row].added.edit);
        (1 << 50) + (odds[row] << 37) + (u64::from(lines[row].is_live()) << 25) + newer.min(1 << 12) as u64
    };
    let mut best = vec![0_u64; (rows.len() + 1) * width];
    for (down, &row) in rows.iter().enumerate().rev() {
        let worth = worth(row);
        for across in (0..text.len()).rev() {
            let at = down * width + across;
            let matched = if lines[row].text == text[across] { best[at + width + 1] + worth } else { 0 };
            best[at] = matched.max(best[at + width]).max(best[at + 1]);
        }
    }
    let mut pairs = Vec::new();
    let (mut down, mut across) = (0, 0);
    while down < rows.len() && across < text.len() {
        let at = down * width + across;
        if lines[rows[down]].text == text[across] && best[at] == best[at + width + 1] + worth(rows[down]) {
            pairs.push((rows[down], across));
            (down, across) = (down + 1, across + 1);
        } else if best[at] == best[at + width] {
            down += 1;
        } else {
            across += 1;
        }
    }
    pairs
}
