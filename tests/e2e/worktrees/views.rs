//! Every view covers all worktrees.

use serde_json::json;

use super::{committed, seat, world};

#[test]
fn work_in_another_worktree_is_seen_and_placed() {
    let world = world();
    let alice = committed(&world, "alice", "1");
    alice.write("new.txt", "not committed\n").allowed();
    alice.stop();
    let status = world.json("human", &["status"]);
    let there = &status["worktrees"][1];
    assert_eq!(
        [&there["branch"], &there["agents"], &there["unmerged_commits"]],
        [&json!("by-alice"), &json!(["alice"]), &json!(1)]
    );
    assert_eq!(
        (&world.status_of("alice")["branch"], &world.status_of("alice")["uncommitted"]["added"]),
        (&json!("by-alice"), &json!(1))
    );
    world.human(&["diff", "alice"]).ok().says("+1 by alice").says("+not committed").says("by-alice");
    world.human(&["contributions"]).ok().says("new.txt: 1 line now").says("on by-alice");
    world.human(&["turns"]).ok().says("on by-alice");
    world.human(&["check", "*.txt"]).ok().says("by-alice").says("a.txt, new.txt");
    let bob = seat(&world, "bob");
    bob.start().tells("alice is at work in the worktree by-alice").tells("tagout land");

    let advice = format!("tagout -C {} revert alice --turn turn-1", alice.cwd.display());
    world.human(&["revert", "alice", "--last"]).ok().says(&advice);
    assert!(world.exists("../alice/new.txt"));
    world.sh("human", &advice).ok();
    assert!(!world.exists("../alice/new.txt"));
}

#[test]
fn a_removed_worktrees_agents_end() {
    let world = world();
    let _alice = committed(&world, "alice", "1");
    world.sh("carl", "cd ../alice; tagout reserve u.py").ok();
    world.git(&["worktree", "remove", "../alice"]);
    assert_eq!(world.json("human", &["status"])["agents"], json!([]));
    world.run("bob", &["reserve", "u.py"]).ok();
}

#[test]
fn a_rename_here_wipes_nothing_that_is_only_in_another_worktree() {
    let world = world();
    let _alice = committed(&world, "alice", "1");
    world
        .sh("human", "git mv a.txt z.txt; echo more >> z.txt; tagout blame z.txt; tagout restore --list")
        .ok()
        .says("nothing to restore")
        .never_says("alice");
}
