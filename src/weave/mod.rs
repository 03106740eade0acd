//! The weave: every line that a file has ever had, in order, with the piece of an edit that added
//! it and the piece that removed it. Blame reads it, and revert filters it.
//!
//! Pure. It knows edits only by number, and nothing of who made them.

mod anchors;
mod apply;
mod blocks;
mod bring_back;
pub mod diff;
mod graft;
mod history;
mod line;
mod long_file;
pub mod marks;
mod merge;
mod misplaced;
mod moves;
mod pack;
mod pending;
pub mod place;
pub mod reformat;
mod script;
mod separators;
mod survival;
#[cfg(test)]
mod tests;
mod undo;
pub mod words;

use std::collections::{BTreeMap, BTreeSet};

pub use apply::Change;
pub use blocks::{Block, Group, NO_LINES};
use bytes::Bytes;
pub use diff::{similarity, unified};
use history::History;
pub use line::{BASE, EditId, Hunk};
use line::{Line, LineEnding};
pub use long_file::{Trace, undoes_by_count};
pub use merge::{Merged, Return, merge};
pub use moves::MIN_MOVED_WEIGHT;
pub use pending::{Count, Difference, Loss, Pending, RestsOn};
pub use survival::{disturbs, drops_lines, removes_lines};
pub use undo::{ConflictKind, Strategy};
pub use words::is_conflict_marker;

use crate::base::{FileMode, RepoPath};

/// A file that is not tracked by line has one line in its weave, which starts with this byte and
/// names its content.
pub const OPAQUE: u8 = 0;

/// How an edit is woven in. A weave is rebuilt from the log, and a stored revert has to come out as it did when it
/// was made. So each edit keeps the rules of the ledger format that first stored it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// Of format 1 too.
    Format2 = 2,
    Format3 = 3,
}

impl Rules {
    pub const LATEST: Rules = Rules::Format3;

    /// What changes from the live ones of `lines` to `new`.
    fn spans(self, lines: &[Line], new: &[&[u8]]) -> Vec<diff::Span> {
        match self {
            Rules::Format2 => diff::spans(
                &lines.iter().filter(|line| line.is_live()).map(|line| &line.text[..]).collect::<Vec<_>>(),
                new,
            ),
            Rules::Format3 => place::spans_in(lines, new),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Weave {
    lines: Vec<Line>,
    /// A file also exists while it has a line, whatever this says.
    exists: History<bool>,
    mode: History<FileMode>,
    /// Each rename, with the path that the file had before it.
    renames: Vec<(EditId, RepoPath)>,
    /// Edits that were taken back for good, each with the edit that has done their work again since.
    repeated: BTreeMap<EditId, EditId>,
    /// False until the first change.
    seen: bool,
}

impl Weave {
    /// Of a file that had this content when it was first seen, and that `edit` has deleted.
    pub fn deleted(content: Option<Bytes>, edit: EditId) -> Weave {
        let mut weave = Weave::default();
        for (edit, content) in [(BASE, content), (edit, None)] {
            let (mode, is_authored) = (FileMode::Regular, edit != BASE);
            weave.apply(&Change {
                edit,
                content,
                mode,
                is_authored,
                untouched: (0, 0),
                sources: &[],
                rules: Rules::LATEST,
            });
        }
        weave
    }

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

    pub fn mode_set_by(&self) -> EditId {
        self.mode.last_edit()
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
        edits.extend(self.repeated.values());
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

    /// The lines of these edits keep their author, but it is `by` that has them to commit.
    pub fn note_repeats(&mut self, edits: &[EditId], by: EditId) {
        self.repeated.extend(edits.iter().map(|edit| (*edit, by)));
    }

    /// What `revert` has brought back of these edits was never committed, so it is their uncommitted work again.
    pub fn note_resumed(&mut self, edits: &[EditId], revert: EditId) {
        for line in &mut self.lines {
            if line.returned == revert && edits.contains(&line.owner.edit) {
                line.returned = BASE;
            }
        }
    }

    /// The edits that wrote the lines which `revert` has brought back.
    pub fn returned_by(&self, revert: EditId) -> BTreeSet<EditId> {
        self.live().filter(|line| line.returned == revert).map(|line| line.owner.edit).collect()
    }

    /// Whether most of the lines that tell this text from others are in the weave, live or dead.
    pub fn has_had(&self, text: &Bytes) -> bool {
        let mut own = words::Bag::of(self.lines.iter().map(|line| &line.text[..]));
        let lines = line::split(text);
        let telling: Vec<&[u8]> =
            lines.iter().map(|(text, _)| &text[..]).filter(|text| !words::is_stock(text)).collect();
        2 * telling.iter().filter(|text| own.take(text)).count() >= telling.len()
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
