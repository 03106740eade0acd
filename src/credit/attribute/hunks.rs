//! The lines that differ between two versions of a file.

use std::{
    collections::HashMap,
    ops::{Index, IndexMut},
};

use bstr::ByteSlice;

use crate::{
    ledger::Proof,
    weave::{diff::Span, place, words, words::Bag},
};

#[derive(Clone)]
pub struct Hunks<'a> {
    /// Without their endings, as the weave compares them.
    pub old: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
    pub spans: Vec<Span>,
    /// The old version and the new.
    pub contents: [&'a [u8]; 2],
}

/// A line by its number in the old version, or in the new.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Line {
    Removed(usize),
    Added(usize),
}

pub fn lines_of(span: &Span) -> impl Iterator<Item = Line> + use<> {
    span.old.clone().map(Line::Removed).chain(span.new.clone().map(Line::Added))
}

impl<'a> Hunks<'a> {
    pub fn new(old_content: &'a [u8], new_content: &'a [u8]) -> Self {
        let old: Vec<&[u8]> = old_content.lines().collect();
        let new: Vec<&[u8]> = new_content.lines().collect();
        Self { spans: place::spans(&old, &new), old, new, contents: [old_content, new_content] }
    }

    pub fn changed(&self) -> impl Iterator<Item = Line> {
        self.spans.iter().flat_map(lines_of)
    }

    pub fn text(&self, line: Line) -> &'a [u8] {
        match line {
            Line::Removed(index) => self.old[index],
            Line::Added(index) => self.new[index],
        }
    }

    pub fn removed_texts(&self) -> impl Iterator<Item = &'a [u8]> {
        self.spans.iter().flat_map(|span| self.old[span.old.clone()].iter().copied())
    }

    pub fn added_texts(&self) -> impl Iterator<Item = &'a [u8]> {
        self.spans.iter().flat_map(|span| self.new[span.new.clone()].iter().copied())
    }

    /// Each removed line that turns up again as an added one, with that one.
    pub fn moves(&self) -> Vec<(Line, Line)> {
        let mut added: HashMap<&[u8], Line> = HashMap::new();
        for line in self.changed().filter(|line| matches!(line, Line::Added(_)) && !words::is_trivial(self.text(*line)))
        {
            added.insert(self.text(line).trim_ascii(), line);
        }
        let removed = self.changed().filter(|line| matches!(line, Line::Removed(_)));
        removed.filter_map(|line| Some((line, added.remove(self.text(line).trim_ascii())?))).collect()
    }

    /// The changed lines that have these texts, each text used once. A blank or a brace could be
    /// anyone's, so it counts only beside a line that says something, or in a hunk that has no such line.
    pub fn find<'t>(
        &self,
        removed: impl Iterator<Item = &'t [u8]>,
        added: impl Iterator<Item = &'t [u8]>,
    ) -> Vec<Line> {
        let removed: Vec<&[u8]> = removed.map(<[u8]>::trim_ascii).collect();
        let added: Vec<&[u8]> = added.map(<[u8]>::trim_ascii).collect();
        let says_nothing = removed.iter().chain(&added).all(|text| words::is_trivial(text));
        let (mut removed, mut added) = (Bag::of(removed), Bag::of(added));
        let mut take = |line: &Line| match line {
            Line::Removed(_) => removed.take(self.text(*line).trim_ascii()),
            Line::Added(_) => added.take(self.text(*line).trim_ascii()),
        };
        let mut found = Vec::new();
        let mut alone = Vec::new();
        for span in &self.spans {
            let (trivial, telling): (Vec<Line>, Vec<Line>) =
                lines_of(span).partition(|line| words::is_trivial(self.text(*line)));
            if telling.is_empty() {
                alone.extend(trivial);
                continue;
            }
            let count = found.len();
            found.extend(telling.into_iter().filter(&mut take));
            if found.len() > count {
                found.extend(trivial.into_iter().filter(&mut take));
            }
        }
        if says_nothing || !found.is_empty() {
            found.extend(alone.into_iter().filter(take));
        }
        found
    }

    /// The old version with only some of the changes made.
    pub fn render(&self, is_done: &PerLine<bool>) -> Vec<u8> {
        let [old, new] = self.contents.map(|content| content.lines_with_terminator().collect::<Vec<_>>());
        let ending: &[u8] = if new.first().is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" };
        let mut out: Vec<u8> = Vec::with_capacity(self.contents[1].len());
        let mut push = |line: &[u8]| {
            if out.last().is_some_and(|last| *last != b'\n') {
                out.extend_from_slice(ending);
            }
            out.extend_from_slice(line);
        };
        let mut next = 0;
        for span in &self.spans {
            for line in &old[next..span.old.start] {
                push(line);
            }
            for line in lines_of(span) {
                match line {
                    Line::Removed(index) if !is_done[line] => push(old[index]),
                    Line::Added(index) if is_done[line] => push(new[index]),
                    _ => {}
                }
            }
            next = span.old.end;
        }
        for line in &old[next..] {
            push(line);
        }
        out
    }
}

/// A value for each changed line.
pub struct PerLine<T>(HashMap<Line, T>);

impl<T: Default> PerLine<T> {
    pub fn new(hunks: &Hunks) -> Self {
        Self(hunks.changed().map(|line| (line, T::default())).collect())
    }
}

impl<T> Index<Line> for PerLine<T> {
    type Output = T;

    fn index(&self, line: Line) -> &T {
        &self.0[&line]
    }
}

impl<T> IndexMut<Line> for PerLine<T> {
    fn index_mut(&mut self, line: Line) -> &mut T {
        self.0.get_mut(&line).expect("only changed lines are marked")
    }
}

/// The lines that one claim explains.
pub struct Mark {
    pub lines: Vec<Line>,
    pub proof: Proof,
    /// The lines themselves show that the call ran.
    pub is_shown: bool,
}
