//! The weave: every line that a file has ever had, in order, with the piece of an edit that added
//! it and the piece that removed it. Blame reads it, and revert filters it.
//!
//! Pure. It knows edits only by number, and nothing of who made them.

mod apply;
mod bring_back;
pub mod diff;
mod graft;
mod history;
mod line;
mod long_file;
mod merge;
mod moves;
mod pack;
mod pending;
mod placement;
mod reformat;
mod script;
mod survival;
#[cfg(test)]
mod tests;
mod undo;
pub mod words;

use std::collections::BTreeSet;

pub use apply::Change;
use bytes::Bytes;
pub use diff::{similarity, unified};
use history::History;
pub use line::{BASE, EditId};
use line::{Line, LineEnding};
pub use long_file::{Trace, undoes_by_count};
pub use merge::{Merged, Return, merge};
pub use moves::MIN_MOVED_WEIGHT;
pub use pending::RestsOn;
pub use survival::{drops_lines, removes_lines};
pub use undo::{ConflictKind, Strategy};
pub use words::is_conflict_marker;

use crate::base::{FileMode, RepoPath};

/// A file that is not tracked by line has one line in its weave, which starts with this byte and
/// names its content.
pub const OPAQUE: u8 = 0;

#[derive(Clone, Debug, Default)]
pub struct Weave {
    lines: Vec<Line>,
    /// A file also exists while it has a line, whatever this says.
    exists: History<bool>,
    mode: History<FileMode>,
    /// Each rename, with the path that the file had before it.
    renames: Vec<(EditId, RepoPath)>,
    /// False until the first change.
    seen: bool,
}

impl Weave {
    fn live(&self) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines.iter().filter(|line| line.is_live())
    }

    pub fn exists(&self) -> bool {
        self.exists.current || self.live().next().is_some()
    }

    /// The edit that made the file, unless it was there when first seen.
    pub fn created_by(&self) -> Option<EditId> {
        let edit = self.exists.last_edit();
        (self.exists.current && edit != BASE).then_some(edit)
    }

    pub fn mode(&self) -> FileMode {
        self.mode.current
    }

    /// The file's bytes, or nothing if it does not exist.
    pub fn render(&self) -> Option<Vec<u8>> {
        self.exists()
            .then(|| line::join(&self.live().map(|line| (&line.text[..], line.ending.current)).collect::<Vec<_>>()))
    }

    /// Each line of the file, with the edit that wrote it.
    pub fn blame(&self) -> impl Iterator<Item = (EditId, &[u8])> {
        self.live().map(|line| (line.owner.edit, &line.text[..]))
    }

    /// Every edit that has left a mark.
    pub fn edits(&self) -> BTreeSet<EditId> {
        let mut edits = BTreeSet::new();
        for run in self.lines.chunk_by(Line::has_same_marks) {
            let line = &run[0];
            edits.extend(
                [line.added.edit, line.owner.edit, line.returned]
                    .into_iter()
                    .chain(line.removed.map(|piece| piece.edit))
                    .chain(line.ending.edits()),
            );
        }
        edits.extend(self.exists.edits().chain(self.mode.edits()).chain(self.renames.iter().map(|(edit, _)| *edit)));
        edits.remove(&BASE);
        edits
    }

    /// The lines that `content` would not have, with the edits that wrote them.
    pub fn dropped_by(&self, content: &Bytes) -> Vec<(EditId, &[u8])> {
        let kept = line::split(content);
        let mut kept = words::Bag::of(kept.iter().map(|(text, _)| text.trim_ascii()));
        let mut lines: Vec<(usize, (EditId, &[u8]))> =
            self.blame().enumerate().filter(|(_, (_, text))| !words::is_trivial(text)).collect();
        // Older lines are matched first, because a stale copy lacks the newer of two equal lines.
        lines.sort_by_key(|(_, (edit, _))| *edit);
        lines.retain(|(_, (_, text))| !kept.take(text.trim_ascii()));
        lines.sort();
        lines.into_iter().map(|(_, line)| line).collect()
    }

    pub fn rename(&mut self, edit: EditId, from: RepoPath) {
        self.renames.push((edit, from));
    }

    /// The renames, latest first.
    pub fn renames(&self) -> impl Iterator<Item = &(EditId, RepoPath)> {
        self.renames.iter().rev()
    }

    /// The file's name, which is `path`, and then its earlier ones.
    pub fn names(&self, path: &RepoPath) -> Vec<RepoPath> {
        [path].into_iter().chain(self.renames().map(|(_, from)| from)).cloned().collect()
    }

    /// Takes back the latest renames while they are chosen. Returns the path that this leads to.
    pub fn undo_renames(&mut self, chosen: &dyn Fn(EditId) -> bool) -> Option<RepoPath> {
        let mut path = None;
        while let Some((_, from)) = self.renames.pop_if(|(edit, _)| chosen(*edit)) {
            path = Some(from);
        }
        path
    }

    /// The endings of the live lines as they are rendered.
    fn endings(&self) -> Vec<LineEnding> {
        line::rendered_endings(self.live().map(|line| line.ending.current).collect())
    }
}
