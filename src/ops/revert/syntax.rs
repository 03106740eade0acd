//! Whether a file still parses after a revert.

use bstr::ByteSlice;

use super::{RevertConflict, dangling::text, plan::FilePlan};
use crate::{
    base::{RepoPath, in_parallel, limits},
    symbols::{self, Names, Outline},
    weave::{self},
};

/// A file's outline before a revert, and after it.
pub type Outlines = (Option<Outline>, Option<Outline>);

/// Gives each file that the revert would break a conflict, and returns the outlines of all.
pub fn check(files: &mut [FilePlan]) -> Vec<Outlines> {
    let found = in_parallel(files, outlines);
    for (file, (before, after)) in files.iter_mut().zip(&found) {
        let Some((old, new)) = text(&file.before).or(file.before.is_none().then_some(b"")).zip(text(&file.after))
        else {
            continue;
        };
        let was_sound = before.as_ref().is_some_and(|before| before.first_error.is_none());
        let broken = if markers(new).count() > markers(old).count() {
            markers(new)
                .next()
                .map(|line| (line, "git's conflict markers would return, since this work settled a merge"))
        } else {
            after
                .as_ref()
                .and_then(|after| after.first_error)
                .filter(|_| was_sound)
                .map(|line| (line, "it would no longer parse"))
        };
        if let Some((line, why)) = broken {
            file.conflicts.push(RevertConflict::of_syntax(file.final_path(), new, line, why));
        }
    }
    found
}

/// The lines that open a conflict, from 1.
fn markers(text: &[u8]) -> impl Iterator<Item = usize> {
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.starts_with(b"<") && weave::is_conflict_marker(line))
        .map(|(number, _)| number)
}

/// The file before and after. The items that the revert leaves alone are parsed only if the
/// others do not parse by themselves, or lose a name that the file still mentions.
fn outlines(file: &FilePlan) -> Outlines {
    let (before, after) = (text(&file.before), text(&file.after));
    let whole = |path: &RepoPath, text: Option<&[u8]>| symbols::outline(path, text?);
    let excerpt = |path: &RepoPath, text: Option<&[u8]>, other: Option<&[u8]>| {
        symbols::outline(path, &symbols::differing_items(text.filter(|_| symbols::is_code(path))?, other?))
            .filter(|outline| outline.first_error.is_none())
    };
    // A file that is too long to parse must not look as if it had lost all its names.
    let can_parse = after.is_none_or(|after| after.len() <= limits::PARSED);
    let Some((old, new)) = excerpt(file.path(), before, after).zip(excerpt(file.final_path(), after, before)) else {
        return (whole(file.path(), before.filter(|_| can_parse)), whole(file.final_path(), after));
    };
    let lost =
        Names::new(old.definitions.keys().filter(|name| !new.definitions.contains_key(*name)).map(String::as_str));
    if after.is_some_and(|after| lost.any_in(after)) {
        // An error outside the excerpt was there before.
        return (
            can_parse.then_some(old),
            whole(file.final_path(), after).map(|new| Outline { first_error: None, ..new }),
        );
    }
    (Some(old), Some(new))
}
