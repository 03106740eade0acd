//! Waiting: order, handover, keeping a place, and cycles.

use serde_json::json;

use super::{enqueue, world};
use crate::support::{Run, eventually};

#[test]
fn a_release_hands_over_to_a_waiter_between_polls() {
    let world = world();
    world.run("a", &["reserve", "src/a.rs"]).ok();
    let token = enqueue(&world, "b", &["src/a.rs"])["wake_token"].clone();
    world.run("a", &["release", "--all"]).ok();
    world.run("c", &["reserve", "src/a.rs"]).refused().says("b holds");
    let reply = world.json("b", &["reserve", "src/a.rs", "--wake-token", token.as_str().unwrap()]);
    assert_eq!(reply["reservations"][0]["expires_in_seconds"], 900);
    assert!(reply["notices"].is_null(), "{reply}");
}

#[test]
fn waiters_are_woken_in_order() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    let waiters = ["b", "c", "d"].map(|agent| {
        let started = world.tagout(agent, &["reserve", "src", "--wait", "5m"]).start();
        world.until_waiting(agent);
        (agent, started)
    });
    let mut holder = "a";
    for (agent, started) in waiters {
        world.run(holder, &["release", "src"]).ok();
        assert_eq!(world.held_by(agent), ["src"]);
        started.finish().ok();
        holder = agent;
    }
}

#[test]
fn only_the_holder_that_blocks_a_waiter_may_pass_it() {
    let world = world();
    world.run("a", &["reserve", "src/a.rs"]).ok();
    enqueue(&world, "b", &["src/**"]);
    world.run("c", &["reserve", "src/c.rs"]).refused().says("Waiting ahead of you: b");
    world.run("c", &["check", "src/c.rs"]).refused();
    world.run("c", &["reserve", "docs"]).ok();
    world.run("a", &["reserve", "src/b.rs"]).ok();
}

#[test]
fn shared_waiters_are_served_together_and_do_not_starve_a_writer() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    for (agent, request) in [("b", &["--shared", "src"][..]), ("c", &["--shared", "src"]), ("d", &["src"])] {
        enqueue(&world, agent, request);
    }
    world.run("a", &["release", "src"]).ok();
    assert_eq!(["b", "c", "d"].map(|agent| world.held_by(agent).len()), [1, 1, 0]);
    world.run("e", &["reserve", "--shared", "src"]).refused().says("Waiting ahead of you: d");
}

#[test]
fn a_wake_token_keeps_the_place_and_staying_away_loses_it() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    let (b, c) = (enqueue(&world, "b", &["src"]), enqueue(&world, "c", &["src"]));
    assert_eq!((&b["queue_position"], &c["queue_position"]), (&json!(1), &json!(2)));
    let again = ["reserve", "src", "--wake-token", c["wake_token"].as_str().unwrap()];
    world.run("b", &again).exits(1).says("keeps c's place");
    world.advance(31);
    assert_eq!(world.json("c", &again)["wake_token"], c["wake_token"]);
    world.advance(31);
    assert_eq!(world.json("c", &again)["queue_position"], 1);
}

#[test]
fn an_unclaimed_grant_passes_to_the_next_after_the_grace() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    enqueue(&world, "b", &["src"]);
    world.run("a", &["release", "src"]).ok();
    world.advance(31);
    enqueue(&world, "c", &["src"]);
    world.advance(31);
    assert_eq!(world.held_by("c"), ["src"]);
    world.run("b", &["whoami"]).says("no longer hold src").never_says("you now hold");
    // Hearing of a grant claims it.
    world.run("c", &["whoami"]).says("you now hold src");
    world.advance(300);
    assert_eq!(world.held_by("c"), ["src"]);
}

#[test]
fn a_waiter_gets_what_expires_with_nobody_else_calling() {
    let world = world();
    world.run("a", &["reserve", "src", "--ttl", "1s"]).ok();
    world.run("b", &["reserve", "src", "--wait", "5m"]).ok();
}

#[test]
fn a_wait_that_would_close_a_cycle_is_refused_and_the_cycle_named() {
    let world = world();
    for (agent, path) in [("a", "x"), ("b", "y"), ("c", "z")] {
        world.run(agent, &["reserve", path]).ok();
    }
    enqueue(&world, "a", &["y"]);
    enqueue(&world, "b", &["z"]);
    let cycle = "c would wait for a's x; a waits on b for y; b waits on c for z";
    world.run("c", &["reserve", "x", "--wait", "5m"]).refused().says(cycle);
    assert_eq!(world.status_of("c")["waits_for"], json!([]));
}

#[test]
fn releasing_withdraws_a_request() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    enqueue(&world, "b", &["src"]);
    world.run("b", &["release", "src"]).ok().says("no longer wait for src");
    world.run("a", &["release", "src"]).ok();
    world.run("c", &["reserve", "src"]).ok();
}

#[test]
fn a_cancelled_wait_leaves_the_queue() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    let mut b = world.mcp("b");
    let id = b.begin("reserve_files", json!({ "patterns": ["src"], "reason": "r", "wait_seconds": 50 }));
    world.until_waiting("b");
    b.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("b has left the queue", || world.status_of("b")["waits_for"] == json!([]));
    world.run("a", &["release", "src"]).ok();
    assert_eq!(b.call("my_reservations", json!({}))["reservations"], json!([]));
}

#[test]
fn a_waiter_whose_server_was_killed_holds_nobody_up() {
    let world = world();
    world.run("a", &["reserve", "src/a.rs"]).ok();
    let mut b = world.mcp("b");
    b.begin("reserve_files", json!({ "patterns": ["src"], "reason": "r", "wait_seconds": 50 }));
    world.until_waiting("b");
    drop(b);
    world.run("c", &["reserve", "src/b.rs"]).ok();
}

#[test]
fn a_waiting_command_that_is_stopped_leaves_the_queue() {
    for (signal, request) in [("-INT", ["reserve", "src"]), ("-TERM", ["reserve", "src"]), ("-INT", ["lock", "db"])] {
        let world = world();
        world.run("a", &request).ok();
        let mut waiter = world.tagout("b", &[&request[..], &["--wait", "5m"]].concat()).start();
        world.until_waiting("b");
        world.command("kill").args([signal, &waiter.child().id().to_string()]).run().ok();
        assert_eq!(waiter.child().wait().unwrap().code(), None);
        world.run("a", &["leave"]).ok();
        world.run("c", &request).ok();
    }
}
