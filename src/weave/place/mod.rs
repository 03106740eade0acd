//! Deciding which lines a change really added and removed.
//!
//! Code is full of lines that are alike, so many diffs of the same length lead from one version to the next. To
//! a reader they are all right. Once the lines have authors, only one is: the others give a closing brace to the
//! wrong function. This picks the diff whose changes are whole blocks, and part nobody's lines from one another.

mod blocks;
pub mod format2;
mod slide;

use std::{collections::HashMap, ops::Range};

use super::{
    diff::{self, Span},
    line::{BASE, EditId, Hunk, Line},
    words,
};

/// What is known about the place between two lines. Each edit is [`BASE`] where there is nothing to know.
#[derive(Clone, Copy, Default)]
pub struct Seam {
    /// The edit that wrote the lines on both sides together. An insertion here would part them.
    written_by: EditId,
    /// That edit wrote its items with their blank lines below them, where most have them above.
    has_blanks_below: bool,
    /// The latest edit whose work starts or ends here. A deletion across this place would reach into that work.
    border_of: EditId,
}

/// For two texts whose authors are not known.
pub fn spans(old: &[&[u8]], new: &[&[u8]]) -> Vec<Span> {
    improve(old, new, diff::spans(old, new), &[])
}

/// For a new version of the live lines of a weave.
pub fn spans_in(lines: &[Line], new: &[&[u8]]) -> Vec<Span> {
    let old: Vec<&[u8]> = lines.iter().filter(|line| line.is_live()).map(|line| &line.text[..]).collect();
    improve(&old, new, diff::spans(&old, new), &seams(lines))
}

/// `spans` are any diff of the two texts. Where nothing else decides, each stays where it is.
pub fn improve(old: &[&[u8]], new: &[&[u8]], spans: Vec<Span>, seams: &[Seam]) -> Vec<Span> {
    let mut spans = blocks::match_within_blocks(old, new, spans);
    slide::to_best_places(old, new, &mut spans, seams);
    spans
}

/// The seam before each live line, and the one at the end.
pub fn seams(lines: &[Line]) -> Vec<Seam> {
    let mut ends_blank: HashMap<Hunk, bool> = HashMap::new();
    for run in lines.chunk_by(Line::came_with) {
        ends_blank.insert(run[0].owner.hunk(), words::is_blank(&run[run.len() - 1].text));
    }
    let mut seams = Vec::new();
    let mut above: Option<usize> = None;
    for (row, line) in lines.iter().enumerate().filter(|(_, line)| line.is_live()) {
        let mut seam = Seam::default();
        if let Some(above) = above {
            seam.border_of = border(&lines[above], &lines[above + 1..row], line);
            if line.arrival() != BASE && lines[above].came_with(line) {
                (seam.written_by, seam.has_blanks_below) = (line.arrival(), ends_blank[&line.owner.hunk()]);
            }
        }
        seams.push(seam);
        above = Some(row);
    }
    seams.push(Seam::default());
    seams
}

/// The latest edit whose work starts or ends between two live lines.
fn border(above: &Line, dead: &[Line], below: &Line) -> EditId {
    let is_joined = above.came_with(below);
    if is_joined && dead.is_empty() {
        return BASE;
    }
    let last_remover = dead.iter().filter_map(|line| Some(line.removed?.edit)).max().unwrap_or(BASE);
    let has_dead_item = dead.iter().any(|line| words::is_blank(&line.text));
    match [above, below].into_iter().find(|line| words::is_blank(&line.text)) {
        // A blank line stays with its item when the line beside it is rewritten.
        Some(blank) if !has_dead_item && (is_joined || dead.iter().any(|line| line.came_with(blank))) => BASE,
        Some(blank) if !has_dead_item => blank.arrival(),
        _ if is_joined => last_remover,
        _ => last_remover.max(above.arrival()).max(below.arrival()),
    }
}

/// Whether the lines close each bracket that they open and no other, and hold all of each block that they start.
fn is_whole(lines: &[&[u8]], run: Range<usize>) -> bool {
    let mut open = 0;
    let mut first_depth = None;
    for line in lines[run.clone()].iter().filter(|line| !words::is_blank(line)) {
        open += words::balance(line);
        let depth = words::depth(line);
        if open < 0 || depth < *first_depth.get_or_insert(depth) {
            return false;
        }
    }
    let next = lines[run.end..].iter().take(10).find(|line| !words::is_blank(line));
    open == 0 && first_depth.zip(next).is_none_or(|(depth, next)| words::depth(next) <= depth)
}
