//! Each limit is refused by name, by a process that has little memory to do it with.

use std::{fs::File, io::Write, process::Stdio};

use serde_json::json;

use crate::{
    clients::seat::feed,
    support::{Mcp, Run, World},
};

const MIB: usize = 1024 * 1024;

/// With a cap on its heap in MiB, and on its processor time. Only Linux enforces the first.
fn capped(world: &World, heap: usize, words: &str) -> std::process::Command {
    let mut command = world.command("sh");
    command.args(["-c", &format!("ulimit -d {}; ulimit -t 60; exec tagout --agent a {words}", heap * 1024)]);
    command
}

#[test]
fn a_server_refuses_each_limit_and_lives() {
    let world = World::guarded(&[("f", "1\n")]);
    let mut server = Mcp::start(&mut capped(&world, 128, "mcp --tools all"));
    let text = |bytes: usize| "x".repeat(bytes);
    for (tool, arguments, limit) in [
        ("reserve_files", json!({ "patterns": [text(4097)], "reason": "" }), "4096"),
        ("reserve_files", json!({ "patterns": ["{a,b}".repeat(7 * MIB / 5)], "reason": "" }), "4096"),
        ("reserve_files", json!({ "patterns": ["*a?".repeat(1000)], "reason": "" }), "1024"),
        ("reserve_files", json!({ "patterns": vec!["a"; 100_000], "reason": "" }), "10"),
        ("reserve_files", json!({ "patterns": ["f"], "reason": "", "ttl_minutes": 1e18 }), "24h"),
        ("reserve_files", json!({ "patterns": ["f"], "reason": text(7 * MIB) }), "4 KiB"),
        ("send_message", json!({ "to": "human", "body": text(7 * MIB) }), "64 KiB"),
        ("set_note", json!({ "key": "k", "value": text(7 * MIB) }), "1 MiB"),
        ("push_task", json!({ "name": "n", "input": text(7 * MIB) }), "1 MiB"),
    ] {
        let error = server.error(tool, arguments);
        assert!(error["code"] == "limit_exceeded" && error["message"].as_str().unwrap().contains(limit), "{error}");
    }
    // Their automata are small, and the product of the two is not.
    let explosive = |letter: char, tail: usize| format!("*{letter}{}", "?".repeat(tail));
    world.run("b", &["reserve", &explosive('b', 199)]).ok();
    assert_eq!(
        server.call("reserve_files", json!({ "patterns": [explosive('a', 200)], "reason": "" }))["granted"],
        false
    );
    assert!(world.held_by("a").is_empty());
}

#[test]
fn input_larger_than_memory_is_refused_unread() {
    let world = World::guarded(&[("f", "1\n")]);
    for (words, heap, limit) in [("mcp", 64, "8 MiB"), ("hook claude", 192, "64 MiB")] {
        let mut started = capped(&world, heap, words).stdin(Stdio::piped()).start();
        let mut input = started.child().stdin.take().unwrap();
        input.write_all(br#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"padding":""#).unwrap();
        (0..256).try_for_each(|_| input.write_all(&vec![b'x'; MIB])).and_then(|()| input.write_all(b"\"}}\n")).ok();
        drop(input);
        let output = started.finish().says(limit);
        assert!(matches!(output.code, 0 | 1), "{output:?}");
    }
}

#[test]
fn a_file_larger_than_memory_is_listed_as_not_revertible() {
    let world = World::guarded(&[("f", "1\n")]);
    capped(&world, 64, "record --before huge").run().ok();
    File::create(world.repo.join("huge")).unwrap().set_len(4096 * MIB as u64).unwrap();
    capped(&world, 64, "record huge").run().ok();
    capped(&world, 64, "revert a").run().says("128 MiB");
    capped(&world, 64, "status").run().ok();
    assert!(world.exists("huge"));
}

#[test]
fn a_file_of_too_many_lines_is_tracked_whole_in_little_memory() {
    let rows = "0\n".repeat(2_000_000);
    let world = World::guarded(&[("f", &rows)]);
    capped(&world, 96, "record --before f").run().ok();
    world.append("f", "1");
    capped(&world, 96, "record f").run().ok();
    capped(&world, 96, "revert a").run().ok();
    assert!(world.read("f") == rows);

    // A later edit makes it a conflict, since no line can be told from another's.
    world.run("a", &["restore"]).ok();
    world.append("f", "by hand");
    assert_ne!(capped(&world, 96, "revert a").run().code, 0);
    assert!(world.read("f").ends_with("0\n1\nby hand\n"));
}

#[test]
fn a_source_too_long_to_parse_is_reverted_without_a_false_warning() {
    let line = format!("function used(){{}}{}", "used(1,2);".repeat(3 * MIB / 10));
    let world = World::guarded(&[("f.js", &line), ("user.js", "used();\n")]);
    world.edit_bytes("a", "f.js", b"function used(){}\n");
    capped(&world, 128, "revert a").run().ok().never_says("only definition");
    assert!(world.read("f.js") == line);
}

#[test]
fn a_hook_skips_a_great_many_values_and_still_judges_the_call() {
    let world = World::guarded(&[("f", "1\n")]);
    world.run("b", &["reserve", "f"]).ok();
    let endless = format!("a=xxxxxxxx; {}echo $a{} > f", "a=$a$a; ".repeat(16), "{a,b}".repeat(7));
    for (command, zeros) in [("echo 2 > f", 8 * MIB), (&endless, 0)] {
        let payload = json!({
            "session_id": "s", "cwd": world.repo, "hook_event_name": "PreToolUse", "tool_use_id": "t",
            "tool_name": "Bash", "tool_input": { "command": command, "more": ["ZEROS"] },
        });
        let payload = payload.to_string().replace("\"ZEROS\"", &("0,".repeat(zeros) + "0"));
        feed(&mut capped(&world, 128, "hook claude"), payload.as_bytes()).finish().ok().says("deny").says("b holds f");
    }
}

#[test]
fn a_revert_may_take_a_file_past_the_limit_on_lines() {
    let rows = |range: std::ops::Range<usize>| range.map(|n| format!("{n}\n")).collect::<String>();
    let world = World::guarded(&[("f.csv", &rows(0..299_000))]);
    world.edit_bytes("alice", "f.csv", rows(2000..299_000).as_bytes());
    world.write("f.csv", rows(2000..301_000));
    world.human(&["revert", "alice"]).ok();
    assert!(world.read("f.csv") == rows(0..301_000));
}
