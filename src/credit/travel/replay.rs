//! A commit's change to one file as a row of versions, one after each step. Pure.

use std::collections::HashMap;

use bstr::ByteSlice;
use bytes::Bytes;

use super::note::{MOST_STEPS, Step};
use crate::{
    base::AgentName,
    ledger::{Content, Edit, TurnId},
    weave::{diff, place, words},
};

/// Who made a step.
#[derive(Clone)]
pub(super) enum Maker {
    Here(Box<Edit>),
    Elsewhere {
        /// The agent after its ancestors.
        lineage: Vec<AgentName>,
        turn: Option<TurnId>,
        /// What stands in the place of a reason.
        about: String,
    },
}

pub(super) struct Script {
    /// Each step's maker, and whether it renames the file.
    steps: Vec<(Option<Maker>, bool)>,
    texts: [Bytes; 2],
    /// The commit also changes the file's mode or its line endings, which no step accounts for.
    has_more: bool,
    /// Each step that has replaced a line which was never committed, with the step that wrote it.
    pub replaced: Vec<[usize; 2]>,
    /// For each old line, the step that removes it and how many new lines come before it.
    removed: Vec<Option<(usize, usize)>>,
    /// For each new line, the step that adds it.
    added: Vec<Option<usize>>,
}

fn texts(versions: [&Option<Content>; 2]) -> [Bytes; 2] {
    versions.map(|side| side.as_ref().map(Content::woven).unwrap_or_default())
}

/// Nothing for a range that is not in the file, or that has a line a second time.
fn fill<T: Copy>(lines: &mut [Option<T>], [first, last]: [usize; 2], value: T) -> Option<()> {
    let range = lines.get_mut(first.checked_sub(1)?..last)?;
    range.iter_mut().all(|line| line.replace(value).is_none()).then_some(())
}

/// The place of each line that stays, in the old version and in the new. Nothing if their numbers differ.
fn kept_lines(removed: &[Option<(usize, usize)>], added: &[Option<usize>]) -> Option<Vec<(usize, usize)>> {
    let old = Vec::from_iter((0..removed.len()).filter(|&line| removed[line].is_none()));
    let new = Vec::from_iter((0..added.len()).filter(|&line| added[line].is_none()));
    (old.len() == new.len()).then(|| old.into_iter().zip(new).collect())
}

impl Script {
    /// Nothing unless the steps are all of the change.
    pub fn of(steps: Vec<Step<Maker>>, versions: [&Option<Content>; 2]) -> Option<Script> {
        let texts = texts(versions);
        let (mut removed, mut added) = (vec![None; texts[0].lines().count()], vec![None; texts[1].lines().count()]);
        for (place, step) in steps.iter().enumerate() {
            for &range in &step.added {
                fill(&mut added, range, place)?;
            }
            for &[first, last, at] in &step.removed {
                fill(&mut removed, [first, last], (place, at))?;
            }
        }
        let [old, new] = [&texts[0], &texts[1]].map(|text| Vec::from_iter(text.lines()));
        let kept = kept_lines(&removed, &added)?;
        if steps.len() > MOST_STEPS || kept.iter().any(|&(was, is)| old[was] != new[is]) {
            return None;
        }
        // A note could claim a line that the commit leaves alone, by removing it and adding it again.
        let mut from = (0, 0);
        for &(was, is) in kept.iter().chain([&(old.len(), new.len())]) {
            let (gone, come) = (&old[from.0..was], &new[from.1..is]);
            let same = if gone.is_empty() || come.is_empty() {
                Vec::new()
            } else {
                diff::matches(&diff::spans(gone, come), gone.len())
            };
            if gone.iter().zip(&same).any(|(line, place)| place.is_some() && !words::is_stock(line)) {
                for (index, place) in same.iter().enumerate().filter_map(|(index, place)| Some((index, (*place)?))) {
                    (removed[from.0 + index], added[from.1 + place]) = (None, None);
                }
            }
            from = (was + 1, is + 1);
        }
        let [old, new] = [&texts[0], &texts[1]].map(|text| Vec::from_iter(text.lines_with_terminator()));
        let is_converted =
            |&(was, is): &(usize, usize)| old[was] != new[is] && old[was].ends_with(b"\n") && new[is].ends_with(b"\n");
        let changes_mode = matches!(versions, [Some(old), Some(new)] if old.version.mode != new.version.mode);
        let has_more = changes_mode || kept_lines(&removed, &added)?.iter().any(is_converted);
        let replaced = steps
            .iter()
            .enumerate()
            .flat_map(|(later, step)| step.replaces.range(..steps.len()).map(move |first| [later, *first]));
        Some(Script {
            replaced: replaced.collect(),
            steps: steps.into_iter().map(|step| (step.by, step.renames)).collect(),
            texts,
            has_more,
            removed,
            added,
        })
    }

    /// For git-ai's own notes. A hunk that is all one agent's is taken to have replaced the lines that went there.
    pub fn of_added_lines<'r>(
        entries: impl Iterator<Item = (Option<Maker>, &'r [[usize; 2]])>,
        versions: [&Option<Content>; 2],
    ) -> Option<Script> {
        let texts = texts(versions);
        let [old, new] = [&texts[0], &texts[1]].map(|text| Vec::from_iter(text.lines()));
        let (mut steps, mut owners, mut places) = (vec![Step::new(None)], vec![None; new.len()], HashMap::new());
        for (maker, ranges) in entries {
            let Some(Maker::Elsewhere { lineage, .. }) = &maker else { continue };
            let place = *places.entry(lineage.clone()).or_insert(steps.len());
            steps.extend((place == steps.len()).then(|| Step::new(maker)));
            for &range in ranges {
                fill(&mut owners, range, place)?;
            }
        }
        for span in place::spans(&old, &new) {
            // Its diff may have put a brace or a blank line at the other end of the hunk.
            let mut telling = span
                .new
                .clone()
                .filter(|&line| owners[line].is_some() || !words::is_trivial(new[line]))
                .map(|line| owners[line]);
            let only = telling.next().flatten().filter(|first| telling.all(|owner| owner == Some(*first)));
            for line in span.old {
                steps[only.unwrap_or(0)].remove(line, span.new.start);
            }
            for line in span.new {
                steps[only.or(owners[line]).unwrap_or(0)].add(line);
            }
        }
        Script::of(steps, versions)
    }

    /// The ledger's own, or else the one that credits the most lines, with what the others know of the rest.
    pub fn joined(local: Option<Script>, mut scripts: Vec<Script>) -> Option<Script> {
        scripts.sort_by_key(|script| {
            script.added.iter().flatten().filter(|step| script.steps[**step].0.is_some()).count()
        });
        let mut whole = local.or_else(|| scripts.pop())?;
        for other in scripts.into_iter().rev().take(8) {
            let (first, steps) = (whole.steps.len(), &whole.steps);
            let removals = whole
                .removed
                .iter_mut()
                .zip(&other.removed)
                .map(|(own, other)| (own.as_mut().map(|it| &mut it.0), other.map(|it| it.0)));
            for (own, known) in
                whole.added.iter_mut().zip(&other.added).map(|(own, other)| (own.as_mut(), *other)).chain(removals)
            {
                if let Some((own, known)) =
                    own.zip(known).filter(|(own, known)| steps[**own].0.is_none() && other.steps[*known].0.is_some())
                {
                    *own = first + known;
                }
            }
            whole.replaced.extend(other.replaced.iter().map(|pair| pair.map(|step| first + step)));
            whole.steps.extend(other.steps);
        }
        Some(whole)
    }

    /// Each step with the file after it. The caller has the last one's.
    pub fn versions(mut self) -> Vec<(Option<Maker>, bool, Option<Bytes>)> {
        self.steps.extend(self.has_more.then_some((None, false)));
        let [old, new] = [&self.texts[0], &self.texts[1]].map(|text| Vec::from_iter(text.lines_with_terminator()));
        let ending: &[u8] =
            if old.iter().chain(&new).next().is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" };
        // The endings are converted after the agents' steps, so until then the new lines have the old one.
        let is_converted =
            self.has_more && new.first().is_some_and(|line| line.ends_with(b"\r\n") != (ending == b"\r\n"));
        // Every line of both, in order, with the steps during which it is in the file.
        let (mut rows, mut at) = (Vec::new(), 0);
        for (index, removal) in self.removed.iter().enumerate() {
            while let Some(Some(step)) = self.added.get(at).filter(|_| removal.is_none_or(|(_, place)| at < place)) {
                rows.push((new[at], *step..usize::MAX));
                at += 1;
            }
            rows.push((old[index], 0..removal.map_or(usize::MAX, |(step, _)| step)));
            at += usize::from(removal.is_none());
        }
        rows.extend((at..new.len()).map(|at| (new[at], self.added[at].unwrap_or(0)..usize::MAX)));
        let after = |step: usize| {
            let mut text: Vec<u8> = Vec::new();
            for (line, _) in rows.iter().filter(|(_, steps)| steps.contains(&step)) {
                text.extend(if text.last().is_some_and(|last| *last != b'\n') { ending } else { b"" });
                match line.lines().next().filter(|_| is_converted && line.ends_with(b"\n")) {
                    Some(bare) => text.extend([bare, ending].concat()),
                    None => text.extend(*line),
                }
            }
            // A step that leaves a new file without lines has not made it yet.
            (!text.is_empty() || !old.is_empty()).then(|| text.into())
        };
        let count = self.steps.len();
        self.steps
            .iter()
            .enumerate()
            .map(|(step, (maker, renames))| {
                (maker.clone(), *renames, (step + 1 < count).then(|| after(step)).flatten())
            })
            .collect()
    }
}
