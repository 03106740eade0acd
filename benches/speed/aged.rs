//! A store that has had a month of heavy use, beside a fresh one.

use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use crate::{
    hooks::around,
    support::{BIN, Run, World},
    table::{in_turns, process, row, timed},
};

pub const HOT: &str = "core/hot.go";

fn path(index: usize) -> String {
    format!("pkg{}/file{index}.go", index % 20)
}

fn statement(random: &mut Rng) -> String {
    let mut word = || String::from_iter((0..7).map(|_| random.lowercase()));
    format!("\t{} := {}.{}({})\n", word(), word(), word(), word())
}

fn source(random: &mut Rng, functions: usize) -> String {
    let function = |number| {
        let body = String::from_iter((0..8).map(|_| statement(random)));
        format!("func step{number}() error {{\n{body}\treturn nil\n}}\n\n")
    };
    format!("package p\n\n{}", String::from_iter((0..functions).map(function)))
}

/// Commits a file of 1,200 lines, and this many of 300.
pub fn add_files(world: &World, count: usize) {
    let mut random = Rng::with_seed(1);
    world.write(HOT, source(&mut random, 100));
    (0..count).for_each(|index| world.write(&path(index), source(&mut random, 25)));
    world.sh("human", "sleep 1; git add -A; git commit -qm base; tagout init").ok();
}

/// Rewrites three lines of one function.
pub fn edit(world: &World, session: &str, path: &str, random: &mut Rng) -> Duration {
    let text = world.read(path);
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let old = lines[3 + 12 * random.usize(..lines.len() / 12) + random.usize(..6)..][..3].concat();
    let new = String::from_iter((0..3).map(|_| statement(random)));
    let input = json!({ "file_path": world.repo.join(path), "old_string": old, "new_string": new });
    around(world, session, "Edit", &input, random.usize(..), || world.write(path, text.replacen(&old, &new, 1)))
}

pub fn event(world: &World, session: &str, name: &str) {
    let payload =
        json!({ "session_id": session, "cwd": world.repo, "hook_event_name": name, "prompt": "Rework the steps" });
    process(world.command(BIN).args(["hook", "claude"]), payload.to_string().as_bytes());
}

fn commit(world: &World, session: &str) {
    world.command(BIN).args(["commit", "-m", "work"]).env("CLAUDE_CODE_SESSION_ID", session).run().ok();
}

/// Each session has four prompts, each with ten edits and a commit. 15% of the edits go to one file.
pub fn after_sessions(sessions: usize) -> World {
    let (world, mut random) = (World::bare_start(&[]), Rng::with_seed(2));
    add_files(&world, 200);
    for session in (0..sessions).map(|number| format!("session {number}")) {
        event(&world, &session, "SessionStart");
        for _ in 0..4 {
            event(&world, &session, "UserPromptSubmit");
            let near = [0; 3].map(|_| path(random.usize(..200)));
            for _ in 0..10 {
                let path = if random.usize(..100) < 15 { HOT } else { &near[random.usize(..3)] };
                edit(&world, &session, path, &mut random);
            }
            commit(&world, &session);
            event(&world, &session, "Stop");
        }
        event(&world, &session, "SessionEnd");
    }
    world
}

pub fn beside_a_fresh_one(aged: &World) {
    let size = aged.sh("human", "du -sk .git/tagout | cut -f1").ok().stdout.trim().parse::<f64>().unwrap() / 1024.0;
    let (fresh, mut random) = (after_sessions(1), Rng::with_seed(3));
    let (times, base) = in_turns(40, |round| {
        let session = format!("newcomer {}", round / 10);
        [aged, &fresh].map(|world| (edit(world, &session, HOT, &mut random), commit(world, &session)).0).into()
    });
    row("An edit's two hooks, in a file that has had 3,000", &times, "in a fresh store", base.median(), 1.5);
    for command in ["status", "contributions"] {
        let (times, base) = in_turns(20, |_| [aged, &fresh].map(|world| timed(|| world.human(&[command]).ok())).into());
        row(&format!("`{command}` after 20,000 edits"), &times, "in a fresh store", base.median(), 2.0);
    }
    println!("\nAfter 20,000 edits `.git/tagout` has {size:.1} MiB. The target is 30.\n");
}
