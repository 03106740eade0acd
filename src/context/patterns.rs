//! Settling what a request's text means, once, by what exists in the worktree now.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use bstr::ByteSlice;

use super::Call;
use crate::{
    base::{Code, Error, RepoPath, Result, limits, text::quote},
    git::Repo,
    ledger, pattern,
    pattern::{Kind, Pattern},
};

/// The patterns of a request, without repeats.
pub fn resolve_all(call: &Call, texts: &[OsString]) -> Result<Vec<Pattern>> {
    if texts.len() > limits::PATTERNS_PER_REQUEST {
        let message =
            format!("the request has {} patterns, and the limit is {}", texts.len(), limits::PATTERNS_PER_REQUEST);
        return Err(Error::new(Code::LimitExceeded, message, "Name folders or globs instead of single files."));
    }
    let mut seen = HashSet::new();
    let mut patterns = texts.iter().map(|text| resolve(call, text)).collect::<Result<Vec<_>>>()?;
    patterns.retain(|pattern| seen.insert(pattern.as_bytes().to_vec()));
    Ok(patterns)
}

/// As [`resolve_all`], for a request that needs at least one.
pub fn resolve_some(call: &Call, texts: &[OsString]) -> Result<Vec<Pattern>> {
    if texts.is_empty() {
        return Err(Error::invalid("no pattern was given", "Name a file, a folder or a glob such as src/**/*.rs."));
    }
    resolve_all(call, texts)
}

pub fn resolve(call: &Call, text: &OsStr) -> Result<Pattern> {
    let repo = call.project.repo()?;
    let bytes = text.as_bytes();
    let invalid = |why: &str, hint: &str| {
        Error::new(Code::InvalidPattern, format!("the pattern {} {why}", quote(&bytes.to_str_lossy())), hint)
    };
    if bytes.len() > limits::PATTERN {
        let message = format!("a pattern has {} bytes, and the limit is {}", bytes.len(), limits::PATTERN);
        return Err(Error::new(Code::LimitExceeded, message, "Split it into several patterns."));
    }
    if bytes.trim().is_empty() || bytes.contains(&0) {
        return Err(invalid("names no path", "Name a file, a folder or a glob such as src/**/*.rs."));
    }
    let names: Vec<&[u8]> = bytes.split_str("/").collect();
    let exists =
        |count: usize| call.folder.join(OsStr::from_bytes(&names[..count].join(&b'/'))).symlink_metadata().is_ok();
    // What exists is literal, whatever it looks like.
    let plain =
        (0..names.len()).take_while(|&index| !pattern::has_wildcards(names[index]) || exists(index + 1)).count();
    if plain == names.len() {
        let path = repo.locate(&call.folder, Path::new(text))?;
        let is_file = match repo.absolute(&path).metadata() {
            Ok(found) if found.is_dir() => {
                return Ok(Pattern::tree(&repo.locate(&call.folder, &Path::new(text).join("x/.."))?));
            }
            Ok(_) => true,
            Err(_) => !bytes.ends_with(b"/") && pattern::looks_like_file(path.as_bytes()),
        };
        return Ok(if is_file { Pattern::file(&path) } else { Pattern::tree(&path) });
    }
    // The last name is never read, so that a link at the end of the plain part is followed too.
    let start = [&names[..plain], &[b"x"]].concat().join(&b'/');
    let start = repo.locate(&call.folder, Path::new(OsStr::from_bytes(&start))).map_err(|error| Error {
        message: format!("{} is outside the repository's files", quote(&bytes.to_str_lossy())),
        ..error
    })?;
    let folder = &start.as_bytes()[..start.as_bytes().len() - 1];
    let rest: Vec<&[u8]> = names[plain..].iter().copied().filter(|name| !matches!(*name, b"" | b".")).collect();
    if rest.contains(&&b".."[..]) {
        return Err(invalid("has .. after a wildcard", "Write the path without it."));
    }
    let rest = repo.spelling(&rest.join(&b'/'));
    let below: &[u8] = if bytes.ends_with(b"/") && !rest.ends_with(b"**") { b"/**" } else { b"" };
    let glob = [&pattern::escape(folder), &rest[..], below].concat();
    let is_ambiguous = rest.contains(&b'[') && rest.find_byteset(b"*?").is_none();
    let found = if !is_ambiguous {
        Pattern::new(Kind::Glob, glob)?
    } else if pattern::has_wildcards(folder) {
        // A folder that exists is literal, and would otherwise be read both ways too.
        Pattern::new(Kind::Either, [folder, &rest].concat())?
    } else {
        Pattern::new(Kind::Either, glob.strip_suffix(below).unwrap_or(&glob))?
    };
    match found.overlap(&found, &[], repo.case) {
        Some(_) => Ok(found),
        None => Err(invalid("can match no path", "Check it for an empty name, or for . or .. inside braces.")),
    }
}

/// A word of advice on a pattern that probably covers less than its author meant.
pub fn narrow_glob_note(call: &Call, pattern: &Pattern) -> Option<String> {
    let text = pattern.as_bytes();
    if pattern.kind() != Kind::Glob || !text.starts_with(b"*.") || text.contains(&b'/') {
        return None;
    }
    let repo = call.project.repo().ok()?;
    let at_top = std::fs::read_dir(&repo.root)
        .ok()?
        .flatten()
        .any(|entry| pattern.matches(&RepoPath::new(entry.file_name().as_bytes()), repo.case));
    (!at_top).then(|| {
        format!(
            "{pattern} covers only the top folder, and nothing there matches it. For every folder, use **/{pattern}."
        )
    })
}

/// For a request that found nothing to do: a note for each plain path that may be mistyped.
pub fn missing(repo: &Repo, patterns: &[Pattern]) -> Vec<String> {
    let paths = patterns.iter().filter_map(Pattern::plain_path);
    paths
        .filter(|path| repo.absolute(path).symlink_metadata().is_err())
        .map(|path| format!("{path} does not exist."))
        .collect()
}

/// A pattern that matches no file that is here, or that an edit has had, is a mistake.
pub fn check_matching(repo: &Repo, patterns: &[Pattern]) -> Result<()> {
    let is_there =
        |pattern: &Pattern| pattern.plain_path().is_some_and(|path| repo.absolute(&path).symlink_metadata().is_ok());
    for pattern in patterns.iter().filter(|pattern| !is_there(pattern)) {
        let matches = |path: &RepoPath| pattern.matches(path, repo.case);
        let known = ledger::read(repo, ledger::search::all_paths)?.unwrap_or_default();
        if !known.iter().any(matches) && !repo.all_paths()?.iter().any(matches) {
            let hint = "Check the path. Lines are given apart from it, as in `tagout revert AGENT FILE -L 10,20`.";
            return Err(Error::new(Code::NotFound, format!("{pattern} matches no file"), hint));
        }
    }
    Ok(())
}
