//! A long day in one checkout: agents, their sub-agents, a person and a teammate, against a model of every line.
//!
//! Nobody touches another's uncommitted lines, so every denial, refusal and alarm is a false one.

mod checks;
mod edits;
mod history;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;

use super::{
    seat::{Answer, Seat, world},
    source::{Key, LANGUAGES, Source},
};
use crate::support::{Output, World};

const PERSON: &str = "human";

type Tree = BTreeMap<String, Vec<Key>>;
/// A chunk in a file.
type Place = (String, Key);
type Step = fn(&mut Day, &str);

/// Each kind of step, and how often it comes.
const STEPS: [(usize, &str, Step); 18] = [
    (490, "change", |day, who| day.change(who)),
    (30, "move a function", |day, who| day.move_function(who)),
    (10, "new file", |day, who| day.new_file(who)),
    (15, "rename a file", |day, who| day.rename_file(who)),
    (4, "delete a file", |day, who| day.delete_file(who)),
    (20, "sub-agent", |day, who| day.sub_agent(who)),
    (40, "run tests", |day, who| day.must(who, "sh -c true")),
    (60, "next prompt", |day, who| day.end_turn(who)),
    (5, "new session", |day, who| day.new_session(who)),
    (140, "commit", |day, who| day.commit(who)),
    (27, "plain commit", |day, who| day.plain_commit(who)),
    (30, "pull", |day, who| day.pull(who)),
    (30, "pull request", |day, who| day.pull_request(who)),
    (20, "git revert", |day, who| day.git_revert(who)),
    (20, "stash", |day, who| day.stash(who)),
    (15, "branch", |day, who| day.branch(who)),
    (40, "revert a turn", |day, who| day.revert_turn(who)),
    (4, "gc", |day, _| day.gc()),
];

#[derive(Clone, Default)]
struct Turn {
    number: usize,
    added: BTreeSet<Place>,
    /// With whether it was committed when it went.
    removed: BTreeMap<Place, bool>,
    /// What it added and then removed again, which may have been committed in between.
    passing: BTreeSet<Place>,
    /// The first keys of the functions that it changed.
    functions: BTreeSet<Key>,
    /// It made, renamed or deleted a file, or others changed its functions meanwhile. Its revert may conflict.
    is_tangled: bool,
}

struct Day<'w> {
    world: &'w World,
    seed: u64,
    random: Rng,
    source: Source,
    number: usize,
    seats: BTreeMap<String, Seat<'w>>,
    work: Tree,
    head: Tree,
    /// Who added or removed it last.
    by: HashMap<Place, String>,
    /// Whom `blame` may name for a key, with the person for nobody.
    credits: HashMap<Key, BTreeSet<String>>,
    /// Everyone who has written a key, in any file.
    writers: HashMap<Key, BTreeSet<String>>,
    /// The number of the turn that changed each function last.
    changed_in: HashMap<Key, usize>,
    open_turns: BTreeMap<String, Turn>,
    last_turns: BTreeMap<String, Turn>,
    topic: Option<String>,
    story: Vec<String>,
    tally: BTreeMap<&'static str, usize>,
}

fn places(tree: &Tree) -> BTreeSet<Place> {
    tree.iter().flat_map(|(path, keys)| keys.iter().map(|key| (path.clone(), *key))).collect()
}

fn paths(places: &BTreeSet<Place>) -> BTreeSet<String> {
    places.iter().map(|(path, _)| path.clone()).collect()
}

impl Day<'_> {
    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        self.random.choice(Vec::from_iter(items))
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    /// The uncommitted additions and removals.
    fn pending(&self) -> BTreeSet<Place> {
        &places(&self.work) ^ &places(&self.head)
    }

    fn pending_of(&self, who: &str) -> BTreeSet<Place> {
        self.pending().into_iter().filter(|place| self.by[place] == who).collect()
    }

    fn pending_of_others(&self, who: &str) -> BTreeSet<Place> {
        &self.pending() - &self.pending_of(who)
    }

    fn turn(&mut self, who: &str) -> &mut Turn {
        if let Some(seat) = self.seats.get(who).filter(|_| !self.open_turns.contains_key(who)) {
            calm(seat.prompt(&format!("Do task {}", self.number)));
        }
        self.number += 1;
        self.open_turns.entry(who.into()).or_insert(Turn { number: self.number, ..Turn::default() })
    }

    fn end_turn(&mut self, who: &str) {
        if let (Some(_), Some(seat)) = (self.open_turns.remove(who), self.seats.get(who)) {
            seat.stop();
        }
    }

    /// The error is a hook's denial.
    fn try_run(&mut self, who: &str, command: &str) -> Result<Output, String> {
        self.story.push(format!("{who}$ {command}"));
        self.turn(who);
        match self.seats.get(who) {
            Some(seat) => run(seat, command),
            None => Ok(self.world.sh(PERSON, command)),
        }
    }

    #[track_caller]
    fn run(&mut self, who: &str, command: &str) -> Output {
        self.try_run(who, command).expect("a false denial")
    }

    #[track_caller]
    fn must(&mut self, who: &str, command: &str) {
        self.run(who, command).ok();
    }

    fn step(&mut self) {
        let mut lot = self.random.usize(..STEPS.iter().map(|(weight, ..)| weight).sum::<usize>());
        let names = Vec::from_iter(self.seats.keys().cloned().chain([PERSON.into()]));
        let who = self.pick(names).unwrap();
        for (weight, name, step) in STEPS {
            if lot < weight {
                self.story.push(format!("--- {who}: {name}"));
                step(self, &who);
                break;
            }
            lot -= weight;
        }
        // Not always, since a look is itself something that tagout could depend on.
        if self.random.bool() {
            self.check();
        }
    }
}

impl Drop for Day<'_> {
    #[expect(clippy::print_stdout, reason = "the test runner shows it with the failure")]
    fn drop(&mut self) {
        if std::thread::panicking() {
            let kept = format!("{}/day-{}", env!("CARGO_TARGET_TMPDIR"), self.seed);
            self.world.sh(PERSON, &format!("rm -rf '{kept}'; cp -a . '{kept}'"));
            println!("{}\nThe repository is kept in {kept}.", self.story.join("\n"));
        }
    }
}

fn run(seat: &Seat, command: &str) -> Result<Output, String> {
    let mut call = seat.running(command);
    // A captured duration is not this call's.
    call[1].as_object_mut().unwrap().remove("duration_ms");
    let mut output = None;
    let answer = seat.begin(call).finish(|| output = Some(seat.execute(command)));
    let Some(output) = output else { return Err(answer.denial.unwrap()) };
    calm(answer);
    Ok(output)
}

/// A stash and a revert are rightly told of.
#[track_caller]
fn calm(answer: Answer) {
    let said = answer.allowed().context;
    let is_alarm = ["tagout restore", "uncertain", "may be yours"].iter().any(|words| said.contains(words));
    assert!(!is_alarm || said.contains("stash") || said.contains("revert"), "a false alarm: {said}");
}

fn play(seed: u64, steps: usize) -> BTreeMap<&'static str, usize> {
    let mut source = Source::new(LANGUAGES[seed as usize % LANGUAGES.len()], seed);
    let work: Tree = (0..4).map(|number| (source.file_name(&format!("pkg/file{number}")), source.file(4))).collect();
    let texts = Vec::from_iter(work.iter().map(|(path, keys)| (path.as_str(), source.render(keys))));
    let world = world(&Vec::from_iter(texts.iter().map(|(path, text)| (*path, text.as_str()))));
    let remote = "git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main";
    world.sh(PERSON, &format!("{remote}; git clone -q ../remote ../teammate")).ok();
    let names = (0..3 + seed % 4).map(|number| format!("a{number}"));
    let mut day = Day {
        world: &world,
        seed,
        random: Rng::with_seed(seed),
        source,
        number: 0,
        seats: names.map(|name| (name.clone(), Seat::named(&world, "claude", &name))).collect(),
        head: work.clone(),
        work,
        by: HashMap::new(),
        credits: HashMap::new(),
        writers: HashMap::new(),
        changed_in: HashMap::new(),
        open_turns: BTreeMap::new(),
        last_turns: BTreeMap::new(),
        topic: None,
        story: vec![format!("seed {seed}")],
        tally: BTreeMap::new(),
    };
    for _ in 0..steps {
        day.step();
    }
    day.check();
    day.tally.clone()
}

#[test]
fn every_commit_revert_and_status_of_a_day_is_exact() {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = number("TAGOUT_TEST_FIRST_SEED").unwrap_or(0);
    let steps = if crate::support::is_soak() { 1000 } else { 100 };
    let mut total: BTreeMap<&str, usize> = BTreeMap::new();
    for seed in first..first + number("TAGOUT_TEST_SEEDS").unwrap_or(2) {
        for (what, count) in play(seed, steps) {
            *total.entry(what).or_default() += count;
        }
    }
    println!("{total:?}");
    assert!(total["commits"] > 0 && total["reverts"] > 0, "{total:?}");
}
