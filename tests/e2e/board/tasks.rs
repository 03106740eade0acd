//! Task queues.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::world;
use crate::support::{Run, World, at_once, soak_count};

fn claim(world: &World, agent: &str) -> Value {
    world.json(agent, &["task", "claim", "--wait", "0"])
}

fn token(claimed: &Value) -> &str {
    claimed["lease_token"].as_str().unwrap()
}

fn first_task(world: &World) -> Value {
    world.json("boss", &["task", "list", "task-1"])["tasks"][0].clone()
}

#[test]
fn higher_priority_goes_first_then_the_older_and_queues_are_apart() {
    let world = world();
    for (name, priority, queue) in [
        ("low", "-1", "default"),
        ("one", "0", "default"),
        ("two", "0", "default"),
        ("high", "5", "default"),
        ("apart", "9", "ci"),
    ] {
        world.run("boss", &["task", "push", name, "--priority", priority, "--queue", queue]).ok();
    }
    let order: Value = (0..5).map(|_| claim(&world, "a")["task"]["name"].clone()).collect();
    assert_eq!(order, json!(["high", "one", "two", "low", null]));
    let pending = world.json("boss", &["task", "list", "--status", "pending"]);
    assert_eq!((&pending["tasks"][0]["name"], &pending["tasks"][1]), (&json!("apart"), &json!(null)));
    let page = world.json("boss", &["task", "list", "--queue", "default", "--limit", "3"]);
    let rest =
        world.json("boss", &["task", "list", "--queue", "default", "--cursor", page["next_cursor"].as_str().unwrap()]);
    assert_eq!((&rest["tasks"][0]["name"], &rest["truncated"]), (&json!("high"), &json!(false)));
}

#[test]
fn a_blocked_claim_gets_a_new_task_and_its_result_is_kept() {
    let world = world();
    let waiting = world.tagout("a", &["--json", "task", "claim", "--wait", "5m"]).start();
    let mut boss = world.mcp("boss");
    boss.call("push_task", json!({ "name": "lint", "input": { "path": "src" } }));
    let claimed = waiting.finish().ok().json();
    assert_eq!(claimed["task"]["input"], r#"{"path":"src"}"#);
    world.run("b", &["task", "complete", token(&claimed)]).refused().says("not yours");
    let result = "r".repeat(1000);
    world.run("a", &["task", "complete", token(&claimed), "--result", &result]).ok().says("completed by a");
    world.run("a", &["task", "complete", token(&claimed), "--result", "again"]).refused().says("completed by a");
    assert_eq!(boss.call("list_tasks", json!({}))["tasks"][0]["cut"], true);
    assert_eq!(boss.call("list_tasks", json!({ "id": "task-1" }))["tasks"][0]["result"], result);
    boss.call("push_task", json!({ "name": "next" }));
    world.run("boss", &["task", "prune"]).ok().says("Deleted 1 finished task.");
    world.run("boss", &["task", "list", "task-1"]).exits(1).says("there is no task-1");
}

#[test]
fn an_unregistered_worker_keeps_its_task_for_ninety_silent_seconds() {
    let world = world();
    world.run("boss", &["task", "push", "lint"]).ok();
    let claimed = claim(&world, "a");
    world.advance(90);
    assert_eq!(claim(&world, "b")["in_progress"], 1);
    world.run("a", &["task", "renew", token(&claimed), "--lease", "10m"]).ok();
    world.run("a", &["hook", "stop"]).ok();
    world.advance(500);
    assert_eq!(claim(&world, "b")["claimed"], false);
    world.run("a", &["task", "complete", token(&claimed)]).ok();
}

#[test]
fn an_expired_task_goes_back_and_the_stale_token_cannot_finish_it() {
    let world = world();
    world.run("boss", &["task", "push", "lint"]).ok();
    let old = claim(&world, "a");
    world.advance(121);
    world.run("a", &["task", "complete", token(&old)]).refused().says("stale");
    let new = claim(&world, "a");
    assert_eq!(
        (&new["task"]["attempts"], &new["notices"][0]["body"]),
        (&json!(2), &json!("You no longer hold task-1: it expired."))
    );
    for action in ["complete", "fail", "renew"] {
        world.run("a", &["task", action, token(&old)]).refused();
    }
    world.run("a", &["task", "complete", token(&new)]).ok();
}

#[test]
fn a_dead_workers_task_reaches_a_waiting_one() {
    let world = world();
    world.run("boss", &["task", "push", "lint"]).ok();
    let mut a = world.mcp("a");
    assert_eq!(a.call("claim_next_task", json!({ "lease_seconds": 3600 }))["claimed"], true);
    let waiting = world.tagout("b", &["task", "claim", "--wait", "5m"]).start();
    drop(a);
    waiting.finish().ok().says("attempt 2 of 5");
}

#[test]
fn requeueing_and_expiry_both_stop_at_the_attempt_limit() {
    for is_requeued in [true, false] {
        let world = world();
        world.run("boss", &["task", "push", "flaky", "--max-attempts", "2"]).ok();
        for status in ["pending", "failed"] {
            let claimed = claim(&world, "a");
            if is_requeued {
                world.run("a", &["task", "fail", token(&claimed), "--requeue", "--error", "boom"]).ok();
            }
            world.advance(121);
            assert_eq!(first_task(&world)["status"], status);
        }
        assert_eq!(first_task(&world)["error"] == "boom", is_requeued);
        assert_eq!(claim(&world, "a")["claimed"], false);
    }
}

#[test]
fn an_error_or_a_plain_failure_is_final() {
    let world = world();
    let mut a = world.mcp("a");
    for tool in ["complete_task", "fail_task"] {
        a.call("push_task", json!({ "name": "lint" }));
        let token = a.call("claim_next_task", json!({}))["lease_token"].clone();
        assert_eq!(a.call(tool, json!({ "lease_token": token, "error": "boom" }))["task"]["status"], "failed");
    }
    assert_eq!(a.call("claim_next_task", json!({ "wait_seconds": 0 }))["claimed"], false);
}

#[test]
fn bad_input_queues_nothing() {
    let world = world();
    let mut a = world.mcp("a");
    for (key, value) in [
        ("name", json!(" ")),
        ("max_attempts", json!(0)),
        ("priority", json!(1e30)),
        ("input", json!("x".repeat((1 << 20) + 1))),
    ] {
        let mut request = json!({ "name": "lint" });
        request[key] = value;
        a.error("push_task", request);
    }
    a.error("claim_next_task", json!({ "lease_seconds": 0 }));
    a.error("complete_task", json!({ "lease_token": "task-1" }));
    assert_eq!(a.call("list_tasks", json!({}))["tasks"], json!([]));
    world.run("a", &["lock", "db"]).ok();
    assert_eq!(a.error("complete_task", json!({ "lease_token": "lease-1" }))["code"], "not_yours");
}

#[test]
fn sixteen_workers_complete_each_task_once_though_some_are_killed() {
    let (world, jobs) = (world(), soak_count(1000));
    let mut boss = world.mcp("boss");
    for n in 0..jobs {
        boss.call("push_task", json!({ "name": format!("job {n}"), "input": n }));
    }
    let completed = at_once(16, |n| {
        let (name, mut completed) = (format!("w{n}"), Vec::new());
        let mut worker = world.mcp(&name);
        loop {
            let claimed = worker.call("claim_next_task", json!({ "lease_seconds": 3600, "wait_seconds": 0.2 }));
            let Some(job) = claimed["task"]["input"].as_str().map(|job| job.parse::<usize>().unwrap()) else {
                if claimed["in_progress"] == 0 {
                    return completed;
                }
                continue;
            };
            if job % 40 == 0 && claimed["task"]["attempts"] == 1 {
                drop(worker);
                worker = world.mcp(&name);
                continue;
            }
            worker.call("complete_task", json!({ "lease_token": claimed["lease_token"], "result": job }));
            completed.push(job);
        }
    })
    .concat();
    assert_eq!((completed.len(), completed.iter().collect::<BTreeSet<_>>().len()), (jobs, jobs));
    let tasks = boss.call("list_tasks", json!({ "status": "completed", "limit": 2000 }))["tasks"].clone();
    assert_eq!(tasks.as_array().unwrap().iter().filter(|task| task["result"] == task["input"]).count(), jobs);
    assert_eq!(tasks.as_array().unwrap().iter().filter(|task| task["attempts"] == 2).count(), jobs.div_ceil(40));
}
