//! Git that is slow, was killed, or has run out of room.

use super::{LINES, in_worktree, pair};
use crate::{
    clients::seat::world,
    support::{Run, World, eventually},
};

const FILES: &[(&str, &str)] = &[("a.txt", LINES), ("b.txt", LINES), (".gitignore", "trees/\n")];

#[test]
fn an_edit_is_denied_while_a_slow_hook_may_have_hidden_its_file() {
    let world = World::with_files(FILES);
    world.write_script(
        ".git/hooks/pre-commit",
        "#!/bin/sh\ntouch ../paused; while [ -e ../paused ]; do sleep 0.05; done\n",
    );
    world.human(&["init", "--client", "claude"]).ok();
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "alpha", "by alice").allowed();
    let commit = world.tagout("alice", &["commit", "-m", "x"]).start();
    eventually("the hook runs", || world.exists("../paused"));
    bob.edit("b.txt", "alpha", "by bob").denied("hooks are still running");
    std::fs::remove_file(world.top.join("paused")).unwrap();
    commit.finish().ok();
    bob.edit("b.txt", "alpha", "by bob").allowed();
}

#[test]
fn an_old_index_lock_with_no_git_running_is_called_stale() {
    let world = world(FILES);
    world.edit("alice", "a.txt", "by alice");
    world.sh("human", "touch -t 202001010000 .git/index.lock").ok();
    world.run("alice", &["commit", "-m", "x"]).refused().says("index.lock is stale").says("`rm ");
}

/// The branch `one` and the main one have each gained a commit.
fn ready_to_land() -> World {
    let world = world(FILES);
    let one = in_worktree(&world, "one");
    one.edit("a.txt", "alpha", "by one").allowed();
    one.output("tagout commit -m one").ok();
    one.end();
    world.write("b.txt", "changed\n");
    world.write("large.txt", "a line of text\n".repeat(400_000));
    world.sh("human", "git add -A; git commit -qm main").ok();
    world
}

#[track_caller]
fn assert_lands(world: &World) {
    assert_eq!(world.git(&["-C", "trees/one", "status", "--porcelain", "--branch"]), "## one\n");
    world.human(&["land", "one"]).ok();
    assert_eq!(world.read("a.txt"), LINES.replace("alpha", "by one"));
}

/// Git 2.34 reports success for a rebase whose files it could not write.
#[test]
fn a_rebase_that_runs_out_of_room_is_taken_back_since_git_2_47() {
    for on_signal in ["", "trap '' XFSZ; "] {
        let world = ready_to_land();
        world.sh("human", &format!("{on_signal}ulimit -f 4000; tagout land one")).refused().says("could not rebase");
        assert_lands(&world);
    }
}

#[test]
fn a_rebase_that_is_killed_as_it_starts_is_taken_back() {
    let world = ready_to_land();
    let git = world.sh("human", "command -v git").stdout;
    let half_started = "mkdir \"$D/rebase-merge\"; touch \"$D/rebase-merge/interactive\" \"$D/index.lock\"; \
        printf chan >b.txt; printf 'a line' >large.txt; kill -9 $PPID";
    let script = format!(
        "#!/bin/sh\nD=../../.git/worktrees/one\ncase \"$*\" in *'rebase --quiet'*) {half_started};; *) exec {} \"$@\";; esac\n",
        git.trim()
    );
    world.write_script("../bin/git", &script);
    world.sh("human", "PATH=\"$PWD/../bin:$PATH\" tagout land one || true; test -e trees/one/large.txt").ok();
    eventually("the landing is taken back", || {
        world.human(&["status"]).ok();
        !world.exists(".git/tagout/landing")
    });
    assert_lands(&world);
}

#[test]
fn a_landing_that_is_killed_while_it_writes_gives_no_advice_that_fails() {
    let world = ready_to_land();
    world.sh("human", "TAGOUT_TEST_CRASH=rewrite-drafted tagout land one || true").ok();
    world.human(&["status"]).ok().says("interrupted landing").never_says("restore");
    assert_eq!(world.read("a.txt"), LINES.replace("alpha", "by one"));
}
