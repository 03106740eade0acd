//! Agents with no hooks.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use serde_json::{Value, json};

use super::world;
use crate::support::{Mcp, World, eventually};

const HELLO: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}"#;
const RESERVE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"reserve_files","arguments":{"patterns":["a.txt"],"reason":"work"}}}"#;

/// A client of its own: it starts a server, reserves `a.txt`, runs `then`, and hangs up.
fn client(world: &World, then: &str) -> crate::support::Output {
    let script = format!(
        "import subprocess as s, os\n\
         server = s.Popen(['tagout', '--agent', 'w', 'mcp'], stdin=s.PIPE, stdout=s.PIPE, text=True, bufsize=1)\n\
         for line in ('{HELLO}', '{RESERVE}'): print(line, file=server.stdin); server.stdout.readline()\n\
         open('a.txt', 'a').write('by w\\n')\n{then}\nserver.stdin.close(); server.wait()\n"
    );
    std::fs::write(world.top.join("client.py"), script).unwrap();
    world.sh("human", "unset TAGOUT_AGENT; python3 ../client.py")
}

#[test]
fn hanging_up_or_a_signal_keeps_the_credit() {
    for then in ["", "server.terminate(); server.wait()"] {
        let world = world();
        client(&world, then).ok();
        world.append("a.txt", "by hand");
        assert_eq!(world.blame("a.txt"), "---w-");
        assert_eq!(world.json("human", &["blame", "a.txt"])["hunks"][1]["certain"], true);
    }
}

#[test]
fn a_clients_shell_is_its_agent_and_its_own_git_is_not() {
    let world = world();
    client(
        &world,
        "s.run(['git', 'commit', '-qam', 'button']); s.run(['bash', '-c', 'tagout whoami; git commit -qam shell'])",
    )
    .ok()
    .says("If you are w, commit with the tool commit_my_changes")
    .says("w\n");
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "shell\n");
}

#[test]
fn a_declared_sub_agent_uses_its_parents_files_and_counts_as_its_work() {
    let world = world();
    world.run("lead", &["reserve", "a.txt"]).ok();
    world.edit("helper", "b.txt", "before it said so\n");
    let mut helper = world.mcp("helper");
    helper.call("register_agent", json!({ "parent": "lead" }));
    assert_eq!(helper.call("reserve_files", json!({ "patterns": ["a.txt"], "reason": "part" }))["granted"], true);
    world.write("new.txt", "made first\n");
    assert_eq!(helper.call("record_changes", json!({ "paths": ["new.txt"] }))["recorded"], json!(["new.txt"]));
    world.human(&["diff", "lead"]).ok().says("+made first").says("+before it said so");
    world.run("lead", &["join", "--parent", "helper"]).exits(1).says("cannot be the parent");
    world.run("lead", &["join", "--parent", "nobody-known"]).exits(1).says("no agent named");
}

#[test]
fn committing_a_revert_deletes_what_it_deleted() {
    let world = world();
    world.edit("x", "n.py", "x = 1\n");
    world.run("x", &["commit", "-m", "add"]).ok();
    world.run("boss", &["revert", "x"]).ok();
    world.run("boss", &["commit", "-m", "take out"]).ok();
    assert_eq!(world.git(&["ls-tree", "--name-only", "HEAD"]), "a.txt\nb.txt\n");

    world.run("y", &["reserve", "b.txt"]).ok();
    world.sh("y", "rm b.txt; tagout commit -m gone; tagout release --all").ok();
    world.sh("boss", "tagout revert y; tagout commit -m back").ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn lines_that_were_reverted_and_are_written_again_are_the_new_writers() {
    let world = world();
    world.edit("x", "n.py", "x = 1\n");
    world.sh("y", "tagout revert x; tagout reserve n.py; echo 'x = 1' > n.py; tagout release --all").ok();
    assert_eq!(world.blame("n.py"), "y");
}

#[test]
fn asking_oneself_or_asking_for_a_lock_is_an_error() {
    let world = world();
    world.run("ann", &["reserve", "a.txt"]).ok();
    world.run("ann", &["lock", "deploy"]).ok();
    world.run("carol", &["send", "ann", "for ann alone"]).ok();
    let mut bob = world.mcp("bob");
    for (tool, key) in [("request_release", "pattern"), ("negotiate_release", "file")] {
        let error = bob.error(tool, json!({ key: "a.txt", "reason": "need it", "agent": "ann" })).to_string();
        assert!(error.contains("agent_name") && !error.contains("for ann alone"), "{error}");
    }
    world.run("bob", &["negotiate", "deploy"]).exits(1).says("is a lock that ann holds").says("tagout lock deploy");
    assert!(world.held_by("bob").is_empty());
    world.run("bob", &["negotiate", "a.txt", "--reason", "old"]).ok();
    world.run("bob", &["negotiate", "a.txt", "--reason", "-x new", "--urgent"]).ok();
    world.run("ann", &["inbox"]).ok().says("for ann alone").says("-x new").never_says("\"old\"");
}

#[test]
fn a_line_that_is_not_json_gets_an_error_with_its_id() {
    let world = world();
    let mut server = world.tagout("w", &["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    for (line, id, code) in [
        (HELLO, json!(0), Value::Null),
        (r#"{"params":{"id":1,"body":"cut \ud83d"},"id":7}"#, json!(7), json!(-32700)),
        (r#"{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"na"#, json!("x"), json!(-32700)),
        ("hello", Value::Null, json!(-32700)),
        (RESERVE, json!(1), Value::Null),
    ] {
        writeln!(input, "{line}").unwrap();
        let reply: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &code), "{line}");
    }
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_commit_that_is_cancelled_too_late_is_reported() {
    let world = world();
    world.write_script(
        ".git/hooks/commit-msg",
        "#!/bin/sh\ntouch ../started; until [ -e ../go ]; do sleep 0.05; done\n",
    );
    world.edit("w", "a.txt", "by w\n");
    let mut w = world.mcp("w");
    let id = w.begin("commit_my_changes", json!({ "message": "slow" }));
    eventually("the hook runs", || world.exists("../started"));
    w.notify("notifications/cancelled", json!({ "requestId": id }));
    w.call("my_reservations", json!({}));
    world.write("../go", "");
    eventually("it is told", || w.call("fetch_inbox", json!({})).to_string().contains("too far to stop. Committed"));
}

#[test]
fn tools_describe_every_argument_and_stay_small() {
    let world = world();
    for (sets, most_input, most_output) in [("core", 11 << 10, 45_000), ("all", 24 << 10, usize::MAX)] {
        let mut server = Mcp::start(&mut world.tagout("w", &["mcp", "--tools", sets]));
        let (mut input, mut output) = (0, 0);
        for tool in server.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap() {
            for (name, argument) in tool["inputSchema"]["properties"].as_object().unwrap() {
                assert!(
                    argument["description"].is_string() || name == "limit" || name == "cursor",
                    "{} {name}",
                    tool["name"]
                );
            }
            let shown =
                json!({ "name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"] });
            input += shown.to_string().len();
            output += tool["outputSchema"].to_string().len();
        }
        assert!(input < most_input && output < most_output, "{sets}: {input} and {output} bytes");
    }
}

#[test]
fn odd_words_work_or_are_refused_plainly() {
    let world = world();
    world.write("-notes.txt", "x\n");
    world.run("ann", &["reserve", "./-notes.txt", "--reason", "-x fix"]).ok();
    world.sh("bob", "git add -A; git commit -qm sweep").exits(1).says("tagout negotiate ./-notes.txt");
    world.run("Human", &["whoami"]).exits(1).says("cannot be an agent's name");
    world.run("ann", &["reserve", "a.txt", "--ttl", "24h1s"]).exits(1).says("1s over the limit");
    world.run("ann", &["\u{1b}]0;title\u{7}"]).exits(2).says("title").never_says("\u{1b}");
}
