//! Requests that wait for a lease.

use serde_json::json;

use super::server::{Pending, Server};
use crate::support::{World, eventually};

fn wait_for(server: &Server, agent: &str, pattern: &str) -> Pending {
    let body = json!({ "agent": agent, "patterns": [pattern], "reason": "next", "wait_seconds": 50 });
    server.begin("POST", "/lock", "", &body.to_string())
}

fn with_holder() -> (World, Server) {
    let world = World::with_files(&[]);
    world.run("alice", &["reserve", "src/**"]).ok();
    let server = Server::of(&world);
    (world, server)
}

#[test]
fn a_wait_that_runs_out_keeps_its_place_for_the_wake_token() {
    let (world, server) = with_holder();
    let mut asked = json!({ "agent": "bob", "patterns": ["src/a.rs"], "reason": "first", "wait_seconds": 0.05 });
    let queued = server.post("/lock", asked.clone()).is(409);
    assert_eq!(queued["queue_position"], 1);
    let carol = wait_for(&server, "carol", "src/a.rs");
    world.until_waiting("carol");

    world.run("alice", &["release", "--all"]).ok();
    asked["wake_token"] = queued["wake_token"].clone();
    server.post("/lock", asked).is(200);
    server.post("/api/release_all", json!({ "agent": "bob" })).is(200);
    assert_eq!(carol.finish().is(200)["granted"], true);
}

#[test]
fn a_client_that_disconnects_is_granted_nothing() {
    let (world, server) = with_holder();
    let bob = wait_for(&server, "bob", "src/a.rs");
    world.until_waiting("bob");
    drop(bob);
    eventually("bob leaves the queue", || server.waiting() == 0);
    world.run("alice", &["release", "--all"]).ok();
    assert_eq!(world.held_by("bob"), [""; 0]);
    world.run("carol", &["reserve", "src/a.rs"]).ok();
}

#[test]
fn a_server_that_is_stopped_answers_its_waiters_and_takes_them_out_of_the_queue() {
    let (world, server) = with_holder();
    let (bob, mut events) = (wait_for(&server, "bob", "src/a.rs"), server.begin("GET", "/events", "", ""));
    events.next_event("ready");
    world.until_waiting("bob");
    server.stop().ok();
    assert_eq!(bob.finish().is(503)["error"]["retryable"], true);
    assert_eq!(world.status_of("bob")["waits_for"], json!([]));
}

#[test]
fn status_is_answered_while_200_requests_wait() {
    let (world, server) = with_holder();
    let waiters: Vec<_> = (0..200).map(|n| wait_for(&server, &format!("w{n}"), &format!("src/{n}.rs"))).collect();
    eventually("all of them are in the queue", || server.waiting() == 200);
    server.post("/lock", json!({ "agent": "bob", "patterns": ["README.md"], "reason": "elsewhere" })).is(200);
    assert_eq!(server.waiting(), 200);

    world.run("alice", &["release", "--all"]).ok();
    for (n, waiter) in waiters.into_iter().enumerate() {
        let mut response = waiter.finish();
        // On a slow machine a wait runs out first, and its place is kept.
        if response.status == 409 {
            response = wait_for(&server, &format!("w{n}"), &format!("src/{n}.rs")).finish();
        }
        assert_eq!(response.is(200)["reservations"][0]["pattern"], format!("src/{n}.rs"));
    }
}

#[test]
fn a_write_during_a_stop_is_retryable_only_if_it_did_nothing() {
    let (world, server) = with_holder();
    let pushes: Vec<_> =
        (0..15).map(|_| server.begin("POST", "/api/push_task", "", r#"{"agent": "boss", "name": "x"}"#)).collect();
    server.get("/health").is(200);
    server.stop().ok();
    let done = pushes.into_iter().map(|push| push.finish().status).filter(|status| *status == 200).count();
    assert_eq!(world.json("human", &["task", "list"])["tasks"].as_array().unwrap().len(), done);
}
