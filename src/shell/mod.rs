//! What a shell command or a patch visibly does to files.
//!
//! Pure: nothing here looks at the disk. It does not confine the command either. A command whose
//! effects cannot be read from its text is *opaque*, and a scan finds out afterwards what it changed.

mod git;
mod options;
pub mod patch;
mod programs;
mod reader;
mod script;
#[cfg(test)]
mod tests;
mod words;

use std::path::{Path, PathBuf};

pub use git::{Files, Git, GitAction, Pathspec};
pub use script::read;

/// Where a command starts.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub folder: &'a Path,
    pub home: Option<&'a Path>,
    /// What `git rev-parse --show-toplevel` prints there.
    pub top: Option<&'a Path>,
}

#[derive(Debug, Default)]
pub struct Effects {
    pub writes: Vec<Write>,
    pub git: Vec<Git>,
    /// The folders in which it runs something that may write anywhere.
    pub opaque: Vec<PathBuf>,
    /// It runs `tagout`, or a git command whose hooks do.
    pub reaches_tagout: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub place: Place,
    pub how: How,
}

/// An absolute path, which may still have `..` in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub path: PathBuf,
    /// The shell expands its wildcards.
    pub is_glob: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum How {
    /// Through a link, if it is one.
    Change,
    /// All of the file, with this text.
    Fill(Vec<u8>),
    /// The entry itself, if it exists, and all below it.
    Remove,
    /// This lands there, or inside if it is a folder.
    Receive(Option<Place>),
}

impl Effects {
    /// It provably changes no file in any worktree.
    pub fn only_reads(&self) -> bool {
        self.writes.is_empty() && self.opaque.is_empty()
    }
}
