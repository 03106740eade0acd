//! Tasks that wait for one another, fail, and leave lines behind.

use serde_json::json;

use super::{push, work, world};
use crate::support::World;

fn statuses(world: &World) -> String {
    let tasks = world.json("human", &["task", "list"]);
    let words: Vec<&str> =
        tasks["tasks"].as_array().unwrap().iter().map(|task| task["status"].as_str().unwrap()).collect();
    words.join(" ")
}

fn claim(world: &World, agent: &str) -> String {
    world.json(agent, &["task", "claim", "--wait", "0"])["lease_token"].as_str().unwrap().to_owned()
}

#[test]
fn a_failure_blocks_what_runs_after_it_until_a_retry() {
    let world = world();
    push(&world, &["build"]);
    push(&world, &["test", "--priority", "9", "--after", "task-1"]);
    push(&world, &["deploy", "--after", "task-1", "task-2"]);
    world.run("boss", &["task", "push", "x", "--after", "task-9"]).exits(1).says("no task-9");
    let token = claim(&world, "w");
    world.run("v", &["task", "claim", "--wait", "0"]).refused().says("2 must wait");
    world.run("w", &["task", "fail", &token, "--error", "no compiler"]).ok();
    world.run("boss", &["inbox"]).ok().says("no compiler").says("blocks task-2, task-3");
    world.run("boss", &["task", "push", "late", "--after", "task-3"]).ok().says("task-3, which is blocked");
    world.human(&["task", "prune"]).ok();
    assert_eq!(statuses(&world), "failed blocked blocked blocked");
    world.human(&["task", "retry", "task-2"]).refused().says("task-1, which has failed");

    world.human(&["task", "retry", "task-1"]).ok();
    world.run("w", &["task", "complete", &claim(&world, "w")]).ok();
    let token = claim(&world, "w");
    assert_eq!(statuses(&world), "completed claimed pending pending");
    world.human(&["task", "retry", "task-2"]).refused();
    world.human(&["task", "cancel", "task-1"]).refused().says("revert --turn task-1");
    world.human(&["task", "cancel", "task-2"]).ok();
    world.run("w", &["inbox"]).ok().says("cancelled");
    world.run("w", &["task", "complete", &token]).refused();
    world.human(&["task", "list", "task-3"]).ok().says("task-2, which was cancelled");
    assert_eq!(statuses(&world), "completed cancelled blocked blocked");
}

#[test]
fn a_delayed_or_requeued_task_waits_and_lets_others_pass() {
    let world = world();
    push(&world, &["later", "--delay", "1h"]);
    push(&world, &["flaky", "--max-attempts", "9"]);
    for _ in 0..5 {
        world.run("w", &["task", "fail", &claim(&world, "w"), "--requeue"]).ok();
        world.advance(20);
    }
    world.run("w", &["task", "fail", &claim(&world, "w"), "--requeue"]).ok().says("not before");
    push(&world, &["next"]);
    world.run("w", &["task", "claim", "--wait", "0"]).ok().says("next");
    world.run("v", &["task", "claim", "--wait", "0"]).refused();
    world.advance(3600);
    world.run("v", &["task", "claim", "--wait", "0"]).ok().says("later");
}

#[test]
fn a_waiting_worker_gets_a_task_once_its_delay_is_over() {
    let world = world();
    push(&world, &["soon", "--delay", "1s"]);
    world.run("w", &["task", "claim", "--wait", "15s"]).ok().says("soon");
}

#[test]
fn a_workers_other_calls_renew_its_task() {
    let world = world();
    push(&world, &["long"]);
    let token = claim(&world, "w");
    for _ in 0..3 {
        world.advance(100);
        world.run("w", &["check", "a.txt"]).ok();
    }
    world.run("w", &["task", "complete", &token]).ok();
}

#[test]
fn what_a_failed_task_leaves_stays_out_of_commits_until_it_is_asked_for() {
    let world = world();
    push(&world, &["one"]);
    push(&world, &["two"]);
    world.run("w", &["task", "fail", &work(&world, "w", "a.txt", "half done")]).ok().says("uncommitted in a.txt");
    world.run("boss", &["inbox"]).ok().says("uncommitted in a.txt");
    work(&world, "w", "b.txt", "well done");
    world.sh("w", "git commit -qam sweep").exits(1).says("task-1 left unfinished");
    world.run("w", &["commit", "-m", "two"]).ok().says("--turn task-1");
    assert_eq!(world.git(&["status", "--porcelain"]), " M a.txt\n");
    world.run("w", &["commit", "-m", "one", "--turn", "task-1"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_dead_workers_task_returns_at_once_with_what_it_left() {
    let world = world();
    push(&world, &["one"]);
    let mut worker = crate::support::Mcp::start(&mut world.tagout("w", &["mcp", "--tools", "all"]));
    worker.call("claim_next_task", json!({}));
    worker.call("reserve_files", json!({ "patterns": ["a.txt"], "reason": "work" }));
    world.append("a.txt", "half done");
    worker.call("record_changes", json!({ "paths": ["a.txt"] }));
    worker.kill(0);
    world.run("boss", &["inbox"]).ok().says("task-1").says("its worker ended").says("uncommitted in a.txt");
    world.run("v", &["task", "claim", "--wait", "0"]).ok().says("uncommitted in a.txt");
    world.edit("v", "b.txt", "the rest\n");
    world.run("v", &["commit", "-m", "one", "--turn", "task-1", "--with", "all"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world.human(&["revert", "--turn", "task-1"]).ok();
    assert_eq!([world.text("a.txt"), world.text("b.txt")], ["one|two|three", "one"]);
}

#[test]
fn lines_written_before_a_worker_hears_of_a_cancel_belong_to_that_task() {
    let world = world();
    push(&world, &["one"]);
    claim(&world, "w");
    world.run("w", &["reserve", "*.txt"]).ok();
    world.human(&["task", "cancel", "task-1"]).ok();
    world.append("a.txt", "too late");
    world.run("w", &["inbox"]).ok().says("cancelled");
    world.append("b.txt", "other work");
    world.run("w", &["commit", "-m", "other", "--with", "all"]).ok().says("task-1 left unfinished in a.txt");
    assert_eq!(world.git(&["status", "--porcelain"]), " M a.txt\n");
}

#[test]
fn each_attempt_counts_by_what_came_after_it() {
    let world = world();
    push(&world, &["one"]);
    world
        .run("w", &["task", "fail", &work(&world, "w", "a.txt", "first part"), "--requeue"])
        .ok()
        .says("revert --turn turn-1");
    world.advance(1);
    world.run("w", &["task", "complete", &work(&world, "w", "a.txt", "second part")]).ok().never_says("Unfinished");
    world.run("boss", &["commit", "-m", "one", "--with", "w"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");

    world.human(&["task", "retry", "task-1"]).ok();
    world.run("w", &["task", "fail", &work(&world, "w", "b.txt", "junk")]).ok();
    world.run("w", &["commit", "-m", "junk"]).ok().says("Nothing to commit");
    world.sh("boss", "git commit -qam sweep").exits(1).says("task-1 left unfinished");
    world.human(&["revert", "--turn", "turn-3"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(world.json("human", &["task", "list"])["tasks"][0]["left_behind"], json!([]));
}

#[test]
fn a_line_of_a_failed_task_can_be_rewritten_and_committed() {
    let world = world();
    push(&world, &["one"]);
    let token = claim(&world, "w");
    world.edit("w", "a.txt", "one|two junk|three");
    world.run("w", &["task", "fail", &token]).ok();
    world.edit("w", "a.txt", "one|two good|three");
    world.run("w", &["commit", "-m", "good"]).ok();
    assert_eq!(world.committed("HEAD", "a.txt"), "one|two good|three");
}

#[test]
fn a_need_that_fails_later_still_blocks_and_outlasts_a_prune() {
    let world = world();
    push(&world, &["a"]);
    push(&world, &["b", "--after", "task-1"]);
    push(&world, &["c", "--after", "task-2"]);
    world.run("w", &["task", "complete", &claim(&world, "w")]).ok();
    let token = claim(&world, "w");
    world.human(&["task", "retry", "task-1"]).ok();
    world.run("v", &["task", "fail", &claim(&world, "v")]).ok();
    world.run("w", &["task", "fail", &token, "--requeue"]).ok();
    assert_eq!(statuses(&world), "failed blocked blocked");
    world.sh("human", "tagout task cancel task-2; tagout task prune; tagout task retry task-2").ok();
    assert_eq!(statuses(&world), "failed blocked blocked");
}
