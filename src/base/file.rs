//! Files of tagout's own, and paths on the disk.

use std::{
    fs, io,
    io::Write,
    os::unix::fs::DirBuilderExt,
    path::{Component, Path, PathBuf},
};

use super::{IoContext, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Replace,
    /// Of several processes that race, one wins, and all of them then read what it wrote.
    Keep,
}

/// With any that are missing above it. Only the user can enter those that it makes.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// No reader ever sees a part of the file. It is private to the user, as is any folder made for it.
pub fn write_atomically(path: &Path, bytes: &[u8], if_exists: IfExists) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_private_folder(folder).context("create", folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder).context("write in", folder)?;
    draft.write_all(bytes).context("write", path)?;
    // A rename that refuses to replace needs hard links on some file systems, and some have neither.
    let _lock = match if_exists {
        IfExists::Keep => Some(lock_beside(path).context("lock", path)?),
        IfExists::Replace => None,
    };
    if if_exists == IfExists::Keep && path.exists() {
        return Ok(());
    }
    draft.persist(path).map(drop).context("write", path)
}

fn lock_beside(path: &Path) -> io::Result<fs::File> {
    let file = fs::File::create(path.with_added_extension("lock"))?;
    file.lock().map(|()| file)
}

const MOST_LINKS: usize = 40;

/// An absolute path without `..` or links among its folders. It need not exist.
pub fn real(path: &Path, follows_last: bool) -> PathBuf {
    let mut done = PathBuf::new();
    let mut rest = path.to_owned();
    let mut links = 0;
    'again: loop {
        let mut parts = rest.components();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => {
                    done.pop();
                }
                _ => done.push(part),
            }
            let is_followed = links < MOST_LINKS && (follows_last || parts.clone().next().is_some());
            if is_followed && let Ok(target) = done.read_link() {
                done.pop();
                (rest, links) = (target.join(parts.as_path()), links + 1);
                continue 'again;
            }
        }
        return done;
    }
}
