//! MCP at `/mcp`. The official clients and the conformance suite run from `tests/mcp`.

use serde_json::{Value, json};

use super::server::{Pending, Server};
use crate::support::{World, eventually};

const HEADERS: &str = "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n";

fn begin(server: &Server, header: &str, tool: &str, arguments: Value) -> Pending {
    let params = json!({ "name": tool, "arguments": arguments });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    server.begin("POST", "/mcp", &format!("{HEADERS}{header}"), &body.to_string())
}

fn call(server: &Server, header: &str, tool: &str, arguments: Value) -> Value {
    begin(server, header, tool, arguments).finish().is(200)["result"]["structuredContent"].clone()
}

#[test]
fn each_call_says_who_it_is() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    let header = "Tagout-Agent: alice\r\n";
    assert_eq!(call(&server, header, "reserve_files", json!({ "patterns": ["a.rs"], "reason": "x" }))["granted"], true);
    let refused =
        call(&server, header, "reserve_files", json!({ "agent": "bob", "patterns": ["a.rs"], "reason": "y" }));
    assert_eq!(refused["conflicts"][0]["agent"], "alice");
}

#[test]
fn a_nameless_client_may_look_and_register_but_not_act_as_the_human() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    world.run("alice", &["send", "human", "for you only"]).ok();
    let refused = call(&server, "", "reserve_files", json!({ "patterns": ["a.rs"], "reason": "x" }));
    assert!(refused["error"]["hint"].as_str().unwrap().contains("register_agent"), "{refused}");
    assert_eq!(call(&server, "", "list_agents", json!({}))["agents"][0]["name"], "alice");

    let names = [(); 2].map(|()| call(&server, "", "register_agent", json!({}))["agent"].as_str().unwrap().to_owned());
    assert_ne!(names[0], names[1]);
    call(&server, "", "reserve_files", json!({ "agent": names[0], "patterns": ["a.rs"], "reason": "x" }));
    world.human(&["inbox"]).ok().says("for you only");
    assert_eq!(world.held_by(&names[0]), ["a.rs"]);
}

#[test]
fn a_call_that_waits_leaves_the_queue_when_its_client_or_the_server_goes() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    world.run("alice", &["reserve", "a.rs"]).ok();
    let wait = json!({ "agent": "bob", "patterns": ["a.rs"], "reason": "x", "wait_seconds": 50 });
    let bob = begin(&server, "", "reserve_files", wait.clone());
    world.until_waiting("bob");
    drop(bob);
    eventually("bob leaves the queue", || server.waiting() == 0);

    let _bob = begin(&server, "", "reserve_files", wait);
    world.until_waiting("bob");
    server.stop().ok();
    assert_eq!(world.status_of("bob")["waits_for"], json!([]));
}

#[test]
fn malformed_json_gets_400() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    assert_eq!(server.begin("POST", "/mcp", HEADERS, r#"{"jsonrpc": "#).finish().is(400)["error"]["code"], -32700);
}
