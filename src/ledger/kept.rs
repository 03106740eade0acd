//! Copies of ignored files that were about to go. They may hold secrets, so they are plain files and never in the
//! database, which has only their entry.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    AuthorId, LedgerTx, RewriteKind, UndoId,
    journal::{self, WritePlan},
};
use crate::{
    base::{IoContext, RepoPath, Result, Time, file::create_private_folder},
    git::Repo,
    store::args,
};

pub const WEEK: Duration = Duration::from_hours(7 * 24);

fn folder(repo: &Repo) -> PathBuf {
    repo.state_dir().join("kept")
}

fn folder_of(repo: &Repo, entry: UndoId) -> PathBuf {
    folder(repo).join(entry.to_string())
}

/// Not its own name, by which the `find . -name .env -delete` that it is kept from would take the copy too.
fn name_of(path: &RepoPath) -> String {
    blake3::hash(path.as_bytes()).to_hex()[..32].to_owned()
}

pub fn copy_of(repo: &Repo, entry: UndoId, path: &RepoPath) -> PathBuf {
    folder_of(repo, entry).join(name_of(path))
}

/// The file beside a copy that has its path.
pub(super) fn label_of(copy: &Path) -> PathBuf {
    copy.with_extension("path")
}

/// With its permissions. A link stays a link.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let write = |()| match from.read_link() {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    };
    to.parent().map_or(Ok(()), fs::create_dir_all).and_then(write).context("copy", from)
}

pub fn are_same(a: &Path, b: &Path) -> bool {
    let Ok((first, second)) = a.symlink_metadata().and_then(|first| Ok((first, b.symlink_metadata()?))) else {
        return false;
    };
    if first.is_symlink() || second.is_symlink() {
        return a.read_link().ok() == b.read_link().ok();
    }
    first.len() == second.len() && fs::read(a).is_ok_and(|bytes| fs::read(b).is_ok_and(|other| bytes == other))
}

/// Copies files of `repo`'s worktree, and lists them as one entry.
pub fn keep(repo: &Repo, files: &[RepoPath], author: Option<AuthorId>, summary: &str) -> Result<UndoId> {
    let all = folder(repo);
    create_private_folder(&all).context("create", &all)?;
    let draft = tempfile::tempdir_in(&all).context("write in", &all)?;
    for path in files {
        let (source, target) = (repo.absolute(path), draft.path().join(name_of(path)));
        match copy(&source, &target) {
            Ok(()) => fs::write(label_of(&target), path.as_bytes()).context("write", &target)?,
            Err(error) if source.symlink_metadata().is_ok() => return Err(error),
            // A program that is running has removed its file meanwhile.
            Err(_) => {}
        }
    }
    LedgerTx::open(repo, |ledger| {
        let entry =
            journal::insert(ledger, &ledger.worktree, &WritePlan::empty(RewriteKind::Kept, author, summary), "done")?;
        // A ledger that was set aside may have given out the same number.
        let place = folder_of(repo, entry);
        if place.exists() {
            fs::rename(&place, draft.path().with_added_extension("earlier")).context("move", &place)?;
        }
        fs::rename(draft.path(), &place).context("write", &place).map(|()| entry)
    })
}

pub fn files(repo: &Repo, entry: UndoId) -> Vec<RepoPath> {
    let found = fs::read_dir(folder_of(repo, entry)).into_iter().flatten().flatten().map(|file| file.path());
    let labels = found.filter(|file| file.extension().is_some());
    let mut paths = Vec::from_iter(labels.filter_map(|label| fs::read(label).ok()).map(RepoPath::new));
    paths.sort();
    paths
}

impl LedgerTx<'_> {
    /// Of every worktree, newest first.
    pub fn kept_entries(&self) -> Result<Vec<UndoId>> {
        self.tx.column("SELECT id FROM rewrites WHERE kind = 'kept' ORDER BY id DESC", &[])
    }

    /// Drops the copies of entries that have gone or are older than `before`, and what a killed copying left.
    pub(super) fn drop_kept(&self, before: Time) -> Result<()> {
        self.tx.execute("DELETE FROM rewrites WHERE kind = 'kept' AND at < ?1", args![before])?;
        self.tx.execute("DELETE FROM calls WHERE ended < ?1", args![(self.tx.now - 4 * WEEK).0 * 1_000_000])?;
        let listed = self.kept_entries()?;
        for found in fs::read_dir(folder(self.repo)).into_iter().flatten().flatten() {
            let is_recent = || {
                found.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().unwrap_or_default() < WEEK)
            };
            let stays = match found.file_name().to_string_lossy().parse::<UndoId>() {
                Ok(entry) => listed.contains(&entry),
                Err(_) => is_recent(),
            };
            if !stays {
                fs::remove_dir_all(found.path()).context("remove", &found.path())?;
            }
        }
        Ok(())
    }

    /// Nothing unless the file was there before an agent changed it.
    pub fn is_let_go(&self, path: &RepoPath) -> Result<Option<bool>> {
        self.tx
            .value("SELECT is_let_go FROM found_ignored WHERE worktree = ?1 AND path = ?2", args![self.worktree, path])
    }

    pub fn note_found(&self, path: &RepoPath, is_let_go: bool) -> Result<()> {
        self.tx
            .execute("INSERT OR REPLACE INTO found_ignored VALUES (?1, ?2, ?3)", args![self.worktree, path, is_let_go])
    }

    /// An agent's call ran from one of these stamps to the other.
    pub fn note_call(&self, author: AuthorId, started: i64, ended: i64) -> Result<()> {
        self.tx.execute("INSERT OR IGNORE INTO calls VALUES (?1, ?2, ?3)", args![author, ended, started])
    }

    /// Those who were in a call when a file got this stamp.
    pub fn callers_at(&self, stamp: i64) -> Result<Vec<AuthorId>> {
        // A file's time comes from a clock that lags by up to a tick. No call is evidence for longer than two hours.
        const TICK: i64 = 4_000_000;
        const LONGEST: i64 = 2 * 3600 * 1_000_000_000;
        let sql = "SELECT DISTINCT author FROM calls WHERE ended BETWEEN ?1 AND ?2 AND started <= ?3";
        self.tx.column(sql, args![stamp, stamp.saturating_add(LONGEST), stamp + TICK])
    }
}
