//! Sending, and reading the inbox.

use serde_json::json;

use super::{each, with_agents};
use crate::support::{Run, at_once};

#[test]
fn sixteen_senders_at_once_lose_double_and_reorder_nothing() {
    const EACH: usize = 12;
    let world = with_agents(&["bob"]);
    let mut received = at_once(17, |index| {
        let mut agent = world.mcp(&if index == 16 { "bob".to_owned() } else { format!("s{index}") });
        let mut got = Vec::new();
        if index < 16 {
            (0..EACH).for_each(|n| drop(agent.call("send_message", json!({ "to": "bob", "body": n.to_string() }))));
        }
        // The reader takes mail both ways while it is still arriving.
        while index == 16 && got.len() < 16 * EACH {
            let page = agent.call("fetch_inbox", json!({ "wait_seconds": 50, "limit": 7 }));
            assert!(page["messages"][0].is_object(), "only {} came", got.len());
            let riding = super::carry_on(&mut agent);
            got.extend(
                [&page["messages"], &riding["mail"]].into_iter().filter_map(|list| list.as_array()).flatten().cloned(),
            );
        }
        got
    });
    let received = received.pop().unwrap();
    assert!(received.is_sorted_by(|a, b| a["id"].as_i64() < b["id"].as_i64()));
    for sender in 0..16 {
        let own = json!(received.iter().filter(|message| message["from"] == format!("s{sender}")).collect::<Vec<_>>());
        assert_eq!(each(&own, "body"), (0..EACH).map(|n| n.to_string()).collect::<Vec<_>>());
    }
    world.run("bob", &["inbox"]).says("No new mail.");
}

#[test]
fn all_means_every_other_live_agent() {
    let agents = ["a1", "a2", "a3", "a4", "a5", "a6", "a7"];
    let world = with_agents(&agents);
    world.run("gone", &["leave"]).ok();
    assert_eq!(each(&world.json("ann", &["send", "all", "main is red"])["recipients"], "agent"), agents);
    world.run("a1", &["whoami"]).says("> main is red");
    let inbox = world.json("ann", &["inbox"]);
    let open = inbox["sent"].as_array().unwrap().iter().filter(|receipt| receipt["delivered"] == false);
    assert_eq!(each(&json!(open.collect::<Vec<_>>()), "to"), ["a7", "a6", "a5", "a4", "a3", "a2"]);

    world.run("ann", &["send", "gone", "for later"]).ok().says("gone is not live");
    world.run("gone", &["whoami"]).says("> for later").never_says("main is red");
}

#[test]
fn an_unknown_recipient_gets_the_live_names() {
    let world = with_agents(&["bob", "cat"]);
    world.run("cat", &["leave"]).ok();
    for to in ["bobb", "Bob Smith", ""] {
        let error = &world.json("ann", &["send", to, "hi"])["error"];
        assert_eq!(
            (&error["code"], &error["hint"]),
            (&json!("unknown_agent"), &json!("Write to one of: bob, ann, human, all."))
        );
    }
    ["@bob", " Human", "ALL"].iter().for_each(|to| drop(world.run("ann", &["send", to, "hi"]).ok()));
}

#[test]
fn a_message_is_refused_only_past_its_limit() {
    let world = with_agents(&["bob"]);
    let mut ann = world.mcp("ann");
    let to_bob = |body: String| json!({ "to": "bob", "body": body });
    let error = ann.error("send_message", to_bob("x".repeat(64 * 1024 + 1)));
    assert_eq!(error["message"], "the message has 65537 bytes, and the limit is 64 KiB");
    assert_eq!(ann.error("send_message", to_bob(" \n".into()))["code"], "invalid_argument");
    assert_eq!(ann.error("send_message", to_bob("a\0b".into()))["code"], "invalid_argument");
    assert_eq!(
        ann.error("send_message", json!({ "to": "bob", "body": "x", "thread_id": "thread-9" }))["code"],
        "not_found"
    );
    let long = json!({ "file": "src/a.go", "reason": "x".repeat(4097) });
    assert_eq!(ann.error("negotiate_release", long)["code"], "limit_exceeded");
    ann.call("send_message", to_bob("x".repeat(64 * 1024)));
    assert_eq!(each(&world.json("bob", &["inbox"])["messages"], "body"), ["x".repeat(64 * 1024)]);
}

#[test]
fn the_inbox_pages() {
    let world = with_agents(&["bob"]);
    ["1", "2", "3"].iter().for_each(|body| drop(world.run("ann", &["send", "bob", body]).ok()));
    let first = world.json("bob", &["inbox", "--limit", "2"]);
    assert_eq!((each(&first["messages"], "body"), &first["truncated"]), (vec!["1", "2"], &json!(true)));
    let rest = world.json("bob", &["inbox", "--cursor", first["next_cursor"].as_str().unwrap()]);
    assert_eq!((each(&rest["messages"], "body"), &rest["truncated"]), (vec!["3"], &json!(false)));
    assert_eq!(each(&world.json("bob", &["inbox", "--cursor", "0"])["messages"], "body"), ["1", "2", "3"]);
    world.run("bob", &["inbox", "--wait", "1s"]).refused().says("No new mail.");
}

#[test]
fn a_wait_on_a_thread_ends_with_the_answer() {
    let world = with_agents(&["bob", "cat"]);
    let sent = world.json("ann", &["send", "bob", "which port?"]);
    let thread = sent["thread_id"].as_str().unwrap();
    world.run("ann", &["inbox", "--thread", thread, "--wait", "1s"]).refused().says("Nothing new");
    let waiting = world.tagout("ann", &["--json", "inbox", "--thread", thread, "--wait", "2m"]).start();
    world.run("cat", &["send", "ann", "something else"]).ok();
    world.run("bob", &["send", "ann", "8080", "--thread", thread]).ok();
    assert_eq!(each(&waiting.finish().ok().json()["messages"], "body"), ["which port?", "8080"]);
    world.run("ann", &["inbox"]).says("something else").never_says("8080");
    assert_eq!(world.json("cat", &["inbox", "--thread", thread])["messages"], json!([]));
}
