//! A fleet on a scratch PostgreSQL server, which syncs every commit.
//!
//! `TAGOUT_BENCH_OTHER` names another build of tagout, to be measured in the same run.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::{
    Server,
    proxy::Proxy,
    support::{BIN, Mcp, World, at_once},
    table::{Times, timed},
};

const SPAN: Duration = Duration::from_secs(4);

/// A project of its own. An empty URL means SQLite.
fn project(url: &str) -> World {
    let mut world = World::with_files(&[("a", "1\n")]);
    world.env.push(("TAGOUT_STORE".into(), url.into()));
    world.env.push(("TAGOUT_PROJECT".into(), format!("bench-{}", fastrand::u64(..))));
    world
}

fn agent(world: &World, binary: &str, name: &str) -> Mcp {
    let mut server = Mcp::start(world.command(binary).args(["--agent", name, "mcp"]));
    server.call("register_agent", json!({}));
    server
}

fn reserve(server: &mut Mcp, path: &str) {
    assert_eq!(server.call("reserve_files", json!({ "patterns": [path], "reason": "" }))["granted"], true);
}

/// Each agent reserves and releases a file of its own without a pause. Returns calls a second, and their times.
fn load(world: &World, binary: &str, agents: usize) -> (f64, Times) {
    let servers: Vec<_> =
        (0..agents).map(|index| std::sync::Mutex::new(agent(world, binary, &format!("agent{index}")))).collect();
    let started = Instant::now();
    let times = at_once(agents, |index| {
        let (mut server, mut times) = (servers[index].lock().unwrap(), Vec::new());
        while started.elapsed() < SPAN {
            times.push(timed(|| reserve(&mut server, &format!("own{index}.rs"))));
            times.push(timed(|| server.call("release_all", json!({}))));
        }
        times
    })
    .concat();
    (times.len() as f64 / started.elapsed().as_secs_f64(), Times(times))
}

fn load_beside_waiters(url: &str, binary: &str) -> f64 {
    let world = project(url);
    let (mut holder, mut waiters) = (agent(&world, binary, "holder"), Vec::new());
    for index in 0..10 {
        let (name, path) = (format!("waiter{index}"), format!("held{index}"));
        reserve(&mut holder, &path);
        let mut waiter = agent(&world, binary, &name);
        waiter.begin("reserve_files", json!({ "patterns": [path], "reason": "", "wait_seconds": 50 }));
        waiters.push(waiter);
    }
    crate::support::eventually("all of them wait", || {
        let agents = holder.call("list_agents", json!({}));
        agents["agents"].as_array().unwrap().iter().filter(|agent| agent["waits_for"][0].is_object()).count() == 10
    });
    load(&world, binary, 8).0
}

pub fn all() {
    let server = Server::start();
    let (near, far) = (Proxy::to(&server), Proxy::to(&server));
    far.set_delay(Duration::from_millis(2));
    let other = std::env::var("TAGOUT_BENCH_OTHER").ok();
    for binary in [BIN].into_iter().chain(other.as_deref()) {
        println!("\n{binary} on PostgreSQL {}", server.sql("SHOW server_version"));
        println!("\n| Store | Agents | Calls a second | Median, ms | p99, ms |\n|---|--:|--:|--:|--:|");
        let stores = [("SQLite", ""), ("PostgreSQL", &server.url), ("PostgreSQL, 2 ms further away", &far.url)];
        for (store, url) in stores {
            for agents in [1, 8, 64] {
                let (rate, times) = load(&project(url), binary, agents);
                println!("| {store} | {agents} | {rate:.0} | {:.1} | {:.1} |", times.median(), times.p99());
            }
        }
        let (mut beside, mut alone) = (0.0, 0.0);
        for _ in 0..3 {
            beside += load_beside_waiters(&server.url, binary);
            alone += load(&project(&server.url), binary, 8).0;
        }
        let share = 100.0 * beside / alone;
        println!("\nBeside ten unrelated waiters, 8 agents make {share:.0}% of their calls. The target is 90%.");

        let world = project(&near.url);
        let mut lone = agent(&world, binary, "lone");
        let reserving = near.round_trips(|| reserve(&mut lone, "a"));
        let releasing = near.round_trips(|| lone.call("release_all", json!({})));
        for (work, trips) in [("reserve", reserving), ("release", releasing)] {
            println!(
                "A {work} takes {} round trips, {} under the lock. The targets are 6 and 4.",
                trips.all, trips.under_lock
            );
        }
    }
}
