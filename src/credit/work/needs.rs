//! The lines of other edits that the chosen ones cannot do without: an import, or the heading above them.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::file::Work;
use crate::{
    symbols::{self, Outline},
    weave::{EditId, words},
};

/// A file as it is, and its uncommitted lines.
struct Text<'a> {
    lines: Vec<&'a [u8]>,
    own: BTreeSet<usize>,
    others: BTreeMap<usize, EditId>,
}

impl Work {
    /// Each by its number from 0, with the edit that wrote it.
    pub fn needed_by(&self, chosen: &BTreeSet<EditId>) -> BTreeMap<usize, EditId> {
        let is_markdown =
            self.path.as_path().extension().is_some_and(|it| it == "md" || it == "mdx" || it == "markdown");
        let (own, others): (BTreeMap<_, _>, BTreeMap<_, _>) =
            self.added_lines().partition(|(_, edit)| chosen.contains(edit));
        if own.is_empty() || others.is_empty() || !is_markdown && !symbols::is_code(&self.path) {
            return BTreeMap::new();
        }
        let whole = self.weave.render().unwrap_or_default();
        let text = Text { lines: whole.lines().collect(), own: own.into_keys().collect(), others };
        let found =
            if is_markdown { self.headings(&text) } else { self.imports(&text, &whole, chosen).unwrap_or_default() };
        self.with_blanks(&text, found).into_iter().map(|number| (number, text.others[&number])).collect()
    }

    /// Adds the blank lines that were written with them, and that set them apart.
    fn with_blanks(&self, text: &Text, mut found: BTreeSet<usize>) -> BTreeSet<usize> {
        for number in found.clone() {
            let is_separator = |other: &usize| {
                text.others.get(other) == text.others.get(&number) && words::is_blank(text.lines[*other])
            };
            let above = Vec::from_iter((0..number).rev().take_while(is_separator));
            let below = Vec::from_iter((number + 1..text.lines.len()).take_while(is_separator));
            // Those below belong to what follows, unless the commit has that or an earlier version of it.
            let next = number + 1 + below.len();
            let leads_on = !text.others.contains_key(&next)
                || text.lines[number].starts_with(b"#")
                || self.pending.replaced_by(next).any(|old| !words::is_trivial(old) && !has_import_word(old));
            found.extend(above.into_iter().chain(below.into_iter().filter(|_| leads_on)));
        }
        found
    }

    fn headings(&self, text: &Text) -> BTreeSet<usize> {
        let level = |line: &[u8]| line.find_not_byteset("#").filter(|&marks| marks > 0 && line[marks] == b' ');
        let (mut above, mut found, mut is_code) = (Vec::<(usize, usize)>::new(), BTreeSet::new(), false);
        for (number, line) in text.lines.iter().enumerate() {
            is_code ^= line.starts_with(b"```") || line.starts_with(b"~~~");
            if let Some(level) = level(line).filter(|_| !is_code) {
                above.retain(|(outer, _)| *outer < level);
                above.push((level, number));
            }
            if text.own.contains(&number) && !words::is_blank(line) {
                found.extend(
                    above
                        .iter()
                        .rev()
                        .map(|(_, number)| *number)
                        .take_while(|it| text.others.contains_key(it) || text.own.contains(it)),
                );
            }
        }
        // A heading that was only reworded has its older self in the commit.
        found.retain(|number| {
            text.others.contains_key(number) && self.pending.replaced_by(*number).all(|old| level(old).is_none())
        });
        found
    }

    fn imports(&self, text: &Text, whole: &[u8], chosen: &BTreeSet<EditId>) -> Option<BTreeSet<usize>> {
        // Parsing is slow, and most lines of others are plainly no part of an import.
        let may_import = |number: &usize| {
            let line = text.lines[*number];
            has_import_word(line) || !words::is_trivial(line) && line.find_byteset("(=:").is_none()
        };
        text.others.keys().any(may_import).then_some(())?;
        let compose = |along: &BTreeSet<usize>| {
            symbols::outline(&self.path, &self.pending.compose_with(&|edit| chosen.contains(&edit), along).ok()??)
        };
        let (all, mut found) = (symbols::outline(&self.path, whole)?, BTreeSet::new());
        let mut present = compose(&found)?;
        for statement in &all.import_statements {
            for (name, line) in &statement.names {
                if !present.lacks(name) {
                    continue;
                }
                // First the name's own line. Then the statement around it, without the lines of names that are not needed.
                let is_spare = |number: &usize| {
                    let mut names = statement.names.iter().filter(|(_, line)| *line == number + 1).peekable();
                    names.peek().is_some()
                        && names
                            .all(|(other, _)| !present.bare_uses.contains(other) && present.times_imported(other) == 0)
                };
                let around =
                    Vec::from_iter(statement.lines.clone().map(|line| line - 1).filter(|number| !is_spare(number)));
                for lines in [vec![line - 1], around] {
                    let with = &found | &lines.into_iter().filter(|number| text.others.contains_key(number)).collect();
                    if let Some(next) = compose(&with).filter(|next| is_better(next, &present, name)) {
                        (found, present) = (with, next);
                        break;
                    }
                }
            }
        }
        Some(found)
    }
}

/// Whether it imports the name, and has neither lost nor doubled another import.
fn is_better(next: &Outline, present: &Outline, name: &str) -> bool {
    let mut earlier = present.import_statements.iter().flat_map(|statement| &statement.names);
    next.times_imported(name) > 0
        && next.errors.len() <= present.errors.len()
        && earlier.all(|(other, _)| next.times_imported(other) == present.times_imported(other))
}

fn has_import_word(line: &[u8]) -> bool {
    words::words(line).any(|word| matches!(word, b"import" | b"use"))
}
