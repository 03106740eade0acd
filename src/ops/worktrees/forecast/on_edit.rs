//! Telling an agent that its edit conflicts with another worktree, and the agent there too.

use std::{collections::BTreeMap, fs};

use super::{conflict, conflict::ForecastKind, doubles, doubles::Numbered, side::Side};
use crate::{
    base::{RepoPath, Result, text},
    context::{Call, Project},
    coord::{Notice, Topic},
    git::{Entry, Repo, Trial},
    ledger,
    settings::Mode,
    store::Tx,
};

const MOST_FILES: usize = 50;
const MOST_TOLD: usize = 3;

/// `paths` have just changed here. It asks git only about those that another worktree has changed too.
pub fn tell_of_conflicts(call: &Call, paths: &[RepoPath]) -> Result<Vec<String>> {
    let repo = call.project.repo()?;
    if paths.is_empty() || !repo.has_linked_worktrees() || call.project.settings.mode == Mode::Off {
        return Ok(Vec::new());
    }
    let mut notes = Vec::new();
    let paths = &paths[..paths.len().min(MOST_FILES)];
    let mut others = edited_elsewhere(repo, paths)?;
    if paths.iter().any(|path| Numbered::of(path).is_some()) {
        for there in repo.worktrees()?.into_iter().filter(|there| there.root != repo.root) {
            if others.iter().all(|(known, _)| known.root != there.root) {
                others.push((there, Vec::new()));
            }
        }
    }
    for (there, shared) in others {
        let mut files = [Vec::new(), Vec::new()];
        for path in paths {
            let rivals = Numbered::of(path).map(|numbered| numbered.rivals(repo, &there)).unwrap_or_default();
            files[0].extend((!rivals.is_empty()).then(|| path.clone()));
            files[1].extend(rivals);
        }
        if shared.is_empty() && files[0].is_empty() {
            continue;
        }
        let trial = Trial::of(repo)?;
        let Some((own_head, their_head)) = repo.head()?.zip(there.head()?) else { continue };
        let Some(base) = trial.merge_base(&own_head, &their_head)? else { continue };
        let shared = still_differing(&trial, [repo, &there], &base, shared)?;
        let [own_files, their_files] = files.map(|files| [files, shared.clone()].concat());
        if own_files.is_empty() || there.in_progress()?.is_some() || repo.in_progress()?.is_some() {
            continue;
        }
        let there = Project::open(&there.root, &call.project.environment)?;
        let Some((own, theirs)) =
            Side::of_worktree(&call.project, own_files)?.zip(Side::of_worktree(&there, their_files)?)
        else {
            continue;
        };
        let sides = [&own, &theirs];
        let mut found = match conflict::in_merge(&trial, sides) {
            // `forecast` says that this git is too old. An edit need not.
            Err(_) if trial.check_git_version().is_err() => break,
            found => found?,
        };
        found.retain(|found| shared.contains(&(&found.path).into()));
        let mut conflicts = conflict::all_explained(found, sides)?;
        let changes = [own.work_out_changes(repo, &base, false)?, theirs.work_out_changes(repo, &base, false)?];
        conflicts.extend(doubles::of_numbers(sides, changes.each_ref())?);
        conflicts.extend(doubles::of_names(&trial, sides, changes.each_ref(), &conflicts)?);
        for in_file in conflicts.chunk_by(|a, b| a.path == b.path) {
            for conflict in in_file.iter().take(conflict::HUNKS_SHOWN) {
                if notes.len() < MOST_TOLD {
                    notes.extend(tell(call, conflict)?);
                }
            }
        }
    }
    Ok(notes)
}

fn edited_elsewhere(repo: &Repo, paths: &[RepoPath]) -> Result<Vec<(Repo, Vec<RepoPath>)>> {
    let read = |tx: &Tx| {
        let mut by_worktree: BTreeMap<String, Vec<RepoPath>> = BTreeMap::new();
        for path in paths {
            for worktree in ledger::search::other_worktrees_that_changed(tx, path, &repo.worktree_id()?)? {
                by_worktree.entry(worktree).or_default().push(path.clone());
            }
        }
        let mut found = Vec::new();
        for (id, paths) in by_worktree {
            found.extend(ledger::find_worktree(tx, repo, &id)?.map(|there| (there, paths)));
        }
        Ok(found)
    };
    Ok(ledger::read(repo, read)?.unwrap_or_default())
}

/// Leaves out the files that either worktree has as the base has them, or that both have alike, and those of submodules.
fn still_differing(trial: &Trial, worktrees: [&Repo; 2], base: &str, paths: Vec<RepoPath>) -> Result<Vec<RepoPath>> {
    let mut differing = Vec::new();
    for path in paths {
        if !worktrees[0].holder_of(&path)?.prefix.is_root() {
            continue;
        }
        let look_up = || Ok(worktrees[0].entries_in_commit(Some(base), std::slice::from_ref(&path))?.remove(&path));
        let in_base: Option<Entry> = trial.remembered(&format!("entry {base} {path}"), look_up)?;
        let contents = worktrees.map(|worktree| {
            Some(worktree.absolute(&path)).filter(|file| file.is_file()).and_then(|file| fs::read(file).ok())
        });
        let is_unchanged = |content: &Option<Vec<u8>>| match (&in_base, content) {
            (Some(entry), Some(bytes)) => entry.holds(bytes),
            (entry, content) => entry.is_none() && content.is_none(),
        };
        if contents[0] != contents[1] && !contents.iter().any(is_unchanged) {
            differing.push(path);
        }
    }
    Ok(differing)
}

/// Each of the two hears once of the other's lines, however often it edits them again.
fn tell(call: &Call, conflict: &super::ForecastConflict) -> Result<Option<String>> {
    let [own, theirs] = &conflict.sides;
    if !call.is_first_time(&format!("conflict {} {} {:?}", conflict.path, theirs.place, theirs.lines))? {
        return Ok(None);
    }
    let me = &call.agent.name;
    if let Some(other) = theirs.agent.as_ref().filter(|other| *other != me) {
        let lines: Vec<String> = own.lines.iter().map(|line| text::quote(line)).collect();
        let lines = if lines.is_empty() { String::new() } else { format!(" Its lines: {}.", lines.join(", ")) };
        let notice = format!(
            "{me}'s edit of {} on {} will conflict with yours when the two are merged.{lines} `tagout forecast` shows it.",
            conflict.path,
            own.place.name()
        );
        call.project.store()?.write(|tx| Notice::new(other, Topic::HeadsUp, &notice).send_to_author(tx))?;
    }
    let advice = match conflict.kind {
        ForecastKind::Number => "Take another number, or renumber yours when you land second.",
        ForecastKind::Defined => "Take another name, unless the two are meant to be one.",
        _ => {
            "If you can, leave those lines alone or make the same change. Otherwise whoever lands second has to resolve it."
        }
    };
    Ok(Some(format!(
        "Your edit stands, but will conflict with another worktree when the two are merged. {}\n{theirs}\n{advice}",
        conflict.headline()
    )))
}
