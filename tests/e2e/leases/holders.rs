//! A lease does not outlive its holder, or a reservation its holder's turn.

use std::process::Stdio;

use serde_json::json;

use super::{enqueue, world};
use crate::support::{Run, eventually};

#[test]
fn a_killed_servers_paths_come_free_and_its_edits_stay() {
    let world = world();
    let mut a = world.mcp("a");
    a.call("reserve_files", json!({ "patterns": ["src/a.rs"], "reason": "fix" }));
    world.write("src/a.rs", "edited\n");
    let b = world.tagout("b", &["reserve", "src/a.rs", "--wait", "5m"]).start();
    world.until_waiting("b");
    drop(a);
    b.finish().ok();
    assert_eq!(world.read("src/a.rs"), "edited\n");
    world.run("a", &["whoami"]).says("the holder's process ended");
}

#[test]
fn a_joined_shells_leases_end_with_the_shell() {
    let world = world();
    let script = "tagout join a; tagout reserve src; read line";
    let shell = world.command("sh").args(["-c", script]).stdin(Stdio::piped()).start();
    eventually("a holds src", || world.held_by("a") == ["src"]);
    world.run("b", &["reserve", "src"]).refused();
    drop(shell);
    world.run("b", &["release", "src"]).ok();
    world.run("b", &["reserve", "src"]).ok();
}

#[test]
fn a_one_shot_calls_leases_outlive_its_shell() {
    let world = world();
    world.sh("a", "tagout reserve src; true").ok();
    world.run("b", &["reserve", "src"]).refused();
}

#[test]
fn stopping_ends_reservations_and_waits_for_them_but_not_locks() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    world.run("a", &["lock", "db"]).ok();
    world.run("b", &["reserve", "docs"]).ok();
    enqueue(&world, "a", &["docs"]);
    world.run("a", &["hook", "stop"]).ok().says("Released src.");
    assert_eq!((world.held_by("a"), world.held_by("b")), (vec!["db".to_owned()], vec!["docs".to_owned()]));
    assert_eq!(world.status_of("a")["waits_for"], json!([]));
    world.run("a", &["whoami"]).says("You no longer hold src: the turn ended");
}

#[test]
fn keep_on_stop_keeps_them() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    world.tagout("a", &["hook", "stop"]).env("TAGOUT_KEEP_ON_STOP", "true").run().ok();
    assert_eq!(world.held_by("a"), ["src"]);
}

#[test]
fn leaving_hands_everything_over() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    enqueue(&world, "b", &["src"]);
    world.run("a", &["leave"]).ok().says("released 1 lease");
    assert_eq!(world.held_by("b"), ["src"]);
}
