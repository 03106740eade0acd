//! Locks within one project.

use serde_json::{Value, json};

use super::{state, until_queued, world_with};
use crate::support::{BIN, Mcp, Run, at_once};

#[test]
fn a_lock_has_one_holder_and_only_that_one_unlocks_it() {
    let world = world_with("");
    world.run("a", &["lock", "npm install", "--reason", "adding left-pad"]).ok();
    world
        .run("b", &["lock", "npm install"])
        .refused()
        .says("a holds lock npm install")
        .says("left): \"adding left-pad\"");
    world.run("b", &["unlock", "npm install"]).refused().says("held by a");
    world.run("a", &["release", "--all"]).ok();
    let held = state(&world, "npm install");
    assert_eq!([&held["state"], &held["owner"], &held["scope"]], ["claimed", "a", "project"]);
    world.run("a", &["unlock", "npm install"]).ok();
    world.run("a", &["unlock", "npm install"]).ok().says("did not hold");
    world.run("b", &["lock", "npm install"]).ok();
}

#[test]
fn several_are_taken_all_or_nothing() {
    let world = world_with("");
    let codes = at_once(2, |n| world.run(["a", "b"][n], [&["lock", "x", "y"], &["lock", "y", "x"]][n]).code);
    let counts = ["a", "b"].map(|agent| world.held_by(agent).len());
    assert!(codes == [0, 3] && counts == [2, 0] || codes == [3, 0] && counts == [0, 2], "{codes:?} {counts:?}");
}

#[test]
fn the_fence_stays_through_renewals_and_grows_with_each_holder() {
    let world = world_with("");
    let fence = |agent, request: &[&str]| world.json(agent, request)["locks"][0]["fence"].as_i64().unwrap();
    let first = fence("a", &["lock", "host:db"]);
    assert_eq!([fence("a", &["lock", "host:db"]), fence("a", &["lock", "--renew", "host:db"])], [first; 2]);
    world.advance(-3600);
    let second = fence("b", &["lock", "host:db", "--force"]);
    world.advance(7200);
    std::fs::remove_dir_all(world.top.join("home/.local/state/tagout")).unwrap();
    let third = fence("a", &["lock", "host:db"]);
    assert!(first < second && second < third);
}

#[test]
fn a_stale_token_neither_renews_nor_unlocks() {
    let world = world_with("");
    let mut a = world.mcp("a");
    let old = a.call("lock_resource", json!({ "name": "db", "ttl_seconds": 600 }))["locks"][0]["lock_token"].clone();
    let renewed = a.call("renew_lock", json!({ "name": "db", "lock_token": old, "ttl_seconds": 1000 }));
    assert_eq!(renewed["locks"][0]["expires_in_seconds"], 1000);
    world.advance(1001);
    assert_eq!(a.error("renew_lock", json!({ "name": "db" }))["code"], "not_yours");
    let new = a.call("lock_resource", json!({ "name": "db" }))["locks"][0]["lock_token"].clone();
    for tool in ["renew_lock", "unlock_resource"] {
        assert_eq!(a.error(tool, json!({ "name": "db", "lock_token": old }))["code"], "not_yours");
    }
    assert_eq!(a.call("unlock_resource", json!({ "name": "db", "lock_token": new }))["released"][0]["name"], "db");
}

#[test]
fn waiters_are_served_in_order_and_told_their_position() {
    let world = world_with("");
    world.run("a", &["lock", "db"]).ok();
    let mut waiters = Vec::new();
    for agent in ["b", "c", "d"] {
        waiters.push((agent, world.tagout(agent, &["lock", "db", "--wait", "5m"]).start()));
        until_queued(&world, "db", waiters.len());
    }
    let last = world.json("e", &["lock", "db", "--wait", "1s"]);
    assert_eq!((&last["queue_position"], last["wake_token"].is_string()), (&json!(4), true));
    world.run("e", &["unlock", "db"]).ok().says("no longer wait");
    let mut holder = "a";
    for (agent, started) in waiters {
        world.run(holder, &["unlock", "db"]).ok();
        assert_eq!(state(&world, "db")["owner"], agent);
        started.finish().ok();
        holder = agent;
    }
    assert_eq!(state(&world, "db")["waiting"], json!([]));
}

#[test]
fn force_passes_the_queue_and_tells_the_holder() {
    let world = world_with("");
    world.run("a", &["lock", "db"]).ok();
    world.run("b", &["lock", "db", "--wait", "1s"]).refused();
    world.run("c", &["lock", "db", "--force", "--reason", "hotfix"]).ok();
    world.run("a", &["whoami"]).says("You no longer hold lock db: c took it away, saying \"hotfix\".");
    world.run("a", &["unlock", "db", "--force"]).ok();
    world.run("c", &["whoami"]).says("a took it away");
    assert_eq!(state(&world, "db")["owner"], "b");
}

#[test]
fn a_file_lock_is_that_files_reservation() {
    let world = world_with("");
    world.run("a", &["lock", "file:./src/a.rs", "db"]).ok();
    world.run("b", &["reserve", "src/**"]).refused();
    world.run("b", &["lock", "file:src/a.rs", "--force"]).refused().says("only the human");
    world.run("b", &["unlock", "file:src/a.rs", "--force"]).refused().says("only the human");
    world.run("a", &["unlock", "file:src/a.rs"]).ok();
    world.run("b", &["reserve", "src/**"]).ok();
    world.run("a", &["lock", "file:src/a.rs"]).refused();
    world.human(&["lock", "file:src/a.rs", "--force"]).ok();
    assert_eq!(world.status_of("b")["holds"][0]["except"], json!(["src/a.rs"]));
}

#[test]
fn a_lock_that_was_never_released_is_free_and_shown_until_reaped() {
    let world = world_with("");
    let mut a = world.mcp("a");
    a.call("lock_resource", json!({ "name": "one", "ttl_seconds": 7200 }));
    world.run("b", &["lock", "two", "three"]).ok();
    drop(a);
    world.advance(901);
    world.run("c", &["lock", "three"]).ok();
    let states = || {
        let row = |lock: &Value| json!([lock["name"], lock["state"], lock["owner"]]);
        world.json("c", &["locks"])["locks"].as_array().unwrap().iter().map(row).collect::<Value>()
    };
    world.run("c", &["reap", "--dry-run"]).ok().says("Would clear one: dead_pid");
    assert_eq!(states(), json!([["one", "dead_pid", "a"], ["three", "claimed", "c"], ["two", "expired", "b"]]));
    assert_eq!(world.json("c", &["reap"])["cleared"].as_array().unwrap().len(), 2);
    assert_eq!(states(), json!([["three", "claimed", "c"]]));
}

#[test]
fn bad_names_are_errors_and_take_nothing() {
    let world = world_with("");
    let long = "n".repeat(257);
    for name in ["", " ", "host:", "host:host:x", "host:file:x", "a\nb", "file:", "file:../x", &long, "host:mixed"] {
        world.run("a", &["lock", "fine", name]).exits(1).says("hint: ");
    }
    world.run("a", &["lock", "fine", "--ttl", "0"]).exits(1);
    world.mcp("a").error("lock_resources", json!({ "names": [] }));
    world.run("a", &["locks"]).ok().says("No lock is held");
}

#[test]
fn the_tool_list_stays_small() {
    let world = world_with("");
    for (set, limit) in [("core", 10_000), ("all", 20_000)] {
        let listed = Mcp::start(world.command(BIN).args(["mcp", "--tools", set])).request("tools/list", json!({}));
        let tools = listed["result"]["tools"].as_array().unwrap();
        let size = |tool: &Value| {
            json!({ "name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"] })
                .to_string()
                .len()
        };
        let total: usize = tools.iter().map(size).sum();
        println!("{set}: {} tools, {total} bytes", tools.len());
        assert!(tools.iter().any(|tool| tool["name"] == "lock_resource"));
        assert!(total <= limit, "{set} takes {total} bytes");
    }
}
