//! Whether a file that was put together from other versions of it is broken in a way that none of those was.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

use super::{brackets, data, differing_items, is_code, outline};
use crate::base::RepoPath;

#[derive(Debug, PartialEq)]
pub struct Damage {
    /// From 1.
    pub line: usize,
    pub why: &'static str,
}

/// `sources` are the versions that `text` was made from, the one most like it first.
pub fn damage(path: &RepoPath, text: &[u8], sources: &[&[u8]]) -> Option<Damage> {
    // The grammars are forgiving, and most languages have none here. This also names the line more exactly.
    if let Some(line) = new_flaw(text, sources, &|source| Some(brackets::misplaced(source))) {
        return Some(Damage { line, why: "a bracket would be unmatched, or closed at another indentation" });
    }
    if differs_by_sound_items(path, text, sources.first().copied().unwrap_or_default()) {
        return None;
    }
    let errors = |source: &[u8]| data::errors(path, source).or_else(|| Some(outline(path, source)?.errors));
    // A parser that gives up blames the file's first line.
    let same =
        text.lines().zip(sources.first().copied().unwrap_or_default().lines()).take_while(|(a, b)| a == b).count();
    let line = new_flaw(text, sources, &errors)?;
    Some(Damage {
        line: if line == 1 { text.lines().count().min(same + 1) } else { line },
        why: "it would no longer parse",
    })
}

/// Whether the items that only one of the two has parse by themselves. The rest need not be parsed then.
fn differs_by_sound_items(path: &RepoPath, text: &[u8], source: &[u8]) -> bool {
    let is_sound =
        |own, other| outline(path, &differing_items(own, other)).is_some_and(|outline| outline.errors.is_empty());
    is_code(path) && is_sound(text, source) && is_sound(source, text)
}

/// The first line of `text` with a flaw that no source has. `flaws` gives the lines of a text that have one, or
/// nothing if it cannot tell.
fn new_flaw(text: &[u8], sources: &[&[u8]], flaws: &dyn Fn(&[u8]) -> Option<Vec<usize>>) -> Option<usize> {
    let found = flaws(text).filter(|found| !found.is_empty())?;
    let lines: Vec<&[u8]> = text.lines().map(<[u8]>::trim_ascii).collect();
    let present: HashSet<&[u8]> = lines.iter().copied().collect();
    let at = |lines: &[&'_ [u8]], number: usize| {
        lines.get(number - 1).or(lines.last()).map(|line| line.to_vec()).unwrap_or_default()
    };

    // A flaw is known by its line's text, and counts as often as any one source has it.
    let mut known: HashMap<Vec<u8>, usize> = HashMap::new();
    for source in sources {
        let own_lines: Vec<&[u8]> = source.lines().map(<[u8]>::trim_ascii).collect();
        let mut own: Vec<Vec<u8>> = flaws(source)?.into_iter().map(|number| at(&own_lines, number)).collect();
        own.retain(|line| present.contains(&line[..]));
        own.sort_unstable();
        for same in own.chunk_by(|a, b| a == b) {
            let count = known.entry(same[0].clone()).or_default();
            *count = same.len().max(*count);
        }
    }
    // A parser may blame a neighbouring line for the same error, so there also have to be more than before.
    if found.len() <= known.values().sum() {
        return None;
    }
    found.into_iter().find(|&number| match known.get_mut(&at(&lines, number)) {
        Some(left) if *left > 0 => {
            *left -= 1;
            false
        }
        _ => true,
    })
}
