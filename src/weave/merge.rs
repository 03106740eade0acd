//! Merging what a saved version had into the file as it is now.
//!
//! It is a three-way merge that differs from git's where a restore needs it to: changes that only
//! touch do not conflict, two insertions at one place both stay, and lines that are back already are
//! not doubled.

use std::{collections::HashSet, ops::Range};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    ConflictKind,
    diff::{self, Span},
    line::{self, LineEnding},
    misplaced,
    moves::MIN_MOVED_WEIGHT,
    place,
    survival::{self, essence},
    words,
};

/// Lines of the saved version that take the place of lines of the present one. Either range may be empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Return {
    pub saved: Range<usize>,
    pub present: Range<usize>,
}

#[derive(Debug)]
pub struct MergeConflict {
    pub kind: ConflictKind,
    /// In the present version, from 0.
    pub line: usize,
    /// The first line that each side has there. Nothing where it has only deleted.
    pub saved_text: Option<Vec<u8>>,
    pub present_text: Option<Vec<u8>>,
}

pub struct Merged {
    /// With the present version's side of each conflict.
    pub content: Vec<u8>,
    /// In the order of the file.
    pub returns: Vec<Return>,
    pub conflicts: Vec<MergeConflict>,
}

/// One version's lines, and how they differ from the base's.
struct Side<'a> {
    lines: Vec<&'a [u8]>,
    spans: Vec<Span>,
}

/// A stretch of the base that one side has changed, or both.
struct Region {
    base: Range<usize>,
    saved: Range<usize>,
    present: Range<usize>,
    /// The indexes of each side's spans in it.
    saved_spans: Range<usize>,
    present_spans: Range<usize>,
}

struct Merger<'a> {
    saved: Side<'a>,
    present: Side<'a>,
    /// The essence of each line that the present version has added.
    added: HashSet<Vec<u8>>,
}

/// Applies to `present` what `saved` has changed in `base`.
pub fn merge(base: &Bytes, saved: &Bytes, present: &Bytes) -> Merged {
    // The mark belongs to the file, not to whichever line comes first.
    let split = |text: &Bytes| line::split(&text.slice_ref(text.strip_prefix(words::BOM).unwrap_or(text)));
    let (base_lines, saved_lines, present_lines) = (split(base), split(saved), split(present));
    let base_texts = texts(&base_lines);
    let saved_side = Side::new(&base_texts, texts(&saved_lines));
    let present_side = Side::new(&base_texts, texts(&present_lines));
    let added = present_side.added(&present_side.spans);
    let merger = Merger { saved: saved_side, present: present_side, added };

    let mut merged = Merged { content: Vec::new(), returns: Vec::new(), conflicts: Vec::new() };
    for region in merger.regions() {
        match merger.resolve(&region) {
            Ok(returns) => merged.returns.extend(returns),
            Err(kind) => merged.conflicts.push(merger.conflict(kind, &region)),
        }
    }
    merged.returns.sort_by_key(|back| back.present.start);
    merged.conflicts.extend(misplaced::misplaced(&merger.saved.lines, &merger.present.lines, &merged.returns));
    if present.starts_with(words::BOM) {
        merged.content.extend(words::BOM);
    }
    merged.content.extend(render(&saved_lines, &present_lines, &merged.returns));
    merged
}

fn texts(lines: &[(Bytes, LineEnding)]) -> Vec<&[u8]> {
    lines.iter().map(|(text, _)| &text[..]).collect()
}

/// Returning lines take the endings that the file has now.
fn render(saved: &[(Bytes, LineEnding)], present: &[(Bytes, LineEnding)], returns: &[Return]) -> Vec<u8> {
    let usual = |lines: &[(Bytes, LineEnding)]| {
        lines.iter().map(|(_, ending)| *ending).find(|ending| *ending != LineEnding::None)
    };
    let (was, is) = (usual(saved), usual(present));
    let mut lines: Vec<(&[u8], LineEnding)> = Vec::new();
    let mut at = 0;
    for back in returns {
        lines.extend(present[at..back.present.start].iter().map(|(text, ending)| (&text[..], *ending)));
        for (text, ending) in &saved[back.saved.clone()] {
            lines.push((text, is.filter(|_| Some(*ending) == was).unwrap_or(*ending)));
        }
        at = back.present.end;
    }
    lines.extend(present[at..].iter().map(|(text, ending)| (&text[..], *ending)));
    line::join(&lines)
}

impl<'a> Side<'a> {
    /// A line that was only reworded gets a span of its own, so that the other side can insert beside it.
    fn new(base: &[&[u8]], lines: Vec<&'a [u8]>) -> Self {
        let mut spans = Vec::new();
        for span in place::spans(base, &lines) {
            let successors = survival::successors(&base[span.old.clone()], &lines[span.new.clone()]);
            let (mut old_at, mut new_at) = (span.old.start, span.new.start);
            for (old, successor) in span.old.clone().zip(successors) {
                if let Some(new) = successor.map(|next| span.new.start + next.line).filter(|new| *new >= new_at) {
                    spans.push(Span { old: old_at..old, new: new_at..new });
                    spans.push(Span { old: old..old + 1, new: new..new + 1 });
                    (old_at, new_at) = (old + 1, new + 1);
                }
            }
            spans.push(Span { old: old_at..span.old.end, new: new_at..span.new.end });
        }
        spans.retain(|span| base[span.old.clone()] != lines[span.new.clone()]);
        Self { lines, spans }
    }

    /// Where a line of the base is on this side, once `passed` of its spans lie behind it.
    fn place(&self, line: usize, passed: usize) -> usize {
        self.spans[..passed].last().map_or(line, |span| span.new.end + (line - span.old.end))
    }

    fn added(&self, spans: &[Span]) -> HashSet<Vec<u8>> {
        spans.iter().flat_map(|span| &self.lines[span.new.clone()]).map(|line| essence(line)).collect()
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end || a == b
}

fn distinctive<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    lines.iter().copied().filter(|line| !words::is_trivial(line)).collect()
}

fn weight(lines: &[&[u8]]) -> usize {
    lines.iter().map(|line| words::weight(line)).sum()
}

/// Lines that each stand alone, as imports and the items of a list do. An attribute or a table's header does not.
fn is_flat(lines: &[&[u8]]) -> bool {
    let lines: Vec<&[u8]> = lines.iter().copied().filter(|line| !words::is_blank(line)).collect();
    let stands_alone = |line: &[u8]| {
        !matches!(line.trim_ascii_start(), [b'@' | b'[', ..] | [b'#', b'[', ..]) && words::balance(line) == 0
    };
    lines.iter().all(|line| stands_alone(line) && words::depth(line) == words::depth(lines[0]))
}

/// The lines that open the outermost blocks.
fn heads<'a>(lines: &[&'a [u8]]) -> HashSet<&'a [u8]> {
    let parents = words::parents(lines.iter().copied().enumerate());
    parents
        .values()
        .filter(|parent| !parents.contains_key(parent))
        .map(|&parent| lines[parent])
        .filter(|line| !words::is_trivial(line))
        .collect()
}

impl Merger<'_> {
    /// The regions in which the saved version has changed something.
    fn regions(&self) -> Vec<Region> {
        let sides = [&self.saved.spans, &self.present.spans];
        let mut next = [0, 0];
        let mut regions = Vec::new();
        while next[0] < sides[0].len() {
            let first = next;
            let upcoming = (0..2).filter_map(|side| sides[side].get(next[side]));
            let mut base = upcoming.map(|span| span.old.clone()).min_by_key(|old| (old.start, old.end)).unwrap_or(0..0);
            while let Some(side) =
                (0..2).find(|&side| sides[side].get(next[side]).is_some_and(|span| overlap(&span.old, &base)))
            {
                base.end = base.end.max(sides[side][next[side]].old.end);
                next[side] += 1;
            }
            if next[0] > first[0] {
                regions.push(Region {
                    saved: self.saved.place(base.start, first[0])..self.saved.place(base.end, next[0]),
                    present: self.present.place(base.start, first[1])..self.present.place(base.end, next[1]),
                    saved_spans: first[0]..next[0],
                    present_spans: first[1]..next[1],
                    base,
                });
            }
        }
        regions
    }

    fn resolve(&self, region: &Region) -> Result<Vec<Return>, ConflictKind> {
        let saved = &self.saved.lines[region.saved.clone()];
        let present = &self.present.lines[region.present.clone()];
        let saved_spans = &self.saved.spans[region.saved_spans.clone()];
        let present_spans = &self.present.spans[region.present_spans.clone()];
        let only_inserts = |spans: &[Span]| spans.iter().all(|span| span.old.is_empty());
        let only_deletes = |spans: &[Span]| spans.iter().all(|span| span.new.is_empty());
        let instead = |saved: Range<usize>| Ok(vec![Return { saved, present: region.present.clone() }]);

        if saved == present || only_inserts(saved_spans) && self.is_back(region) {
            return Ok(Vec::new());
        }
        if region.base.is_empty() {
            return self.insert(region);
        }
        if present_spans.is_empty() {
            return instead(region.saved.clone());
        }
        if only_deletes(saved_spans) && only_deletes(present_spans) {
            return instead(region.saved.start..region.saved.start);
        }
        let inserted: Vec<&[u8]> =
            saved_spans.iter().flat_map(|span| &self.saved.lines[span.new.clone()]).copied().collect();
        let is_only_blanks = only_inserts(saved_spans) && inserted.iter().all(|line| words::is_blank(line));
        let is_respaced = !saved.is_empty()
            && saved
                .iter()
                .flat_map(|line| words::tokens(line))
                .eq(present.iter().flat_map(|line| words::tokens(line)));
        if is_only_blanks || is_respaced {
            Ok(Vec::new())
        } else if only_inserts(saved_spans) {
            Err(ConflictKind::Orphaned)
        } else if only_inserts(present_spans) {
            Err(ConflictKind::Nested)
        } else {
            Err(ConflictKind::Rewritten)
        }
    }

    /// Whether the present version has all that the region would insert: there, or anywhere if that is
    /// too much to be chance.
    fn is_back(&self, region: &Region) -> bool {
        const BLOCK: usize = 4;
        let spans = &self.saved.spans[region.saved_spans.clone()];
        let lines: Vec<&[u8]> =
            spans.iter().flat_map(|span| distinctive(&self.saved.lines[span.new.clone()])).collect();
        if lines.is_empty() || !lines.iter().all(|line| self.added.contains(&essence(line))) {
            return false;
        }
        // The same line or two in another function are other lines.
        let stands_anywhere =
            weight(&lines) >= MIN_MOVED_WEIGHT && (words::depth(lines[0]) == 0 || lines.len() >= BLOCK);
        let near = self.present.added(self.spans_near(region));
        stands_anywhere || lines.iter().all(|line| near.contains(&essence(line)))
    }

    /// A diff may place an insertion a line or two away from where another diff does.
    fn spans_near(&self, region: &Region) -> &[Span] {
        let all = &self.present.spans;
        let first = all.partition_point(|span| span.old.end + 2 < region.base.start);
        &all[first..all.partition_point(|span| span.old.start <= region.base.end + 2)]
    }

    /// Inserts the saved lines beside whatever the present version has written at that place.
    fn insert(&self, region: &Region) -> Result<Vec<Return>, ConflictKind> {
        let saved = &self.saved.lines[region.saved.clone()];
        let near = self.spans_near(region);
        let texts: HashSet<&[u8]> = distinctive(saved).into_iter().collect();
        let shares_a_line = |span: &&Span| self.present.lines[span.new.clone()].iter().any(|line| texts.contains(line));
        let touches = |span: &&Span| span.old.start == region.base.start || span.old.end == region.base.start;
        let beside =
            near.iter().filter(touches).find(shares_a_line).map_or(region.present.clone(), |span| span.new.clone());
        let present = &self.present.lines[beside.clone()];
        let placed = |lines: Range<usize>, at: usize| Return {
            saved: region.saved.start + lines.start..region.saved.start + lines.end,
            present: at..at,
        };

        let gaps = diff::spans(present, saved);
        let is_part_of_saved = !distinctive(present).is_empty() && gaps.iter().all(|gap| gap.old.is_empty());
        if is_flat(saved) && is_flat(present) {
            let there = self.present.added(near);
            let is_missing =
                |index: &usize| words::is_trivial(saved[*index]) || !there.contains(&essence(saved[*index]));
            let mut returns = Vec::new();
            for gap in gaps {
                let missing: Vec<usize> = gap.new.filter(is_missing).collect();
                let runs = missing.chunk_by(|a, b| a + 1 == *b);
                returns.extend(runs.map(|run| placed(run[0]..run[0] + run.len(), beside.start + gap.old.start)));
            }
            return Ok(returns);
        }
        if is_part_of_saved {
            return Ok(gaps.into_iter().map(|gap| placed(gap.new, beside.start + gap.old.start)).collect());
        }
        // Blocks with unlike heads are two blocks, however much else they share.
        if !heads(saved).is_disjoint(&heads(present)) {
            return Err(ConflictKind::Duplicate);
        }
        Ok(vec![placed(0..saved.len(), region.present.start)])
    }

    fn conflict(&self, kind: ConflictKind, region: &Region) -> MergeConflict {
        let shown = |side: &Side, spans: &Range<usize>| {
            let lines = side.spans[spans.clone()].iter().flat_map(|span| &side.lines[span.new.clone()]);
            lines.copied().find(|line| !words::is_blank(line)).map(<[u8]>::to_vec)
        };
        MergeConflict {
            kind,
            line: self.present.spans[region.present_spans.clone()]
                .first()
                .map_or(region.present.start, |span| span.new.start),
            saved_text: shown(&self.saved, &region.saved_spans),
            present_text: shown(&self.present, &region.present_spans),
        }
    }
}
