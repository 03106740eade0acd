//! Ten times the job must cost no more than ten times the time and the memory.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    hooks, http, revert,
    server::{self, usage},
    support::{World, at_once},
    table::{in_turns, timed},
    trees,
};

/// The median time of a call in milliseconds, and the memory of a new server that has made it.
fn cost(world: &World, mut call: impl FnMut(&mut crate::support::Mcp, usize) -> Duration) -> (f64, f64) {
    let mut server = world.mcp("reader");
    let (times, _) = in_turns(15, |round| (call(&mut server, round), Duration::ZERO));
    (times.median(), usage(&mut server.server).0)
}

fn tool(world: &World, name: &str, arguments: Value) -> (f64, f64) {
    cost(world, |server, _| timed(|| server.call(name, arguments.clone())))
}

pub fn compare(work: &str, size: usize, measure: impl Fn(usize) -> (f64, f64)) {
    // One slow run on a shared machine would be taken for growth.
    let middle = |size: usize| {
        let mut runs = [measure(size), measure(size), measure(size)];
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        runs[1]
    };
    let ((time, memory), (more_time, more_memory)) = (middle(size), middle(size * 10));
    println!(
        "| {work} | {size} | {time:.1} | {more_time:.1} | {:.1} | {memory:.0} | {more_memory:.0} |",
        more_time / time
    );
}

fn leases(count: usize) -> World {
    let world = server::world();
    server::hold(&world, count);
    world
}

fn mail(count: usize) -> World {
    let world = server::world();
    world.run("reader", &["whoami"]).ok();
    let mut sender = world.mcp("sender");
    (0..count).for_each(|index| {
        drop(sender.call("send_message", json!({ "to": "reader", "body": format!("note {index}") })))
    });
    world
}

fn long_file(lines: usize) -> World {
    World::guarded(&[("long.rs", &trees::source("long", lines))])
}

fn replayed_to_twenty(entries: usize) -> (f64, f64) {
    let world = server::world();
    world.run("reader", &["whoami"]).ok();
    let store = rusqlite::Connection::open(world.repo.join(".git/tagout/coordination.db")).unwrap();
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
        INSERT INTO activity (at, agent, kind, text) SELECT unixepoch() * 1000, 'reader', 'reserved', 'took ' || i FROM n";
    store.execute(fill, [entries as i64]).unwrap();
    let mut server = http::Server::of(&world);
    let time = timed(|| {
        at_once(20, |_| {
            let mut stream = server.begin("GET", "/events", "Last-Event-ID: 0\r\n", "");
            while stream.next_event("activity").1["text"] != format!("took {entries}") {}
        })
    });
    (time.as_secs_f64() * 1000.0, usage(&mut server.process).0)
}

pub fn all() {
    println!("\n| Work | N | ms at N | ms at 10 N | Ratio | MiB at N | MiB at 10 N |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    compare("`list_agents`, N leases", 1000, |count| tool(&leases(count), "list_agents", json!({})));
    compare("`check_conflicts` of `**/*.ts`, N leases", 1000, |count| {
        tool(&leases(count), "check_conflicts", json!({ "patterns": ["**/*.ts"] }))
    });
    compare("`fetch_inbox`, N unread", 2000, |count| tool(&mail(count), "fetch_inbox", json!({})));
    compare("Twenty `/events` streams replay N entries", 2000, replayed_to_twenty);
    compare("Planning a revert in 100 files, N edits", 1000, |edits| {
        tool(&revert::history(edits / 100).0, "revert_agent", json!({ "author": "alice", "dry_run": true }))
    });
    compare("An edit's two hooks and a blame, N lines", 10_000, |lines| {
        let world = long_file(lines);
        cost(&world, |server, round| {
            hooks::one_edit(&world, "long.rs", round)
                + timed(|| server.call("list_contributions", json!({ "path": "long.rs" })))
        })
    });
}
