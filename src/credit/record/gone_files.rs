//! Finding, among the files that have vanished, those that a new file is most like.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::OsString,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use bstr::ByteSlice;
use bytes::Bytes;

use crate::{
    base::{RepoPath, Result},
    git::ObjectId,
    ledger::{Content, Edit, LedgerTx, Version},
    weave::{self, words},
};

/// A line that more of the vanished files have than this says little about which one a new file was.
const COMMON: usize = 16;
/// How many of the files that share the most lines with a new one are compared with it in full.
const MOST_COMPARED: usize = 8;
/// Past this many lines of vanished files, only those with a new file's name or content are found.
const MOST_INDEXED: usize = 1_000_000;

pub struct Gone {
    /// Its last state.
    pub last: Edit,
    /// Its deletion, if that is recorded already.
    pub deletion: Option<Edit>,
    /// What was checked out when it was last seen.
    pub commit: Option<ObjectId>,
}

impl Gone {
    /// Whether it was the file at `path` before the submodule that has it moved.
    pub fn went_with_submodule(&self, ledger: &LedgerTx, path: &RepoPath) -> Result<bool> {
        let (holder, _) = ledger.holder_of(path)?;
        let (inside, before) = (path.below(&holder.prefix), &self.last.path);
        // A submodule that is still there has not moved, though another may be a copy of it.
        let has_same_name_inside = !holder.prefix.is_root()
            && !before.is_within(&holder.prefix)
            && before.as_path().ends_with(inside.as_path())
            && before.below(&ledger.holder_of(before)?.0.prefix) != inside;
        match &self.commit {
            Some(commit) if has_same_name_inside => Ok(holder.resolve_commit(commit)?.is_some()),
            _ => Ok(false),
        }
    }
}

/// The vanished files, each until it is given out, with the ways to look one up.
#[derive(Default)]
pub struct GoneFiles {
    pub all: Vec<Option<Gone>>,
    by_content: HashMap<[u8; 32], Vec<usize>>,
    by_name: HashMap<OsString, Vec<usize>>,
    by_name_and_content: HashMap<(OsString, [u8; 32]), Vec<usize>>,
    /// The hash of each distinctive line with a file that has it, sorted. Made when it is first needed.
    lines: Option<Vec<(u64, usize)>>,
}

fn name_of(path: &RepoPath) -> OsString {
    path.as_path().file_name().unwrap_or_default().to_owned()
}

fn line_hashes(text: &[u8]) -> BTreeSet<u64> {
    let distinctive = text.lines().map(<[u8]>::trim_ascii).filter(|line| !words::is_trivial(line));
    distinctive.map(|line| BuildHasherDefault::<DefaultHasher>::default().hash_one(line)).collect()
}

impl GoneFiles {
    pub fn of(gone: Vec<Gone>) -> Self {
        let mut files = Self::default();
        for (index, gone) in gone.into_iter().enumerate() {
            let (name, content) = (name_of(&gone.last.path), gone.last.version.map(Version::hash).unwrap_or_default());
            files.by_content.entry(content).or_default().push(index);
            files.by_name.entry(name.clone()).or_default().push(index);
            files.by_name_and_content.entry((name, content)).or_default().push(index);
            files.all.push(Some(gone));
        }
        files
    }

    /// The first few of these that have not been given out.
    fn left_of(&self, indices: Option<&Vec<usize>>) -> impl Iterator<Item = usize> {
        indices.into_iter().flatten().copied().filter(|&index| self.all[index].is_some()).take(MOST_COMPARED)
    }

    fn text(&self, ledger: &LedgerTx, index: usize) -> Result<Option<Bytes>> {
        ledger
            .load_woven(self.all[index].as_ref().and_then(|gone| gone.last.version).filter(|version| version.is_text()))
    }

    /// The files that a new one may have been, the likeliest first.
    pub fn candidates(&mut self, ledger: &LedgerTx, path: &RepoPath, content: &Content) -> Result<Vec<usize>> {
        let (name, hash) = (name_of(path), content.version.hash());
        let mut exact: Vec<usize> = self.left_of(self.by_name_and_content.get(&(name.clone(), hash))).collect();
        exact.extend(self.left_of(self.by_content.get(&hash)));
        if !exact.is_empty() || !content.version.is_text() || self.all.is_empty() {
            return Ok(exact);
        }
        let mut likely = self.sharing_lines(ledger, &content.bytes)?;
        likely.extend(self.left_of(self.by_name.get(&name)));
        let mut ranked = Vec::new();
        for index in likely {
            let Some((gone, text)) = self.all[index].as_ref().zip(self.text(ledger, index)?) else { continue };
            let likeness = weave::similarity(&text, &content.bytes);
            // In another worktree a missing file may simply not have been merged.
            if likeness >= if gone.last.worktree == ledger.worktree { 0.5 } else { 0.8 } {
                ranked.push((index, likeness, name_of(&gone.last.path) == name));
            }
        }
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.2.cmp(&a.2)));
        Ok(ranked.into_iter().map(|(index, ..)| index).collect())
    }

    fn sharing_lines(&mut self, ledger: &LedgerTx, text: &[u8]) -> Result<BTreeSet<usize>> {
        if self.lines.is_none() {
            let mut lines = Vec::new();
            for index in 0..self.all.len() {
                if lines.len() < MOST_INDEXED
                    && let Some(text) = self.text(ledger, index)?
                {
                    lines.extend(line_hashes(&text).into_iter().map(|hash| (hash, index)));
                }
            }
            lines.sort_unstable();
            self.lines = Some(lines);
        }
        let lines = self.lines.as_deref().unwrap_or_default();
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for hash in line_hashes(text) {
            let owners =
                &lines[lines.partition_point(|line| line.0 < hash)..lines.partition_point(|line| line.0 <= hash)];
            for (_, index) in owners.iter().filter(|(_, index)| owners.len() <= COMMON && self.all[*index].is_some()) {
                *shared.entry(*index).or_default() += 1;
            }
        }
        let mut shared = Vec::from_iter(shared);
        shared.sort_by_key(|(_, count)| Reverse(*count));
        Ok(shared.into_iter().take(MOST_COMPARED).map(|(index, _)| index).collect())
    }
}
