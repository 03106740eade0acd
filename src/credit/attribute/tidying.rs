//! What a formatter makes of an agent's fresh lines is still that agent's: the same words, with the same operators.

use std::{collections::HashSet, ops::Range};

use super::{
    formatting::is_import,
    hunks::{Hunks, Line, lines_of},
    spelling,
};
use crate::weave::{diff::Span, reformat, words};

/// How many new lines are tried as the start of each old one, and how many lines one statement may have.
const TRIES: usize = 16;
const LONGEST_GROUP: usize = 400;

/// What is known to have run.
#[derive(Clone, Copy, PartialEq)]
pub enum Tidier {
    /// The client's own, right after the agent's edit.
    AfterEdit,
    /// Someone else's formatter, or their git hooks.
    Formatter,
    /// It may be a person. An editor sorts imports when it saves, so only those count.
    Unknown,
}

/// The lines that the agent has just written, or beside which it has deleted some.
pub fn lines_of_edit(old: &[u8], new: &[u8]) -> HashSet<Vec<u8>> {
    let hunks = Hunks::new(old, new);
    let around = |span: &Span| match span.new.len() {
        0 => span.new.start.saturating_sub(1)..hunks.new.len().min(span.new.end + 1),
        _ => span.new.clone(),
    };
    let lines = hunks.spans.iter().flat_map(|span| &hunks.new[around(span)]);
    lines.filter(|text| !words::is_trivial(text)).map(|text| text.to_vec()).collect()
}

pub fn lines(hunks: &Hunks, own: &HashSet<Vec<u8>>, tidier: Tidier) -> Vec<Line> {
    let (runs, is_near) = (runs(hunks), paragraphs_with(&hunks.old, own));
    let respelled = hunks.changed().filter(|_| tidier != Tidier::Unknown);
    let respelled = Vec::from_iter(respelled.map(|line| (line, spelling::plain(hunks.text(line)))));
    let mut plain = hunks.clone();
    for (line, text) in &respelled {
        match *line {
            Line::Removed(index) => plain.old[index] = text,
            Line::Added(index) => plain.new[index] = text,
        }
    }
    let depths = [&hunks.old, &hunks.new].map(|lines| spelling::depths(lines));
    let mut found: HashSet<Line> = HashSet::new();
    for group in groups(&plain, &runs) {
        let (old, new) = (&hunks.old[group.old.clone()], &hunks.new[group.new.clone()]);
        if depths[0][group.old.start] != depths[1][group.new.start] || spelling::changes_a_string(old, new) {
            continue;
        }
        let is_padding = || is_respaced(&plain.old[group.old.clone()], &plain.new[group.new.clone()]);
        let mut telling = old.iter().filter(|text| !words::is_trivial(text));
        let is_taken = match tidier {
            Tidier::AfterEdit => telling.any(|text| own.contains(*text)) || is_near[group.old.start] && is_padding(),
            Tidier::Unknown if !is_import(old[0]) => false,
            _ => telling.all(|text| own.contains(*text)) && !keeps_its_owner(hunks, &runs, &group),
        };
        found.extend(lines_of(&group).filter(|_| is_taken));
    }
    // Blank lines, closing brackets and the ruler of a table go along.
    for run in runs.iter().filter(|_| tidier == Tidier::AfterEdit) {
        let rest = Vec::from_iter(lines_of(run).filter(|line| !found.contains(line)));
        let signs = |is_added: bool| {
            let texts =
                rest.iter().filter(|line| matches!(line, Line::Added(_)) == is_added).map(|line| hunks.text(*line));
            Vec::from_iter(texts.flat_map(tokens).filter(|token| !matches!(*token, b"," | b";")))
        };
        let beside = run.old.start.saturating_sub(1)..hunks.old.len().min(run.old.end + 1);
        let is_wordless = rest.iter().all(|line| words::is_trivial(hunks.text(*line)));
        if is_wordless && is_near[beside].contains(&true) && signs(false) == signs(true) {
            found.extend(rest);
        }
    }
    hunks.changed().filter(|line| found.contains(line)).collect()
}

/// Whether the change moves nothing but white space, and no line into another block.
pub fn only_respaces(old: &[u8], new: &[u8]) -> bool {
    let hunks = Hunks::new(old, new);
    let blocks = |lines: &[&[u8]]| {
        let filled = Vec::from_iter(lines.iter().copied().filter(|text| !words::is_blank(text)));
        (filled.len(), words::parents(filled.into_iter().enumerate()))
    };
    if hunks.spans.is_empty() || !is_respaced(&hunks.old, &hunks.new) {
        return false;
    }
    let (before, after) = (blocks(&hunks.old), blocks(&hunks.new));
    before.0 != after.0 || before == after
}

fn is_respaced(old: &[&[u8]], new: &[&[u8]]) -> bool {
    old.iter().flat_map(|text| tokens(text)).eq(new.iter().flat_map(|text| tokens(text)))
}

/// The ruler of a table grows with its column, so its dashes count as one.
fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let (mut tokens, is_ruler) = (Vec::from_iter(words::tokens(text)), words::is_trivial(text));
    tokens.dedup_by(|a, b| is_ruler && a == b && *a == b"-");
    tokens
}

/// The weave sees a new layout in the same place by itself, and a line that has only moved.
fn keeps_its_owner(hunks: &Hunks, runs: &[Span], group: &Span) -> bool {
    let is_in_place = runs.iter().any(|run| run.old.contains(&group.old.start) && run.new.contains(&group.new.start));
    let regrouped: usize = reformat::groups(&hunks.old, &hunks.new, group).iter().map(|found| found.old.len()).sum();
    hunks.old[group.old.clone()] == hunks.new[group.new.clone()] || is_in_place && regrouped == group.old.len()
}

/// For each line, whether one of `own` is in the same run of lines that are not blank.
fn paragraphs_with(lines: &[&[u8]], own: &HashSet<Vec<u8>>) -> Vec<bool> {
    let paragraphs = lines.chunk_by(|a, b| words::is_blank(a) == words::is_blank(b));
    paragraphs.flat_map(|lines| vec![lines.iter().any(|text| own.contains(*text)); lines.len()]).collect()
}

/// The changes. A diff matches stray braces in the middle of what was one.
fn runs(hunks: &Hunks) -> Vec<Span> {
    let is_one = |a: &Span, b: &Span| hunks.old[a.old.end..b.old.start].iter().all(|text| words::is_trivial(text));
    let whole = |spans: &[Span]| {
        let (first, last) = (&spans[0], &spans[spans.len() - 1]);
        Span { old: first.old.start..last.old.end, new: first.new.start..last.new.end }
    };
    hunks.spans.chunk_by(is_one).map(whole).collect()
}

/// The smallest groups of old and new lines that say the same. Only imports may have changed their place.
fn groups(hunks: &Hunks, runs: &[Span]) -> Vec<Span> {
    let starts = |run: &Span| {
        let end = run.new.end;
        run.new.clone().filter(|&index| !words::is_trivial(hunks.new[index])).map(move |index| index..end)
    };
    let mut imports = Vec::from_iter(runs.iter().flat_map(starts).filter(|new| is_import(hunks.new[new.start])));
    imports.truncate(LONGEST_GROUP);
    let (mut groups, mut is_used): (Vec<Span>, _) = (Vec::new(), vec![false; hunks.new.len()]);
    for run in runs {
        let (mut rest, mut done) = (run.clone(), run.old.start);
        for at in run.old.clone().filter(|&index| !words::is_trivial(hunks.old[index])) {
            let elsewhere = imports.iter().filter(|_| is_import(hunks.old[at])).cloned();
            let mut places = starts(&rest).take(TRIES).chain(elsewhere).filter(|new| at >= done && !is_used[new.start]);
            let Some(mut group) = places.find_map(|new| grow(hunks, at..run.old.end, new)) else { continue };
            if group.new.start < rest.new.end && !is_import(hunks.old[at]) {
                rest.new.start = group.new.end;
            }
            // A line such as `{` goes with what it opens.
            while group.old.start > done && is_sign(hunks.old[group.old.start - 1]) {
                group.old.start -= 1;
            }
            while group.new.start > run.new.start
                && !is_used[group.new.start - 1]
                && is_sign(hunks.new[group.new.start - 1])
            {
                group.new.start -= 1;
            }
            done = group.old.end;
            is_used[group.new.clone()].fill(true);
            groups.push(group);
        }
    }
    groups
}

fn is_sign(text: &[u8]) -> bool {
    words::is_trivial(text) && !words::is_blank(text)
}

/// The shortest starts of two ranges of lines that say the same.
fn grow(hunks: &Hunks, old: Range<usize>, new: Range<usize>) -> Option<Span> {
    let is_sorted = is_import(hunks.old[old.start]);
    let mut sides = [(&hunks.old, old), (&hunks.new, new)].map(|(lines, range)| Side {
        lines,
        end: range.start,
        range,
        words: Vec::new(),
    });
    for _ in 0..LONGEST_GROUP {
        sides[usize::from(sides[1].words.len() < sides[0].words.len())].take_line()?;
        let [old, new] = &mut sides;
        if !is_sorted && old.words.iter().zip(&new.words).any(|(a, b)| a != b) {
            return None;
        }
        if old.words.len() == new.words.len() {
            if is_sorted && old.imported() != new.imported() {
                return None;
            }
            let is_rewrapped = old.taken().len() != new.taken().len();
            if old.operators(is_rewrapped) == new.operators(is_rewrapped) {
                return Some(Span { old: old.range.start..old.end, new: new.range.start..new.end });
            }
        }
    }
    None
}

struct Side<'a> {
    lines: &'a Vec<&'a [u8]>,
    range: Range<usize>,
    /// The lines before this one have been taken.
    end: usize,
    words: Vec<&'a [u8]>,
}

impl Side<'_> {
    /// With the lines of signs that follow it.
    fn take_line(&mut self) -> Option<()> {
        let rest = &self.lines[self.end..self.range.end];
        self.words.extend(words::words(rest.first()?));
        self.end += 1 + rest[1..].iter().take_while(|text| is_sign(text)).count();
        Some(())
    }

    fn taken(&self) -> &[&[u8]] {
        &self.lines[self.range.start..self.end]
    }

    /// The parts of an import, whose order is free. The words within a part have theirs.
    fn imported(&self) -> Vec<Vec<&[u8]>> {
        let tokens = Vec::from_iter(self.taken().iter().flat_map(|text| words::tokens(text)));
        let parts = tokens.split(|token| *token == b"import" || b",{}()".contains(&token[0]));
        let mut parts =
            Vec::from_iter(parts.map(|part| part.iter().copied().filter(|it| words::is_word(it)).collect()));
        parts.retain(|part: &Vec<_>| !part.is_empty());
        parts.sort();
        parts
    }

    /// With how many brackets stay open. A wrapped union gets a `|` ahead of its first member.
    fn operators(&self, is_rewrapped: bool) -> (Vec<&[u8]>, i64) {
        let mut found = Vec::new();
        for text in self.taken() {
            let is_free = |token: &[u8]| {
                words::is_word(token) || b",;(){}'\"`\\".contains(&token[0]) || is_rewrapped && token == b"|"
            };
            found.extend(tokens(text).into_iter().filter(|token| !is_free(token)));
        }
        (found, self.taken().iter().map(|text| words::balance(text)).sum())
    }
}
