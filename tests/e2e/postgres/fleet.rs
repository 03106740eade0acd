//! Clones on several machines, working as one project.

use serde_json::json;

use super::two_machines;
use crate::support::{BIN, Run, at_once, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn two_clones_refuse_queue_and_negotiate() {
    let (_server, one, two) = two_machines();
    one.run("ann", &["reserve", "src/**", "--reason", "rework"]).ok();
    two.run("bob", &["reserve", "src/a.rs"]).refused().says("ann holds src/**").says("rework");

    let waiting = two.tagout("bob", &["reserve", "src/b.rs", "--wait", "2m"]).start();
    one.until_waiting("bob");
    one.run("ann", &["release", "src/b.rs"]).ok();
    waiting.finish().ok().says("Reserved src/b.rs");

    let (mut ann, mut bob) = (one.mcp("ann"), two.mcp("bob"));
    let asking = bob.begin("negotiate_release", json!({ "file": "src/a.rs", "reason": "a fix", "wait_seconds": 50 }));
    let request = ann.call("fetch_inbox", json!({ "wait_seconds": 50 }));
    ann.call("respond_to_release", json!({ "thread_id": request["messages"][0]["thread_id"], "action": "release" }));
    assert_eq!(bob.finish(asking)["granted"], true);
    assert_eq!(one.held_by("bob"), ["src/b.rs", "src/a.rs"]);
    assert!(!one.exists(".git/tagout/coordination.db"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn thirty_two_processes_create_the_schema_and_race_without_a_double_grant() {
    let (server, one, two) = two_machines();
    for round in 0..4 {
        let codes = at_once(32, |index| {
            // Different words for one file, which no unique index could catch.
            let pattern = [format!("r{round}/**"), format!("r{round}/a.rs"), format!("r{round}/*.rs")];
            let output = [&one, &two][index % 2].run(&format!("a{index}"), &["reserve", &pattern[index % 3]]);
            assert!([0, 3].contains(&output.code), "{output:?}");
            output.code
        });
        assert_eq!(codes.iter().filter(|code| **code == 0).count(), 1, "round {round}");
    }
    let schema = server.schema();
    assert_eq!(server.sql(&format!("SELECT COUNT(*) FROM {schema}.leases")), "4");
    assert_eq!(server.sql(&format!("SELECT COUNT(*) FROM {schema}.store")), "1");
}

#[test]
#[ignore = "needs PostgreSQL and faketime"]
fn a_clock_that_is_an_hour_off_changes_nothing() {
    let (_server, one, two) = two_machines();
    let held = one.json("ann", &["reserve", "src/a.rs"]);
    for (offset, file) in [("+1h", "ahead"), ("-1h", "behind")] {
        let skewed = |program: &str| {
            let mut command = two.command("faketime");
            command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1").args(["-f", offset, program]);
            command
        };
        let its_time: i64 = skewed("date").arg("+%s").run().ok().stdout.trim().parse().unwrap();
        assert!((its_time - jiff::Timestamp::now().as_second()).abs() > 3000, "the clock was not moved");

        let call = |args: &[&str]| skewed(BIN).args(["--json", "--agent", "bob"]).args(args).run();
        let conflict = &call(&["reserve", "src/a.rs"]).refused().json()["conflicts"][0];
        assert_eq!(conflict["expires_at"], held["reservations"][0]["expires_at"]);
        assert!((600..=900).contains(&conflict["expires_in_seconds"].as_u64().unwrap()), "{conflict}");
        call(&["reserve", file]).ok();
        let conflict = &one.json("ann", &["reserve", file])["conflicts"][0];
        assert!((600..=900).contains(&conflict["expires_in_seconds"].as_u64().unwrap()), "{conflict}");
        assert_eq!(one.status_of("bob")["live"], true);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_pid_counts_only_on_its_own_host() {
    let (server, one, two) = two_machines();
    let (mut ann, mut cat) = (one.mcp("ann"), one.mcp("cat"));
    ann.call("reserve_files", json!({ "patterns": ["src/a.rs"], "reason": "" }));
    cat.call("reserve_files", json!({ "patterns": ["src/b.rs"], "reason": "" }));
    // Both run on this machine, so one of the leases is moved to another.
    let elsewhere = r"regexp_replace(process, '^(\d+:\d+:[^/]*/)', '\1other-')";
    server.sql(&format!("UPDATE {}.leases SET process = {elsewhere} WHERE agent = 'ann'", server.schema()));
    drop((ann, cat));
    two.run("bob", &["reserve", "src/b.rs"]).ok();
    two.run("bob", &["reserve", "src/a.rs"]).refused();
    two.advance(15 * 60);
    two.run("bob", &["reserve", "src/a.rs"]).ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_waiter_listens_and_a_server_keeps_few_connections() {
    let (server, one, two) = two_machines();
    let connections =
        || server.sql("SELECT COUNT(*) FROM pg_stat_activity WHERE usename = 'fleet'").parse::<u32>().unwrap();
    let mut bob = two.mcp("bob");
    bob.call("list_agents", json!({}));
    assert_eq!(connections(), 1);

    let waiting = bob.begin("fetch_inbox", json!({ "wait_seconds": 50 }));
    eventually("it listens", || connections() == 2);
    one.run("ann", &["send", "bob", "hello"]).ok();
    assert_eq!(bob.finish(waiting)["messages"][0]["body"], "hello");
    eventually("it stops listening", || connections() == 1);

    let calls: Vec<u64> =
        (0..40).map(|n| bob.begin("reserve_files", json!({ "patterns": [format!("f{n}")], "reason": "" }))).collect();
    calls.into_iter().for_each(|call| assert_eq!(bob.finish(call)["granted"], true));
    assert!(connections() <= 4);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn project_locks_and_the_board_are_shared_and_host_locks_are_not() {
    let (_server, one, two) = two_machines();
    let (mut ann, mut bob) = (one.mcp("ann"), two.mcp("bob"));
    one.run("ann", &["lock", "deploy"]).ok();
    two.run("bob", &["lock", "deploy"]).refused().says("ann");
    one.run("ann", &["lock", "host:gpu"]).ok();
    one.run("cat", &["lock", "host:gpu"]).refused();
    two.run("bob", &["lock", "host:gpu"]).ok();

    let worker = bob.begin("claim_next_task", json!({ "wait_seconds": 50 }));
    ann.call("push_task", json!({ "name": "build it" }));
    assert!(bob.finish(worker)["_text"].as_str().unwrap().contains("build it"));
    ann.call("increment_counter", json!({ "name": "runs" }));
    assert_eq!(bob.call("increment_counter", json!({ "name": "runs" }))["value"], 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn work_in_another_clone_is_named_with_that_clone() {
    let (_server, one, two) = two_machines();
    one.run("ann", &["reserve", "src/a.rs"]).ok();
    one.append("src/a.rs", "by ann");
    one.run("ann", &["commit", "-m", "unpushed"]).ok();
    let (commit, place) = (one.git(&["rev-parse", "--short=10", "HEAD"]), one.repo.display().to_string());
    two.run("bob", &["reserve", "src/a.rs"]).ok().says(commit.trim()).says(&place);
    two.human(&["revert", "ann"]).ok().says("another clone").says(&place);
    two.run("bob", &["release", "--all"]).ok();
    two.git(&["pull", "-q", &place, "HEAD"]);
    two.run("cat", &["reserve", "src/a.rs"]).ok().never_says(commit.trim());
}
