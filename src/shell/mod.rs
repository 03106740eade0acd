//! What a shell command or a patch visibly does to files.
//!
//! Pure: nothing here looks at the disk, and the caller looks up git's aliases.
//! It does not confine the command either. A command whose
//! effects cannot be read from its text is *opaque*, and a scan finds out afterwards what it changed.

mod abbreviations;
mod filters;
mod git;
mod history;
mod known_tools;
mod options;
pub mod patch;
mod printed;
mod programs;
mod reader;
mod reading;
mod rewriting;
mod script;
mod sweeps;
#[cfg(test)]
mod tests;
mod words;

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

pub use git::{Files, Git, GitAction, Pathspec};
pub use history::{HistoryAction, HistoryStep};
pub use known_tools::Reach;
pub use rewriting::{Address, Change, Expression, Lines, Pass, Rule, Search, Unit, rules_in};
pub use script::read;
pub use sweeps::{Clean, Sweep};

/// Where a command starts.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub folder: &'a Path,
    pub home: Option<&'a Path>,
    /// What `git rev-parse --show-toplevel` prints there.
    pub top: Option<&'a Path>,
    /// What `git NAME` stands for in a folder, if it is an alias.
    pub alias: fn(&Path, &str) -> Option<String>,
}

#[derive(Debug, Default)]
pub struct Effects {
    pub writes: Vec<Write>,
    /// The files that it prints for the agent to read.
    pub reads: Vec<Read>,
    pub git: Vec<Git>,
    pub history: Vec<HistoryStep>,
    pub sweeps: Vec<Sweep>,
    /// The folders in which it runs something that may write anywhere.
    pub opaque: Vec<PathBuf>,
    /// It runs `tagout`, or a git command whose hooks do.
    pub reaches_tagout: bool,
    /// The programs that it runs and that are not read through.
    pub programs: Vec<Program>,
    /// Some part of it could not be read at all.
    pub has_unread_part: bool,
    /// Expressions that `xargs` or `find` run over files which the command does not name.
    pub unplaced: Vec<Expression>,
    /// The code that it gives to programs in their arguments and their input, with the shell's quotes taken off.
    pub code: String,
    /// It leaves something running, with `&`.
    pub detaches: bool,
    /// The folder that it leaves its shell in, if that is known.
    pub ends_in: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// Its name and arguments. A part that only running the command would tell is a NUL.
    pub words: Vec<String>,
    /// The names of the variables that are set just for it.
    pub variables: Vec<String>,
    /// What its words and its standard input would name if they were paths. A script is among these.
    pub paths: Vec<PathBuf>,
    /// Where it runs, if that is known.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub place: Place,
    pub how: How,
    pub spares: Spares,
}

/// What a write leaves alone, though it names it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Spares {
    #[default]
    Nothing,
    /// As `rm` without `-r`.
    Folders,
    /// As `git rm`.
    Ignored,
    /// As `cp -n`, and most likely a copy that is made only on a condition.
    WhatExists,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub place: Place,
    /// Counted from 1. Nothing for some part that the command does not number.
    pub lines: Option<RangeInclusive<usize>>,
}

/// An absolute path, which may still have `..` in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub path: PathBuf,
    /// The shell expands its wildcards.
    pub is_glob: bool,
}

/// What a write does to its file. All but `Remove` go through a link.
#[derive(Clone, Debug, PartialEq)]
pub enum How {
    /// All of the file, with this text.
    Fill(String),
    /// All of the file, with what the command does not show.
    Overwrite,
    /// Its end, with this text if the command shows it.
    Append(Option<String>),
    /// From what the file has, as `sed -i` does.
    Rewrite(Expression),
    /// The hunks of a patch, each as its text before and after.
    Patch(Vec<(String, String)>),
    /// Its existence or its mode, and none of its lines.
    Touch,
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

impl How {
    fn size(&self) -> usize {
        match self {
            How::Fill(text) | How::Append(Some(text)) => text.len(),
            How::Rewrite(expression) => expression.size(),
            How::Patch(hunks) => hunks.iter().map(|(old, new)| old.len() + new.len()).sum(),
            _ => 0,
        }
    }
}
