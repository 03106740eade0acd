//! Keeping the ignored files that a call would delete or overwrite.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
};

use super::{HookRun, report::Report, worktrees::WorktreeSession};
use crate::{
    base::{RepoPath, Result, file::real, text},
    context::Call,
    coord::Objection,
    credit::{evidence::written_paths, ignored::AtStake},
    ledger,
    settings::Mode,
    shell::{Effects, How},
};

/// `swept` is what the command's git would remove.
pub fn before_command(hook: &mut HookRun, effects: &Effects, swept: &[PathBuf]) {
    let (mut doomed, mut changed) = (Vec::from_iter(swept.iter().map(|path| real(path, false))), Vec::new());
    let written =
        effects.writes.iter().flat_map(|write| written_paths::of(write).into_iter().map(move |it| (write, it)));
    let removals = effects.writes.iter().filter(|write| write.how == How::Remove);
    let removed: HashSet<PathBuf> = removals.map(|write| real(&write.place.path, false)).collect();
    // What is moved or copied first still exists, unless that copy goes too.
    let mut saved = HashSet::new();
    for (write, target) in written {
        match write.how {
            How::Remove if saved.contains(&target.path) => {}
            How::Remove => doomed.push(target.path),
            How::Fill(_) | How::Overwrite | How::Receive(_) => {
                saved.extend(
                    target.source.filter(|_| !removed.contains(&target.path)).map(|source| real(&source, false)),
                );
                // A folder that is copied onto another replaces only some of its files.
                if target.is_folder { changed.push(target.path) } else { doomed.push(target.path) }
            }
            How::Rewrite(_) | How::Patch(_) => changed.push(target.path),
            How::Append(_) | How::Touch => {}
        }
    }
    for (paths, is_doomed) in [(doomed, true), (changed, false)] {
        let mut places: BTreeMap<usize, Vec<RepoPath>> = BTreeMap::new();
        for path in paths.iter().filter(|path| path.symlink_metadata().is_ok()) {
            if let Some((index, place)) = hook.worktrees.locate(path) {
                places.entry(index).or_default().push(place);
            }
        }
        for (index, places) in places {
            let Some(session) = hook.worktrees.enter(index) else { continue };
            if is_doomed {
                protect(session, &mut hook.report, &places);
            } else if !hook.report.is_denied() {
                hook.report.warn_on_error(keep_silently(&session.call, &places));
            }
        }
    }
}

/// An edit tool has shown its agent the file, so it is not stopped. The files have just been scanned.
pub fn before_edit(call: &Call, paths: &[RepoPath]) -> Result<()> {
    let repo = call.project.repo()?;
    let mut unrecorded = Vec::new();
    for path in paths.iter().filter(|path| repo.absolute(path).exists()) {
        if ledger::read(repo, |tx| ledger::version_of(tx, repo, path))?.flatten().is_none() {
            unrecorded.push(path.clone());
        }
    }
    keep_silently(call, &unrecorded)
}

fn keep_silently(call: &Call, places: &[RepoPath]) -> Result<()> {
    if places.is_empty() || call.project.settings.mode == Mode::Off {
        return Ok(());
    }
    let (repo, agent) = (call.project.repo()?, &call.agent);
    AtStake::at(repo, places, agent)?.only_others().keep(repo, agent, "an edit").map(drop)
}

fn protect(session: &mut WorktreeSession, report: &mut Report, places: &[RepoPath]) {
    let Ok(repo) = session.call.project.repo().cloned() else { return };
    if session.call.project.settings.mode == Mode::Off {
        return;
    }
    let Some(at_stake) = report.warn_on_error(AtStake::at(&repo, places, &session.call.agent)) else { return };
    report.object(session, objection(&at_stake));
    if report.is_denied() {
        return;
    }
    match at_stake.keep(&repo, &session.call.agent, "a command") {
        Ok(Some(entry)) if !at_stake.others.is_empty() => report
            .notes
            .push(format!("The ignored files are kept for a week. `tagout restore {entry}` brings them back.")),
        Err(error) if !at_stake.others.is_empty() => {
            let reason =
                format!("The ignored files that it deletes or overwrites could not be kept: {}", error.message);
            let advice = "Ask the user. If you run the command again, they are gone for good.";
            report.object(session, [Objection::new(reason, advice).once(format!("not kept {:?}", at_stake.others))]);
        }
        _ => {}
    }
}

fn objection(AtStake { others, too_large, .. }: &AtStake) -> Option<Objection> {
    let mut rows = Vec::new();
    if !others.is_empty() {
        rows.push(format!("{}: would be kept for a week, for `tagout restore`", text::list(others)));
    }
    if !too_large.is_empty() {
        rows.push(format!("{}: too large to keep, and would be gone for good", text::list(too_large)));
    }
    let reason = "It deletes or overwrites ignored files that you did not make, and that git cannot bring back";
    let advice = "Leave them out, or ask the user. If they are meant to go, run the command again.";
    let objection = Objection::new(reason.into(), advice).showing(text::rows(2, &rows));
    (!rows.is_empty()).then(|| objection.once(format!("ignored {others:?} {too_large:?}")))
}
