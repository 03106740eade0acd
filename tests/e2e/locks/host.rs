//! Locks that every repository of one user shares.

use serde_json::json;

use super::{POOL, configure, state, until_queued, world_with};
use crate::support::{BIN, Mcp, Run};

#[test]
fn two_repositories_contend_even_under_one_agent_name() {
    let world = world_with(POOL);
    world.git(&["init", "-q", "../other/repo"]);
    let there = |request: &[&str]| world.tagout("a", &[&["-C", "../other/repo"], request].concat());
    world.run("a", &["lock", "db-1"]).ok();
    there(&["lock", "db-1"]).run().refused().says("a@repo~");
    there(&["lock", "host:db-1"]).run().refused();
    there(&["unlock", "db-1"]).run().refused();
    let waiter = there(&["lock", "db-1", "--wait", "5m"]).start();
    until_queued(&world, "db-1", 1);
    world.run("a", &["unlock", "db-1"]).ok();
    waiter.finish().ok().says("port 5001");
    world.run("a", &["lock", "db-1", "--force"]).ok();
    there(&["whoami"]).run().says("You no longer hold lock db-1: a@repo~");
    there(&["whoami"]).run().never_says("no longer");
}

#[test]
fn a_copy_is_another_project_and_a_worktree_is_not() {
    let world = world_with("");
    world.run("a", &["lock", "host:port"]).ok();
    world.command("cp").args(["-R", ".", "../copy"]).run().ok();
    world.git(&["worktree", "add", "-q", "../linked"]);
    world.run("a", &["-C", "../copy", "lock", "host:port"]).refused();
    world.run("a", &["-C", "../linked", "unlock", "host:port"]).ok().says("Released");
}

#[test]
fn a_plain_name_belongs_to_its_project() {
    let world = world_with("").on_sqlite();
    world.git(&["init", "-q", "../other"]);
    world.run("a", &["lock", "build"]).ok();
    world.run("b", &["-C", "../other", "lock", "build"]).ok();
    world.run("c", &["lock", "host:build"]).ok();
    world.run("c", &["lock", "host:x", "y"]).exits(1).says("cannot mix");
}

#[test]
fn host_locks_work_outside_any_repository() {
    let world = world_with(POOL);
    let outside = |request: &[&str]| world.run("a", &[&["-C", "../home"], request].concat());
    outside(&["lock", "host:port", "db-1"]).ok();
    world.run("a", &["lock", "host:port"]).refused();
    outside(&["locks"]).ok().says("host:port: claimed by a for");
    outside(&["run", "--lock", "db", "--", "true"]).ok();
    outside(&["lock", "build"]).exits(1).says("host:build");
    outside(&["leave"]).ok().says("released 2 leases");
}

#[test]
fn a_variable_moves_the_hosts_store() {
    let world = world_with("");
    let lock = |agent, home: &str| {
        let mut command = world.tagout(agent, &["lock", "host:port"]);
        command.env("TAGOUT_HOST_DIR", world.top.join("mounted")).env("XDG_STATE_HOME", world.top.join(home)).run()
    };
    lock("a", "one").ok();
    lock("b", "two").refused();
    world.run("b", &["lock", "host:port"]).ok();
}

#[test]
fn a_host_lock_outlives_a_turn_but_not_its_holder() {
    let world = world_with("");
    let mut a = world.mcp("a");
    a.call("lock_resource", json!({ "name": "host:port" }));
    world.run("a", &["hook", "stop"]).ok();
    world.run("b", &["lock", "host:port"]).refused();
    assert_eq!(a.call("unregister_agent", json!({}))["released"][0]["name"], "host:port");
    assert_eq!(state(&world, "host:port")["state"], "free");
    a.call("lock_resource", json!({ "name": "host:port" }));
    drop(a);
    assert_eq!(state(&world, "host:port")["state"], "dead_pid");
    world.run("b", &["lock", "host:port"]).ok();
}

#[test]
fn every_call_is_a_heartbeat_and_a_lapse_is_told() {
    let world = world_with("");
    let mut a = world.mcp("a");
    a.call("register_agent", json!({ "ttl_seconds": 300 }));
    a.call("lock_resource", json!({ "name": "host:port", "ttl_seconds": 7200 }));
    for _ in 0..3 {
        world.advance(200);
        a.call("list_notes", json!({}));
    }
    world.run("b", &["lock", "host:port"]).refused();
    world.advance(301);
    world.run("b", &["lock", "host:port"]).ok();
    let told = a.call("list_notes", json!({}));
    assert_eq!(told["notices"][0]["body"], "You no longer hold lock host:port: the holder was silent past its TTL.");
}

#[test]
fn a_lock_follows_its_holder_to_a_chosen_name() {
    let world = world_with("");
    let mut unnamed = Mcp::start(world.command(BIN).arg("mcp"));
    unnamed.call("lock_resource", json!({ "name": "host:port" }));
    unnamed.call("register_agent", json!({ "name": "chosen" }));
    assert!(state(&world, "host:port")["owner"].as_str().unwrap().starts_with("chosen@"));
    assert_eq!(unnamed.call("unlock_resource", json!({ "name": "host:port" }))["released"][0]["name"], "host:port");
}

#[test]
fn a_handover_between_polls_is_told_and_thereby_claimed() {
    let world = world_with("");
    world.run("a", &["lock", "host:port"]).ok();
    world.run("b", &["lock", "host:port", "--wait", "1s"]).refused();
    world.run("a", &["unlock", "host:port"]).ok();
    world.run("b", &["whoami"]).says("you now hold lock host:port");
    world.advance(300);
    assert_eq!(state(&world, "host:port")["state"], "claimed");
}

#[test]
fn resources_come_only_from_the_users_file_and_mistakes_are_named() {
    let world = world_with("");
    world.write(".tagout.toml", "[resources.cloned]\nport = 1\n");
    world.run("a", &["kill", "instance", "cloned"]).exits(1).says("no resource named");
    for (settings, words) in [
        ("resources = 3", "not a table"),
        ("[resources.x]\nport = 70000", "1 to 65535"),
        ("[resources.x]\nprofile = \"relative\"", "starts with / or ~/"),
        ("[resources.x]\npool = \"x\"", "both a resource and a pool"),
        ("[resources.\"host:x\"]", "cannot be a resource's name"),
        ("[resources.x]\nprofile = \"~/p\"\n[resources.y]\nprofile = \"~/p/\"", "same profile folder"),
    ] {
        configure(&world, settings);
        world.run("a", &["lock", "x"]).exits(1).says("config.toml").says(words);
    }
    configure(&world, "\u{feff}[resources.x]\r\nprot = 1\r\n");
    world.run("a", &["lock", "x"]).ok().says("unknown key \"prot\"");
}

#[test]
fn a_grant_says_what_its_holder_would_not_expect() {
    let world = world_with("[resources.browser-1]\nport = 9222\n");
    world.run("a", &["lock", "browser1"]).ok().says("keeps nobody from browser-1");
    let script = "tagout run --lock browser-1 -- sh -c 'sleep 60 >/dev/null 2>&1 &'; tagout lock browser-1 --ttl 1m";
    world.sh("a", script).ok().never_says("never released");
    let held = world.mcp("a").call("my_reservations", serde_json::json!({}))["reservations"].clone();
    assert_eq!([&held[0]["scope"], &held[1]["scope"], &held[1]["name"]], ["project", "host", "browser-1"]);
    world.advance(61);
    world
        .run("b", &["lock", "browser-1"])
        .ok()
        .says("never released it")
        .says("tagout kill instance browser-1 --force");
    world.run("b", &["kill", "instance", "browser-1", "--force"]).ok().says("sleep");
}
