//! Keeping the ignored files that a call would delete or overwrite.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{HookRun, report::Report, worktrees::WorktreeSession};
use crate::{
    base::{RepoPath, Result, file::real, limits, text},
    context::Call,
    coord::Objection,
    credit::{evidence::written_paths, ignored::AtStake},
    ledger,
    pattern::{Case, Kind, Pattern},
    settings::Mode,
    shell::{Effects, How, Spares, Sweep},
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
            How::Remove if saved.contains(&target.path) || write.spares == Spares::Ignored => {}
            How::Remove if target.is_folder && write.spares == Spares::Folders => {}
            How::Remove => doomed.push(target.path),
            How::Fill(_) | How::Overwrite | How::Receive(_) => {
                let goes_too = target.path.ancestors().any(|folder| removed.contains(folder));
                saved.extend(target.source.as_ref().filter(|_| !goes_too).map(|source| real(source, false)));
                // A folder that is copied onto another replaces only some of its files.
                let reached = if write.spares == Spares::WhatExists || saved.contains(&target.path) {
                    &mut changed
                } else {
                    &mut doomed
                };
                match target.source.filter(|_| target.is_folder) {
                    Some(source) => reached.extend(files_like(&source, &target.path)),
                    None if target.is_folder => {}
                    None => reached.push(target.path),
                }
            }
            How::Rewrite(_) | How::Patch(_) | How::Append(_) | How::Touch => changed.push(target.path),
        }
    }
    for sweep in &effects.sweeps {
        if let Sweep::Find { start, names, spares_git } = sweep {
            changed.push(real(start, true));
            if !spares_git {
                protect_stores(hook, &real(start, true), names);
            }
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

/// Where the files of `source` would be in `target`, if that exists.
fn files_like(source: &Path, target: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(source).into_iter().flatten().take(if target.exists() { limits::KEPT_FILES } else { 0 });
    files
        .filter(|it| !it.file_type().is_dir())
        .filter_map(|it| Some(target.join(it.path().strip_prefix(source).ok()?)))
        .collect()
}

/// `find . -name '*.db' -delete` goes into `.git` too, where it would take all saved work.
fn protect_stores(hook: &mut HookRun, start: &Path, names: &[String]) {
    let Some(session) = hook.worktrees.around(start).and_then(|index| hook.worktrees.enter(index)) else { return };
    let is_ledger = |name: &String| {
        Pattern::new(Kind::Glob, name.as_bytes())
            .is_ok_and(|it| it.matches(&RepoPath::new("ledger.db"), Case::Insensitive))
    };
    if names.iter().any(is_ledger) && session.call.project.repo().is_ok_and(|repo| repo.state_dir().starts_with(start))
    {
        let reason = "That `find` reaches into .git, and would delete tagout's record of everyone's work";
        hook.report
            .object(session, [Objection::new(reason.into(), "Add `-not -path '*/.git/*'` ahead of the action.")]);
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
    AtStake::at(repo, places, agent, false)?.keep(repo, agent, "a change").map(drop)
}

fn protect(session: &mut WorktreeSession, report: &mut Report, places: &[RepoPath]) {
    let Ok(repo) = session.call.project.repo().cloned() else { return };
    if session.call.project.settings.mode == Mode::Off {
        return;
    }
    let Some(at_stake) = report.warn_on_error(AtStake::at(&repo, places, &session.call.agent, true)) else { return };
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
        rows.push(format!("{}: too large to keep, or a repository, and would be gone for good", text::list(too_large)));
    }
    let reason = "It deletes or overwrites ignored files that you did not make, and that git cannot bring back";
    let advice = "Leave them out, or ask the user. If they are meant to go, run the command again.";
    let objection = Objection::new(reason.into(), advice).showing(text::rows(2, &rows));
    (!rows.is_empty()).then(|| objection.once(format!("ignored {others:?} {too_large:?}")))
}
