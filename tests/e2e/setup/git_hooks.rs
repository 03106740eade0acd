//! Git's hooks, in every kind of hooks folder.

use std::{fs, os::unix::fs::symlink};

use super::{GIT_ONLY, assert_unchanged, bare_path, second_binary, snapshot, status};
use crate::support::{BIN, Run, World};

const COMMIT: [&str; 5] = ["commit", "-q", "--allow-empty", "-m", "x"];

fn world() -> World {
    World::with_files(&[("a.txt", "a\n")])
}

/// Bob tries to commit, in `folder`, a file that Alice holds.
#[track_caller]
fn assert_guarded(world: &World, folder: &str) {
    world.run("alice", &["reserve", "a.txt", "--reason", "mine"]).ok();
    let output = world.sh("bob", &format!("cd {folder}; echo b >> a.txt; git commit -qam b")).says("alice");
    assert_ne!(output.code, 0);
    world.sh("human", &format!("cd {folder}; git checkout -q a.txt")).ok();
    world.run("alice", &["release", "--all"]).ok();
}

#[test]
fn init_repeats_and_uninstall_leaves_no_trace() {
    let world = world();
    let before = snapshot(&world);
    let planned = world.human(&["init", "--no-clients", "--dry-run", "--json"]).ok().json();
    assert_unchanged(&world, &before);
    assert!(!world.exists(".git/tagout"));

    let done = world.human(&["init", "--no-clients", "--json"]).ok().json();
    assert_eq!(planned["changes"], done["changes"]);
    assert_eq!(done["changes"][0]["path"], ".git/hooks/pre-commit");
    let installed = snapshot(&world);
    world.human(&GIT_ONLY).ok().says("Nothing to change");
    world.human(&["uninstall", "--dry-run"]).ok().says("pre-commit");
    assert_unchanged(&world, &installed);
    assert_guarded(&world, ".");

    world.human(&["uninstall"]).ok().says(".git/tagout");
    assert_unchanged(&world, &before);
    assert!(!world.exists(".git/tagout/installed.json"));
    world.human(&["uninstall"]).ok().says("Nothing to remove");
}

#[test]
fn a_repository_made_without_templates_is_left_without_them() {
    let world = World::bare_start(&["--template="]);
    let before = snapshot(&world);
    world.human(&["init", "--client", "claude"]).ok();
    world.git(&COMMIT);
    world.human(&["uninstall"]).ok();
    assert_unchanged(&world, &before);
}

#[test]
fn the_users_hook_still_runs_once_and_still_decides() {
    let hooks = [
        "#!/bin/sh\necho \"${0##*/}\" >> ../ran; test ! -e ../fail",
        "#!/usr/bin/env bash\nset -eu\necho \"${0##*/}\" >> ../ran\nexec test ! -e ../fail\n",
        "#!/bin/sh -eu\n. \"$(dirname \"$0\")/lib\"\n",
        // With no first line to go by, git hands it to sh.
        ". \"$(dirname \"$0\")/lib\"\n",
    ];
    for hook in hooks {
        assert_runs_once_and_decides(hook);
    }
}

#[test]
#[ignore = "needs Perl"]
fn a_hook_in_another_language_still_runs_once_and_still_decides() {
    assert_runs_once_and_decides(
        "#!/usr/bin/env perl\n$0 =~ s{.*/}{}; open F, '>>../ran'; print F \"$0\\n\"; exit(-e '../fail' ? 1 : 0);\n",
    );
}

fn assert_runs_once_and_decides(hook: &str) {
    let world = world();
    world.write_script(".git/hooks/pre-commit", hook);
    world.write(".git/hooks/lib", "echo \"${0##*/}\" >> ../ran; test ! -e ../fail\n");
    let before = snapshot(&world);
    world.human(&GIT_ONLY).ok();
    world.human(&GIT_ONLY).ok().says("Nothing to change");

    world.git(&COMMIT);
    assert_eq!(world.read("../ran"), "pre-commit\n", "{hook}");
    assert_guarded(&world, ".");
    world.write("../fail", "");
    world.command("git").args(COMMIT).run().exits(1);

    world.sh("human", "rm ../ran ../fail; tagout uninstall").ok();
    assert_unchanged(&world, &before);
}

#[test]
fn a_linked_hook_keeps_its_name_and_its_target_is_not_written() {
    let world = World::bare_start(&[]);
    world.write("a.txt", "a\n");
    world.write_script("tools/dispatch", "#!/bin/sh\necho \"${0##*/} $#\" >> ../ran\n");
    world.sh("human", "git add -A; git commit -qm base").ok();
    symlink("../../tools/dispatch", world.repo.join(".git/hooks/prepare-commit-msg")).unwrap();
    let before = snapshot(&world);
    world.human(&GIT_ONLY).ok();
    world.git(&COMMIT);
    assert_eq!(world.read("../ran"), "prepare-commit-msg 2\n");
    assert_eq!(status(&world), "");
    world.sh("human", "rm ../ran; tagout uninstall").ok();
    assert_unchanged(&world, &before);
}

#[test]
fn a_hook_that_was_switched_off_stays_off() {
    let world = world();
    world.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    let before = snapshot(&world);
    world.human(&GIT_ONLY).ok();
    world.git(&COMMIT);
    world.human(&["uninstall"]).ok();
    assert_unchanged(&world, &before);
}

#[test]
fn lines_added_to_tagouts_own_hook_outlive_it() {
    let world = world();
    world.sh("human", "tagout init --no-clients; echo 'make lint' >> .git/hooks/pre-commit; tagout uninstall").ok();
    assert_eq!(world.read(".git/hooks/pre-commit"), "#!/bin/sh\nmake lint\n");
}

#[test]
fn a_hook_that_a_manager_renamed_is_not_left_to_run_twice() {
    let (world, managers) = (world(), "#!/bin/sh\n[ ! -x \"$0.legacy\" ] || \"$0.legacy\"\n");
    world.sh("human", "tagout init --no-clients; mv .git/hooks/pre-commit .git/hooks/pre-commit.legacy").ok();
    world.write_script(".git/hooks/pre-commit", managers);
    world.human(&GIT_ONLY).ok();
    assert!(!world.exists(".git/hooks/pre-commit.legacy"));
    world.human(&["doctor"]).ok();
    world.human(&["uninstall"]).ok();
    assert_eq!(world.read(".git/hooks/pre-commit"), managers);
}

#[test]
fn a_tracked_hook_needs_shared() {
    let world = world();
    world.write_script(".githooks/pre-commit", "#!/bin/sh\necho ran >> ../ran\n");
    world.sh("human", "git add -A; git commit -qm hooks; git config core.hooksPath .githooks").ok();
    let before = snapshot(&world);

    let reply = world.human(&["init", "--no-clients", "--json"]).ok().json();
    assert_eq!(reply["needs_shared"][0]["path"], ".githooks/pre-commit");
    assert_eq!(status(&world), "");
    assert_guarded(&world, ".");
    world.human(&["doctor"]).exits(1).says("tagout init --shared");

    world.human(&["init", "--no-clients", "--shared"]).ok();
    assert!(status(&world).starts_with(" M .githooks/pre-commit\n?? .githooks/post-checkout\n"), "{}", status(&world));
    assert!(!world.read(".githooks/pre-commit").contains(BIN));
    world.human(&["doctor"]).ok();
    world.sh("human", "rm -f ../ran; tagout uninstall").ok();
    assert_unchanged(&world, &before);
}

#[test]
fn a_shared_hooks_folder_serves_each_repository_that_asked() {
    let world = world();
    world
        .sh("human", "git config --global core.hooksPath '~/my hooks'; git clone -q . ../two; git clone -q . ../other")
        .ok();
    let before = snapshot(&world);
    world.sh("human", "tagout init --no-clients; tagout -C ../two init --no-clients").ok();

    world
        .sh("bob", "cd ../other; git commit -q --allow-empty -m x; git worktree add -q ../w; git worktree remove ../w")
        .ok();
    assert!(!world.exists("../other/.git/tagout"));

    world.human(&["-C", "../two", "uninstall"]).ok().says("stay for 1 other");
    assert_guarded(&world, ".");
    world.human(&["uninstall"]).ok();
    assert_eq!(world.top.join("home/my hooks").read_dir().map_or(0, Iterator::count), 0);
    assert!(before.keys().all(|path| world.top.join(path).symlink_metadata().is_ok()));
}

/// The layout of Husky 9: an ignored folder of stubs that find the user's script by `$0`.
fn husky() -> World {
    let world = World::with_files(&[("a.txt", "a\n"), (".husky/pre-commit", "echo husky >> ../ran\n")]);
    world.write(".husky/_/.gitignore", "*");
    world.write(
        ".husky/_/run",
        "script=\"$(dirname \"$(dirname \"$0\")\")/$(basename \"$0\")\"\n[ ! -f \"$script\" ] || sh -e \"$script\"\n",
    );
    for hook in ["pre-commit", "post-checkout"] {
        world.write_script(&format!(".husky/_/{hook}"), "#!/usr/bin/env sh\n. \"$(dirname \"$0\")/run\"");
    }
    world.git(&["config", "core.hooksPath", ".husky/_"]);
    world.human(&GIT_ONLY).ok();
    world
}

#[test]
fn husky_keeps_working_and_a_new_worktree_is_guarded() {
    let world = husky();
    world.git(&COMMIT);
    assert_eq!((world.read("../ran").as_str(), status(&world).as_str()), ("husky\n", ""));
    world.git(&["worktree", "add", "-q", "../linked"]);
    assert_eq!(world.git(&["-C", "../linked", "status", "--porcelain"]), "");
    assert_guarded(&world, "../linked");
}

#[test]
fn doctor_says_when_huskys_folder_is_missing_or_rewritten() {
    let world = husky();
    world.git(&["-c", "core.hooksPath=/dev/null", "worktree", "add", "-q", "../linked"]);
    world.human(&["-C", "../linked", "doctor"]).exits(1).says(".husky/_ is missing");
    world.write_script(".husky/_/pre-commit", "#!/usr/bin/env sh\n. \"$(dirname \"$0\")/run\"");
    world.human(&["doctor"]).exits(1).says("missing from pre-commit");
    world.human(&GIT_ONLY).ok();
    world.human(&["doctor"]).ok();
    assert!(!world.exists("../ran"), "doctor ran the user's hook");
}

#[test]
fn hooks_that_are_turned_off_are_reported() {
    for off in ["/dev/null", ""] {
        let world = world();
        world.git(&["config", "core.hooksPath", off]);
        let before = snapshot(&world);
        world.human(&GIT_ONLY).ok().says("commits are not guarded");
        world.human(&["doctor"]).exits(1).says("core.hooksPath");
        assert_unchanged(&world, &before);
    }
}

#[test]
fn the_binary_is_found_by_variable_then_record_then_path_or_not_needed() {
    let world = world();
    let copy = second_binary(&world, "it's a folder");
    bare_path(&world, &copy).args(GIT_ONLY).run().ok();
    world.git(&["worktree", "add", "-q", "../linked"]);
    world.run("alice", &["reserve", "a.txt", "--reason", "mine"]).ok();
    world.write_script("../stand-in", "#!/bin/sh\necho stand-in; exit 1\n");
    let commit = |folder: &str| {
        world.write(&format!("{folder}/a.txt"), "b\n");
        let mut git = bare_path(&world, "git");
        git.args(["-C", folder, "commit", "-qam", "b"]).env("TAGOUT_AGENT", "bob");
        git
    };
    commit(".").env("TAGOUT_BIN", world.top.join("stand-in")).run().exits(1).says("stand-in");
    commit(".").run().exits(1).says("alice");
    commit("../linked").run().exits(1).says("alice");

    fs::remove_file(copy).unwrap();
    world.sh("bob", "git commit -qam b").exits(1).says("alice");
    commit(".").run().ok().says("not guarded");
}

#[test]
fn uninstall_in_a_copy_leaves_the_original_alone() {
    let world = world();
    world.sh("human", "tagout init --client claude; cp -R . ../copy; tagout -C ../copy uninstall").ok();
    assert!(world.exists(".mcp.json") && world.exists(".git/hooks/pre-commit"));
    assert!(!world.exists("../copy/.mcp.json") && !world.exists("../copy/.git/hooks/pre-commit"));
}

#[test]
fn a_newer_manifest_is_refused_untouched() {
    let world = world();
    world.human(&GIT_ONLY).ok();
    world.write(".git/tagout/installed.json", r#"{"format": 2}"#);
    world.human(&GIT_ONLY).exits(1).says("Upgrade tagout");
    world.human(&["uninstall"]).exits(1).says("format 2");
    assert!(world.exists(".git/hooks/pre-commit"));
}

#[test]
fn outside_a_repository_there_is_nothing_to_set_up() {
    let world = world();
    for command in ["init", "uninstall"] {
        assert_eq!(
            world.human(&["-C", "../home", command, "--json"]).exits(1).json()["error"]["code"],
            "no_repository"
        );
    }
}
