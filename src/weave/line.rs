//! A line of the weave, and the marks on it.

use bstr::ByteSlice;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{History, OPAQUE};

/// Edits are numbered in the order in which they were recorded.
pub type EditId = i64;

/// Stands for whatever made the file as it was first seen.
pub const BASE: EditId = 0;

/// One replacement: the lines that it removed gave way to the lines that it added.
/// The pieces of one hunk are undone together or not at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Piece {
    pub edit: EditId,
    pub hunk: u32,
    pub part: u32,
    pub kind: PieceKind,
}

pub type Hunk = (EditId, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum PieceKind {
    Edit,
    /// The added lines say what the removed ones did, and keep their owner.
    Reformat,
    /// Likewise, in another place.
    Move,
    /// A revert took the line out. It stays only to be recognised in a commit.
    Undo,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LineEnding {
    #[default]
    None,
    Lf,
    CrLf,
}

#[derive(Clone, Debug)]
pub struct Line {
    /// Without its ending, so that converting a file's endings moves no credit.
    pub text: Bytes,
    pub ending: History<LineEnding>,
    pub added: Piece,
    /// The piece that first wrote it. It differs from `added` after a reformat or a move.
    pub owner: Piece,
    pub removed: Option<Piece>,
    /// The revert that brought it back, or [`BASE`].
    pub returned: EditId,
}

impl Piece {
    pub fn hunk(self) -> Hunk {
        (self.edit, self.hunk)
    }

    pub fn carries(self) -> bool {
        matches!(self.kind, PieceKind::Reformat | PieceKind::Move)
    }
}

impl Line {
    pub fn is_live(&self) -> bool {
        self.removed.is_none()
    }

    pub fn is_undone(&self) -> bool {
        self.removed.is_some_and(|piece| piece.kind == PieceKind::Undo)
    }

    pub fn is_opaque(&self) -> bool {
        self.text.first() == Some(&OPAQUE)
    }

    /// The edit that wrote it, or the revert that has brought it back since.
    pub fn arrival(&self) -> EditId {
        self.owner.edit.max(self.returned)
    }

    /// Whether the two lines came into the file together.
    pub fn came_with(&self, other: &Line) -> bool {
        (self.owner.hunk(), self.returned) == (other.owner.hunk(), other.returned)
    }

    pub fn has_same_marks(&self, other: &Line) -> bool {
        (self.added, self.owner, self.removed, self.returned)
            == (other.added, other.owner, other.removed, other.returned)
            && self.ending == other.ending
    }
}

pub fn split(content: &Bytes) -> Vec<(Bytes, LineEnding)> {
    let line = |whole: &[u8]| match whole {
        [text @ .., b'\r', b'\n'] => (content.slice_ref(text), LineEnding::CrLf),
        [text @ .., b'\n'] => (content.slice_ref(text), LineEnding::Lf),
        text => (content.slice_ref(text), LineEnding::None),
    };
    content.lines_with_terminator().map(line).collect()
}

/// A line that once ended the file without a newline needs one when another follows it.
pub fn rendered_endings(mut endings: Vec<LineEnding>) -> Vec<LineEnding> {
    let usual = endings.iter().copied().find(|ending| *ending != LineEnding::None).unwrap_or(LineEnding::Lf);
    for ending in endings.iter_mut().rev().skip(1) {
        if *ending == LineEnding::None {
            *ending = usual;
        }
    }
    endings
}

pub fn join(lines: &[(&[u8], LineEnding)]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(lines.iter().map(|(text, _)| text.len() + 2).sum());
    for ((text, _), ending) in lines.iter().zip(rendered_endings(lines.iter().map(|(_, ending)| *ending).collect())) {
        bytes.extend_from_slice(text);
        bytes.extend_from_slice(match ending {
            LineEnding::None => b"",
            LineEnding::Lf => b"\n",
            LineEnding::CrLf => b"\r\n",
        });
    }
    bytes
}
