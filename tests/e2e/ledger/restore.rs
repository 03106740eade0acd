//! Undoing a revert, and bringing back work that was wiped.

use crate::support::{World, work::one_file};

#[test]
fn it_undoes_the_callers_latest_revert_and_can_be_undone_itself() {
    let world = World::guarded(&[]);
    world.edit("alice", "a", "alice");
    world.edit("bob", "b", "bob");
    world.run("carol", &["revert", "alice"]).ok();
    world.human(&["revert", "bob"]).ok();
    let restored = world.json("carol", &["restore"]);
    assert_eq!((world.blame("a"), world.exists("b")), ("a".into(), false));
    world.run("carol", &["restore"]).exits(1);
    world.human(&["restore", restored["undo_id"].as_str().unwrap()]).ok();
    assert!(!world.exists("a"));
}

#[test]
fn it_refuses_a_held_or_changed_file_and_offers_the_saved_one() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    world.human(&["revert", "alice"]).ok();
    world.run("bob", &["reserve", "f"]).ok();
    world.human(&["restore"]).refused().says("bob holds f");
    world.sh("bob", "echo bob >> f; tagout release f").ok();
    world.human(&["restore"]).refused().says("f changed after undo-1").says("--into");
    world.human(&["restore", "--list"]).ok().says("changed since: f");
    world.human(&["restore", "undo-1", "--into", "../saved"]).ok();
    world.human(&["restore", "undo-1", "--into", "."]).exits(1).says("not empty");
    assert_eq!((world.text("f"), world.text("../saved/f")), ("1|bob".into(), "1|alice".into()));
}

#[test]
fn work_that_git_wiped_is_listed_and_comes_back_with_its_credit() {
    for wipe in ["git reset -q --hard; git clean -qfd", "git checkout -q .; rm new", "git stash -qu; git stash drop -q"]
    {
        let world = one_file("1");
        world.edit("alice", "f", "1|alice");
        world.edit("bob", "new", "bob");
        world.sh("human", wipe).ok();
        let listed = world.json("human", &["restore", "--list"])["restorable"][0].clone();
        assert_eq!((&listed["kind"], &listed["files"]), (&"wipe".into(), &serde_json::json!(["f", "new"])), "{wipe}");
        world.run("alice", &["whoami"]).says("was wiped").says(listed["id"].as_str().unwrap());
        world.run("alice", &["restore", listed["id"].as_str().unwrap()]).ok();
        assert_eq!((world.blame("f"), world.blame("new")), ("-a".into(), "b".into()));
    }
}

#[test]
fn committed_work_and_a_popped_stash_are_not_listed() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    world.sh("human", "git stash -q; tagout status; git stash pop -q").ok();
    world.human(&["restore", "--list"]).ok().says("nothing to restore");
    world.sh("human", "git commit -qam x; git checkout -q HEAD~1").ok();
    world.human(&["restore", "--list"]).ok().never_says("undo-2");
}

#[test]
fn work_that_is_wiped_to_anything_is_listed() {
    for wipe in ["git checkout -q .", "git reset -q --hard; echo hand >> f", "cp ../stale f"] {
        let world = one_file("1");
        world.edit("alice", "f", "1|first");
        world.sh("human", "git add f; sed s/1/hand/ f > ../stale").ok();
        world.edit("alice", "f", "1|first|precious");
        world.sh("human", wipe).ok();
        world.human(&["restore", "--list"]).ok().says("undo-1");
        world.run("alice", &["restore", "undo-1"]).ok().says("was wiped");
        assert_eq!((world.text("f"), world.blame("f")), ("1|first|precious".into(), "-aa".into()), "{wipe}");
    }
}

#[test]
fn rewording_a_line_or_deleting_a_committed_one_is_no_wipe() {
    let world = one_file("1");
    world.edit("alice", "f", "1|old line");
    world.run("alice", &["commit", "-m", "old"]).ok();
    world.edit("alice", "f", "1|old line|let limit = 5;");
    world.write("f", "1\nlet limit = 6;\n");
    world.human(&["restore", "--list"]).ok().says("nothing to restore");
}

#[test]
fn a_file_too_large_to_save_is_never_overwritten() {
    let world = one_file("1");
    world.edit("bob", "f", "1|bob");
    std::fs::File::create(world.repo.join("f")).unwrap().set_len(129 << 20).unwrap();
    world.human(&["restore", "--list"]).ok().says("undo-1");
    world.human(&["restore", "undo-1"]).exits(1).says("128 MiB");
    world.human(&["restore", "undo-1", "--into", "../out"]).ok();
    assert_eq!((world.repo.join("f").metadata().unwrap().len(), world.text("../out/f")), (129 << 20, "1|bob".into()));
}

#[test]
fn gc_keeps_the_credit_for_wiped_and_stashed_work() {
    for (away, back) in [("git checkout -q .", "tagout restore undo-1"), ("git stash -q", "git stash pop -q")] {
        let world = one_file("1");
        world.edit("alice", "f", "1|alice");
        world.sh("human", &format!("{away}; tagout status")).ok();
        world.advance(60);
        world.sh("human", &format!("tagout gc --older-than 0; {back}")).ok();
        assert_eq!(world.blame("f"), "-a", "{away}");
    }
}
