//! Expiry, renewal and the maximum hold.

use super::{enqueue, world};
use crate::support::{Run, World, eventually};

fn seconds_left(world: &World, agent: &str) -> u64 {
    world.status_of(agent)["holds"][0]["expires_in_seconds"].as_u64().unwrap()
}

#[test]
fn ten_silent_minutes_keep_a_reservation_and_sixteen_end_it() {
    let world = world();
    world.run("a", &["reserve", "src/a.rs"]).ok();
    world.advance(600);
    world.run("b", &["reserve", "src/a.rs"]).refused();
    world.advance(360);
    world.run("b", &["reserve", "src/a.rs"]).ok();
    world.run("a", &["whoami"]).says("You no longer hold src/a.rs: it expired");
    world.run("a", &["whoami"]).never_says("no longer");
    world.run("a", &["renew", "src/a.rs"]).refused().says("you do not hold src/a.rs");
}

#[test]
fn asking_again_renews_and_never_waits_on_oneself() {
    let world = world();
    let first = world.json("a", &["reserve", "src/a.rs", "--reason", "fix"]);
    world.advance(800);
    let again = world.json("a", &["reserve", "src/a.rs", "--wait", "1h"]);
    let lease = &again["reservations"][0];
    assert_eq!((&lease["id"], &lease["reason"]), (&first["reservations"][0]["id"], &"fix".into()));
    assert_eq!(lease["expires_in_seconds"], 900);
    assert_eq!(world.held_by("a"), ["src/a.rs"]);
}

#[test]
fn renew_takes_all_or_the_named_and_a_new_ttl() {
    let world = world();
    world.run("a", &["reserve", "src/a.rs", "docs", "--ttl", "10m"]).ok();
    world.advance(300);
    assert_eq!(world.json("a", &["renew"])["renewed"][1]["expires_in_seconds"], 600);
    world.run("a", &["renew", "docs", "--ttl", "2h"]).ok();
    world.advance(700);
    assert_eq!(world.held_by("a"), ["docs"]);
    world.run("b", &["renew", "lease-2"]).refused();
}

#[test]
fn renewals_stop_at_the_maximum_hold_only_while_someone_waits() {
    let world = world();
    world.write(".tagout.toml", "max_hold = \"20m\"\n");
    world.run("a", &["reserve", "src/a.rs"]).ok();
    world.run("c", &["reserve", "docs"]).ok();
    world.advance(600);
    enqueue(&world, "b", &["src/a.rs"]);
    world.run("a", &["renew"]).ok().says("maximum hold");
    world.run("a", &["reserve", "src/a.rs", "--ttl", "5h"]).ok().says("maximum hold");
    assert!((400..=600).contains(&seconds_left(&world, "a")));
    world.run("c", &["renew", "--ttl", "5h"]).ok().never_says("maximum hold");
    assert!(seconds_left(&world, "c") > 4 * 3600);
}

#[test]
fn an_agent_that_lapses_loses_its_leases_and_is_told() {
    let world = world();
    world.run("a", &["join", "--ttl", "5m"]).ok();
    world.run("a", &["reserve", "src", "--ttl", "2h"]).ok();
    for _ in 0..2 {
        world.advance(200);
        world.run("a", &["whoami"]).never_says("no longer");
    }
    world.advance(301);
    world.run("b", &["reserve", "src"]).ok();
    world.run("a", &["whoami"]).says("You no longer hold src: the holder was silent past its TTL");
}

#[test]
fn an_agent_does_not_lapse_while_it_waits() {
    let world = world();
    world.run("a", &["reserve", "src"]).ok();
    world.run("b", &["join", "--ttl", "5m"]).ok();
    world.run("b", &["reserve", "docs"]).ok();
    let waiting = world.tagout("b", &["reserve", "src", "--wait", "1h"]).start();
    world.until_waiting("b");
    for _ in 0..2 {
        world.advance(200);
        // Only the clock has moved, so a signal has to stand in for the waiter's own timer.
        world.run("a", &["renew"]).ok();
        eventually("b has been heard from", || world.status_of("b")["idle_seconds"].as_u64().unwrap() < 200);
    }
    world.run("a", &["release", "src"]).ok();
    waiting.finish().ok();
    assert_eq!(world.held_by("b"), ["docs", "src"]);
}
