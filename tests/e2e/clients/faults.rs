//! A hook never stands in a client's way by its own fault.

use std::fs;

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{RngSeed, TestRunner, contextualize_config},
};
use serde_json::{Value, json};

use super::seat::{Answer, CLIENTS, Seat, authors, feed, fixture, fixtures, world};
use crate::support::{BIN, Run, World};

const FILES: &[(&str, &str)] = &[("a.txt", "hello\n")];

fn captured(world: &World, client: &str) -> Vec<Value> {
    let names =
        fs::read_dir(fixtures(client)).unwrap().map(|file| file.unwrap().path().file_stem().unwrap().to_owned());
    let mut names: Vec<_> =
        names.map(|name| name.into_string().unwrap()).filter(|name| !name.starts_with("mcp.")).collect();
    names.sort();
    assert!(names.len() > 10);
    names.iter().map(|name| fixture(world, client, name)).collect()
}

#[test]
fn every_captured_payload_is_understood() {
    for client in CLIENTS {
        let world = world(FILES);
        // They come from several sessions, which would be in each other's way.
        world.write(".tagout.toml", "mode = 'off'");
        for payload in captured(&world, client) {
            let answer = Seat::new(&world, client, "").send(&payload);
            assert!(answer.denial.is_none() && answer.warning.is_empty(), "{payload}\n{answer:#?}");
        }
        world.human(&["log", "--kind", "all"]).says("joined");
    }
}

#[test]
fn nothing_happens_where_tagout_is_not_installed() {
    let world = World::with_files(FILES);
    for client in CLIENTS {
        let seat = Seat::new(&world, client, "s");
        seat.start().silent();
        seat.write("a.txt", "x\n").silent();
        seat.sh("git stash").silent();
        Answer::of(client, feed(&mut seat.hook(), b"garbage").finish()).silent();
    }
    assert!(!world.exists(".git/tagout"));
}

#[test]
fn garbage_too_much_input_and_a_panic_allow_the_call_with_a_warning() {
    let world = world(FILES);
    for client in CLIENTS {
        let seat = Seat::new(&world, client, "s");
        for garbage in [&b""[..], b"\xff\x00", b"[1]", b"{}", b"{\"hook_event_name\":", &b"[".repeat(100_000)] {
            Answer::of(client, feed(&mut seat.hook(), garbage).finish()).warns("the hook's input");
        }
        Answer::of(client, feed(seat.hook().env("TAGOUT_TEST_PANIC", "1"), b"{}").finish()).warns("a bug in tagout");
    }
    let hook = feed(&mut Seat::new(&world, "gemini", "s").hook(), &vec![b' '; (65 << 20) + 1]);
    Answer::of("gemini", hook.finish()).warns("limit of 64 MiB");
}

#[test]
fn a_mark_and_half_a_character_do_not_hide_a_call() {
    let world = world(FILES);
    let bob = Seat::named(&world, "claude", "bob");
    world.run("alice", &["reserve", "a.txt"]).ok();
    let payload =
        format!("\u{feff}{}", bob.writing("a.txt", "HALF")[0]).replace("HALF", r"\ud83d\ude00 \\ud83d \ud83d");
    Answer::of("claude", feed(&mut bob.hook(), payload.as_bytes()).finish()).denied("alice");
}

#[test]
fn bad_settings_allow_the_call_with_a_warning() {
    let world = world(FILES);
    world.write(".tagout.toml", "mode = ");
    Seat::new(&world, "claude", "s").write("a.txt", "x\n").warns(".tagout.toml is not valid TOML");
}

#[test]
fn edits_are_still_recorded_with_a_damaged_store_and_sessions_keep_their_names() {
    let world = World::with_files(FILES).on_sqlite();
    world.human(&["init"]).ok();
    let (old, new) = (Seat::new(&world, "claude", "old"), Seat::new(&world, "codex", "new"));
    let name = old.name();
    world.write(".git/tagout/coordination.db", "cut short");
    old.edit("a.txt", "hello", "one").warns("doctor --repair");
    new.sh("echo two >> a.txt").warns("doctor --repair");
    fs::remove_file(world.repo.join(".git/tagout/coordination.db")).unwrap();
    assert_eq!(old.name(), name);
    assert_eq!(authors(&world, "a.txt"), format!("{name} {}", new.name()));
}

#[test]
fn edits_are_still_recorded_while_the_database_is_unreachable() {
    let world = World::with_files(FILES).on_sqlite();
    world.human(&["init"]).ok();
    let alice = Seat::named(&world, "claude", "alice");
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    world.git(&["config", "tagout.store", &format!("postgres://test@{}/test", server.local_addr().unwrap())]);
    world.git(&["config", "tagout.project", "test"]);
    std::thread::spawn(move || server.incoming().for_each(drop));
    alice.prompt("Fix auth").warns("PostgreSQL");
    alice.edit("a.txt", "hello", "one").warns("PostgreSQL");
    alice.sub_agent("x").sh("echo two >> a.txt").warns("PostgreSQL");
    world.git(&["config", "--unset", "tagout.store"]);
    assert_eq!(authors(&world, "a.txt"), format!("alice {}", alice.sub_agent("x").name()));
    world.human(&["contributions", "--grep", "auth"]).says("alice");
}

#[test]
fn a_probe_is_answered_by_every_hook_and_does_nothing_else() {
    let world = World::with_files(FILES);
    for name in CLIENTS.into_iter().chain(["pre-commit", "prepare-commit-msg", "post-commit", "pre-applypatch"]) {
        world.command(BIN).args(["hook", name]).env("TAGOUT_PROBE", world.top.join("probe")).run().ok();
        assert_eq!(world.read("../probe"), name);
    }
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten().filter(|(key, _)| *key != "tool_response") {
        found.push(format!("{at}/{key}"));
        pointers(inner, format!("{at}/{key}"), found);
    }
}

#[test]
fn a_mangled_payload_never_causes_a_denial_or_an_internal_error() {
    let world = world(FILES);
    world.write(".tagout.toml", "mode = 'warn'");
    let payloads: Vec<_> = CLIENTS
        .into_iter()
        .flat_map(|client| captured(&world, client).into_iter().map(move |it| (client, it)))
        .collect();
    let odd = prop_oneof![
        prop::sample::select(vec![
            json!(null),
            json!(-1),
            json!([]),
            json!({}),
            json!([{}]),
            json!(""),
            json!("x".repeat(5000))
        ]),
        "[a-c.\\x00\né*$'\"> ]{1,8}".prop_map(Value::from),
    ];
    let config =
        ProptestConfig { cases: 50, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() };
    let cases = (prop::sample::select(payloads), prop::collection::vec((any::<Index>(), odd), 1..4));
    let outcome = TestRunner::new(contextualize_config(config)).run(&cases, |((client, mut payload), changes)| {
        for (place, value) in changes {
            let mut found = Vec::new();
            pointers(&payload, String::new(), &mut found);
            *payload.pointer_mut(place.get::<String>(&found)).unwrap() = value;
        }
        let answer = Seat::new(&world, client, "").send(&payload);
        prop_assert!(answer.denial.is_none() && !answer.warning.contains("bug in tagout"), "{payload}\n{answer:#?}");
        Ok(())
    });
    outcome.unwrap();
}
