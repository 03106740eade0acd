//! Recognising lines that a formatter rewrote: the same tokens, laid out another way.

use std::{collections::HashMap, ops::Range};

use super::{diff::Span, words};

/// How many places with the right first word are tried for each old line.
const TRIES: usize = 8;
const LONGEST_GROUP: usize = 400;

/// The smallest groups of old and new lines within `hunk` that say the same, in order.
pub fn groups(old: &[&[u8]], new: &[&[u8]], hunk: &Span) -> Vec<Span> {
    let mut starts: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for index in hunk.new.clone() {
        starts.entry(words::words(new[index]).next().unwrap_or_default()).or_default().push(index);
    }
    let mut groups: Vec<Span> = Vec::new();
    let (mut at_old, mut at_new) = (hunk.old.start, hunk.new.start);
    while at_old < hunk.old.end && at_new < hunk.new.end {
        // A line with no word cannot be looked up, so it matches only right after the previous group.
        let is_in_run =
            groups.last().is_some_and(|last| (last.old.end..at_old).all(|index| words::is_blank(old[index])));
        let next = if is_in_run || at_old == hunk.old.start {
            (at_new..hunk.new.end).find(|&index| words::is_blank(old[at_old]) || !words::is_blank(new[index]))
        } else {
            None
        };
        let by_word = words::words(old[at_old])
            .next()
            .and_then(|word| starts.get(word))
            .map_or(&[][..], |places| &places[places.partition_point(|&place| place < at_new)..]);
        let mut places = next.into_iter().chain(by_word.iter().copied().take(TRIES));
        match places.find_map(|place| grow(Side::new(old, at_old..hunk.old.end), Side::new(new, place..hunk.new.end))) {
            Some(group) => {
                (at_old, at_new) = (group.old.end, group.new.end);
                groups.push(group);
            }
            None => at_old += 1,
        }
    }
    groups
}

/// Whether the group gained or lost its comma because it stopped or began being the last of a list.
/// The next item then depends on that comma.
pub fn ends_list_anew(old: &[&[u8]], new: &[&[u8]], group: &Span) -> bool {
    let has_comma = |lines: &[&[u8]], end: usize| lines[end - 1].trim_ascii_end().ends_with(b",");
    let is_last = |lines: &[&[u8]], end: usize| {
        let next = lines[end..].iter().find_map(|line| line.trim_ascii_start().first());
        next.is_none_or(|byte| words::bracket(*byte) < 0)
    };
    let (at_old, at_new) = (group.old.end, group.new.end);
    has_comma(old, at_old) != has_comma(new, at_new) && is_last(old, at_old) != is_last(new, at_new)
}

/// The tokens of one side, read a line at a time.
struct Side<'a> {
    lines: &'a [&'a [u8]],
    read: Range<usize>,
    end: usize,
    /// What is left of the current line, last token first.
    rest: Vec<&'a [u8]>,
}

impl<'a> Side<'a> {
    fn new(lines: &'a [&'a [u8]], range: Range<usize>) -> Self {
        let mut side = Self { lines, read: range.start..range.start, end: range.end, rest: Vec::new() };
        side.next_line();
        side
    }

    fn next_line(&mut self) -> bool {
        if self.read.end == self.end || self.read.len() == LONGEST_GROUP {
            return false;
        }
        self.rest =
            words::tokens(self.lines[self.read.end]).map(|token| if token == b"'" { b"\"" } else { token }).collect();
        self.rest.reverse();
        self.read.end += 1;
        true
    }

    fn peek(&self) -> Option<&'a [u8]> {
        self.rest.last().copied()
    }

    /// Formatters add and drop a comma or semicolon that ends a line or a list.
    fn skip_separator(&mut self) -> bool {
        let is_optional = match self.rest[..] {
            [b"," | b";"] => true,
            [.., next, b"," | b";"] => words::bracket(next[0]) < 0,
            _ => false,
        };
        if is_optional {
            self.rest.pop();
        }
        is_optional
    }

    /// Formatters add and drop the parentheses in `(x) =>`.
    fn skip_arrow_parentheses(&mut self) -> bool {
        let [.., b">", b"=", b")", name, b"("] = self.rest[..] else { return false };
        self.rest.truncate(self.rest.len() - 3);
        self.rest.push(name);
        true
    }

    /// Formatters put brackets around what they wrap. `open` counts those that were skipped and not closed.
    fn skip_bracket(&mut self, open: &mut i64) -> bool {
        let step =
            self.peek().filter(|token| !matches!(*token, b"[" | b"]")).map_or(0, |token| words::bracket(token[0]));
        let is_skipped = step > 0 || step < 0 && *open > 0;
        if is_skipped {
            *open += step;
            self.rest.pop();
        }
        is_skipped
    }

    /// The end of a bracket that was skipped.
    fn skip_closer(&mut self, open: &mut i64) -> bool {
        self.peek().is_some_and(|token| words::bracket(token[0]) < 0) && self.skip_bracket(open)
    }
}

fn grow<'a>(mut old: Side<'a>, mut new: Side<'a>) -> Option<Span> {
    if old.peek().is_none() != new.peek().is_none() {
        return None;
    }
    let (mut open_old, mut open_new) = (0, 0);
    let mut rebracketed = false;
    loop {
        let has_advanced = match (old.peek(), new.peek()) {
            (None, None) if open_old > 0 => old.next_line(),
            (None, None) if open_new > 0 => new.next_line(),
            (None, None) => break,
            (Some(a), Some(b)) if a == b => {
                old.rest.pop();
                new.rest.pop();
                true
            }
            (None, Some(_)) => new.skip_closer(&mut open_new) || new.skip_separator() || old.next_line(),
            (Some(_), None) => old.skip_closer(&mut open_old) || old.skip_separator() || new.next_line(),
            (Some(_), Some(_)) => {
                let has_skipped = new.skip_closer(&mut open_new)
                    || old.skip_closer(&mut open_old)
                    || old.skip_separator()
                    || new.skip_separator()
                    || old.skip_arrow_parentheses()
                    || new.skip_arrow_parentheses();
                if has_skipped {
                    continue;
                }
                rebracketed = true;
                new.skip_bracket(&mut open_new) || old.skip_bracket(&mut open_old)
            }
        };
        if !has_advanced {
            return None;
        }
    }
    // If the lines were not wrapped anew, a change of brackets is a change of meaning.
    if rebracketed && old.read.len() == new.read.len() {
        return None;
    }
    Some(Span { old: old.read, new: new.read })
}
