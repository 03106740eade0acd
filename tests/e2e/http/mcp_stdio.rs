//! `tagout mcp`: its tool list, its errors and its limits.

use serde_json::{Value, json};

use crate::support::{BIN, Mcp, World, eventually};

fn tools(mcp: &mut Mcp) -> Vec<Value> {
    mcp.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
}

#[test]
fn every_tool_has_schemas_and_honest_annotations() {
    let world = World::with_files(&[]);
    let tools = tools(&mut world.mcp("alice"));
    for tool in &tools {
        assert_eq!(tool["inputSchema"]["properties"]["agent"]["type"], "string", "{tool}");
        assert_eq!(tool["outputSchema"]["type"], "object", "{tool}");
        // These two run the user's hooks or check, which may do anything.
        let is_open = tool["name"] == "commit_my_changes" || tool["name"] == "land_branch";
        assert_eq!(tool["annotations"]["openWorldHint"], is_open, "{tool}");
        assert!(!tool.to_string().contains("$ref"), "{tool}");
    }
    // Read-only, destructive, idempotent.
    let expected = [
        ("list_agents", [true, false, true]),
        ("check_conflicts", [true, false, true]),
        ("reserve_files", [false, false, true]),
        ("send_message", [false, false, false]),
        ("fetch_inbox", [false, false, false]),
        ("force_release_negotiation", [false, true, false]),
    ];
    for (name, hints) in expected {
        let annotations = &tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"];
        let given =
            ["readOnlyHint", "destructiveHint", "idempotentHint"].map(|hint| annotations[hint].as_bool().unwrap());
        assert_eq!(given, hints, "{name}");
    }
}

#[test]
fn a_client_of_2026_needs_no_handshake() {
    let world = World::with_files(&[]);
    let mut mcp = Mcp::spawn(world.command(BIN).arg("mcp"));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let found = mcp.request("server/discover", json!({ "_meta": meta }));
    assert!(found["result"]["instructions"].as_str().unwrap().contains("reserve_files"), "{found}");
    let called = mcp.request("tools/call", json!({ "_meta": meta, "name": "my_reservations" }));
    assert_eq!((&called["result"]["resultType"], &called["result"]["isError"]), (&json!("complete"), &json!(false)));
}

#[test]
fn a_list_that_is_cut_says_so_in_both_forms() {
    let world = World::with_files(&[]);
    let mut mcp = world.mcp("alice");
    let patterns: Vec<String> = (0..60).map(|n| format!("{n}.rs")).collect();
    mcp.call("reserve_files", json!({ "patterns": patterns, "reason": "x" }));
    let first = mcp.call("my_reservations", json!({}));
    assert!(first["truncated"] == true && first["_text"].as_str().unwrap().contains("cursor 50"), "{first}");
    let rest = mcp.call("my_reservations", json!({ "cursor": first["next_cursor"] }));
    assert_eq!(rest["truncated"], false);
    let listed = [&first, &rest].into_iter().flat_map(|page| page["reservations"].as_array().unwrap());
    assert_eq!(listed.map(|lease| lease["pattern"].as_str().unwrap()).collect::<Vec<_>>(), patterns);
    assert_eq!(mcp.request("tools/list", json!({ "cursor": "x" }))["error"]["code"], -32602);
}

#[test]
fn bad_arguments_are_results_that_say_what_to_do() {
    let world = World::with_files(&[]);
    let mut mcp = world.mcp("alice");
    let cases = [
        (json!({ "reason": "x" }), "invalid_argument", "patterns"),
        (json!({ "patterns": [1], "reason": "x" }), "invalid_argument", "patterns[0]"),
        (json!({ "patterns": ["a"], "reason": "x", "ttl": 5 }), "invalid_argument", "ttl"),
        (json!({ "patterns": ["a"], "reason": "x", "agent": 5 }), "invalid_argument", "agent"),
        (json!({ "patterns": ["a"], "reason": "x", "ttl_minutes": 0 }), "invalid_argument", "TTL"),
        (json!({ "patterns": ["a"], "reason": "x", "ttl_minutes": 1441 }), "limit_exceeded", "24h"),
        (json!({ "patterns": ["*{a"], "reason": "x" }), "invalid_pattern", "*{a"),
        (json!({ "patterns": ["../a"], "reason": "x" }), "outside_repository", "../a"),
    ];
    for (arguments, code, named) in cases {
        let error = mcp.error("reserve_files", arguments);
        assert!(error["code"] == code && error["message"].as_str().unwrap().contains(named), "{error}");
    }
    assert_eq!(world.held_by("alice"), [""; 0]);
    assert_eq!(mcp.request("tools/call", json!({ "name": "nothing" }))["error"]["code"], -32602);
    mcp.call("reserve_files", json!({ "patterns": ["a"], "reason": "x", "ttl_minutes": null, "wake_token": "" }));
}

#[test]
fn outside_a_repository_the_server_starts_and_each_call_says_why_it_fails() {
    let world = World::with_files(&[]);
    let mut mcp = Mcp::start(world.command(BIN).arg("mcp").current_dir(world.top.join("home")));
    assert_eq!(mcp.error("list_agents", json!({}))["code"], "no_repository");
}

#[test]
fn an_oversized_request_changes_nothing_and_the_server_goes_on() {
    let world = World::with_files(&[]);
    let mut mcp = world.mcp("alice");
    let within = json!({ "patterns": ["a.rs"], "reason": "x".repeat(1024 * 1024) });
    assert_eq!(mcp.error("reserve_files", within)["code"], "limit_exceeded");
    let padding = json!({ "padding": "x".repeat(8 * 1024 * 1024) });
    let arguments = json!({ "patterns": ["a.rs"], "reason": "x" });
    let id = mcp.send("tools/call", json!({ "name": "reserve_files", "arguments": arguments, "_meta": padding }));
    assert_eq!(mcp.call("my_reservations", json!({}))["reservations"], json!([]));
    assert_eq!(mcp.receive(id)["error"]["code"], -32600);
}

#[test]
fn a_cancelled_wait_leaves_the_queue() {
    let world = World::with_files(&[]);
    world.run("alice", &["reserve", "a.rs"]).ok();
    let mut mcp = world.mcp("bob");
    let id = mcp.begin("reserve_files", json!({ "patterns": ["a.rs"], "reason": "x", "wait_seconds": 50 }));
    world.until_waiting("bob");
    mcp.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("bob leaves the queue", || world.status_of("bob")["waits_for"] == json!([]));
    world.run("alice", &["release", "--all"]).ok();
    assert_eq!(world.held_by("bob"), [""; 0]);
}
