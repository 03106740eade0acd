//! `reap` and `kill`, on processes that were started under `run`.

use serde_json::json;

use super::{HOLD, POOL, is_running, start_run, state, world_with};
use crate::support::{Run, eventually};

#[test]
fn a_killed_runs_command_is_an_orphan_and_one_in_use_is_not() {
    let world = world_with(POOL);
    let (killed, orphan) = start_run(&world, "a", &["--lock", "db-1"], HOLD);
    let (_busy, in_use) = start_run(&world, "b", &["--lock", "db-2"], HOLD);
    let (unregistered, bystander) = start_run(&world, "c", &["--lock", "host:other"], HOLD);
    drop((killed, unregistered));
    let left = state(&world, "db-1");
    assert_eq!(left["state"], "claimed");
    assert!(left["processes"].as_array().unwrap().iter().any(|process| process["pid"] == orphan));
    world.human(&["kill", "orphans", "--dry-run"]).ok().says("db-1: would end").says(&format!("pid {orphan} "));
    assert!(is_running(orphan));
    world.human(&["reap"]).ok().says("db-1: ended").never_says("db-2");
    assert_eq!([orphan, in_use, bystander].map(is_running), [false, true, true]);
    assert_eq!(state(&world, "db-1")["state"], "free");
    world.human(&["reap"]).ok().says("nothing to reap");
}

#[test]
fn a_server_left_in_the_background_is_found_after_its_run_has_ended() {
    let world = world_with(POOL);
    let (run, server) = start_run(&world, "a", &["--lock", "db-1"], "exec >/dev/null 2>&1; hold & echo $! >\"$1\"");
    run.finish().ok();
    world.run("b", &["lock", "db-1"]).ok();
    world.run("b", &["reap"]).ok();
    world.run("b", &["kill", "all"]).ok().says("left alone");
    world.run("a", &["kill", "instance", "db-1"]).refused();
    assert!(is_running(server));
    // Its holder may restart it, and still holds it afterwards.
    world.run("b", &["kill", "instance", "db-1"]).ok();
    assert!(!is_running(server));
    world.run("b", &["lock", "--renew", "db-1"]).ok();
}

#[test]
fn term_comes_before_kill_and_the_resource_is_held_meanwhile() {
    let world = world_with(POOL);
    // Stopped from within the handler, `kill` stays between its two signals for as long as the test needs.
    let script = format!("exec >/dev/null 2>&1; trap 'kill -STOP $(cat ../killer); touch ../termed' TERM; {HOLD}");
    let (run, stubborn) = start_run(&world, "a", &["--lock", "db-1"], &script);
    drop(run);
    let mut killer = world.command("sh").args(["-c", "echo $$ >../killer; exec tagout kill orphans"]).start();
    eventually("TERM has arrived", || world.exists("../termed"));
    world.run("b", &["lock", "db-1"]).refused().says("ending its processes");
    super::signal(killer.child().id(), rustix::process::Signal::CONT);
    killer.finish().ok();
    assert!(!is_running(stubborn));
    world.run("b", &["lock", "db-1"]).ok();
}

#[test]
fn force_ends_what_is_in_use_and_tells_its_holder() {
    let world = world_with(POOL);
    let (run, pid) = start_run(&world, "a", &["--lock", "db-1"], HOLD);
    let mut b = world.mcp("b");
    assert_eq!(b.call("kill_resource", json!({ "mode": "all" }))["skipped"][0]["name"], "db-1");
    b.call("kill_resource", json!({ "mode": "all", "safety": "force", "dry_run": true }));
    assert!(is_running(pid) && state(&world, "db-1")["state"] == "claimed");
    b.call("kill_resource", json!({ "mode": "instance", "name": "db-1", "safety": "force" }));
    run.finish().exits(143).says("took it away, saying \"ending its processes\"");
    assert_eq!(state(&world, "db-1")["state"], "free");
}

#[test]
fn an_unclear_request_ends_nothing() {
    let world = world_with(POOL);
    let mut a = world.mcp("a");
    for request in [
        json!({}),
        json!({ "mode": "instance" }),
        json!({ "mode": "all", "name": "db-1" }),
        json!({ "mode": "orphans", "safety": "force" }),
    ] {
        assert_eq!(a.error("kill_resource", request)["code"], "invalid_argument");
    }
    world.run("a", &["kill", "instance", "db"]).exits(1).says("The resources are: db-1, db-2.");
}

#[test]
fn doctor_says_when_to_reap() {
    let world = world_with(POOL);
    let mut b = world.mcp("b");
    let (run, orphan) = start_run(&world, "a", &["--lock", "db-1"], HOLD);
    let mut advice = || b.call("doctor", json!({}))["_text"].as_str().unwrap().to_owned();
    assert!(!advice().contains("tagout reap"));
    drop(run);
    let found = advice();
    for words in ["orphaned processes", &format!("pid {orphan} "), "tagout reap"] {
        assert!(found.contains(words), "{found}");
    }
    assert!(is_running(orphan));
    b.call("reap_locks", json!({}));
    world.human(&["doctor"]).never_says("tagout reap");
}

#[test]
fn a_process_of_two_resources_stays_while_either_is_in_use() {
    let world = world_with(POOL);
    let (run, pid) = start_run(&world, "a", &["--lock", "db-1", "--lock", "db-2"], HOLD);
    drop(run);
    world.human(&["unlock", "--force", "db-2"]).ok();
    world.run("b", &["lock", "db-2"]).ok();
    world.human(&["reap"]).ok().never_says("ended");
    world.human(&["doctor"]).never_says("tagout reap");
    assert!(is_running(pid));
    world.run("b", &["unlock", "db-2"]).ok();
    world.human(&["reap"]).ok();
    assert!(!is_running(pid));
}
