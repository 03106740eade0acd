//! The routes, as a script uses them.

use serde_json::{Value, json};

use super::server::Server;
use crate::support::World;

#[test]
fn lock_refuses_with_409_and_shares_the_store_with_the_command_line() {
    let world = World::with_files(&[("src/a.rs", "")]);
    let server = Server::of(&world);
    let granted = server.post("/lock", json!({ "agent": "alice", "patterns": ["src/**"], "reason": "split" })).is(200);
    assert_eq!(granted["reservations"][0]["agent"], "alice");
    world.run("bob", &["reserve", "src/a.rs"]).refused().says("alice");

    let asked = json!({ "agent": "bob", "patterns": ["src/a.rs"], "reason": "fix" });
    let refused = server.post("/lock", asked.clone()).is(409);
    assert_eq!((&refused["granted"], &refused["conflicts"][0]["reason"]), (&json!(false), &json!("split")));
    server.post("/unlock", json!({ "agent": "bob", "patterns": ["src/**"] })).fails(409, "not_yours");
    server.post("/unlock", json!({ "agent": "alice", "patterns": ["src/**"] })).is(200);
    server.post("/api/reserve_files", asked).is(200);
    assert_eq!(world.held_by("bob"), ["src/a.rs"]);
}

#[test]
fn the_caller_is_the_argument_then_the_header_then_the_human() {
    let world = World::with_files(&[]);
    let server = Server::start(super::server::command(&world).env("TAGOUT_AGENT", "inherited"));
    let you = |path: &str, headers: &[(&str, &str)]| server.send("GET", path, headers, b"").is(200)["you"].clone();
    assert_eq!(you("/status", &[]), "human");
    assert_eq!(you("/status", &[("Tagout-Agent", "bob")]), "bob");
    assert_eq!(you("/status?agent=007", &[("Tagout-Agent", "bob")]), "007");
    server.send("GET", "/status", &[("Tagout-Agent", "no good")], b"").fails(400, "invalid_argument");
}

#[test]
fn only_the_human_can_force_a_release_and_the_holder_is_told() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    let id = world.json("alice", &["reserve", "a.rs"])["reservations"][0]["id"].clone();
    server.post("/force-unlock", json!({ "agent": "bob", "reservation_ids": [id] })).fails(409, "not_yours");
    server.post("/force-unlock", json!({})).fails(400, "invalid_argument");
    assert_eq!(world.held_by("alice"), ["a.rs"]);
    server.post("/force-unlock", json!({ "reservation_ids": [id] })).is(200);
    world.run("alice", &["whoami"]).ok().says("human took it away");
}

#[test]
fn watching_marks_no_mail_as_read() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    world.run("alice", &["send", "human", "help"]).ok();
    server.post("/api/send_message", json!({ "to": "alice", "body": "coming" })).is(200);
    server.get("/status?agent=alice").is(200);
    let page = server.get("/messages?limit=1").is(200);
    assert_eq!((&page["messages"][0]["body"], &page["messages"][0]["delivered_at"]), (&json!("coming"), &Value::Null));
    let rest = server.get(&format!("/messages?cursor={}", page["next_cursor"].as_str().unwrap())).is(200);
    assert_eq!((&rest["messages"][0]["body"], &rest["truncated"]), (&json!("help"), &json!(false)));

    assert_eq!(server.get("/status").is(200)["human_mail"][0]["body"], "help");
    assert_eq!(server.post("/api/my_reservations", json!({ "agent": "alice" })).is(200)["mail"][0]["body"], "coming");
    assert_eq!(server.post("/api/fetch_inbox", json!({})).is(200)["messages"][0]["body"], "help");
}

#[test]
fn a_query_is_read_by_the_types_of_its_arguments() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    for agent in ["alice", "bob", "42"] {
        world.run(agent, &["whoami"]).ok();
    }
    let page = server.get("/agents?limit=2").is(200);
    assert_eq!((page["agents"].as_array().unwrap().len(), &page["next_cursor"]), (2, &json!("2")));
    assert_eq!(server.get("/agents?cursor=2").is(200)["agents"][0]["name"], "42");
    assert_eq!(server.get("/activity?author=42&since=1h").is(200)["entries"][0]["kind"], "joined");
    server.get("/activity?author=carol").fails(404, "unknown_agent");
    for query in ["limit=many", "limit=0", "limit=-1", "limit=1&limit=2", "colour=red", "cursor=x"] {
        server.get(&format!("/agents?{query}")).fails(400, "invalid_argument");
    }
}

#[test]
fn a_body_works_as_people_really_send_it() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    let saved = "\u{feff}{\r\n\"agent\": \"zoë\", \"patterns\": [\"naïve.rs\"], \"reason\": \"x\"}\r\n";
    server.send("POST", "/lock", &[("Content-Type", "application/x-www-form-urlencoded")], saved.as_bytes()).is(200);
    assert_eq!(world.held_by("zoë"), ["naïve.rs"]);
    server.send("POST", "/api/list_agents", &[], b"").is(200);
}

#[test]
fn the_openapi_document_has_every_tool_and_every_route_in_it_exists() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    let document = server.get("/openapi.json").is(200);
    for tool in world.mcp("alice").request("tools/list", json!({}))["result"]["tools"].as_array().unwrap() {
        let body = &document["paths"][format!("/api/{}", tool["name"].as_str().unwrap())]["post"]["requestBody"];
        assert_eq!(body["content"]["application/json"]["schema"]["properties"], tool["inputSchema"]["properties"]);
    }
    let mut ids = std::collections::BTreeSet::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let (method, operation) = item.as_object().unwrap().iter().next().unwrap();
        assert!(ids.insert(operation["operationId"].as_str().unwrap()), "{path} repeats an id");
        let wrong = server.send("PUT", path, &[], b"");
        assert_eq!(wrong.status, 405, "{path}");
        assert!(wrong.header("allow").contains(&method.to_uppercase()), "{path}");
    }
    server.post("/api/no_such_tool", json!({})).fails(404, "not_found");
    server.get("/lock").fails(405, "usage");
}
