//! Letting a write go ahead: its reservation, its write lock, and the objections to what it would do.

use std::{collections::HashSet, time::Duration};

use super::{report::Report, worktrees::WorktreeSession};
use crate::{
    base::{Code, RepoPath, Result, poll},
    context::{BATCH, Call},
    coord::{EndReason, Objection},
    credit::{
        calls::OnObjection,
        commit_hooks,
        evidence::CallKey,
        sharing,
        sharing::{write_lock, write_lock::Holder},
    },
    ops::{AutoReserve, AutoReserved},
    settings::Mode,
};

/// With the hook's other waits, this must end before a client gives up on it.
const COMMIT_WAIT: Duration = Duration::from_secs(20);

/// Takes an automatic reservation on each file, now or after a short wait, or else says why not.
pub fn reserve(session: &mut WorktreeSession, report: &mut Report, paths: &[RepoPath]) {
    if paths.is_empty() {
        return;
    }
    let whole = report
        .warn_on_error(sharing::not_tracked_by_line(&session.call.project, paths))
        .unwrap_or_else(|| paths.to_vec());
    let whole: HashSet<RepoPath> = whole.into_iter().collect();
    let (whole, by_line): (Vec<RepoPath>, Vec<RepoPath>) = paths.iter().cloned().partition(|path| whole.contains(path));
    let batches =
        whole.chunks(BATCH).map(|paths| (paths, true)).chain(by_line.chunks(BATCH).map(|paths| (paths, false)));
    for (index, (paths, exclusive)) in batches.enumerate() {
        if report.is_denied() {
            break;
        }
        if index > 0
            && let Ok(store) = session.call.project.store()
        {
            store.give_way();
        }
        let mut reserve = AutoReserve { paths: paths.to_vec(), exclusive };
        let reply = session.try_store(|call| match call.run(&mut reserve) {
            Err(cycle) if cycle.code == Code::Deadlock => {
                let objection = Objection::new(format!("A file is held, and {}", cycle.message), cycle.hint);
                Ok(AutoReserved { objection: Some(objection), ..AutoReserved::default() })
            }
            outcome => outcome,
        });
        if let Some(reply) = reply {
            report.object(session, reply.objection);
            report.notes.extend(reply.notes);
            session.new_leases.extend(reply.new);
        }
    }
    // The user's git hooks may have hidden unstaged work, and would lose an edit made meanwhile.
    if !report.is_denied()
        && let Ok(repo) = session.call.project.repo()
        && !poll::until(COMMIT_WAIT, Duration::from_millis(20), || !commit_hooks::are_running(repo))
    {
        let reason = "A commit's hooks are still running here. They may have put uncommitted work aside, and would lose this edit";
        report.object(
            session,
            [Objection::new(reason.into(), "Nothing was written. Make the same call again, which waits once more.")],
        );
    }
}

/// A call that is denied writes nothing, so it must not make anyone wait.
pub fn release_unused(session: &mut WorktreeSession) {
    let leases = std::mem::take(&mut session.new_leases);
    if !leases.is_empty() {
        session.try_store(|call| call.with_leases(|tx| tx.end(&leases, &EndReason::Released)));
    }
}

/// Takes the call's write lock on `paths`, and has `begin` open the call unless an objection denies it.
pub fn begin(
    session: &mut WorktreeSession,
    report: &mut Report,
    key: &CallKey,
    (paths, holder): (&[RepoPath], Holder),
    begin: impl Fn(&Call, OnObjection) -> Result<Vec<Objection>>,
) {
    let Ok(repo) = session.call.project.repo().cloned() else { return };
    let is_on = session.call.project.settings.mode != Mode::Off;
    if is_on {
        report.warn_on_error(write_lock::take(&repo, key, paths, holder));
    }
    let on_objection = if is_on && !session.is_offline { OnObjection::Stop } else { OnObjection::GoOn };
    let objections = report.warn_on_error(begin(&session.call, on_objection)).unwrap_or_default();
    if objections.is_empty() {
        return;
    }

    report.object(session, objections);
    if report.is_denied() {
        write_lock::give_back(&repo, key, paths);
    } else {
        report.warn_on_error(begin(&session.call, OnObjection::GoOn));
    }
}
