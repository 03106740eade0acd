//! Mail, negotiation and status, and the settings and stores that they rest on.

mod damaged_store;
mod delivery;
mod escalation;
mod inbox;
mod negotiation;
mod settings;
mod status;

use serde_json::{Value, json};

use crate::support::{Mcp, World};

/// One field of each object in a list, as text.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().into_iter().flatten().map(|item| item[field].as_str().unwrap()).collect()
}

fn text(reply: &Value) -> &str {
    reply["_text"].as_str().unwrap()
}

/// A world in which these agents have made a call.
fn with_agents(agents: &[&str]) -> World {
    let world = World::with_files(&[("src/a.go", "a\n"), ("src/b.go", "b\n")]);
    agents.iter().for_each(|agent| drop(world.run(agent, &["whoami"]).ok()));
    world
}

/// Two real servers: ann holds `held` for three hours, and bob wants `src/a.go`.
fn dispute(held: &str) -> (World, Mcp, Mcp) {
    let world = with_agents(&[]);
    let (mut ann, bob) = (world.mcp("ann"), world.mcp("bob"));
    let reply = ann.call("reserve_files", json!({ "patterns": [held], "reason": "rework", "ttl_minutes": 180 }));
    assert_eq!(reply["granted"], true);
    (world, ann, bob)
}

fn negotiate(agent: &mut Mcp) -> Value {
    agent.call("negotiate_release", json!({ "file": "src/a.go", "reason": "a fix" }))
}

/// A call that has nothing to do with mail.
fn carry_on(agent: &mut Mcp) -> Value {
    agent.call("check_conflicts", json!({ "patterns": ["elsewhere"] }))
}

fn open_threads(world: &World) -> Vec<Value> {
    world.json("human", &["status"])["threads"].as_array().unwrap().clone()
}
