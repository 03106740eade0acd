//! Committing another agent's uncommitted lines, reserved or not.

use crate::support::{World, work::one_file};

#[test]
fn a_live_agents_staged_file_stops_a_plain_commit_and_stays_staged() {
    let world = World::guarded(&[("a", "1\n"), ("b", "1\n")]);
    world.sh("alice", "tagout reserve a; echo alice >> a; git add a; tagout release --all").ok();
    world.edit("bob", "b", "1|bob");
    for flag in ["", "--no-verify"] {
        world
            .sh("bob", &format!("git add b; git commit {flag} -m x"))
            .exits(1)
            .says("a: it has uncommitted lines of alice")
            .says("tagout commit");
    }
    world.run("bob", &["commit", "-m", "only b"]).ok();
    assert_eq!(world.git(&["show", "--format=", "--name-only"]), "b\n");
    assert_eq!(world.git(&["status", "--porcelain"]), "M  a\n");
}

#[test]
fn a_deletion_is_an_agents_work_too() {
    let world = one_file("one|two|three");
    world.edit("alice", "f", "one|three");
    world.sh("bob", "git commit -am x").exits(1).says("uncommitted lines of alice");
    world.sh("alice", "git commit -am x").ok().never_says("tagout");
}

#[test]
fn staging_only_ones_own_lines_passes() {
    let world = one_file("a|b|c");
    world.edit("bob", "f", "a|b|c|bob");
    world.git(&["add", "f"]);
    world.edit("alice", "f", "alice|a|b|c|bob");
    world.sh("bob", "git commit -m mine").ok().never_says("tagout");
}

#[test]
fn an_ended_agents_lines_and_hand_edits_pass_with_a_word() {
    let world = one_file("a|b|c");
    world.edit("alice", "f", "alice|a|b|c");
    world.advance(24 * 3600);
    world.write("f", "alice\na\nb\nc\nby hand\n");
    world.sh("bob", "git commit -am x").ok().says("alice, who has ended").says("hand edits");
}

#[test]
fn the_human_commits_anyones_lines() {
    let world = one_file("a");
    world.edit("alice", "f", "a|alice");
    world.sh("human", "git commit -am x").ok().never_says("tagout");
}
