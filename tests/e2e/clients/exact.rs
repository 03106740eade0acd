//! What `commit` and `revert` write is exact, also after git has moved, stashed or brought back a line.

use super::seat::{Seat, authors, world};
use crate::support::World;

const FILES: &[(&str, &str)] = &[("a.txt", "alpha\nbravo\ncharlie\ndelta\n"), ("b.txt", "one\ntwo\n")];

fn pair(world: &World) -> [Seat<'_>; 2] {
    ["alice", "bob"].map(|name| Seat::named(world, "claude", name))
}

#[track_caller]
fn commits(seat: &Seat) {
    seat.sh("tagout commit -m work").allowed();
}

#[track_caller]
fn assert_all_committed(world: &World) {
    assert_eq!(world.git(&["status", "--short"]), "");
    assert_calm(world);
}

#[track_caller]
fn assert_calm(world: &World) {
    assert_eq!(world.json("human", &["status"])["attention"], serde_json::json!([]));
}

#[test]
fn the_commit_of_a_revert_brings_back_no_older_version_of_the_line() {
    let world = world(FILES);
    let [alice, bob] = pair(&world);
    for (seat, old, new) in [(&bob, "bravo", "second wording"), (&alice, "second wording", "third attempt")] {
        seat.edit("a.txt", old, new).allowed();
        commits(seat);
        seat.stop();
    }
    world.sh("human", "tagout revert alice; tagout commit -m undo").ok();
    assert_eq!(world.committed("HEAD", "a.txt"), "alpha|second wording|charlie|delta");
    assert_all_committed(&world);
}

#[test]
fn a_line_that_a_revert_brings_back_is_the_reverters_to_commit_if_it_was_ever_committed() {
    for merge in ["git merge -q topic", "git merge -q --squash topic; git commit -qm squash --allow-empty"] {
        let world = world(FILES);
        let [alice, bob] = pair(&world);
        world.git(&["switch", "-qc", "topic"]);
        alice.edit("a.txt", "bravo", "bravo\na line of alice's").allowed();
        commits(&alice);
        alice.stop();
        bob.edit("a.txt", "a line of alice's\n", "").allowed();
        commits(&bob);
        bob.stop();
        world.sh("human", &format!("git switch -q main; {merge}; tagout revert bob; tagout commit -m undo")).ok();
        assert_eq!(authors(&world, "a.txt"), "- - alice - -");
        assert_all_committed(&world);
    }
}

#[test]
fn git_revert_may_bring_back_a_live_agents_committed_line() {
    let world = world(FILES);
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "delta", "limit = 5").allowed();
    commits(&alice);
    alice.stop();
    bob.edit("a.txt", "limit = 5", "no bound at all").allowed();
    commits(&bob);
    bob.sh("git revert --no-edit HEAD").silent();
    assert_all_committed(&world);
}

#[test]
fn a_deletion_that_the_person_makes_again_is_the_persons() {
    let takebacks = [
        "TAGOUT_AGENT=alice tagout commit -m work a.txt; git revert --no-edit HEAD; tagout status",
        "tagout revert alice; tagout revert bob; tagout restore",
    ];
    for takeback in takebacks {
        let world = world(FILES);
        let [alice, bob] = pair(&world);
        bob.edit("a.txt", "delta", "a line of bob's").allowed();
        commits(&bob);
        bob.stop();
        alice.edit("a.txt", "bravo\n", "").allowed();
        alice.stop();
        world.sh("human", takeback).ok();
        world.replace("a.txt", "bravo\n", "");
        assert_eq!(world.status_of("alice")["uncommitted"]["files"], 0, "{takeback}");
        world.human(&["commit", "-m", "again"]).ok();
        assert_all_committed(&world);
    }
}

#[test]
fn a_rename_stays_its_agents() {
    let interruptions = [
        "git stash -qu; tagout status; git stash pop -q",
        "git stash -qu; tagout status; git stash pop -q; tagout gc --older-than 0s",
        "tagout revert alice; tagout restore",
        "tagout revert alice; echo more >>a.txt; tagout commit -m more; tagout restore",
    ];
    for interruption in interruptions {
        let world = world(FILES);
        let [alice, _] = pair(&world);
        alice.sh("mv a.txt c.txt").allowed();
        alice.stop();
        world.sh("human", interruption).ok();
        commits(&alice);
        assert_eq!(world.git(&["ls-files"]), "b.txt\nc.txt\n", "{interruption}");
        assert_all_committed(&world);
    }
}

#[test]
fn a_stash_of_a_rename_is_no_loss_though_no_scan_ever_saw_the_committed_file() {
    let world = world(FILES);
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "alpha", "a line of alice's").allowed();
    bob.edit("a.txt", "delta", "a line of bob's").allowed();
    commits(&bob);
    bob.stop();
    alice.sh("mv a.txt c.txt").allowed();
    world.sh("human", "git stash -qu; tagout status; git stash pop -q").ok();
    commits(&alice);
    assert_all_committed(&world);
}

#[test]
fn a_deletion_is_its_makers_whatever_names_the_file_has_had() {
    let stories =
        ["git revert --no-edit HEAD", "git reset -q --soft HEAD^; git stash -q; tagout status; git stash pop -q"];
    for (story, name) in stories.into_iter().zip(["a.txt", "c.txt"]) {
        let world = world(FILES);
        let [alice, bob] = pair(&world);
        alice.sh("mv a.txt c.txt").allowed();
        commits(&alice);
        alice.stop();
        world.sh("human", story).ok();
        let deleter = if name == "a.txt" { &bob } else { &alice };
        deleter.sh(&format!("git rm -qf {name}")).allowed();
        world.sh("human", "git stash -q; tagout status; git stash pop -q").ok();
        commits(deleter);
        assert_eq!(world.git(&["ls-files"]), "b.txt\n", "{story}");
        assert_all_committed(&world);
    }
}

#[test]
fn a_stash_loses_nothing_though_it_has_a_hand_edit_that_no_scan_saw() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "bravo", "a line of alice's").allowed();
    world.replace("a.txt", "alice's\n", "alice's\ntyped by hand\n");
    world.sh("human", "git stash -q; tagout status").ok().never_says("wiped");
    assert!(alice.news().contains("stash"));
    world.git(&["stash", "pop", "-q"]);
    assert_eq!(authors(&world, "a.txt"), "- alice - - -");
    assert_calm(&world);
}

#[test]
fn a_sub_agents_script_may_replace_a_line_of_its_parents_that_it_quotes() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "bravo", "the first attempt at it").allowed();
    let helper = alice.sub_agent("helper");
    helper.start().allowed();
    helper.sh(&super::seat::script("a.txt", "the first attempt at it\n", "something else entirely\n")).silent();
    alice.edit("a.txt", "delta", "another line of alice's").allowed();
    helper.sh("python3 -c \"open('a.txt', 'w').write('all of its text is new')\"").tells("wiped");
}

#[test]
fn a_parent_may_delete_what_its_stopped_sub_agent_wrote() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    let helper = alice.sub_agent("helper");
    helper.start().allowed();
    helper.edit("a.txt", "bravo", "a line of the helper's").allowed();
    helper.stop();
    assert!(!alice.sh("rm a.txt").allowed().context.contains("wiped"));
    assert_calm(&world);
}

#[test]
fn a_commit_that_would_not_parse_is_refused_and_says_whose_lines_it_needs() {
    let world = world(&[("a.json", "{\n  \"first\": 1\n}\n")]);
    let [alice, bob] = pair(&world);
    alice.edit("a.json", "1\n", "1,\n  \"second\": 2\n").allowed();
    alice.stop();
    world.replace("a.json", "2\n", "2,\n");
    bob.edit("a.json", "}", "  \"third\": 3\n}").allowed();
    bob.output("tagout commit -m third").refused().says("(syntax) at a.json").says("--with alice");
    assert_eq!(world.git(&["log", "--format=%s"]), "base\n");
    bob.output("tagout commit -m all --with alice --with human").ok();
    assert_all_committed(&world);
}

/// The client says how long the tool ran, and not how long its second hook took to start.
#[test]
fn an_edit_is_its_agents_however_late_its_second_hook_comes() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    let mut call = alice.editing("a.txt", "bravo\n", "");
    call[1]["duration_ms"] = 1.into();
    alice
        .begin(call)
        .finish(|| {
            world.replace("a.txt", "bravo\n", "");
            std::thread::sleep(std::time::Duration::from_millis(1500));
        })
        .silent();
    let work = world.status_of("alice")["uncommitted"].clone();
    assert_eq!(work, serde_json::json!({ "files": 1, "added": 0, "removed": 1 }));
}

#[test]
fn an_older_turn_is_not_reverted_in_place_of_a_last_one_that_gc_has_dropped() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    for (path, old) in [("a.txt", "bravo"), ("b.txt", "two")] {
        alice.prompt(&format!("Change {path}")).allowed();
        alice.edit(path, old, "a line of alice's").allowed();
        alice.stop();
    }
    world.sh("human", "git commit -qm second b.txt; tagout gc --older-than 0s").ok();
    world.human(&["revert", "alice", "--last"]).says("gc has dropped").says("--turn");
    assert_eq!(authors(&world, "a.txt"), "- alice - -");
}

#[test]
fn a_visit_to_an_older_commit_beside_a_stash_wipes_nothing() {
    for older in ["git mv a.txt old.txt", "git rm -q a.txt"] {
        let world = world(FILES);
        let [alice, _] = pair(&world);
        world.sh("human", &format!("git switch -qc older; {older}; git commit -qm older; git switch -q main")).ok();
        alice.edit("a.txt", "bravo", "a line of alice's").allowed();
        alice.stop();
        world.sh("human", "git stash -q; git switch -q older; tagout status; git switch -q -; git stash pop -q").ok();
        assert_calm(&world);
        assert_eq!(authors(&world, "a.txt"), "- alice - -", "{older}");
    }
}

#[test]
fn a_deletion_stays_its_agents_when_the_file_comes_to_read_as_it_once_did() {
    let world = world(FILES);
    let [alice, bob] = pair(&world);
    world.write("b.txt", "one\ntwo\nnot yet committed\n");
    alice.edit("b.txt", "one", "one\nfirst of alice's").allowed();
    alice.edit("b.txt", "two", "two\nsecond of alice's").allowed();
    commits(&alice);
    alice.stop();
    bob.edit("b.txt", "first of alice's\n", "").allowed();
    world.replace("b.txt", "second of alice's\n", "");
    commits(&bob);
    assert_eq!(world.committed("HEAD", "b.txt"), "one|two|second of alice's");
}

#[test]
fn a_switch_to_an_older_name_of_a_deleted_file_wipes_nothing() {
    let world = world(FILES);
    let [alice, bob] = pair(&world);
    world.git(&["switch", "-qc", "topic"]);
    alice.edit("a.txt", "bravo", "bravo\nby alice").allowed();
    alice.sh("mv a.txt c.txt").allowed();
    commits(&alice);
    alice.stop();
    bob.sh("rm c.txt").allowed();
    world.sh("human", "git stash -q; tagout status; git stash pop -q; tagout status").ok();
    world.sh("human", "git stash -q; git switch -q main; tagout status; git switch -q -; git stash pop -q").ok();
    commits(&bob);
    assert_all_committed(&world);
    world.git(&["switch", "-q", "main"]);
    assert_calm(&world);
}
