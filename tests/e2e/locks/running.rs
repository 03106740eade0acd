//! `tagout run`.

use rustix::process::Signal;
use serde_json::json;

use super::{HOLD, POOL, is_running, let_go, signal, start_run, state, until_queued, world_with};
use crate::support::{Run, World, at_once, eventually};

#[test]
fn it_passes_on_output_and_exit_code_and_releases_however_it_ends() {
    let world = world_with("");
    let rows: [(&[&str], i32); 5] = [
        (&["sh", "-c", "exit 0"], 0),
        (&["sh", "-c", "exit 7"], 7),
        (&["sh", "-c", "kill -KILL $$"], 137),
        (&["no-such-program"], 127),
        (&["./src/a.rs"], 126),
    ];
    for (command, code) in rows {
        world.run("a", &[&["run", "--lock", "db", "--"], command].concat()).exits(code);
        assert_eq!(state(&world, "db")["state"], "free");
    }
    let output = world.run("a", &["-C", "src", "run", "--", "sh", "-c", "ls; echo \"$1\"", "sh", "--json $(x)"]).ok();
    assert_eq!((&output.stdout[..], &output.stderr[..]), ("a.rs\n--json $(x)\n", ""));
}

#[test]
fn the_command_is_the_same_agent_and_knows_its_resource() {
    let world = world_with(POOL);
    world.run("b", &["lock", "db"]).ok();
    let script = "tagout whoami; echo $TAGOUT_RESOURCE $TAGOUT_PORT; [ $TAGOUT_FENCE -gt 0 ]";
    assert_eq!(world.run("a", &["run", "--lock", "db", "--", "sh", "-c", script]).ok().stdout, "a\ndb-2 5002\n");
}

#[test]
fn runs_exclude_each_other_even_as_one_agent() {
    let world = world_with("");
    let script = "mkdir ../inside && echo $TAGOUT_FENCE >>../fences && sleep 0.1 && rmdir ../inside";
    at_once(6, |_| world.human(&["run", "--lock", "db", "--", "sh", "-c", script]).ok());
    let fences: Vec<i64> = world.read("../fences").lines().map(|line| line.parse().unwrap()).collect();
    assert!(fences.len() == 6 && fences.is_sorted_by(|a, b| a < b), "{fences:?}");
}

#[test]
fn it_uses_what_its_agent_or_an_outer_run_holds_and_leaves_that_held() {
    let world = world_with("");
    let inner = ["run", "--lock", "db", "--lock", "file:src/a.rs", "--wait", "0", "--"];
    world.run("a", &["lock", "db", "file:src/a.rs"]).ok();
    world.run("a", &[&inner[..], &["tagout"], &inner, &["true"]].concat()).ok();
    assert_eq!(world.held_by("a"), ["db", "src/a.rs"]);
}

#[test]
fn it_waits_and_a_wait_that_runs_out_starts_nothing() {
    let world = world_with("");
    world.run("a", &["lock", "db"]).ok();
    world.run("b", &["run", "--lock", "db", "--wait", "1s", "--", "touch", "ran"]).refused().never_says("wake token");
    until_queued(&world, "db", 0);
    let waiting = world.tagout("b", &["run", "--lock", "db", "--", "touch", "ran"]).start();
    until_queued(&world, "db", 1);
    assert!(!world.exists("ran"));
    world.run("a", &["unlock", "db"]).ok();
    waiting.finish().ok().says("waiting: a holds lock db");
    assert!(world.exists("ran"));
}

#[test]
fn it_renews_while_the_command_runs_past_the_maximum_hold_too() {
    let world = world_with("max_hold = \"1s\"\n");
    let (run, _) = start_run(&world, "a", &["--lock", "db", "--ttl", "2m"], HOLD);
    let token = state(&world, "db")["lock_token"].clone();
    for _ in 0..4 {
        world.run("b", &["lock", "db", "--wake-token", "any"]).refused();
        let before = state(&world, "db")["expires_at"].clone();
        world.advance(41);
        eventually("the lock is renewed", || state(&world, "db")["expires_at"] != before);
    }
    assert_eq!(state(&world, "db")["lock_token"], token);
    world.run("a", &["unlock", "db"]).refused().says("a command that a is running");
    let_go(&world);
    run.finish().ok();
}

#[test]
fn a_signal_reaches_the_command_before_the_lock_is_released() {
    let world = world_with("");
    let script = format!("trap 'tagout locks db; exit 9' TERM; {HOLD}");
    let (mut run, pid) = start_run(&world, "a", &["--lock", "db"], &script);
    signal(run.child().id(), Signal::TERM);
    run.finish().exits(9).says("db: claimed by a");
    assert!(!is_running(pid));
    assert_eq!(state(&world, "db")["state"], "free");
}

#[test]
fn a_lock_taken_by_force_is_reported_and_the_command_runs_on() {
    let world = world_with("");
    let (run, _) = start_run(&world, "a", &["--lock", "host:db"], HOLD);
    world.run("b", &["lock", "host:db", "--force"]).ok();
    let_go(&world);
    run.finish().ok().says("You no longer hold lock host:db");
    assert!(state(&world, "host:db")["owner"].as_str().unwrap().starts_with("b@"));
}

#[test]
fn the_commands_changes_are_credited_and_earlier_ones_are_not() {
    let world = world_with("");
    world.write("src/a.rs", "a\nby hand\n");
    world.write_script("../generate", "#!/bin/sh\necho generated >src/gen.rs\necho held >src/held.rs\n");
    world.run("a", &["-C", "src", "run", "--", "sh", "-c", "echo added >>a.rs; exit 4"]).exits(4);
    world.run("b", &["run", "--lock", "file:src/held.rs", "--", "../generate"]).ok();
    let last_hunk = |path| {
        let hunk = world.json("c", &["blame", path])["hunks"].as_array().unwrap().last().unwrap().clone();
        json!([hunk["agent"], hunk["start"], hunk["certain"]])
    };
    assert_eq!(last_hunk("src/a.rs"), json!(["a", 3, true]));
    assert_eq!(last_hunk("src/held.rs"), json!(["b", 1, true]));
    assert_eq!(last_hunk("src/gen.rs"), json!(["b", 1, false]));
}

#[test]
fn writing_a_file_that_another_agent_holds_is_told_to_both() {
    let world = world_with("");
    world.run("b", &["reserve", "src/a.rs"]).ok();
    world.run("a", &["run", "--", "sed", "-i.bak", "s/a/b/", "src/a.rs"]).ok().says("src/a.rs");
    world.run("b", &["whoami"]).says("src/a.rs");
}

#[test]
fn a_run_says_so_when_its_lock_went_early() {
    let world = World::guarded(&[("Cargo.lock", ""), (".tagout.toml", "exempt = ['Cargo.lock']")]);
    world.run("a", &["run", "--lock", "k", "--", "tagout", "leave"]).ok().says("while");
    world.run("a", &["run", "--lock", "file:Cargo.lock", "--", "true"]).exits(1).says("exempt");
}

#[test]
fn a_command_keeps_its_lock_when_run_itself_is_killed() {
    let world = World::guarded(&[]);
    let script = "touch ../started; while [ ! -e ../go ] && [ -d .git ]; do sleep 0.05; done";
    let mut run = world.tagout("a", &["run", "--lock", "db", "--", "sh", "-c", script]).start();
    eventually("the command runs", || world.exists("../started"));
    world.run("b", &["lock", "db", "--wait", "1"]).refused();
    run.child().kill().unwrap();
    run.child().wait().unwrap();
    world.run("b", &["lock", "db"]).refused();
    world.advance(86_400);
    world.run("b", &["lock", "db"]).refused();
    world.write("../go", "");
    eventually("the lock is free", || world.run("b", &["lock", "db"]).code == 0);
}
