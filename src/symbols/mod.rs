//! The names that a source file defines and uses, and whether it is broken. Pure.
//!
//! The grammars' own tag queries miss many uses, so definitions are read from the tree and every
//! other identifier counts as a use.

mod brackets;
mod damage;
mod data;
mod excerpt;
mod languages;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ops::RangeInclusive,
};

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;
pub use damage::damage;
pub use excerpt::differing_items;
use languages::Role;
pub use languages::is_code;
use tree_sitter::{Node, Parser};

use crate::base::{RepoPath, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// A local, a parameter or an import.
    File,
    Project,
}

/// Lines count from 1.
#[derive(Debug, Default)]
pub struct Outline {
    pub definitions: BTreeMap<String, (usize, Reach)>,
    /// Names of the file's own locals and parameters, which hide another file's definition.
    pub locals: BTreeSet<String>,
    /// Names that it takes from other files, and so passes on to those that import it.
    pub imports: BTreeSet<String>,
    /// The first use of each name.
    pub uses: BTreeMap<String, usize>,
    /// The names that it uses by themselves, and not as a member of something.
    pub bare_uses: BTreeSet<String>,
    /// The definitions that are inside no class or function.
    pub top_level: BTreeSet<String>,
    pub import_statements: Vec<ImportStatement>,
    /// The lines on which a parse error starts.
    pub errors: Vec<usize>,
}

#[derive(Debug)]
pub struct ImportStatement {
    pub lines: RangeInclusive<usize>,
    /// Each with its line.
    pub names: Vec<(String, usize)>,
}

/// Nothing for a language that tagout has no grammar for, or a source that is too long.
pub fn outline(path: &RepoPath, source: &[u8]) -> Option<Outline> {
    if source.len() > limits::PARSED {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&languages::of(path)?).ok()?;
    let tree = parser.parse(source, None)?;
    let mut outline = Outline::default();
    let mut cursor = tree.walk();
    // The way down to the cursor: each node's kind, and the field that it is of its parent.
    let mut trail: Vec<(&str, Option<&str>)> = Vec::new();
    loop {
        let node = cursor.node();
        trail.push((node.kind(), cursor.field_name()));
        outline.note(node, &trail, source);
        if cursor.goto_first_child() {
            continue;
        }
        trail.pop();
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(outline);
            }
            trail.pop();
        }
    }
}

impl Outline {
    fn note_import(&mut self, name: &str, line: usize) {
        if let Some(statement) = self.import_statements.last_mut() {
            statement.names.push((name.to_owned(), line));
        }
    }

    /// How many of its imports give it this name.
    pub fn times_imported(&self, name: &str) -> usize {
        self.import_statements.iter().filter(|statement| statement.names.iter().any(|(own, _)| own == name)).count()
    }

    /// Whether it uses the name, and neither defines nor imports it.
    pub fn lacks(&self, name: &str) -> bool {
        self.bare_uses.contains(name) && !self.definitions.contains_key(name) && self.times_imported(name) == 0
    }

    fn note(&mut self, node: Node, trail: &[(&str, Option<&str>)], source: &[u8]) {
        let line = node.start_position().row + 1;
        // Python's grammar takes a block with no statement in it, and Python does not.
        let is_error = node.is_error() || node.is_missing() || node.kind() == "block" && node.child_count() == 0;
        if is_error && self.errors.last() != Some(&line) {
            self.errors.push(line);
        }
        if languages::is_import(node.kind()) {
            self.import_statements
                .push(ImportStatement { lines: line..=node.end_position().row + 1, names: Vec::new() });
        }
        // Go names a package by the end of its path, unless that is a version.
        if node.kind() == "import_spec" && node.child_by_field_name("name").is_none() {
            let is_version = |part: &&[u8]| matches!(part, [b'v', b'0'..=b'9', ..]);
            let mut parts = source[node.byte_range()].rsplit(|byte| b"/.\"`".contains(byte));
            self.note_import(
                &parts.find(|part| !part.is_empty() && !is_version(part)).unwrap_or_default().to_str_lossy(),
                line,
            );
        }
        if !node.kind().contains("identifier") || node.child_count() > 0 {
            return;
        }
        let name = source[node.byte_range()].to_str_lossy();
        let role = languages::role(trail);
        if matches!(role, Role::Use | Role::Import) && !self.uses.contains_key(&*name) {
            self.uses.insert(name.to_string(), line);
        }
        if role == Role::Import {
            self.imports.insert(name.to_string());
            self.note_import(&name, line);
        }
        if role == Role::Use && languages::is_bare(trail) && !self.bare_uses.contains(&*name) {
            self.bare_uses.insert(name.to_string());
        }
        if role == Role::Definition && languages::is_top_level(trail) {
            self.top_level.insert(name.to_string());
        }
        if role == Role::Local {
            self.locals.insert(name.to_string());
        }
        if role != Role::Use && name != "_" {
            let reach = if role == Role::Definition { Reach::Project } else { Reach::File };
            let known = self.definitions.entry(name.into_owned()).or_insert((line, reach));
            if reach > known.1 {
                *known = (line, reach);
            }
        }
    }
}

fn is_between_words(byte: &u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_'
}

/// Names to look for in many texts.
pub struct Names<'a> {
    words: HashSet<&'a [u8]>,
    /// Nothing if there are too many names to build it. Any text may have one then.
    search: Option<AhoCorasick>,
}

impl<'a> Names<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let words: HashSet<&[u8]> = names.into_iter().map(str::as_bytes).collect();
        Names { search: AhoCorasick::new(&words).ok(), words }
    }

    /// Whether the text has one of them as a whole word.
    pub fn any_in(&self, text: &[u8]) -> bool {
        let Some(search) = &self.search else { return true };
        search.find_overlapping_iter(text).any(|found| {
            text[..found.start()].last().is_none_or(is_between_words)
                && text[found.end()..].first().is_none_or(is_between_words)
        })
    }

    /// Where a text that is not code has one of them. A name that is also a plain word, such as `parse`, is
    /// not looked for.
    pub fn mentions_in(&self, text: &[u8]) -> Outline {
        let is_sought = |word: &&[u8]| self.words.contains(word) && !word.iter().skip(1).all(u8::is_ascii_lowercase);
        let mut outline = Outline::default();
        for (number, line) in (1..).zip(text.lines()) {
            for word in line.split(is_between_words).filter(is_sought) {
                outline.uses.entry(word.to_str_lossy().into_owned()).or_insert(number);
            }
        }
        outline
    }
}
