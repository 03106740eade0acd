//! Weaving a new version of the file in.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;

use super::{
    BASE, EditId, History, Rules, Weave,
    graft::NewText,
    line,
    line::{Line, LineEnding, Piece, PieceKind},
    place,
    script::{self, Context, Script},
    separators, words,
};
use crate::base::FileMode;

pub struct Change<'a> {
    pub edit: EditId,
    /// Nothing if the file is gone.
    pub content: Option<Bytes>,
    pub mode: FileMode,
    /// An agent made it, as opposed to git, a formatter or a person.
    pub is_authored: bool,
    /// The edit tool said that this many lines at the start, and at the end, were not touched.
    pub untouched: (usize, usize),
    pub sources: Sources<'a>,
    pub rules: Rules,
}

/// Other weaves of the file, from which git may have brought lines.
pub type Sources<'a> = &'a [&'a Weave];

impl Weave {
    /// Afterwards the weave renders exactly the change's content.
    pub fn apply(&mut self, change: &Change) {
        let is_first_version = !self.seen && !change.is_authored;
        let edit = if is_first_version { BASE } else { change.edit };
        let (texts, endings): (Vec<Bytes>, Vec<LineEnding>) =
            change.content.as_ref().map(line::split).unwrap_or_default().into_iter().unzip();
        let existed = self.exists();
        let usual_before = self.usual_ending();

        let mut new_text = NewText::new(texts);
        if change.content.is_some() {
            for source in change.sources {
                let took_lines = new_text.take_from(source, self, is_first_version, change);
                if took_lines && !existed && self.exists.last_edit() == BASE {
                    self.exists = source.exists.clone();
                    self.mode = source.mode.clone();
                    self.renames = source.renames.clone();
                }
            }
        }
        let visible = new_text.visible();
        if !change.is_authored && change.content.is_some() {
            self.withdraw(&visible, change.rules);
        }
        let old: Vec<&Line> = self.live().collect();
        let writers: Vec<EditId> = old.iter().map(|line| line.owner.edit).collect();
        let Change { untouched, is_authored, rules, .. } = *change;
        let context =
            Context { edit, untouched, writers: &writers, seams: &place::seams(&self.lines), is_authored, rules };
        let script = script::read(
            &old.iter().map(|line| &line.text[..]).collect::<Vec<_>>(),
            &visible.iter().map(|text| &text[..]).collect::<Vec<_>>(),
            &context,
        );
        if rules == Rules::Format3 {
            separators::free_for_deletions(&mut self.lines, &script.steps);
        }
        self.lay_out(&script, &visible, rules);
        let usual = endings.iter().copied().find(|ending| *ending != LineEnding::None);
        let grafted = new_text.finish(&mut self.lines);
        self.set_endings(edit, &endings, usual, &grafted);
        if let (Some(before), Some(after)) = (usual_before, self.usual_ending()) {
            // Removed lines are converted too, so that they match the file if a revert brings them back.
            for line in &mut self.lines {
                if !line.is_live() && line.ending.current == before {
                    line.ending.set(edit, after);
                }
            }
        }
        if change.content.is_some() {
            self.mode.set(edit, change.mode);
        }
        if existed != change.content.is_some() || self.exists() != change.content.is_some() {
            self.exists.set(edit, change.content.is_some());
        }
        self.seen = true;
    }

    /// The ending that every line has, the last one aside.
    fn usual_ending(&self) -> Option<LineEnding> {
        let mut endings = self.live().map(|line| line.ending.current).filter(|ending| *ending != LineEnding::None);
        let first = endings.next()?;
        endings.all(|ending| ending == first).then_some(first)
    }

    fn lay_out(&mut self, script: &Script, new: &[Bytes], rules: Rules) {
        // Each live line with the dead ones right before it, which go along if it is moved.
        let mut old: Vec<(Vec<Line>, Line)> = Vec::with_capacity(script.removed.len());
        let mut dead = Vec::new();
        for line in std::mem::take(&mut self.lines) {
            if line.is_live() { old.push((std::mem::take(&mut dead), line)) } else { dead.push(line) }
        }
        let owners: Vec<Piece> = old.iter().map(|(_, line)| line.owner).collect();
        let mut moved_dead_lines: HashMap<usize, Vec<Line>> = HashMap::new();
        for (index, (before, line)) in old.iter_mut().enumerate() {
            line.removed = script.removed[index];
            if let Some(piece) = line.removed.filter(|piece| piece.kind == PieceKind::Move) {
                // Undoing the move finds them again by the same rule.
                let own = before.iter().rev().take_while(|dead| piece.part > 0 || dead.removed == Some(line.owner));
                moved_dead_lines.insert(index, before.split_off(before.len() - own.count()));
            }
        }
        let mut joined: HashMap<Piece, Piece> = HashMap::new();
        let mut old = old.into_iter().peekable();
        let mut at = 0;
        for step in &script.steps {
            self.lines.extend(
                old.by_ref().take(step.old.end - at).flat_map(|(before, line)| before.into_iter().chain([line])),
            );
            at = step.old.end;
            if step.old.is_empty() && rules == Rules::Format3 {
                let (following, next) = old.peek_mut().map_or((&mut dead, None), |(dead, next)| (dead, Some(&*next)));
                let count = rest_of_block_above(following, next, &new[step.new.clone()]);
                self.lines.extend(following.drain(..count));
            }
            for index in step.new.clone() {
                let added = script.added[index].expect("a step's new lines are marked");
                let from = script.keeps_owner_of[index];
                if added.kind == PieceKind::Move
                    && let Some(from) = from
                    && let Some(dead) = moved_dead_lines.remove(&from)
                {
                    self.lines.extend(dead);
                }
                let owner = from.map_or(added, |from| owners[from]);
                if added.kind == PieceKind::Reformat && index == step.new.start {
                    joined.extend(
                        owners[step.old.clone()]
                            .iter()
                            .filter(|other| **other != owner)
                            .map(|other| (*other.max(&owner), *other.min(&owner))),
                    );
                }
                self.lines.push(Line {
                    text: new[index].clone(),
                    ending: History::default(),
                    added,
                    owner,
                    removed: None,
                    returned: BASE,
                });
            }
        }
        self.lines.extend(old.flat_map(|(before, line)| before.into_iter().chain([line])).chain(dead));
        self.merge_pieces(&joined);
    }

    /// Pieces of one edit whose lines a formatter has joined become one piece.
    fn merge_pieces(&mut self, joined: &HashMap<Piece, Piece>) {
        if joined.is_empty() {
            return;
        }
        for line in &mut self.lines {
            for piece in [&mut line.added, &mut line.owner].into_iter().chain(&mut line.removed) {
                while let Some(into) = joined.get(piece) {
                    *piece = *into;
                }
            }
        }
    }

    /// A line that this edit added starts with its ending. On an older line, a different ending is
    /// recorded as a change, so that it can be undone.
    fn set_endings(&mut self, edit: EditId, endings: &[LineEnding], usual: Option<LineEnding>, put_back: &[usize]) {
        for &index in put_back {
            let line = &mut self.lines[index];
            if line.added.edit == edit {
                line.ending = History::new(usual.unwrap_or(LineEnding::Lf));
            }
        }
        for (line, &ending) in self.lines.iter_mut().filter(|line| line.is_live()).zip(endings) {
            if line.added.edit == edit {
                line.ending = History::new(ending);
            } else if line.ending.current != LineEnding::None || ending == LineEnding::None {
                line.ending.set(edit, ending);
            }
        }
        // The remaining lines once ended the file without a newline. Where rendering supplies the
        // right ending none is recorded, so the line loses it again if it becomes the last one.
        while self.endings() != endings {
            let rendered = self.endings();
            let live = self.lines.iter_mut().filter(|line| line.is_live());
            for ((line, rendered), &wanted) in live.zip(rendered).zip(endings) {
                if rendered != wanted {
                    line.ending.set(edit, wanted);
                }
            }
        }
    }

    /// Where the new text simply lacks what a piece did, as after `git checkout -p` or a stash,
    /// the piece is taken out, and what it had removed comes back with its owners.
    fn withdraw(&mut self, new: &[Bytes], rules: Rules) {
        let places: Vec<usize> = (0..self.lines.len()).filter(|&index| self.lines[index].is_live()).collect();
        let new: Vec<&[u8]> = new.iter().map(|text| &text[..]).collect();
        let spans = rules.spans(&self.lines, &new);
        let mut sizes: HashMap<Piece, usize> = HashMap::new();
        for line in self.lines.iter().filter(|line| !line.is_undone()) {
            *sizes.entry(line.added).or_default() += 1;
        }
        let mut dropped = HashSet::new();
        for span in spans {
            let start = span.old.start.checked_sub(1).map_or(0, |before| places[before] + 1);
            let gap = start..places.get(span.old.end).copied().unwrap_or(self.lines.len());
            let going = &places[span.old];
            let mut pieces: HashMap<Piece, usize> = HashMap::new();
            for &index in going {
                *pieces.entry(self.lines[index].added).or_default() += 1;
            }
            let is_withdrawn = |piece: Piece| {
                piece.kind == PieceKind::Edit && piece.edit != BASE && pieces.get(&piece) == sizes.get(&piece)
            };
            let back: Vec<usize> = gap
                .filter(|&index| {
                    self.lines[index]
                        .removed
                        .is_some_and(|piece| is_withdrawn(piece) && (pieces.contains_key(&piece) || going.is_empty()))
                })
                .collect();
            let is_whole = |piece: &Piece| {
                self.lines.iter().filter(|line| line.removed == Some(*piece)).count()
                    == back.iter().filter(|&&index| self.lines[index].removed == Some(*piece)).count()
            };
            if back.iter().map(|&index| &self.lines[index].text[..]).eq(new[span.new].iter().copied())
                && pieces.keys().all(|piece| is_withdrawn(*piece) && is_whole(piece))
            {
                for index in back {
                    self.lines[index].removed = None;
                }
                dropped.extend(going.iter().copied());
            }
        }
        let mut index = 0;
        self.lines.retain(|_| {
            let is_kept = !dropped.contains(&index);
            index += 1;
            is_kept
        });
    }
}

/// How many of the `dead` lines at a place were the end of the block above it. A new block has to go after those, or
/// they would be in it wherever their deletion is left out. `next` is the live line that follows them.
fn rest_of_block_above(dead: &[Line], next: Option<&Line>, inserted: &[Bytes]) -> usize {
    let Some(depth) = inserted.iter().find(|text| !words::is_blank(text)).map(|text| words::depth(text)) else {
        return 0;
    };
    let is_deeper = |run: &&[Line]| {
        let is_replaced_by_next = next.is_some_and(|next| run[0].removed == Some(next.added));
        let first = run.iter().find(|line| !words::is_blank(&line.text));
        !is_replaced_by_next && first.is_some_and(|line| words::depth(&line.text) > depth)
    };
    dead.chunk_by(|a, b| a.removed == b.removed).take_while(is_deeper).map(<[Line]>::len).sum()
}
