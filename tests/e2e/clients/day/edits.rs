//! The steps that change files.

use std::collections::BTreeSet;

use super::{Day, PERSON, calm, paths, run};
use crate::clients::{
    seat::{Seat, script},
    source::{Key, as_edit},
};

impl Day<'_> {
    fn keys_of_others(&self, who: &str, path: &str) -> BTreeSet<Key> {
        self.pending_of_others(who).into_iter().filter(|place| place.0 == path).map(|(_, key)| key).collect()
    }

    /// Not those that someone else has made or renamed, and not yet committed.
    fn open_files(&self, who: &str) -> Vec<String> {
        let is_open = |path: &&String| !self.keys_of_others(who, path).contains(&self.work[*path][0]);
        self.work.keys().filter(is_open).cloned().collect()
    }

    fn free_file(&mut self, who: &str) -> Option<String> {
        let busy = paths(&self.pending_of_others(who));
        self.pick(Vec::from_iter(self.work.keys().filter(|path| !busy.contains(*path)).cloned()))
    }

    /// Tells the model that `who` has made these keys the file's content. With none, the file is gone.
    fn note(&mut self, who: &str, path: &str, keys: Vec<Key>, is_written: bool) {
        let mut turn = self.turn(who).clone();
        let old = self.work.remove(path).unwrap_or_default();
        turn.is_tangled |= old.is_empty() || keys.is_empty();
        for &key in &BTreeSet::from_iter(&old) ^ &BTreeSet::from_iter(&keys) {
            let (place, function) = ((path.to_owned(), key), self.source.function_of(key));
            if !keys.contains(&key) {
                if turn.added.remove(&place) {
                    turn.passing.insert(place.clone());
                } else {
                    turn.removed.insert(place.clone(), self.head.get(path).is_some_and(|keys| keys.contains(&key)));
                }
            } else if turn.removed.remove(&place).is_none() {
                turn.added.insert(place.clone());
            }
            if is_written && keys.contains(&key) {
                self.credits.insert(key, BTreeSet::from([who.to_owned()]));
                self.writers.entry(key).or_default().insert(who.into());
            }
            let changed_last = self.changed_in.insert(function, turn.number);
            turn.is_tangled |= !turn.functions.insert(function) && changed_last != Some(turn.number);
            self.by.insert(place, who.into());
        }
        if !keys.is_empty() {
            self.work.insert(path.into(), keys);
        }
        self.last_turns.insert(who.into(), turn.clone());
        self.open_turns.insert(who.into(), turn);
    }

    /// By hand, or with the seat's edit tool, its tool for whole files or a script.
    fn save(&mut self, who: &str, seat: Option<&Seat>, path: &str, keys: Vec<Key>) {
        self.turn(who);
        let after = self.source.render(&keys);
        let known = self.work.get(path);
        let adds = known.is_some_and(|known| keys.iter().any(|key| !known.contains(key)));
        let (above, below) = (self.random.usize(..6), self.random.usize(..6));
        let edit = known.map(|known| as_edit(&self.source.render(known), &after, above, below));
        let how = self.random.usize(..10);
        self.story.push(format!("{path}, way {how}: {edit:?}"));
        match (seat, edit) {
            (None, _) => self.world.write(path, &after),
            (Some(seat), None) => calm(seat.write(path, &after)),
            (Some(seat), Some(_)) if how == 0 => {
                seat.read(path);
                calm(seat.write(path, &after));
            }
            (Some(seat), Some((old, new))) if how == 1 && adds => {
                drop(run(seat, &script(path, &old, &new)).unwrap().ok())
            }
            (Some(seat), Some((old, new))) => calm(seat.edit(path, &old, &new)),
        }
        self.note(who, path, keys, true);
    }

    fn change_at(&mut self, who: &str, seat: Option<&Seat>) {
        let Some(path) = self.pick(self.open_files(who)) else { return };
        let others = self.keys_of_others(who, &path);
        let keys = self.source.changed(&self.work[&path], &others);
        self.save(who, seat, &path, keys);
    }

    pub fn change(&mut self, who: &str) {
        self.change_at(who, self.seats.get(who).cloned().as_ref());
    }

    pub fn sub_agent(&mut self, who: &str) {
        self.turn(who);
        let Some(helper) = self.seats.get(who).map(|seat| seat.sub_agent(&format!("sub{}", self.number))) else {
            return;
        };
        helper.start().allowed();
        for _ in 0..2 {
            self.change_at(who, Some(&helper));
        }
        helper.stop();
    }

    pub fn move_function(&mut self, who: &str) {
        let files = self.open_files(who);
        let (Some(from), Some(to)) = (self.pick(files.clone()), self.pick(files)) else { return };
        let key = self.random.choice(&self.work[&from][1..]).unwrap();
        let function = self.source.function_of(*key);
        let (moved, left): (Vec<Key>, Vec<Key>) =
            self.work[&from].iter().partition(|key| self.source.function_of(**key) == function);
        // Lines that come back to a file have rules of their own.
        let has_been_there = moved.iter().any(|key| self.by.contains_key(&(to.clone(), *key)));
        if from == to || has_been_there || !self.source.may_go(function, &self.keys_of_others(who, &from)) {
            return;
        }
        let seat = self.seats.get(who).cloned();
        self.save(who, seat.as_ref(), &from, left);
        self.save(who, seat.as_ref(), &to, [self.work[&to].clone(), moved].concat());
    }

    pub fn new_file(&mut self, who: &str) {
        let (path, keys) = (self.fresh_name(), self.source.file(3));
        self.save(who, self.seats.get(who).cloned().as_ref(), &path, keys);
    }

    fn fresh_name(&self) -> String {
        self.source.file_name(&format!("pkg/new{}", self.story.len()))
    }

    /// A stash would bring such a file back after a plain `rm` or `mv`.
    fn is_only_staged(&self, path: &str) -> bool {
        !self.head.contains_key(path) && !self.world.git(&["ls-files", path]).is_empty()
    }

    pub fn rename_file(&mut self, who: &str) {
        let Some(path) = self.free_file(who) else { return };
        let (to, keys) = (self.fresh_name(), self.work[&path].clone());
        let program = if self.is_only_staged(&path) || self.random.bool() && self.head.contains_key(&path) {
            "git mv"
        } else {
            "mv"
        };
        self.must(who, &format!("{program} {path} {to}"));
        let known = Vec::from_iter(
            self.by.iter().filter(|(place, _)| place.0 == path).map(|(place, by)| (place.1, by.clone())),
        );
        self.by.extend(known.into_iter().map(|(key, by)| ((to.clone(), key), by)));
        self.note(who, &path, Vec::new(), false);
        self.note(who, &to, keys, false);
    }

    pub fn delete_file(&mut self, who: &str) {
        if let Some(path) = self.free_file(who).filter(|_| self.work.len() > 3) {
            let program = if self.is_only_staged(&path) { "git rm -qf" } else { "rm" };
            self.must(who, &format!("{program} {path}"));
            self.note(who, &path, Vec::new(), false);
        }
    }

    pub fn new_session(&mut self, who: &str) {
        if who != PERSON {
            self.commit(who);
            self.seats.remove(who).unwrap().end();
            let name = format!("b{}", self.story.len());
            self.seats.insert(name.clone(), Seat::named(self.world, "claude", &name));
        }
    }
}
