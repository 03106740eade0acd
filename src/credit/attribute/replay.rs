//! Playing a program's rules on the old file. What they make of it then counts as an edit tool's text does.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    time::{Duration, Instant},
};

use bstr::ByteSlice;

use super::hunks::{Hunks, PerLine, lines_of};
use crate::{
    base::limits,
    shell::{Address, Change, Lines, Pass, Rule, Search, Unit},
    weave::words,
};

/// For one file. Some patterns take a time that grows with the square of a line's length. What is left stays uncertain.
const LONGEST: Duration = Duration::from_secs(1);

/// The old file with those of the rules' changes that the new one has. Nothing if there are none.
pub fn outcome(old: &[u8], new: &[u8], passes: &[Pass]) -> Option<Vec<u8>> {
    let hunks = Hunks::new(old, new);
    let mut player = Player { gap: Gap::of(&hunks), deadline: Instant::now() + LONGEST, room: limits::FILE_BY_LINE };
    let mut text = old.replace("\r\n", "\n");
    for pass in passes {
        if player.is_spent() {
            break;
        }
        text = player.play(pass, text);
    }
    if old.contains_str("\r\n") {
        text = text.replace("\n", "\r\n");
    }
    // A part of a change may be chance, or may have been changed again.
    let (removed, added) = (HashSet::from_iter(hunks.removed_texts()), HashSet::from_iter(hunks.added_texts()));
    let are_among = |texts: &[&[u8]], found: &HashSet<&[u8]>| {
        texts.iter().all(|text| words::is_trivial(text) || found.contains(text))
    };
    let played = Hunks::new(old, &text);
    let (mut is_done, mut is_any) = (PerLine::new(&played), false);
    for span in &played.spans {
        if are_among(&played.old[span.old.clone()], &removed) && are_among(&played.new[span.new.clone()], &added) {
            is_any = true;
            for line in lines_of(span) {
                is_done[line] = true;
            }
        }
    }
    is_any.then(|| played.render(&is_done))
}

/// How many more of each line, and of each token, the new file has than the text that is being played on.
#[derive(Clone)]
struct Gap([HashMap<Vec<u8>, i64>; 2]);

impl Gap {
    fn of(hunks: &Hunks) -> Gap {
        Gap::between(hunks.removed_texts(), hunks.added_texts())
    }

    fn between<'t>(old: impl Iterator<Item = &'t [u8]>, new: impl Iterator<Item = &'t [u8]>) -> Gap {
        let [mut lines, mut tokens]: [HashMap<Vec<u8>, i64>; 2] = Default::default();
        for (line, step) in old.map(|line| (line, -1)).chain(new.map(|line| (line, 1))) {
            *lines.entry(line.to_vec()).or_default() += step;
            for token in words::tokens(line) {
                *tokens.entry(token.to_vec()).or_default() += step;
            }
        }
        Gap([lines, tokens])
    }

    /// Makes the change if it leads towards the new file, and takes no line that this still has.
    fn close(&mut self, old: &[u8], new: &[u8]) -> bool {
        let step = Gap::between(old.lines(), new.lines());
        let left = |kind: usize, item: &Vec<u8>| self.0[kind].get(item).copied().unwrap_or(0);
        let gain = |kind: usize| -> i64 {
            step.0[kind].iter().map(|(item, by)| left(kind, item).abs() - (left(kind, item) - by).abs()).sum()
        };
        let takes_kept_line =
            step.0[0].iter().any(|(line, by)| *by < 0 && left(0, line) > *by && !words::is_trivial(line));
        if takes_kept_line || (gain(0), gain(1)) <= (0, 0) {
            return false;
        }
        for (own, step) in self.0.iter_mut().zip(step.0) {
            for (item, by) in step {
                *own.entry(item).or_default() -= by;
            }
        }
        true
    }
}

struct Player {
    gap: Gap,
    deadline: Instant,
    /// How many bytes the rules may still add.
    room: usize,
}

/// What has become of one line of the pass's input, or of all of it.
#[derive(Clone, Default)]
struct Slot {
    before: Vec<u8>,
    text: Option<Vec<u8>>,
    after: Vec<u8>,
}

impl Player {
    fn is_spent(&self) -> bool {
        self.room == 0 || Instant::now() > self.deadline
    }

    fn play(&mut self, pass: &Pass, text: Vec<u8>) -> Vec<u8> {
        let units: Vec<Vec<u8>> = match pass.unit {
            Unit::Line => text.lines().map(<[u8]>::to_vec).collect(),
            Unit::LineWithEnding => text.lines_with_terminator().map(<[u8]>::to_vec).collect(),
            Unit::File => vec![text],
        };
        let ending: &[u8] = if pass.unit == Unit::Line { b"\n" } else { b"" };
        let mut slots = Vec::from_iter(units.into_iter().map(|text| Slot { text: Some(text), ..Slot::default() }));
        for rule in &pass.rules {
            if !self.is_spent() {
                self.apply(rule, &mut slots, pass.is_exact);
            }
        }
        let mut out = Vec::new();
        for Slot { before, text, after } in slots {
            out.extend(before);
            out.extend(text.into_iter().flat_map(|text| [&text[..], ending].concat()));
            out.extend(after);
        }
        out
    }

    fn apply(&mut self, rule: &Rule, slots: &mut [Slot], is_exact: bool) {
        let mut chosen = Vec::from_iter(slots.iter().map(|slot| slot.text.is_some()));
        for lines in &rule.lines {
            self.narrow(&mut chosen, lines, slots);
        }
        let is_range = rule.lines.last().is_some_and(|lines| lines.to.is_some());
        let goes_on = |index: usize| is_range && chosen.get(index + 1) == Some(&true);
        let slots = Vec::from_iter(slots.iter_mut().enumerate().filter(|(index, _)| chosen[*index]));
        // A deletion brings no text that would show whose it is, so it counts only where all of it has happened.
        if rule.change == Change::Delete && !is_exact {
            let going = bstr::join("\n", slots.iter().flat_map(|(_, slot)| &slot.text));
            if !self.gap.close(&going, b"") {
                return;
            }
        }
        for (index, slot) in slots {
            if self.is_spent() {
                return;
            }
            let (place, text) = match &rule.change {
                Change::Delete => {
                    slot.text = None;
                    continue;
                }
                Change::Replace { search, with, is_global } => {
                    slot.text = slot.text.take().map(|text| self.replace(text, (search, with, *is_global), is_exact));
                    continue;
                }
                Change::Become(text) => {
                    slot.text = None;
                    if goes_on(index) {
                        continue;
                    }
                    (&mut slot.before, text)
                }
                Change::PutBefore(text) => (&mut slot.before, text),
                Change::PutAfter(text) => (&mut slot.after, text),
            };
            if is_exact || self.gap.close(b"", text.as_bytes()) {
                self.room = self.room.saturating_sub(text.len());
                place.extend(text.bytes());
            }
        }
    }

    fn narrow(&self, chosen: &mut [bool], lines: &Lines, slots: &[Slot]) {
        // In `0,/x/` the range has begun before the first line.
        let mut start = (lines.from == Address::Number(0)).then_some(0);
        for (number, slot) in (1..).zip(slots) {
            if !chosen[number - 1] {
                continue;
            }
            let text = slot.text.as_deref().unwrap_or_default();
            let is_at = |address: &Address| match address {
                Address::Number(wanted) => *wanted == number,
                Address::Last => number == slots.len(),
                Address::Further(_) => false,
                Address::Matching(search) => !self.is_spent() && search.replacement_at(text, 0, "").is_some(),
            };
            start = start.or_else(|| is_at(&lines.from).then_some(number));
            chosen[number - 1] = start.is_some() != lines.is_negated;
            start = start.filter(|&start| match &lines.to {
                None => false,
                Some(Address::Number(last)) => number < *last,
                Some(Address::Further(count)) => number - start < *count,
                Some(end) => number == start || !is_at(end),
            });
        }
    }

    fn replace(&mut self, text: Vec<u8>, (search, with, is_global): (&Search, &str, bool), is_exact: bool) -> Vec<u8> {
        // A script may start its search further down, so the result has to tell which place was "the first".
        let is_once = !is_global && (is_exact || with.is_empty());
        let mut found: Vec<(Range<usize>, Vec<u8>)> = Vec::new();
        let mut from = 0;
        while from <= text.len()
            && (found.is_empty() || !is_once)
            && !self.is_spent()
            && let Some((range, new)) = search.replacement_at(&text, from, with)
        {
            from = range.end + usize::from(range.is_empty());
            self.room = self.room.saturating_sub(new.len() + 32);
            found.push((range, new));
        }
        if found.is_empty() {
            return text;
        }
        let is_one_line = |a: &(Range<usize>, _), b: &(Range<usize>, _)| !text[a.0.end..b.0.start].contains(&b'\n');
        let (mut out, mut done) = (Vec::new(), 0);
        // As above, a deletion counts whole or not at all.
        for together in found.chunk_by(|a, b| with.is_empty() || is_one_line(a, b)) {
            let together = if is_global { together } else { &together[..1] };
            let (first, last) = (together[0].0.start, together[together.len() - 1].0.end);
            let start = text[done..first].rfind_byte(b'\n').map_or(done, |at| done + at + 1);
            let end = text[last..].find_byte(b'\n').map_or(text.len(), |at| last + at);
            let (mut new, mut at) = (Vec::new(), start);
            for (range, replacement) in together {
                new.extend([&text[at..range.start], replacement].concat());
                at = range.end;
            }
            if is_exact
                || self.gap.close(&[&text[start..end], b"\n"].concat(), &[&new, &text[last..end], b"\n"].concat())
            {
                out.extend([&text[done..start], &new].concat());
                done = last;
                if !is_global {
                    break;
                }
            }
        }
        [&out, &text[done..]].concat()
    }
}
