//! A server that stops, crashes or falls silent, and replies that are lost.

use std::{
    collections::HashSet,
    io::{BufRead, BufReader},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use serde_json::json;

use super::{
    Server, machine,
    proxy::{Fault, Proxy},
    two_machines,
};
use crate::{
    clients::seat::Seat,
    support::{Run, World, eventually},
};

fn bodies(server: &Server) -> Vec<String> {
    server.sql(&format!("SELECT body FROM {}.messages ORDER BY id", server.schema())).lines().map(Into::into).collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn calls_fail_as_retryable_and_long_lived_processes_reconnect() {
    let (mut server, one, two) = two_machines();
    let (mut ann, mut idle) = (one.mcp("ann"), one.mcp("cat"));
    ann.call("reserve_files", json!({ "patterns": ["src"], "reason": "" }));
    idle.call("list_agents", json!({}));
    let mut watch = two.tagout("human", &["watch"]).start();
    let mut watched = BufReader::new(watch.child().stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(watched.any(|line| line.contains("holds src")));

    server.stop("fast");
    let error = ann.error("release_all", json!({}));
    assert_eq!((&error["code"], &error["retryable"]), (&json!("store_unreachable"), &json!(true)));
    two.run("bob", &["reserve", "src"]).exits(1).says("cannot reach PostgreSQL at 127.0.0.1").says("Try again");
    assert!(watched.any(|line| line.contains("cannot reach")));

    server.resume();
    two.run("bob", &["reserve", "src"]).refused();
    ann.call("release_all", json!({}));
    // This one learns only now that its connection is gone.
    assert_eq!(idle.call("reserve_files", json!({ "patterns": ["lib"], "reason": "" }))["granted"], true);
    assert!(watched.any(|line| line.contains("holds lib")));
}

/// Sends numbered messages until `done`, and repeats each while the error says that it may.
fn send_until(world: &World, index: usize, done: &AtomicBool, sent: &AtomicUsize) -> (Vec<String>, Vec<String>) {
    let name = format!("s{index}");
    let mut agent = index.is_multiple_of(2).then(|| world.mcp(&name));
    let (mut acknowledged, mut in_doubt) = (Vec::new(), Vec::new());
    while !done.load(SeqCst) {
        let body = format!("{name} {}", acknowledged.len() + in_doubt.len());
        let reply = match &mut agent {
            Some(agent) => {
                let call = agent.begin("send_message", json!({ "to": "human", "body": body }));
                agent.finish(call)
            }
            None => world.json(&name, &["send", "human", &body]),
        };
        match reply["error"]["retryable"].as_bool() {
            None => {
                acknowledged.push(body);
                sent.fetch_add(1, SeqCst);
            }
            Some(true) => std::thread::sleep(std::time::Duration::from_millis(20)),
            Some(false) => {
                assert!(reply["error"]["message"].as_str().unwrap().contains("may or may not"), "{reply}");
                in_doubt.push(body);
            }
        }
    }
    (acknowledged, in_doubt)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn restarts_under_load_lose_no_acknowledged_write_and_double_none() {
    struct SetOnDrop<'a>(&'a AtomicBool);
    impl Drop for SetOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let (mut server, one, two) = two_machines();
    // A server set up for speed, which would lose its last commits in a crash.
    server.sql("ALTER DATABASE fleet SET synchronous_commit = off");
    let (done, sent) = (AtomicBool::new(false), AtomicUsize::new(0));
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let (finish, machines, done, sent) = (SetOnDrop(&done), [&one, &two], &done, &sent);
        let senders: Vec<_> =
            (0..8).map(|index| scope.spawn(move || send_until(machines[index / 4], index, done, sent))).collect();
        let load = || {
            let before = sent.load(SeqCst);
            eventually("the senders get on", || sent.load(SeqCst) > before + 40);
        };
        for mode in ["immediate", "fast", "immediate"] {
            load();
            server.stop(mode);
            server.resume();
        }
        load();
        drop(finish);
        senders.into_iter().map(|sender| sender.join().unwrap()).collect()
    });
    let stored = bodies(&server);
    assert_eq!(stored.iter().collect::<HashSet<_>>().len(), stored.len(), "a message was stored twice");
    for (index, (acknowledged, in_doubt)) in outcomes.iter().enumerate() {
        let own = stored.iter().filter(|body| body.starts_with(&format!("s{index} ")) && !in_doubt.contains(body));
        assert_eq!(&own.cloned().collect::<Vec<_>>(), acknowledged);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lost_commit_or_reply_applies_once() {
    let server = Server::start();
    let proxy = Proxy::to(&server);
    let world = machine(&proxy.url);
    for fault in [Fault::CommitLost, Fault::ReplyLost] {
        proxy.arm(fault);
        let reply = world.json("ann", &["send", "human", &format!("{fault:?}")]);
        assert!(proxy.has_struck());
        let id = server.sql(&format!("SELECT MAX(id) FROM {}.messages", server.schema()));
        assert_eq!(reply["recipients"][0]["message_id"].to_string(), id, "{reply}");
    }
    assert_eq!(bodies(&server), ["CommitLost", "ReplyLost"]);

    proxy.arm(Fault::ReplyLostAndDown);
    let error = &world.json("ann", &["send", "human", "in doubt"])["error"];
    assert_eq!((&error["code"], &error["retryable"]), (&json!("store_unreachable"), &json!(false)));
    assert!(error["message"].as_str().unwrap().contains("may or may not have taken effect"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_silent_server_is_given_up_on() {
    let server = Server::start();
    let proxy = Proxy::to(&server);
    let world = machine(&proxy.url);
    let mut ann = world.mcp("ann");
    ann.call("list_agents", json!({}));
    proxy.set_silent(true);
    let connected = ann.begin("list_agents", json!({}));
    world.run("bob", &["reserve", "src"]).exits(1).says("it gave no answer in 5s");
    assert_eq!(ann.finish(connected)["error"]["code"], "store_unreachable");
    proxy.set_silent(false);
    eventually("the server reconnects", || {
        let call = ann.begin("list_agents", json!({}));
        ann.finish(call)["agents"].is_array()
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn after_one_wait_hooks_leave_a_silent_server_alone_for_a_while_and_local_commands_work() {
    let server = Server::start();
    let proxy = Proxy::to(&server);
    let mut world = machine(&proxy.url);
    world.env.push(("PGCONNECT_TIMEOUT".into(), "2".into()));
    world.human(&["init"]).ok();
    let ann = Seat::named(&world, "claude", "ann");
    ann.edit("src/a.rs", "a", "one").allowed();
    proxy.set_silent(true);
    ann.edit("src/a.rs", "one", "two").warns("no answer");
    // The server is back, so only a hook that does not ask can still be without it.
    proxy.set_silent(false);
    ann.edit("src/a.rs", "two", "three").warns("asked again 30 s");
    world.advance(31);
    ann.edit("src/a.rs", "three", "four").allowed();
    server.stop("fast");
    world
        .sh("human", "tagout blame src/a.rs; tagout contributions; tagout diff ann; tagout restore --list")
        .ok()
        .says("ann 1 | four")
        .says("+four");
}
