//! Commands that would take another's work, however they are spelled.

use super::{LINES, in_worktree, pair};
use crate::{
    clients::seat::{Seat, world},
    support::{Run, World, eventually},
};

const FILES: &[(&str, &str)] = &[("a.txt", LINES), ("b.txt", LINES), (".gitignore", "trees/\nnode_modules/\n")];

#[test]
fn a_live_agents_worktree_and_branch_are_not_removed() {
    let world = world(FILES);
    let (one, [alice, _]) = (in_worktree(&world, "one"), pair(&world));
    one.write("done.txt", "committed only here\n").allowed();
    one.output("tagout commit -m done").ok();
    alice.sh("git clean -fdx").allowed();
    for _ in 0..2 {
        alice.sh("git clean -ffdx").denied("in use by one");
        alice.sh("git worktree remove one").denied("in use by one");
    }
    alice.sh("ls trees | while read name; do git worktree remove -f $name; done").denied("may remove");
    one.output("git switch -q --detach").ok();
    alice.sh("git branch -D one").denied("\"done\" by one");
    alice.sh("git branch -D one").allowed();
    one.output("git branch first; git branch second").ok();
    alice.sh("git branch --delete --force first").allowed();
}

#[test]
fn a_command_is_read_as_git_and_the_shell_read_it() {
    let world = world(FILES);
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "alpha", "half done").allowed();
    for command in [
        "git reset --har",
        "git checkout --forc",
        "noglob git reset --hard",
        "caffeinate -i -t 60 git stash",
        "cat <<EOF > notes.txt; git reset --hard\ntext\nEOF",
        "cat >notes.txt <<-'EOF'; echo 'a;b'; git stash;\n\tx << y; z\n\tEOF",
    ] {
        bob.sh(command).denied("alice: a.txt");
    }
    bob.sh("git restore --stage a.txt").allowed();
    bob.sh("cat <<EOF > notes.txt; git status\nx; git reset --hard\nEOF").allowed();
}

#[test]
fn the_backup_that_a_commits_hook_has_on_the_stash_is_its_committers() {
    let world = World::with_files(FILES);
    let hook = "#!/bin/sh\ngit stash store -m 'lint-staged automatic backup' $(git stash create)\n\
        touch \"$HOME/paused\"; while [ -e \"$HOME/paused\" ]; do sleep 0.05; done; git stash drop -q\n";
    world.write_script(".git/hooks/pre-commit", hook);
    world.human(&["init", "--client", "claude"]).ok();
    let (one, [alice, _]) = (in_worktree(&world, "one"), pair(&world));
    alice.edit("a.txt", "alpha", "by alice").allowed();
    let commit = world.tagout("alice", &["commit", "-m", "x"]).start();
    eventually("the hook runs", || world.exists("../home/paused"));
    one.sh("git stash pop").denied("by alice");
    std::fs::remove_file(world.top.join("home/paused")).unwrap();
    commit.finish().ok();
}

#[test]
fn a_new_link_to_a_place_on_this_machine_is_not_committed_unasked() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    alice.sh("ln -s \"$HOME\" node_modules; ln -s ../../other up; ln -s a.txt near").allowed();
    alice.output("tagout commit -m x").ok().says("create near").says("node_modules is left out").says("up is left out");
    alice.output("tagout commit -m x up").ok().says("create up");
    alice.output("git add -A && git commit -m x").exits(1).says("node_modules: it is a link");
    alice.output("git commit -m x").ok();
}

#[test]
fn a_commit_of_everything_is_blocked_for_the_persons_file_and_told_for_an_ended_agents_lines() {
    let world = world(FILES);
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "alpha", "left behind").allowed();
    alice.end();
    bob.output("git add -A && git commit -m all").ok().says("who has ended");
    world.human(&["inbox"]).ok().says("bob is committing lines that alice, who has ended, left in a.txt");
    world.write("diary.txt", "private\n");
    bob.output("git add -A && git commit -m all").exits(1).says("diary.txt");
}

#[test]
fn the_briefing_promises_only_what_the_mode_does() {
    let world = world(FILES);
    for (mode, promise) in [("enforce", "stops only an edit"), ("warn", "stops nothing"), ("off", "only records")] {
        world.write(".tagout.toml", format!("mode = '{mode}'\n"));
        Seat::named(&world, "claude", mode).start().tells(promise);
    }
}

#[test]
fn syntax_that_a_grammar_lacks_is_no_fault_of_the_revert() {
    for (path, text, old) in [
        ("a.ts", "export type * from './a';\nexport const b = 1;\n", "export type * from './a';"),
        ("a.py", "class A[T = int]:\n    pass\n", "[T = int]"),
        ("a.rs", "unsafe extern \"C\" {\n    pub safe fn f();\n}\n", "pub safe fn"),
        ("tsconfig.json", "{\n  // why\n  \"a\": 1\n}\n", "  // why\n"),
        ("a.tsx", "export const F = () => <p>Terms & Conditions</p>;\n", " & Conditions"),
    ] {
        let world = world(&[(path, text)]);
        let [alice, _] = pair(&world);
        alice.edit(path, old, if old.ends_with("fn") { "fn" } else { "" }).allowed();
        alice.end();
        let later = if path.ends_with("py") { "# later" } else { "// later" };
        world.append(path, later);
        world.human(&["revert", "alice"]).ok();
        assert_eq!(world.read(path), format!("{text}{later}\n"));
    }
}

#[test]
fn a_hand_edit_that_a_clients_rewind_takes_is_saved_with_no_alarm() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "alpha", "alpha\nby alice").allowed();
    let checkpoint = world.read("a.txt");
    world.append("a.txt", "typed by hand");
    alice.sh("make --version || true").allowed();
    world.write("a.txt", &checkpoint);
    world.human(&["status"]).ok().never_says("restore");
    world.human(&["restore", "undo-1"]).ok();
    assert_eq!(world.read("a.txt"), checkpoint + "typed by hand\n");
}
