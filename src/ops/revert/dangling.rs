//! Warnings about code that a revert leaves broken: a name without its definition, a file that no
//! longer parses.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use bytes::Bytes;

use super::plan::FilePlan;
use crate::{
    base::{RepoPath, Result, limits},
    git::Repo,
    ledger::Content,
    symbols,
    symbols::{Outline, Reach},
};

const MOST_WARNINGS: usize = 50;

fn text(content: &Option<Content>) -> Option<&[u8]> {
    Some(&content.as_ref().filter(|content| content.version.is_text())?.bytes)
}

/// The file before and after. The items that the revert leaves alone are parsed only if the
/// others do not parse by themselves, or lose a name that the file still mentions.
fn outlines(file: &FilePlan) -> (Option<Outline>, Option<Outline>) {
    let (before, after) = (text(&file.before), text(&file.after));
    let whole = |path: &RepoPath, text: Option<&[u8]>| symbols::outline(path, text?);
    let excerpt = |path: &RepoPath, text: Option<&[u8]>, other: Option<&[u8]>| {
        symbols::outline(path, &symbols::differing_items(text?, other?)).filter(|outline| outline.first_error.is_none())
    };
    let Some((old, new)) = excerpt(file.path(), before, after).zip(excerpt(file.final_path(), after, before)) else {
        return (whole(file.path(), before), whole(file.final_path(), after));
    };
    let mut lost = old.definitions.keys().filter(|name| !new.definitions.contains_key(*name));
    if lost.any(|name| after.is_some_and(|after| after.contains_str(name))) {
        // An error outside the excerpt was there before.
        return (Some(old), whole(file.final_path(), after).map(|new| Outline { first_error: None, ..new }));
    }
    (Some(old), Some(new))
}

pub fn warnings(repo: &Repo, files: &[&FilePlan]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let dangling = |name: &str, user: &RepoPath, used: usize, path: &RepoPath, defined: usize| {
        format!("{user}:{used} uses `{name}`, and this removes its only definition, at {path}:{defined}.")
    };
    // The names that other files could use, with where each was defined.
    let mut lost: BTreeMap<String, (&RepoPath, usize)> = BTreeMap::new();
    for (file, (before, after)) in files.iter().zip(in_parallel(files, |file| outlines(file))) {
        if before.as_ref().is_some_and(|before| before.first_error.is_none())
            && let Some(line) = after.as_ref().and_then(|after| after.first_error)
        {
            warnings.push(format!("{}:{line} would no longer parse.", file.final_path()));
        }
        for (name, (line, reach)) in before
            .iter()
            .flat_map(|before| &before.definitions)
            .filter(|(name, _)| after.as_ref().is_none_or(|after| !after.definitions.contains_key(*name)))
        {
            match reach {
                Reach::Project => {
                    lost.insert(name.clone(), (file.path(), *line));
                }
                Reach::File => {
                    if let Some(used) = after.as_ref().and_then(|after| after.uses.get(name)) {
                        warnings.push(dangling(name, file.final_path(), *used, file.path(), *line));
                    }
                }
            }
        }
    }
    if lost.is_empty() {
        return Ok(warnings);
    }

    let names: Vec<&str> = lost.keys().map(String::as_str).collect();
    let others: Vec<RepoPath> = repo
        .files_with_words(&names)?
        .into_iter()
        .filter(|path| files.iter().all(|file| file.path() != path))
        .collect();
    let read = |path: &RepoPath| {
        let text = std::fs::read(repo.absolute(path))
            .ok()
            .filter(|text| text.len() <= limits::FILE_BY_LINE)
            .map(Bytes::from)?;
        Some(symbols::outline(path, &text).unwrap_or_else(|| symbols::mentions(&text, &names)))
    };
    let reverted = |file: &&FilePlan| {
        let text = text(&file.after).filter(|text| symbols::has_any(text, &names))?;
        symbols::outline(file.final_path(), text)
    };
    let mut outlines: BTreeMap<&RepoPath, Option<Outline>> =
        files.iter().map(|file| file.final_path()).zip(in_parallel(files, reverted)).collect();
    outlines.extend(others.iter().zip(in_parallel(&others, read)));
    let outlines: Vec<(&RepoPath, Outline)> =
        outlines.into_iter().filter_map(|(path, outline)| Some((path, outline?))).collect();
    let defined: BTreeSet<&String> = outlines
        .iter()
        .flat_map(|(_, outline)| &outline.definitions)
        .filter(|(_, (_, reach))| *reach == Reach::Project)
        .map(|(name, _)| name)
        .collect();
    for (name, (path, line)) in lost.iter().filter(|(name, _)| !defined.contains(name)) {
        let users = outlines
            .iter()
            .filter(|(_, outline)| !outline.locals.contains(name))
            .filter_map(|(user, outline)| Some((user, outline.uses.get(name)?)));
        warnings.extend(users.take(3).map(|(user, used)| dangling(name, user, *used, path, *line)));
    }
    warnings.truncate(MOST_WARNINGS);
    Ok(warnings)
}

/// Parsing is most of what a revert of many files costs.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let share = items.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(4);
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            items.chunks(share).map(|chunk| scope.spawn(|| chunk.iter().map(&work).collect::<Vec<R>>())).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
