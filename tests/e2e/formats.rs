//! What a release stored opens whole in every later one. `fixtures/stores/` has each format.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::support::World;

/// The repository of a fixture, with the clock at the time when it was made.
pub fn unpacked(format: u32, name: &str) -> World {
    let world = World::bare_start(&[]).on_sqlite();
    let archive = format!("{}/fixtures/stores/{format}/{name}.tar.gz", env!("CARGO_MANIFEST_DIR"));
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
    world.human(&["turns", "alice"]).ok().says("first work").says("kept.txt");
    world.human(&["diff", "bob", "--last"]).ok().says("+bob");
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

/// Rebuilding a weave runs each stored revert through the undo algorithm again, so that algorithm is
/// part of the format. The expected values are those of the version that made the fixture, with
/// `fixtures/stores/make-reverts`. If they change, so does the credit in users' ledgers.
#[test]
fn reverts_are_rebuilt_as_they_were_made() {
    for format in [1, 2] {
        assert_reverts_are_rebuilt(&unpacked(format, "reverts"));
    }
}

#[test]
fn format_2_edits_of_code_keep_the_lines_that_they_had() {
    let world = unpacked(2, "code");
    let stored: serde_json::Value = serde_json::from_str(&world.read(".git/blame")).unwrap();
    assert_eq!(world.json("human", &["blame", "code.go"])["hunks"], stored["hunks"]);
}

fn assert_reverts_are_rebuilt(world: &World) {
    let ledger = rusqlite::Connection::open(world.repo.join(".git/tagout/ledger.db")).unwrap();
    let cached: i64 = ledger.query_row("SELECT COUNT(*) FROM weaves", [], |row| row.get(0)).unwrap();
    assert_eq!(cached, 0, "a cached weave would hide the rebuild");
    drop(ledger);
    let state = |path: &str| format!("{}: {}", world.blame(path), world.text(path));

    assert_eq!(
        state("abort.txt"),
        "fg--d-e-: fay|if ready:|    start()|    x = 1|    dee()|    middle()|    y = 3|    end()"
    );
    assert_eq!(state("old-name.txt"), "f--e: fay|a file that is renamed|and then comes back|eve");
    assert_eq!(
        state("partial2.txt"),
        "f-d-e-e-e-bbeb: fay|top|dee|one|eve|two|return a + b|three|z = 3|bottom|fn f() {|    work();|    nested();|}"
    );
    assert_eq!(state("force.txt"), "f-d-e-d-e-: fay|top|dee|one|eve|two|return dee|three|z = 3|bottom");

    // `y = 2` and `z = 2` were reverted and stay out. Bob's `return a` was left, and comes back.
    world.human(&["revert", "eve"]).ok();
    assert_eq!(
        state("abort.txt"),
        "fg--d---: fay|if ready:|    start()|    x = 1|    dee()|    middle()|    y = 1|    end()"
    );
    assert_eq!(state("old-name.txt"), "f--: fay|a file that is renamed|and then comes back");
    assert_eq!(
        state("partial2.txt"),
        "f-d--b---bbb: fay|top|dee|one|two|return a|three|z = 1|bottom|fn f() {|    work();|}"
    );
    assert_eq!(state("force.txt"), "f-d--d---: fay|top|dee|one|two|return dee|three|z = 1|bottom");

    for agent in ["bob", "dee", "gus"] {
        world.human(&["revert", agent]).ok();
    }
    assert_eq!(state("abort.txt"), "f-----: fay|start()|x = 1|middle()|y = 1|end()");
    assert_eq!(state("partial2.txt"), "f------: fay|top|one|two|three|z = 1|bottom");
    assert_eq!(state("force.txt"), "f------: fay|top|one|two|three|z = 1|bottom");
}

/// `fixtures/stores/make-wipes` had the released version save these.
#[test]
fn what_format_1_saved_merges_with_later_edits() {
    let world = unpacked(1, "wipes");
    for path in ["reset.txt", "stale.txt", "reverted.txt"] {
        world.edit("bob", path, &format!("bob|{}", world.text(path)));
    }
    for id in ["undo-1", "undo-2", "undo-3"] {
        world.human(&["restore", id]).ok();
    }
    let state = |path: &str| format!("{}: {}", world.blame(path), world.text(path));
    assert_eq!(state("reset.txt"), "b-a-: bob|one|alice|three");
    assert_eq!(state("stale.txt"), "b-a--: bob|one|alice|three|by hand");
    assert_eq!(state("reverted.txt"), "b-c-: bob|one|carol|three");
}
