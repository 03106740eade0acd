//! Writing indexes: a private one to commit from, and the shared one under git's own lock.

use std::{
    ffi::OsStr,
    fs, io,
    io::Write,
    path::{Path, PathBuf},
    process::Output,
};

use super::{Entry, Git, ObjectId, Repo};
use crate::base::{AgentName, Error, IoContext, RepoPath, Result};

pub struct CommitMessage<'a> {
    /// May be empty for an amend, which then keeps the message.
    pub text: &'a str,
    pub trailers: Vec<String>,
    pub amends: bool,
}

impl CommitMessage<'_> {
    pub(super) fn add_to(&self, git: Git) -> Git {
        let git = if self.text.trim().is_empty() { git.arg("--no-edit") } else { git.args(["--message", self.text]) };
        git.args(self.amends.then_some("--amend")).args(self.trailers.iter().flat_map(|trailer| ["--trailer", trailer]))
    }
}

impl Repo {
    /// `git` gives a command on the index that is meant.
    pub(super) fn set_entries<'e>(
        &self,
        git: impl Fn() -> Git,
        entries: impl Iterator<Item = (&'e RepoPath, Option<&'e Entry>)> + Clone,
    ) -> Result<()> {
        let removed = self.as_input(entries.clone().filter(|(_, entry)| entry.is_none()).map(|(path, _)| path));
        if !removed.is_empty() {
            git().words("update-index -z --force-remove --stdin").input(removed).run()?;
        }
        let record = |(path, entry): (&RepoPath, Option<&Entry>)| {
            Some(
                [
                    format!("{} {}\t", entry?.mode.octal(), entry?.id).as_bytes(),
                    path.below(&self.prefix).as_bytes(),
                    b"\0",
                ]
                .concat(),
            )
        };
        git()
            .words("update-index -z --index-info")
            .input(entries.filter_map(record).flatten().collect::<Vec<u8>>())
            .run()
            .map(drop)
    }
}

/// A copy of the shared index, which keeps git's record of unchanged files and so spares it
/// reading them all.
pub struct ScratchIndex<'a> {
    repo: &'a Repo,
    file: PathBuf,
}

impl<'a> ScratchIndex<'a> {
    /// Only one process at a time may use a name.
    pub fn copy_of_shared(repo: &'a Repo, name: &str) -> Result<Self> {
        let (shared, file) = (repo.index_file(), repo.git_dir.join(name));
        for leftover in [&file, &file.with_extension("lock")] {
            fs::remove_file(leftover).ok();
        }
        let copy = || {
            fs::copy(&shared, &file)?;
            // Git trusts an entry only if it is older than the index.
            fs::File::options().write(true).open(&file)?.set_modified(fs::metadata(&shared)?.modified()?)
        };
        match copy() {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::io("write", &file, &cause)),
            _ => Ok(Self { repo, file }),
        }
    }

    fn git(&self) -> Git {
        self.repo.git().env("GIT_INDEX_FILE", &self.file)
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    /// Stages these files as the worktree has them.
    pub fn add(&self, paths: &[RepoPath]) -> Result<()> {
        self.git().words("update-index -z --add --remove --stdin").input(self.repo.as_input(paths)).run().map(drop)
    }

    pub fn reset_to(&self, commit: Option<&str>) -> Result<()> {
        self.git()
            .arg("read-tree")
            .args(commit.map_or(vec!["--empty"], |commit| vec!["--reset", commit]))
            .run()
            .map(drop)
    }

    pub fn write_tree(&self) -> Result<ObjectId> {
        self.git().arg("write-tree").line()
    }

    /// Carries what is staged over from one commit to another. Fails where that would lose some of it.
    pub fn carry_over(&self, from: &str, to: &str) -> Result<()> {
        self.git().args(["read-tree", "-i", "-m", from, to]).run().map(drop)
    }

    /// A path with no entry is removed.
    pub fn set<'e>(&self, entries: impl Iterator<Item = (&'e RepoPath, Option<&'e Entry>)> + Clone) -> Result<()> {
        self.repo.set_entries(|| self.git(), entries)
    }

    /// Runs `git commit` with the user's hooks, which take it for `agent`'s. Git keeps `lock` held
    /// until it ends, even if this process is killed. `late_hooks` is a folder with the only ones that are left to run.
    pub fn commit(
        &self,
        message: &CommitMessage,
        agent: &AgentName,
        lock: fs::File,
        late_hooks: Option<&Path>,
    ) -> Result<Output> {
        let git = match late_hooks {
            Some(folder) => {
                let setting = [OsStr::new("core.hooksPath="), folder.as_os_str()].join(OsStr::new(""));
                self.git().arg("-c").arg(setting).words("commit --quiet --no-verify --cleanup=whitespace")
            }
            None => self.git().words("commit --quiet"),
        };
        message.add_to(git).env("TAGOUT_AGENT", agent.as_str()).holding(lock).output()
    }

    pub fn replace_shared(self, _lock: &IndexLock) -> Result<()> {
        self.git().words("update-index -q --unmerged --refresh").output()?;
        fs::rename(&self.file, self.repo.index_file()).context("replace the index with", &self.file)
    }
}

impl Drop for ScratchIndex<'_> {
    fn drop(&mut self) {
        fs::remove_file(&self.file).ok();
    }
}

/// Git's `index.lock`. It has a text of tagout's in it, so that after a crash it can be told from a
/// lock that git holds. The proof beside it spares every other call reading the lock.
pub struct IndexLock {
    lock: PathBuf,
    proof: PathBuf,
}

const LOCK_TEXT: &[u8] = b"tagout commit holds this lock. If it was killed, any tagout command removes it.\n";

impl IndexLock {
    fn paths(repo: &Repo) -> (PathBuf, PathBuf) {
        (repo.git_dir.join("index.lock"), repo.git_dir.join("tagout-holds-index"))
    }

    /// Nothing while git holds it.
    pub fn try_acquire(repo: &Repo) -> Result<Option<Self>> {
        let (lock, proof) = Self::paths(repo);
        fs::write(&proof, "").context("write", &proof)?;
        let cause = match fs::File::create_new(&lock) {
            Ok(mut file) => {
                let held = Self { lock, proof };
                return file.write_all(LOCK_TEXT).context("write", &held.lock).map(|()| Some(held));
            }
            Err(cause) => cause,
        };
        fs::remove_file(&proof).ok();
        if cause.kind() == io::ErrorKind::AlreadyExists { Ok(None) } else { Err(Error::io("create", &lock, &cause)) }
    }

    pub fn may_be_left(repo: &Repo) -> bool {
        Self::paths(repo).1.exists()
    }

    /// The lock that a killed `tagout commit` left. The caller knows that none is running.
    pub fn left_behind(repo: &Repo) -> Option<Self> {
        let (lock, proof) = Self::paths(repo);
        if fs::read(&lock).is_ok_and(|text| text == LOCK_TEXT) {
            return Some(Self { lock, proof });
        }
        fs::remove_file(proof).ok();
        None
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        fs::remove_file(&self.lock).ok();
        fs::remove_file(&self.proof).ok();
    }
}
