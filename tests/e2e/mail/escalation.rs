//! Taking a file over once the deadline has passed.

use serde_json::{Value, json};

use super::{carry_on, dispute, negotiate, open_threads, text, with_agents};

fn force(thread: &Value) -> Value {
    json!({ "thread_id": thread, "reason": "the build is down" })
}

#[test]
fn escalation_opens_after_ten_minutes_and_never_happens_by_itself() {
    let (world, mut ann, mut bob) = dispute("src/*.go");
    world.write("src/a.go", "ann's work\n");
    let thread = negotiate(&mut bob)["thread_id"].clone();
    world.advance(8 * 60);
    let early = bob.error("force_release_negotiation", force(&thread));
    assert_eq!((&early["code"], &early["retryable"]), (&json!("too_early"), &json!(true)));

    world.advance(2 * 60);
    assert!(text(&carry_on(&mut bob)).contains("the deadline has passed"));
    assert_eq!(carry_on(&mut bob)["notices"], Value::Null);
    assert_eq!(world.held_by("ann"), ["src/*.go"]);
    assert_eq!(ann.error("force_release_negotiation", force(&thread))["code"], "not_yours");
    world.run("cat", &["escalate", thread.as_str().unwrap()]).refused().says("only bob");

    let taken = bob.call("force_release_negotiation", force(&thread));
    assert_eq!((&taken["status"], &taken["granted"]), (&json!("released"), &json!(true)));
    let told = carry_on(&mut ann);
    assert!(text(&told).contains("bob took it away, saying \"the build is down\". Your edits stay"), "{told}");
    assert!(!text(&told).contains("asks you"), "{told}");
    assert_eq!(world.read("src/a.go"), "ann's work\n");
    world.run("bob", &["check", "src/b.go"]).refused();
    assert!(open_threads(&world).is_empty());
}

#[test]
fn an_urgent_request_opens_after_five() {
    let (world, _ann, mut bob) = dispute("src/a.go");
    let asked = bob.call("negotiate_release", json!({ "file": "src/a.go", "reason": "", "urgency": "urgent" }));
    world.advance(3 * 60);
    assert_eq!(bob.error("force_release_negotiation", force(&asked["thread_id"]))["code"], "too_early");
    world.advance(2 * 60);
    assert_eq!(bob.call("force_release_negotiation", force(&asked["thread_id"]))["granted"], true);
}

#[test]
fn only_the_first_deferral_moves_the_deadline() {
    let (world, mut ann, mut bob) = dispute("src/a.go");
    let thread = negotiate(&mut bob)["thread_id"].clone();
    let defer = |minutes: u32| json!({ "thread_id": thread, "action": "defer", "eta_minutes": minutes });
    ann.call("respond_to_release", defer(25));
    world.advance(20 * 60);
    assert_eq!(negotiate(&mut bob)["status"], "deferred");
    assert_eq!(bob.error("force_release_negotiation", force(&thread))["code"], "too_early");
    ann.call("respond_to_release", defer(60));
    world.advance(5 * 60);
    assert_eq!(bob.call("force_release_negotiation", force(&thread))["granted"], true);
}

#[test]
fn a_short_deferral_does_not_bring_the_deadline_forward() {
    let (world, mut ann, mut bob) = dispute("src/a.go");
    let thread = negotiate(&mut bob)["thread_id"].clone();
    ann.call("respond_to_release", json!({ "thread_id": thread, "action": "defer", "eta_minutes": 1 }));
    world.advance(5 * 60);
    assert_eq!(bob.error("force_release_negotiation", force(&thread))["code"], "too_early");
}

#[test]
fn escalation_is_pinned_to_the_lease_that_was_asked_for() {
    let (world, mut ann, mut bob) = dispute("src/a.go");
    let thread = bob.call("request_release", json!({ "pattern": "src/a.go", "reason": "" }))["thread_id"].clone();
    ann.call("release_all", json!({}));
    world.run("ann", &["reserve", "src/a.go", "--ttl", "2h"]).ok();
    world.advance(20 * 60);
    assert_eq!(bob.error("force_release_negotiation", force(&thread))["code"], "changed");
    assert_eq!(world.held_by("ann"), ["src/a.go"]);
}

#[test]
fn the_one_who_escalates_gets_the_file_ahead_of_the_queue() {
    let world = with_agents(&[]);
    world.run("ann", &["reserve", "src/a.go", "--ttl", "2h"]).ok();
    world.run("cat", &["negotiate", "src/a.go"]).ok();
    let asked = world.json("bob", &["negotiate", "src/a.go", "--urgent"]);
    world.advance(5 * 60);
    world.run("bob", &["escalate", asked["thread_id"].as_str().unwrap()]).ok().says("you now hold src/a.go");
    assert_eq!(world.status_of("cat")["waits_for"][0]["on"], json!(["bob"]));
}
