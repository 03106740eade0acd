//! What holds after every step.

use std::{collections::BTreeMap, fs};

use super::{Day, PERSON, Tree};
use crate::clients::seat::authors;

/// A sub-agent's work counts as its parent's.
fn family(name: &str) -> &str {
    if name == "-" { PERSON } else { name.split('.').next().unwrap() }
}

impl Day<'_> {
    #[track_caller]
    pub fn on_disk(&self) -> Tree {
        let mut tree = Tree::new();
        for entry in fs::read_dir(self.world.repo.join("pkg")).unwrap() {
            let path = format!("pkg/{}", entry.unwrap().file_name().display());
            let text = self.world.read(&path);
            tree.insert(path.clone(), self.source.parse(&text).unwrap_or_else(|| panic!("{path} is garbled:\n{text}")));
        }
        tree
    }

    /// The last commit of that checkout. Nothing if a file of it is garbled.
    pub fn tree_at(&self, folder: &str) -> Option<Tree> {
        // A commit with no file makes `git grep` exit 1.
        let listed = self.world.sh(PERSON, &format!("git -C {folder} grep -z '' HEAD || [ $? = 1 ]")).ok().stdout;
        let mut texts: BTreeMap<&str, String> = BTreeMap::new();
        for (path, line) in listed.split_inclusive('\n').map(|row| row.split_once('\0').unwrap()) {
            *texts.entry(path.strip_prefix("HEAD:").unwrap()).or_default() += line;
        }
        texts.into_iter().map(|(path, text)| Some((path.to_owned(), self.source.parse(&text)?))).collect()
    }

    pub fn check(&mut self) {
        assert_eq!(self.on_disk(), self.work, "lines are lost or doubled");
        self.check_status();
        let path = self.pick(Vec::from_iter(self.work.keys().cloned())).unwrap();
        let text = self.world.read(&path);
        for (line, name) in text.split_inclusive('\n').zip(authors(self.world, &path).split(' ')) {
            let Some(key) = self.source.key_of(line) else { continue };
            let expected = self.credits.get(&key);
            let is_right = expected.map_or(name == "-", |names| names.contains(family(name)));
            assert!(is_right, "{line:?} in {path} is by {expected:?}, and is credited to {name}");
        }
    }

    fn check_status(&self) {
        let status = self.world.human(&["status", "--json"]).ok().json();
        for item in status["attention"].as_array().unwrap() {
            assert!(item["text"].as_str().unwrap().contains("stash"), "a false alarm: {item}");
        }
        let mut errors: BTreeMap<&str, i64> = BTreeMap::new();
        for agent in status["agents"].as_array().unwrap() {
            let (name, work) = (family(agent["name"].as_str().unwrap()), &agent["uncommitted"]);
            let has_work = name == PERSON || !self.pending_of(name).is_empty();
            assert!(has_work || work["files"] == 0, "status shows work that git does not: {agent}");
            *errors.entry(name).or_default() += work["added"].as_i64().unwrap() - work["removed"].as_i64().unwrap();
        }
        // A rename that is not committed counts as no lines.
        if !self.work.keys().eq(self.head.keys()) {
            return;
        }
        for place in self.pending() {
            let file = &self.work[&place.0];
            let size = |keys: &[usize]| self.source.render(keys).lines().count() as i64;
            let lines = size(&[file[0], file[1], place.1]) - size(&file[..2]);
            *errors.entry(&self.by[&place]).or_default() += if file.contains(&place.1) { -lines } else { lines };
        }
        errors.retain(|name, error| *name != PERSON && *error != 0);
        assert!(errors.is_empty(), "status miscounts lines by {errors:?}");
    }
}
