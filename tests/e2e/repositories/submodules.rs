//! Submodules, covered from their parent.

use super::{FILES, pair};
use crate::{
    clients::seat::{Seat, authors},
    support::World,
};

const ADD: &str = "git -c protocol.file.allow=always submodule -q";

/// `dep` has `lib.txt`, and a submodule `deep` of its own.
fn with_submodules() -> World {
    let world = World::with_files(FILES);
    let make = |name: &str| {
        format!(
            "git init -q ../{name}; printf 'one\\ntwo\\n' > ../{name}/lib.txt; echo '*.log' > ../{name}/.gitignore; git -C ../{name} add -A; git -C ../{name} commit -qm lib"
        )
    };
    let nest = format!("(cd ../dep; {ADD} add ../deep deep; git commit -qm deep)");
    world.sh("human", &format!("{}; {}; {nest}; {ADD} add ../dep dep; {ADD} update --init --recursive; git commit -qm dep; tagout init", make("deep"), make("dep"))).ok();
    world
}

#[test]
fn work_in_a_submodule_is_credited_and_reverted_by_the_parents_paths() {
    let world = with_submodules();
    let [mut alice, bob] = pair(&world);
    alice.cwd = world.repo.join("dep");
    world.append("dep/lib.txt", "by hand");
    alice.edit("lib.txt", "one", "one\nalice").allowed();
    alice.sh("echo alice >> deep/lib.txt; echo new > new.txt; echo ignored > x.log").allowed();
    bob.sh("sed -i.log s/two/bob/ dep/lib.txt").allowed();
    assert_eq!(alice.name(), "alice");
    assert_eq!([authors(&world, "dep/lib.txt"), authors(&world, "dep/deep/lib.txt")], ["- alice bob -", "- - alice"]);
    world
        .sh("human", "cd dep; tagout blame lib.txt; tagout contributions")
        .ok()
        .says("dep/new.txt")
        .never_says("x.log");
    for seat in [&alice, &bob] {
        seat.stop();
    }
    world.human(&["revert", "alice"]).ok();
    assert_eq!(
        (world.text("dep/lib.txt").as_str(), world.text("dep/deep/lib.txt").as_str()),
        ("one|bob|by hand", "one|two")
    );
    assert!(!world.exists("dep/new.txt") && !world.exists(".git/modules/dep/tagout"));
    world.human(&["doctor"]).ok().says("modules/dep/hooks");
}

#[test]
fn reservations_and_the_guard_reach_into_a_submodule() {
    let mut world = with_submodules();
    world.env.push(("TAGOUT_WAIT".into(), "0".into()));
    let [alice, bob] = pair(&world);
    alice.sh("cd dep; tagout reserve 'deep/**'; echo alice >> lib.txt").allowed();
    bob.edit("dep/deep/lib.txt", "one", "x").denied("alice");
    bob.output("cd dep; git commit -qam sweep").exits(1).says("dep/lib.txt").says("--staged :/lib.txt");
}

#[test]
fn a_commit_names_the_submodule_and_can_be_made_there() {
    let world = with_submodules();
    let [alice, bob] = pair(&world);
    alice.sh("echo alice | tee -a a.txt dep/lib.txt").allowed();
    bob.edit("dep/lib.txt", "one", "bob\none").allowed();
    alice.output("tagout commit -m outer").ok().says("submodule dep needs a commit of its own");
    alice.output("tagout commit dep -m inner").ok().says("dep/lib.txt");
    assert_eq!(world.git(&["-C", "dep", "show", "HEAD:lib.txt"]), "one\ntwo\nalice\n");
    bob.output("cd dep; git reset -q --soft HEAD; tagout commit -m bob").ok();
    assert_eq!(world.git(&["-C", "dep", "status", "--porcelain"]), "");
    alice.sh("git -C dep reset -q --hard HEAD~1").denied("by bob");
    // Going back to the commit that the parent points to is asked about once, and then raises no alarm.
    alice.sh(&format!("{ADD} update")).denied("by bob");
    alice.sh(&format!("{ADD} update")).silent();
    world.human(&["restore", "--list"]).ok().says("nothing to restore");
}

#[test]
fn git_is_denied_only_where_it_reaches_the_work_in_a_submodule() {
    let world = with_submodules();
    let [alice, bob] = pair(&world);
    alice.sh("echo alice >> dep/lib.txt").allowed();
    for command in ["git reset -q --hard", "git stash -q", "git clean -qfd", "git -C dep/deep reset -q --hard"] {
        bob.sh(command).allowed();
    }
    for command in [
        "git -C dep checkout .",
        "cd dep && git reset --hard",
        "git reset --hard --recurse-submodules",
        "git submodule update --force",
        "git submodule foreach git reset --hard",
        "rm -rf dep",
    ] {
        bob.sh(command).denied("alice");
    }
    world.git(&["config", "submodule.recurse", "true"]);
    bob.sh("git reset -q --hard").denied("dep/lib.txt");
    alice.stop();
    world.sh("human", "git reset -q --hard; tagout status; tagout restore undo-1").ok();
    assert_eq!(authors(&world, "dep/lib.txt"), "- - alice");
}

#[test]
fn a_submodule_that_arrives_later_is_guarded_and_one_with_its_own_setup_keeps_it() {
    let world = with_submodules();
    let [alice, bob] = pair(&world);
    alice.sh(&format!("{ADD} add ../deep later")).allowed();
    alice.sh("echo alice >> later/lib.txt").allowed();
    bob.output("git -C later commit -qam sweep").exits(1).says("alice");

    world.sh("human", "tagout uninstall; cd dep; tagout init; cd ..; tagout init").ok();
    world.edit("carol", "a.txt", "carol");
    world.sh("human", "cd dep; tagout contributions").ok().never_says("carol");
    world.human(&["doctor"]).ok().says("dep has stores of its own");
}

#[test]
fn a_commit_in_a_submodule_is_guarded_and_its_pointer_is_no_hand_edit() {
    let world = with_submodules();
    let [alice, bob] = pair(&world);
    alice.sh("echo alice >> dep/lib.txt").allowed();
    alice.output("tagout commit dep -m inner").ok();
    for command in ["git submodule update --init", "git -c submodule.recurse=true reset --hard"] {
        let bob = Seat::new(&world, "claude", command);
        bob.sh(command).denied("inner");
    }
    alice.output("git add dep; git commit -m bump").ok().never_says("hand edits");
    bob.sh("git submodule -q deinit dep").allowed();
    assert_eq!(world.json("human", &["restore", "--list"]).to_string().matches("undo-").count(), 0);
}

#[test]
fn a_submodules_stash_and_a_shell_alias_in_it_are_judged() {
    let world = with_submodules();
    let [alice, bob] = pair(&world);
    world.git(&["config", "--global", "alias.nuke", "!f() { git reset --hard; }; f"]);
    world.git(&["config", "--global", "alias.one", "!sh -c 'git checkout -- \"$1\"' -"]);
    world.git(&["config", "--global", "alias.again", "!git again; git again; git again"]);
    alice.sh("echo alice >> dep/lib.txt").allowed();
    for command in ["git -C dep nuke", "git -C dep one lib.txt", "git submodule foreach git nuke"] {
        bob.sh(command).denied("alice");
    }
    for command in [
        "git -C dep one .gitignore",
        "git submodule foreach git stash list",
        "true || git again",
        "git checkout ../nope || true",
    ] {
        bob.sh(command).allowed().silent();
    }
    alice.sh("git -C dep stash -q").allowed();
    bob.sh("git -C dep stash clear").denied("alice");
}

#[test]
fn a_submodule_stays_covered_when_it_moves_or_is_unlisted_for_a_while() {
    let world = with_submodules();
    let [alice, bob] = pair(&world);
    world.sh("human", "mv .gitmodules ..; cd dep; tagout --agent x reserve lib.txt; cd ..; mv ../.gitmodules .").ok();
    alice.sh("echo alice >> dep/lib.txt").allowed();
    bob.sh("git mv dep lib").allowed();
    assert_eq!(authors(&world, "lib/lib.txt"), "- - alice");
    assert!(!alice.news().contains("wiped"));
}

#[test]
fn a_file_keeps_its_history_when_the_command_that_moves_its_submodule_also_changes_it() {
    let world = with_submodules();
    let [alice, bob] = pair(&world);
    alice.sh("echo alice >> dep/lib.txt").allowed();
    alice.stop();
    bob.sh("git mv dep lib && echo bob >> lib/lib.txt").allowed();
    assert_eq!(authors(&world, "lib/lib.txt"), "- - alice bob");
    assert!(!alice.news().contains("wiped"));
}

#[test]
fn a_deleted_file_of_the_parent_is_not_taken_for_its_namesake_in_a_submodule() {
    let world = with_submodules();
    let [_, bob] = pair(&world);
    bob.sh("printf 'one\\ntwo\\n' > lib.txt").allowed();
    bob.sh("rm lib.txt; echo bob >> dep/lib.txt").allowed();
    assert_eq!(authors(&world, "dep/lib.txt"), "- - bob");
}

#[test]
fn a_deleted_file_of_one_submodule_is_not_taken_for_its_namesake_in_a_second_copy() {
    let world = with_submodules();
    world.sh("human", &format!("{ADD} add ../dep twin; git commit -qm twin")).ok();
    let [alice, bob] = pair(&world);
    alice.sh("echo alice >> dep/lib.txt").allowed();
    alice.stop();
    world.sh("human", "rm dep/lib.txt; echo typed >> twin/lib.txt; tagout status").ok();
    bob.sh("echo bob >> twin/lib.txt").allowed();
    assert_eq!(authors(&world, "twin/lib.txt"), "- - - bob");
    world.human(&["restore", "--list"]).ok().says("dep/lib.txt");
}

#[test]
fn removing_a_worktree_after_work_in_its_submodule_breaks_nothing() {
    let world = with_submodules();
    world.sh("human", &format!("git worktree add -q ../f; cd ../f; {ADD} update --init")).ok();
    let work = "cd ../f; tagout reserve dep/lib.txt; echo x >> dep/lib.txt; tagout commit dep -m x; git add dep; git commit -qm bump";
    world.sh("carol", work).ok();
    world.sh("human", "git worktree remove --force ../f; tagout status").ok();
}
