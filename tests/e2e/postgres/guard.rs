//! The git guard and a client's hooks, across clones and without the database.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};

use super::{server::PASSWORD, two_machines};
use crate::support::{BIN, Run, World};

/// A session of Claude Code that was started as `agent` writes a file, unless its hook denies that.
/// Returns the first hook's answer.
fn write_as(world: &World, agent: &str, path: &str, content: &str) -> Value {
    let hook = |event: &str| {
        let payload = json!({
            "hook_event_name": event, "session_id": format!("{agent} in {}", world.repo.display()), "cwd": world.repo,
            "tool_name": "Write", "tool_use_id": content, "tool_response": {},
            "tool_input": { "file_path": world.repo.join(path), "content": content },
        });
        let mut command = world.command(BIN);
        command.args(["hook", "claude"]).env("TAGOUT_AGENT", agent).env("TAGOUT_WAIT", "0");
        let mut started = command.stdin(Stdio::piped()).start();
        started.child().stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        serde_json::from_str(&started.finish().ok().never_says(PASSWORD).stdout).unwrap_or(Value::Null)
    };
    let answer = hook("PreToolUse");
    if !is_denial(&answer) {
        world.write(path, content);
        hook("PostToolUse");
    }
    answer
}

fn is_denial(answer: &Value) -> bool {
    answer["hookSpecificOutput"]["permissionDecision"] == "deny"
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_clones_block_each_others_commits() {
    let (_server, one, two) = two_machines();
    for (world, agent, file) in [(&one, "ann", "src/a.rs"), (&two, "bob", "src/b.rs")] {
        world.human(&["init"]).ok();
        world.run(agent, &["reserve", file, "--reason", "rework"]).ok();
    }
    one.sh("ann", "echo x >> src/b.rs; git commit -qam b").exits(1).says("bob").says("rework");
    two.sh("bob", "echo x >> src/a.rs; git commit -qam a").exits(1).says("ann").says("rework");
    two.sh("human", "git commit -qam a").exits(1).says("ann");
    one.run("ann", &["release", "--all"]).ok();
    two.sh("bob", "echo x >> src/b.rs; git commit -qam both").ok();
    assert_eq!(one.git(&["rev-list", "--count", "HEAD"]), "1\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_edit_binds_its_own_clone_and_a_reservation_binds_all() {
    let (_server, one, two) = two_machines();
    [&one, &two].iter().for_each(|world| drop(world.human(&["init"]).ok()));
    assert!(!is_denial(&write_as(&one, "ann", "src/a.rs", "ann\n")));
    assert!(is_denial(&write_as(&one, "cat", "src/a.rs", "cat\n")));
    // Both are their clone's main worktree.
    let elsewhere = write_as(&two, "bob", "src/a.rs", "bob\n");
    assert!(!is_denial(&elsewhere) && elsewhere.to_string().contains("ann"), "{elsewhere}");

    one.run("ann", &["reserve", "src/b.rs"]).ok();
    assert!(is_denial(&write_as(&two, "bob", "src/b.rs", "bob\n")));
    assert!(is_denial(&write_as(&two, "ann", "src/b.rs", "another ann\n")));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn without_the_database_the_guard_refuses_and_hooks_warn_and_record() {
    let (mut server, one, _two) = two_machines();
    one.human(&["init"]).ok();
    write_as(&one, "ann", "src/a.rs", "before\n");
    server.stop("fast");

    let answer = write_as(&one, "ann", "src/b.rs", "during\n");
    assert!(!is_denial(&answer) && answer["systemMessage"].as_str().unwrap().contains("cannot reach"), "{answer}");
    one.sh("ann", "git commit -qam work").exits(1).says("cannot reach PostgreSQL").says("hint:").never_says(PASSWORD);
    one.sh("human", "git commit -qam work").exits(1).says("--no-verify");
    one.sh("human", "git commit -q --no-verify -m work src/a.rs").ok();
    one.human(&["doctor"]).says("cannot reach PostgreSQL").never_says(PASSWORD);

    server.resume();
    let hunk = &one.json("human", &["blame", "src/b.rs"])["hunks"][0];
    assert_eq!((&hunk["agent"], &hunk["certain"]), (&json!("ann"), &json!(true)));
}
