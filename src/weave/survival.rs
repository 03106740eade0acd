//! Which lines live on through a change: untouched, moved, laid out anew, extended or slightly reworded.

use std::collections::{BTreeMap, HashMap, HashSet};

use bstr::ByteSlice;

use super::{
    diff::{self, Span},
    words,
};

/// What has become of a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    /// A new line is much like it. That may be this one changed, or another writer's that took its place.
    Doubtful,
    Gone,
}

/// The new line in which most of an old one lives on.
#[derive(Clone, Copy)]
pub(super) struct Successor {
    pub line: usize,
    /// It has every word and operator of the old one, numbers aside.
    pub is_whole: bool,
}

/// A line without what a formatter may change.
pub(super) fn essence(line: &[u8]) -> Vec<u8> {
    words::substance(line).collect::<Vec<_>>().join(&b' ')
}

/// For each old line, its successor. The order is kept.
pub(super) fn successors(old: &[&[u8]], new: &[&[u8]]) -> Vec<Option<Successor>> {
    // A diff of like tokens takes the square of their number, so long stretches are compared part by part.
    const PART: usize = 200;
    let parts = old.len().min(new.len()).div_ceil(PART).max(1);
    let mut found = Vec::with_capacity(old.len());
    for part in 0..parts {
        let range = |length: usize| length * part / parts..length * (part + 1) / parts;
        let start = range(new.len()).start;
        let inner = successors_in_part(&old[range(old.len())], &new[range(new.len())]);
        found.extend(inner.into_iter().map(|next| next.map(|next| Successor { line: start + next.line, ..next })));
    }
    found
}

fn successors_in_part(old: &[&[u8]], new: &[&[u8]]) -> Vec<Option<Successor>> {
    fn tokens<'a>(lines: &[&'a [u8]]) -> (Vec<usize>, Vec<&'a [u8]>) {
        let numbered = lines.iter().enumerate();
        numbered.flat_map(|(index, line)| words::substance(line).map(move |token| (index, token))).unzip()
    }
    if old.is_empty() || new.is_empty() {
        return vec![None; old.len()];
    }
    let (old_lines, old_tokens) = tokens(old);
    let (new_lines, new_tokens) = tokens(new);
    let places = diff::matches(&diff::spans(&old_tokens, &new_tokens), old_tokens.len());
    let (mut sizes, mut kept) = (vec![0; old.len()], vec![0; old.len()]);
    let mut found = vec![Successor { line: 0, is_whole: true }; old.len()];
    for ((&line, token), place) in old_lines.iter().zip(&old_tokens).zip(places) {
        sizes[line] += token.len();
        match place {
            Some(place) => {
                kept[line] += token.len();
                found[line].line = new_lines[place];
            }
            None => found[line].is_whole &= token[0].is_ascii_digit(),
        }
    }
    (0..old.len()).map(|line| (kept[line] > 0 && 3 * kept[line] >= 2 * sizes[line]).then_some(found[line])).collect()
}

/// The fate of each old line. The new lines in `ignored` are nobody's successor.
pub(super) fn fates(old: &[&[u8]], new: &[&[u8]], spans: &[Span], ignored: &HashSet<usize>) -> Vec<Fate> {
    let mut added: BTreeMap<Vec<u8>, Vec<usize>> = BTreeMap::new();
    for index in spans.iter().flat_map(|span| span.new.clone()).rev() {
        if !ignored.contains(&index) && !words::is_trivial(new[index]) {
            added.entry(essence(new[index])).or_default().push(index);
        }
    }
    let mut fates = vec![Fate::Kept; old.len()];
    let mut moved: HashMap<usize, usize> = HashMap::new();
    for index in spans.iter().flat_map(|span| span.old.clone()) {
        match added.get_mut(&essence(old[index])).and_then(Vec::pop) {
            Some(place) => drop(moved.insert(index, place)),
            None => fates[index] = Fate::Gone,
        }
    }
    doubt_lone_moves(old, new, spans, &moved, &mut fates);

    let taken: HashSet<usize> = moved.values().chain(ignored).copied().collect();
    for span in spans {
        let gone: Vec<usize> = span.old.clone().filter(|&index| fates[index] == Fate::Gone).collect();
        let texts: Vec<&[u8]> = gone.iter().map(|&index| old[index]).collect();
        let free: Vec<&[u8]> =
            span.new.clone().filter(|index| !taken.contains(index)).map(|index| new[index]).collect();
        // They may have been moved, and joined into one.
        let is_joined = added.get(&essence(&texts.join(&b' '))).is_some_and(|places| !places.is_empty());
        for (&index, successor) in gone.iter().zip(successors(&texts, &free)) {
            fates[index] = match successor {
                _ if is_joined => Fate::Kept,
                Some(Successor { is_whole: true, .. }) => Fate::Kept,
                _ if is_start_of_any(old[index], &added) => Fate::Kept,
                Some(_) => Fate::Doubtful,
                None => Fate::Gone,
            };
        }
    }
    fates
}

/// Whether the line was both moved and extended. A short one is the start of many others by chance.
fn is_start_of_any(line: &[u8], added: &BTreeMap<Vec<u8>, Vec<usize>>) -> bool {
    let start = [&essence(line)[..], b" "].concat();
    let longer = added.range(start.clone()..).take_while(|(line, _)| line.starts_with(&start));
    words::weight(line) >= 8 && longer.take(16).any(|(_, places)| !places.is_empty())
}

/// One line that turns up by itself in another function may well be another writer's.
fn doubt_lone_moves(old: &[&[u8]], new: &[&[u8]], spans: &[Span], moved: &HashMap<usize, usize>, fates: &mut [Fate]) {
    if moved.is_empty() {
        return;
    }
    let (old_blocks, new_blocks) = (words::outermost_openers(old), words::outermost_openers(new));
    for (&from, &to) in moved {
        let has_company = moved.get(&(from + 1)) == Some(&(to + 1))
            || to > 0 && from > 0 && moved.get(&(from - 1)) == Some(&(to - 1));
        let stays = spans[spans.partition_point(|span| span.old.end <= from)].new.contains(&to);
        if !stays
            && !has_company
            && old_blocks[from].zip(new_blocks[to]).is_some_and(|(was, is)| essence(old[was]) != essence(new[is]))
        {
            fates[from] = Fate::Doubtful;
        }
    }
}

/// Whether some line with a word in it does not live on.
pub fn drops_lines(old: &[u8], new: &[u8]) -> bool {
    let old: Vec<&[u8]> = old.lines().collect();
    let new: Vec<&[u8]> = new.lines().collect();
    let fates = fates(&old, &new, &diff::spans(&old, &new), &HashSet::new());
    old.iter().zip(fates).any(|(line, fate)| fate == Fate::Gone && !words::is_trivial(line))
}

/// Whether going from `present` to `new` may take back any of the change from `old` to `present`.
pub fn disturbs(old: &[u8], present: &[u8], new: &[u8]) -> bool {
    let [old, present, new] = [old, present, new].map(|text| Vec::from_iter(text.lines()));
    let (mut added, mut removed) = (HashSet::<&[u8]>::new(), HashSet::<&[u8]>::new());
    for span in diff::spans(&old, &present) {
        added.extend(&present[span.new]);
        removed.extend(&old[span.old]);
    }
    let has_any = |lines: &[&[u8]], among: &HashSet<&[u8]>| lines.iter().any(|line| among.contains(line));
    diff::spans(&present, &new)
        .into_iter()
        .any(|span| has_any(&present[span.old], &added) || has_any(&new[span.new], &removed))
}

/// Whether the new text is more than the old one with lines added.
pub fn removes_lines(old: &[u8], new: &[u8]) -> bool {
    let mut new = new.lines();
    !old.lines().all(|line| new.any(|other| other == line))
}
