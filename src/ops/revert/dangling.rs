//! Warnings about names that a revert leaves without their definition.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::outlines;
use crate::{
    base::{RepoPath, Result, in_parallel, limits},
    credit::work::FilePlan,
    git::Repo,
    symbols,
    symbols::{Names, Outline, Reach},
};

const MOST_WARNINGS: usize = 50;

pub fn warnings(repo: &Repo, files: &[FilePlan]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let dangling = |name: &str, user: &RepoPath, used: usize, path: &RepoPath, defined: usize| {
        format!("{user}:{used} uses `{name}`, and this removes its only definition, at {path}:{defined}.")
    };
    // The names that other files could use, with where each was defined.
    let mut lost: BTreeMap<String, (&RepoPath, usize)> = BTreeMap::new();
    for (file, (before, after)) in files.iter().zip(in_parallel(files, outlines::of)) {
        // A local of the same name stands in for a lost local, and not for what other files use.
        let is_kept = |name: &str, reach: Reach| {
            after.as_ref().and_then(|after| after.definitions.get(name)).is_some_and(|(_, now)| *now >= reach)
                || after.as_ref().is_some_and(|after| after.imports.contains(name))
        };
        for (name, (line, reach)) in
            before.iter().flat_map(|before| &before.definitions).filter(|(name, (_, reach))| !is_kept(name, *reach))
        {
            match reach {
                Reach::Project => {
                    lost.insert(name.clone(), (&file.path, *line));
                }
                Reach::File => {
                    if let Some(used) = after.as_ref().and_then(|after| after.uses.get(name)) {
                        warnings.push(dangling(name, file.final_path(), *used, &file.path, *line));
                    }
                }
            }
        }
    }
    if lost.is_empty() {
        return Ok(warnings);
    }

    let names = Names::new(lost.keys().map(String::as_str));
    let own: HashSet<&RepoPath> = files.iter().map(|file| &file.path).collect();
    // `git grep` would try each name on each line, which takes minutes for thousands of names.
    let others: Vec<RepoPath> = repo.all_paths()?.into_iter().filter(|path| !own.contains(path)).collect();
    let read = |path: &RepoPath| {
        let file = repo.absolute(path);
        file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= limits::FILE_BY_LINE as u64)?;
        let text = std::fs::read(file).ok().filter(|text| names.any_in(text) && !text.contains(&0))?;
        if symbols::is_code(path) { symbols::outline(path, &text) } else { Some(names.mentions_in(&text)) }
    };
    let reverted = |file: &FilePlan| {
        let text = file.texts().1.filter(|text| names.any_in(text))?;
        symbols::outline(file.final_path(), text)
    };
    let mut outlines: BTreeMap<&RepoPath, Option<Outline>> =
        files.iter().map(|file| file.final_path()).zip(in_parallel(files, reverted)).collect();
    outlines.extend(others.iter().zip(in_parallel(&others, read)).filter(|(_, outline)| outline.is_some()));
    let outlines: Vec<(&RepoPath, Outline)> =
        outlines.into_iter().filter_map(|(path, outline)| Some((path, outline?))).collect();
    let defined: BTreeSet<&String> = outlines
        .iter()
        .flat_map(|(_, outline)| &outline.definitions)
        .filter(|(_, (_, reach))| *reach == Reach::Project)
        .map(|(name, _)| name)
        .collect();
    let mut users: HashMap<&String, Vec<(&RepoPath, usize)>> = HashMap::new();
    for (user, outline) in &outlines {
        for (name, used) in
            outline.uses.iter().filter(|(name, _)| lost.contains_key(*name) && !outline.locals.contains(*name))
        {
            users.entry(name).or_default().push((user, *used));
        }
    }
    for (name, (path, line)) in lost.iter().filter(|(name, _)| !defined.contains(name)) {
        let users = users.get(name).into_iter().flatten().take(3);
        warnings.extend(users.map(|(user, used)| dangling(name, user, *used, path, *line)));
    }
    warnings.truncate(MOST_WARNINGS);
    Ok(warnings)
}
