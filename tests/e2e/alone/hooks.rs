//! The repository's commit hooks, while others are at work.

use super::{LINES, pair};
use crate::{clients::seat::authors, support::World};

fn with_hooks(hooks: &[(&str, &str)]) -> World {
    let world = World::with_files(&[("a.txt", LINES), ("count.txt", "0\n")]);
    for (name, script) in hooks {
        world.write_script(&format!(".git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n"));
    }
    world.human(&["init", "--client", "claude"]).ok();
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "alpha", "alpha\nhalf  done").allowed();
    bob.edit("a.txt", "bravo", "bravo\nby  bob").allowed();
    world
}

#[test]
fn each_runs_once_and_only_those_that_follow_run_in_the_checkout() {
    let log = |name: &str| format!("echo {name} $(grep -c '  ' a.txt) >>\"$HOME/log\"");
    let ticket = format!("{}; printf 'Ticket: %s\\n' $(git branch --show-current) >>\"$1\"", log("prepare"));
    let hooks = [
        ("pre-commit", log("pre")),
        ("prepare-commit-msg", ticket),
        ("commit-msg", log("msg")),
        ("post-commit", log("post")),
    ];
    let world = with_hooks(&hooks.each_ref().map(|(name, script)| (*name, script.as_str())));
    world.run("bob", &["commit", "-m", "#1 is done"]).ok();
    assert_eq!(world.read("../home/log"), "pre 1\nprepare 1\nmsg 1\npost 2\n");
    assert_eq!(
        world.git(&["log", "-1", "--format=%B"]),
        "#1 is done\n\nAgent: bob\nAssisted-by: claude\nTicket: main\n\n"
    );
    pair(&world)[1].edit("a.txt", "golf", "more").allowed();
    world.run("bob", &["commit", "--amend"]).ok();
    assert_eq!(world.git(&["log", "--format=%s"]), "#1 is done\nbase\n");
    assert_eq!(world.git(&["diff", "--numstat", "HEAD"]), "1\t0\ta.txt\n");
}

#[test]
fn they_are_failed_only_by_the_commit() {
    let world = with_hooks(&[("pre-commit", "! grep half a.txt")]);
    world.run("bob", &["commit", "-m", "his"]).ok();
    world.run("alice", &["commit", "-m", "hers"]).exits(1).says("half  done").says("in a private copy");
}

#[test]
fn what_they_fix_is_merged_back_by_line_and_is_the_committers() {
    let fix = "sed 's/  / /; s/by bob/by Robert/' a.txt >fixed; cmp -s fixed a.txt && rm fixed && exit; mv fixed a.txt";
    for (then, tries) in [("echo 1 >count.txt; git add a.txt count.txt", 1), ("exit 1", 2)] {
        let world = with_hooks(&[("pre-commit", &format!("{fix}; {then}"))]);
        if tries == 2 {
            world.run("bob", &["commit", "-m", "his"]).exits(1).says("fixes to a.txt are now in the checkout");
        }
        world.run("bob", &["commit", "-m", "his"]).ok();
        assert_eq!(world.git(&["show", "HEAD:a.txt"]), LINES.replace("bravo", "bravo\nby Robert"));
        assert_eq!(world.git(&["diff", "--numstat", "HEAD"]) + &world.git(&["diff", "--cached"]), "1\t0\ta.txt\n");
        assert_eq!(authors(&world, "a.txt"), "- alice - bob - - - - -");
        assert!(world.read("a.txt").contains("half  done") && !pair(&world)[0].news().contains("restore"));
        world.run("bob", &["revert", "bob"]).ok();
        assert_eq!(world.read("a.txt") + &world.read("count.txt"), LINES.replace("alpha", "alpha\nhalf  done") + "0\n");
    }
}

#[test]
fn their_fix_of_a_line_that_another_has_changed_is_left_out() {
    let world = with_hooks(&[(
        "pre-commit",
        "sed 's/^echo/Echo/; s/^golf/Golf/; s/by  bob/by bob/' a.txt >b; mv b a.txt; git add a.txt",
    )]);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "golf", "golf club").allowed();
    world.run("bob", &["commit", "-m", "his"]).ok().says("are left out");
    let fixed = LINES.replace("bravo", "bravo\nby bob").replace("echo", "Echo");
    assert_eq!(world.git(&["show", "HEAD:a.txt"]), fixed);
    world.run("alice", &["commit", "-m", "hers"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn none_is_skipped_however_it_is_installed() {
    for install in [
        "printf '#!/usr/bin/env perl\\nprint \"says no\"; exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
        "ln -s ../../no .git/hooks/pre-commit",
        "ln -s ../../no .git/hooks/commit-msg",
        "mkdir -p tools/hooks; ln -s ../../no tools/hooks/commit-msg; rm -r .git/hooks; ln -s ../tools/hooks .git/hooks",
    ] {
        let world = World::with_files(&[("a.txt", LINES)]);
        world.write_script("no", "#!/bin/sh\necho says no; exit 1\n");
        world.sh("human", &format!("mkdir -p .git/hooks; {install}; tagout init --client claude")).ok();
        let [alice, bob] = pair(&world);
        alice.edit("a.txt", "alpha", "hers").allowed();
        bob.edit("a.txt", "golf", "his").allowed();
        world.run("bob", &["commit", "-m", "his"]).exits(1).says("says no").says("private copy");
    }
}

#[test]
fn they_have_the_repositorys_own_identity_and_what_they_generate_comes_back() {
    let world = with_hooks(&[("pre-commit", "git config user.email >count.txt; git diff --quiet count.txt")]);
    world.write("../home/work", "[user]\nemail = work@example.com\n");
    world
        .sh(
            "human",
            "git config --unset user.email || true; git config --global \"includeIf.gitdir:$PWD/.path\" ~/work",
        )
        .ok();
    world.run("bob", &["commit", "-m", "his"]).exits(1).says("fixes to count.txt");
    world.run("bob", &["commit", "-m", "his"]).ok();
    assert_eq!(world.committed("HEAD", "count.txt"), "work@example.com");
}
