//! The state of reading one command line: where it stands, and what it has been seen to do.

use std::path::{Path, PathBuf};

use super::{
    Effects, How, Program, Spares, Write,
    filters::Stage,
    reading::Destination,
    words::{Scope, Word},
};
use crate::base::text;

pub struct Reader {
    pub scope: Scope,
    pub effects: Effects,
    pub start: PathBuf,
    pub alias: fn(&Path, &str) -> Option<String>,
    /// For `popd` and `cd -`.
    pub earlier_folders: Vec<Option<PathBuf>>,
    pub depth: usize,
    /// Loops and `eval` multiply the work, so it is counted.
    pub steps_left: usize,
    /// The variables that are set for the command being read, and the file that is its input.
    pub variables: Vec<String>,
    pub input_file: Option<PathBuf>,
    pub destination: Destination,
    /// The latest programs.
    pub stages: Vec<Stage>,
}

const DEEPEST: usize = 200;
/// A loop can write one long text to many files, and each write keeps a copy of it.
const BYTES_PER_STEP: usize = 1024;

impl Reader {
    /// Something ran that cannot be read.
    pub fn opaque(&mut self) {
        self.effects.has_unread_part = true;
        self.may_write();
    }

    /// A program ran whose effect its arguments do not show.
    pub fn unknown_program<'a>(&mut self, words: impl IntoIterator<Item = &'a Word>) {
        const MOST_PROGRAMS: usize = 256;
        const MOST_PATHS: usize = 64;
        if self.effects.programs.len() == MOST_PROGRAMS {
            return self.opaque();
        }
        let words: Vec<&Word> = words.into_iter().collect();
        let operands =
            words.iter().filter(|word| !word.text.starts_with('-') && !word.text.contains('\n')).take(MOST_PATHS);
        let paths =
            operands.filter_map(|word| Some(self.scope.place(word)?.path)).chain(self.input_file.clone()).collect();
        // An inline script can be megabytes long, and only the start of a word tells a program apart.
        let words = words.iter().map(|word| text::shorten(&word.text, 256)).collect();
        self.effects.programs.push(Program {
            words,
            variables: self.variables.clone(),
            paths,
            folder: self.scope.folder.clone(),
        });
        self.may_write();
    }

    /// The files in this folder have to be scanned afterwards.
    pub fn may_write(&mut self) {
        for folder in [Some(&self.start), self.scope.folder.as_ref()].into_iter().flatten() {
            if !self.effects.opaque.contains(folder) {
                self.effects.opaque.push(folder.clone());
            }
        }
    }

    pub fn write(&mut self, word: &Word, how: How) {
        match self.scope.place(word) {
            Some(place) if place.path.starts_with("/dev") => {}
            Some(place) if self.steps_left > how.size() / BYTES_PER_STEP => {
                self.steps_left -= 1 + how.size() / BYTES_PER_STEP;
                self.effects.writes.push(Write { place, how, spares: Spares::Nothing });
            }
            _ => self.opaque(),
        }
    }

    pub fn write_all<'a>(&mut self, words: impl IntoIterator<Item = &'a Word>, how: &How) {
        for word in words {
            if self.steps_left <= how.size() / BYTES_PER_STEP {
                return self.opaque();
            }
            self.write(word, how.clone());
        }
    }

    /// Marks the writes that `read` finds.
    pub fn sparing(&mut self, spares: Spares, read: impl FnOnce(&mut Self)) {
        let known = self.effects.writes.len();
        read(self);
        for write in &mut self.effects.writes[known..] {
            write.spares = spares;
        }
    }

    /// One level further in, unless the command is too deep or too long to follow.
    pub fn descend(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth >= DEEPEST || self.steps_left == 0 {
            return self.opaque();
        }
        self.depth += 1;
        self.steps_left -= 1;
        read(self);
        self.depth -= 1;
    }

    /// Restores the folder and the variables afterwards, since a child process cannot change them.
    pub fn in_subshell(&mut self, read: impl FnOnce(&mut Self)) {
        let scope = self.scope.clone();
        let folders = self.earlier_folders.clone();
        read(self);
        self.scope = scope;
        self.earlier_folders = folders;
    }
}
