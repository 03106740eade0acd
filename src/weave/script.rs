//! Reading an edit out of two versions of a file: which piece removed or added each line.

use super::{
    Rules, diff,
    diff::Span,
    line::{EditId, Piece, PieceKind},
    moves,
    place::{self, Seam},
    reformat, words,
};

pub struct Script {
    /// In order. The new lines of each go right after its old ones.
    pub steps: Vec<Span>,
    /// For each old line.
    pub removed: Vec<Option<Piece>>,
    /// For each new line.
    pub added: Vec<Option<Piece>>,
    /// For each new line of a reformat or a move, the old line whose owner it keeps.
    pub keeps_owner_of: Vec<Option<usize>>,
}

/// What the script cannot see in the text.
pub struct Context<'a> {
    pub edit: EditId,
    /// The edit tool said that this many lines at the start, and at the end, were not touched.
    pub untouched: (usize, usize),
    /// The edit that wrote each old line.
    pub writers: &'a [EditId],
    pub seams: &'a [Seam],
    pub is_authored: bool,
    pub rules: Rules,
}

struct HunkPart {
    span: Span,
    hunk: u32,
    kind: PieceKind,
}

pub fn read(old: &[&[u8]], new: &[&[u8]], context: &Context) -> Script {
    let (head, tail) = context.untouched;
    let holds = head + tail <= old.len().min(new.len())
        && old[..head] == new[..head]
        && old[old.len() - tail..] == new[new.len() - tail..];
    let (head, tail) = if holds { (head, tail) } else { (0, 0) };
    let changes = diff::spans_within(old, new, &Span { old: head..old.len() - tail, new: head..new.len() - tail });
    let changes = match context.rules {
        Rules::Format2 => place::format2::improve(old, new, changes, (head, tail), context.writers),
        Rules::Format3 => place::improve(old, new, changes, context.seams),
    };
    // A diff matches stray braces and blanks in the middle of what was one change.
    let hunks: Vec<&[Span]> =
        changes.chunk_by(|a, b| old[a.old.end..b.old.start].iter().all(|line| words::is_trivial(line))).collect();
    let mut steps = Vec::new();
    for (hunk, changes) in (0..).zip(&hunks) {
        steps.extend(split_hunk(old, new, changes, context).into_iter().map(|(span, kind)| HunkPart {
            span,
            hunk,
            kind,
        }));
    }
    let mut script = Script {
        steps: Vec::new(),
        removed: vec![None; old.len()],
        added: vec![None; new.len()],
        keeps_owner_of: vec![None; new.len()],
    };
    let edited: Vec<Span> =
        steps.iter().filter(|step| step.kind == PieceKind::Edit).map(|step| step.span.clone()).collect();
    for (hunk, block) in (hunks.len() as u32..).zip(moves::blocks(old, new, &edited)) {
        for (part, (from, to)) in (0..).zip(block.old.zip(block.new)) {
            script.mark(
                &Span { old: from..from + 1, new: to..to + 1 },
                Piece { edit: context.edit, hunk, part, kind: PieceKind::Move },
                Some(from),
            );
        }
    }
    let is_formatter = !context.is_authored || steps.iter().any(|step| step.kind == PieceKind::Reformat);
    for HunkPart { span, hunk, kind } in steps {
        let is_unmarked = span.old.clone().all(|index| script.removed[index].is_none())
            && span.new.clone().all(|index| script.added[index].is_none());
        let is_line_for_line = kind == PieceKind::Edit
            && is_unmarked
            && span.old.len() == span.new.len()
            && span.old.clone().zip(span.new.clone()).all(|(a, b)| words::are_alike(old[a], new[b]))
            // Placing has widened it past what changed, to keep it in one piece.
            && (context.rules == Rules::Format2 || old[span.old.clone()].last() != new[span.new.clone()].last());
        let parts = if is_line_for_line {
            span.old.zip(span.new).map(|(a, b)| Span { old: a..a + 1, new: b..b + 1 }).collect()
        } else {
            vec![span]
        };
        for span in parts {
            let owner = if kind == PieceKind::Reformat {
                Some(span.old.start)
            } else if is_formatter
                && span.old.is_empty()
                && new[span.new.clone()].iter().all(|line| words::is_blank(line))
            {
                // A formatter's blank lines belong with the newer of the lines that they set apart.
                let neighbours = span.old.start.saturating_sub(1)..old.len().min(span.old.start + 1);
                neighbours.max_by_key(|&index| context.writers[index])
            } else {
                None
            };
            let kind = if owner.is_some() { PieceKind::Reformat } else { kind };
            script.mark(&span, Piece { edit: context.edit, hunk, part: script.steps.len() as u32, kind }, owner);
            script.steps.push(span);
        }
    }
    script
}

impl Script {
    /// Marks the lines of `span` that no move has taken.
    fn mark(&mut self, span: &Span, piece: Piece, owner: Option<usize>) {
        for index in span.old.clone() {
            self.removed[index].get_or_insert(piece);
        }
        for index in span.new.clone() {
            if self.added[index].is_none() {
                self.added[index] = Some(piece);
                self.keeps_owner_of[index] = owner;
            }
        }
    }
}

/// Parts a hunk into what was only reformatted and what was edited.
fn split_hunk(old: &[&[u8]], new: &[&[u8]], changes: &[Span], context: &Context) -> Vec<(Span, PieceKind)> {
    let (first, last) = (&changes[0], &changes[changes.len() - 1]);
    // The braces that close a re-indented block may have been matched with the wrong ones.
    let closers = old[last.old.end..]
        .iter()
        .zip(&new[last.new.end..])
        .take_while(|(a, b)| a == b && words::is_trivial(a))
        .count();
    let whole = Span { old: first.old.start..last.old.end + closers, new: first.new.start..last.new.end + closers };
    let is_same = |group: &Span| old[group.old.clone()] == new[group.new.clone()];
    let mut groups = reformat::groups(old, new, &whole);
    // Lines of several writers that were joined have no one owner, so that counts as an edit.
    groups.retain(|group| {
        context.writers[group.old.clone()].iter().all(|writer| *writer == context.writers[group.old.start])
    });
    groups.retain(|group| !reformat::ends_list_anew(old, new, group));
    if groups.iter().all(is_same) {
        return changes.iter().map(|change| (change.clone(), PieceKind::Edit)).collect();
    }
    let mut parts = Vec::new();
    let (mut at_old, mut at_new) = (whole.old.start, whole.new.start);
    for group in
        groups.into_iter().chain([Span { old: whole.old.end..whole.old.end, new: whole.new.end..whole.new.end }])
    {
        let between = Span { old: at_old..group.old.start, new: at_new..group.new.start };
        parts.extend(diff::spans_within(old, new, &between).into_iter().map(|span| (span, PieceKind::Edit)));
        (at_old, at_new) = (group.old.end, group.new.end);
        if !is_same(&group) {
            parts.push((group, PieceKind::Reformat));
        }
    }
    parts
}
