//! Agents and a person in two files, in a seeded order, with every line's true author known.
//!
//! Calls overlap, are declined, lose their second hook or their client. Git runs, and `status` is polled.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::Value;

use super::seat::{Seat, authors, script, world};
use crate::support::{Started, World};

const FILES: [&str; 2] = ["a.txt", "b.txt"];
const AGENTS: [(&str, &str); 3] = [("claude", "ann"), ("codex", "ben"), ("opencode", "cy")];
const ANCHORS: usize = 6;
const STEPS: usize = 90;

/// What a call does when it runs. It fails if the old text is not there.
struct Effect {
    path: &'static str,
    old: String,
    new: String,
    line: String,
    /// Its own text has the line.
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
    truth: HashMap<String, &'static str>,
    /// The lines that a call's text showed.
    shown: Vec<String>,
    story: Vec<String>,
}

impl Crowd<'_> {
    fn new_line(&mut self) -> Effect {
        let mut word = || -> String { (0..7).map(|_| self.random.lowercase()).collect() };
        let line = format!("{} {}", word(), word());
        let path = FILES[self.random.usize(..FILES.len())];
        let old = format!("base {path} {};\n", self.random.usize(..ANCHORS));
        Effect { path, new: format!("{old}{line}\n"), old, line, is_shown: true }
    }

    fn begin(&mut self, seat: &Seat) -> OpenCall {
        let mut effect = self.new_line();
        let Effect { path, old, new, line, .. } = &effect;
        let kind = self.random.usize(..8);
        let call = match kind {
            0 | 1 => seat.editing(path, old.trim_end(), new.trim_end()),
            2 => seat.running(&format!("sed -i '/^{}/a {line}' {path}", old.trim_end())),
            3 => seat.running(&script(path, old, new)),
            4 => {
                let whole = self.world.read(path);
                (effect.new, effect.old) = (whole.replace(old, new), whole);
                seat.writing(effect.path, &effect.new)
            }
            5 => {
                effect.is_shown = false;
                seat.running("./generate")
            }
            6 => seat.running("cargo test"),
            _ => seat.running("./ci.sh"),
        };
        self.story.push(format!("{} begins a call of kind {kind}: {}", seat.inherited, effect.line));
        let mut client = None;
        if seat.client == "claude" && self.random.usize(..4) == 0 {
            client = Some(seat.begin_in_own_process(&call));
        } else {
            seat.send(&call[0]).allowed();
        }
        let [_, mut after] = call;
        // A captured duration is not this call's.
        after.as_object_mut().unwrap().remove("duration_ms");
        OpenCall { after, effect: (kind < 6).then_some(effect), has_run: false, client }
    }

    /// Says whether the call succeeded.
    fn apply(&mut self, effect: &Effect, author: &'static str) -> bool {
        let text = self.world.read(effect.path);
        // Like the clients, the tool that writes a whole file refuses one that has changed.
        if !text.contains(&effect.old) || effect.old.lines().count() > 1 && text != effect.old {
            return false;
        }
        if self.random.usize(..6) == 0 {
            self.story.push("a status while the file is empty".into());
            self.world.write(effect.path, "");
            self.world.human(&["status"]).ok();
        }
        self.world.write(effect.path, text.replacen(&effect.old, &effect.new, 1));
        self.truth.insert(effect.line.clone(), author);
        self.story.push(format!("{author} writes {}", effect.line));
        if effect.is_shown && author != "-" {
            self.shown.push(effect.line.clone());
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
        for path in FILES {
            for (line, credit) in self.world.read(path).lines().zip(authors(self.world, path).split(' ')) {
                let author = self.truth.get(line).copied().unwrap_or("-");
                let is_wrong = credit != "-" && !credit.ends_with('?') && credit != author;
                assert!(!is_wrong, "{line:?} is by {author}, and is credited to {credit}:\n{}", self.story.join("\n"));
                certain += usize::from(credit == author && self.shown.iter().any(|shown| shown == line));
            }
        }
        certain
    }
}

/// Returns how many lines a call's text showed, and how many of those are certain.
fn play(seed: u64) -> (usize, usize) {
    let texts = FILES.map(|path| (0..ANCHORS).map(|n| format!("base {path} {n};\n")).collect::<String>());
    let mut world = world(&[(FILES[0], &texts[0]), (FILES[1], &texts[1])]);
    // No reservation keeps them apart.
    world.env.push(("TAGOUT_MODE".into(), "off".into()));
    let seats = AGENTS.map(|(client, name)| Seat::named(&world, client, name));
    let mut calls = [None, None, None];
    let mut crowd = Crowd {
        world: &world,
        random: Rng::with_seed(seed),
        truth: HashMap::new(),
        shown: Vec::new(),
        story: vec![format!("seed {seed}")],
    };
    for _ in 0..STEPS {
        let index = crowd.random.usize(..AGENTS.len());
        match crowd.random.usize(..20) {
            0..=2 => {
                let effect = crowd.new_line();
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

    let all_lines = || FILES.map(|path| world.read(path)).concat();
    let mut left: Vec<String> = all_lines().lines().map(str::to_owned).collect();
    for (_, name) in AGENTS {
        world.human(&["revert", name, "--mode", "partial1"]);
        left.retain(|line| crowd.truth.get(line) != Some(&name));
        let now = all_lines();
        let taken: Vec<&String> = left.iter().filter(|line| !now.contains(*line)).collect();
        assert!(taken.is_empty(), "reverting {name} took {taken:?}:\n{}", crowd.story.join("\n"));
    }
    (crowd.shown.len(), certain)
}

#[test]
fn no_line_is_ever_certainly_the_wrong_authors() {
    let seeds: u64 = std::env::var("TAGOUT_TEST_SEEDS").map_or(3, |count| count.parse().unwrap());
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
