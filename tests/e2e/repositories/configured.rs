//! Git as people configure it.

use serde_json::json;

use super::{FILES, pair};
use crate::{
    clients::seat::{Seat, authors, world},
    support::World,
};

#[test]
fn aliases_and_settings_are_seen_through() {
    for (setting, command) in [
        ("alias.co checkout", "git co -- ."),
        ("alias.wipe '!git reset --hard'", "git wipe"),
        ("rebase.autoStash true", "git rebase main"),
        ("merge.autoStash yes", "git merge main"),
        ("rebase.autoStash true; git config pull.rebase merges", "git pull . main"),
    ] {
        let world = world(FILES);
        let [alice, bob] = pair(&world);
        alice.sh("echo alice >> a.txt").allowed();
        bob.begin(bob.running(command)).finish(|| ()).allowed();
        world.sh("human", &format!("git config {setting}")).ok();
        bob.sh(command).denied("alice");
    }
}

#[test]
fn other_forms_of_a_commit_a_discard_and_a_write_are_checked_as_their_plain_ones() {
    let world = world(FILES);
    world.git(&["config", "alias.ci", "commit"]);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "gemini", "bob"));
    alice.sh("echo alice >> a.txt").allowed();
    bob.sh("git ci -am sweep").denied("alice");
    bob.sh("date >! a.txt").denied("alice");
    bob.begin(bob.running("git merge --abort")).finish(|| ()).allowed();
    alice.sh("git add a.txt").allowed();
    bob.sh("git merge --abort").denied("alice");
}

#[test]
fn a_file_that_was_committed_with_crlf_keeps_it() {
    for setting in
        ["git config core.autocrlf input", "git config core.autocrlf true", "echo '* text=auto' > .git/info/attributes"]
    {
        let world = World::guarded(&[("w.txt", "one\r\ntwo\r\n")]);
        world.sh("human", setting).ok();
        world.edit_bytes("alice", "w.txt", b"one\r\nalice\r\n");
        world.edit_bytes("alice", "new.txt", b"new\r\n");
        world.run("alice", &["commit", "-m", "x"]).ok();
        assert_eq!(
            ["w.txt", "new.txt"].map(|path| world.git(&["show", &format!("HEAD:{path}")])),
            ["one\r\nalice\r\n", "new\n"],
            "{setting}"
        );
    }
}

#[test]
fn a_commit_does_not_undo_a_staged_untracking() {
    let world = world(FILES);
    world.edit("alice", "a.txt", "alpha|alice");
    world.sh("alice", "git rm -q --cached a.txt; tagout commit -m untrack").ok().says("a.txt is left out");
    assert_eq!(world.git(&["ls-files"]), "b.txt\n");
}

#[test]
fn a_sparse_checkout_deletes_nothing() {
    let world = World::guarded(&[("in/a", "1\n"), ("out/b", "1\n")]);
    world.edit("alice", "out/b", "1|alice");
    world.sh("alice", "tagout commit -m x; git sparse-checkout init --cone; git sparse-checkout set in").ok();
    world.human(&["revert", "alice"]).ok().says("sparse checkout leaves out out/b");
    world.sh("human", "git sparse-checkout add out; tagout revert alice").ok();
    assert_eq!(world.text("out/b"), "1");
}

#[test]
fn a_bare_clones_folder_stands_for_its_main_worktree() {
    let world = World::with_files(FILES);
    let clone = "mkdir ../top; cd ../top; git clone -q --bare ../repo .bare; echo 'gitdir: ./.bare' > .git";
    world
        .sh("human", &format!("{clone}; git worktree add -q another; git worktree add -q main main; tagout init"))
        .ok();
    let [mut alice, _] = pair(&world);
    alice.cwd = world.top.join("top");
    alice.edit("main/a.txt", "alpha", "alice").allowed();
    world.sh("human", "cd ../top; tagout status; tagout blame main/a.txt; tagout doctor").ok().says("alice 1 | alice");
}

#[test]
fn inherited_git_variables_change_no_answer() {
    for (name, value) in [
        ("GIT_LITERAL_PATHSPECS", "1"),
        ("GIT_ICASE_PATHSPECS", "1"),
        ("GIT_EXTERNAL_DIFF", "false"),
        ("GIT_AUTHOR_NAME", ""),
    ] {
        let mut world = world(&[(".gitignore", ".env\n")]);
        world.env.push((name.into(), value.into()));
        let [alice, _] = pair(&world);
        alice.write(".env", "KEY=1\n").allowed();
        alice.write("new", "1\n").allowed();
        alice.output("tagout commit -m x; tagout contributions").ok().says("Committed").never_says(".env");
    }
}

#[test]
fn a_git_command_that_fails_is_not_an_empty_answer() {
    let world = world(&[(".gitignore", ".env\n")]);
    let git = world.sh("human", "command -v git").stdout;
    world.write_script(
        "../bin/git",
        &format!(
            "#!/bin/sh\nif [ \"$1\" = check-ignore ]; then echo fatal: broken >&2; exit 128; fi\nexec {} \"$@\"\n",
            git.trim()
        ),
    );
    world.write(".env", "KEY=1\n");
    world.sh("alice", "PATH=$PWD/../bin:$PATH tagout record .env").exits(1).says("git check-ignore failed");
}

#[test]
fn with_the_mode_off_a_commit_needs_no_store() {
    let world = World::guarded(&[(".tagout.toml", "mode = \"off\"\n")]);
    world.sh("human", "rm .git/tagout/coordination.db*; echo damaged > .git/tagout/coordination.db").ok();
    world.sh("alice", "git commit -q --allow-empty -m x").ok().never_says("tagout");
}

#[test]
fn reading_creates_nothing_where_tagout_has_not_been_used() {
    let world = World::with_files(FILES).on_sqlite();
    world.sh("human", "tagout blame a.txt; tagout contributions; tagout status; tagout log; tagout check a.txt; tagout restore --list").ok();
    assert_eq!(world.sh("human", "find .git -name '*tagout*'").stdout, "");
}

#[test]
fn a_named_pipe_in_a_files_place_hangs_no_hook() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "alpha", "alice").allowed();
    alice.sh("rm a.txt b.txt; mkfifo a.txt b.txt").allowed();
    alice.sh("rm a.txt b.txt; git checkout -q .").allowed();
    assert_eq!(authors(&world, "a.txt"), "- -");
}

#[test]
fn tools_take_arguments_as_clients_send_them_and_a_commit_is_one_to_ask_about() {
    let world = world(FILES);
    let mut alice = world.mcp("alice");
    assert_eq!(
        alice.call("reserve_files", json!({ "patterns": ["a.txt"], "reason": "r", "wait_for_previous": true }))["granted"],
        true
    );
    alice.call("list_agents", json!({ "limit": 5.0 }));
    alice.error("list_agents", json!({ "limit": 5.5 }));
    let tools = alice.request("tools/list", json!({}))["result"]["tools"].take();
    let commit = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "commit_my_changes").unwrap();
    assert_eq!([&commit["annotations"]["destructiveHint"], &commit["annotations"]["openWorldHint"]], [true, true]);
}

#[test]
fn doctor_starts_a_server_with_only_what_its_client_passes_on() {
    for (client, file) in [("codex", ".codex/config.toml"), ("gemini", ".gemini/settings.json")] {
        let mut world = World::with_files(FILES);
        world.env.push(("SSH_AUTH_SOCK".into(), "secret-place".into()));
        world.human(&["init", "--client", client]).ok();
        world.human(&["doctor"]).ok();
        assert!(!world.read(file).contains("secret-place"));
        world.replace(file, "\"SSH_AUTH_SOCK\"", "\"OTHER\"");
        world.human(&["doctor"]).exits(1).says("does not get SSH_AUTH_SOCK");
        world.sh("human", "tagout init; tagout doctor").ok();
    }
}

#[test]
fn a_first_commit_of_the_empty_tree_that_git_never_stored_is_read() {
    let world = World::guarded(&[]);
    world.sh("human", "git update-ref HEAD $(git commit-tree -m empty $(git hash-object -t tree /dev/null))").ok();
    world.sh("human", "id=$(git rev-parse HEAD^{tree}); rm -f .git/objects/$(echo $id | sed 's|..|&/|')").ok();
    world.edit_bytes("alice", "new.txt", b"one\n");
    assert_eq!(world.blame("new.txt"), "a");
}
