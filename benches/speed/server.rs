//! The MCP server on stdio.

use std::time::{Duration, Instant};

use serde_json::json;
use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::{
    support::{Mcp, Started, World, at_once},
    table::{Times, git, in_turns, row, row_with_ratio, timed},
};

pub fn world() -> World {
    World::guarded(&[("src/a.rs", "fn a() {}\n")])
}

pub fn reserve_and_release(server: &mut Mcp, path: &str) -> Duration {
    timed(|| {
        assert_eq!(server.call("reserve_files", json!({ "patterns": [path], "reason": "bench" }))["granted"], true);
        server.call("release_files", json!({ "patterns": [path] }));
    })
}

pub fn hold(world: &World, leases: usize) {
    let patterns: Vec<String> = (0..leases).map(|index| format!("held/m{index}/**/*.rs")).collect();
    let patterns: Vec<&str> = patterns.iter().map(String::as_str).collect();
    world.run("holder", &[&["reserve", "--ttl", "2h"], &patterns[..]].concat()).ok();
}

/// Resident memory in MiB, and processor time in milliseconds.
pub fn usage(server: &mut Started) -> (f64, u64) {
    let (mut system, pid) = (System::new().unwrap(), Pid::from_u32(server.child().id()));
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        sysinfo::ProcessRefreshKind::everything(),
    );
    let process = system.process(pid).unwrap();
    (process.memory() as f64 / 1024.0 / 1024.0, process.accumulated_cpu_time())
}

pub fn all() {
    let (world, crowded) = (world(), world());
    let mut alice = world.mcp("alice");
    let (alone, pings) = in_turns(2000, |_| {
        let pings = timed(|| [0, 1].map(|_| alice.request("ping", json!({}))));
        (reserve_and_release(&mut alice, "src/a.rs"), pings)
    });
    row("Reserve and release over MCP", &alone, "two `ping`s", pings.median(), 3.0);

    hold(&crowded, 10_000);
    let mut among = crowded.mcp("alice");
    let (times, base) =
        in_turns(2000, |_| (reserve_and_release(&mut among, "src/a.rs"), reserve_and_release(&mut alice, "src/a.rs")));
    row("The same, with 10,000 leases held", &times, "with none held", base.median(), 2.0);

    eight_at_once(&world);
    let idle = hand_over(&world, &mut alice, alone.median());

    let (times, base) = in_turns(100, |_| {
        let started = Instant::now();
        let server = world.mcp("newcomer");
        let ready = started.elapsed();
        drop(server);
        (ready, git(&world, &["rev-parse", "HEAD"]))
    });
    row("From starting `tagout mcp` to its reply to `initialize`", &times, "`git rev-parse HEAD`", base.median(), 5.0);
    println!(
        "\nAfter those calls the server has {:.1} MiB resident. The target is under 20.",
        usage(&mut alice.server).0
    );
    println!("A waiter used {idle} ms of processor time in 10 s.");
}

fn eight_at_once(world: &World) {
    let times = at_once(8, |index| {
        let (mut server, path) = (world.mcp(&format!("agent{index}")), format!("src/own{index}.rs"));
        (0..1010).map(|_| reserve_and_release(&mut server, &path)).skip(10).collect::<Vec<_>>()
    });
    let times = Times(times.concat());
    let (work, ratio) = ("The same, 8 agents at once; the ratio is of p99", times.p99() / times.median());
    row_with_ratio(work, &times, "its median", times.median(), ratio, 10.0);
}

/// Returns the processor time of a waiter that nothing disturbs.
fn hand_over(world: &World, alice: &mut Mcp, pair: f64) -> u64 {
    let (mut bob, mut idle) = (world.mcp("bob"), 0);
    let request = json!({ "patterns": ["src/a.rs"], "reason": "bench", "wait_seconds": 50 });
    let (times, _) = in_turns(200, |round| {
        alice.call("reserve_files", request.clone());
        let waiting = bob.begin("reserve_files", request.clone());
        world.until_waiting("bob");
        if round == 0 {
            let before = usage(&mut bob.server).1;
            std::thread::sleep(Duration::from_secs(10));
            idle = usage(&mut bob.server).1 - before;
        }
        let started = Instant::now();
        let releasing = alice.begin("release_all", json!({}));
        assert_eq!(bob.finish(waiting)["granted"], true);
        let time = started.elapsed();
        alice.finish(releasing);
        bob.call("release_all", json!({}));
        (time, time)
    });
    row("From sending a release to the waiter's reply", &times, "reserve and release", pair, 5.0);
    idle
}
