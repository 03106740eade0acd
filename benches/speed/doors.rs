//! Each command through the command line, MCP and HTTP, in a small repository, a large one and an old one.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    aged::{self, HOT},
    http,
    support::World,
    table::{Times, timed},
    trees,
};

/// In an order in which each has something to do. Those without a tool or a route have only the command.
fn calls() -> Vec<(&'static str, &'static str, Value)> {
    let files = json!({ "patterns": ["notes/a.txt"], "reason": "bench" });
    vec![
        ("status", "list_agents", json!({})),
        ("whoami", "my_reservations", json!({})),
        ("reserve notes/a.txt", "reserve_files", files),
        ("check notes/**", "check_conflicts", json!({ "patterns": ["notes/**"] })),
        ("release notes/a.txt", "release_files", json!({ "patterns": ["notes/a.txt"] })),
        ("send door hello", "send_message", json!({ "to": "door", "body": "hello" })),
        ("inbox", "fetch_inbox", json!({})),
        ("lock build", "lock_resource", json!({ "name": "build" })),
        ("unlock build", "unlock_resource", json!({ "name": "build" })),
        ("note set plan text", "set_note", json!({ "key": "plan", "value": "text" })),
        ("task list", "list_tasks", json!({})),
        ("contributions", "list_contributions", json!({ "limit": 10 })),
        ("blame core/hot.go", "list_contributions", json!({ "path": HOT })),
        ("turns", "/turns", json!({})),
        ("log", "/activity", json!({})),
        ("diff door", "/diff?author=door", json!({})),
        ("review --json", "/review", json!({})),
        ("try -- true", "", json!({})),
        ("revert door", "revert_agent", json!({ "author": "door" })),
        ("restore", "restore_files", json!({})),
        ("commit -m work", "commit_my_changes", json!({ "message": "work" })),
        ("export --format agent-trace", "", json!({})),
        ("forecast", "forecast_conflicts", json!({})),
        ("doctor", "doctor", json!({})),
    ]
}

/// A clone of `TAGOUT_BENCH_REPOSITORY`, or else 100,000 generated files.
fn large() -> World {
    let Ok(source) = std::env::var("TAGOUT_BENCH_REPOSITORY") else { return trees::of_size(100_000) };
    let world = World::bare_start(&[]);
    world.git(&["pull", "-q", &source]);
    world
}

/// For each call, its median through each door.
fn measure(world: &World) -> Vec<String> {
    aged::event(world, "door", "SessionStart");
    world.sh("human", "CLAUDE_CODE_SESSION_ID=door tagout join door").ok();
    let (mut mcp, server, mut random) = (world.mcp("door"), http::Server::of(world), Rng::with_seed(4));
    let mut times = Vec::from_iter(calls().iter().map(|_| [0; 3].map(|_| Vec::<Duration>::new())));
    for door in (0..3).cycle().take(21) {
        aged::edit(world, "door", HOT, &mut random);
        for ((command, tool, mut arguments), times) in calls().into_iter().zip(&mut times) {
            let is_route = tool.starts_with('/');
            arguments["agent"] = json!("door");
            times[door].push(match door {
                0 => timed(|| world.run("door", &Vec::from_iter(command.split(' '))).ok()),
                1 if !tool.is_empty() && !is_route => timed(|| mcp.call(tool, arguments)),
                2 if is_route => timed(|| assert_eq!(server.get(tool).status, 200)),
                2 if !tool.is_empty() => timed(|| server.post(&format!("/api/{tool}"), arguments).is(200)),
                _ => continue,
            });
        }
    }
    let shown =
        |times: Vec<Duration>| if times.is_empty() { "-".into() } else { format!("{:.1}", Times(times).median()) };
    times.into_iter().map(|times| times.map(shown).join(" / ")).collect()
}

pub fn all() {
    let new = |world: World| {
        aged::add_files(&world, 0);
        measure(&world)
    };
    let (small, large, old) = (new(World::bare_start(&[])), new(large()), aged::after_sessions(500));
    aged::beside_a_fresh_one(&old);
    let old = measure(&old);
    println!("| Command | Small | Large | Old |\n|---|--:|--:|--:|");
    for (index, (command, ..)) in calls().into_iter().enumerate() {
        println!("| `{}` | {} | {} | {} |", command.split(' ').next().unwrap(), small[index], large[index], old[index]);
    }
}
