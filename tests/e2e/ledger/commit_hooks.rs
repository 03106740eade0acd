//! `tagout commit` with the user's own hooks in the checkout, where they run once the others have left, and with other
//! commits racing it.

use serde_json::json;

use crate::support::{Run, World, eventually, work::python_tool};

fn with_hook(hook: &str) -> World {
    let world = World::with_files(&[("a", "1\n"), ("b", "1\n")]);
    world.write_script(".git/hooks/pre-commit", &format!("#!/bin/sh\n{hook}\n"));
    world.human(&["init"]).ok();
    world.edit("alice", "a", "1|alice");
    world
}

/// The first time, it says that it is running and waits until it may go on.
const PAUSE: &str =
    "if mkdir ../paused 2>/dev/null; then while [ ! -e ../go ] && [ -e ../paused ]; do sleep 0.05; done; fi";

#[test]
fn a_failing_hook_fails_it() {
    let world = with_hook("echo lint says no; exit 1");
    world.run("alice", &["commit", "-m", "x"]).exits(1).says("lint says no");
    assert_eq!((world.git(&["status", "--porcelain"]), world.exists(".git/index.lock")), (" M a\n".into(), false));
}

#[test]
fn a_hook_that_formats_and_stages_may_not_pull_in_anothers_lines() {
    let world = with_hook("sed -i.bak s/alice/ALICE/ a; rm a.bak; git add a");
    world.run("alice", &["commit", "-m", "formatted"]).ok();
    assert_eq!(
        (world.committed("HEAD", "a"), world.git(&["status", "--porcelain"])),
        ("1|ALICE".into(), String::new())
    );
    world.edit("alice", "a", "1|ALICE|more");
    world.edit("bob", "a", "bob|1|ALICE|more");
    world.run("bob", &["leave"]).ok();
    world.run("alice", &["commit", "-m", "x"]).refused().says("a hook staged uncommitted lines of bob in a");
    assert_eq!(world.committed("HEAD", "a"), "1|ALICE");
}

#[test]
fn anothers_line_that_a_hook_rewords_and_stages_is_still_not_committed() {
    for commit in ["tagout commit -m x", "git add a; git commit -qm x"] {
        let world = with_hook("sed -i.bak s/^let/const/ b; rm b.bak; git add b");
        world.edit("bob", "b", "1|let half = 1;");
        if commit.starts_with("tagout") {
            world.run("bob", &["leave"]).ok();
        }
        // The second try finds the line fixed already.
        for _ in 0..2 {
            let output = world.sh("alice", commit).says("uncommitted lines of bob");
            assert_eq!(world.committed("HEAD", "b"), "1", "{}", output.stderr);
        }
        assert_eq!((world.text("b"), world.blame("b")), ("1|const half = 1;".into(), "-?".into()));
        world.human(&["revert", "bob", "--include-uncertain"]).ok();
        assert_eq!(world.text("b"), "1");
    }
}

#[test]
fn anothers_line_that_a_hook_rewords_can_be_committed_with_theirs_and_is_no_loss() {
    // Each try rewords it once more.
    let world = with_hook("sed -i.bak 's/= 1/= 1 + 0/' b; rm b.bak; git add b");
    world.edit("bob", "b", "1|let half = 1;");
    world.run("bob", &["leave"]).ok();
    for _ in 0..2 {
        world.run("alice", &["commit", "-m", "x"]).refused().says("uncommitted lines of bob in b.");
    }
    world.sh("bob", "tagout whoami; tagout leave").ok().never_says("during your call");
    world.run("alice", &["commit", "-m", "x", "--with", "bob"]).ok();
    assert_eq!(world.committed("HEAD", "b"), "1|let half = 1 + 0 + 0 + 0;");
}

#[test]
fn a_commit_that_lands_meanwhile_is_never_undone() {
    // The stand-in for git lands a commit just before the real one starts to.
    let land = "export GIT_INDEX_FILE=../index; git read-tree HEAD; echo bob >> b; git add b; git update-ref HEAD $(git commit-tree -p HEAD -m bob $(git write-tree))";
    for hooks in ["", "-c core.hooksPath=/dev/null"] {
        let world = with_hook("true");
        let git = world.sh("human", "command -v git").stdout;
        world.write_script("../bin/git", &format!("#!/bin/sh\nif [ \"$1\" = commit ] && mkdir ../landed 2>/dev/null; then ({land}); fi\nexec {} {hooks} \"$@\"\n", git.trim()));
        world.sh("alice", &format!("PATH={}/bin:$PATH tagout commit -m alice", world.top.display())).ok();
        assert_eq!(world.git(&["log", "--format=%s"]), "alice\nbob\nbase\n", "{hooks}");
        assert_eq!((world.committed("HEAD", "a"), world.committed("HEAD", "b")), ("1|alice".into(), "1|bob".into()));
    }
}

#[test]
fn a_plain_commit_cannot_slip_in_and_undo_it() {
    let world = with_hook(PAUSE);
    world.edit("bob", "b", "1|bob");
    world.sh("bob", "git add b; tagout leave").ok();
    let alice = world.tagout("alice", &["commit", "-m", "alice"]).start();
    eventually("the hook runs", || world.exists("../paused"));
    assert_ne!(world.sh("bob", "git commit -m bob").says("index.lock").code, 0);
    world.write("../go", "");
    alice.finish().ok();
    world.sh("bob", "git commit -m bob").ok();
    assert_eq!((world.committed("HEAD", "a"), world.committed("HEAD", "b")), ("1|alice".into(), "1|bob".into()));
}

#[test]
#[ignore = "needs pre-commit"]
fn an_edit_during_the_pre_commit_framework_survives_and_is_not_committed() {
    for commit in ["tagout commit -m alice", "git add a; git commit -m alice"] {
        let config = "repos:\n- repo: local\n  hooks:\n  - {id: slow, name: slow, language: system, entry: sh slow.sh, always_run: true}\n";
        let world =
            World::with_files(&[("a", "1\n"), ("b", "1\n"), (".pre-commit-config.yaml", config), ("slow.sh", PAUSE)]);
        world.command(python_tool("pre-commit")).arg("install").run().ok();
        world.human(&["init"]).ok();
        world.edit("alice", "a", "1|alice");
        world
            .sh(
                "carol",
                "tagout reserve b; echo carol >> b; tagout release b; tagout reserve 'b*' --shared; tagout leave",
            )
            .ok();
        let alice = world.command("sh").args(["-ec", commit]).env("TAGOUT_AGENT", "alice").start();
        eventually("the hook runs", || world.exists("../paused"));
        assert_eq!(world.text("b"), "1", "the framework hides unstaged work");
        world.human(&["status"]).ok();

        let hook = |event: &str| {
            let input =
                serde_json::json!({ "file_path": world.repo.join("b"), "old_string": "1\n", "new_string": "bob\n1\n" });
            let payload = serde_json::json!({ "session_id": "s", "cwd": world.repo, "hook_event_name": event, "tool_name": "Edit", "tool_use_id": "t", "tool_input": input });
            world.write(&format!("../{event}"), payload.to_string());
            format!("tagout hook claude < ../{event}")
        };
        let edit = format!(
            "touch ../began; {}; {{ echo bob; cat b; }} > ../b; cat ../b > b; {}",
            hook("PreToolUse"),
            hook("PostToolUse")
        );
        let bob = world.command("sh").args(["-ec", &edit]).env("TAGOUT_AGENT", "bob").start();
        eventually("bob has joined", || world.status_of("bob").is_object());
        world.write("../go", "");
        alice.finish().ok();
        bob.finish().ok();
        assert_eq!(
            (world.text("b"), world.blame("b"), world.committed("HEAD", "b")),
            ("bob|1|carol".into(), "b-c".into(), "1".into()),
            "{commit}"
        );
        world.run("carol", &["whoami"]).never_says("wiped");
    }
}

#[test]
fn commits_behind_a_slow_hook_hold_up_no_other_call_to_their_server() {
    let world = with_hook(PAUSE);
    let mut server = world.mcp("alice");
    let commits: Vec<u64> = (0..10).map(|_| server.begin("commit_my_changes", json!({ "message": "slow" }))).collect();
    eventually("the hook runs", || world.exists("../paused"));
    // The hook goes on only afterwards, so this would never return if it had to wait.
    assert_eq!(server.call("reserve_files", json!({ "patterns": ["b"], "reason": "x" }))["granted"], true);
    world.write("../go", "");
    assert_eq!(commits.into_iter().filter(|&id| server.finish(id)["committed"] == true).count(), 1);
}
