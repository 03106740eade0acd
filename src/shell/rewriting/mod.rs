//! The rules by which a program rewrites a file, read from its text: `sed`, `ed`, `perl`, `re.sub` and `String.replace`.

mod code;
mod dialect;
mod literals;
pub(super) mod perl;
pub(super) mod sed;

use std::{cell::OnceCell, ops::Range, rc::Rc};

use bstr::ByteSlice;
pub use code::rules_in;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::base::limits;

/// Compiled, and in bytes. A pattern that needs more matches nothing.
const LARGEST_REGEX: usize = 1 << 20;

/// What a program does to the file that it rewrites.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Expression {
    pub passes: Vec<Pass>,
    /// The program's text, if it does more than the passes say.
    pub unread: Option<String>,
}

/// One run through the file. Its line numbers are those of the file as the pass finds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub unit: Unit,
    pub rules: Vec<Rule>,
    /// The rules apply wherever they match. Otherwise they may be meant for some of those places, or for another file.
    pub is_exact: bool,
}

/// What a rule is shown at a time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Line,
    LineWithEnding,
    File,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// A line has to be among all of these.
    pub lines: Vec<Lines>,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lines {
    pub from: Address,
    pub to: Option<Address>,
    pub is_negated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Address {
    Number(usize),
    Last,
    /// So many lines after the start of the range.
    Further(usize),
    Matching(Search),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// `with` is a template of the `regex` crate, unless the search is for plain text.
    Replace {
        search: Search,
        with: String,
        is_global: bool,
    },
    Delete,
    PutBefore(String),
    PutAfter(String),
    /// The text takes the place of the line, or of the whole range.
    Become(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pattern: String,
    is_regex: bool,
    /// One command can rewrite thousands of files.
    #[serde(skip)]
    compiled: Rc<OnceCell<Option<Regex>>>,
}

impl Expression {
    pub fn unread(text: String) -> Self {
        Self { passes: Vec::new(), unread: Some(text) }
    }

    /// `next` goes on from what this one leaves.
    pub fn then(&mut self, next: &Expression) {
        self.passes.extend(next.passes.iter().cloned());
        if let Some(text) = &next.unread {
            *self.unread.get_or_insert_default() += &format!("{text}\n");
        }
    }

    /// About as many bytes as its text had.
    pub(super) fn size(&self) -> usize {
        let size = |rule: &Rule| match &rule.change {
            Change::Replace { search, with, .. } => search.pattern.len() + with.len(),
            Change::PutBefore(text) | Change::PutAfter(text) | Change::Become(text) => text.len(),
            Change::Delete => 1,
        };
        self.passes.iter().flat_map(|pass| &pass.rules).map(size).sum::<usize>()
            + self.unread.as_ref().map_or(0, String::len)
    }
}

impl Search {
    fn text(text: &str) -> Self {
        Self { pattern: text.to_owned(), is_regex: false, compiled: Rc::default() }
    }

    /// In the syntax of the `regex` crate.
    fn regex(pattern: String) -> Self {
        Self { pattern, is_regex: true, compiled: Rc::default() }
    }

    /// The first match at or after `from`, with what `template` makes of it.
    pub fn replacement_at(&self, text: &[u8], from: usize, template: &str) -> Option<(Range<usize>, Vec<u8>)> {
        if !self.is_regex {
            let start = from + text[from..].find(&self.pattern)?;
            return Some((start..start + self.pattern.len(), template.into()));
        }
        let compile = || {
            RegexBuilder::new(&self.pattern).unicode(!self.pattern.is_ascii()).size_limit(LARGEST_REGEX).build().ok()
        };
        let groups = self.compiled.get_or_init(compile).as_ref()?.captures_at(text, from)?;
        let (whole, mut replacement) = (groups.get_match(), Vec::new());
        if whole.len() * template.matches('$').count() > limits::FILE_BY_LINE {
            return None;
        }
        groups.expand(template.as_bytes(), &mut replacement);
        let ahead = groups.name(dialect::AHEAD).filter(|ahead| ahead.end() == whole.end());
        Some((whole.start()..ahead.map_or(whole.end(), |ahead| ahead.start()), replacement))
    }
}

impl PartialEq for Search {
    fn eq(&self, other: &Self) -> bool {
        (&self.pattern, self.is_regex) == (&other.pattern, other.is_regex)
    }
}

/// Takes the text up to an `end` that is not escaped, and that end. Nothing if there is none.
fn until<'t>(rest: &mut &'t str, end: char) -> Option<&'t str> {
    let mut is_escaped = false;
    let at = rest.find(|c| {
        let is_end = c == end && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    })?;
    let text = &rest[..at];
    *rest = &rest[at + end.len_utf8()..];
    Some(text)
}

/// Takes the characters at the start that are wanted.
fn leading<'t>(rest: &mut &'t str, is_wanted: impl Fn(char) -> bool) -> &'t str {
    let (taken, left) = rest.split_at(rest.find(|c| !is_wanted(c)).unwrap_or(rest.len()));
    *rest = left;
    taken
}

fn next_char(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

/// Takes `start`, if the text begins with it.
fn skip(rest: &mut &str, start: &str) -> bool {
    rest.strip_prefix(start).map(|left| *rest = left).is_some()
}
