//! Which turn an edit belongs to, and working with one turn.

use serde_json::json;

use super::{push, work, world};
use crate::{clients::seat::Seat, support::World};

/// Each turn's title and files, oldest first.
fn turns(world: &World, agent: &str) -> Vec<String> {
    let listed = world.json("human", &["turns", agent]);
    let shown =
        |turn: &serde_json::Value| format!("{} {}", turn["title"].as_str().unwrap(), turn["files"]).replace('"', "");
    listed["turns"].as_array().unwrap().iter().rev().map(shown).collect()
}

#[test]
fn each_prompt_is_a_turn_with_its_sub_agents_work() {
    let world = world();
    let alice = Seat::named(&world, "claude", "alice");
    alice.prompt("hello");
    alice.prompt("Add a helper");
    alice.edit("a.txt", "one", "one\nhelper").allowed();
    alice.stop();
    alice.prompt("yes, go ahead");
    alice.sh("echo codemod >> a.txt").allowed();
    let child = alice.sub_agent("child");
    child.write("c.txt", "child\n").allowed();
    child.stop();
    alice.stop();
    alice.prompt("Now explain it");
    alice.stop();
    assert_eq!(
        turns(&world, "alice"),
        ["hello []", "Add a helper [a.txt]", "yes, go ahead [a.txt,c.txt]", "Now explain it []"]
    );
    assert_eq!(world.status_of("alice")["task"], "Add a helper");
    world.human(&["blame", "a.txt"]).ok().says("(at 5)").says("alice turn-2: \"Add a helper\" (at 2)");
    world.human(&["diff", "--turn", "turn-2"]).ok().says("+helper").never_says("+codemod");
    world.human(&["diff", "alice", "--last"]).ok().says("+child").never_says("+helper");
    world.human(&["diff", "alice", "--until", "1h"]).ok().never_says("+");

    alice.output("tagout commit --turn turn-2 -m helper").ok();
    assert_eq!(world.committed("HEAD", "a.txt"), "one|helper|two|three");
    let head = world.git(&["rev-parse", "HEAD"]);
    assert_eq!(world.json("human", &["turns"])["turns"][2]["commits"], json!([head.trim()]));
    for _ in 0..2 {
        world.human(&["revert", "alice", "--last"]).ok().says("turn-3");
        assert!(world.text("a.txt") == "one|helper|two|three" && !world.exists("c.txt"));
    }
}

#[test]
fn without_prompts_a_turn_is_a_task_or_else_a_request_for_files() {
    let world = world();
    world.run("w", &["reserve", "a.txt", "c.txt", "--reason", "first"]).ok();
    world.run("w", &["reserve", "b.txt", "--reason", "second"]).ok();
    for path in ["a.txt", "b.txt"] {
        world.append(path, "reserved");
    }
    world.write("c.txt", "new\n");
    // The reservation outlasts both tasks, and no scan comes between an edit and the next boundary.
    for name in ["one", "two"] {
        push(&world, &[name]);
        let token = world.json("w", &["task", "claim"])["lease_token"].as_str().unwrap().to_owned();
        world.append("a.txt", &format!("for {name}"));
        world.run("w", &["task", "complete", &token]).ok();
    }
    assert_eq!(turns(&world, "w"), ["first [a.txt,c.txt]", "second [b.txt]", "one [a.txt]", "two [a.txt]"]);
    world.run("w", &["commit", "--last", "-m", "two"]).ok();
    assert_eq!(world.git(&["log", "-1", "--format=%(trailers)"]).trim(), "Agent: w\nTask: task-2");
    world.run("w", &["release", "--all"]).ok();
    world.human(&["revert", "--turn", "task-1"]).ok();
    assert_eq!(world.text("a.txt"), "one|two|three|reserved|for two");
}

#[test]
fn a_turn_that_is_not_there_or_is_anothers_is_refused() {
    let world = world();
    push(&world, &["one"]);
    work(&world, "w", "a.txt", "by w");
    world.edit("v", "b.txt", "by v\n");
    world.human(&["revert", "v", "--turn", "task-1"]).exits(1).says("the work of w");
    world.human(&["revert", "w", "--turn", "turn-9"]).exits(1).says("no turn-9");
    world.human(&["revert", "w", "--turn", "7"]).exits(2).says("turn-7");
    world.human(&["revert", "boss", "--last"]).exits(1).says("no turn that changed anything");
    world.human(&["diff", "--last"]).exits(1).says("whose");
    assert_eq!(world.text("a.txt"), "one|two|three|by w");
}

#[test]
fn turns_are_listed_reverted_and_committed_over_mcp() {
    let world = world();
    let mut w = world.mcp("w");
    for (path, reason) in [("a.txt", "first"), ("b.txt", "second")] {
        w.call("reserve_files", json!({ "patterns": [path], "reason": reason }));
        world.append(path, reason);
        w.call("release_all", json!({}));
    }
    let turns = w.call("list_contributions", json!({}))["contributions"][0]["turns"].clone();
    assert_eq!(
        w.call("commit_my_changes", json!({ "message": "m", "turn": turns[1]["id"] }))["files"][0]["path"],
        "a.txt"
    );
    assert_eq!(w.call("revert_agent", json!({ "author": "w", "turn": "last" }))["turns"], json!([turns[0]["id"]]));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}
