//! One agent across hook, MCP call and shell.

use serde_json::json;

use super::seat::{Answer, Seat, authors, feed, fixture, world};
use crate::support::{BIN, Mcp, Run};

const FILES: &[(&str, &str)] = &[("a.txt", "one\n"), ("b.txt", "two\n")];

fn reserve(path: &str) -> serde_json::Value {
    json!({ "patterns": [path], "reason": "work" })
}

#[test]
fn hook_server_and_shell_are_one_agent_and_renaming_it_keeps_its_work() {
    for client in ["claude", "codex", "gemini", "opencode"] {
        let world = world(FILES);
        let seat = Seat::new(&world, client, "s");
        let mut server = seat.server();
        seat.edit("a.txt", "one", "ONE").silent();
        let held = seat.tool(&mut server, "my_reservations", json!({}));
        assert_eq!(held["agent"], seat.name(), "{client}");
        assert_eq!(held["reservations"][0]["pattern"], "a.txt");

        seat.tool(&mut server, "register_agent", json!({ "name": "alice" }));
        assert_eq!(seat.name(), "alice");
        seat.output("tagout join anna").ok().never_says("Later");
        assert_eq!(seat.tool(&mut server, "my_reservations", json!({}))["agent"], "anna");
        seat.edit("a.txt", "ONE", "ONE\nTWO").silent();
        assert_eq!(authors(&world, "a.txt"), "anna anna");
        assert_eq!(world.status_of("anna")["client"], client);
        assert_eq!(world.human(&["whoami"]).ok().stdout, "human\n");
    }
}

#[test]
fn cursors_call_is_traced_by_the_hook_just_before_it() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "cursor", "alice"), Seat::named(&world, "cursor", "bob"));
    let mut server = Mcp::spawn(world.command(BIN).arg("mcp"));
    let client = json!({ "name": "cursor-vscode", "version": "1" });
    server.request("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }));
    server.notify("notifications/initialized", json!({}));
    for seat in [&alice, &bob, &alice] {
        let [mut before, _] = seat.running("");
        before["tool_name"] = json!("MCP:my_reservations");
        seat.send(&before).silent();
        assert_eq!(server.call("my_reservations", json!({}))["agent"], seat.name());
    }
}

#[test]
fn a_client_without_hooks_is_still_one_agent_in_server_and_shell() {
    for (client, variable) in [("claude", "CLAUDE_CODE_SESSION_ID"), ("codex", "CODEX_THREAD_ID")] {
        let world = world(FILES);
        let mut request = fixture(&world, client, "mcp.tools-call")["params"].take();
        let id = request["_meta"]["threadId"].as_str().unwrap_or("s").to_owned();
        let whoami = || world.command(BIN).arg("whoami").env(variable, &id).run().ok().stdout;
        assert_eq!(whoami(), "human\n");
        let mut server = Seat::new(&world, client, &id).server();
        (request["name"], request["arguments"]) = (json!("my_reservations"), json!({}));
        let call = server.send("tools/call", request);
        assert_eq!(server.finish(call)["agent"], whoami().trim());
        assert_ne!(whoami(), "human\n");
    }
}

#[test]
fn sub_agents_on_one_connection_conflict_and_stop_alone() {
    for client in ["claude", "codex", "opencode"] {
        let world = world(FILES);
        let alice = Seat::named(&world, client, "alice");
        let (mut server, first, second) = (alice.server(), alice.sub_agent("x"), alice.sub_agent("y"));
        assert_eq!(alice.tool(&mut server, "reserve_files", reserve("a.txt"))["granted"], true);
        assert_eq!(first.tool(&mut server, "reserve_files", reserve("b.txt"))["granted"], true);
        assert_eq!(second.tool(&mut server, "reserve_files", reserve("b.txt"))["conflicts"][0]["agent"], "alice.1");
        second.edit("a.txt", "one", "ONE").allowed();
        first.edit("a.txt", "ONE", "1").denied("uncommitted work of alice.2");
        assert_eq!([first.name(), second.name(), alice.name()], ["alice.1", "alice.2", "alice"]);
        first.stop();
        assert_eq!([world.held_by("alice"), world.held_by("alice.2")], [["a.txt"]; 2]);
        alice.edit("a.txt", "ONE", "1").denied("uncommitted work of alice.2");
        alice.stop();
        assert_eq!(world.held_by("alice"), ["a.txt"]);
        second.stop();
        world.run("bob", &["check", "a.txt", "b.txt"]).ok();
    }
}

#[test]
fn a_sub_agents_calls_act_in_its_own_worktree() {
    let world = world(FILES);
    world.git(&["worktree", "add", "-q", ".claude/worktrees/x"]);
    let alice = Seat::named(&world, "claude", "alice");
    let helper = Seat { cwd: world.repo.join(".claude/worktrees/x"), ..alice.sub_agent("x") };
    let mut server = alice.server();
    helper.start().tells("You are alice.1, a sub-agent of alice");
    helper.edit("a.txt", "one", "ONE").silent();
    let reply = helper.tool(&mut server, "commit_my_changes", json!({ "message": "in the worktree" }));
    assert_eq!(world.git(&["show", "x:a.txt"]) + &world.git(&["show", "main:a.txt"]), "ONE\none\n", "{reply}");
    helper.edit("b.txt", "two", "TWO").silent();
    world.git(&["worktree", "remove", "--force", ".claude/worktrees/x"]);
    helper.stop();
    assert!(world.held_by("alice.1").is_empty());
}

#[test]
fn a_command_that_cannot_be_traced_to_one_sub_agent_is_the_familys() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    let (first, second) = (alice.sub_agent("x"), alice.sub_agent("y"));
    let build = first.begin(first.running("make"));
    assert_eq!(second.name(), "alice.2");
    build.finish(|| {}).silent();
    let _commit = first.begin(first.running("git commit -m x"));
    assert_eq!(second.name(), "alice");
    first.stop();
    assert_eq!(second.name(), "alice.2");
}

#[test]
fn clear_starts_a_new_agent_and_resume_finds_the_old_one() {
    let world = world(FILES);
    let (before, after) = (Seat::new(&world, "claude", "before"), Seat::new(&world, "claude", "after"));
    let (mut server, old) = (before.server(), before.name());
    before.edit("a.txt", "one", "ONE").silent();
    before.send(&before.payload(["SessionEnd.clear", "", "", "", ""])).silent();
    assert_eq!(before.execute("tagout whoami").stdout, "human\n");
    after.send(&after.payload(["SessionStart.clear", "", "", "", ""])).allowed();
    assert_ne!(after.name(), old);
    // With no hook before it, too: the server's own variable still names the old session.
    let call =
        server.send("tools/call", json!({ "name": "my_reservations", "_meta": { "claudecode/toolUseId": "unseen" } }));
    assert_eq!(server.finish(call)["agent"], after.name());
    before.start().tells(&format!("You are {old}."));
    assert_eq!(authors(&world, "a.txt"), old);
}

#[test]
fn an_inherited_name_is_one_live_sessions_and_a_command_may_set_its_own() {
    let world = world(FILES);
    let first = Seat::named(&world, "codex", "alice");
    let [second, third] = ["second", "third"].map(|id| Seat { id: id.into(), ..first.clone() });
    assert_eq!([first.name(), second.name()], ["alice", "alice-2"]);
    second.output("TAGOUT_AGENT=bob tagout whoami").says("bob");
    second.output("tagout join alice").refused().says("another session is at work as alice");
    first.end();
    assert_eq!([third.name(), first.name()], ["alice", "alice-3"]);
}

#[test]
fn a_session_takes_up_an_ended_agents_name_with_its_mail() {
    let world = world(FILES);
    let (old, new) = (Seat::named(&world, "claude", "alice"), Seat::new(&world, "claude", "new"));
    old.start().allowed();
    world.run("bob", &["send", "alice", "left for you"]).ok();
    old.end();
    new.edit("a.txt", "one", "ONE").silent();
    new.output("tagout join alice").ok().says("left for you");
    assert_eq!((new.name(), world.held_by("alice")), ("alice".into(), vec!["a.txt".into()]));
}

#[test]
fn a_clients_death_frees_its_files_unless_its_process_is_shared() {
    for (client, is_freed) in [("claude", true), ("gemini", true), ("codex", false)] {
        let world = world(FILES);
        let [before, _] = Seat::new(&world, client, "s").writing("a.txt", "x\n");
        // Any program that is not a shell can stand for a client. This one ends with its hook.
        let mut client_process = world.command("find");
        client_process.args([".", "-maxdepth", "0", "-exec", "sh", "-c", &format!("tagout hook {client}; true"), ";"]);
        Answer::of(client, feed(&mut client_process, before.to_string().as_bytes()).finish()).silent();
        world.human(&["log", "--kind", "all"]).says("took a.txt");
        assert_eq!(world.run("bob", &["check", "a.txt"]).code == 0, is_freed, "{client}");
    }
}

#[test]
fn a_client_started_from_anothers_shell_is_its_own_agent() {
    let world = world(FILES);
    let (outer, inner) = (Seat::named(&world, "codex", "outer"), Seat::new(&world, "claude", "inner"));
    outer.start().allowed();
    world.write("../start.json", inner.payload(["SessionStart", "", "", "", ""]).to_string());
    let script = "tagout hook claude < ../start.json; CLAUDE_CODE_SESSION_ID=inner tagout whoami";
    outer.output(&format!("find . -maxdepth 0 -exec sh -c '{script}' ';' | tail -1")).ok().says("outer-2");
}
