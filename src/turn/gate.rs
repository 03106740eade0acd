//! Getting the files that an agent is about to write: an automatic reservation, now or after a
//! short wait, or else the reason why not.

use std::time::{Duration, Instant};

use super::{report::Report, worktrees::Site};
use crate::{
    base::{Code, RepoPath},
    credit::commit_hooks,
    ops::{Take, Taken},
};

/// With the wait for a held file, this must end well before a client gives up on its hook.
const COMMIT_WAIT: Duration = Duration::from_secs(20);
pub fn pass(site: &mut Site, report: &mut Report, paths: &[RepoPath]) {
    if paths.is_empty() {
        return;
    }
    let mut take = Take { paths: paths.to_vec() };
    let taken = site.online(|call| match call.run(&mut take) {
        Err(cycle) if cycle.code == Code::Deadlock => {
            let objection = format!("A file is held, and {}. {}", cycle.message, cycle.hint);
            Ok(Taken { objection: Some(objection), ..Taken::default() })
        }
        outcome => outcome,
    });
    if let Some(taken) = taken {
        report.object(&site.call, taken.objection);
        report.notes.extend(taken.notes);
    }
    if !report.is_denied()
        && let Ok(repo) = site.call.project.repo()
    {
        // The user's git hooks may have hidden unstaged work, and would lose an edit made meanwhile.
        let started = Instant::now();
        while commit_hooks::are_running(repo) && started.elapsed() < COMMIT_WAIT {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
