//! Taking edits out of a weave, newest piece first.
//!
//! Filtering a weave is easy, and silently wrong wherever two edits overlap. The checks in the
//! modules below are the point: where one of them is unsure, it reports a conflict.

mod buffer;
mod carried;
mod nesting;
mod overwritten;
mod piece;
mod surroundings;

use std::collections::{BTreeSet, HashSet};

use buffer::UndoBuffer;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    BASE, EditId, Rules, Weave,
    line::{Hunk, Piece},
};

/// What to do where a hunk cannot be undone cleanly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Leave that hunk.
    Skip,
    /// Undo what is in its way too.
    Force,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConflictKind {
    /// Another's line contains the reverted one, or most of it.
    Embedded,
    /// Another rewrote part of the hunk, and the rest cannot go back around it.
    Rewritten,
    /// Another's lines are inside a block that the revert would remove.
    Nested,
    /// Another put back some of what would return.
    Duplicate,
    /// The place where lines would return is gone.
    Orphaned,
    /// A file that is undone whole has changed since.
    Changed,
    /// Another file is where this one would return.
    PathTaken,
    /// The file would no longer parse, or would get git's conflict markers back.
    Syntax,
    /// A version of the file is too large to have been stored.
    TooLarge,
}

#[derive(Clone, Debug)]
pub struct UndoConflict {
    pub kind: ConflictKind,
    /// In the file as it is, from 1.
    pub line: usize,
    /// The edit in the way.
    pub by: EditId,
    pub reverted_text: Bytes,
    pub other_text: Bytes,
    hunk: Hunk,
    /// What forcing would undo as well.
    blockers: Box<[Piece]>,
}

pub struct Undone {
    pub weave: Weave,
    pub conflicts: Vec<UndoConflict>,
    /// Where a later edit had replaced the work outright, so that its version stands.
    pub superseded: Vec<(usize, EditId)>,
    /// The edits, not chosen, of which forcing undid a part.
    pub forced: BTreeSet<EditId>,
}

impl Weave {
    #[cfg(test)]
    pub fn undo(&self, chosen: &dyn Fn(EditId) -> bool, strategy: Strategy, revert: EditId) -> Undone {
        self.undo_by(Rules::LATEST, chosen, &[], strategy, revert)
    }

    /// The `spared` hunks of the chosen edits stay. `revert` is the number of the edit that this undoing is, or will be.
    pub fn undo_by(
        &self,
        rules: Rules,
        chosen: &dyn Fn(EditId) -> bool,
        spared: &[Hunk],
        strategy: Strategy,
        revert: EditId,
    ) -> Undone {
        let chosen = |edit: EditId| edit != BASE && chosen(edit);
        let mut skipped: HashSet<Hunk> = spared.iter().copied().collect();
        let mut forced: HashSet<Piece> = HashSet::new();
        let mut conflicts: Vec<UndoConflict> = Vec::new();
        let mut reported = HashSet::new();
        loop {
            let is_undone =
                |piece: Piece| (chosen(piece.edit) || forced.contains(&piece)) && !skipped.contains(&piece.hunk());
            let mut buffer = UndoBuffer::new(self, revert, rules);
            let found = buffer.undo_all(&is_undone, &forced);
            if found.is_empty() {
                let partial: HashSet<EditId> = skipped.iter().map(|(edit, _)| *edit).collect();
                let is_whole = |edit: EditId| chosen(edit) && !partial.contains(&edit);
                let (weave, superseded) = buffer.finish(&is_whole);
                conflicts.sort_by_key(|conflict| conflict.line);
                let forced = forced
                    .iter()
                    .filter(|piece| !skipped.contains(&piece.hunk()))
                    .map(|piece| piece.edit)
                    .filter(|edit| !chosen(*edit))
                    .collect();
                return Undone { weave, conflicts, superseded, forced };
            }
            let known = forced.len();
            if strategy == Strategy::Force {
                forced.extend(found.iter().flat_map(|conflict| &conflict.blockers).filter(|piece| piece.edit != BASE));
            }
            // Each round forces more or skips more, so the loop ends.
            if forced.len() == known {
                skipped.extend(found.iter().map(|conflict| conflict.hunk));
            }
            for conflict in found {
                // Two chosen edits conflict only because the later one was skipped, which is already reported.
                let is_repeat =
                    !chosen(conflict.hunk.0) || chosen(conflict.by) && !conflicts.is_empty() && spared.is_empty();
                if !is_repeat && reported.insert((conflict.line, conflict.kind)) {
                    conflicts.push(conflict);
                }
            }
        }
    }
}
