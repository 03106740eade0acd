//! Getting the files that an agent is about to write: an automatic reservation, now or after a
//! short wait, or else the reason why not.

use std::time::{Duration, Instant};

use super::{report::Report, worktrees::WorktreeSession};
use crate::{
    base::{Code, RepoPath},
    credit::commit_hooks,
    ops::{AutoReserve, AutoReserved},
};

/// With the wait for a held file, this must end well before a client gives up on its hook.
const COMMIT_WAIT: Duration = Duration::from_secs(20);
pub fn before_write(session: &mut WorktreeSession, report: &mut Report, paths: &[RepoPath]) {
    if paths.is_empty() {
        return;
    }
    let mut reserve = AutoReserve { paths: paths.to_vec() };
    let reply = session.try_store(|call| match call.run(&mut reserve) {
        Err(cycle) if cycle.code == Code::Deadlock => {
            let objection = format!("A file is held, and {}. {}", cycle.message, cycle.hint);
            Ok(AutoReserved { objection: Some(objection), ..AutoReserved::default() })
        }
        outcome => outcome,
    });
    if let Some(reply) = reply {
        report.object(&session.call, reply.objection);
        report.notes.extend(reply.notes);
    }
    if !report.is_denied()
        && let Ok(repo) = session.call.project.repo()
    {
        // The user's git hooks may have hidden unstaged work, and would lose an edit made meanwhile.
        let started = Instant::now();
        while commit_hooks::are_running(repo) && started.elapsed() < COMMIT_WAIT {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
