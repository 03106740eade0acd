//! Pools: any free member will do.

use serde_json::{Value, json};

use super::{POOL, state, until_queued, world_with};
use crate::support::{Run, at_once, eventually};

fn member(reply: &Value) -> &str {
    reply["locks"][0]["name"].as_str().unwrap_or("none")
}

#[test]
fn each_member_goes_to_one_agent_and_asking_again_renews_it() {
    let world = world_with(POOL);
    let ask = |n: usize| member(&world.json(&format!("w{n}"), &["lock", "db"])).to_owned();
    let mut got = at_once(4, ask);
    assert_eq!((0..4).map(ask).collect::<Vec<_>>(), got);
    got.sort();
    assert_eq!(got, ["db-1", "db-2", "none", "none"]);
    assert_eq!(world.json("late", &["lock", "db"])["conflicts"].as_array().unwrap().len(), 2);
}

#[test]
fn a_denial_names_the_owner_the_time_left_and_the_free_alternatives() {
    let world = world_with(POOL);
    world.run("a", &["lock", "db-1", "--ttl", "2h30m"]).ok();
    world.run("b", &["lock", "db-1"]).refused().says("a@repo~").says("m left").says("Free in the same pool: db-2.");
    world.run("b", &["lock", "db", "--force"]).exits(1).says("Name the member");
}

#[test]
fn a_waiter_gets_whichever_member_comes_free() {
    let world = world_with(POOL);
    world.run("a", &["lock", "db"]).ok();
    world.run("b", &["lock", "db"]).ok();
    let first = world.tagout("c", &["--json", "lock", "db", "--wait", "5m"]).start();
    until_queued(&world, "db-1", 1);
    let second = world.tagout("d", &["--json", "lock", "db", "--wait", "5m"]).start();
    until_queued(&world, "db-1", 2);
    world.run("b", &["unlock", "db"]).ok().says("Released lock db-2.");
    assert_eq!(member(&first.finish().ok().json()), "db-2");
    world.run("a", &["unlock", "db-1"]).ok();
    assert_eq!(member(&second.finish().ok().json()), "db-1");
}

#[test]
fn a_waiter_for_one_member_does_not_hold_up_the_pool() {
    let world = world_with(POOL);
    world.run("a", &["lock", "host:other"]).ok();
    world.run("b", &["lock", "db-1", "host:other", "--wait", "1s"]).refused();
    assert_eq!(member(&world.json("c", &["lock", "db"])), "db-2");
    world.run("d", &["lock", "db"]).refused().says("Waiting ahead of you: b@");
}

#[test]
fn a_pool_beside_its_member_asks_for_a_second() {
    let world = world_with(POOL);
    world.run("a", &["lock", "db", "db-1"]).ok().says("db-2");
    world.run("a", &["lock", "db", "db-1", "db-2"]).exits(1).says("every member");
}

#[test]
fn waiting_on_a_pool_is_no_deadlock_while_another_holder_can_finish() {
    let world = world_with(POOL);
    world.run("a", &["lock", "db-1"]).ok();
    world.run("b", &["lock", "db-2"]).ok();
    world.run("c", &["lock", "host:x"]).ok();
    world.run("a", &["lock", "host:x", "--wait", "1s"]).refused();
    assert_eq!(world.json("c", &["lock", "db-1", "--wait", "1s"])["error"]["code"], "deadlock");
    assert_eq!(world.json("c", &["lock", "db", "--wait", "1s"])["queue_position"], 1);
}

#[test]
fn a_cancelled_wait_for_a_pool_takes_nothing() {
    let world = world_with(POOL);
    world.run("a", &["lock", "db-1", "db-2"]).ok();
    let mut b = world.mcp("b");
    let id = b.begin("lock_resource", json!({ "name": "db", "wait_seconds": 50 }));
    until_queued(&world, "db-1", 1);
    b.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("b has left the queue", || state(&world, "db-1")["waiting"] == json!([]));
    world.run("a", &["unlock", "db"]).ok();
    let listed = b.call("list_locks", json!({ "name": "db" }));
    assert_eq!([&listed["locks"][0]["state"], &listed["locks"][1]["state"]], ["free", "free"]);
}
