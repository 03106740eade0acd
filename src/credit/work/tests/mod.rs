//! Agents edit one file of code as people write it, commit apart and are reverted, against a model that knows
//! each whole statement and function. Each edit goes through the same steps as an edit tool's call.

mod source;

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;
use fastrand::Rng;
use source::{Key, LANGUAGES, Source, as_edit};

use crate::{
    base::{FileMode, RepoPath},
    clients::EditStep,
    credit::attribute::{Action, Claim, Versions, attribute},
    symbols,
    weave::{BASE, Change, EditId, Rules, Strategy, Weave},
};

const AGENTS: usize = 3;
const STEPS: usize = 40;

struct Story {
    seed: u64,
    random: Rng,
    source: Source,
    weave: Weave,
    file: Vec<Key>,
    head: Vec<Key>,
    /// Who has added or removed each key last.
    by: HashMap<Key, usize>,
    /// The agent of each edit, with the keys that it added and removed, and the functions that those are in.
    edits: Vec<(usize, BTreeSet<Key>, BTreeSet<Key>)>,
    told: Vec<String>,
}

impl Story {
    fn new(seed: u64) -> Story {
        let mut random = Rng::with_seed(seed);
        let mut source = Source::new(LANGUAGES[seed as usize % LANGUAGES.len()], seed);
        let file = source.file(random.usize(2..4));
        let mut story = Story {
            seed,
            random,
            source,
            weave: Weave::default(),
            head: file.clone(),
            file,
            by: HashMap::new(),
            edits: vec![(AGENTS, BTreeSet::new(), BTreeSet::new())],
            told: Vec::new(),
        };
        story.weave_in(BASE, (0, 0), false);
        story
    }

    fn text(&self, keys: &[Key]) -> Bytes {
        self.source.render(keys).into()
    }

    fn weave_in(&mut self, edit: EditId, untouched: (usize, usize), is_authored: bool) {
        let (content, mode) = (Some(self.text(&self.file)), FileMode::Regular);
        self.weave.apply(&Change { edit, content, mode, is_authored, untouched, sources: &[], rules: Rules::LATEST });
    }

    fn pending(&self) -> BTreeSet<Key> {
        &BTreeSet::from_iter(self.file.iter().copied()) ^ &BTreeSet::from_iter(self.head.iter().copied())
    }

    /// One change by an edit tool, or two by a script or a write of the whole file.
    fn edit(&mut self, agent: usize) {
        let others: BTreeSet<Key> = self.pending().into_iter().filter(|key| self.by[key] != agent).collect();
        let before = self.file.clone();
        let is_whole_file = self.random.usize(..4) == 0;
        for _ in 0..1 + usize::from(is_whole_file) {
            self.file = self.source.changed(&self.file, &others);
        }
        if self.file == before {
            return;
        }
        let (old, new) = (self.source.render(&before), self.source.render(&self.file));
        let (from, to) = as_edit(&old, &new, self.random.usize(0..=5), self.random.usize(0..=5));
        let id = self.edits.len() as EditId;
        self.told.push(format!("edit {id} by {agent}, whole: {is_whole_file}\n{from}=>\n{to}"));
        let steps = [if is_whole_file {
            EditStep::Write(new.clone())
        } else {
            EditStep::Replace { old: from, new: to, all: false }
        }];
        let claim = Claim {
            window: "call",
            author: Some(1),
            has_run: true,
            is_found: false,
            action: &Action::Edit(steps.to_vec()),
        };
        let found =
            attribute(Versions { old: Some(old.as_bytes()), new: Some(new.as_bytes()), is_text: true }, &[claim]);
        self.weave_in(id, found[0].untouched.unwrap_or_default(), true);

        let changed = &BTreeSet::from_iter(before) ^ &BTreeSet::from_iter(self.file.iter().copied());
        self.by.extend(changed.iter().map(|key| (*key, agent)));
        let functions = changed.iter().map(|key| self.source.function_of(*key)).collect();
        self.edits.push((agent, changed, functions));
    }

    #[track_caller]
    fn expect(&self, text: &[u8], keys: &BTreeSet<Key>, what: &str) -> Vec<Key> {
        let text = str::from_utf8(text).unwrap();
        let found = self.source.parse(text).filter(|found| BTreeSet::from_iter(found.iter().copied()) == *keys);
        let is_in_order = |found: &Vec<Key>| {
            found.iter().filter(|key| self.file.contains(key)).eq(self.file.iter().filter(|key| keys.contains(key)))
        };
        found.filter(is_in_order).unwrap_or_else(|| {
            let (head, file) = (self.source.render(&self.head), self.source.render(&self.file));
            panic!("{}\nseed {}: {what} gave\n{text}-- HEAD:\n{head}-- file:\n{file}", self.told.join("\n"), self.seed)
        })
    }

    fn commit(&mut self, agent: usize) {
        let (head, file) = (self.text(&self.head), self.text(&self.file));
        let pending = self.weave.against(Some(&head));
        assert_eq!(pending.compose(&|_| true).unwrap().unwrap(), file, "seed {}", self.seed);
        assert_eq!(pending.compose(&|_| false).unwrap().unwrap(), head, "seed {}", self.seed);

        self.told.push(format!("commit by {agent}"));
        let composed = pending.compose(&|edit| self.edits[edit as usize].0 == agent);
        let composed =
            composed.unwrap_or_else(|rests| panic!("{}\nseed {}: {rests:?}", self.told.join("\n"), self.seed)).unwrap();
        let own = self.pending().into_iter().filter(|key| self.by[key] == agent).collect();
        let keys = self.expect(&composed, &(&BTreeSet::from_iter(self.head.iter().copied()) ^ &own), "the commit");
        assert_eq!(
            symbols::damage(&RepoPath::new(self.source.file_name("a")), &composed, &[]),
            None,
            "seed {}",
            self.seed
        );
        self.head = keys;
    }

    /// An edit whose functions nobody has touched since comes out without a conflict.
    fn try_reverts(&self) {
        for (id, (_, changed, functions)) in self.edits.iter().enumerate().skip(1) {
            if self.edits[id + 1..].iter().all(|(.., later)| later.is_disjoint(functions)) {
                let undone = self.weave.undo(&|edit| edit == id as EditId, Strategy::Skip, EditId::MAX);
                let expected = &BTreeSet::from_iter(self.file.iter().copied()) ^ changed;
                let what = format!("the revert of {id}, with conflicts {:?},", undone.conflicts);
                self.expect(&undone.weave.render().unwrap(), &expected, &what);
            }
        }
    }
}

fn play(seed: u64) {
    let mut story = Story::new(seed);
    for _ in 0..STEPS {
        let agent = story.random.usize(..AGENTS);
        if story.random.usize(..5) == 0 {
            story.commit(agent)
        } else {
            story.edit(agent)
        }
        if story.random.usize(..8) == 0 {
            story.try_reverts();
        }
    }
    let mut agents = Vec::from_iter(0..AGENTS);
    story.random.shuffle(&mut agents);
    for agent in agents {
        story.commit(agent);
    }
    assert_eq!(story.head, story.file, "seed {seed}");
}

#[test]
fn commits_and_reverts_of_real_code_are_exact() {
    let seeds = crate::base::env::text("TAGOUT_TEST_SEEDS").map_or(200, |count| count.parse().unwrap());
    for seed in 0..seeds {
        play(seed);
    }
}
