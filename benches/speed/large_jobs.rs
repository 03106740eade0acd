//! Work on thousands of files or on a very long one: what it takes, and what it costs the others.

use std::{fs, thread, time::Duration};

use serde_json::json;

use crate::{
    growth::compare,
    hooks::{self, one_edit},
    support::{BIN, Run, World},
    table::{Times, in_turns, row_with_ratio},
    trees,
};

/// A world in which `generator` has begun a command that has added a line to each of these files.
fn after_sed(files: usize) -> World {
    let world = trees::of_size(files);
    run_sed(&world, files);
    world
}

fn run_sed(world: &World, files: usize) {
    hooks::hook(world, "generator", "PreToolUse", "Bash", &sed(), 0);
    (0..files).for_each(|index| trees::append(world, &trees::path(index), "// generated"));
}

fn sed() -> serde_json::Value {
    json!({ "command": "sed -i '$a // generated' packages/*/src/*/*.rs" })
}

/// Ends its turn, and so its hold on the files. Returns its name.
fn stop_generator(world: &World) -> String {
    hooks::hook(world, "generator", "Stop", "", &json!({}), 0);
    let blame = world.json("human", &["blame", &trees::path(0)]);
    blame["hunks"].as_array().unwrap().last().unwrap()["agent"].as_str().unwrap().to_owned()
}

pub fn beside_an_edit() {
    let world = trees::of_size(10_000);
    let mut round = 0;
    // Each file has 400 lines to change, so the edits move on to a fresh copy.
    let mut edit = || {
        round += 1;
        let path = format!("long{}.rs", round / 400);
        if !world.exists(&path) {
            world.write(&path, trees::source("long", 2000));
        }
        one_edit(&world, &path, round % 400)
    };
    let lone = in_turns(100, |_| (edit(), Duration::ZERO)).0.median();
    run_sed(&world, 10_000);
    let mut beside = |work: &str, job: &(dyn Fn() + Sync)| {
        let mut times = Times::default();
        thread::scope(|scope| {
            let job = scope.spawn(job);
            while !job.is_finished() {
                times.0.push(edit());
                // An agent thinks between two edits, and the job must get its turn too.
                thread::sleep(Duration::from_millis(20));
            }
        });
        let work = format!("An edit's two hooks while 10,000 files are {work}; the ratio is of p99");
        row_with_ratio(&work, &times, "a lone edit", lone, times.p99() / lone, 20.0);
    };
    beside("recorded", &|| {
        hooks::hook(&world, "generator", "PostToolUse", "Bash", &sed(), 0);
    });
    let generator = stop_generator(&world);
    beside("reverted", &|| drop(world.human(&["revert", &generator, "--include-uncertain"]).ok()));
    assert_eq!(world.git(&["status", "--porcelain", "packages"]), "");
}

/// Milliseconds and peak MiB of one process. GNU's and BSD's `time` word the second differently.
fn cost(world: &World, args: &[&str], input: &str) -> (f64, f64) {
    let (option, unit) = if cfg!(target_os = "macos") { ("-l", 1024.0 * 1024.0) } else { ("-v", 1024.0) };
    fs::write(world.top.join("input"), input).unwrap();
    let mut command = world.command("/usr/bin/time");
    command.args([option, BIN]).args(args).stdin(fs::File::open(world.top.join("input")).unwrap());
    let started = std::time::Instant::now();
    let report = command.run().ok().stderr.to_lowercase();
    let time = started.elapsed().as_secs_f64() * 1000.0;
    let line = report.lines().find(|line| line.contains("maximum resident set size")).unwrap();
    (time, line.split_whitespace().find_map(|word| word.parse::<f64>().ok()).unwrap() / unit)
}

fn end_of_command(world: &World, input: &serde_json::Value) -> (f64, f64) {
    cost(world, &["hook", "claude"], &hooks::payload(world, "generator", "PostToolUse", "Bash", input, 0))
}

fn command(files: &[(&str, &str)], command: &str, work: impl FnOnce(&World)) -> (f64, f64) {
    let (world, input) = (World::guarded(files), json!({ "command": command }));
    hooks::hook(&world, "generator", "PreToolUse", "Bash", &input, 0);
    work(&world);
    end_of_command(&world, &input)
}

pub fn growth() {
    compare("Recording `sed -i` over N files", 1000, |files| end_of_command(&after_sed(files), &sed()));
    compare("Reverting it", 1000, |files| {
        let world = after_sed(files);
        end_of_command(&world, &sed());
        cost(&world, &["revert", &stop_generator(&world), "--include-uncertain"], "")
    });
    for (work, lines) in
        [("Recording a line added to N", 25_000), ("The same, in a file that is tracked whole", 700_000)]
    {
        compare(work, lines, |lines| {
            let rows: String = (0..lines).map(|index| format!("{}\n", index % 10)).collect();
            command(&[("f.csv", &rows)], "echo 0 >> f.csv", |world| world.append("f.csv", "0"))
        });
    }
    for (work, script, row) in [("a change to", "s/b$/b,1/", "b,1"), ("the deletion of", "/b$/d", "")] {
        compare(&format!("Recording {work} every other line of N"), 25_000, |lines| {
            let pair = |index: usize, row: &str| match row {
                "" => format!("{index},a\n"),
                _ => format!("{index},a\n{index},{row}\n"),
            };
            let rows = |row: &str| (0..lines / 2).map(|index| pair(index, row)).collect::<String>();
            let sed = format!("sed -i '{script}' f.csv");
            command(&[("f.csv", &rows("b"))], &sed, |world| world.write("f.csv", rows(row)))
        });
    }
    compare("Reverting a sort of N lines, half of them another's", 4000, |lines| {
        let rows = |mark: &str| -> Vec<String> {
            (0..lines).map(|index| format!("row number {index}{}\n", if index % 2 == 0 { mark } else { "" })).collect()
        };
        let (world, mut changed) = (World::guarded(&[("f.txt", &rows("").concat())]), rows(" changed"));
        world.edit_bytes("alice", "f.txt", changed.concat().as_bytes());
        changed.reverse();
        world.edit_bytes("bob", "f.txt", changed.concat().as_bytes());
        cost(&world, &["revert", "bob"], "")
    });
    compare("Recording N new files of 20 MiB", 2, |files| {
        let noise =
            || std::iter::repeat_with(|| fastrand::u64(..).to_le_bytes()).take(20 << 17).flatten().collect::<Vec<u8>>();
        command(&[], "./download", |world| (0..files).for_each(|index| world.write(&format!("lib{index}.so"), noise())))
    });
    for (work, path, size) in [("text", "f.txt", 1500), ("JavaScript", "f.js", 150)] {
        compare(&format!("A revert in one line of N KiB of {work}"), size, |size| {
            let line = "let a=b(1,2);".repeat(size * 1024 / 13);
            let world = World::guarded(&[(path, &line)]);
            world.edit_bytes("alice", path, format!("{line}c();").as_bytes());
            cost(&world, &["revert", "alice"], "")
        });
    }
    compare("A hook's payload of N MiB of small values", 6, |size| {
        let (world, values) = (World::guarded(&[]), "0,".repeat(size << 19));
        let payload = hooks::payload(&world, "reader", "PostToolUse", "Bash", &json!({ "command": "ls" }), 0);
        cost(&world, &["hook", "claude"], &format!("{{\"tool_response\":[{values}0],{}", &payload[1..]))
    });
}
