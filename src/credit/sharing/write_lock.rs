//! Calls write one file one after the other. A tool reads the file and then writes all of it, so two at the same
//! moment would lose one's change.
//!
//! A call's two hooks are different processes, so its lock is a small file that names the call, and that runs out.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{
    base::{IoContext, RepoPath, Result, StateFile, poll},
    credit::evidence::CallKey,
    git::Repo,
    ledger::{disk, disk::Stat},
    store::FileLock,
};

/// In nanoseconds. A call that takes longer is most likely waiting for approval.
const LONGEST_HOLD: i64 = 2_000_000_000;
/// A command goes on after its write, so its lock ends once the file has been left alone for this long.
const QUIET: i64 = 100_000_000;
/// With the hook's other waits, this must end before a client gives up on it.
const LONGEST_WAIT: Duration = Duration::from_secs(12);
const MOST_FILES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    /// It gives its lock back.
    Edit,
    Command,
}

#[derive(Serialize, Deserialize)]
struct WriteLock {
    call: String,
    holder: Holder,
    taken_at: i64,
}

fn file(repo: &Repo, path: &RepoPath) -> StateFile<Option<WriteLock>> {
    repo.passing_state(&format!("write lock {}", repo.absolute(path).display()))
}

/// Sorted, so that two calls take them in the same order.
fn in_order(paths: &[RepoPath]) -> Vec<&RepoPath> {
    BTreeSet::from_iter(paths).into_iter().take(MOST_FILES).collect()
}

pub fn take(repo: &Repo, key: &CallKey, paths: &[RepoPath], holder: Holder) -> Result<()> {
    let (started, paths) = (Instant::now(), in_order(paths));
    let time_left = || LONGEST_WAIT.saturating_sub(started.elapsed());
    let try_take = |path: &RepoPath| {
        file(repo, path).update(|lock| {
            let is_free = time_left().is_zero() || lock.as_ref().is_none_or(|it| !it.is_in_the_way(repo, path, key));
            if is_free {
                *lock = Some(WriteLock { call: key.as_str().to_owned(), holder, taken_at: disk::stamp_now() });
            }
            is_free
        })
    };
    for (index, path) in paths.iter().enumerate() {
        // Waiters queue in the kernel, and only the first of them polls.
        let queue = file(repo, path).path.with_extension("queue");
        if !queue.exists() && try_take(path)? {
            continue;
        }
        let _first_in_line = FileLock::acquire(&queue, time_left()).context("lock", &queue)?;
        let mut outcome = Ok(false);
        poll::until(LONGEST_WAIT, Duration::from_millis(1), || {
            // The locks that it has must not run out while it waits for the next.
            outcome =
                paths[..index].iter().try_for_each(|earlier| try_take(earlier).map(drop)).and_then(|()| try_take(path));
            !matches!(outcome, Ok(false))
        });
        outcome?;
    }
    Ok(())
}

pub fn give_back(repo: &Repo, key: &CallKey, paths: &[RepoPath]) {
    for path in in_order(paths) {
        // A lock that cannot be given back runs out.
        file(repo, path).update(|lock| lock.take_if(|lock| lock.call == key.as_str())).ok();
    }
}

impl WriteLock {
    fn is_in_the_way(&self, repo: &Repo, path: &RepoPath, key: &CallKey) -> bool {
        let now = disk::stamp_now();
        // A client may send the first hooks of several calls before it runs any of them.
        if key.is_of_same_session(&self.call) || !(0..LONGEST_HOLD).contains(&(now - self.taken_at)) {
            return false;
        }
        let has_written = |stat: Stat| (self.taken_at..now - QUIET).contains(&stat.stamp());
        self.holder == Holder::Edit || !Stat::of(repo, path).is_ok_and(has_written)
    }
}
