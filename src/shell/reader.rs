//! The state of reading one command line: where it stands, and what it has been seen to do.

use std::path::PathBuf;

use super::{
    Effects, How, Write,
    words::{Scope, Word},
};

pub struct Reader {
    pub scope: Scope,
    pub effects: Effects,
    pub start: PathBuf,
    /// For `popd` and `cd -`.
    pub earlier_folders: Vec<Option<PathBuf>>,
    pub depth: usize,
    /// Loops and `eval` multiply the work, so it is counted.
    pub steps_left: usize,
}

const DEEPEST: usize = 200;

impl Reader {
    /// Something ran whose effect cannot be seen.
    pub fn opaque(&mut self) {
        for folder in [Some(&self.start), self.scope.folder.as_ref()].into_iter().flatten() {
            if !self.effects.opaque.contains(folder) {
                self.effects.opaque.push(folder.clone());
            }
        }
    }

    pub fn write(&mut self, word: &Word, how: How) {
        match self.scope.place(word) {
            Some(place) if place.path.starts_with("/dev") => {}
            Some(place) if self.steps_left > 0 => {
                self.steps_left -= 1;
                self.effects.writes.push(Write { place, how });
            }
            _ => self.opaque(),
        }
    }

    pub fn write_all<'a>(&mut self, words: impl IntoIterator<Item = &'a Word>, how: &How) {
        for word in words {
            self.write(word, how.clone());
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
