//! The blank lines between items, when the first item of a block is deleted.
//!
//! An item owns the blank lines above it. The first one has none, so its deletion takes those below it, and they
//! may be part of another edit: the start of a function that was just added or deleted there. Left so, a commit of
//! one edit without the other would have a blank line too many or too few. But that other edit can as well have the
//! blank lines below its item, which reads the same in every version. This gives it those.

use std::ops::Range;

use super::{
    diff::Span,
    line::{BASE, Line},
    words,
};

/// How many rows are searched for the end of the item below.
const LONGEST_ITEM: usize = 2000;

/// `steps` count in live lines. The text stays as it is.
pub fn free_for_deletions(lines: &mut [Line], steps: &[Span]) {
    let deletions: Vec<&Span> = steps.iter().filter(|step| step.new.is_empty() && step.old.len() > 1).collect();
    if deletions.is_empty() {
        return;
    }
    let mut live: Vec<usize> = (0..lines.len()).filter(|&row| lines[row].is_live()).collect();
    for step in deletions {
        let rows = &live[step.old.clone()];
        let blanks = rows.iter().rev().take_while(|&&row| words::is_blank(&lines[row].text)).count();
        if (1..rows.len()).contains(&blanks)
            && let Some(moved) = free(lines, &rows[..rows.len() - blanks], blanks)
        {
            let first = live.partition_point(|row| *row < moved.start);
            for (place, row) in (first..).zip(moved.filter(|&row| lines[row].is_live())) {
                live[place] = row;
            }
        }
    }
}

/// Brings `count` blank lines that belong to no other edit up to the `item`. Returns the rows that have moved.
fn free(lines: &mut [Line], item: &[usize], count: usize) -> Option<Range<usize>> {
    let since = item.iter().map(|&row| lines[row].arrival()).min().unwrap_or(BASE);
    let mut start = item[item.len() - 1] + 1;
    // The item's own last lines may have been deleted before.
    start += lines[start..].iter().take_while(|line| !line.is_live() && !words::is_blank(&line.text)).count();
    // Where each group of blank lines starts, from the item downwards.
    let mut groups: Vec<usize> = Vec::new();
    loop {
        let group = lines.get(start..start + count)?;
        let (blank, first) = (&group[0], &lines[groups.first().copied().unwrap_or(start)..]);
        let is_alike = |(line, other): (&Line, &Line)| line.has_same_marks(blank) && line.text == other.text;
        if !words::is_blank(&blank.text) || !group.iter().zip(first).all(is_alike) {
            return None;
        }
        groups.push(start);
        if blank.is_live() && blank.arrival() <= since {
            break;
        }
        let is_of_same_edit = |line: &Line| match blank.removed {
            Some(remover) => line.removed == Some(remover),
            None => line.came_with(blank),
        };
        let below = start + count..lines.len().min(start + LONGEST_ITEM);
        let last = below.rev().find(|&row| is_of_same_edit(&lines[row]))?;
        // A live blank line can pass only dead lines, or the text would change.
        let is_in_the_way = !blank.is_live() && lines[start..=last].iter().any(Line::is_live);
        if words::is_blank(&lines[last].text) || is_in_the_way {
            return None;
        }
        start = last + 1;
    }
    // The lowest group is free. It changes places with each of the others in turn, on its way up.
    for pair in groups.windows(2).rev() {
        for offset in 0..count {
            lines.swap(pair[0] + offset, pair[1] + offset);
        }
    }
    (groups.len() > 1).then(|| groups[0]..start + count)
}
