//! A weave has a piece's lines below those that it replaced. A commit may have both, and the other way round: it has
//! taken the import that an edit put above a line, and not the change to that line.

use std::{borrow::Cow, collections::HashMap};

use super::align;
use crate::weave::{line::Line, words};

/// The lines, with replaced ones moved down if that explains more of the commit, and the place of each in the commit.
pub fn align<'a>(lines: &'a [Line], committed: &[&[u8]]) -> (Cow<'a, [Line]>, Vec<Option<usize>>) {
    let found = |places: &[Option<usize>]| places.iter().flatten().count();
    let places = align::align(lines, committed);
    if found(&places) < committed.len()
        && let Some(lowered) = lowered(lines, committed)
    {
        let others = align::align(&lowered, committed);
        if found(&others) > found(&places) {
            return (lowered.into(), others);
        }
    }
    (lines.into(), places)
}

fn lowered(lines: &[Line], committed: &[&[u8]]) -> Option<Vec<Line>> {
    let mut only_place: HashMap<&[u8], Option<usize>> = HashMap::new();
    for (place, text) in committed.iter().enumerate().filter(|(_, text)| !words::is_trivial(text)) {
        only_place.entry(text).and_modify(|known| *known = None).or_insert(Some(place));
    }
    let place = |line: &Line| *only_place.get(&line.text[..])?;
    let mut lowered = None;
    for first in (1..lines.len()).filter(|&row| lines[row - 1].removed == Some(lines[row].added)) {
        let piece = lines[first].added;
        let start = first - lines[..first].iter().rev().take_while(|line| line.removed == Some(piece)).count();
        let added = &lines[first..first + lines[first..].iter().take_while(|line| line.added == piece).count()];
        let Some(old) = lines[start..first].iter().find_map(place) else { continue };
        if let Some(last) = added.iter().rposition(|line| place(line).is_some_and(|new| new < old)) {
            let rest = added[last + 1..].iter().take_while(|line| words::is_trivial(&line.text)).count();
            lowered.get_or_insert_with(|| lines.to_vec())[start..=first + last + rest].rotate_left(first - start);
        }
    }
    lowered
}
