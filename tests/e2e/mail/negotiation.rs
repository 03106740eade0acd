//! Asking for a file and answering, between two real MCP servers.

use serde_json::json;

use super::{carry_on, dispute, each, negotiate, open_threads, text, with_agents};
use crate::support::eventually;

#[test]
fn a_release_reaches_agents_that_never_poll() {
    let (world, mut ann, mut bob) = dispute("src/a.go");
    let asked = negotiate(&mut bob);
    assert_eq!((&asked["status"], &asked["queue_position"]), (&json!("pending"), &json!(1)));
    assert_eq!(open_threads(&world)[0]["delivered"], false);

    let told = carry_on(&mut ann);
    assert_eq!(told["notices"][0]["thread_id"], asked["thread_id"]);
    assert!(text(&told).contains("bob asks you to release src/a.go, saying \"a fix\""), "{told}");
    assert_eq!(open_threads(&world)[0]["delivered"], true);

    let answer = json!({ "thread_id": asked["thread_id"], "action": "release", "reason": "mind the imports" });
    assert_eq!(ann.call("respond_to_release", answer.clone())["status"], "released");
    world.run("cat", &["reserve", "src/a.go"]).refused().says("bob holds src/a.go");
    assert_eq!(ann.call("respond_to_release", answer)["status"], "released");

    let handed = carry_on(&mut bob);
    assert!(text(&handed).contains("you now hold src/a.go"), "{handed}");
    assert_eq!(each(&handed["mail"], "body"), ["mind the imports"]);
    // Having been told, it has the full TTL and not just the grace.
    world.advance(10 * 60);
    assert_eq!(world.held_by("bob"), ["src/a.go"]);
    assert!(open_threads(&world).is_empty());
}

#[test]
fn a_waiting_requester_wakes_with_each_answer() {
    let (world, mut ann, mut bob) = dispute("src/a.go");
    let request = json!({ "file": "src/a.go", "reason": "a fix", "wait_seconds": 50 });
    let waiting = bob.begin("negotiate_release", request.clone());
    world.until_waiting("bob");
    let thread = open_threads(&world)[0]["thread_id"].clone();
    ann.call(
        "respond_to_release",
        json!({ "thread_id": thread, "action": "defer", "eta_minutes": 20, "reason": "tests" }),
    );
    let deferred = bob.finish(waiting);
    assert_eq!((&deferred["status"], &deferred["answer"]), (&json!("deferred"), &json!("tests")));
    assert!((1000..=1200).contains(&deferred["eta_seconds"].as_u64().unwrap()), "{deferred}");

    let waiting = bob.begin("negotiate_release", request);
    ann.call("respond_to_release", json!({ "thread_id": thread, "action": "release" }));
    let released = bob.finish(waiting);
    assert_eq!((&released["status"], &released["granted"]), (&json!("released"), &json!(true)));
    assert_eq!(released["thread_id"], thread);
}

#[test]
fn a_wait_that_runs_out_says_when_escalation_opens() {
    let (world, _ann, mut bob) = dispute("src/a.go");
    let reply = bob.call("negotiate_release", json!({ "file": "src/a.go", "reason": "a fix", "wait_seconds": 0.05 }));
    assert_eq!(reply["status"], "timeout");
    assert!((400..=600).contains(&reply["escalation_opens_in_seconds"].as_u64().unwrap()), "{reply}");
    world.advance(600);
    let again = negotiate(&mut bob);
    assert_eq!((&again["status"], &again["thread_id"]), (&json!("timeout"), &reply["thread_id"]));
    assert!(text(&again).contains("Now you may take it over"), "{again}");
    assert_eq!(open_threads(&world).len(), 1);
}

#[test]
fn a_wider_holder_gives_up_just_what_was_asked() {
    let (world, mut ann, mut bob) = dispute("src/*.go");
    let thread = negotiate(&mut bob)["thread_id"].clone();
    // A second lease on the file, which the thread knows nothing of.
    assert_eq!(ann.call("reserve_files", json!({ "patterns": ["src/a.go"], "reason": "" }))["granted"], true);
    let reply = ann.call("respond_to_release", json!({ "thread_id": thread, "action": "release" }));
    assert_eq!(reply["kept"][0]["except"], json!(["src/a.go"]));
    assert_eq!(world.held_by("bob"), ["src/a.go"]);
    world.run("bob", &["check", "src/a.go"]).ok();
    world.run("bob", &["check", "src/b.go"]).refused();
    // Renewing the wide pattern does not take the file back.
    world.run("ann", &["reserve", "src/*.go"]).ok();
    world.run("ann", &["check", "src/a.go"]).refused();
}

#[test]
fn request_release_only_asks_and_still_gets_the_file() {
    let (world, mut ann, mut bob) = dispute("src/*.go");
    let asked = bob.call("request_release", json!({ "pattern": "src/a.go", "reason": "a fix", "agent_name": "ann" }));
    assert_eq!(asked["status"], "pending");
    assert_eq!(world.status_of("bob")["waits_for"], json!([]));
    ann.call("respond_to_release", json!({ "thread_id": asked["thread_id"], "action": "release" }));
    world.run("cat", &["reserve", "src/a.go"]).refused().says("bob holds");

    let free = bob.call("request_release", json!({ "pattern": "README", "reason": "" }));
    assert_eq!((&free["status"], &free["granted"]), (&json!("released"), &json!(false)));
    let wrong = bob.error("request_release", json!({ "pattern": "src/b.go", "reason": "", "agent_name": "cat" }));
    assert!(wrong["hint"].as_str().unwrap().contains("held by ann"), "{wrong}");
}

#[test]
fn a_release_goes_to_the_queue_in_its_order() {
    let world = with_agents(&[]);
    world.run("ann", &["reserve", "src/a.go"]).ok();
    world.run("bob", &["negotiate", "src/a.go"]).ok();
    let second = world.json("cat", &["negotiate", "src/a.go"]);
    assert_eq!(second["queue_position"], 2);
    world.run("ann", &["respond", second["thread_id"].as_str().unwrap(), "release"]).ok();
    assert_eq!(world.held_by("bob"), ["src/a.go"]);
    world.run("cat", &["whoami"]).says("It goes to the queue").never_says("you now hold");
    world.run("bob", &["release", "--all"]).ok();
    world.run("cat", &["whoami"]).says("you now hold src/a.go");
}

#[test]
fn every_shared_holder_is_asked_in_one_thread() {
    let world = with_agents(&[]);
    world.run("ann", &["reserve", "src", "--shared"]).ok();
    world.run("cat", &["reserve", "src/a.go", "--shared"]).ok();
    let asked = world.json("bob", &["negotiate", "src/a.go"]);
    let thread = asked["thread_id"].as_str().unwrap();
    assert_eq!(each(&json!(open_threads(&world)), "holder"), ["ann", "cat"]);
    world.run("ann", &["respond", thread, "release"]).ok();
    assert!(world.held_by("bob").is_empty());
    world.run("cat", &["respond", thread, "release"]).ok();
    assert_eq!(world.held_by("bob"), ["src/a.go"]);
}

#[test]
fn only_the_holder_responds_and_within_the_limit() {
    let (world, mut ann, mut bob) = dispute("src/a.go");
    let thread = negotiate(&mut bob)["thread_id"].clone();
    assert_eq!(
        bob.error("respond_to_release", json!({ "thread_id": thread, "action": "release" }))["code"],
        "not_yours"
    );
    world.human(&["respond", thread.as_str().unwrap(), "release"]).refused();
    let defer = |minutes: f64| json!({ "thread_id": thread, "action": "defer", "eta_minutes": minutes });
    assert_eq!(ann.error("respond_to_release", defer(61.0))["code"], "limit_exceeded");
    assert_eq!(ann.error("respond_to_release", defer(0.0))["code"], "invalid_argument");
    assert_eq!(ann.error("respond_to_release", defer(-1.0))["code"], "invalid_argument");
    assert_eq!(ann.call("respond_to_release", defer(60.0))["status"], "deferred");
    assert!(text(&carry_on(&mut bob)).contains("ann needs src/a.go for 1h more"));
    world.run("ann", &["respond", "thread-999", "release"]).exits(1).says("not a negotiation");
    assert_eq!(world.held_by("ann"), ["src/a.go"]);
}

#[test]
fn any_end_of_the_lease_settles_the_thread() {
    for (ending, why) in [
        ("release", "it was released"),
        ("leave", "it was released"),
        ("stop", "the turn ended"),
        ("expiry", "it expired"),
        ("death", "the holder's process ended"),
    ] {
        let (world, mut ann, mut bob) = dispute("src/a.go");
        ann.call("reserve_files", json!({ "patterns": ["src/a.go"], "reason": "", "ttl_minutes": 8 }));
        negotiate(&mut bob);
        match ending {
            "release" => drop(ann.call("release_all", json!({}))),
            "leave" => drop(world.run("ann", &["leave"]).ok()),
            "stop" => drop(world.run("ann", &["hook", "stop"]).ok()),
            "expiry" => world.advance(8 * 60),
            _ => drop(ann),
        }
        // Nobody else looks at the store: the requester's own call has to notice.
        let told = carry_on(&mut bob);
        assert!(text(&told).contains(why) && text(&told).contains("you now hold src/a.go"), "{ending}: {told}");
        assert!(open_threads(&world).is_empty(), "{ending}");
        world.run("ann", &["whoami"]).never_says("asks you");
    }
}

#[test]
fn a_request_goes_when_its_requester_leaves() {
    let world = with_agents(&[]);
    world.run("ann", &["reserve", "src/a.go"]).ok();
    let asked = world.json("bob", &["negotiate", "src/a.go"]);
    world.run("bob", &["leave"]).ok();
    world.run("ann", &["whoami"]).never_says("asks you");
    world.run("ann", &["respond", asked["thread_id"].as_str().unwrap(), "release"]).refused().says("withdrawn");
    assert_eq!(world.held_by("ann"), ["src/a.go"]);
}

#[test]
fn asking_again_does_not_pile_up_notices() {
    let (world, mut ann, mut bob) = dispute("src/a.go");
    (0..3).for_each(|_| drop(negotiate(&mut bob)));
    let waiting = bob.begin(
        "negotiate_release",
        json!({ "file": "src/a.go", "reason": "", "urgency": "urgent", "wait_seconds": 50 }),
    );
    eventually("the request is urgent", || open_threads(&world)[0]["urgent"] == true);
    assert_eq!(each(&carry_on(&mut ann)["notices"], "kind"), ["negotiation"]);
    ann.call("release_all", json!({}));
    assert_eq!(bob.finish(waiting)["status"], "released");
}
