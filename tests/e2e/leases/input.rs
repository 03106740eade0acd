//! Limits and bad input: one line, a hint, and nothing changed.

use serde_json::json;

use super::world;
use crate::support::Run;

#[test]
fn bad_requests_get_one_line_and_a_hint_and_take_nothing() {
    let world = world();
    std::os::unix::fs::symlink(&world.top, world.repo.join("out")).unwrap();
    let (long, wide, reason) = ("x/".repeat(2048) + "y", "?".repeat(1100), "r".repeat(4097));
    let rows: &[(&[&str], &str, &str)] = &[
        (&["src/[a*"], "invalid_pattern", "src/[a*"),
        (&["src/{a,b"], "invalid_pattern", "src/{a,b"),
        (&["[z-a]*"], "invalid_pattern", "[z-a]*"),
        (&["*/../x"], "invalid_pattern", ".. after a wildcard"),
        (&[""], "invalid_pattern", "names no path"),
        (&["../elsewhere.rs"], "outside_repository", "outside"),
        (&["../*.rs"], "outside_repository", "outside"),
        (&["/no/such/place.rs"], "outside_repository", "outside"),
        (&["out/x.rs"], "outside_repository", "outside"),
        (&["--ttl", "0"], "invalid_argument", "at least 1s"),
        (&["--ttl", "24h1s"], "limit_exceeded", "24h"),
        (&["--ttl", "18446744073709551615"], "limit_exceeded", "24h"),
        (&[&long], "limit_exceeded", "4096"),
        (&[&wide], "limit_exceeded", "1024"),
        (&["--reason", &reason], "limit_exceeded", "4 KiB"),
    ];
    for (request, code, words) in rows {
        let request = [&["reserve", "docs"], *request].concat();
        let shown = world.run("a", &request).exits(1).says(words);
        let starts: Vec<&str> = shown.stderr.lines().map(|line| line.split(' ').next().unwrap()).collect();
        assert_eq!((starts, &shown.stdout[..]), (vec!["error:", "hint:"], ""));
        assert_eq!(world.json("a", &request)["error"]["code"], *code, "{words}");
    }
    assert!(world.held_by("a").is_empty());
}

#[test]
fn nothing_up_to_a_limit_is_refused() {
    let world = world();
    let (long, reason) = ("x/".repeat(2047) + "yy", "r".repeat(4096));
    world.run("a", &["reserve", &long, "--reason", &reason, "--ttl", "24h"]).ok();
    world.run("b", &["reserve", &long, "--wait", "0"]).refused();
    world.run("b", &["reserve", "docs", "--wait", "18446744073709551615"]).ok();
}

#[test]
fn a_request_takes_ten_thousand_patterns_and_no_more() {
    let world = world();
    let mut a = world.mcp("a");
    let request =
        |count| json!({ "patterns": (0..count).map(|n| format!("d/{n}.rs")).collect::<Vec<_>>(), "reason": "r" });
    assert_eq!(a.error("reserve_files", request(10_001))["code"], "limit_exceeded");
    assert_eq!(a.call("reserve_files", request(10_000))["reservations"].as_array().unwrap().len(), 10_000);
    world.run("b", &["check", "d/9999.rs"]).refused();
}

#[test]
fn bad_tool_arguments_are_errors() {
    let world = world();
    let mut a = world.mcp("a");
    for (key, value) in [
        ("ttl_minutes", json!(0)),
        ("ttl_minutes", json!(-1)),
        ("ttl_minutes", json!(1e300)),
        ("wait_seconds", json!(-1)),
        ("patterns", json!([])),
        ("patterns", json!("src")),
        ("patterns", json!(["a\0b"])),
        ("reason", json!("a\0b")),
    ] {
        let mut request = json!({ "patterns": ["src"], "reason": "r" });
        request[key] = value;
        a.error("reserve_files", request);
    }
    assert!(world.held_by("a").is_empty());
}

#[test]
fn outside_a_repository_it_says_so_and_creates_nothing() {
    let world = world();
    for request in [&["reserve", "x"][..], &["release", "--all"], &["renew"], &["check", "x"]] {
        let output = world.tagout("a", request).current_dir(world.top.join("home")).run();
        output.exits(1).says("is not in a git worktree").says("hint: ");
    }
    assert!(!world.top.join("home/.local").exists());
}
