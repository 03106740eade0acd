//! From paths as people and tools write them to paths as git spells them.

use std::{
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use unicode_normalization::UnicodeNormalization;

use super::Repo;
use crate::base::{Code, Error, RepoPath, Result, text::quote};

impl Repo {
    pub fn absolute(&self, path: &RepoPath) -> PathBuf {
        self.root.join(path.as_path())
    }

    /// Where `path`, read from `folder`, lies in this worktree. It need not exist. Symbolic links
    /// among its folders are followed; a link at its end is the file meant.
    pub fn locate(&self, folder: &Path, path: &Path) -> Result<RepoPath> {
        let mut real = PathBuf::new();
        let joined = folder.join(path);
        // Both are free of links already, so the walk can start there.
        let start =
            [folder, &self.root].into_iter().find(|known| joined.starts_with(known) && known.starts_with(&self.root));
        real.extend(start);
        let mut parts = joined.components().skip(real.components().count()).peekable();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => real.push(part),
            }
            let is_followed = parts.peek().is_some() || !real.starts_with(&self.root);
            if is_followed && real.is_symlink() {
                real = real.canonicalize().unwrap_or(real);
            }
        }
        let outside = |what: &str| {
            let message = format!("{} is {what}", quote(&path.to_string_lossy()));
            Error::new(
                Code::OutsideRepository,
                message,
                format!("Give a path among the files of {}.", self.root.display()),
            )
        };
        let inside = real.strip_prefix(&self.root).map_err(|_| outside("outside the repository"))?;
        let located = RepoPath::new(self.spelling(inside.as_os_str().as_bytes()));
        if located.is_root() || located.is_safe() { Ok(located) } else { Err(outside("inside .git")) }
    }

    /// With `core.precomposeUnicode`, git spells every name in its composed form.
    pub fn spelling(&self, name: &[u8]) -> Vec<u8> {
        match std::str::from_utf8(name) {
            Ok(text) if self.precompose => text.nfc().collect::<String>().into_bytes(),
            _ => name.to_vec(),
        }
    }
}
