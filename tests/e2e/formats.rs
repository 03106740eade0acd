//! What a release stored opens whole in every later one. `fixtures/stores/` has each format.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::support::World;

/// The repository of a fixture, with the clock at the time when it was made.
pub fn unpacked(format: u32, store: &str) -> World {
    let world = World::bare_start(&[]).on_sqlite();
    let archive = format!("{}/fixtures/stores/{format}/{store}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    world.sh("human", &format!("rm -r .git; tar --no-same-owner -xzf '{archive}'")).ok();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
    world.advance(world.read(".git/made-at").trim().parse::<i64>().unwrap() - now);
    world
}

/// All that `fixtures/stores/make` stored is there, and still works.
pub fn assert_whole(world: &World) {
    world.run("dee", &["check", "src/a.rs"]).refused().says("alice").says("the parser");
    world.run("dee", &["check", "src/free.rs"]).ok();
    world.run("dee", &["lock", "deploy"]).refused().says("a release");
    world.run("bob", &["inbox"]).ok().says("a message");
    let thread = world.json("human", &["status"])["threads"][0].clone();
    assert_eq!((&thread["requester"], &thread["reason"]), (&"dee".into(), &"a fix".into()));
    world.run("alice", &["respond", thread["thread_id"].as_str().unwrap(), "release"]).ok();
    assert_eq!(world.held_by("dee"), ["src/a.rs"]);
    world.human(&["note", "get", "plan"]).ok().says("a note");
    world.human(&["counter", "increment", "builds"]).ok().says("8");
    world.human(&["event", "wait", "ready", "--wait", "0"]).ok();
    world.human(&["task", "list"]).ok().says("a result");
    world.run("dee", &["task", "claim"]).ok().says("an input");
    world.human(&["log"]).ok().says("reverted carol");

    assert_eq!(world.blame("kept.txt"), "-a-b");
    world.human(&["contributions", "alice"]).ok().says("first work");
    world.human(&["restore", "undo-1"]).ok();
    assert_eq!((world.text("reverted.txt").as_str(), world.blame("reverted.txt").as_str()), ("base|carol", "-c"));
    world.human(&["revert", "alice"]).ok();
    assert_eq!((world.text("kept.txt").as_str(), world.text("old-name.txt").as_str()), ("one|two|three|bob", "base"));
    assert!(!world.exists("binary") && !world.exists("new-name.txt"));
    world.sh("dee", "git commit -qam sweep").exits(1).says("bob");
    world.human(&["uninstall"]).ok();
    assert!(!world.exists(".git/hooks/pre-commit"));
}

#[test]
fn format_1_opens_whole() {
    assert_whole(&unpacked(1, "sqlite"));
}

#[test]
fn format_2_opens_whole() {
    assert_whole(&unpacked(2, "sqlite"));
}
