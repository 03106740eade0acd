//! What an agent is told, and what the end of a turn releases.

use super::seat::{CLIENTS, Seat, world};

const FILES: &[(&str, &str)] = &[("a.txt", "one\n"), ("b.txt", "two\n")];

#[test]
fn mail_reaches_every_client_once_and_only_where_it_is_shown() {
    for client in CLIENTS {
        let world = world(FILES);
        let alice = Seat::named(&world, client, "alice");
        assert_eq!(alice.prompt("Work").context.contains("You are alice"), client == "cursor");
        world.run("bob", &["send", "alice", "mind the \x1b[2J parser"]).ok();
        alice.stop();
        let pending = alice.begin(alice.running("ls"));
        assert_eq!(pending.answer.context, "");
        pending.finish(|| {}).tells("Mail from bob").tells("> mind the \\u{1b}[2J parser");
        alice.sh("ls").silent();
    }
}

#[test]
fn the_briefing_names_the_others_and_comes_again_after_compaction() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    assert_eq!(alice.start().tells("You are alice.").context.lines().count(), 1);
    alice.prompt("Fix auth").silent();
    alice.edit("a.txt", "one", "ONE").silent();
    bob.start().tells("alice is at work here too on \"Fix auth\", and holds a.txt.").tells("tagout commit");
    bob.edit("b.txt", "two", "TWO").silent();
    bob.sh("tagout send alice hello").allowed();

    let [summariser, compacted] =
        ["SubagentStop.compaction", "SessionStart.compact"].map(|name| alice.payload([name; 5]));
    alice.send(&summariser).silent();
    alice.send(&compacted).tells("You are alice.").tells("You hold a.txt.").tells("> hello");
    world.human(&["log", "--kind", "all"]).never_says("alice.1");
    bob.send(&bob.payload(["PostCompact"; 5])).silent();
    bob.sh("ls").tells("You are bob.").tells("You hold b.txt.");
}

#[test]
fn stop_releases_reservations_and_the_next_prompt_says_so() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    alice.sh("tagout reserve b.txt && tagout lock db").allowed();
    alice.edit("a.txt", "one", "ONE").silent();
    alice.stop();
    world.run("bob", &["check", "a.txt", "b.txt"]).ok();
    world.run("bob", &["lock", "db"]).refused();
    alice.prompt("Go on").tells("You no longer hold b.txt: the turn ended");

    world.write(".tagout.toml", "keep_on_stop = true");
    alice.sh("tagout reserve b.txt").allowed();
    alice.sub_agent("x").edit("a.txt", "ONE", "1").allowed();
    alice.stop();
    world.run("bob", &["check", "b.txt"]).refused();
    alice.end();
    world.run("bob", &["check", "a.txt", "b.txt"]).ok();
    world.run("bob", &["lock", "db"]).ok();
}

#[test]
fn a_sub_agent_that_never_reports_its_stop_does_not_hold_up_its_parent() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    alice.sh("tagout reserve b.txt").allowed();
    alice.sub_agent("interrupted").start().allowed();
    world.advance(61);
    let mut busy = alice.payload(["Stop"; 5]);
    busy["background_tasks"] = serde_json::json!([{ "id": "interrupted" }]);
    alice.send(&busy).silent();
    world.run("bob", &["check", "b.txt"]).refused();
    alice.stop();
    world.run("bob", &["check", "b.txt"]).ok();
}

#[test]
fn a_denied_agent_is_told_when_the_file_is_its_own() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    alice.sh("tagout reserve a.txt").silent();
    bob.edit("a.txt", "one", "1").denied("number 1 in the queue");
    alice.stop();
    bob.sh("ls").tells("you now hold a.txt");
}

#[test]
fn the_next_agent_to_edit_a_reverted_file_gets_a_heads_up() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "gemini", "bob"));
    alice.edit("a.txt", "one", "ONE").silent();
    alice.sh("tagout revert alice").allowed();
    alice.stop();
    bob.edit("a.txt", "one", "1").tells("Heads-up on a.txt");
}

#[test]
fn prompts_can_be_kept_out_of_the_record() {
    let world = world(FILES);
    world.write(".tagout.toml", "record_prompts = false");
    let alice = Seat::named(&world, "claude", "alice");
    alice.prompt("a secret").silent();
    alice.edit("a.txt", "one", "ONE").silent();
    for command in ["status", "log", "contributions"] {
        world.human(&[command, "--json"]).ok().says("alice").never_says("secret");
    }
}
