//! The lease engine, through file reservations.

mod holders;
mod input;
mod overlap;
mod queue;
mod releasing;
mod time;

use serde_json::Value;

use crate::support::World;

fn world() -> World {
    World::with_files(&[("src/a.rs", "a\n"), ("src/b.rs", "b\n"), ("docs/guide.md", "guide\n")])
}

/// Joins the queue and stays in it between calls, as a wait that ran out does.
#[track_caller]
fn enqueue(world: &World, agent: &str, patterns: &[&str]) -> Value {
    let reply = world.json(agent, &[&["reserve", "--wait", "1s"], patterns].concat());
    assert!(reply["wake_token"].is_string(), "{reply}");
    reply
}
