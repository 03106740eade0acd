//! Agents and a person in two files of code, in a seeded order, with every line's true author known.
//!
//! Calls overlap, are declined, lose their second hook or their client. Git runs, and `status` is polled.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use serde_json::Value;

use super::{
    seat::{Seat, authors, script, world},
    source::{Key, LANGUAGES, Source, as_edit},
};
use crate::support::{Started, World};

const AGENTS: [(&str, &str); 3] = [("claude", "ann"), ("codex", "ben"), ("opencode", "cy")];
const STEPS: usize = 90;

/// What a call does when it runs. It fails unless the file has the old text once.
struct Effect {
    path: String,
    old: String,
    new: String,
    /// The statement or function that it adds.
    keys: Vec<Key>,
    /// Its own text has those lines.
    is_shown: bool,
}

struct OpenCall {
    after: Value,
    effect: Option<Effect>,
    has_run: bool,
    /// A client of its own, which is killed before the call can report.
    client: Option<Started>,
}

struct Crowd<'w> {
    world: &'w World,
    random: Rng,
    source: Source,
    files: [String; 2],
    truth: HashMap<Key, &'static str>,
    /// What a call's text showed.
    shown: BTreeSet<Key>,
    story: Vec<String>,
}

impl Crowd<'_> {
    #[track_caller]
    fn keys_in(&self, path: &str) -> Vec<Key> {
        let text = self.world.read(path);
        self.source.parse(&text).unwrap_or_else(|| panic!("{path} is garbled:\n{text}\n{}", self.story.join("\n")))
    }

    fn addition(&mut self) -> Effect {
        let path = self.random.choice(&self.files).unwrap().clone();
        let before = self.keys_in(&path);
        let mut tries = std::iter::repeat_with(|| self.source.changed(&before, &BTreeSet::new()));
        let after = tries.find(|after| after.len() > before.len()).unwrap();
        let (above, below) = (self.random.usize(..6), self.random.usize(..6));
        let (old, new) = as_edit(&self.source.render(&before), &self.source.render(&after), above, below);
        Effect { path, old, new, keys: after.into_iter().filter(|key| !before.contains(key)).collect(), is_shown: true }
    }

    fn begin(&mut self, seat: &Seat) -> OpenCall {
        let mut effect = self.addition();
        let Effect { path, old, new, .. } = &effect;
        let kind = self.random.usize(..12);
        let call = match kind {
            0 | 1 => seat.editing(path, &old[..old.len() - 1], &new[..new.len() - 1]),
            2 => seat.running(&format!(
                "perl -0pi -e 's/\\Q{}\\E/{}/' {path}",
                old.replace('\n', "\\n"),
                new.replace('\n', "\\n")
            )),
            3 => seat.running(&script(path, old, new)),
            4 => {
                let whole = self.world.read(path);
                (effect.new, effect.old) = (whole.replace(old, new), whole);
                seat.writing(&effect.path, &effect.new)
            }
            5 => seat.running(&format!(
                "python3 - <<'PY'\nimport re\ns = re.sub({:?}, {new:?}, open({path:?}).read(), count=1)\nopen({path:?}, 'w').write(s)\nPY",
                regex::escape(old)
            )),
            6 => seat.running(&format!(
                "node <<'JS'\nfs.writeFileSync({path:?}, fs.readFileSync({path:?}, 'utf8').replace(/{}/, {new:?}))\nJS",
                regex::escape(old).replace('/', "\\/").replace('\n', "\\n")
            )),
            7 | 8 => {
                let pattern = regex::escape(old).replace('\n', "\\n");
                let end = if kind == 7 { format!("| sponge {path}") } else { format!("> ../t && mv ../t {path}") };
                seat.running(&format!("perl -0pe 's!{}!{}!' {path} {end}", pattern.replace('!', "\\!"), new.replace('!', "\\!")))
            }
            9 => { effect.is_shown = false;
                seat.running("./generate")
            }
            10 => seat.running("cargo test"),
            _ => seat.running("./ci.sh"),
        };
        self.story.push(format!("{} begins a call of kind {kind}: {:?}", seat.inherited, effect.keys));
        let mut client = None;
        if seat.client == "claude" && self.random.usize(..4) == 0 {
            client = Some(seat.begin_in_own_process(&call));
        } else {
            seat.send(&call[0]).allowed();
        }
        let [_, mut after] = call;
        // A captured duration is not this call's.
        after.as_object_mut().unwrap().remove("duration_ms");
        OpenCall { after, effect: (kind < 10).then_some(effect), has_run: false, client }
    }

    /// Says whether the call succeeded.
    fn apply(&mut self, effect: &Effect, author: &'static str) -> bool {
        let text = self.world.read(&effect.path);
        let changed = text.replacen(&effect.old, &effect.new, 1);
        // Others may have written there since the call was made up.
        if text.matches(&effect.old).count() != 1 || self.source.parse(&changed).is_none() {
            return false;
        }
        if self.random.usize(..6) == 0 {
            self.story.push("a status while the file is empty".into());
            self.world.write(&effect.path, "");
            self.world.human(&["status"]).ok();
        }
        self.world.write(&effect.path, changed);
        self.truth.extend(effect.keys.iter().map(|key| (*key, author)));
        self.story.push(format!("{author} writes {:?}", effect.keys));
        if effect.is_shown && author != "-" {
            self.shown.extend(&effect.keys);
        }
        true
    }

    fn agent_step(&mut self, seat: &Seat, name: &'static str, open: Option<OpenCall>) -> Option<OpenCall> {
        let Some(mut call) = open else { return Some(self.begin(seat)) };
        let is_lost = self.random.usize(..6) == 0;
        if !call.has_run && !is_lost {
            call.has_run = call.effect.as_ref().is_none_or(|effect| self.apply(effect, name));
            if call.has_run {
                return Some(call);
            }
        }
        if call.client.is_some() {
            self.story.push(format!("{name}'s client is killed"));
        } else if call.has_run && !is_lost {
            self.story.push(format!("{name}'s call ends"));
            seat.send(&call.after).allowed();
        } else {
            self.story.push(format!("{name}'s call never reports"));
            if self.random.bool() {
                seat.prompt("Go on").allowed();
            }
        }
        None
    }

    fn git(&mut self, seat: &Seat) {
        let commands = [
            "git stash -q && tagout status && git stash pop -q",
            "git commit -qam work",
            "git reset -q HEAD^",
            "git switch -qC other",
        ];
        let command = format!("{} || true", commands[self.random.usize(..commands.len())]);
        let is_by_hand = self.random.bool();
        self.story.push(format!("{command}, by hand: {is_by_hand}"));
        if is_by_hand {
            self.world.sh("human", &command).ok();
        } else {
            seat.sh(&command).allowed();
        }
    }

    /// Returns how many of the shown lines are certain.
    fn check(&self) -> usize {
        let mut certain = 0;
        for path in &self.files {
            for (line, credit) in self.world.read(path).split_inclusive('\n').zip(authors(self.world, path).split(' '))
            {
                let Some(key) = self.source.key_of(line) else { continue };
                let author = self.truth.get(&key).copied().unwrap_or("-");
                let is_wrong = credit != "-" && !credit.ends_with('?') && credit != author;
                assert!(!is_wrong, "{line:?} is by {author}, and is credited to {credit}:\n{}", self.story.join("\n"));
                certain += usize::from(credit == author && self.shown.contains(&key));
            }
        }
        certain
    }
}

/// Returns how many lines a call's text showed, and how many of those are certain.
fn play(seed: u64) -> (usize, usize) {
    let mut source = Source::new(LANGUAGES[seed as usize % LANGUAGES.len()], seed);
    let files = ["a", "b"].map(|stem| source.file_name(stem));
    let texts = [source.file(4), source.file(4)].map(|keys| source.render(&keys));
    let mut world = world(&[(&files[0], &texts[0]), (&files[1], &texts[1])]);
    // No reservation keeps them apart.
    world.env.push(("TAGOUT_MODE".into(), "off".into()));
    let seats = AGENTS.map(|(client, name)| Seat::named(&world, client, name));
    let mut calls = [None, None, None];
    let mut crowd = Crowd {
        world: &world,
        random: Rng::with_seed(seed),
        source,
        files,
        truth: HashMap::new(),
        shown: BTreeSet::new(),
        story: vec![format!("seed {seed}")],
    };
    for _ in 0..STEPS {
        let index = crowd.random.usize(..AGENTS.len());
        match crowd.random.usize(..20) {
            0..=2 => {
                let effect = crowd.addition();
                crowd.apply(&effect, "-");
            }
            3 | 4 => {
                crowd.story.push("status".into());
                world.human(&["status"]).ok();
            }
            5 => crowd.git(&seats[index]),
            _ => calls[index] = crowd.agent_step(&seats[index], AGENTS[index].1, calls[index].take()),
        }
    }
    drop(calls);
    for seat in &seats {
        seat.stop();
    }
    let certain = crowd.check();
    for path in &crowd.files {
        crowd.story.push(world.human(&["blame", path]).stdout);
    }

    // Each revert leaves whole code, and everyone else's.
    let all_keys = |crowd: &Crowd| BTreeSet::from_iter(crowd.files.iter().flat_map(|path| crowd.keys_in(path)));
    let mut left = all_keys(&crowd);
    for (_, name) in AGENTS {
        let reverted = world.human(&["revert", name, "--mode", "partial1"]);
        crowd.story.push(reverted.stdout);
        left.retain(|key| crowd.truth.get(key) != Some(&name));
        let taken = &left - &all_keys(&crowd);
        assert!(taken.is_empty(), "reverting {name} took {taken:?}:\n{}", crowd.story.join("\n"));
    }
    (crowd.shown.len(), certain)
}

#[test]
fn no_line_is_ever_certainly_the_wrong_authors() {
    let seeds: u64 = std::env::var("TAGOUT_TEST_SEEDS").map_or(4, |count| count.parse().unwrap());
    let (mut shown, mut certain) = (0, 0);
    for seed in 0..seeds {
        let counts = play(seed);
        shown += counts.0;
        certain += counts.1;
    }
    println!("{certain} of {shown} shown lines are certain");
    // Crediting nothing would never be wrong either. A stash can hide a line before any scan has seen it.
    assert!(shown > 0 && certain * 10 >= shown * 9, "only {certain} of {shown} shown lines are certain");
}
