//! Reading and replacing the user's files.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs,
    fs::{File, Metadata},
    io,
    io::Write,
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::{MetadataExt, OpenOptionsExt, PermissionsExt},
    },
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use bytes::Bytes;

use super::Content;
use crate::{
    base::{Code, Error, FileMode, IoContext, RepoPath, Result, limits},
    git::{Repo, changed_at as stamp},
};

/// The real time in nanoseconds, for comparing with the times of files.
pub fn stamp_now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// A path's metadata at one moment. The content is not read.
pub struct Stat {
    file: Option<Metadata>,
    taken_at: i64,
}

impl Stat {
    /// A folder is no file, and neither is a name that only leads to a file of another spelling.
    pub fn of(repo: &Repo, path: &RepoPath) -> Result<Stat> {
        let mut stat = Self::of_any_spelling(repo, path)?;
        stat.file.take_if(|_| repo.other_name(path).is_some());
        Ok(stat)
    }

    pub fn of_any_spelling(repo: &Repo, path: &RepoPath) -> Result<Stat> {
        let mut stat = Self::with_folders(repo, path)?;
        stat.file.take_if(|file| !file.is_file() && !file.is_symlink());
        Ok(stat)
    }

    pub fn with_folders(repo: &Repo, path: &RepoPath) -> Result<Stat> {
        let absolute = repo.absolute(path);
        let taken_at = stamp_now();
        match absolute.symlink_metadata() {
            Ok(file) => Ok(Stat { file: Some(file), taken_at }),
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename
                ) =>
            {
                Ok(Stat { file: None, taken_at })
            }
            Err(cause) => Err(Error::io("read", &absolute, &cause)),
        }
    }

    pub fn exists(&self) -> bool {
        self.file.is_some()
    }

    pub fn size(&self) -> u64 {
        self.file.as_ref().map_or(0, Metadata::len)
    }

    /// Nothing unless it is a plain file.
    pub fn permissions(&self) -> Option<u32> {
        self.file.as_ref().filter(|file| file.is_file()).map(|file| file.mode() & 0o777)
    }

    pub fn stamp(&self) -> i64 {
        self.file.as_ref().map_or(self.taken_at, stamp)
    }

    /// The earliest time at which the file is known to have existed, under any name.
    pub fn born(&self) -> i64 {
        let times = self.file.iter().flat_map(|file| [file.created(), file.modified()]).flatten();
        let stamps = times.map(|time| time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64));
        stamps.min().unwrap_or(self.taken_at)
    }

    pub fn signature(&self) -> String {
        self.file
            .as_ref()
            .map_or_else(String::new, |file| format!("{}:{}:{}:{}", file.ino(), file.len(), file.mtime(), stamp(file)))
    }

    /// Nothing for a file so fresh that another write could still get the same time.
    pub fn trusted_signature(&self) -> Option<String> {
        let tick = |file: &Metadata| if file.ctime_nsec() == 0 { 2_000_000_000 } else { 20_000_000 };
        self.file.as_ref().is_none_or(|file| stamp(file) + tick(file) < self.taken_at).then(|| self.signature())
    }
}

/// Nothing for a folder, and for a path that leads through a symbolic link.
pub fn read(repo: &Repo, path: &RepoPath, stat: &Stat) -> Result<Option<Content>> {
    let Some(file) = &stat.file else { return Ok(None) };
    if obstacle(repo, path).is_some() {
        return Ok(None);
    }
    let absolute = repo.absolute(path);
    let mode = if file.mode() & 0o100 == 0 || !repo.trusts_modes { FileMode::Regular } else { FileMode::Executable };
    let content = if file.is_symlink() {
        fs::read_link(&absolute)
            .map(|target| Content::new(target.into_os_string().into_vec().into(), FileMode::Symlink))
    } else if file.len() > limits::FILE_WHOLE as u64 {
        Ok(Content::unstored(&format!("{}:{}:{}", file.len(), file.mtime(), file.mtime_nsec()), mode))
    } else {
        fs::read(&absolute).map(|bytes| Content::new(Bytes::from(bytes), mode))
    };
    match content {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        content => content.map(Some).context("read", &absolute),
    }
}

/// What keeps a file from being written at `path`: a folder there, a file of another spelling, or a file or a
/// symbolic link where it needs a folder.
pub fn obstacle(repo: &Repo, path: &RepoPath) -> Option<PathBuf> {
    let is_in_the_way = |at: &&Path| {
        !at.as_os_str().is_empty()
            && repo.root.join(at).symlink_metadata().is_ok_and(|found| found.is_dir() == (*at == path.as_path()))
    };
    match path.as_path().ancestors().find(is_in_the_way) {
        Some(found) => Some(found.to_owned()),
        None if !path.is_safe() => Some(path.as_path().to_owned()),
        None => repo.other_name(path).map(|other| other.as_path().to_owned()),
    }
}

/// A file's next content, written in full beside it. All that can fail for want of space or
/// permission has happened once it exists.
pub struct Draft {
    target: PathBuf,
    file: PathBuf,
    deletes: bool,
    /// Its path, if no file has that name yet.
    new: Option<RepoPath>,
}

impl Draft {
    /// `tag` makes the name one that a later process can find again.
    fn name(path: &RepoPath, tag: i64) -> String {
        format!(".tagout-{tag}-{}", &blake3::hash(path.as_bytes()).to_hex()[..12])
    }

    /// A scan may come by while drafts are being written.
    pub fn is_at(path: &RepoPath) -> bool {
        let name = path.as_path().file_name().and_then(OsStr::to_str).and_then(|name| name.strip_prefix(".tagout-"));
        name.and_then(|name| name.split_once('-'))
            .is_some_and(|(tag, hash)| tag.parse::<i64>().is_ok() && hash.len() == 12)
    }

    pub fn discard_leftover(repo: &Repo, path: &RepoPath, tag: i64) {
        for place in path.as_path().ancestors().filter(|place| path.is_safe() && *place != Path::new("")) {
            fs::remove_file(repo.root.join(place).with_file_name(Self::name(path, tag))).ok();
        }
    }

    /// With no content the file is to be deleted, and an empty draft proves that it can be.
    /// `permissions` are for a file that is not there now. `going` are the files that are deleted first.
    pub fn write(
        repo: &Repo,
        path: &RepoPath,
        content: Option<(&[u8], FileMode)>,
        permissions: Option<u32>,
        going: &HashSet<&RepoPath>,
        tag: i64,
    ) -> Result<Draft> {
        let obstacle = obstacle(repo, path);
        if let Some(obstacle) = obstacle.as_ref().filter(|_| !is_cleared_by(repo, path, going)) {
            let message = format!("cannot write {path}: {} is in the way", obstacle.display());
            return Err(Error::new(
                Code::Conflict,
                message,
                "tagout writes only plain paths in the worktree. Move it aside and try again.",
            ));
        }
        let beside = repo.root.join(obstacle.as_deref().unwrap_or(path.as_path()));
        let draft = Draft {
            target: repo.absolute(path),
            file: beside.with_file_name(Self::name(path, tag)),
            deletes: content.is_none(),
            new: (obstacle.is_some() || !repo.absolute(path).exists()).then(|| path.clone()),
        };
        let write = || {
            if let Some(folder) = draft.file.parent() {
                fs::create_dir_all(folder)?;
            }
            let (bytes, mode) = content.unwrap_or((b"", FileMode::Regular));
            if mode == FileMode::Symlink {
                return std::os::unix::fs::symlink(OsStr::from_bytes(bytes), &draft.file);
            }
            let is_executable = mode == FileMode::Executable;
            let mut file = File::options()
                .write(true)
                .create_new(true)
                .mode(
                    if is_executable { 0o777 } else { 0o666 }
                        & permissions.map_or(0o777, |bits| bits | (bits & 0o444) >> 2),
                )
                .open(&draft.file)?;
            if let Some(old) = draft.target.symlink_metadata().ok().filter(Metadata::is_file) {
                let bits = old.mode() & 0o7777;
                let changed = if is_executable { bits | (bits & 0o444) >> 2 } else { bits & !0o111 };
                // Only root may give a file away, and only root needs to.
                std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid())).ok();
                file.set_permissions(fs::Permissions::from_mode(
                    if (bits & 0o100 != 0) == is_executable || !repo.trusts_modes { bits } else { changed },
                ))?;
            }
            file.write_all(bytes)?;
            // On macOS this asks for `F_FULLFSYNC`, without which the drive may keep the data in its cache.
            if draft.deletes { Ok(()) } else { file.sync_all() }
        };
        write().context("write", &draft.target)?;
        Ok(draft)
    }

    pub fn put_in_place(self, repo: &Repo) -> Result<()> {
        if !self.deletes {
            // A file may have been in the place of its folder until now.
            let folder = self.target.parent().map_or(Ok(()), fs::create_dir_all);
            folder.and_then(|()| fs::rename(&self.file, &self.target)).context("replace", &self.target)?;
            if let Some(path) = &self.new {
                repo.respell_folders(path);
            }
            return Ok(());
        }
        fs::remove_file(&self.file).and_then(|()| fs::remove_file(&self.target)).context("delete", &self.target)?;
        // Remove the folders left empty, as git does, but not the folder that the user is standing in.
        let here = std::env::current_dir().unwrap_or_default();
        let folders = self.target.ancestors().skip(1).take_while(|folder| *folder != repo.root && *folder != here);
        for folder in folders {
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        fs::remove_file(&self.file).ok();
    }
}

/// Whether `path` is free once the files in `going` have been deleted, and the folders that they leave empty.
pub fn is_cleared_by(repo: &Repo, path: &RepoPath, going: &HashSet<&RepoPath>) -> bool {
    let Some(obstacle) = obstacle(repo, path) else { return true };
    let mut pending = vec![obstacle];
    while let Some(entry) = pending.pop() {
        if going.contains(&RepoPath::new(entry.as_os_str().as_bytes())) {
            continue;
        }
        let absolute = repo.root.join(&entry);
        let inside = fs::read_dir(&absolute).into_iter().flatten().flatten();
        let known = pending.len();
        pending.extend(inside.map(|found| entry.join(found.file_name())));
        if absolute.is_symlink() || pending.len() == known {
            return false;
        }
    }
    true
}
