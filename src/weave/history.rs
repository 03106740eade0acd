//! A value that edits replace whole: a line's ending, a file's mode, whether it exists.

use serde::{Deserialize, Serialize};

use super::{BASE, EditId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History<T> {
    pub current: T,
    /// Each edit that changed it, with the value before that edit.
    earlier: Vec<(EditId, T)>,
}

impl<T: Copy + PartialEq> History<T> {
    pub fn new(current: T) -> Self {
        Self { current, earlier: Vec::new() }
    }

    pub fn set(&mut self, edit: EditId, value: T) {
        if value != self.current && edit != BASE {
            self.earlier.push((edit, self.current));
        }
        self.current = value;
    }

    pub fn edits(&self) -> impl DoubleEndedIterator<Item = EditId> {
        self.earlier.iter().map(|(edit, _)| *edit)
    }

    /// The edit that set the current value.
    pub fn last_edit(&self) -> EditId {
        self.edits().next_back().unwrap_or(BASE)
    }

    pub fn before(&self, edit: EditId) -> Option<T> {
        self.earlier.iter().find(|(by, _)| *by == edit).map(|(_, before)| *before)
    }

    /// Where a later edit stands, undoing that one will skip the value that is taken out here.
    pub fn undo(&mut self, chosen: &dyn Fn(EditId) -> bool) {
        for index in (0..self.earlier.len()).rev() {
            if chosen(self.earlier[index].0) {
                let (_, before) = self.earlier.remove(index);
                match self.earlier.get_mut(index) {
                    Some((_, next)) => *next = before,
                    None => self.current = before,
                }
            }
        }
    }
}
