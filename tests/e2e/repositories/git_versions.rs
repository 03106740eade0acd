//! What only one version of git can show. `scripts/steps/23-git-versions` also runs the other tests on two of them.

use super::{FILES, pair, put_on_path};
use crate::support::{Run, World, eventually, work::tool_folder};

#[test]
#[ignore = "needs git 2.30"]
fn a_git_that_is_too_old_is_named() {
    let mut world = World::guarded(FILES);
    world.edit("alice", "a.txt", "alice");
    put_on_path(&mut world, &tool_folder("git-too-old/bin"));
    for args in [&["init"][..], &["doctor"], &["commit", "-m", "x"]] {
        world.run("alice", args).exits(1).says("tagout needs 2.34").never_says("usage:");
    }
}

#[test]
#[ignore = "needs git 2.54"]
fn a_hook_in_gits_config_is_waited_for_and_doctor_does_not_run_it() {
    let mut world = World::guarded(FILES);
    put_on_path(&mut world, &tool_folder("git-newest/bin"));
    let stash = "cp b.txt ../b; git show :b.txt > b.txt; touch ../paused; while [ ! -e ../go ] && [ -d .git ]; do sleep 0.05; done; cp ../b b.txt";
    world.git(&["config", "hook.stash.command", stash]);
    world.git(&["config", "hook.stash.event", "pre-commit"]);
    let config = world.read(".git/config");
    let [alice, bob] = pair(&world);
    alice.sh("echo alice >> b.txt").allowed();
    world.human(&["doctor"]).ok();
    assert!(!world.exists("../paused"));

    let commit = world.command("sh").args(["-c", "git commit -q --allow-empty -m x"]).start();
    eventually("the hook runs", || world.exists("../paused"));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            bob.begin(bob.editing("b.txt", "delta", "bob")).finish(|| world.replace("b.txt", "delta", "bob")).allowed()
        });
        eventually("bob has joined", || world.status_of("bob").is_object());
        world.write("../go", "");
    });
    commit.finish().ok();
    assert_eq!((world.text("b.txt").as_str(), world.blame("b.txt").as_str()), ("bob|alice", "ba"));
    assert!(!alice.news().contains("wiped"));
    world.human(&["uninstall"]).ok();
    assert_eq!(world.read(".git/config"), config);
}

#[test]
#[ignore = "needs git 2.34"]
fn a_forecast_names_the_git_that_it_needs_and_an_edit_says_nothing() {
    let mut world = World::guarded(FILES);
    put_on_path(&mut world, &tool_folder("git-oldest/bin"));
    world.git(&["worktree", "add", "-q", "../other"]);
    let [alice, bob] = pair(&world);
    alice.write("new.txt", "alice\n").allowed();
    bob.write("../other/new.txt", "bob\n").silent();
    world.human(&["forecast"]).exits(1).says("a forecast needs 2.38");
}
