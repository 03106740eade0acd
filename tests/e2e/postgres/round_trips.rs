//! What a call costs on the network. These are counts, which no machine's speed changes.

use serde_json::json;

use super::{Server, machine, proxy::Proxy};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_call_takes_few_round_trips_and_a_read_takes_no_lock() {
    let server = Server::start();
    let proxy = Proxy::to(&server);
    // With a delay, what is sent together also arrives together.
    proxy.set_delay(std::time::Duration::from_millis(2));
    let world = machine(&proxy.url);
    world.run("bob", &["reserve", "src/b.rs", "docs/**"]).ok();
    let mut ann = world.mcp("ann");
    // A server learns on its second call how its client is traced.
    for _ in 0..2 {
        ann.call("list_agents", json!({}));
    }
    for (tool, arguments, most_under_lock) in [
        ("reserve_files", json!({ "patterns": ["src/a.rs"], "reason": "" }), 4),
        ("reserve_files", json!({ "patterns": ["src/b.rs"], "reason": "" }), 4),
        ("reserve_files", json!({ "patterns": ["x", "y", "z/**"], "reason": "" }), 4),
        ("release_files", json!({ "patterns": ["src/a.rs"] }), 4),
        ("release_all", json!({}), 4),
        ("send_message", json!({ "to": "bob", "body": "hello" }), 4),
        ("set_note", json!({ "key": "k", "value": "v" }), 4),
        ("check_conflicts", json!({ "patterns": ["src/**"] }), 0),
        ("get_note", json!({ "key": "k" }), 0),
        ("fetch_inbox", json!({}), 0),
        ("my_reservations", json!({}), 0),
        ("lock_resource", json!({ "name": "l" }), 4),
        ("unlock_resource", json!({ "name": "l" }), 4),
        ("increment_counter", json!({ "name": "l" }), 4),
        ("signal_event", json!({ "name": "e" }), 4),
        ("push_task", json!({ "name": "t" }), 4),
    ] {
        let trips = proxy.round_trips(|| ann.call(tool, arguments.clone()));
        assert!((1..=6).contains(&trips.all) && trips.under_lock <= most_under_lock, "{tool} {arguments}: {trips:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_calls_of_a_worker_and_the_overview_take_few_round_trips_in_a_larger_fleet() {
    let server = Server::start();
    let proxy = Proxy::to(&server);
    proxy.set_delay(std::time::Duration::from_millis(2));
    let world = machine(&server.url);
    for index in 0..12 {
        world.run(&format!("agent-{index}"), &["reserve", &format!("f{index}")]).ok();
        world.run("bob", &["task", "push", "lint"]).ok();
    }
    world.run("bob", &["task", "claim"]).ok();
    let mut ann =
        crate::support::Mcp::start(world.tagout("ann", &["mcp", "--tools", "all"]).env("TAGOUT_STORE", &proxy.url));
    let mut counts = Vec::new();
    // The first round teaches the server what these calls ask.
    for _ in 0..3 {
        counts.clear();
        let mut count = |tool: &'static str, arguments: serde_json::Value| {
            let mut reply = json!(null);
            let trips = proxy.round_trips(|| reply = ann.call(tool, arguments.clone()));
            counts.push((tool, trips.all, trips.under_lock));
            reply
        };
        let token = count("claim_next_task", json!({}))["lease_token"].clone();
        count("reserve_files", json!({ "patterns": ["src/a.rs"], "reason": "" }));
        count("release_files", json!({ "patterns": ["src/a.rs"] }));
        count("get_note", json!({ "key": "k" }));
        count("renew_task_lease", json!({ "lease_token": token }));
        count("complete_task", json!({ "lease_token": token }));
        count("list_agents", json!({}));
    }
    // Completing a task takes the lock twice, and looks at the worker's files in between.
    let most = [(7, 4), (6, 4), (6, 4), (7, 2), (6, 4), (7, 5), (14, 0)];
    for ((tool, all, under_lock), most) in counts.iter().zip(most) {
        assert!(*all <= most.0 && *under_lock <= most.1, "{tool}: {counts:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_waiter_is_woken_only_by_what_concerns_it() {
    let server = Server::start();
    let proxy = Proxy::to(&server);
    let world = machine(&server.url);
    let mut ann = world.mcp("ann");
    ann.call("reserve_files", json!({ "patterns": ["src/a.rs"], "reason": "" }));
    // Only the waiter goes through the proxy.
    let mut bob = crate::support::Mcp::start(world.tagout("bob", &["mcp"]).env("TAGOUT_STORE", &proxy.url));
    let waiting = bob.begin("reserve_files", json!({ "patterns": ["src/a.rs"], "reason": "", "wait_seconds": 50 }));
    world.until_waiting("bob");
    let trips = proxy.round_trips(|| {
        for _ in 0..50 {
            ann.call("reserve_files", json!({ "patterns": ["src/b.rs"], "reason": "" }));
            ann.call("release_files", json!({ "patterns": ["src/b.rs"] }));
        }
    });
    // It looks once a second whether the holder lives, and keeps its place every other time.
    assert!(trips.all < 50, "{trips:?}");
    ann.call("release_all", json!({}));
    assert_eq!(bob.finish(waiting)["granted"], true);
}
