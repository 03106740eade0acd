//! The steps in which git or tagout commits or rewrites files.

use std::{collections::BTreeSet, fs};

use super::{Day, Key, PERSON, Place, Tree, paths, places};

impl Day<'_> {
    /// The last commit has just these changes, in the order that the files have them.
    fn committed(&mut self, wanted: &BTreeSet<Place>) {
        let head = self.tree_at(".").expect("a garbled commit");
        assert_eq!(&places(&head) ^ &places(&self.head), *wanted, "a commit has the wrong lines");
        for (path, keys) in &head {
            let Some(file) = self.work.get(path) else { continue };
            let in_order = file.iter().filter(|key| keys.contains(key));
            assert!(keys.iter().filter(|key| file.contains(key)).eq(in_order), "{path} is committed out of order");
        }
        self.head = head;
        self.count("commits");
    }

    pub fn commit(&mut self, who: &str) {
        let wanted = self.pending_of(who);
        if !wanted.is_empty() {
            self.must(who, "tagout commit -m work");
            self.committed(&wanted);
        }
    }

    /// An agent names the files that are its alone, and the person sometimes takes everything.
    pub fn plain_commit(&mut self, who: &str) {
        let mut wanted = self.pending();
        let mut command = "git add -A && git commit -qm everything".to_owned();
        if who != PERSON || self.random.bool() {
            let busy = paths(&self.pending_of_others(who));
            wanted.retain(|(path, _)| {
                !busy.contains(path) && self.work.contains_key(path) && self.head.contains_key(path)
            });
            command = format!("git commit -qm work -- {}", Vec::from_iter(paths(&wanted)).join(" "));
        }
        if !wanted.is_empty() {
            self.must(who, &command);
            self.committed(&wanted);
        }
    }

    /// An agent may not put away the work of others, so then the person does it.
    fn runner<'a>(&self, who: &'a str) -> &'a str {
        if self.pending_of_others(who).is_empty() { who } else { PERSON }
    }

    /// Sometimes tagout sees a state that passes, and sometimes not.
    fn look(&mut self) {
        if self.random.bool() {
            self.must(PERSON, "tagout status");
        }
    }

    /// Takes on a change that git or tagout has made. Lines that return may be nobody's, or any earlier writer's.
    fn follow(&mut self, work: Tree) {
        for place in &places(&work) ^ &places(&self.work) {
            let writers = self.writers.get(&place.1).into_iter().flatten().cloned();
            self.credits.entry(place.1).or_default().extend(writers.chain([PERSON.into()]));
            self.changed_in.remove(&self.source.function_of(place.1));
            self.by.entry(place).or_insert(PERSON.into());
        }
        self.work = work;
    }

    /// The teammate adds a statement to a function that the file here has too.
    pub fn pull(&mut self, who: &str) {
        let path = self.pick(Vec::from_iter(self.head.keys().cloned())).unwrap();
        let (old, mut work) = (self.head[&path].clone(), self.work.clone());
        let Some(file) = work.get_mut(&path).filter(|_| self.topic.is_none()) else { return };
        let mut tries = (0..20).map(|_| self.source.changed(&old, &BTreeSet::new()));
        let Some(new) = tries.find(|new| new.len() == old.len() + 1) else { return };
        let at = new.iter().position(|key| !old.contains(key)).unwrap();
        let Some(above) = file.windows(2).position(|pair| pair == [new[at - 1], new[at + 1]]) else { return };
        file.insert(above + 1, new[at]);
        self.must(PERSON, "git push -qf origin main; cd ../teammate; git fetch -q; git reset -q --hard origin/main");
        fs::write(self.world.top.join("teammate").join(&path), self.source.render(&new)).unwrap();
        self.must(PERSON, "cd ../teammate; git commit -qam teammate; git push -q origin HEAD:main");
        let pulled = match self.random.bool() {
            true => self.run(who, "tagout pull").ok(),
            false => self.run(self.runner(who), "git pull -q --rebase --autostash").ok(),
        };
        if (pulled.stdout + &pulled.stderr).contains("resulted in conflicts") {
            self.look();
            return self.must(PERSON, "git reset -q --hard HEAD^; git stash pop -q");
        }
        self.follow(work);
        self.head.insert(path, new);
        self.count("pulls");
    }

    /// An agent's work goes out on a branch, is squashed on the host, and comes back.
    pub fn pull_request(&mut self, who: &str) {
        let (wanted, name) = (self.pending_of(who), format!("request{}", self.number));
        if wanted.is_empty() || who == PERSON || self.topic.is_some() {
            return;
        }
        self.must(PERSON, "git push -qf origin main");
        self.must(who, &format!("tagout commit -m work --branch {name} --push"));
        self.look();
        let squash = format!("git fetch -q; git reset -q --hard origin/main; git merge -q --squash origin/{name}");
        self.must(PERSON, &format!("cd ../teammate; {squash}; git commit -qm squashed; git push -q origin HEAD:main"));
        self.must(who, "tagout pull");
        self.committed(&wanted);
        self.count("pull requests");
    }

    pub fn git_revert(&mut self, who: &str) {
        let command = format!("git revert --no-edit HEAD~{}", self.random.usize(..6));
        // A rehearsal, since git's own merge may conflict, or double or garble lines.
        let rehearsal =
            "git diff --cached --quiet; cd ../teammate; git fetch -q ../repo HEAD; git reset -q --hard FETCH_HEAD";
        let has_worked = self.world.sh(PERSON, &format!("{rehearsal}; {command}")).code == 0;
        self.world.sh(PERSON, "cd ../teammate; git revert --abort");
        let Some(head) = self.tree_at("../teammate").filter(|head| has_worked && head.len() > 2) else { return };
        let changed = paths(&(&places(&head) ^ &places(&self.head)));
        let mut work = self.work.clone();
        work.retain(|path, _| !changed.contains(path));
        work.extend(head.clone().into_iter().filter(|(path, _)| changed.contains(path)));
        let has_twins = |tree: &Tree| BTreeSet::from_iter(tree.values().flatten()).len() != places(tree).len();
        if has_twins(&head) || has_twins(&work) || !changed.is_disjoint(&paths(&self.pending())) {
            return;
        }
        self.must(who, &command);
        self.follow(work);
        self.head = head;
        self.count("git reverts");
    }

    pub fn stash(&mut self, who: &str) {
        if self.pending().is_empty() {
            return;
        }
        let who = self.runner(who);
        self.must(who, "git stash -qu");
        self.look();
        let back = self.random.usize(1..9);
        if self.random.bool() && self.run(PERSON, &format!("git switch -q --detach HEAD~{back}")).code == 0 {
            self.look();
            self.must(PERSON, "git switch -q -");
            self.look();
        }
        self.must(who, "git stash pop -q");
    }

    /// Starts a branch, or merges it.
    pub fn branch(&mut self, who: &str) {
        let Some(topic) = self.topic.take() else {
            let topic = format!("topic{}", self.story.len());
            let command = format!("git switch -qc {topic}");
            // Beside others' work, an agent may be stopped once.
            self.try_run(who, &command).unwrap_or_else(|_| self.run(who, &command)).ok();
            self.topic = Some(topic);
            return;
        };
        for each in BTreeSet::from_iter(self.pending().iter().map(|place| self.by[place].clone())) {
            self.commit(&each);
        }
        self.must(who, "git switch -q main");
        self.look();
        if self.random.bool() {
            self.must(who, &format!("git merge -q --ff-only {topic}"));
        } else {
            self.must(who, &format!("git merge -q --squash {topic} && git commit -qm squash --allow-empty"));
        }
    }

    /// The person reverts an agent's last turn, and then keeps that or restores it.
    pub fn revert_turn(&mut self, who: &str) {
        let Some(turn) = self.last_turns.get(who).filter(|_| who != PERSON).cloned() else { return };
        // What others wrote in a file that it made would stay, and that is no whole file.
        for (path, keys) in &self.work {
            let is_added = |key: &Key| turn.added.contains(&(path.clone(), *key));
            if is_added(&keys[0]) && !keys.iter().all(is_added) {
                return;
            }
        }
        for name in Vec::from_iter(self.open_turns.keys().cloned()) {
            self.end_turn(&name);
        }
        let removed = BTreeSet::from_iter(turn.removed.keys().cloned());
        let changes = &turn.added | &removed;
        let is_plain = !turn.is_tangled
            && turn.functions.iter().all(|function| self.changed_in.get(function) == Some(&turn.number))
            && paths(&changes).iter().all(|path| self.work.contains_key(path));
        let reply = self.run(PERSON, &format!("tagout revert {who} --last --json")).json();
        if reply["applied"] != true {
            assert!(!is_plain || changes.is_empty(), "a revert is refused: {reply}");
            return self.count("refused reverts");
        }
        self.count("reverts");
        let work = self.on_disk();
        let keys = |places: &BTreeSet<Place>| BTreeSet::from_iter(places.iter().map(|(_, key)| *key));
        let (before, after) = (places(&self.work), places(&work));
        assert!((&keys(&before) - &keys(&after)).is_subset(&keys(&turn.added)), "a revert took other lines");
        assert!((&keys(&after) - &keys(&before)).is_subset(&keys(&removed)), "a revert brought other lines");
        assert!(!is_plain || &before ^ &after == changes, "a revert is incomplete");
        if is_plain && turn.removed.values().all(|was_committed| *was_committed) && self.random.bool() {
            self.follow(work);
            self.by.extend(changes.into_iter().chain(turn.passing).map(|place| (place, PERSON.into())));
            self.last_turns.remove(who);
        } else if let Some(id) = reply["revert_id"].as_str() {
            self.must(PERSON, &format!("tagout restore {id}"));
        }
    }

    /// It may forget who wrote a committed line.
    pub fn gc(&mut self) {
        self.must(PERSON, "tagout gc --older-than 0s");
        let uncommitted = &BTreeSet::from_iter(self.work.values().flatten()) - &self.head.values().flatten().collect();
        for (_, names) in self.credits.iter_mut().filter(|(key, _)| !uncommitted.contains(key)) {
            names.insert(PERSON.into());
        }
        for turn in self.last_turns.values_mut().chain(self.open_turns.values_mut()) {
            turn.is_tangled = true;
        }
    }
}
