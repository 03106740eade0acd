//! Around an edit tool.

use serde_json::json;

use super::seat::{Answer, CLIENTS, Seat, authors, feed, patch, world};
use crate::support::at_once;

const FILES: &[(&str, &str)] = &[("a.txt", "one\ntwo\nthree\n"), ("src/b.txt", "b\n")];

#[test]
fn every_client_is_kept_apart_and_credited_without_calling_a_tool() {
    for (first, second) in CLIENTS.into_iter().zip(CLIENTS.into_iter().cycle().skip(1)) {
        let world = world(FILES);
        let (alice, bob) = (Seat::named(&world, first, "alice"), Seat::named(&world, second, "bob"));
        alice.prompt("Fix the auth bug\nand more").allowed();
        alice.edit("a.txt", "one", "ONE").silent();
        bob.edit("a.txt", "ONE", "1").denied("Fix the auth bug");
        alice.execute("tagout reserve a.txt --agent alice").ok();
        bob.edit("a.txt", "three", "THREE")
            .denied("alice holds a.txt")
            .denied("Fix the auth bug")
            .denied("negotiate a.txt");
        bob.write("new.txt", "new\n").silent();
        alice.stop();
        bob.edit("a.txt", "three", "THREE").allowed();
        assert_eq!(authors(&world, "a.txt"), "alice - bob", "{first}, {second}");
        assert_eq!(authors(&world, "new.txt"), "bob");
        world.human(&["contributions", "--grep", "auth"]).ok().says("alice").never_says("bob");
    }
}

#[test]
fn an_edit_waits_in_the_queue_and_goes_ahead_on_release() {
    let world = world(FILES);
    let bob = Seat::named(&world, "claude", "bob");
    world.run("alice", &["reserve", "a.txt"]).ok();
    let [before, _] = bob.writing("a.txt", "x\n");
    let hook = feed(bob.hook().env("TAGOUT_WAIT", "60"), before.to_string().as_bytes());
    world.until_waiting("bob");
    world.run("alice", &["release", "--all"]).ok();
    Answer::of("claude", hook.finish()).silent();
    assert_eq!(world.held_by("bob"), ["a.txt"]);
}

#[test]
fn an_automatic_reservation_yields_after_an_idle_minute_and_a_requested_one_does_not() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    alice.sh("tagout reserve src").allowed();
    alice.edit("src/b.txt", "b", "B").silent();
    alice.edit("a.txt", "one", "ONE").silent();
    assert_eq!(world.held_by("alice"), ["src", "a.txt"]);
    world.advance(61);
    bob.execute("tagout reserve a.txt").ok();
    bob.edit("src/b.txt", "B", "C").denied("alice holds src");
    alice.sh("ls").tells("You no longer hold a.txt");
}

#[test]
fn of_several_that_write_one_binary_file_at_once_one_is_allowed() {
    let world = world(&[("a.txt", "\0")]);
    let seats = CLIENTS.map(|client| Seat::new(&world, client, "s"));
    let answers = at_once(seats.len(), |index| seats[index].begin(seats[index].writing("a.txt", "x\n")).answer);
    assert_eq!(answers.iter().filter(|answer| answer.denial.is_none()).count(), 1, "{answers:#?}");
}

#[test]
fn a_whole_write_that_drops_anothers_lines_is_denied_once() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "gemini", "bob"));
    alice.start().allowed();
    bob.edit("a.txt", "two", "two\nfrom bob").allowed();
    bob.sh("tagout commit -m work").allowed();
    bob.stop();
    alice.sh("cat > a.txt <<'E'\none\nE").denied("by bob:\n    + from bob");
    alice.write("a.txt", "one\ntwo\nfrom bob\nthree\nfour\n").allowed();
    alice.stop();
    bob.write("a.txt", "one\ntwo\nfrom bob\nthree\n").denied("by alice:\n    + four");
    bob.write("a.txt", "one\ntwo\nfrom bob\nthree\n").allowed();
}

#[test]
fn a_file_is_found_behind_links_and_in_other_worktrees_and_ignored_elsewhere() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "claude", "bob"));
    world.git(&["worktree", "add", "-q", "../other"]);
    for (target, link) in [("repo/src", "folder"), ("repo/src/b.txt", "file"), ("src/new.txt", "repo/dangling")] {
        std::os::unix::fs::symlink(target, world.top.join(link)).unwrap();
    }
    alice.sh("tagout reserve src").allowed();
    for path in ["../folder/b.txt", "../file", "dangling", "x/../src/c.txt", "../other/src/b.txt"] {
        bob.write(path, "x\n").denied("alice holds src");
    }
    Seat { cwd: world.top.clone(), ..bob.clone() }.write("repo/src/b.txt", "x\n").denied("alice holds src");
    bob.write("../outside.txt", "x\n").silent();
    bob.write(".git/description", "x\n").silent();

    alice.edit("a.txt", "one", "ONE").silent();
    bob.edit("../other/a.txt", "two", "TWO").allowed();
    assert_eq!(authors(&world, "a.txt"), "alice - -");
    world.human(&["-C", "../other", "blame", "a.txt"]).ok().says("bob").never_says("alice");
}

#[test]
fn a_patch_takes_all_its_files_or_none() {
    let world = world(FILES);
    let bob = Seat::named(&world, "codex", "bob");
    world.run("alice", &["reserve", "m.txt"]).ok();
    bob.send(&bob.payload(["", "PreToolUse.apply_patch.move-delete", "", "", ""])).denied("alice holds m.txt");
    assert!(world.held_by("bob").is_empty());

    let hunks = patch("*** Update File: a.txt\n@@\n-one\n+ONE\n two\n@@\n three\n+four\n*** Delete File: src/b.txt\n");
    let applied = bob.begin(bob.call(["", "apply_patch", "", "", ""], hunks)).finish(|| {
        world.write("a.txt", "ONE\ntwo\nthree\nfour\n");
        std::fs::remove_file(world.repo.join("src/b.txt")).unwrap();
    });
    applied.silent();
    assert_eq!(authors(&world, "a.txt"), "bob - - bob");
    bob.stop();
    world.human(&["revert", "bob"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_edit_that_failed_earns_no_credit() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    let [before, mut after] = alice.writing("a.txt", "x\n");
    after["hook_event_name"] = json!("PostToolUseFailure");
    alice.begin([before, after]).finish(|| world.write("a.txt", "by hand\n")).tells("the user or a tool changed");
    assert_eq!(authors(&world, "a.txt"), "-");
}

#[test]
fn the_mode_and_the_exempt_paths_are_followed() {
    let world = world(FILES);
    world.run("alice", &["reserve", "a.txt"]).ok();
    for (client, settings, is_told) in [
        ("claude", "mode = 'warn'", true),
        ("gemini", "mode = 'warn'", true),
        ("codex", "mode = 'off'", false),
        ("opencode", "exempt = ['a.txt']", false),
    ] {
        world.write(".tagout.toml", settings);
        let answer = Seat::named(&world, client, client).edit("a.txt", "two", &format!("two\n{client}")).allowed();
        assert_eq!(answer.context.contains("alice holds a.txt"), is_told, "{answer:#?}");
        assert!(world.held_by(client).is_empty());
    }
    assert_eq!(authors(&world, "a.txt"), "- - opencode codex gemini claude -");
}

#[test]
fn cursor_running_claudes_hooks_as_well_changes_nothing() {
    let world = world(FILES);
    let alice = Seat::named(&world, "cursor", "alice");
    let twice = |payload: &serde_json::Value| {
        alice.send(payload).silent();
        let again = feed(world.command(crate::support::BIN).args(["hook", "claude"]), payload.to_string().as_bytes());
        Answer::of("cursor", again.finish()).silent();
    };
    for ([before, after], content) in
        [(alice.writing("c.txt", "c\n"), "c\n"), (alice.running("echo d >> c.txt"), "c\nd\n")]
    {
        twice(&before);
        world.write("c.txt", content);
        twice(&after);
    }
    assert_eq!(world.held_by("alice"), ["c.txt"]);
    twice(&alice.payload(["", "", "", "", "stop"]));
    assert_eq!(authors(&world, "c.txt"), "alice alice");
    assert_eq!(world.human(&["log", "--kind", "all"]).ok().stdout.matches("joined").count(), 1);
}

#[test]
fn a_hand_edit_during_a_prompt_survives_the_revert_of_a_deletion() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    let input = json!({ "file_path": world.repo.join("a.txt"), "old_string": "two\n", "new_string": "" });
    alice
        .begin(alice.call(["Edit", "", "", "", ""], input))
        .finish(|| world.write("a.txt", "one\nthree\nhand\n"))
        .allowed();
    world.human(&["revert", "alice"]).ok().never_says("may be alice's");
    assert_eq!(world.read("a.txt"), "one\ntwo\nthree\nhand\n");
}
