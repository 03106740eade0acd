//! Recognising lines that an edit took from one place and put in another.

use std::collections::HashMap;

use super::{diff::Span, words, words::Bag};

/// A block with fewer letters and digits than this may match by chance. Git uses the same figure.
pub const MIN_MOVED_WEIGHT: usize = 20;

/// The blocks that moved between `changes`. Each has as many old lines as new.
pub fn blocks(old: &[&[u8]], new: &[&[u8]], changes: &[Span]) -> Vec<Span> {
    let (mut is_removed, mut is_added) = (vec![false; old.len()], vec![false; new.len()]);
    for change in changes {
        is_removed[change.old.clone()].fill(true);
        is_added[change.new.clone()].fill(true);
    }
    let distinctive = |lines: &[&[u8]], changed: &[bool]| {
        (0..lines.len()).filter(|&index| changed[index] && !words::is_trivial(lines[index])).collect::<Vec<_>>()
    };
    let (removed, added) = (distinctive(old, &is_removed), distinctive(new, &is_added));
    let removed_texts = Bag::of(removed.iter().map(|&index| old[index].trim_ascii()));
    let added_texts = Bag::of(added.iter().map(|&index| new[index].trim_ascii()));
    let places: HashMap<&[u8], usize> = added.iter().map(|&index| (new[index].trim_ascii(), index)).collect();
    // If the edit only reorders lines, short blocks count as moved too.
    let only_reorders =
        removed.len() == added.len() && removed.iter().all(|&index| places.contains_key(old[index].trim_ascii()));
    let mut blocks = Vec::new();
    for from in removed {
        let text = old[from].trim_ascii();
        let Some(&to) = places.get(text) else { continue };
        if removed_texts.count(text) != 1 || added_texts.count(text) != 1 {
            continue;
        }
        let is_pair =
            |(a, b): &(usize, usize)| is_removed[*a] && is_added[*b] && old[*a].trim_ascii() == new[*b].trim_ascii();
        let after = (from..old.len()).zip(to..new.len()).take_while(is_pair).count();
        let before = (0..from).rev().zip((0..to).rev()).take_while(is_pair).count();
        let block = Span { old: from - before..from + after, new: to - before..to + after };
        if after > 0
            && (only_reorders
                || old[block.old.clone()].iter().map(|line| words::weight(line)).sum::<usize>() >= MIN_MOVED_WEIGHT)
        {
            is_removed[block.old.clone()].fill(false);
            is_added[block.new.clone()].fill(false);
            blocks.push(block);
        }
    }
    blocks
}
