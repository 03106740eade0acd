//! `/events`.

use serde_json::json;

use super::server::Server;
use crate::support::World;

#[test]
fn what_another_process_does_arrives_in_order_and_so_does_an_expiry() {
    let world = World::with_files(&[]);
    world.run("alice", &["whoami"]).ok();
    let server = Server::of(&world);
    let mut events = server.begin("GET", "/events", "", "");
    events.next_event("ready");
    world.run("alice", &["reserve", "a.rs", "--reason", "two\n\nevent: lines", "--ttl", "10m"]).ok();
    let (id, entry) = events.next_event("activity");
    assert_eq!((&entry["agent"], &entry["kind"], id), (&json!("alice"), &json!("reserved"), entry["id"].to_string()));
    events.next_event("change");
    world.advance(601);
    assert_eq!(events.next_event("activity").1["kind"], "expired");
}

#[test]
fn a_client_that_comes_back_misses_nothing() {
    // This is more than one page.
    const MISSED: usize = 230;
    let world = World::with_files(&[]);
    world.run("alice", &["whoami"]).ok();
    let server = Server::of(&world);
    let (last, _) = server.begin("GET", "/events", "", "").next_event("ready");
    for n in 0..MISSED {
        server.post("/lock", json!({ "agent": "alice", "patterns": [format!("{n}.rs")], "reason": "" })).is(200);
    }
    let mut events = server.begin("GET", "/events", &format!("Last-Event-ID: {last}\r\n"), "");
    for n in 0..MISSED {
        assert_eq!(events.next_event("activity").1["text"], format!("took {n}.rs"));
    }
    server.send("GET", "/events", &[("Last-Event-ID", "soon")], b"").fails(400, "invalid_argument");
}
