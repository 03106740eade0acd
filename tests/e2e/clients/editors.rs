//! Cursor and VS Code, replayed from the shapes of their payloads, and the tools that only Claude Code has.

use serde_json::{Value, json};

use super::seat::{Seat, authors, fixture, world};
use crate::support::{Run, World, at_once};

const FILES: &[(&str, &str)] = &[("a.txt", "one\ntwo\n"), ("web/a.txt", "one\n")];

/// A command as Cursor reports it, with no folder.
fn somewhere(cursor: &Seat, command: &str) -> [Value; 2] {
    cursor.running(command).map(|mut payload| {
        payload["cwd"] = json!("");
        payload
    })
}

#[test]
fn cursors_shell_is_followed_from_one_command_to_the_next() {
    let world = world(FILES);
    world.run("alice", &["reserve", "web/a.txt"]).ok();
    let cursor = Seat::named(&world, "cursor", "cur");
    for (before, is_denied) in
        [("ls", false), ("cd web", true), ("cd missing", true), ("(cd ..; ls)", true), ("cd ..", false)]
    {
        cursor.begin(somewhere(&cursor, before)).finish(|| {}).allowed();
        let answer = cursor.begin(somewhere(&cursor, "touch a.txt")).finish(|| {});
        assert_eq!(answer.denial.is_some(), is_denied, "after {before}");
    }
}

#[test]
fn a_shell_that_is_nobody_knows_where_wipes_nothing_unsaved() {
    let world = world(FILES);
    world.git(&["worktree", "add", "-q", "../side"]);
    let cursor = Seat::named(&world, "cursor", "cur");
    cursor.begin(somewhere(&cursor, "cd $(cat where)")).finish(|| {}).allowed();
    world.write("../side/a.txt", "typed by hand\n");
    let reset = || drop(world.git(&["-C", "../side", "reset", "-q", "--hard"]));
    cursor.begin(somewhere(&cursor, "git reset --hard")).finish(reset).allowed();
    world.human(&["-C", "../side", "restore", "undo-1"]).ok();
    assert_eq!(world.read("../side/a.txt"), "typed by hand\n");
}

#[test]
fn a_cd_that_may_not_have_run_leaves_gits_commands_guarded() {
    for command in ["false && cd ../side", "cd $(cat where)"] {
        let world = world(FILES);
        world.git(&["worktree", "add", "-q", "../side"]);
        let cursor = Seat::named(&world, "cursor", "cur");
        let [before, mut after] = somewhere(&cursor, command);
        after["tool_output"] = json!(r#"{"exitCode": 1}"#);
        cursor.begin([before, after]).finish(|| {}).allowed();
        world.write("a.txt", "typed by hand\n");
        cursor.begin(somewhere(&cursor, "git reset --hard")).answer.denied("a.txt");
    }
}

#[test]
fn a_command_that_the_user_declines_in_cursor_claims_nothing() {
    let world = world(FILES);
    let cursor = Seat::named(&world, "cursor", "cur");
    let [before, mut after] = cursor.running("npm run fmt");
    (after["hook_event_name"], after["failure_type"]) = (json!("postToolUseFailure"), json!("permission_denied"));
    cursor.begin([before, after]).finish(|| world.write("a.txt", "one\ntwo\nwhile it asked\n")).allowed();
    world.write("web/a.txt", "one\nafterwards\n");
    assert_eq!([authors(&world, "a.txt"), authors(&world, "web/a.txt")], ["- - -", "- -"]);
}

#[test]
fn the_read_before_cursors_edit_shows_the_model_nothing() {
    let world = world(FILES);
    let cursor = Seat::named(&world, "cursor", "cur");
    cursor.read("a.txt");
    world.write("a.txt", "one\ntwo\ntyped by hand\n");
    let write = cursor.writing("a.txt", "first\ntwo\ntyped by hand\n");
    let mut read = cursor.payload(["postToolUse.Read"; 5]);
    (read["tool_input"], read["tool_use_id"]) = (json!({ "file_path": "a.txt" }), write[0]["tool_use_id"].clone());
    cursor.send(&read).allowed();
    cursor.begin(write).finish(|| world.write("a.txt", "first\ntwo\ntyped by hand\n")).allowed();
    let stale = cursor.writing("a.txt", "first\nsecond\n");
    read["tool_use_id"] = stale[0]["tool_use_id"].clone();
    cursor.send(&read).allowed();
    cursor.begin(stale).answer.denied("typed by hand");
}

#[test]
fn cursors_sub_agents_are_bound_to_the_calls_that_started_them() {
    let world = world(FILES);
    let [ann, bob, other] = ["ann", "bob", "other"].map(|name| Seat::named(&world, "cursor", name));
    for seat in [&ann, &bob, &other] {
        seat.prompt("Work").tells("You are");
    }
    let (anns, bobs) = (ann.sub_agent("one"), bob.sub_agent("two"));
    for child in [&anns, &bobs] {
        child.start().allowed();
    }
    other.write("other.txt", "x\n").allowed();
    let call = bobs.writing("b.txt", "x\n").map(|mut payload| {
        payload["parent_tool_call_id"] = json!(format!("call for {}", bobs.id));
        payload
    });
    bobs.begin(call).finish(|| world.write("b.txt", "x\n")).allowed();
    anns.write("c.txt", "x\n").allowed();
    assert_eq!(["other.txt", "b.txt", "c.txt"].map(|path| authors(&world, path)), ["other", "bob.1", "ann.1"]);
    anns.stop();
    assert_eq!(world.held_by("ann.1"), [""; 0]);
}

#[test]
fn cursor_reports_failures_and_background_commands_in_its_own_way() {
    let world = world(FILES);
    Seat::named(&world, "claude", "alice").edit("a.txt", "two", "half done").allowed();
    let cursor = Seat::named(&world, "cursor", "cur");
    let [before, mut after] = cursor.running("make");
    (after["hook_event_name"], after["error_message"]) = (json!("postToolUseFailure"), json!("a.txt:2: broken"));
    cursor.begin([before, after]).finish(|| {}).tells("unfinished work of alice");

    let [before, mut after] = cursor.running("sleep 1; echo late >> web/a.txt");
    after["tool_output"] = json!(r#"{"shell_id": 1, "pid": 2}"#);
    cursor.begin([before, after]).finish(|| {}).allowed();
    world.write("web/a.txt", "one\nlate\n");
    assert_eq!(authors(&world, "web/a.txt"), "- cur");
}

#[test]
fn cursor_runs_its_own_hook_and_claude_codes_at_once() {
    let world = world(FILES);
    let cursor = Seat::named(&world, "cursor", "cur");
    let mut prompt = cursor.payload(["beforeSubmitPrompt"; 5]);
    prompt["prompt"] = json!("Rename it");
    let seats = ["cursor", "claude"].map(|client| Seat { client, ..cursor.clone() });
    at_once(2, |index| seats[index].send(&prompt));
    assert_eq!(world.human(&["log", "--kind", "prompt"]).ok().stdout.matches("Rename it").count(), 1);
}

/// VS Code's two payloads for a call of the session `name`.
fn in_vscode(world: &World, name: &str, tool: &str, input: Value) -> [Value; 2] {
    ["PreToolUse", "PostToolUse"].map(|event| {
        let mut payload = fixture(world, "vscode", &format!("PreToolUse.{tool}"));
        payload["tool_use_id"] = json!(format!("{name} {input}"));
        (payload["hook_event_name"], payload["session_id"], payload["tool_input"]) =
            (json!(event), json!(name), input.clone());
        payload
    })
}

#[test]
fn vscodes_terminal_is_the_session_that_has_a_command_under_way() {
    for hook in ["vscode", "claude"] {
        let world = world(FILES);
        let terminal = |name: &str, command: &str| {
            let seat = Seat::named(&world, hook, name);
            let pending = seat.begin(in_vscode(&world, name, "run_in_terminal", json!({ "command": command })));
            let output = world.command("sh").args(["-c", command]).env("COPILOT_AGENT", "1").run();
            pending.finish(|| {}).allowed();
            output
        };
        terminal("ann", "echo ann >> a.txt").ok();
        terminal("bob", "echo bob > b.txt").ok();
        world.write("web/a.txt", "typed by hand\n");
        terminal("bob", "git commit -am everything").exits(1).says("ann");
        terminal("ann", "tagout commit -m mine").ok();
        assert_eq!(world.git(&["show", "--name-only", "--format="]).trim(), "a.txt");
        assert_eq!(world.status_of("ann")["client"], "vscode");

        let waiting = in_vscode(&world, "bob", "run_in_terminal", json!({ "command": "tagout commit -m his" }));
        Seat::named(&world, hook, "bob").send(&waiting[0]).allowed();
        terminal("ann", "tagout whoami").exits(1).says("--agent");
    }
}

#[test]
fn vscodes_edit_is_credited_whenever_it_reaches_the_disk() {
    let replacement = json!({ "filePath": "a.txt", "oldString": "one", "newString": "first" });
    for (tool, input) in [
        ("replace_string_in_file", replacement.clone()),
        ("multi_replace_string_in_file", json!({ "replacements": [replacement] })),
        ("create_file", json!({ "filePath": "a.txt", "content": "first\ntwo\n" })),
    ] {
        for is_late in [false, true] {
            let world = world(FILES);
            let code = Seat::named(&world, "vscode", "vs");
            let pending = code.begin(in_vscode(&world, "vs", tool, input.clone()));
            pending.finish(|| world.write("a.txt", if is_late { "one\ntwo\n" } else { "first\ntwo\n" })).silent();
            world.write("a.txt", "first\ntwo\ntyped by hand\n");
            assert_eq!(authors(&world, "a.txt"), "vs - -", "{tool}, late: {is_late}");
        }
    }
}

#[test]
fn claude_codes_monitor_and_its_removal_of_a_worktree_are_commands() {
    let world = world(FILES);
    world.git(&["worktree", "add", "-q", "../side"]);
    Seat::named(&world, "claude", "alice").edit("a.txt", "one", "half done").allowed();
    world.write("../side/a.txt", "typed by hand\n");
    for (folder, tool, input, why) in [
        ("repo", "Monitor", json!({ "command": "git stash && npm test" }), "alice"),
        ("side/web", "ExitWorktree", json!({ "action": "remove", "discard_changes": true }), "a.txt"),
    ] {
        let bob = Seat { cwd: world.top.join(folder), ..Seat::named(&world, "claude", "bob") };
        let [mut before, _] = bob.running("");
        (before["tool_name"], before["tool_input"]) = (json!(tool), input);
        bob.send(&before).denied(why);
    }
}
