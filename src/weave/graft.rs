//! Carrying credit from one weave to another, for what a merge, a rebase or a stash brought.
//!
//! Lines of the new text that another weave has in the same place are set aside with their marks,
//! and the lines that they replaced there are put back. What remains is woven in as usual. Then the
//! lines that were set aside go in on top, so each arrives with all that it replaced.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;

use super::{
    BASE, Change, Rules, Weave, diff,
    line::{Hunk, Line, Piece, PieceKind},
    words,
    words::Bag,
};

/// A diff may place a change a few like lines away from where another diff does.
const SLACK: usize = 3;

enum Slot {
    /// A line of the new text, or one that was put back and is to be removed by this piece.
    Text(Bytes, Option<Piece>),
    /// From another weave, live or dead.
    Graft(Line),
}

/// The new text, while its lines are matched with those of other weaves.
pub struct NewText {
    slots: Vec<Slot>,
}

/// The lines of the source between two that both weaves share and the new text has.
struct Region {
    lines: std::ops::Range<usize>,
    /// What the new text has between those two.
    texts: std::ops::Range<usize>,
}

struct Comparison<'a> {
    source: &'a Weave,
    /// For each of the source's lines, where the new text has it.
    places: Vec<Option<usize>>,
    /// For each line of the new text, whether the file lacked it until now.
    is_new: Vec<bool>,
    /// Where the new text has conflict markers. A side of a conflict is where git placed it.
    markers: HashSet<usize>,
    /// What the file had and the new text lacks, each with where in the new text it would be.
    gone: Vec<(std::ops::Range<usize>, Vec<&'a [u8]>)>,
    /// The owner and text of each line that the file has.
    present: HashSet<(Piece, &'a [u8])>,
    is_first_version: bool,
    /// The lines of the new text.
    counts: Bag<'a>,
    rules: Rules,
}

impl NewText {
    pub fn new(texts: Vec<Bytes>) -> Self {
        Self { slots: texts.into_iter().map(|text| Slot::Text(text, None)).collect() }
    }

    /// The lines that no other weave accounts for.
    pub fn visible(&self) -> Vec<Bytes> {
        self.slots
            .iter()
            .filter_map(|slot| if let Slot::Text(text, _) = slot { Some(text.clone()) } else { None })
            .collect()
    }

    /// Sets aside what came from `source` into the file that `own` weaves. Says whether anything did.
    /// An agent may well write a line that someone else once wrote, so from its edit only whole pieces count.
    pub fn take_from(&mut self, source: &Weave, own: &Weave, is_first_version: bool, change: &Change) -> bool {
        let visible = self.visible();
        let comparison = Comparison::new(source, own, &visible, is_first_version, change.rules);
        let regions = comparison.regions(visible.len());
        let taken = comparison.arrived(&regions, change.is_authored);
        if taken.is_empty() {
            return false;
        }
        let mut grafts: HashMap<usize, &Line> = HashMap::new();
        let mut before: HashMap<usize, Vec<Slot>> = HashMap::new();
        for region in &regions {
            let put_back = comparison.put_back(region, &taken);
            let (mut waiting, mut free_from) = (Vec::new(), region.texts.start);
            for index in region.lines.clone() {
                let line = &source.lines[index];
                match (line.removed, comparison.places[index]) {
                    (Some(piece), _) if put_back.contains(&index) => {
                        waiting.push(Slot::Text(line.text.clone(), Some(piece)))
                    }
                    (Some(piece), _) if taken.contains(&piece) => waiting.push(Slot::Graft(line.clone())),
                    (None, Some(place)) if taken.contains(&line.added) => {
                        grafts.insert(place, line);
                        before.entry(place).or_default().append(&mut waiting);
                        free_from = place + 1;
                    }
                    _ => {}
                }
            }
            let place = comparison.place_of_gone(&waiting, free_from..region.texts.end);
            before.entry(place).or_default().append(&mut waiting);
        }
        let mut place = 0;
        for slot in std::mem::take(&mut self.slots) {
            let Slot::Text(text, removed) = slot else {
                self.slots.push(slot);
                continue;
            };
            self.slots.extend(before.remove(&place).unwrap_or_default());
            self.slots.push(match grafts.get(&place) {
                Some(&line) => Slot::Graft(Line { removed, ..line.clone() }),
                None => Slot::Text(text, removed),
            });
            place += 1;
        }
        self.slots.extend(before.remove(&place).unwrap_or_default());
        true
    }

    /// Puts what was set aside into `lines`, whose live lines are [`NewText::visible`].
    /// Returns where the lines are that were put back only to be removed.
    pub fn finish(self, lines: &mut Vec<Line>) -> Vec<usize> {
        if self.slots.iter().all(|slot| matches!(slot, Slot::Text(_, None))) {
            return Vec::new();
        }
        let grafts =
            || self.slots.iter().filter_map(|slot| if let Slot::Graft(line) = slot { Some(line) } else { None });
        // The weave may still hold these lines as removed ones, if the file had them before.
        let returning: HashSet<(Piece, Bytes)> =
            grafts().filter(|line| line.added.edit != BASE).map(|line| (line.added, line.text.clone())).collect();
        let removers: HashSet<Piece> =
            grafts().map(|line| line.added).chain(self.slots.iter().filter_map(Slot::removed)).collect();
        let again: HashSet<(Piece, Bytes)> =
            self.slots.iter().filter_map(|slot| Some((slot.removed()?, slot.text().clone()))).collect();
        let is_stale = |line: &Line| {
            line.removed.is_some_and(|piece| {
                returning.contains(&(line.added, line.text.clone()))
                    || removers.contains(&piece) && again.contains(&(piece, line.text.clone()))
            })
        };
        let mut old = std::mem::take(lines).into_iter().filter(|line| !is_stale(line)).collect::<Vec<_>>().into_iter();
        let mut put_back = Vec::new();
        for slot in self.slots {
            match slot {
                Slot::Graft(line) => lines.push(line),
                Slot::Text(_, removed) => {
                    for line in old.by_ref() {
                        if line.is_live() {
                            if removed.is_some() {
                                put_back.push(lines.len());
                            }
                            lines.push(Line { removed, ..line });
                            break;
                        }
                        lines.push(line);
                    }
                }
            }
        }
        lines.extend(old);
        put_back
    }
}

impl Slot {
    fn removed(&self) -> Option<Piece> {
        match self {
            Slot::Text(_, removed) => *removed,
            Slot::Graft(line) => line.removed,
        }
    }

    fn text(&self) -> &Bytes {
        match self {
            Slot::Text(text, _) => text,
            Slot::Graft(line) => &line.text,
        }
    }
}

/// A diff may match the blank or brace at a hunk's edge with a neighbouring hunk's. This moves it
/// to the like line that adjoins the rest of its own hunk.
fn realign_hunk_edges(source: &Weave, places: &mut [Option<usize>], new: &[&[u8]]) {
    let lines = &source.lines;
    let live: Vec<usize> = (0..lines.len()).filter(|&index| lines[index].is_live()).collect();
    for hunk in live.chunk_by(|&a, &b| lines[a].added.hunk() == lines[b].added.hunk()) {
        let is_distinctive = |&index: &usize| !words::is_trivial(&lines[index].text);
        let Some((first, last)) = hunk.iter().position(is_distinctive).zip(hunk.iter().rposition(is_distinctive))
        else {
            continue;
        };
        let leading = (0..first).rev().map(|at| (hunk[at], hunk[at + 1], -1));
        for (index, inner, step) in leading.chain((last + 1..hunk.len()).map(|at| (hunk[at], hunk[at - 1], 1))) {
            let beside = places[inner].and_then(|place| place.checked_add_signed(step));
            if places[index].is_some() && beside.and_then(|place| new.get(place)) == Some(&&lines[index].text[..]) {
                places[index] = beside;
            }
        }
    }
}

impl<'a> Comparison<'a> {
    fn new(source: &'a Weave, own: &'a Weave, new: &'a [Bytes], is_first_version: bool, rules: Rules) -> Self {
        let new: Vec<&[u8]> = new.iter().map(|text| &text[..]).collect();
        let texts = |weave: &'a Weave| weave.live().map(|line| &line.text[..]).collect::<Vec<_>>();
        let (had, offered) = (texts(own), texts(source));
        let mut matches = diff::matches(&rules.spans(&source.lines, &new), offered.len()).into_iter();
        let mut places: Vec<_> =
            source.lines.iter().map(|line| if line.is_live() { matches.next().flatten() } else { None }).collect();
        realign_hunk_edges(source, &mut places, &new);
        let mut is_new = vec![false; new.len()];
        let mut gone = Vec::new();
        for span in rules.spans(&own.lines, &new) {
            is_new[span.new.clone()].fill(true);
            gone.push((span.new, had[span.old].to_vec()));
        }
        Self {
            source,
            places,
            is_new,
            markers: (0..new.len()).filter(|&place| words::is_conflict_marker(new[place])).collect(),
            gone,
            present: own.live().map(|line| (line.owner, &line.text[..])).collect(),
            is_first_version,
            counts: Bag::of(new),
            rules,
        }
    }

    /// Whether a line is a sign that its hunk has arrived. Any new function starts with the `#[test]` that an old one had.
    fn is_telling(&self, line: &[u8], is_hunk_complete: bool) -> bool {
        match self.rules {
            Rules::Format2 => !words::is_trivial(line),
            Rules::Format3 => !words::is_stock(line) && (is_hunk_complete || self.counts.count(line) <= 1),
        }
    }

    /// Whether the file has lost these deleted lines. New code in their place may have kept the common ones by chance.
    fn has_lost(&self, lines: &[&Line], gone: &mut Bag) -> bool {
        if self.rules == Rules::Format3 && lines.iter().any(|line| self.is_telling(&line.text, false)) {
            lines.iter().all(|line| gone.take(&line.text) || !self.is_telling(&line.text, false))
        } else {
            lines.iter().all(|line| gone.take(&line.text))
        }
    }

    fn is_foreign(&self, line: &Line) -> bool {
        line.added.edit != BASE && !self.present.contains(&(line.owner, &line.text[..]))
    }

    fn regions(&self, new_len: usize) -> Vec<Region> {
        let lines = &self.source.lines;
        let placed = (0..lines.len()).filter_map(|index| Some((index, self.places[index]?)));
        let shared = placed.filter(|&(index, _)| !self.is_foreign(&lines[index]));
        let mut regions = Vec::new();
        let mut from = (0, 0);
        for (index, place) in shared.chain([(lines.len(), new_len)]) {
            if from.0 < index {
                regions.push(Region { lines: from.0..index, texts: from.1..place });
            }
            from = (index + 1, place + 1);
        }
        regions
    }

    /// What the file lost at a region's place.
    fn gone_at(&self, region: &Region) -> Bag<'a> {
        let first = self.gone.partition_point(|(place, _)| place.end + SLACK < region.texts.start);
        Bag::of(
            self.gone[first..]
                .iter()
                .take_while(|(place, _)| place.start <= region.texts.end + SLACK)
                .flat_map(|(_, texts)| texts.iter().copied()),
        )
    }

    /// Where among lines that the source does not know its dead lines belong: where the file lost them, or last.
    fn place_of_gone(&self, dead: &[Slot], unknown: std::ops::Range<usize>) -> usize {
        let is_put_back = |slot: &&Slot| matches!(slot, Slot::Text(text, _) if self.is_telling(text, false));
        let Some(slot) = dead.iter().find(is_put_back).filter(|_| self.rules == Rules::Format3) else {
            return unknown.end;
        };
        let first = self.gone.partition_point(|(place, _)| place.end < unknown.start);
        let mut here = self.gone[first..].iter().take_while(|(place, _)| place.end < unknown.end);
        let deletion = here.find(|(place, texts)| place.is_empty() && texts.contains(&&slot.text()[..]));
        deletion.map_or(unknown.end, |(place, _)| place.end)
    }

    /// The source's pieces whose work the new text has and the file did not.
    fn arrived(&self, regions: &[Region], whole_only: bool) -> HashSet<Piece> {
        let lines = &self.source.lines;
        let adders: HashSet<Piece> = lines.iter().filter(|line| !line.is_undone()).map(|line| line.added).collect();
        let incomplete: HashSet<Hunk> = (0..lines.len())
            .filter(|&index| lines[index].is_live() && self.places[index].is_none())
            .map(|index| lines[index].added.hunk())
            .collect();
        // What is left of a hunk may be only lines that any new code has.
        let cut_down: HashSet<Hunk> =
            lines.iter().filter(|line| !line.is_live()).map(|line| line.added.hunk()).collect();
        let is_whole = |hunk: Hunk| !incomplete.contains(&hunk) && !cut_down.contains(&hunk);
        let mut hunks: HashSet<Hunk> = HashSet::new();
        let mut taken: HashSet<Piece> = HashSet::new();
        for region in regions {
            let found: Vec<(&Line, usize)> =
                region.lines.clone().filter_map(|index| Some((&lines[index], self.places[index]?))).collect();
            let is_exact = found.len() == region.texts.len();
            let is_distinctive = |(line, place): &&(&Line, usize)| {
                self.is_new[*place] && self.is_telling(&line.text, is_whole(line.added.hunk()))
            };
            let touches = found.first().is_some_and(|(_, place)| *place == region.texts.start)
                || found.last().is_some_and(|(_, place)| place + 1 == region.texts.end);
            let is_side = found.iter().any(|(_, place)| self.markers.contains(&(place + 1)));
            let is_placed = touches || is_side || found.iter().filter(is_distinctive).count() > 1;
            if is_placed {
                for entry in &found {
                    let (line, place) = *entry;
                    let is_complete = !incomplete.contains(&line.added.hunk());
                    let fills_region = is_exact && is_complete && self.is_new[place] && !self.is_first_version;
                    if (is_distinctive(&entry) || fills_region) && (is_complete || !whole_only) {
                        hunks.insert(line.added.hunk());
                    }
                }
            }
            // A deletion adds no line, so it is recognised by its gap and by the lines that the file lost there.
            let mut gone = self.gone_at(region);
            let mut deleted: Vec<&Line> = lines[region.lines.clone()]
                .iter()
                .filter(|line| {
                    line.removed.is_some_and(|piece| piece.kind == PieceKind::Edit && !adders.contains(&piece))
                })
                .collect();
            // A deletion has arrived only as a whole, though lines that went earlier may lie in its midst.
            if self.rules == Rules::Format3 {
                deleted.sort_by_key(|line| line.removed);
            }
            for lines in deleted.chunk_by(|a, b| a.removed == b.removed) {
                let has_gap = is_exact && region.lines.len() < self.source.lines.len() || is_placed;
                let has_arrived = if self.is_first_version { has_gap } else { self.has_lost(lines, &mut gone) };
                if has_arrived {
                    taken.extend(lines[0].removed);
                }
            }
        }
        for (line, place) in lines.iter().zip(&self.places) {
            if hunks.contains(&line.added.hunk()) && place.is_some() && self.is_foreign(line) {
                taken.insert(line.added);
            }
        }
        // Also take the pieces that these replaced, recursively, so that a revert can bring them back.
        let mut by_remover: HashMap<Piece, Vec<&Line>> = HashMap::new();
        for line in lines {
            if let Some(piece) = line.removed {
                by_remover.entry(piece).or_default().push(line);
            }
        }
        let mut pending: Vec<Piece> = taken.iter().copied().collect();
        while let Some(piece) = pending.pop() {
            for line in by_remover.remove(&piece).unwrap_or_default() {
                if self.is_foreign(line) && taken.insert(line.added) {
                    pending.push(line.added);
                }
            }
        }
        taken
    }

    /// The region's dead lines that the file had until now.
    fn put_back(&self, region: &Region, taken: &HashSet<Piece>) -> HashSet<usize> {
        let lines = &self.source.lines;
        let dead =
            region.lines.clone().filter(|&index| lines[index].removed.is_some_and(|piece| taken.contains(&piece)));
        let (foreign, shared): (Vec<usize>, Vec<usize>) = dead.partition(|&index| self.is_foreign(&lines[index]));
        if self.is_first_version {
            return shared.into_iter().collect();
        }
        let (mut gone, mut gone_too) = (self.gone_at(region), self.gone_at(region));
        let mut back = HashSet::new();
        for run in shared.chunk_by(|&a, &b| lines[a].removed == lines[b].removed) {
            let is_whole = self.rules == Rules::Format3
                && self.has_lost(&Vec::from_iter(run.iter().map(|&index| &lines[index])), &mut gone_too);
            back.extend(run.iter().filter(|&&index| gone.take(&lines[index].text) || is_whole));
        }
        back.extend(
            foreign
                .into_iter()
                .filter(|&index| !words::is_trivial(&lines[index].text) && gone.take(&lines[index].text)),
        );
        back
    }
}
