//! Sub-agents, which a client's hooks introduce.

use std::{io::Write, process::Stdio};

use serde_json::json;

use super::{POOL, configure, state};
use crate::support::{BIN, Run, World};

fn hook(world: &World, event: &str, sub_agent: Option<&str>) {
    let payload = json!({ "hook_event_name": event, "session_id": "s1", "agent_id": sub_agent, "cwd": world.repo });
    let mut hook = world.command(BIN).args(["hook", "claude"]).stdin(Stdio::piped()).start();
    hook.child().stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
    hook.finish().ok();
}

/// The names of a session and of its sub-agents `one` and `two`.
fn family() -> (World, [String; 3]) {
    let world = World::guarded(&[]);
    configure(&world, POOL);
    let mut names: Vec<String> = Vec::new();
    for (event, sub_agent) in [("SessionStart", None), ("SubagentStart", Some("one")), ("SubagentStart", Some("two"))] {
        hook(&world, event, sub_agent);
        let agents = world.human(&["status", "--json"]).json()["agents"].as_array().unwrap().clone();
        let mut all = agents.iter().map(|agent| agent["name"].as_str().unwrap().to_owned());
        names.extend(all.find(|name| name != "human" && !names.contains(name)));
    }
    (world, names.try_into().unwrap())
}

#[test]
fn a_sub_agent_uses_its_parents_lock_and_conflicts_with_its_sibling() {
    let (world, [parent, one, two]) = family();
    for name in ["build", "host:port"] {
        let fence = |agent| world.run(agent, &["--json", "lock", name]).ok().json()["locks"][0]["fence"].clone();
        assert_eq!(fence(&parent), fence(&one));
        world.run(&two, &["lock", name]).refused();
        world.run(&two, &["unlock", name]).refused();
        world.run(&one, &["unlock", name]).ok();
        world.run("stranger", &["lock", name]).refused();
    }
}

#[test]
fn a_call_of_a_worker_or_its_sub_agent_renews_the_task_even_if_it_fails() {
    let (world, [parent, one, _]) = family();
    world.human(&["task", "push", "long"]).ok();
    let token = world.json(&parent, &["task", "claim"])["lease_token"].as_str().unwrap().to_owned();
    for agent in [&parent, &one] {
        for (call, code) in [(["reserve", "a"], 0), (["release", "a"], 0), (["reserve", "../outside"], 1)] {
            world.advance(100);
            world.run(agent, &call).exits(code);
        }
    }
    world.advance(100);
    world.run(&parent, &["task", "complete", &token]).ok();
}

#[test]
fn a_pool_lends_the_parents_member_first() {
    let (world, [parent, one, two]) = family();
    world.run(&parent, &["lock", "db-2"]).ok();
    world.run(&one, &["lock", "db"]).ok().says("db-2");
    world.run(&two, &["lock", "db"]).ok().says("db-1");
    world.run(&parent, &["unlock", "db-1"]).ok();
    // Its own hooks carry its mail, so a call in its name leaves that in the inbox.
    world.run(&two, &["whoami"]).never_says("You no longer");
    world.run(&two, &["inbox"]).says("You no longer hold lock db-1");
}

#[test]
fn locks_end_with_a_sub_agent_or_a_session_but_not_with_a_turn() {
    let (world, agents) = family();
    let names = ["host:parent", "host:one", "host:two"];
    agents.iter().zip(names).for_each(|(agent, name)| drop(world.run(agent, &["lock", name]).ok()));
    let held = || names.map(|name| state(&world, name)["state"] == "claimed");
    hook(&world, "SubagentStop", Some("one"));
    hook(&world, "Stop", None);
    assert_eq!(held(), [true, false, true]);
    hook(&world, "SessionEnd", None);
    assert_eq!(held(), [false; 3]);
}

#[test]
fn a_run_is_the_agent_that_was_named_even_in_another_agents_shell() {
    let (world, [parent, one, _]) = family();
    for (options, expected) in [(&[][..], &parent[..]), (&["--agent", &one], &one), (&["--agent", "human"], "human")] {
        let mut command = world.command(BIN);
        command.env("CLAUDE_CODE_SESSION_ID", "s1").args(options).args(["run", "--", "tagout", "whoami"]);
        assert_eq!(command.run().ok().stdout.trim(), expected);
    }
}
