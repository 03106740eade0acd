//! `tagout doctor`.

use std::fs;

use super::{ALL_CLIENTS, GIT_ONLY, bare_path, second_binary};
use crate::support::{BIN, Run, World};

/// A world whose stores are files, even when the suite runs against PostgreSQL.
fn world(init: &[&str]) -> World {
    let world = World::with_files(&[("a.txt", "a\n")]).on_sqlite();
    world.human(init).ok();
    world
}

#[test]
fn a_sound_setup_is_proved_and_nobody_joins() {
    let world = world(&ALL_CLIENTS);
    let reply = world.human(&["doctor", "--json"]).ok().json();
    let proofs = |name: &str| {
        reply["checks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| check["name"] == name && check["status"] == "ok")
            .count()
    };
    assert_eq!(["Claude Code", "Codex", "Gemini CLI", "OpenCode", "Cursor"].map(proofs), [2; 5], "{reply}");
    assert_eq!((proofs("git hooks"), proofs("coordination store")), (1, 1));
    let agents = world.human(&["status", "--json"]).ok().json()["agents"].clone();
    assert!(agents.as_array().unwrap().iter().all(|agent| agent["name"] == "human"), "{agents}");
}

#[test]
fn a_repository_that_is_not_set_up_is_told_so() {
    let world = World::with_files(&[]);
    world.human(&["doctor"]).exits(1).says("Run `tagout init`");
    assert!(!world.exists(".git/tagout"));
}

#[test]
fn files_that_exist_but_do_not_fire_are_found() {
    let world = World::with_files(&[]);
    let copy = second_binary(&world, "gone");
    bare_path(&world, &copy).args(["init", "--client", "claude"]).run().ok();
    fs::remove_file(copy).unwrap();
    let output = bare_path(&world, BIN).arg("doctor").run().exits(1);
    output.says("did not reach tagout").says("do not reach tagout").says("does not start").says("2 problems");
    bare_path(&world, BIN).arg("init").run().ok();
    bare_path(&world, BIN).arg("doctor").run().ok();
}

#[test]
fn switches_that_silence_the_wiring_are_found() {
    let world = world(&ALL_CLIENTS);
    world.human(&["doctor"]).ok().says("does not trust this project");
    world.write(
        "../home/.codex/config.toml",
        format!("[projects.\"{}\"]\ntrust_level = \"trusted\"\n", world.repo.display()),
    );
    world.write("../home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    world.sh("human", "chmod -x .git/hooks/post-commit").ok();
    world.human(&["doctor"]).exits(1).says("no approval").says("disableAllHooks").says("post-commit is not executable");
}

#[test]
fn a_command_that_init_did_not_write_is_reported_and_not_run() {
    let (world, path) = (world(&["init", "--client", "claude"]), ".claude/settings.local.json");
    world.write(path, world.read(path).replace("for tagout in", "touch ran; for tagout in"));
    world.human(&["doctor"]).exits(1).says("changed or out of date");
    assert!(!world.exists("ran"));
}

#[test]
fn repair_replaces_only_the_damaged_store() {
    let damages: [fn(&mut Vec<u8>); 3] = [Vec::clear, |bytes| bytes.fill(b'x'), |bytes| bytes[8192..].fill(0xff)];
    for (damage, (broken, sound)) in damages
        .into_iter()
        .flat_map(|damage| [("coordination", "ledger"), ("ledger", "coordination")].map(|stores| (damage, stores)))
    {
        let world = world(&GIT_ONLY);
        world.sh("alice", "tagout reserve a.txt --reason mine; echo b >> a.txt; tagout record a.txt").ok();
        let file = world.repo.join(format!(".git/tagout/{broken}.db"));
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(&file, &bytes).unwrap();

        world.human(&["doctor"]).exits(1).says("tagout doctor --repair");
        assert_eq!(fs::read(&file).unwrap(), bytes);
        world.human(&["doctor", "--repair"]).ok().says("repaired");
        assert_eq!(fs::read(world.repo.join(format!(".git/tagout/damaged-{broken}-1/{broken}.db"))).unwrap(), bytes);
        assert!(!world.exists(&format!(".git/tagout/damaged-{sound}-1")));

        assert_eq!(world.held_by("alice").is_empty(), broken == "coordination");
        if broken == "coordination" {
            world.human(&["blame", "a.txt"]).ok().says("alice");
        }
        world.human(&["doctor", "--repair"]).ok().never_says("repaired");
    }
}
