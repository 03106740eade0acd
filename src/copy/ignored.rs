//! Giving a copy the checkout's packages and its other ignored files.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{self, DirEntry},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirEntryExt, MetadataExt},
    },
    path::Path,
};

use bstr::ByteSlice;

use super::{files, paths::Mapping};
use crate::{
    base::{IoContext, RepoPath, Result},
    git::{self, Ignored, Repo},
};

/// A larger file is not searched for the checkout's path.
const LARGEST_TEXT: u64 = 1 << 20;

pub fn fill(original: &Repo, root: &Path, ignored: &Ignored, mapping: &Mapping) -> Result<()> {
    let disk = |folder: &Path| folder.metadata().map(|found| found.dev()).ok();
    let mut mirror = Mirror { mapping, can_clone: true, is_one_disk: disk(root) == disk(&original.root) };
    for path in &ignored.other {
        mirror.copy(&original.absolute(path), &files::make_way(root, path)?)?;
    }
    for path in ignored.packages.iter().filter(|path| original.absolute(path).is_dir()) {
        mirror.folder(&original.absolute(path), &files::make_way(root, path)?, Part::Top)?;
    }
    Ok(())
}

/// Removes what earlier runs have made from other work, but for the caches that check their inputs.
pub fn drop_output(copy: &Repo, given: &[RepoPath]) -> Result<()> {
    let Ignored { packages, mut output, other, too_large } = copy.ignored_at(&[RepoPath::default()])?;
    output.retain(|path| !git::is_cache(&copy.absolute(path)));
    for path in [packages, output, other, too_large].concat().iter().filter(|path| given.binary_search(path).is_err()) {
        files::remove_within(&copy.root, path)?;
    }
    Ok(())
}

pub(super) struct Mirror<'a> {
    pub mapping: &'a Mapping,
    pub can_clone: bool,
    pub is_one_disk: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// The folder of packages itself, where their manager keeps its records.
    Top,
    /// Launchers and generated code, which name the checkout or are rewritten in place.
    Own,
    /// The packages' files, which a manager only ever replaces, and so can be shared.
    Shared,
}

/// What tools keep among the packages. The copy has its own.
fn is_cache(folder: &Path, name: &OsStr) -> bool {
    let name = name.as_bytes();
    let is_hidden = name.starts_with(b".") && folder.ends_with("node_modules");
    name == b"__pycache__" || is_hidden && (name.ends_with(b"cache") || name.starts_with(b".vite") || name == b".tmp")
}

/// What an editable install of Python's leads to the checkout by.
fn is_pointer(name: &[u8]) -> bool {
    [".pth", ".egg-link", "direct_url.json"].iter().any(|end| name.ends_with_str(end)) || name.contains_str("_editable")
}

impl Mirror<'_> {
    pub(super) fn folder(&mut self, from: &Path, to: &Path, part: Part) -> Result<()> {
        files::make_folder(to)?;
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let mut present: HashMap<OsString, DirEntry> = entries(to).map(|entry| (entry.file_name(), entry)).collect();
        for entry in entries(from) {
            let name = entry.file_name();
            let (old, Ok(kind)) = (present.remove(&name), entry.file_type()) else { continue };
            let is_linked = old.as_ref().is_some_and(|old| self.is_one_disk && old.ino() == entry.ino());
            if is_linked || is_cache(from, &name) {
                continue;
            }
            let (source, target) = (entry.path(), to.join(&name));
            if kind.is_dir() {
                let is_own = part == Part::Own
                    || matches!(name.as_bytes(), b".bin" | b".prisma")
                    || part == Part::Top && matches!(name.as_bytes(), b"bin" | b"composer");
                self.folder(&source, &target, if is_own { Part::Own } else { Part::Shared })?;
            } else if kind.is_symlink()
                || kind.is_file() && (part != Part::Shared || is_pointer(name.as_bytes()) || from.ends_with(".pnpm"))
            {
                self.copy(&source, &target)?;
            } else if kind.is_file() {
                self.whole(&source, &target, old.is_some(), true)?;
            }
        }
        for name in present.keys().filter(|name| !is_cache(from, name)) {
            files::remove(&to.join(name))?;
        }
        Ok(())
    }

    /// The copy's own file or link, with the copy's path in place of the checkout's.
    fn copy(&mut self, source: &Path, target: &Path) -> Result<()> {
        if source.symlink_metadata().is_ok_and(|found| found.len() > LARGEST_TEXT) {
            return self.whole(source, target, true, false);
        }
        match files::read(source) {
            Some((bytes, mode)) if bytes.contains(&0) => files::write(target, &bytes, mode),
            Some((bytes, mode)) => files::write(target, &self.mapping.text(&bytes), mode),
            None => Ok(()),
        }
    }

    /// As it is, in the cheapest way that the disk has. Its size and time show that it is still the same.
    #[expect(clippy::disallowed_methods, reason = "it is copied where there are no hard links")]
    fn whole(&mut self, source: &Path, target: &Path, may_exist: bool, may_share: bool) -> Result<()> {
        let facts =
            |file: &Path| file.symlink_metadata().ok().and_then(|found| Some((found.len(), found.modified().ok()?)));
        if may_exist {
            if facts(source) == facts(target) {
                return Ok(());
            }
            files::remove(target)?;
        }
        self.can_clone = self.can_clone && reflink_copy::reflink(source, target).is_ok();
        if !self.can_clone && may_share && fs::hard_link(source, target).is_ok() {
            return Ok(());
        }
        // An install that is under way in the checkout may have removed it.
        let Some((_, time)) = facts(source) else { return Ok(()) };
        if !self.can_clone {
            fs::copy(source, target).context("copy", source)?;
        }
        fs::File::open(target).and_then(|file| file.set_modified(time)).context("write", target)
    }
}
