//! What a change has undone in a file that is too long to weave, found by comparing its versions.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hasher},
    ops::Range,
};

use bstr::ByteSlice;

use super::diff::{self, Span};

/// A block ends after about one line in this many.
const BLOCK: u64 = 64;

/// The lines that a change removed and added, by their places in one version of the file.
#[derive(Default)]
pub struct Trace {
    /// In order.
    removed: Vec<usize>,
    added: Vec<Added>,
}

struct Added {
    /// The lines that they replaced, which may be none.
    place: Range<usize>,
    lines: HashSet<u64>,
}

struct Hunk {
    span: Span,
    removed: Vec<u64>,
    added: Vec<u64>,
}

impl Trace {
    /// Its places are those of `old`. Nothing if more than `most` lines would have to be compared.
    pub fn of(old: &[u8], new: &[u8], most: usize) -> Option<Trace> {
        let mut trace = Trace::default();
        for hunk in hunks(old, new, most)? {
            trace.removed.extend(hunk.span.old.clone());
            if !hunk.added.is_empty() {
                trace.added.push(Added { place: hunk.span.old, lines: hunk.added.into_iter().collect() });
            }
        }
        Some(trace)
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty()
    }

    pub fn removes_lines(&self) -> bool {
        !self.removed.is_empty()
    }

    /// The trace's places are those of `later`. Returns the part of it that undoes the step from `earlier`
    /// to `later`, and then the rest, by its places in `earlier`.
    pub fn split(&self, earlier: &[u8], later: &[u8], most: usize) -> Option<(Trace, Trace)> {
        let hunks = hunks(earlier, later, most)?;
        let first_after = |line: usize| hunks.partition_point(|hunk| hunk.span.new.end <= line);
        let back = |line: usize| match hunks[..first_after(line)].last() {
            Some(hunk) => line - hunk.span.new.end + hunk.span.old.end,
            None => line,
        };
        let (mut undoing, mut rest) = (Trace::default(), Trace::default());
        for &line in &self.removed {
            if hunks.get(first_after(line)).is_some_and(|hunk| hunk.span.new.contains(&line)) {
                undoing.removed.push(line);
            } else {
                rest.removed.push(back(line));
            }
        }
        let gone: Vec<HashSet<u64>> = hunks.iter().map(|hunk| hunk.removed.iter().copied().collect()).collect();
        for Added { place, lines } in &self.added {
            let touching = hunks.partition_point(|hunk| hunk.span.new.end < place.start)
                ..hunks.partition_point(|hunk| hunk.span.new.start <= place.end);
            let mut returned = HashSet::new();
            for gone in &gone[touching.clone()] {
                returned.extend(lines.intersection(gone));
            }
            let mut wider = back(place.start)..back(place.end);
            if let (Some(first), Some(last)) = (hunks[touching.clone()].first(), hunks[touching].last()) {
                let start = first.span.old.start - first.span.new.start.saturating_sub(place.start);
                wider = start..last.span.old.end + place.end.saturating_sub(last.span.new.end);
            }
            match rest.added.last_mut() {
                _ if returned.len() == lines.len() => {}
                // Places that overlapped would each be compared with the same hunks at the next step.
                Some(last) if wider.start < last.place.end => {
                    last.place.end = wider.end;
                    last.lines.extend(lines.difference(&returned));
                }
                _ => rest.added.push(Added { place: wider, lines: lines - &returned }),
            }
            if !returned.is_empty() {
                undoing.added.push(Added { place: place.clone(), lines: returned });
            }
        }
        Some((undoing, rest))
    }
}

/// For a change that is too large to trace: whether it has fewer of a line than before where the step had
/// more, or the other way round. Each is a pair of versions, the earlier first.
pub fn undoes_by_count(change: [&[u8]; 2], step: [&[u8]; 2], most: usize) -> bool {
    let lines: Vec<u64> = match hunks(step[0], step[1], most) {
        Some(hunks) => hunks.into_iter().flat_map(|hunk| [hunk.removed, hunk.added]).flatten().collect(),
        // A step that is too large as well shows in a sample.
        None => step.iter().flat_map(|text| text.lines().step_by(1 + text.lines().count() / most).map(hash)).collect(),
    };
    let mut gains: HashMap<u64, [isize; 2]> = lines.into_iter().map(|line| (line, [0, 0])).collect();
    for (side, [before, after]) in [change, step].into_iter().enumerate() {
        for (text, sign) in [(before, -1), (after, 1)] {
            for line in text.lines() {
                if let Some(gain) = gains.get_mut(&hash(line)) {
                    gain[side] += sign;
                }
            }
        }
    }
    gains.values().any(|[by_change, by_step]| by_change.signum() * by_step.signum() < 0)
}

fn hash(line: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(line);
    hasher.finish()
}

/// Where a block ends depends on the line alone, so that a change disturbs only the blocks that it is in.
/// Returns the blocks, and the number of the first line of each, with one more for the end.
fn blocks(text: &[u8]) -> (Vec<&[u8]>, Vec<usize>) {
    let (mut blocks, mut first_lines) = (Vec::new(), vec![0]);
    let (mut start, mut end) = (0, 0);
    for (number, line) in (1..).zip(text.lines_with_terminator()) {
        end += line.len();
        // A file of a few lines that repeat must get neither a block for each line nor one for all.
        let length = (number - first_lines[blocks.len()]) as u64;
        if end == text.len() || length >= 16 * BLOCK || length >= BLOCK / 4 && hash(line).is_multiple_of(BLOCK) {
            blocks.push(&text[start..end]);
            first_lines.push(number);
            start = end;
        }
    }
    (blocks, first_lines)
}

/// Blocks are compared first, so that memory is spent only on the lines of those that differ.
fn hunks(old: &[u8], new: &[u8], most: usize) -> Option<Vec<Hunk>> {
    let ((old_blocks, old_starts), (new_blocks, new_starts)) = (blocks(old), blocks(new));
    let (mut hunks, mut compared) = (Vec::new(), 0);
    for Span { old, new } in diff::spans(&old_blocks, &new_blocks) {
        let (old_start, new_start) = (old_starts[old.start], new_starts[new.start]);
        compared += (old_starts[old.end] - old_start).max(new_starts[new.end] - new_start);
        if compared > most {
            return None;
        }
        let old: Vec<&[u8]> = old_blocks[old].iter().flat_map(|block| block.lines()).collect();
        let new: Vec<&[u8]> = new_blocks[new].iter().flat_map(|block| block.lines()).collect();
        let shift = |range: &Range<usize>, by: usize| range.start + by..range.end + by;
        hunks.extend(diff::spans(&old, &new).into_iter().map(|span| Hunk {
            span: Span { old: shift(&span.old, old_start), new: shift(&span.new, new_start) },
            removed: old[span.old].iter().map(|line| hash(line)).collect(),
            added: new[span.new].iter().map(|line| hash(line)).collect(),
        }));
    }
    Some(hunks)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each step between the versions, whether the last change undoes it.
    fn undone(versions: &[Vec<u8>]) -> String {
        let (new, history) = versions.split_last().unwrap();
        let mut trace = Trace::of(history.last().unwrap(), new, 100_000).unwrap();
        let mut marks = String::new();
        for step in history.windows(2).rev() {
            let (undoing, rest) = trace.split(&step[0], &step[1], 100_000).unwrap();
            marks.insert(0, if undoing.is_empty() { '-' } else { 'x' });
            trace = rest;
        }
        marks
    }

    #[test]
    fn a_change_undoes_the_steps_whose_lines_it_removes_or_brings_back() {
        let filler = |from: usize| (from..from + 3000).map(|n| format!("row {n}\n")).collect::<String>();
        for (versions, expected) in [
            ("a b c, a x b c, a x b c y", "-"),
            ("a b c, a x b c, y a x b z", "-"),
            ("a b c, a x b c, a b c y", "x"),
            ("a b c, a x b c, a y b c", "x"),
            ("a b c, a b c a, a b c y", "x"),
            ("a b c, a c, a b c y", "x"),
            ("a b c, a c, a c y", "-"),
            // The same text in another place is another line.
            ("on . on, off . on, on . off", "x"),
            ("on . off, off . off, off . on", "-"),
            ("a b . c, a . c, a . c b", "-"),
            ("a . b, a . b x, y a . b x, z y a . b", "x-"),
            ("a . b, a . b x, y a . b x, a . b x", "-x"),
            ("a . b c, a . c, y y a . c, y y a . b c", "x-"),
            ("a . 1, a . 2, a . 3, a . 1", "xx"),
        ] {
            let text = |lines: &str| {
                let lines = lines.replace(' ', "\n").replace(".\n", &filler(3000));
                format!("{}{lines}\n{}", filler(0), filler(6000)).into_bytes()
            };
            assert_eq!(undone(&versions.split(", ").map(text).collect::<Vec<_>>()), expected, "{versions}");
        }
    }

    #[test]
    fn taking_out_one_steps_line_undoes_that_step_alone() {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut lines: Vec<String> = (0..2000).map(|n| format!("row {n}\n")).collect();
            let mut versions = vec![lines.concat().into_bytes()];
            for step in 0..5 {
                lines.insert(random.usize(..=lines.len()), format!("step {step}\n"));
                let old =
                    lines.iter().enumerate().filter(|(_, line)| line.starts_with("row")).nth(random.usize(..1900));
                lines.remove(old.unwrap().0);
                versions.push(lines.concat().into_bytes());
            }
            let step = random.usize(..5);
            lines.retain(|line| *line != format!("step {step}\n"));
            versions.push(lines.concat().into_bytes());
            assert_eq!(undone(&versions), format!("{}x{}", "-".repeat(step), "-".repeat(4 - step)), "seed {seed}");
        }
    }

    #[test]
    fn a_change_that_is_too_large_to_trace_undoes_only_what_was_still_there() {
        let text = |names: &str| {
            let rows = |name: &str| {
                (0..if name == "bob" { 1 } else { 500 }).map(|n| format!("{name} {n}\n")).collect::<String>()
            };
            names.split(' ').map(rows).collect::<String>().into_bytes()
        };
        for (step, change, expected) in [
            (["r", "r bob"], ["r bob", "a"], true),
            (["r", "r bob"], ["a bob", "b"], true),
            (["r", "r bob"], ["r bob", "a bob"], false),
            (["r", "r bob"], ["r bob", "r bob a"], false),
            (["r", "r bob"], ["a", "b"], false),
            (["r bob", "r"], ["r", "a bob"], true),
            (["r", "a"], ["a", "b"], true),
            (["r", "a"], ["b", "c"], false),
        ] {
            let ([earlier, later], [old, new]) = (step.map(text), change.map(text));
            assert_eq!(undoes_by_count([&old, &new], [&earlier, &later], 200), expected, "{step:?} {change:?}");
        }
    }

    #[test]
    fn too_many_changed_lines_are_not_compared() {
        let rows = |name: &str| (0..500).map(|n| format!("{name} {n}\n")).collect::<String>();
        assert!(Trace::of(rows("old").as_bytes(), rows("new").as_bytes(), 499).is_none());
        assert!(Trace::of(rows("old").as_bytes(), rows("new").as_bytes(), 500).is_some());
    }
}
