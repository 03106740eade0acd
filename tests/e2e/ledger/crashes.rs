//! A crash at every step, and other bad luck. The next call leaves the old state or the new.

use crate::support::{Run, World};

const STEPS: [&str; 7] = ["journalled", "drafted", "replaced-0", "replaced-1", "replaced-2", "replaced-3", "recorded"];

fn worked_on() -> World {
    let world = World::guarded(&[("a", "1\n"), ("dir/b", "1\n"), ("gone", "was here\n")]);
    world.sh("alice", "tagout reserve .; echo alice | tee -a a dir/b new; rm gone; tagout release --all").ok();
    world
}

fn state(world: &World) -> String {
    world.git(&["status", "--porcelain", "-uall"])
}

const WORK: &str = " M a\n M dir/b\n D gone\n?? new\n";

fn crash(world: &World, step: &str, args: &[&str]) {
    world.tagout("bob", args).env("TAGOUT_TEST_CRASH", step).run().exits(99);
}

#[test]
fn an_interrupted_revert_or_restore_is_finished_by_the_next_call() {
    let world = worked_on();
    for step in STEPS.map(|step| format!("rewrite-{step}")) {
        crash(&world, &step, &["revert", "alice"]);
        world.human(&["whoami"]).ok();
        assert_eq!(state(&world), "", "{step}");
        crash(&world, &step, &["restore"]);
        world.human(&["whoami"]).ok();
        assert_eq!((state(&world).as_str(), world.blame("dir/b").as_str()), (WORK, "-a"), "{step}");
    }
}

#[test]
fn an_interrupted_merging_restore_is_finished_with_every_lines_credit() {
    for step in STEPS.map(|step| format!("rewrite-{step}")) {
        let world = worked_on();
        world.human(&["revert", "alice"]).ok();
        world.edit("carol", "a", "carol|1");
        world.write("dir/b", "1\nby hand\n");
        crash(&world, &step, &["restore", "undo-1"]);
        world.human(&["restore", "--list"]).ok().never_says("revert of");
        assert_eq!((state(&world).as_str(), world.text("dir/b").as_str()), (WORK, "1|alice|by hand"), "{step}");
        assert_eq!((world.blame("a"), world.blame("dir/b")), ("c-a".into(), "-a-".into()), "{step}");
    }
}

#[test]
fn finishing_leaves_a_file_that_has_changed_since_and_says_so() {
    let world = worked_on();
    crash(&world, "rewrite-replaced-0", &["revert", "alice"]);
    world.write("dir/b", "1\nalice\nby hand\n");
    world.human(&["whoami"]).ok().says("dir/b has changed since");
    assert_eq!((state(&world).as_str(), world.blame("dir/b").as_str()), (" M dir/b\n", "-a-"));
    world.human(&["restore", "undo-1", "--into", "../out"]).ok();
    assert_eq!(world.text("../out/dir/b"), "1|alice");
}

#[test]
fn an_interrupted_commit_is_made_whole_or_not_at_all() {
    for (step, is_made) in [("locked", false), ("planned", false), ("made", true), ("indexed", true)] {
        let world = worked_on();
        world
            .tagout("alice", &["commit", "-m", "work"])
            .env("TAGOUT_TEST_CRASH", format!("commit-{step}"))
            .run()
            .exits(99);
        assert!(world.exists(".git/index.lock"));
        world.human(&["whoami"]).ok();
        assert_eq!(
            (state(&world).as_str(), world.exists(".git/index.lock")),
            (if is_made { "" } else { WORK }, false),
            "{step}"
        );
        world.run("alice", &["commit", "-m", "work"]).ok();
        assert_eq!((state(&world).as_str(), world.git(&["log", "--format=%s"]).as_str()), ("", "work\nbase\n"));
    }
}

#[test]
fn gits_own_index_lock_is_never_removed() {
    let world = worked_on();
    world.tagout("alice", &["commit", "-m", "work"]).env("TAGOUT_TEST_CRASH", "commit-locked").run().exits(99);
    world.sh("human", "rm .git/index.lock; echo gits > .git/index.lock; tagout whoami").ok();
    assert_eq!(world.read(".git/index.lock"), "gits\n");
}

/// A limit on file size fails a write as a full disk does, and needs no privileges.
#[test]
fn running_out_of_room_changes_nothing() {
    let world = worked_on();
    let long: String = "a line that alice deletes\n".repeat(400_000);
    world.write("long", &long);
    world.edit("alice", "long", "short");
    let work = state(&world);
    for blocks in [1, 8000] {
        world.sh("human", &format!("trap '' XFSZ; ulimit -f {blocks}; tagout revert alice")).exits(1).says("hint: ");
        world.human(&["whoami"]).ok();
        assert_eq!((state(&world), world.text("long")), (work.clone(), "short".into()), "{blocks}");
    }
    // A revert that failed stays off even if the ledger has no room to say so.
    let ledger = || rusqlite::Connection::open(world.repo.join(".git/tagout/ledger.db")).unwrap();
    ledger()
        .execute_batch("CREATE TRIGGER full BEFORE DELETE ON rewrites BEGIN SELECT RAISE(FAIL, 'full'); END")
        .unwrap();
    world.sh("human", "trap '' XFSZ; ulimit -f 8000; tagout revert alice").exits(1).says("disk space");
    ledger().execute_batch("DROP TRIGGER full").unwrap();
    world.human(&["whoami"]).ok();
    assert_eq!((state(&world), world.text("long")), (work, "short".into()));
    // One that was interrupted waits for room.
    crash(&world, "rewrite-replaced-0", &["revert", "alice"]);
    world.sh("human", "trap '' XFSZ; ulimit -f 8000; tagout whoami").exits(1).says("disk space");
    world.human(&["whoami"]).ok();
    assert!(world.read("long") == long && state(&world) == "?? long\n");
}

#[test]
fn a_read_only_folder_changes_nothing() {
    let world = worked_on();
    world.sh("human", "chmod 555 dir").ok();
    // Root may write anywhere, until it gives that power up.
    let unprivileged = if rustix::process::geteuid().is_root() { "setpriv --bounding-set=-dac_override" } else { "" };
    world.sh("human", &format!("{unprivileged} tagout revert alice")).exits(1).says("dir/b").says("permissions");
    world.sh("human", "chmod 755 dir; tagout whoami").ok();
    assert_eq!(state(&world), WORK);
}

#[test]
fn a_clock_that_jumps_moves_no_credit() {
    let world = worked_on();
    for (jump, agent) in [(-86_400, "bob"), (400 * 86_400, "carol"), (-400 * 86_400, "dee")] {
        world.advance(jump);
        world.sh(agent, &format!("tagout reserve a; echo {agent} >> a; tagout release a")).ok();
    }
    assert_eq!(world.blame("a"), "-abcd");
    world.human(&["revert", "alice"]).ok();
    assert_eq!((world.text("a").as_str(), state(&world).as_str()), ("1|bob|carol|dee", " M a\n"));
}
