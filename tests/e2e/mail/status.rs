//! `status`, `list_agents` and `watch`.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::{dispute, each, negotiate, text, with_agents};
use crate::support::Run;

#[test]
fn status_shows_tasks_holds_waits_and_threads() {
    let (world, mut ann, mut bob) = dispute("src/*.go");
    ann.call("register_agent", json!({ "task": "split the parser" }));
    world.advance(120);
    negotiate(&mut bob);
    world.run("bob", &["send", "human", "may I drop v1?"]).ok();
    let listed = bob.call("list_agents", json!({}));
    let row = &listed["agents"][0];
    assert_eq!((&row["task"], each(&row["holds"], "pattern")), (&json!("split the parser"), vec!["src/*.go"]));
    assert!(row["idle_seconds"].as_u64().unwrap() >= 120);
    assert_eq!(listed["agents"][1]["waits_for"][0]["on"], json!(["ann"]));
    let by_command = world.run("bob", &["status"]).ok().stdout;
    for line in [
        "1 unread): \"split the parser\"\n  holds src/*.go (lease-1",
        "  waits for src/a.go, held by ann\n",
        "  thread-1: bob asks ann for src/a.go (not seen yet, escalation in ",
        "  bob wrote to you: \"may I drop v1?\"",
    ] {
        assert!(text(&listed).contains(line) && by_command.contains(line), "no {line:?} in {by_command}");
    }
}

#[test]
fn only_the_inbox_marks_the_humans_mail_as_read() {
    let world = with_agents(&[]);
    world.run("ann", &["send", "human", "first"]).ok();
    assert_eq!(world.human(&["status"]).ok().says("ann wrote to you: \"first\"").stderr, "");
    assert_eq!(world.json("ann", &["inbox"])["sent"][0]["delivered"], true);
    world.run("ann", &["send", "human", "second"]).ok();
    world.human(&["whoami"]).says("> second").never_says("first");
    world.human(&["whoami"]).never_says("second");
    assert_eq!(each(&world.json("human", &["status"])["human_mail"], "body"), ["first", "second"]);
    world.human(&["inbox"]).says("> first").says("> second");
    world.human(&["status"]).never_says("unread");
}

#[test]
fn watch_follows_each_change_and_ends_with_its_reader() {
    let world = with_agents(&[]);
    let mut watch = world.tagout("human", &["watch", "--json"]).start();
    let lines = BufReader::new(watch.child().stdout.take().unwrap()).lines();
    let mut frames = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(frames.next().unwrap()["agents"], json!([]));
    world.run("ann", &["reserve", "src/a.go"]).ok();
    assert!(frames.any(|frame| frame["agents"][0]["holds"][0]["pattern"] == "src/a.go"));
    world.run("bob", &["negotiate", "src/a.go"]).ok();
    assert!(frames.any(|frame| frame["threads"][0]["requester"] == "bob"));
    // An expiry sends no signal.
    world.advance(15 * 60);
    assert!(frames.any(|frame| frame["agents"][1]["holds"][0]["pattern"] == "src/a.go"));
    drop(frames);
    world.run("bob", &["leave"]).ok();
    assert_eq!(watch.finish().ok().stderr, "");
}
