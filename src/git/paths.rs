//! From paths as people and tools write them to paths as git spells them.

use std::{
    ffi::OsString,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use super::{Repo, command::fields, spelling::name_on_disk};
use crate::{
    base::{Code, Error, RepoPath, Result, text::quote},
    pattern::Case,
};

impl Repo {
    pub fn absolute(&self, path: &RepoPath) -> PathBuf {
        self.root.join(path.below(&self.prefix).as_path())
    }

    /// Paths as input for `-z --stdin`.
    pub(super) fn as_input<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
        paths.into_iter().flat_map(|path| [path.below(&self.prefix).as_bytes(), b"\0"].concat()).collect()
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
                Component::ParentDir => {
                    real.pop();
                }
                Component::Normal(name) if self.case == Case::Insensitive && real.starts_with(&self.root) => {
                    real.push(name_on_disk(&real, name).unwrap_or_else(|| name.to_owned()))
                }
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
        let located = self.other_name(&located).unwrap_or(located);
        if located.is_root() || located.is_safe() { Ok(located) } else { Err(outside("inside .git")) }
    }

    /// Whether git has the file under a name that differs only in letter case.
    pub fn has_other_spelling(&self, path: &RepoPath) -> Result<bool> {
        if self.case == Case::Sensitive {
            return Ok(false);
        }
        let repo = self.holder_of(path)?;
        let path = path.below(&repo.prefix);
        let mut any_case = OsString::from(":(icase,literal)");
        any_case.push(path.as_path());
        let with_head = repo.head()?.map(|head| format!("--with-tree={head}"));
        let names = repo.git().args(["ls-files", "-z"]).args(with_head).arg("--").arg(any_case).run()?;
        Ok(fields(&names).any(|name| name != path.as_bytes() && name.len() == path.as_bytes().len()))
    }
}
