//! An agent that speaks only HTTP: its edits are credited, and can be reverted and restored.

use serde_json::json;

use super::server::Server;
use crate::support::World;

fn edit_under_lock(world: &World, server: &Server, agent: &str, text: &str) {
    server.post("/lock", json!({ "agent": agent, "patterns": ["a.txt"], "reason": "edit" })).is(200);
    world.write("a.txt", text);
    server.post("/unlock", json!({ "agent": agent, "patterns": ["a.txt"] })).is(200);
}

#[test]
fn edits_under_a_lock_are_credited_reverted_and_restored() {
    let world = World::with_files(&[("a.txt", "one\ntwo\n")]);
    let server = Server::of(&world);
    edit_under_lock(&world, &server, "alice", "first\none\ntwo\n");
    edit_under_lock(&world, &server, "bob", "first\none\ntwo\nlast\n");
    let blame = server.get("/blame?path=a.txt").is(200);
    let hunks: Vec<_> =
        blame["hunks"].as_array().unwrap().iter().map(|hunk| json!([hunk["agent"], hunk["text"]])).collect();
    assert_eq!(json!(hunks), json!([["alice", ["first"]], [null, ["one", "two"]], ["bob", ["last"]]]));
    assert_eq!(server.get("/contributions?author=alice").is(200)["contributions"][0]["agent"], "alice");

    let id = server.post("/revert", json!({ "author": "alice" })).is(200)["revert_id"].clone();
    assert_eq!(world.read("a.txt"), "one\ntwo\nlast\n");
    assert_eq!(server.get("/restorable").is(200)["restorable"][0]["id"], id);
    server.post("/restore", json!({ "id": id })).is(200);
    assert_eq!(world.read("a.txt"), "first\none\ntwo\nlast\n");
}

#[test]
fn a_revert_with_a_conflict_gets_409_and_changes_nothing() {
    let world = World::with_files(&[("a.txt", "one\n")]);
    let server = Server::of(&world);
    edit_under_lock(&world, &server, "alice", "one\nreturn price\n");
    edit_under_lock(&world, &server, "bob", "one\nreturn price + tax\n");
    assert_eq!(server.post("/revert", json!({ "author": "alice" })).is(409)["conflicts"][0]["agent"], "bob");
    assert_eq!(world.read("a.txt"), "one\nreturn price + tax\n");
}

#[test]
fn blame_shows_neither_an_ignored_file_nor_what_a_link_points_to() {
    let world = World::with_files(&[(".gitignore", ".env\n")]);
    let server = Server::of(&world);
    world.write(".env", "hidden\n");
    world.write("../secret", "hidden\n");
    std::os::unix::fs::symlink("../secret", world.repo.join("link")).unwrap();
    for path in [".env", "link"] {
        let response = server.get(&format!("/blame?path={path}"));
        assert!(response.status < 500 && !response.text.contains("hidden"), "{response:?}");
    }
    server.get("/blame?path=missing.txt").fails(404, "not_found");
}
