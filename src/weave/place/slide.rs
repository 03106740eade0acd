//! Moving an insertion or a deletion along the like lines around it, to where it fits best.

use std::ops::Range;

use super::{Seam, is_whole};
use crate::weave::{BASE, EditId, diff::Span, words};

/// How many lines a change is moved at most, each way. Further than that, the text only repeats itself.
const REACH: usize = 40;

/// What speaks against a place. The fields count in this order, and less is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Faults {
    is_partial_block: bool,
    /// It starts or ends amid lines that no blank line sets apart, as between a function and its attribute.
    is_partial_paragraph: bool,
    /// The edits whose work it cuts into, newest first. Older work is likelier to be committed, and then no harm is done.
    cuts: Vec<EditId>,
    /// An item has its blank lines above it, unless it is among items that have them below. Any two edits that
    /// agree on that can be committed apart.
    has_blanks_reversed: bool,
    /// A statement comes before the `if err != nil` that goes with it.
    starts_with_stock_line: bool,
    distance: usize,
}

pub fn to_best_places(old: &[&[u8]], new: &[&[u8]], spans: &mut [Span], seams: &[Seam]) {
    for index in 0..spans.len() {
        let span = spans[index].clone();
        let (lines, run) = match (span.old.is_empty(), span.new.is_empty()) {
            (true, false) => (new, span.new.clone()),
            (false, true) => (old, span.old.clone()),
            _ => continue,
        };
        let room_above = span.old.start - index.checked_sub(1).map_or(0, |before| spans[before].old.end);
        let room_below = spans.get(index + 1).map_or(old.len(), |next| next.old.start) - span.old.end;
        let up = (1..=room_above.min(REACH)).take_while(|by| lines[run.start - by] == lines[run.end - by]).count();
        let down = (0..room_below.min(REACH)).take_while(|by| lines[run.start + by] == lines[run.end + by]).count();
        if up + down == 0 {
            continue;
        }
        let moved = |range: &Range<usize>, step: usize| range.start + step - up..range.end + step - up;
        let faults = |step: &usize| {
            let (run, in_old) = (moved(&run, *step), moved(&span.old, *step));
            Faults {
                is_partial_block: !is_whole(lines, run.clone()),
                is_partial_paragraph: !is_paragraph(lines, run.clone()),
                has_blanks_reversed: seams.get(in_old.start).is_some_and(|seam| seam.has_blanks_below)
                    != words::is_blank(lines[run.end - 1]),
                cuts: cuts(seams, in_old),
                starts_with_stock_line: lines[run]
                    .iter()
                    .find(|line| !words::is_blank(line))
                    .is_some_and(|line| words::is_stock(line)),
                distance: step.abs_diff(up),
            }
        };
        if let Some(step) = (0..=up + down).min_by_key(faults) {
            spans[index] = Span { old: moved(&span.old, step), new: moved(&span.new, step) };
        }
    }
}

/// Whether the run has its blank lines at one end, and meets a blank line or the edge of its block at the other.
fn is_paragraph(lines: &[&[u8]], run: Range<usize>) -> bool {
    let (first, last) = (lines[run.start], lines[run.end - 1]);
    let depth = lines[run.clone()].iter().find(|line| !words::is_blank(line)).map_or(0, |line| words::depth(line));
    let is_edge = |line: Option<&&[u8]>| line.is_none_or(|line| words::is_blank(line) || words::depth(line) < depth);
    match (words::is_blank(first), words::is_blank(last)) {
        (true, false) => is_edge(lines.get(run.end)),
        (false, true) => is_edge(lines[..run.start].last()),
        _ => false,
    }
}

fn cuts(seams: &[Seam], in_old: Range<usize>) -> Vec<EditId> {
    let mut edits: Vec<EditId> = if seams.is_empty() {
        Vec::new()
    } else if in_old.is_empty() {
        vec![seams[in_old.start].written_by]
    } else {
        seams[in_old.start + 1..in_old.end].iter().map(|seam| seam.border_of).collect()
    };
    edits.retain(|edit| *edit != BASE);
    edits.sort_unstable_by(|a, b| b.cmp(a));
    edits
}
