//! Some hunks of a weave as a person reads them: in blocks, each with its net change and the lines around it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::RangeInclusive,
};

use super::{
    Hunk, Weave,
    line::{Line, Piece},
};

const CONTEXT: usize = 3;

/// The number of the hunk that stands for what an edit does to no line: a change of mode, or a rename.
pub const NO_LINES: u32 = u32::MAX;

/// Hunks form one block if they have one author, and one has replaced lines of the other or adjoins it in one turn.
#[derive(Clone, Copy, PartialEq)]
pub struct Group {
    pub author: i64,
    pub turn: Option<i64>,
    /// All hunks of its edit form one block.
    pub is_whole: bool,
}

pub struct Block {
    pub hunks: BTreeSet<Hunk>,
    /// Of its first change in the file, from 1.
    pub line: usize,
    /// Unified, with no heading.
    pub patch: Vec<u8>,
    /// Its added and removed lines, which stay the same when others around them change.
    pub change: Vec<u8>,
}

/// Each hunk leads to the one that stands for its block.
#[derive(Default)]
struct Leaders(HashMap<Hunk, Hunk>);

impl Leaders {
    fn of(&mut self, hunk: Hunk) -> Hunk {
        let mut leader = hunk;
        while let Some(&next) = self.0.get(&leader).filter(|next| **next != leader) {
            leader = next;
        }
        self.0.insert(hunk, leader);
        leader
    }

    fn join(&mut self, a: Hunk, b: Hunk) {
        let (a, b) = (self.of(a), self.of(b));
        self.0.insert(a.max(b), a.min(b));
    }
}

impl Weave {
    pub fn hunks(&self) -> BTreeSet<Hunk> {
        let mut hunks = self.hunks_at(&(1..=usize::MAX));
        if self.created_by() != Some(self.mode_set_by()) {
            hunks.insert((self.mode_set_by(), NO_LINES));
        }
        hunks
    }

    /// Those that wrote one of these lines, counted from 1, or removed something right above one.
    pub fn hunks_at(&self, lines: &RangeInclusive<usize>) -> BTreeSet<Hunk> {
        let (mut number, mut found, last) = (1, BTreeSet::new(), self.live().count().max(1));
        for line in self.lines.iter().filter(|line| !line.is_undone()) {
            if lines.contains(&number.min(last)) {
                found.extend(
                    line.removed
                        .map_or(vec![line.owner, line.added], |remover| vec![remover])
                        .into_iter()
                        .map(Piece::hunk),
                );
            }
            number += usize::from(line.is_live());
        }
        found
    }

    /// `group` is nothing for a hunk that is not wanted.
    pub fn blocks(&self, group: &dyn Fn(Hunk) -> Option<Group>) -> Vec<Block> {
        let wanted = |piece: Piece| Some((piece.hunk(), group(piece.hunk())?));
        let (mut leaders, mut changes, mut replaced) = (Leaders::default(), Vec::new(), Vec::new());
        let (mut neighbour, mut first_of_edit) = (None, HashMap::new());
        for (row, line) in self.lines.iter().enumerate().filter(|(_, line)| !line.is_undone()) {
            let adder = wanted(line.owner).or_else(|| wanted(line.added));
            // A reformat of wanted lines is no change of its own.
            if line.removed.is_some_and(Piece::carries) && wanted(line.owner).is_some() {
                continue;
            }
            let changer = if line.is_live() { adder } else { line.removed.and_then(wanted) };
            match (adder.filter(|_| !line.is_live()), changer) {
                (Some((first, a)), Some((second, b))) if a.author == b.author => {
                    leaders.join(first, second);
                    continue;
                }
                (Some((hunk, _)), _) => replaced.push(hunk),
                _ => {}
            }
            if let Some((hunk, own)) = changer {
                let first = *first_of_edit.entry(hunk.0).or_insert(hunk);
                leaders.join(hunk, if own.is_whole { first } else { hunk });
                if let Some((other, _)) = neighbour.filter(|(_, theirs)| *theirs == own) {
                    leaders.join(other, hunk);
                }
                changes.push((row, hunk));
            }
            if changer.is_some() || line.is_live() {
                neighbour = changer;
            }
        }

        let mut blocks: BTreeMap<Hunk, (BTreeSet<Hunk>, Vec<usize>)> = BTreeMap::new();
        for (row, hunk) in changes {
            blocks.entry(leaders.of(hunk)).or_default().1.push(row);
        }
        for hunk in Vec::from_iter(leaders.0.keys().copied()) {
            blocks.entry(leaders.of(hunk)).and_modify(|(hunks, _)| _ = hunks.insert(hunk));
        }
        // If others have replaced all that it wrote, nothing of it is left to judge, unless it removed more than that.
        let mut written: HashMap<Hunk, usize> = HashMap::new();
        for hunk in replaced {
            *written.entry(leaders.of(hunk)).or_default() += 1;
        }
        blocks.retain(|leader, (_, rows)| {
            rows.len() > written.get(leader).copied().unwrap_or(0) || rows.iter().any(|&row| self.lines[row].is_live())
        });
        let live = Vec::from_iter((0..self.lines.len()).filter(|&row| self.lines[row].is_live()));
        let mut blocks =
            Vec::from_iter(blocks.into_values().map(|(hunks, rows)| block(&self.lines, &live, hunks, &rows)));
        blocks.sort_by_key(|block| block.line);
        blocks
    }
}

/// `rows` are those that it changes, and `live` those of the file.
fn block(lines: &[Line], live: &[usize], hunks: BTreeSet<Hunk>, rows: &[usize]) -> Block {
    let above = |row: usize| live.partition_point(|&other| other < row);
    let mut block = Block { hunks, line: above(rows[0]) + 1, patch: Vec::new(), change: Vec::new() };
    let mut shift = 0;
    for near in rows.chunk_by(|&a, &b| above(b) - above(a + 1) <= 2 * CONTEXT) {
        let start = above(near[0]).saturating_sub(CONTEXT);
        let around = &live[start..live.len().min(above(near[near.len() - 1] + 1) + CONTEXT)];
        let (mut text, mut sizes) = (Vec::new(), [0, 0]);
        for &row in BTreeSet::from_iter(around.iter().chain(near)) {
            let (line, is_changed) = (&lines[row], near.binary_search(&row).is_ok());
            let sign = if !is_changed {
                b' '
            } else if line.is_live() {
                b'+'
            } else {
                b'-'
            };
            let shown =
                if line.is_opaque() { b"(the whole file, which is not tracked by line)" } else { &line.text[..] };
            text.extend([&[sign], shown, b"\n"].concat());
            if is_changed {
                block.change.extend([&[sign], &line.text[..], b"\n"].concat());
            }
            sizes = [sizes[0] + isize::from(sign != b'+'), sizes[1] + isize::from(sign != b'-')];
        }
        let [old, new] = [(start as isize - shift, sizes[0]), (start as isize, sizes[1])]
            .map(|(start, size)| format!("{},{size}", start + isize::from(size > 0)));
        block.patch.extend(format!("@@ -{old} +{new} @@\n").bytes().chain(text));
        shift += sizes[1] - sizes[0];
    }
    block
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::Group;
    use crate::{
        base::FileMode,
        weave::{Change, Rules, Weave},
    };

    /// The first version is the base. Each other one starts with its author's letter, or a dot if it is not wanted.
    fn changes(versions: &[&str]) -> Vec<String> {
        let mut weave = Weave::default();
        for (edit, version) in (0..).zip(versions) {
            let content = Some((version[2..].replace('|', "\n") + "\n").into());
            let (mode, rules, is_authored) = (FileMode::Regular, Rules::LATEST, edit > 0);
            weave.apply(&Change { edit, content, mode, is_authored, untouched: (0, 0), sources: &[], rules });
        }
        let author = |edit: i64| Some(versions[edit as usize].as_bytes()[0]).filter(|letter| *letter != b'.');
        let blocks =
            weave.blocks(&|(edit, _)| Some(Group { author: author(edit)?.into(), turn: None, is_whole: false }));
        blocks.iter().map(|block| block.change.to_str_lossy().trim_end().replace('\n', "|")).collect()
    }

    #[test]
    fn a_block_is_one_authors_net_change_at_one_place() {
        let base = ". one|two|three";
        for (versions, expected) in [
            (&[base, "a new|one|two|three|last"][..], &["+new", "+last"][..]),
            (&[base, "a one|first try|three", "a one|second|three"], &["-two|+second"]),
            (&[base, "a one|x = 1|two|three", "a one|x = 1|y = 2|two|three"], &["+x = 1|+y = 2"]),
            (&[base, "a one|x = 1|two|three", "b one|x = 1|y = 2|two|three"], &["+x = 1", "+y = 2"]),
            (&[base, ". one|kept|three", "a one|changed|three"], &["-kept|+changed"]),
            (&[base, "a one|hers|three", "b one|his|three"], &["-hers|+his"]),
            (&[base, "a one|three"], &["-two"]),
            (&[base, "a hers", "b his"], &["-one|-two|-three", "-hers|+his"]),
            (&[base, "a one|gone|two|three", "a one|two|three"], &[]),
            (&[base, "a one|f(a,b)|two|three", ". one|f(a, b)|two|three"], &["+f(a, b)"]),
        ] {
            assert_eq!(changes(versions), expected, "{versions:?}");
        }
    }
}
