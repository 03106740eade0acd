//! The wiring puts itself back, or says that it cannot.

use serde_json::json;

use super::{FILES, assert_guarded, pair};
use crate::{clients::seat::world, support::World};

const REWRITE: &str =
    "for hook in pre-commit prepare-commit-msg; do printf '#!/bin/sh\\necho managed\\n' > .git/hooks/$hook; done";

#[test]
fn the_next_hook_or_mcp_call_puts_the_guard_back() {
    let by_hook = |world: &World| drop(pair(world)[1].sh("ls").allowed());
    let by_mcp = |world: &World| drop(world.mcp("carol").call("list_agents", json!({})));
    for (removal, call) in [
        (REWRITE, by_hook as fn(&World)),
        ("rm -r .git/hooks", by_mcp),
        ("git config core.hooksPath elsewhere", by_hook),
    ] {
        let world = world(FILES);
        world.sh("human", removal).ok();
        call(&world);
        world.human(&["doctor"]).ok();
        assert_guarded(&world);
        assert_eq!(world.git(&["status", "--porcelain"]), "", "{removal}");
    }
}

#[test]
fn cleaning_ignored_files_leaves_the_clients_config_and_what_the_user_changed_stays() {
    let world = World::with_files(FILES);
    world.human(&["init", "--client", "claude,opencode"]).ok();
    let files =
        [".mcp.json", ".claude/settings.local.json", ".claude/skills/tagout/SKILL.md", ".opencode/plugins/tagout.js"];
    let before = files.map(|file| world.read(file));
    let [alice, _] = pair(&world);
    alice.sh("git clean -qfdX").allowed();
    assert_eq!(files.map(|file| world.read(file)), before);

    alice.sh("echo '{}' > .mcp.json; rm -r .claude/skills; git config user.name Other").allowed();
    assert_eq!((world.read(".mcp.json").as_str(), world.exists(".claude/skills")), ("{}\n", false));
}

#[test]
fn what_was_uninstalled_stays_out_and_nothing_is_left_among_gits_files() {
    let world = world(FILES);
    world.git(&["worktree", "add", "-q", "../side"]);
    let [mut alice, bob] = pair(&world);
    alice.cwd = world.top.join("side");
    for seat in [&alice, &bob] {
        seat.sh("echo one >> a.txt; tagout commit -m one").allowed();
    }
    alice.sh("echo two >> a.txt").allowed();
    world.human(&["uninstall"]).ok();
    bob.sh("ls").silent();
    assert_eq!(
        world.sh("human", "find .git -path .git/tagout -prune -o -name '*tagout*' -print").ok().stdout,
        ".git/tagout-off\n"
    );
    assert!(!world.exists(".git/hooks/pre-commit"));

    // The worktree is still the one that the ledger knows.
    world.sh("human", "tagout init; tagout restore --list").ok().says("nothing to restore");
    world.sh("human", "cd ../side; tagout diff alice").ok().says("+two");
}

#[test]
fn where_it_cannot_heal_everyone_is_told_once_and_an_agents_commit_is_still_checked() {
    for breakage in [
        "git config core.hooksPath /dev/null",
        "chmod -x .git/hooks/pre*",
        "mkdir h; echo true > h/pre-commit; git add h; git commit -qm h h; git config core.hooksPath h",
    ] {
        let world = world(FILES);
        let [alice, bob] = pair(&world);
        alice.sh("echo unfinished >> a.txt").allowed();
        world.sh("human", breakage).ok();
        bob.sh("ls").warns("needs the user");
        alice.sh("ls").tells("needs the user");
        world.human(&["inbox"]).ok().says("needs the user");
        bob.sh("git commit -qam sweep").denied("alice");
        world.git(&["config", "user.name", "Other"]);
        alice.sh("ls").silent();
    }
}

#[test]
fn healing_leaves_what_the_user_is_writing_and_what_other_repositories_share() {
    for (setup, hook) in [
        ("mkdir .githooks; git config core.hooksPath .githooks", ".githooks/pre-commit"),
        ("mkdir ../all-hooks; git config --global core.hooksPath $PWD/../all-hooks", "../all-hooks/pre-commit"),
    ] {
        let world = World::guarded(FILES);
        world.sh("human", setup).ok();
        world.write_script(hook, "#!/usr/bin/env python3\n");
        world.run("alice", &["reserve", "a.txt"]).ok().says("needs the user");
        assert_eq!(world.read(hook), "#!/usr/bin/env python3\n");
    }
}

#[test]
fn a_copy_of_the_repository_heals_its_own_hooks() {
    let world = World::guarded(FILES);
    world.sh("alice", "cp -a . ../copy; cd ../copy; rm .git/hooks/pre-commit; tagout reserve a.txt").ok();
    assert!(world.exists("../copy/.git/hooks/pre-commit"));
}

#[test]
fn the_users_own_settings_in_a_hidden_file_survive_a_clean() {
    let world = World::with_files(FILES);
    world.human(&["init", "--client", "claude"]).ok();
    let [alice, _] = pair(&world);
    world.replace(".mcp.json", "\"mcpServers\": {", "\"mcpServers\": { \"mine\": {},");
    alice.sh("git clean -fdXq").allowed();
    assert!(world.read(".mcp.json").contains("mine"));
}
