//! Matching a closing brace, a blank or a `return nil` only with the one of the same block.
//!
//! When an edit changes the end of one function and adds another, a diff takes the new function's last lines for
//! the old one's. Sliding cannot mend that, because one change has to become two.

use std::{
    cell::LazyCell,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use super::is_whole;
use crate::weave::{
    diff::{self, Span},
    words::{self, Bag},
};

/// Changes that are nearer to each other than twice this are looked at together, with this many lines around them.
const CONTEXT: usize = 25;
/// A longer stretch keeps its plain diff, since this takes two more.
const LONGEST: usize = 5000;

pub fn match_within_blocks(old: &[&[u8]], new: &[&[u8]], spans: Vec<Span>) -> Vec<Span> {
    let counts = LazyCell::new(|| [old, new].map(|side| Bag::of(side.iter().copied())));
    let is_common = |line: &[u8]| words::is_stock(line) || counts.iter().any(|counts| counts.count(line) > 1);
    let mut better = Vec::with_capacity(spans.len());
    for near in spans.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT) {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let (above, below) = (first.old.start.min(CONTEXT), (old.len() - last.old.end).min(CONTEXT));
        let stretch = Span {
            old: first.old.start - above..last.old.end + below,
            new: first.new.start - above..last.new.end + below,
        };
        if is_plain(old, new, near) || stretch.old.len().max(stretch.new.len()) > LONGEST {
            better.extend_from_slice(near);
        } else {
            better.extend(rematch(old, new, &stretch, near, &is_common));
        }
    }
    keep_checks_whole(old, new, &mut better);
    better
}

/// An `if err != nil { return err }` belongs to the call above it. When both are replaced by another block that ends
/// alike, all of it goes, or a later insertion among the new lines would stand between the old call and its check.
fn keep_checks_whole(old: &[&[u8]], new: &[&[u8]], spans: &mut [Span]) {
    for index in 0..spans.len() {
        let room = spans.get(index + 1).map_or(old.len(), |next| next.old.start) - spans[index].old.end;
        let span = &mut spans[index];
        let ([_, .., check], [_, .., opener]) = (&old[span.old.clone()], &new[span.new.clone()]) else { continue };
        if !words::is_stock(check) || words::is_stock(opener) || words::balance(check) <= 0 {
            continue;
        }
        let mut body = old[span.old.end..][..room].iter().take_while(|line| words::is_stock(line));
        if let Some(last) = body.position(|line| words::depth(line) <= words::depth(check)) {
            span.old.end += last + 1;
            span.new.end += last + 1;
        }
    }
}

/// Most edits are one of these, and have nothing to gain.
fn is_plain(old: &[&[u8]], new: &[&[u8]], spans: &[Span]) -> bool {
    match spans {
        [only] if only.old.is_empty() && is_whole(new, only.new.clone()) => true,
        [only] if only.new.is_empty() && is_whole(old, only.old.clone()) => true,
        _ => spans.iter().all(|span| span.old.len() == 1 && span.new.len() == 1),
    }
}

/// The diff that knows blocks, unless it changes more of the lines that are not common.
fn rematch(
    old: &[&[u8]],
    new: &[&[u8]],
    stretch: &Span,
    plain: &[Span],
    is_common: &dyn Fn(&[u8]) -> bool,
) -> Vec<Span> {
    let sides = [&old[stretch.old.clone()], &new[stretch.new.clone()]];
    let keys = sides.map(|side| keys(side, is_common));
    let [old_keys, new_keys] = keys.each_ref().map(|keys| keys.iter().map(|key| &key[..]).collect::<Vec<_>>());

    let mut spans = Vec::new();
    for gap in between_telling_lines(sides, is_common) {
        for span in diff::spans_within(&old_keys, &new_keys, &gap) {
            // A block whose first line has changed has new keys throughout, and is matched by its text.
            spans.extend(diff::spans_within(old, new, &span.shifted(stretch)));
        }
    }
    let size = |spans: &[Span]| {
        let changed = spans.iter().flat_map(|span| old[span.old.clone()].iter().chain(&new[span.new.clone()]));
        changed.filter(|line| !is_common(line)).count()
    };
    if size(&spans) <= size(plain) { spans } else { plain.to_vec() }
}

/// The stretches between the lines that both sides have, and that are not common. However many common lines could be
/// matched instead, these stay in their place.
fn between_telling_lines(sides: [&[&[u8]]; 2], is_common: &dyn Fn(&[u8]) -> bool) -> Vec<Span> {
    let [(old_rows, old_texts), (new_rows, new_texts)]: [(Vec<usize>, Vec<&[u8]>); 2] =
        sides.map(|side| side.iter().copied().enumerate().filter(|(_, line)| !is_common(line)).unzip());
    let matches = diff::matches(&diff::spans(&old_texts, &new_texts), old_texts.len());
    let pairs = old_rows.iter().zip(matches).filter_map(|(&old, new)| Some((old, new_rows[new?])));
    let mut gaps = Vec::new();
    let mut from = (0, 0);
    for (old, new) in pairs.chain([(sides[0].len(), sides[1].len())]) {
        gaps.push(Span { old: from.0..old, new: from.1..new });
        from = (old + 1, new + 1);
    }
    gaps
}

/// What each line is compared by: its text, and for a common line also the block that it is in or closes.
fn keys(lines: &[&[u8]], is_common: &dyn Fn(&[u8]) -> bool) -> Vec<[u8; 8]> {
    let hash = |line: &[u8], of: u64| BuildHasherDefault::<DefaultHasher>::default().hash_one((line, of));
    let mut keys = Vec::with_capacity(lines.len());
    // The lines that may still be continued, the innermost last, each with its depth and key.
    let mut open: Vec<(usize, u64)> = Vec::new();
    for line in lines {
        let key = if words::is_blank(line) {
            // A blank line may go with either neighbour. It is left to the diff by text, and then to sliding.
            hash(line, 0)
        } else {
            let (depth, closes) = (words::depth(line), words::closes_block(line));
            while open.pop_if(|(outer, _)| *outer > depth || *outer == depth && !closes).is_some() {}
            let block = open.last().map_or(0, |(_, key)| *key);
            open.pop_if(|(outer, _)| *outer == depth);
            let key = hash(line, if is_common(line) { block } else { 0 });
            open.push((depth, key));
            key
        };
        keys.push(key.to_le_bytes());
    }
    keys
}
