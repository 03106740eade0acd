//! Whether merged lines land in the block that they came from. A diff cannot tell two like functions apart,
//! and knows nothing of indentation.

use std::collections::HashSet;

use super::{ConflictKind, Return, merge::MergeConflict, words};

pub(super) fn misplaced(saved: &[&[u8]], present: &[&[u8]], returns: &[Return]) -> Vec<MergeConflict> {
    if returns.is_empty() {
        return Vec::new();
    }
    let (mut merged, mut starts, mut at) = (Vec::new(), Vec::new(), 0);
    for back in returns {
        merged.extend(&present[at..back.present.start]);
        starts.push(merged.len());
        merged.extend(&saved[back.saved.clone()]);
        at = back.present.end;
    }
    merged.extend(&present[at..]);
    let (was_in, is_in) = (words::outermost_openers(saved), words::outermost_openers(&merged));
    let texts: HashSet<&[u8]> = merged.iter().copied().collect();

    let mut conflicts = Vec::new();
    for (back, start) in returns.iter().zip(starts) {
        let lines = &saved[back.saved.clone()];
        let is_text = |line: &&[u8]| !words::is_trivial(line);
        let Some((first, last)) = lines.iter().position(is_text).zip(lines.iter().rposition(is_text)) else { continue };
        // A function that is only renamed is no longer anywhere else.
        let (was, is) =
            (was_in[back.saved.start + first].map(|line| saved[line]), is_in[start + first].map(|line| merged[line]));
        let has_strayed = was.is_some_and(|was| Some(was) != is && texts.contains(was));
        let opens_block = |lines: &[&[u8]], line: usize| {
            let next = lines[line + 1..].iter().find(|next| !words::is_blank(next));
            next.is_some_and(|next| words::depth(next) > words::depth(lines[line]))
        };
        let adopts = opens_block(&merged, start + last) && !opens_block(saved, back.saved.start + last);
        if has_strayed || adopts {
            let line = back.present.start.min(present.len().saturating_sub(1));
            let present_text = present.get(line).map(|text| text.to_vec());
            conflicts.push(MergeConflict {
                kind: ConflictKind::Orphaned,
                line,
                saved_text: Some(lines[first].to_vec()),
                present_text,
            });
        }
    }
    conflicts
}
