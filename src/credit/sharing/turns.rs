//! Calls that write one file take turns. A tool reads the file and then writes all of it, so two at
//! the same moment would lose one's change.
//!
//! A turn is a small file that names its call. Waiters queue on a lock on that file, and only the first polls it.

use std::{
    collections::BTreeSet,
    fs::File,
    os::unix::fs::FileExt,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{
    base::{IoContext, RepoPath, Result},
    credit::calls::{CallKey, notebook},
    git::Repo,
    ledger::{disk, disk::Stat},
    store::FileLock,
};

/// In nanoseconds. A call that takes longer is most likely waiting for approval.
const LONGEST_TURN: i64 = 2_000_000_000;
/// A command goes on after its write, so its turn ends once the file has been left alone for this long.
const QUIET: i64 = 100_000_000;
/// With the hook's other waits, this must end before a client gives up on it.
const LONGEST_WAIT: Duration = Duration::from_secs(12);
const MOST_FILES: usize = 64;
const RECORD: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    /// It gives its turn back.
    Edit,
    Command,
}

#[derive(Serialize, Deserialize)]
struct Turn {
    call: String,
    holder: Holder,
    taken_at: i64,
}

fn name(repo: &Repo, path: &RepoPath) -> String {
    format!("turn {}", repo.absolute(path).display())
}

fn read(file: &File) -> Option<Turn> {
    let mut bytes = [b' '; RECORD];
    file.read_at(&mut bytes, 0).ok()?;
    serde_json::from_slice(&bytes).ok()
}

/// Always the same length, in one write, so that a reader sees one turn or the other.
fn write(file: &File, turn: Option<&Turn>) -> std::io::Result<()> {
    file.write_all_at(format!("{:RECORD$}", serde_json::to_string(&turn)?).as_bytes(), 0)
}

/// Sorted, so that two calls take them in the same order.
fn in_order(paths: &[RepoPath]) -> impl Iterator<Item = &RepoPath> {
    BTreeSet::from_iter(paths).into_iter().take(MOST_FILES)
}

pub fn take(repo: &Repo, key: &CallKey, paths: &[RepoPath], holder: Holder) -> Result<()> {
    let started = Instant::now();
    let turn = || Turn { call: key.as_str().to_owned(), holder, taken_at: disk::stamp_now() };
    let mut taken: Vec<File> = Vec::new();
    for path in in_order(paths) {
        let place = notebook::file(repo, &name(repo, path));
        let file = notebook::open(repo, &name(repo, path)).context("open", &place)?;
        let _first_in_line =
            FileLock::acquire(&place, LONGEST_WAIT.saturating_sub(started.elapsed())).context("lock", &place)?;
        while read(&file).is_some_and(|turn| turn.is_in_the_way(repo, path, key)) && started.elapsed() < LONGEST_WAIT {
            // The turns that it has must not run out while it waits for the next.
            for earlier in &taken {
                write(earlier, Some(&turn())).context("write", &place)?;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        write(&file, Some(&turn())).context("write", &place)?;
        taken.push(file);
    }
    Ok(())
}

pub fn give_back(repo: &Repo, key: &CallKey, paths: &[RepoPath]) {
    for path in in_order(paths) {
        // A turn that cannot be given back runs out.
        if let Ok(file) = notebook::open(repo, &name(repo, path))
            && read(&file).is_some_and(|turn| turn.call == key.as_str())
        {
            write(&file, None).ok();
        }
    }
}

impl Turn {
    fn is_in_the_way(&self, repo: &Repo, path: &RepoPath, key: &CallKey) -> bool {
        let now = disk::stamp_now();
        // A client may send the first hooks of several calls before it runs any of them.
        if key.is_of_same_session(&self.call) || !(0..LONGEST_TURN).contains(&(now - self.taken_at)) {
            return false;
        }
        let has_written = |stat: Stat| (self.taken_at..now - QUIET).contains(&stat.stamp());
        self.holder == Holder::Edit || !Stat::of(repo, path).is_ok_and(has_written)
    }
}
