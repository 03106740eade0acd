//! Notes and counters.

use std::{fs::File, time::Duration};

use serde_json::json;

use super::world;
use crate::support::{Run, at_once, soak_count};

#[test]
fn a_note_is_set_read_listed_deleted_and_expires() {
    let world = world();
    let value = "it's\r\n\x1b[2J é'); DROP TABLE notes; --\n";
    world.run("a", &["note", "set", "plan", value]).ok();
    world.run("a", &["note", "set", "brief", "-1", "--ttl", "5m"]).ok();
    assert_eq!(world.run("b", &["note", "get", "plan"]).ok().stdout, value);
    world.run("b", &["note", "list"]).ok().says("brief = -1\nplan = it's\\r\\n").never_says("\x1b");
    assert_eq!(world.json("b", &["note", "list", "--limit", "1"])["next_cursor"], "1");
    assert_eq!(world.json("b", &["note", "list", "--cursor", "1"])["notes"][0]["set_by"], "a");
    world.advance(301);
    assert_eq!(world.json("b", &["note", "get", "brief"])["found"], false);
    world.run("b", &["note", "delete", "brief"]).ok().says("There was no note");
    world.run("b", &["note", "delete", "plan"]).ok().says("Deleted");
    world.run("b", &["note", "list"]).ok().says("no notes");
}

#[test]
fn compare_and_swap_takes_an_absent_or_expired_note_as_empty() {
    let world = world();
    world.run("a", &["note", "set", "leader", "a", "--if", "b"]).refused().says("empty or absent");
    world.run("a", &["note", "set", "leader", "a", "--if", "", "--ttl", "5m"]).ok();
    assert_eq!(world.json("b", &["note", "set", "leader", "b", "--if", ""])["current_value"], "a");
    world.advance(301);
    world.run("b", &["note", "set", "leader", "b", "--if", ""]).ok();
}

#[test]
fn a_note_holds_a_mebibyte_and_bad_input_changes_nothing() {
    let world = world();
    let set = |bytes: Vec<u8>| {
        world.write("value", bytes);
        world.tagout("a", &["note", "set", "big", "-"]).stdin(File::open(world.repo.join("value")).unwrap()).run()
    };
    set("é".repeat(1 << 19).into()).ok();
    set(vec![b'x'; (1 << 20) + 1]).exits(1).says("1 MiB");
    set(vec![0xff]).exits(1).says("not UTF-8");
    set(vec![0]).exits(1).says("NUL");
    for key in ["", "a\nb", &"k".repeat(257)] {
        world.run("a", &["note", "set", key, "v"]).exits(1).says("hint: ");
    }
    let mut a = world.mcp("a");
    assert_eq!(
        a.error("set_note", json!({ "key": "big", "value": "x".repeat((1 << 20) + 1) }))["code"],
        "limit_exceeded"
    );
    assert_eq!(a.call("get_note", json!({ "key": "big" }))["value"].as_str().unwrap().len(), 1 << 20);
    let listed = a.call("list_notes", json!({}))["notes"].clone();
    assert_eq!(
        (&listed[0]["value"], &listed[0]["cut"], &listed[1]),
        (&json!("é".repeat(100)), &json!(true), &json!(null))
    );
}

#[test]
fn a_counter_refuses_to_overflow_either_way() {
    let world = world();
    assert_eq!(world.run("a", &["counter", "get", "n"]).ok().stdout, "0\n");
    for (name, end, step) in [("up", i64::MAX, "1"), ("down", i64::MIN, "-1")] {
        world.run("a", &["counter", "increment", name, "--by", &end.to_string()]).ok();
        world.run("a", &["counter", "increment", name, "--by", step]).exits(1).says("overflow");
        assert_eq!(world.json("a", &["counter", "get", name])["value"], end);
    }
}

#[test]
fn sixteen_processes_lose_no_increment() {
    let world = world();
    let each = soak_count(200) as i64;
    let mut seen = at_once(16, |n| {
        let mut agent = world.mcp(&format!("w{n}"));
        (0..each)
            .map(|_| agent.call("increment_counter", json!({ "name": "n" }))["value"].as_i64().unwrap())
            .collect::<Vec<_>>()
    })
    .concat();
    seen.sort();
    assert_eq!(seen, (1..=16 * each).collect::<Vec<_>>());
}

#[test]
fn sixteen_processes_lose_no_compare_and_swap() {
    let world = world();
    // Each try is several round trips to a shared database, and most tries fail.
    let rounds = soak_count(if world.env.iter().any(|(name, _)| name == "TAGOUT_STORE") { 20 } else { 200 });
    at_once(16, |n| {
        let (mut agent, mut known, mut done) = (world.mcp(&format!("w{n}")), String::new(), 0);
        while done < rounds {
            let next = known.parse().unwrap_or(0) + 1;
            let reply = agent.call("set_note_if", json!({ "key": "n", "expected_value": known, "new_value": next }));
            if reply["updated"] == true {
                (done, known) = (done + 1, next.to_string());
            } else {
                // Without backing off, most of the time goes to swaps that fail.
                std::thread::sleep(Duration::from_millis(fastrand::u64(..100)));
                let note = agent.call("get_note", json!({ "key": "n" }));
                known = note["value"].as_str().unwrap().to_owned();
            }
        }
    });
    assert_eq!(world.human(&["note", "get", "n"]).ok().stdout, (16 * rounds).to_string());
}
