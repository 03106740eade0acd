//! Writing into a copy, where a command may have left anything in any place.

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{MetadataExt, OpenOptionsExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use bytes::Bytes;
use walkdir::WalkDir;

use crate::base::{FileMode, IoContext, RepoPath, Result};

pub fn read(file: &Path) -> Option<(Bytes, FileMode)> {
    let found = file.symlink_metadata().ok()?;
    if found.is_symlink() {
        return Some((file.read_link().ok()?.into_os_string().into_vec().into(), FileMode::Symlink));
    }
    let mode = if found.mode() & 0o100 == 0 { FileMode::Regular } else { FileMode::Executable };
    Some((fs::read(Some(file).filter(|_| found.is_file())?).ok()?.into(), mode))
}

/// Whatever is there, if anything.
pub fn remove(path: &Path) -> Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    if !found.is_dir() {
        return fs::remove_file(path).context("remove", path);
    }
    let once_writable = |_| {
        // Some tools make their folders read-only.
        for folder in WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
            fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o700)).ok();
        }
        fs::remove_dir_all(path)
    };
    fs::remove_dir_all(path).or_else(once_writable).context("remove", path)
}

/// The folders on the way to a path, from the top down.
fn folders_to(root: &Path, path: &RepoPath) -> Vec<PathBuf> {
    let above = path.as_path().ancestors().skip(1).filter(|folder| *folder != Path::new(""));
    Vec::from_iter(above.map(|folder| root.join(folder))).into_iter().rev().collect()
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Also the folders that it leaves empty. It never goes through a link, which may lead out of the copy.
pub fn remove_within(root: &Path, path: &RepoPath) -> Result<()> {
    let folders = folders_to(root, path);
    if folders.iter().all(|folder| is_real_folder(folder)) {
        remove(&root.join(path.as_path()))?;
        drop_bytecode(&root.join(path.as_path()))?;
        folders.iter().rev().try_for_each(fs::remove_dir).ok();
    }
    Ok(())
}

/// At or below this place, so that nothing written there can end up outside the copy.
pub fn remove_links(place: &Path) -> Result<()> {
    let found = WalkDir::new(place).follow_root_links(false).into_iter().flatten();
    Vec::from_iter(found.filter(|entry| entry.path_is_symlink())).iter().try_for_each(|link| remove(link.path()))
}

pub fn make_folder(folder: &Path) -> Result<()> {
    if is_real_folder(folder) {
        return Ok(());
    }
    remove(folder)?;
    fs::create_dir(folder).context("create", folder)
}

/// Makes the folders that a path needs, and returns it as an absolute one.
pub fn make_way(root: &Path, path: &RepoPath) -> Result<PathBuf> {
    folders_to(root, path).iter().try_for_each(|folder| make_folder(folder))?;
    Ok(root.join(path.as_path()))
}

/// A file that is as it should be keeps its time, by which builds know what is fresh.
pub fn write(file: &Path, bytes: &[u8], mode: FileMode) -> Result<()> {
    if read(file).is_some_and(|(present, its_mode)| present == bytes && its_mode == mode) {
        return Ok(());
    }
    remove(file)?;
    drop_bytecode(file)?;
    if mode == FileMode::Symlink {
        return std::os::unix::fs::symlink(OsStr::from_bytes(bytes), file).context("write", file);
    }
    let bits = if mode == FileMode::Executable { 0o777 } else { 0o666 };
    let created = fs::File::options().write(true).create_new(true).mode(bits).open(file);
    created.and_then(|mut new| io::Write::write_all(&mut new, bytes)).context("write", file)
}

/// Python takes its bytecode for fresh if the source has the same size, and changed in the same second.
pub fn drop_bytecode(source: &Path) -> Result<()> {
    if source.extension().is_some_and(|extension| extension == "py") {
        remove(&source.with_file_name("__pycache__"))
    } else {
        Ok(())
    }
}
