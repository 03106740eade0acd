//! Telling an agent that its edit conflicts with another worktree, and the agent there too.

use std::{collections::BTreeMap, fs};

use super::{conflict, side::Side};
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
    for (there, mut shared) in edited_elsewhere(repo, &paths[..paths.len().min(MOST_FILES)])? {
        let trial = Trial::of(repo)?;
        let Some((own_head, their_head)) = repo.head()?.zip(there.head()?) else { continue };
        let Some(base) = trial.merge_base(&own_head, &their_head)? else { continue };
        shared = still_differing(&trial, [repo, &there], &base, shared)?;
        if shared.is_empty() || there.in_progress()?.is_some() || repo.in_progress()?.is_some() {
            continue;
        }
        let there = Project::open(&there.root, &call.project.environment)?;
        let Some((own, theirs)) =
            Side::of_worktree(&call.project, shared.clone())?.zip(Side::of_worktree(&there, shared.clone())?)
        else {
            continue;
        };
        let found = match conflict::in_merge(&trial, [&own, &theirs]) {
            // `forecast` says that this git is too old. An edit need not.
            Err(_) if trial.check_git_version().is_err() => break,
            found => found?,
        };
        for found in found.into_iter().filter(|found| shared.contains(&(&found.path).into())) {
            if notes.len() < MOST_TOLD {
                notes.extend(tell(call, &found.explained([&own, &theirs])?)?);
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
    Ok(Some(format!(
        "Your edit stands, but will conflict with another worktree when the two are merged. {}\n{theirs}\n\
         If you can, leave those lines alone or make the same change. Otherwise whoever lands second has to resolve it.",
        conflict.headline()
    )))
}
