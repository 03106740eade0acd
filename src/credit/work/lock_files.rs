//! A lock file follows from its manifests, so it goes with those and not with whoever ran the build.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::Path,
};

use bstr::ByteSlice;

use super::file::Work;
use crate::{
    base::RepoPath,
    git::Repo,
    weave::{EditId, RestsOn, words},
};

const PAIRS: [(&str, &str); 6] = [
    ("Cargo.toml", "Cargo.lock"),
    ("package.json", "package-lock.json pnpm-lock.yaml yarn.lock bun.lock"),
    ("pyproject.toml", "uv.lock poetry.lock pdm.lock"),
    ("go.mod", "go.sum"),
    ("Gemfile", "Gemfile.lock"),
    ("composer.json", "composer.lock"),
];

pub fn is_manifest(path: &RepoPath) -> bool {
    PAIRS.iter().any(|(manifest, _)| path.as_path().ends_with(manifest))
}

/// The name of its manifests, if it is a lock file.
pub fn manifest_name(path: &RepoPath) -> Option<&'static str> {
    PAIRS.iter().find(|(_, locks)| locks.split(' ').any(|lock| path.as_path().ends_with(lock))).map(|(name, _)| *name)
}

/// How much of the uncommitted work in a lock file's manifests is chosen.
pub enum Taken {
    Nothing,
    /// With the edit that is left of them, if the chosen lines of the lock file have a package that it adds.
    Part(Option<RestsOn>),
    All,
}

/// The manifests that have changed.
#[derive(Default)]
pub struct Manifests(BTreeMap<RepoPath, Manifest>);

struct Manifest {
    has_chosen: bool,
    has_left: bool,
    /// The words that only the edits which are left have brought.
    left_words: HashMap<Vec<u8>, EditId>,
}

impl Manifests {
    /// `open` are its edits that some commit has yet to take.
    pub fn note(&mut self, work: &Work, chosen: &BTreeSet<EditId>, open: &[EditId]) {
        if !is_manifest(&work.path) {
            return;
        }
        let (own, left): (Vec<_>, Vec<_>) = new_words(work).into_iter().partition(|(.., edit)| chosen.contains(edit));
        let mut left_words: HashMap<_, _> = left.into_iter().map(|(word, _, edit)| (word, edit)).collect();
        left_words.retain(|word, _| own.iter().all(|(own, ..)| own != word));
        let has = |is_chosen: bool| open.iter().any(|edit| chosen.contains(edit) == is_chosen);
        self.0.insert(
            work.path.clone(),
            Manifest { has_chosen: has(true), has_left: has(false) || !left_words.is_empty(), left_words },
        );
    }

    /// Nothing unless it is a lock file, and one of its manifests has changed.
    pub fn of_lock(&self, repo: &Repo, lock: &Work, chosen: &BTreeSet<EditId>) -> Option<Taken> {
        let (name, folder) = (manifest_name(&lock.path)?, lock.path.as_path().parent()?);
        let locks = PAIRS.iter().find(|(manifest, _)| *manifest == name)?.1;
        let has_lock =
            |it: &&Path| *it == folder || locks.split(' ').any(|lock| repo.root.join(it).join(lock).exists());
        let is_own = |path: &Path| path.ends_with(name) && path.ancestors().skip(1).find(has_lock) == Some(folder);
        let own =
            Vec::from_iter(self.0.iter().filter(|(path, _)| is_own(path.as_path())).map(|(_, manifest)| manifest));
        match (own.iter().any(|it| it.has_chosen), own.iter().any(|it| it.has_left)) {
            (false, false) => None,
            (false, true) => Some(Taken::Nothing),
            (true, false) => Some(Taken::All),
            (true, true) => {
                let mut words = new_words(lock).into_iter().filter(|(.., edit)| chosen.contains(edit));
                Some(Taken::Part(words.find_map(|(word, line, _)| {
                    own.iter().find_map(|it| it.left_words.get(&word)).map(|&edit| RestsOn { line, edit })
                })))
            }
        }
    }
}

/// The words that the committed file lacks, each with its line and its edit. A version's numbers are none.
fn new_words(work: &Work) -> Vec<(Vec<u8>, usize, EditId)> {
    let old: HashSet<&[u8]> = work.base.iter().flat_map(|base| words::words(&base.bytes)).collect();
    let (text, mut found) = (work.weave.render().unwrap_or_default(), Vec::new());
    let lines = Vec::from_iter(text.lines());
    for (number, edit) in work.added_lines() {
        let all = lines.get(number).into_iter().flat_map(|line| words::words(line));
        let new = all.filter(|word| word[0].is_ascii_alphabetic() && !old.contains(word));
        found.extend(new.map(|word| (word.to_vec(), number + 1, edit)));
    }
    found
}

pub fn is_of_packages(path: &RepoPath) -> bool {
    is_manifest(path) || manifest_name(path).is_some()
}
