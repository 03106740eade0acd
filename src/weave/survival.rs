//! Which lines live on through a change: untouched, moved, laid out anew, extended or slightly reworded.

use std::collections::{BTreeMap, HashSet};

use bstr::ByteSlice;

use super::{
    diff::{self, Span},
    words,
};

/// A line without what a formatter may change.
pub(super) fn essence(line: &[u8]) -> Vec<u8> {
    words::substance(line).collect::<Vec<_>>().join(&b' ')
}

/// For each old line, the new line in which most of it lives on. The order is kept.
pub(super) fn successors(old: &[&[u8]], new: &[&[u8]]) -> Vec<Option<usize>> {
    fn tokens<'a>(lines: &[&'a [u8]]) -> (Vec<usize>, Vec<&'a [u8]>) {
        let numbered = lines.iter().enumerate();
        numbered.flat_map(|(index, line)| words::substance(line).map(move |token| (index, token))).unzip()
    }
    let mut found = vec![None; old.len()];
    if old.is_empty() || new.is_empty() {
        return found;
    }
    let (old_lines, old_tokens) = tokens(old);
    let (new_lines, new_tokens) = tokens(new);
    let places = diff::matches(&diff::spans(&old_tokens, &new_tokens), old_tokens.len());
    let mut sizes = vec![0; old.len()];
    let mut kept = vec![0; old.len()];
    for ((&line, token), place) in old_lines.iter().zip(&old_tokens).zip(places) {
        sizes[line] += token.len();
        if let Some(place) = place {
            kept[line] += token.len();
            found[line] = Some(new_lines[place]);
        }
    }
    for (line, successor) in found.iter_mut().enumerate() {
        if 3 * kept[line] < 2 * sizes[line] {
            *successor = None;
        }
    }
    found
}

/// For each old line, whether it lives on. The new lines in `ignored` are nobody's successor.
pub(super) fn survivors(old: &[&[u8]], new: &[&[u8]], spans: &[Span], ignored: &HashSet<usize>) -> Vec<bool> {
    let mut added: BTreeMap<Vec<u8>, Vec<usize>> = BTreeMap::new();
    for index in spans.iter().flat_map(|span| span.new.clone()).rev() {
        if !ignored.contains(&index) && !words::is_trivial(new[index]) {
            added.entry(essence(new[index])).or_default().push(index);
        }
    }
    let mut survives = vec![true; old.len()];
    let mut taken = ignored.clone();
    for index in spans.iter().flat_map(|span| span.old.clone()) {
        let same = added.get_mut(&essence(old[index])).and_then(Vec::pop);
        survives[index] = same.is_some();
        taken.extend(same);
    }
    for span in spans {
        let left: Vec<usize> = span.old.clone().filter(|&index| !survives[index]).collect();
        let texts: Vec<&[u8]> = left.iter().map(|&index| old[index]).collect();
        let free: Vec<&[u8]> =
            span.new.clone().filter(|index| !taken.contains(index)).map(|index| new[index]).collect();
        for (&index, successor) in left.iter().zip(successors(&texts, &free)) {
            survives[index] = successor.is_some();
        }
    }
    // Several lines may have been moved, and joined into one.
    for span in spans {
        let gone: Vec<usize> = span.old.clone().filter(|&index| !survives[index]).collect();
        let joined = essence(&gone.iter().map(|&index| old[index]).collect::<Vec<_>>().join(&b' '));
        if added.get(&joined).is_some_and(|places| !places.is_empty()) {
            survives[span.old.clone()].fill(true);
        }
    }
    // Or one was both moved and extended. A short one is the start of many others by chance.
    for index in spans.iter().flat_map(|span| span.old.clone()) {
        if !survives[index] && words::weight(old[index]) >= 8 {
            let start = [&essence(old[index])[..], b" "].concat();
            let mut longer = added.range(start.clone()..).take_while(|(line, _)| line.starts_with(&start));
            survives[index] = longer.any(|(_, places)| !places.is_empty());
        }
    }
    survives
}

/// Whether some line with a word in it does not live on.
pub fn drops_lines(old: &[u8], new: &[u8]) -> bool {
    let old: Vec<&[u8]> = old.lines().collect();
    let new: Vec<&[u8]> = new.lines().collect();
    let survives = survivors(&old, &new, &diff::spans(&old, &new), &HashSet::new());
    old.iter().zip(survives).any(|(line, survives)| !survives && !words::is_trivial(line))
}

/// Whether the new text is more than the old one with lines added.
pub fn removes_lines(old: &[u8], new: &[u8]) -> bool {
    let mut new = new.lines();
    !old.lines().all(|line| new.any(|other| other == line))
}
