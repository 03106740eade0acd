//! Line diffs, with git's indent heuristic.

use std::ops::Range;

use bstr::ByteSlice;
use imara_diff::{Algorithm, Diff, InternedInput};

use super::{words, words::Bag};

/// Lines of the old text that gave way to lines of the new.
#[derive(Clone, Debug)]
pub struct Span {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Span {
    /// A span between parts of two texts, placed in the whole.
    pub fn shifted(&self, parts: &Span) -> Span {
        let shift = |range: &Range<usize>, by: usize| range.start + by..range.end + by;
        Span { old: shift(&self.old, parts.old.start), new: shift(&self.new, parts.new.start) }
    }
}

pub fn spans(old: &[&[u8]], new: &[&[u8]]) -> Vec<Span> {
    // Most edits touch a few lines of a long file. The margin leaves the heuristic room to slide.
    const MARGIN: usize = 100;
    const MOST_FOR_HISTOGRAM: usize = 5000;
    const MOST_TO_SLIDE: usize = 50_000_000;
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    if start == old.len() && start == new.len() {
        return Vec::new();
    }
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (start, end) = (start.saturating_sub(MARGIN), end.saturating_sub(MARGIN));
    let mut input = InternedInput::default();
    input.update_before(old[start..old.len() - end].iter().copied());
    input.update_after(new[start..new.len() - end].iter().copied());
    // Histogram's time is the lines times the hunks. Myers, which git uses by default, stays near linear.
    let is_long = input.before.len().min(input.after.len()) > MOST_FOR_HISTOGRAM;
    let mut diff = Diff::compute(if is_long { Algorithm::Myers } else { Algorithm::Histogram }, &input);
    // Sliding hunks to where a person would put them can also take the lines times the hunks.
    if diff.hunks().count() * input.before.len().max(input.after.len()) <= MOST_TO_SLIDE {
        diff.postprocess_lines(&input);
    }
    let shift = |range: Range<u32>| range.start as usize + start..range.end as usize + start;
    diff.hunks().map(|hunk| Span { old: shift(hunk.before), new: shift(hunk.after) }).collect()
}

/// The spans between parts of two texts, placed in the whole.
pub fn spans_within(old: &[&[u8]], new: &[&[u8]], within: &Span) -> Vec<Span> {
    spans(&old[within.old.clone()], &new[within.new.clone()]).iter().map(|span| span.shifted(within)).collect()
}

/// For each old line, the new line that it is.
pub fn matches(spans: &[Span], old_len: usize) -> Vec<Option<usize>> {
    let mut matches = Vec::with_capacity(old_len);
    let mut next = 0;
    for span in spans {
        matches.extend((next..span.new.start).map(Some));
        matches.resize(span.old.end, None);
        next = span.new.end;
    }
    let left = old_len - matches.len();
    matches.extend((next..next + left).map(Some));
    matches
}

/// The share, from 0 to 1, of the longer text's distinctive lines that the other has too.
pub fn similarity(a: &[u8], b: &[u8]) -> f64 {
    fn distinctive(text: &[u8]) -> Vec<&[u8]> {
        text.lines().map(<[u8]>::trim_ascii).filter(|line| !words::is_trivial(line)).collect()
    }
    let (a, b) = (distinctive(a), distinctive(b));
    let longer = a.len().max(b.len()).max(1);
    let mut in_a = Bag::of(a);
    b.into_iter().filter(|line| in_a.take(line)).count() as f64 / longer as f64
}

/// The hunks of a unified diff, and how many lines it adds and removes.
pub fn unified(old: &[u8], new: &[u8]) -> (Vec<u8>, usize, usize) {
    const CONTEXT: usize = 3;
    let (old, new): (Vec<&[u8]>, Vec<&[u8]>) =
        (old.lines_with_terminator().collect(), new.lines_with_terminator().collect());
    let all = spans(&old, &new);
    let mut patch = Vec::new();
    let put = |patch: &mut Vec<u8>, sign: u8, lines: &[&[u8]]| {
        for line in lines {
            patch.push(sign);
            patch.extend_from_slice(line);
            if !line.ends_with(b"\n") {
                patch.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    };
    for near in all.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let (lead, tail) = (first.old.start.min(CONTEXT), (old.len() - last.old.end).min(CONTEXT));
        let range = |start: usize, end: usize| {
            format!("{},{}", start - lead + usize::from(end + tail > start - lead), end + tail - (start - lead))
        };
        patch.extend(
            format!("@@ -{} +{} @@\n", range(first.old.start, last.old.end), range(first.new.start, last.new.end))
                .bytes(),
        );
        let mut at = first.old.start - lead;
        for span in near {
            put(&mut patch, b' ', &old[at..span.old.start]);
            put(&mut patch, b'-', &old[span.old.clone()]);
            put(&mut patch, b'+', &new[span.new.clone()]);
            at = span.old.end;
        }
        put(&mut patch, b' ', &old[at..at + tail]);
    }
    (patch, all.iter().map(|span| span.new.len()).sum(), all.iter().map(|span| span.old.len()).sum())
}
