//! Looking up what a call does to one file. A command may name thousands.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::call_text::CallText;
use crate::{
    base::RepoPath,
    credit::attribute::Action,
    pattern::{self, Case, Pattern},
};

/// A action's number in the call's text, and that of one of its patterns.
type Place = (usize, usize);

pub struct ActionIndex {
    case: Case,
    /// By the folder at or below which all of the pattern's paths lie.
    places: HashMap<RepoPath, Vec<Place>>,
    /// As [`CallText::existing`].
    pub existing: HashSet<RepoPath>,
}

impl ActionIndex {
    pub fn of(text: &CallText, case: Case) -> Self {
        let mut places: HashMap<RepoPath, Vec<Place>> = HashMap::new();
        for (action, (patterns, _)) in text.actions.iter().enumerate() {
            for (index, pattern) in patterns.iter().enumerate() {
                places.entry(pattern::fold(&pattern.folder(), case)).or_default().push((action, index));
            }
        }
        Self { case, places, existing: text.existing.iter().map(Pattern::folder).collect() }
    }

    /// The actions that reach any of these paths, in order, each with the first of its patterns that does.
    pub fn on<'t, 'p>(
        &self,
        text: &'t CallText,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Vec<(&'t Pattern, &'t Action)> {
        let mut found: BTreeMap<usize, usize> = BTreeMap::new();
        for path in paths {
            for folder in pattern::fold(path, self.case).as_path().ancestors() {
                let places = self.places.get(&RepoPath::new(folder.as_os_str().as_encoded_bytes()));
                for &(action, index) in places.into_iter().flatten() {
                    if text.actions[action].0[index].matches(path, self.case) {
                        found.entry(action).and_modify(|first| *first = index.min(*first)).or_insert(index);
                    }
                }
            }
        }
        found.into_iter().map(|(action, index)| (&text.actions[action].0[index], &text.actions[action].1)).collect()
    }
}
