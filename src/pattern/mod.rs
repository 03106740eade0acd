//! Patterns: which paths one covers, and whether two can ever cover the same path.
//!
//! Pure. Whether a request names a file, a folder or a glob depends on what exists, so
//! `context::patterns` settles that once and the answer is stored as the pattern's [`Kind`].

mod automaton;
mod glob;
mod overlap;
#[cfg(test)]
mod tests;

use std::{fmt, sync::OnceLock};

use automaton::Automaton;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::base::{Code, Error, RepoPath, Result, limits, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A plain path that is a file, or is named like one. It covers what is below it too, but a
    /// wildcard is not taken to reach in there: `a.rs` and `**/*.ts` do not overlap in `a.rs/x.ts`.
    File,
    /// A plain path and everything below it.
    Tree,
    Glob,
    /// A path with brackets that does not exist yet: both the plain path and the glob.
    Either,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Case {
    #[default]
    Sensitive,
    Insensitive,
}

/// The automaton is built once, for the [`Case`] that is first asked for. That is enough, because
/// a repository uses only one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pattern {
    kind: Kind,
    #[serde(with = "crate::base::path::text_or_bytes")]
    text: Vec<u8>,
    #[serde(skip)]
    automaton: OnceLock<Automaton>,
}

impl Pattern {
    /// `text` is relative to the worktree's root and has no `.`, `..` or doubled slash.
    pub fn new(kind: Kind, text: impl Into<Vec<u8>>) -> Result<Self> {
        let pattern = Self::stored(kind, text.into());
        if matches!(kind, Kind::Glob | Kind::Either) {
            let shown = text::quote(&pattern.text.to_str_lossy());
            let parts = glob::parse(&pattern.text).map_err(|why| {
                let hint = "Globs use *, ?, **, [a-z], [!a] and {a,b}. Put a backslash before one to mean the character itself.";
                Error::new(Code::InvalidPattern, format!("the pattern {shown} {why}"), hint)
            })?;
            let states =
                Automaton::of_glob(&parts, Case::Sensitive).len().saturating_sub(pattern.folder().as_bytes().len());
            if states > limits::AUTOMATON {
                let message = format!(
                    "the pattern {shown} needs {states} automaton states, and the limit is {}",
                    limits::AUTOMATON
                );
                return Err(Error::new(Code::LimitExceeded, message, "Split it into several simpler patterns."));
            }
        }
        Ok(pattern)
    }

    /// For a pattern that [`Pattern::new`] accepted earlier.
    pub fn stored(kind: Kind, text: Vec<u8>) -> Self {
        Self { kind, text, automaton: OnceLock::new() }
    }

    pub fn file(path: &RepoPath) -> Self {
        Self::stored(Kind::File, path.as_bytes().to_vec())
    }

    pub fn tree(path: &RepoPath) -> Self {
        if path.is_root() { Self::everything() } else { Self::stored(Kind::Tree, path.as_bytes().to_vec()) }
    }

    pub fn everything() -> Self {
        Self::stored(Kind::Glob, b"**".to_vec())
    }

    fn is_everything(&self) -> bool {
        self.kind == Kind::Glob && self.text == b"**"
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.text
    }

    /// The path, if the pattern has no wildcards.
    pub fn plain_path(&self) -> Option<RepoPath> {
        matches!(self.kind, Kind::File | Kind::Tree).then(|| RepoPath::new(&self.text[..]))
    }

    /// The deepest path that everything this pattern covers is at or below.
    pub fn folder(&self) -> RepoPath {
        self.plain_path().unwrap_or_else(|| RepoPath::new(glob::plain_start(&self.text)))
    }

    pub fn matches(&self, path: &RepoPath, case: Case) -> bool {
        if self.is_everything() && !path.is_root() {
            return true;
        }
        match self.plain_path() {
            Some(own) => fold(path, case).is_within(&fold(&own, case)),
            None => self.automaton(case).accepts(path.as_bytes(), case),
        }
    }

    /// A path that both patterns cover and none of `except` does, if there can be one.
    pub fn overlap(&self, other: &Pattern, except: &[&Pattern], case: Case) -> Option<RepoPath> {
        let (own, theirs) = (fold(&self.folder(), case), fold(&other.folder(), case));
        if !own.is_within(&theirs) && !theirs.is_within(&own) {
            return None;
        }
        let free = |path: &RepoPath| !except.iter().any(|pattern| pattern.matches(path, case));
        let named_below = |file: &RepoPath, folder: &RepoPath| folder.is_within(file);
        for (file, file_folder, rest, rest_folder) in [(self, &own, other, &theirs), (other, &theirs, self, &own)] {
            if file.kind == Kind::File {
                let path = file.folder();
                if rest.matches(&path, case) {
                    return Some(path).filter(free);
                }
                if named_below(file_folder, rest_folder) {
                    return Pattern::tree(&path).overlap(rest, except, case);
                }
                if rest.kind != Kind::File {
                    return None;
                }
            }
        }
        if self.automaton(case).plainly_differs_from(other.automaton(case)) {
            return None;
        }
        let except: Vec<Automaton> = except.iter().map(|pattern| pattern.build(case, true)).collect();
        overlap::common_path(self.automaton(case), other.automaton(case), &except, case).map(RepoPath::new)
    }

    /// Whether this pattern covers every path that `other` does.
    pub fn covers(&self, other: &Pattern, case: Case) -> bool {
        let is_apart = || self.kind == Kind::Glob && self.automaton(case).plainly_differs_from(other.automaton(case));
        self.is_everything()
            || self == other
            || self.kind == Kind::Tree && other.folder().is_within(&self.folder())
            || !is_apart() && other.overlap(other, &[self], case).is_none()
    }

    fn automaton(&self, case: Case) -> &Automaton {
        self.automaton.get_or_init(|| self.build(case, self.kind == Kind::Tree || !looks_like_file(&self.text)))
    }

    fn build(&self, case: Case, with_below: bool) -> Automaton {
        // A stored glob parsed once; if it no longer does, its text still names one path.
        let parts = match self.kind {
            Kind::Glob | Kind::Either => glob::parse(&self.text).ok(),
            Kind::File | Kind::Tree => None,
        };
        let plain = || glob::plain(&self.text, with_below);
        match (self.kind, parts) {
            (Kind::Either, Some(parts)) => Automaton::of_glob(&[glob::Part::Either(vec![plain(), parts])], case),
            (_, Some(parts)) => Automaton::of_glob(&parts, case),
            (_, None) => Automaton::of_glob(&plain(), case),
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.text == other.text
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::one_line(&self.text.to_str_lossy()))
    }
}

pub fn has_wildcards(text: &[u8]) -> bool {
    text.iter().any(|byte| b"*?[{".contains(byte))
}

/// Makes a plain path safe to put in front of a glob.
pub fn escape(path: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(path.len());
    for &byte in path {
        if b"*?[]{}\\".contains(&byte) {
            escaped.push(b'\\');
        }
        escaped.push(byte);
    }
    escaped
}

/// Whether the last part of a path has an extension.
pub fn looks_like_file(path: &[u8]) -> bool {
    let name = path.rsplit_str("/").next().unwrap_or(path);
    name.rfind_byte(b'.').is_some_and(|dot| dot > 0 && dot + 1 < name.len())
}

/// The spelling of a path that is equal for all spellings that `case` takes as one.
pub fn fold(path: &RepoPath, case: Case) -> RepoPath {
    match case {
        Case::Sensitive => path.clone(),
        Case::Insensitive => RepoPath::new(glob::encode(glob::units(path.as_bytes()).map(glob::lower))),
    }
}
