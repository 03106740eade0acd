//! Clients that run the hooks in Claude Code's settings.

use serde_json::{Value, json};

use super::seat::{Answer, Seat, authors, world};

/// The answers of the hooks of these clients to one event, which they get one after the other.
fn send_to(hooks: [&'static str; 2], seat: &Seat, payload: &Value) -> [Answer; 2] {
    hooks.map(|client| {
        let mut payload = payload.clone();
        payload["timestamp"] = json!(format!("when the hook of {client} ran"));
        Seat { client, ..seat.clone() }.send(&payload)
    })
}

#[test]
fn an_event_that_copilot_reports_to_two_hooks_is_handled_once() {
    for hooks in [["claude", "copilot"], ["copilot", "claude"]] {
        let world = world(&[("a.txt", "one\ntwo\n")]);
        Seat::named(&world, "codex", "ann").edit("a.txt", "one", "ann was here").allowed();
        let bob = Seat::named(&world, "copilot", "bob");
        let mut prompt = bob.payload(["UserPromptSubmit"; 5]);
        prompt["prompt"] = json!("Undo it");
        send_to(hooks, &bob, &prompt);
        assert_eq!(world.human(&["log", "--kind", "prompt"]).ok().stdout.matches("Undo it").count(), 1);

        let [before, after] = bob.editing("a.txt", "ann was here", "bob");
        let [first, second] = send_to(hooks, &bob, &before);
        first.denied("ann");
        second.silent();
        // It is denied once, so the same call now passes.
        for answer in send_to(hooks, &bob, &before) {
            answer.allowed();
        }
        world.write("a.txt", "bob\ntwo\n");
        world.human(&["send", "bob", "good morning"]).ok();
        let [first, second] = send_to(hooks, &bob, &after);
        assert!(first.json["additionalContext"].as_str().unwrap().contains("good morning"));
        second.silent();
        assert_eq!(authors(&world, "a.txt"), "bob -");
        assert!(world.human(&["status", "--json"]).ok().stdout.contains("copilot"));
    }
}

#[test]
fn a_second_hook_that_never_saw_a_denied_call_does_not_deny_its_next_try() {
    let world = world(&[("a.txt", "one\n")]);
    Seat::named(&world, "codex", "ann").edit("a.txt", "one", "ann was here").allowed();
    let bob = Seat::named(&world, "copilot", "bob");
    let [before, _] = bob.editing("a.txt", "ann was here", "bob");
    bob.send(&before).denied("ann");
    for answer in send_to(["copilot", "claude"], &bob, &before) {
        answer.allowed();
    }
}

#[test]
fn an_edit_that_is_not_understood_warns_once_shows_in_doctor_and_loses_nothing() {
    for (tool, input) in [
        ("replace_string_in_file", json!({ "filePath": "a.txt", "from": "x", "to": "y" })),
        ("create_document", json!({ "filePath": "a.txt", "content": "y" })),
        ("Edit", json!({ "target": "a.txt", "text": "y" })),
        ("Edit", json!({ "file_path": "a.txt", "before": "x", "after": "y" })),
    ] {
        let world = world(&[("a.txt", "one\n")]);
        Seat::named(&world, "codex", "ann").write("a.txt", "one\nann's line\n").allowed();
        let editor = Seat::named(&world, "claude", "bob");
        let call = |tool: &str, input: &Value| {
            ["PreToolUse", "PostToolUse"].map(|event| {
                json!({ "hookEventName": event, "sessionId": "s",
                        "cwd": world.repo, "tool_name": tool, "tool_input": input, "tool_use_id": "1" })
            })
        };
        editor.begin(call("read_file", &json!({ "filePath": "a.txt" }))).finish(|| {}).allowed();
        editor.begin(call("mcp__vault__write_secret", &json!({ "path": "secret/db" }))).finish(|| {}).allowed();
        assert!(!world.human(&["doctor"]).ok().stdout.contains("not understood"));

        let answer = editor.begin(call(tool, &input)).finish(|| world.write("a.txt", "one\n"));
        assert_eq!(answer.warning.matches(tool).count(), 1, "{answer:#?}");
        editor.begin(call(tool, &input)).finish(|| world.write("b.txt", "new\n")).allowed();
        world.human(&["doctor"]).ok().says(tool).says("not understood");
        assert_eq!(authors(&world, "b.txt"), "bob?");
        world.human(&["restore", "undo-1"]).ok();
        assert_eq!(world.read("a.txt"), "one\nann's line\n");

        editor.begin(call("run_in_terminal", &json!({ "command": "rm a.txt" }))).answer.denied("ann");
        world.sh("carol", "tagout reserve c.txt && touch c.txt").ok();
        editor.begin(call("delete_file", &json!({ "filePath": "c.txt" }))).answer.denied("carol");
    }
}

#[test]
fn an_edit_of_copilots_with_no_new_text_is_a_deletion() {
    let world = world(&[("a.txt", "one\n")]);
    Seat::named(&world, "codex", "ann").edit("a.txt", "one", "ann was here").allowed();
    let bob = Seat::named(&world, "copilot", "bob");
    let [mut before, _] = bob.editing("a.txt", "ann was here", "");
    before["tool_input"].as_object_mut().unwrap().remove("new_str");
    bob.send(&before).denied("ann");
}
