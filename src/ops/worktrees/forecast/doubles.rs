//! What git merges without a word, and only one side can have: the number of a migration, or a name.

use std::{collections::HashMap, fs, path::Path};

use bstr::ByteSlice;

use super::{
    conflict::{ForecastConflict, ForecastKind, SideView},
    side::{Changes, Mention, Side},
};
use crate::{
    base::{RepoPath, Result},
    git::{Repo, Trial},
};

/// A file or folder whose name starts with a number, as in `0008_orders.sql` or `V8__orders`.
pub struct Numbered<'a> {
    path: &'a Path,
    number: &'a str,
}

fn number_of(name: &str) -> Option<&str> {
    let digits = name.trim_start_matches(['V', 'v']);
    let number = &digits[..digits.find(|c: char| !c.is_ascii_digit() && !"_-.".contains(c))?];
    // The whole of a date or a version counts, up to the last sign before the words.
    Some(number[..number.rfind(['_', '-', '.'])?].trim_end_matches(['_', '-', '.']))
        .filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))
}

impl Numbered<'_> {
    pub fn of(path: &RepoPath) -> Option<Numbered<'_>> {
        path.as_path()
            .ancestors()
            .take(2)
            .find_map(|path| Some(Numbered { path, number: number_of(path.file_name()?.to_str()?)? }))
    }

    /// The names in its folder in this worktree.
    fn neighbours(&self, repo: &Repo) -> impl Iterator<Item = String> {
        let entries = fs::read_dir(repo.root.join(self.path).with_file_name("")).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok())
    }

    /// Two posts may have one date, so the folder has to be one of migrations, or count up to this number.
    fn is_in_a_series(&self, repo: Option<&Repo>) -> bool {
        let before =
            self.number.parse::<u64>().ok().and_then(|number| number.checked_sub(1)).filter(|number| *number < 100_000);
        let is_before = |name: String| before.is_some() && number_of(&name).and_then(|it| it.parse().ok()) == before;
        self.path.to_string_lossy().to_lowercase().contains("migrat")
            || repo.is_some_and(|repo| self.neighbours(repo).any(is_before))
    }

    /// The files that take this number in another worktree, and that `here` lacks.
    pub fn rivals(&self, here: &Repo, there: &Repo) -> Vec<RepoPath> {
        let same = self.neighbours(there).filter(|name| number_of(name) == Some(self.number));
        let paths = same.map(|name| self.path.with_file_name(name)).filter(|path| !here.root.join(path).exists());
        let files = paths.flat_map(|path| walkdir::WalkDir::new(there.root.join(path))).flatten();
        files
            .filter(|entry| entry.file_type().is_file())
            .filter_map(|entry| there.locate(&there.root, entry.path()).ok())
            .collect()
    }
}

pub fn of_numbers(sides: [&Side; 2], changes: [&Changes; 2]) -> Result<Vec<ForecastConflict>> {
    let added = changes.map(|changes| Vec::from_iter(changes.added()));
    let [own, mut theirs] = added.each_ref().map(|paths| {
        let numbered = paths.iter().filter_map(|path| Some((Numbered::of(path)?, path)));
        HashMap::<_, _>::from_iter(numbered.map(|(it, path)| ((it.path.parent(), it.number), (it, path))))
    });
    let mut found = Vec::new();
    for (key, (numbered, path)) in own {
        // A file that both have added is one and the same step.
        let Some((_, other)) =
            theirs.remove(&key).filter(|(_, other)| !added[0].contains(other) && !added[1].contains(path))
        else {
            continue;
        };
        if numbered.is_in_a_series(sides.iter().find_map(|side| side.project.as_ref()?.repo().ok())) {
            let view = |side: &Side, path: &RepoPath| -> Result<SideView> {
                Ok(SideView { lines: vec![path.to_string()], ..SideView::of(side, path, Vec::new())?.0 })
            };
            let (name, sides) = (Some(numbered.number.to_owned()), [view(sides[0], path)?, view(sides[1], other)?]);
            found.push(ForecastConflict { path: path.clone(), line: 1, kind: ForecastKind::Number, name, sides });
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(found)
}

/// `known` are the conflicts that git finds. In those files someone has to look anyway.
pub fn of_names(
    trial: &Trial,
    sides: [&Side; 2],
    changes: [&Changes; 2],
    known: &[ForecastConflict],
) -> Result<Vec<ForecastConflict>> {
    let mut found = Vec::new();
    for (place, (name, own)) in &changes[0].defined {
        let path = RepoPath::from(&own.path);
        let Some((_, theirs)) = changes[1].defined.get(place).filter(|_| known.iter().all(|it| it.path != path)) else {
            continue;
        };
        // Git makes one of the same lines in the same place.
        let is_twice = || {
            let tree = trial.merge(&sides[0].commit(trial)?, &sides[1].commit(trial)?)?.tree;
            let merged = trial.read(&tree, &path)?.unwrap_or_default();
            let count = |text: &[u8]| {
                text.lines().filter(|line| [&own.text, &theirs.text].iter().any(|it| it.as_bytes() == *line)).count()
            };
            let alone = trial.read(&sides[0].commit(trial)?, &path)?.unwrap_or_default();
            Ok(count(&merged) > count(&alone))
        };
        let question = format!("twice {place} {} {}", sides[0].key, sides[1].key);
        if path != RepoPath::from(&theirs.path) || trial.remembered(&question, is_twice)? {
            let view = |side: &Side, it: &Mention| {
                SideView::of(side, &(&it.path).into(), vec![it.text.clone()]).map(|(view, _)| view)
            };
            let sides = [view(sides[0], own)?, view(sides[1], theirs)?];
            found.push(ForecastConflict {
                path,
                line: own.line,
                kind: ForecastKind::Defined,
                name: Some(name.clone()),
                sides,
            });
        }
    }
    Ok(found)
}
