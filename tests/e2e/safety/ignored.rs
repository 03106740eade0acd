//! Ignored files that a call would delete or overwrite.

use std::{fs, os::unix::fs::PermissionsExt};

use super::{LINES, files_with, in_worktree, pair};
use crate::{clients::seat::world, support::World};

fn with_env() -> World {
    let ignore = ".env\ndata/\nnode_modules/\ndist/\n*.log\ntrees/\n";
    let world = world(&[(".gitignore", ignore), ("a.txt", LINES), ("example", "KEY=\n"), ("src/b.txt", "b\n")]);
    for path in [".env", "src/.env", "data/a.csv", "node_modules/p/i.js", "dist/app.js", "run.log"] {
        world.write(path, format!("only {path}\n"));
    }
    world.write("../seed/a.csv", "seed\n");
    world
}

#[test]
fn each_way_of_losing_one_is_denied_once_and_can_be_undone() {
    for (command, lost) in [
        ("git clean -fdx", ".env data/a.csv src/.env"),
        ("git clean -fX", ".env src/.env"),
        ("git clean -fdx -e .env", "data/a.csv"),
        ("cd src && git clean --forc -x", "src/.env"),
        ("rm .gitignore && git clean -fd", ".env data/a.csv src/.env"),
        ("rm -rf data node_modules", "data/a.csv"),
        ("rm -r src", "src/.env"),
        ("cp -r ../seed/. data/", "data/a.csv"),
        ("cp example .env", ".env"),
        ("echo KEY= > .env", ".env"),
        ("mv .env old; rm old", ".env"),
        ("mkdir t && mv .env t/ && rm -rf t", ".env"),
        ("git clean -f -e '!/.env'", ".env"),
    ] {
        let world = with_env();
        let [alice, _] = pair(&world);
        fs::set_permissions(world.repo.join(".env"), fs::Permissions::from_mode(0o600)).unwrap();
        alice.sh(command).denied(&format!("  {}: would be kept", lost.replace(' ', ", ")));
        alice.sh(command).allowed().tells("tagout restore undo-1");
        world.human(&["restore", "undo-1", "--force"]).ok();
        for path in lost.split(' ') {
            assert_eq!(world.read(path), format!("only {path}\n"), "{command}");
        }
        assert_eq!(world.repo.join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600, "{command}");
        assert_eq!(files_with(&world, "only node_modules"), "", "{command}");
    }
}

#[test]
fn what_loses_nothing_is_not_stopped() {
    let world = with_env();
    let [alice, _] = pair(&world);
    for command in [
        "git clean -ndx",
        "git clean -fd",
        "echo MORE=1 >> .env",
        "cp -n example .env; true",
        "[ -f .env ] || cp example .env",
        "cp .env ../old && cp example .env",
        "rm -f dat* src || git rm -qr src",
        "mv data ../data",
        "rm dist/app.js",
        "rm -rf node_modules dist *.log",
        "git clean -fdx -e .env",
        "mkdir data; sh -c 'awk \"BEGIN { print 1 > \\\"data/made\\\" }\"'",
        "echo 2 > data/made",
        "rm -r data",
    ] {
        alice.sh(command).allowed();
    }
}

#[test]
fn what_is_not_stopped_is_kept_all_the_same() {
    for command in ["find . -name .env -delete", "echo B=2 >> .env; true", "sed -i.log d .env"] {
        let world = with_env();
        let [alice, _] = pair(&world);
        alice.sh(command).allowed();
        world.human(&["restore", "undo-1", ".env", "--force"]).ok();
        assert_eq!(world.read(".env"), "only .env\n", "{command}");
    }
}

#[test]
fn an_edit_does_not_make_the_users_file_the_agents_own() {
    let world = with_env();
    let [alice, _] = pair(&world);
    alice.sh("sed -i.log s/only/still/ .env").allowed();
    alice.sh("rm .env").denied(".env: would be kept");
    alice.sh("find . -name '*.db' -delete").denied("tagout's record");
    alice.sh("find . -name '*.db' -not -path '*/.git/*' -delete").allowed();
}

#[test]
fn what_another_agent_made_is_not_ones_own() {
    let world = with_env();
    let [alice, bob] = pair(&world);
    alice.write("data/notes.md", "by alice\n").allowed();
    bob.sh("rm data/notes.md").denied("data/notes.md");
    alice.sh("rm data/notes.md").allowed();
}

#[test]
fn an_edit_keeps_the_version_that_it_found_and_a_restore_overwrites_only_by_force() {
    let world = with_env();
    let [alice, _] = pair(&world);
    alice.write(".env", "KEY=first\n").allowed();
    alice.write(".env", "KEY=second\n").allowed();
    world.human(&["restore", "--list"]).ok().says("undo-1").never_says("undo-2");
    world.human(&["restore", "undo-1"]).refused().never_says("only .env");
    world.human(&["restore", "undo-1", "--force"]).ok().says("tagout restore undo-2");
    assert_eq!(world.read(".env"), "only .env\n");
    world.human(&["restore", "undo-2", "--into", "../saved"]).ok();
    assert_eq!(world.read("../saved/.env"), "KEY=second\n");
    world.human(&["gc"]).ok();
    assert_ne!(files_with(&world, "KEY=second"), "");
    world.human(&["gc", "--older-than", "0s"]).ok();
    assert_eq!(files_with(&world, "KEY=second") + &files_with(&world, "only .env"), "");
}

#[test]
fn what_is_too_large_to_keep_is_named_as_such() {
    let world = with_env();
    let [alice, _] = pair(&world);
    world.git(&["init", "-q", "data/clone"]);
    fs::File::create(world.repo.join("data/huge")).unwrap().set_len(300 << 20).unwrap();
    alice.sh("rm -r data").denied("data/a.csv: would be kept").denied("data/clone, data/huge: too large");
}

#[test]
fn a_removed_worktrees_ignored_files_are_kept_unless_the_main_checkout_has_them() {
    for by_landing in [true, false] {
        let world = with_env();
        let one = in_worktree(&world, "one");
        one.edit("a.txt", "alpha", "by one").allowed();
        one.output("tagout commit -m one").ok();
        one.end();
        world.write("trees/one/.env", "only .env\n");
        world.write("trees/one/data/runs.csv", "three days\n");
        if by_landing {
            world.human(&["land", "one", "--remove"]).ok().says("data/runs.csv").never_says(".env");
        } else {
            let [alice, _] = pair(&world);
            alice.sh("git worktree remove one").denied("  data/runs.csv: would be kept");
            alice.sh("git worktree remove one").allowed();
        }
        assert!(!world.exists("trees/one"));
        world.human(&["restore", "--list"]).ok().says("data/runs.csv");
        world.sh("human", "tagout restore $(tagout restore --list | cut -d' ' -f1)").ok();
        assert_eq!(world.read("data/runs.csv"), "three days\n");
    }
}
