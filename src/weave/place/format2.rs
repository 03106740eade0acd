//! How edits were placed up to ledger format 2. Those edits are still woven so, and this must not change.

use crate::weave::{EditId, diff::Span, words};

/// `untouched` lines at the start and at the end are known not to have changed.
pub fn improve(
    old: &[&[u8]],
    new: &[&[u8]],
    spans: Vec<Span>,
    untouched: (usize, usize),
    writers: &[EditId],
) -> Vec<Span> {
    let (head, tail) = untouched;
    let mut spans = keep_closers(&old[..old.len() - tail], &new[..new.len() - tail], spans);
    slide_to_edit_boundaries(old, new, &mut spans, head, writers);
    spans
}

/// When an edit changes the end of a block and adds another, a diff takes the new block's closing
/// line for the old one's. This gives the old block its own back.
fn keep_closers(old: &[&[u8]], new: &[&[u8]], changes: Vec<Span>) -> Vec<Span> {
    let balance = |lines: &[&[u8]]| lines.iter().map(|line| words::balance(line)).sum::<i64>();
    let mut kept: Vec<Span> = Vec::new();
    for mut change in changes {
        if let Some(last) = kept.pop_if(|last| last.old.end == change.old.start) {
            change = Span { old: last.old.start..change.old.end, new: last.new.start..change.new.end };
        }
        let closer = old.get(change.old.end).filter(|line| words::is_trivial(line) && words::balance(line) < 0);
        let mut depth = -balance(&old[change.old.clone()]);
        let mut own = None;
        for index in change.new.clone() {
            if depth == 0 && Some(&new[index]) == closer {
                own = Some(index);
                break;
            }
            depth += words::balance(new[index]);
        }
        match own {
            Some(own) if !change.old.is_empty() && balance(&new[own + 1..=change.new.end]) == 0 => {
                let after = change.old.end + 1;
                kept.push(Span { old: change.old, new: change.new.start..own });
                kept.push(Span { old: after..after, new: own + 1..change.new.end + 1 });
            }
            _ => kept.push(change),
        }
    }
    kept
}

/// A diff puts an inserted block's blank line at its end, even where that parts another edit from
/// the blank line that it starts with. This moves the insertion up, to where the two edits meet.
fn slide_to_edit_boundaries(old: &[&[u8]], new: &[&[u8]], changes: &mut [Span], mut floor: usize, writers: &[EditId]) {
    for change in changes {
        let at = change.old.start;
        let last = change.new.end.saturating_sub(1);
        let can_slide = |by: usize| {
            at >= floor + by
                && change.new.len() > by
                && words::is_blank(old[at - by])
                && old[at - by] == new[last + 1 - by]
        };
        let is_boundary = |at: usize| at.checked_sub(1).map(|before| writers[before]) != writers.get(at).copied();
        if change.old.is_empty()
            && !is_boundary(at)
            && let Some(by) = (1..).take_while(|&by| can_slide(by)).find(|&by| at > by && is_boundary(at - by))
        {
            *change = Span { old: at - by..at - by, new: change.new.start - by..change.new.end - by };
        }
        floor = change.old.end + 1;
    }
}
