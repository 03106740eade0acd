//! Events.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::world;
use crate::support::Run;

#[test]
fn a_set_event_ends_a_wait_at_once_and_a_cleared_one_does_not() {
    let world = world();
    world.run("b", &["event", "wait", "built", "--wait", "0"]).refused().says("--after 0");
    world.run("a", &["event", "signal", "built"]).ok();
    world.run("b", &["event", "wait", "built"]).ok().says("a signaled built");
    world.run("b", &["event", "wait", "built", "--after", "1", "--wait", "0"]).refused();
    world.run("a", &["event", "clear", "built"]).ok();
    world.run("b", &["event", "wait", "built", "--wait", "0"]).refused();
    world.run("b", &["event", "wait", "built", "--after", "0"]).ok();
    world.run("b", &["event", "wait", "built", "--after", "2"]).exits(1).says("never seen");
}

#[test]
fn every_waiter_wakes_when_an_event_is_cleared_and_signaled() {
    let world = world();
    world.run("a", &["event", "signal", "built"]).ok();
    let waiters = ["b", "c", "d"]
        .map(|agent| world.tagout(agent, &["event", "wait", "built", "--after", "1", "--wait", "5m"]).start());
    world.run("a", &["event", "clear", "built"]).ok();
    world.run("a", &["event", "signal", "built"]).ok();
    waiters.into_iter().for_each(|waiter| drop(waiter.finish().ok().says("generation 2")));
}

#[test]
fn a_signal_that_is_cleared_before_the_waiter_looks_is_not_missed() {
    let world = world();
    let mut b = world.mcp("b");
    let seen = b.call("wait_for_event", json!({ "name": "built", "wait_seconds": 0 }))["generation"].clone();
    let server = Pid::from_child(b.server.child());
    kill_process(server, Signal::STOP).unwrap();
    let id = b.begin("wait_for_event", json!({ "name": "built", "last_seen_generation": seen }));
    world.sh("a", "tagout event signal built; tagout event clear built").ok();
    kill_process(server, Signal::CONT).unwrap();
    let reply = b.finish(id);
    assert_eq!([&reply["signaled"], &reply["set"]], [true, false]);
}
