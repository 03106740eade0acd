//! The names that a file has before and after a revert.

use crate::{
    base::{RepoPath, limits},
    credit::work::FilePlan,
    symbols::{self, Names, Outline},
};

/// The file before and after. The items that the revert leaves alone are parsed only if the
/// others do not parse by themselves, or lose a name that the file still mentions.
pub fn of(file: &FilePlan) -> (Option<Outline>, Option<Outline>) {
    let (before, after) = file.texts();
    let whole = |path: &RepoPath, text: Option<&[u8]>| symbols::outline(path, text?);
    let excerpt = |path: &RepoPath, text: Option<&[u8]>, other: Option<&[u8]>| {
        symbols::outline(path, &symbols::differing_items(text.filter(|_| symbols::is_code(path))?, other?))
            .filter(|outline| outline.errors.is_empty())
    };
    // A file that is too long to parse must not look as if it had lost all its names.
    let can_parse = after.is_none_or(|after| after.len() <= limits::PARSED);
    let Some((old, new)) = excerpt(&file.path, before, after).zip(excerpt(file.final_path(), after, before)) else {
        return (whole(&file.path, before.filter(|_| can_parse)), whole(file.final_path(), after));
    };
    let lost =
        Names::new(old.definitions.keys().filter(|name| !new.definitions.contains_key(*name)).map(String::as_str));
    if after.is_some_and(|after| lost.any_in(after)) {
        return (can_parse.then_some(old), whole(file.final_path(), after));
    }
    (Some(old), Some(new))
}
