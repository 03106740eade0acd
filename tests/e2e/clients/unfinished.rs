//! Calls that get no second hook, that wait for approval, or that go on in the background.

use std::{thread::sleep, time::Duration};

use serde_json::json;

use super::seat::{CLIENTS, Seat, authors, world};

const FILES: &[(&str, &str)] = &[("a.txt", "one\ntwo\n"), ("b.txt", "one\n")];

#[test]
fn a_call_that_never_reports_keeps_only_what_its_content_shows() {
    for client in CLIENTS {
        let world = world(FILES);
        let alice = Seat::named(&world, client, "alice");
        alice.begin(alice.running("./generate > a.txt; rm -rf src; echo shown >> b.txt; ./serve"));
        world.append("a.txt", "by hand");
        world.append("b.txt", "shown");
        world.write("src/new.txt", "by hand\n");
        world.human(&["status"]).ok();
        alice.prompt("No, I did that myself").allowed();
        assert_eq!(
            ["a.txt", "b.txt", "src/new.txt"].map(|path| authors(&world, path)),
            ["- - -", "- alice", "-"],
            "{client}"
        );

        alice.begin(alice.editing("a.txt", "not in the file", "anything"));
        world.replace("a.txt", "two", "TWO");
        assert_eq!(authors(&world, "a.txt"), "- - -", "{client}");
        alice.begin(alice.running("npm run dev"));
        world.replace("a.txt", "one", "ONE");
        alice.stop();
        assert_eq!(authors(&world, "a.txt"), "- - -", "{client}");
    }
}

#[test]
fn a_call_ends_when_its_client_dies() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    let client = alice.begin_in_own_process(&alice.running("./generate > a.txt && echo shown >> b.txt && ./serve"));
    world.append("a.txt", "before it died");
    world.append("b.txt", "shown");
    assert_eq!(authors(&world, "a.txt"), "- - alice?");
    drop(client);
    world.append("a.txt", "after it died");
    assert_eq!((authors(&world, "a.txt"), authors(&world, "b.txt")), ("- - - -".into(), "- alice".into()));
}

#[test]
fn a_call_is_closed_although_its_agent_took_a_new_name() {
    let world = world(FILES);
    let seat = Seat::new(&world, "claude", "s");
    seat.sh("tagout join carol && date > b.txt && make --version").silent();
    world.append("b.txt", "by hand");
    assert_eq!(authors(&world, "b.txt"), "carol -");
}

#[test]
fn the_wait_for_approval_is_left_out_where_the_client_times_the_call() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    let [before, mut after] = alice.running("./generate >> a.txt");
    after["duration_ms"] = json!(0);
    let call = alice.begin([before, after]);
    world.append("a.txt", "by hand");
    world.append("b.txt", "by hand");
    assert_eq!(authors(&world, "b.txt"), "- alice?");
    // The user thinks about it.
    sleep(Duration::from_millis(1100));
    assert!(!call.finish(|| {}).context.contains("tagout record"));
    assert_eq!((authors(&world, "a.txt"), authors(&world, "b.txt")), ("- - -".into(), "- -".into()));
}

#[test]
fn a_background_command_is_judged_as_any_other_until_the_turn_ends() {
    for (client, argument, end) in
        [("claude", "run_in_background", ""), ("gemini", "is_background", ""), ("opencode", "unused", " &")]
    {
        let world = world(FILES);
        let alice = Seat::named(&world, client, "alice");
        let command = format!("./generate > b.txt{end}");
        let tools = ["Bash", "Bash", "run_shell_command", "bash", "Shell"];
        alice.begin(alice.call(tools, json!({ "command": command, argument: true }))).finish(|| {}).silent();
        alice.prompt("<task-notification>another one is done</task-notification>").allowed();
        world.write("b.txt", "made\n");
        world.append("a.txt", "meanwhile");
        assert_eq!(
            (authors(&world, "a.txt"), authors(&world, "b.txt")),
            ("- - alice?".into(), "alice".into()),
            "{client}"
        );
        world.write("b.txt", "by hand\nmade\nmore output\n");
        alice.stop();
        world.append("b.txt", "after the turn");
        assert_eq!(authors(&world, "b.txt"), "alice? alice alice -", "{client}");
    }
}

#[test]
fn a_declined_command_is_not_taken_for_a_later_one() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    alice.begin(alice.running("./generate > a.txt > b.txt && git commit -am generated"));
    world.append("a.txt", "by hand");
    alice.output("tagout commit -m x").refused().says("by hand");
    alice.write("b.txt", "").allowed();
    alice.stop();
    world.human(&["revert", "alice"]).ok();
    assert_eq!((world.text("a.txt"), world.text("b.txt")), ("one|two|by hand".into(), "one".into()));
}
