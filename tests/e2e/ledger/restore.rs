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
fn it_refuses_a_reserved_file_and_merges_with_a_changed_one() {
    let world = one_file("1|old|2");
    world.edit("alice", "f", "1|alice|2");
    world.human(&["revert", "alice"]).ok();
    world.run("bob", &["reserve", "f"]).ok();
    world.human(&["restore"]).refused().says("bob holds f");
    world.sh("bob", "echo bob >> f; tagout release f").ok();
    world.human(&["restore", "--list"]).ok().says("changed since: f");
    world.human(&["restore", "undo-1", "--into", "../saved"]).ok();
    world.human(&["restore", "undo-1", "--into", "."]).exits(1).says("not empty");
    world.human(&["restore", "--dry-run"]).ok().says("-old\n+alice");
    assert_eq!((world.text("f"), world.text("../saved/f")), ("1|old|2|bob".into(), "1|alice|2".into()));

    let restored = world.json("carol", &["restore", "undo-1"]);
    assert_eq!((world.text("f"), world.blame("f")), ("1|alice|2|bob".into(), "-a-b".into()));
    world.human(&["restore", "undo-1"]).ok().says("Nothing to restore");
    world.edit("bob", "f", "first|1|alice|2|bob");
    world.human(&["restore", restored["undo_id"].as_str().unwrap()]).ok();
    assert_eq!((world.text("f"), world.blame("f")), ("first|1|old|2|bob".into(), "b---b".into()));
    world.human(&["restore", "undo-1"]).ok();
    world.run("alice", &["commit", "-m", "alice"]).ok();
    world.human(&["revert", "alice"]).ok();
    assert_eq!((world.committed("HEAD", "f"), world.text("f")), ("1|alice|2".into(), "first|1|old|2|bob".into()));
}

#[test]
fn it_takes_paths_and_leaves_the_rest_for_later() {
    let world = World::guarded(&[]);
    world.edit("alice", "a", "one");
    world.edit("alice", "dir/b", "two");
    world.human(&["revert", "alice"]).ok();
    world.human(&["restore", "undo-1", "typo"]).exits(1).says("It has a, dir/b");
    world.human(&["restore", "undo-one"]).exits(1);
    world.human(&["restore", "dir"]).ok();
    assert_eq!((world.exists("a"), world.blame("dir/b")), (false, "a".into()));
    assert_eq!(world.json("human", &["restore", "--list"])["restorable"][1]["files"], serde_json::json!(["a"]));
    world.human(&["restore"]).ok();
    assert_eq!(world.blame("a"), "a");
    world.human(&["restore"]).exits(1).says("no revert to undo");
}

#[test]
fn a_conflict_changes_nothing_and_forcing_names_whose_lines_go() {
    let world = World::guarded(&[("f", "1\nx = 1\n2\n"), ("g", "1\n")]);
    world.edit("alice", "f", "1|x = 2|2");
    world.edit("alice", "g", "1|alice");
    world.human(&["revert", "alice"]).ok();
    world.edit("bob", "f", "1|x = 3|2");
    world.human(&["restore"]).refused().says("Conflict (rewritten) at f:2\n  saved: x = 2\n  bob: x = 3");
    assert_eq!(world.json("human", &["restore", "--dry-run", "--force"])["overwritten"], serde_json::json!(["bob"]));
    assert_eq!((world.text("f"), world.text("g")), ("1|x = 3|2".into(), "1".into()));
    world.human(&["restore", "--force"]).ok().says("removes lines of bob");
    assert_eq!((world.blame("f"), world.blame("g")), ("-a-".into(), "-a".into()));
    world.run("bob", &["restore", "undo-2", "f"]).ok().says("removed lines of yours");
    assert_eq!(world.blame("f"), "-b-");
}

#[test]
fn it_follows_renames() {
    const TEXT: &str = "first line|second line|third line";
    let world = one_file(TEXT);
    world.sh("alice", "tagout reserve .; mv f g; echo alice >> g; tagout release --all").ok();
    world.human(&["revert", "alice"]).ok();
    world.edit("bob", "f", &format!("bob|{TEXT}"));
    world.human(&["restore"]).ok();
    assert_eq!((world.exists("f"), world.blame("g")), (false, "b---a".into()));

    world.sh("human", "sed -i.old /alice/d g; rm g.old; tagout status; mv g h; tagout restore undo-3").ok();
    assert_eq!((world.exists("g"), world.blame("h")), (false, "b---a".into()));
}

#[test]
fn a_removed_worktrees_work_is_listed_and_merges_into_any_other() {
    for removal in ["git worktree remove --force ../side", "rm -rf ../side"] {
        let world = World::guarded(&[("f", "1\n2\n"), ("done", "1\n")]);
        world.git(&["worktree", "add", "-q", "../side"]);
        let work = "cd ../side; tagout reserve .; echo alice | tee -a f done new; tagout release --all; git commit -qm done done";
        world.sh("alice", work).ok();
        world.edit("bob", "f", "bob|1|2");
        world
            .sh("human", "git worktree move ../side ../moved; tagout status; git worktree move ../moved ../side")
            .ok()
            .never_says("undo-");
        world.sh("human", removal).ok();
        let listed = world.human(&["restore", "--list", "--json"]).ok().json();
        assert_eq!(listed["restorable"][0]["files"], serde_json::json!(["f", "new"]), "{listed}");
        assert!(listed["notices"][0]["body"].as_str().unwrap().contains("worktree that was removed"), "{listed}");
        world.human(&["restore", "undo-1"]).ok();
        assert_eq!((world.blame("f"), world.blame("new"), world.text("done")), ("b--a".into(), "a".into(), "1".into()));
    }
}

#[test]
fn a_deleted_files_permissions_return() {
    let world = World::guarded(&[("secret", "key\n")]);
    world.sh("human", "chmod 600 secret").ok();
    world.sh("alice", "tagout record --before secret; rm secret; tagout record secret").ok();
    world.sh("human", "tagout revert alice; ls -l secret").ok().says("-rw-------");
    world
        .sh("human", "tagout restore; tagout restore undo-2 --into ../out; ls -l ../out/secret")
        .ok()
        .says("-rw-------");
}

#[test]
fn a_file_and_a_folder_can_take_each_others_place() {
    let world = World::guarded(&[("f", "was a file\n"), ("d/inner", "was in a folder\n")]);
    world.sh("alice", "tagout reserve .; rm -r f d; mkdir f; echo one > f/x; echo two > d; tagout release --all").ok();
    world.write("f/by-hand", "mine\n");
    world.human(&["revert", "alice"]).refused().says("path_taken");
    world.sh("human", "rm f/by-hand; tagout revert alice").ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world.human(&["restore"]).ok();
    assert_eq!((world.blame("f/x"), world.blame("d")), ("a".into(), "a".into()));
}

#[test]
fn a_missing_ledger_is_an_error_until_it_is_repaired() {
    for removal in ["ledger.db", "ledger.*"] {
        let world = one_file("1");
        world.edit("alice", "f", "1|alice");
        world.sh("human", &format!("rm .git/tagout/{removal}")).ok();
        world.human(&["revert", "alice"]).exits(1).says("is missing").says("doctor --repair");
        assert_ne!(world.human(&["doctor"]).says("is missing").code, 0);
        world.human(&["doctor", "--repair"]).ok();
        assert_eq!(world.blame("f"), "--");
    }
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
        world
            .run("alice", &["whoami"])
            .says("was wiped by the user")
            .never_says("restore")
            .says(listed["id"].as_str().unwrap());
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
    for (wipe, text, blame) in [
        ("git checkout -q .", "1|first|precious", "-aa"),
        ("git reset -q --hard; echo hand >> f", "1|first|precious|hand", "-aa-"),
        ("cp ../stale f", "hand|first|precious", "-aa"),
    ] {
        let world = one_file("1");
        world.edit("alice", "f", "1|first");
        world.sh("human", "git add f; sed s/1/hand/ f > ../stale").ok();
        world.edit("alice", "f", "1|first|precious");
        world.sh("human", wipe).ok();
        world.human(&["restore", "--list"]).ok().says("undo-1");
        world.run("alice", &["restore", "undo-1"]).ok();
        assert_eq!((world.text("f").as_str(), world.blame("f").as_str()), (text, blame), "{wipe}");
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
    world.human(&["restore", "undo-1"]).refused().says("it has changed since");
    world.human(&["restore", "undo-1", "--force"]).exits(1).says("128 MiB");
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

#[test]
fn a_merge_that_would_not_parse_is_a_conflict() {
    let world = World::guarded(&[("c.toml", "[deps]\n")]);
    world.edit("alice", "c.toml", "[deps]|serde = '1'");
    world.human(&["revert", "alice"]).ok();
    world.edit("bob", "c.toml", "[deps]|serde = { path = '..' }");
    world.human(&["restore"]).refused().says("Conflict (syntax)");
}

#[test]
fn undoing_a_restore_tells_the_author_and_lists_the_loss_again() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    world.sh("human", "git checkout -q f; tagout status; tagout restore undo-1; tagout restore undo-2").ok();
    world.run("alice", &["restore", "--list"]).says("removed lines of yours").says("work of alice was wiped");
}

#[test]
fn a_removed_worktrees_renames_and_deletions_outlast_gc_and_come_back() {
    let world = World::guarded(&[("old", "first line\nsecond line\nthird line\n"), ("gone", "1\n")]);
    world.git(&["worktree", "add", "-q", "../side"]);
    world
        .sh("carol", "cd ../side; tagout reserve .; mv old new; echo carol >> new; rm gone; tagout release --all")
        .ok();
    world.advance(60);
    world
        .sh("human", "rm -rf ../side; tagout gc --older-than 0; tagout restore --list")
        .ok()
        .says("work of carol went");
    world.human(&["restore", "undo-1"]).ok();
    assert_eq!((world.exists("old"), world.exists("gone"), world.blame("new")), (false, false, "---c".into()));
}

#[test]
fn an_alarm_is_withdrawn_after_a_crash_in_its_restore_and_for_a_worktree_that_was_only_moved() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    world
        .sh("human", "git checkout -q f; tagout status; TAGOUT_TEST_CRASH=rewrite-replaced-0 tagout restore undo-1")
        .exits(99);
    world.run("alice", &["whoami"]).never_says("wiped");
    world.sh("bob", "git worktree add -q ../side; cd ../side; tagout reserve f; echo bob >> f; tagout release f").ok();
    world.sh("human", "mv ../side ../moved; tagout status; git worktree repair ../moved").ok();
    world.run("bob", &["restore", "--list"]).never_says("removed");
}
