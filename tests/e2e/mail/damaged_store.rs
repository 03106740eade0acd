//! An SQLite store that cannot be used: one clear error, nothing granted, and the file untouched.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::Command,
};

use serde_json::json;

use crate::{
    clients::seat::Seat,
    support::{BIN, Run, World},
};

/// ann holds `a`, and all of that is in the main file.
fn used_store() -> (World, PathBuf) {
    let world = World::with_files(&[]).on_sqlite();
    world.run("ann", &["reserve", "a"]).ok();
    let file = world.repo.join(".git/tagout/coordination.db");
    rusqlite::Connection::open(&file).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    (world, file)
}

#[track_caller]
fn assert_refused(file: &PathBuf, command: impl Fn(&[&str]) -> Command, code: &str, hint: &str) {
    let before = fs::read(file).unwrap();
    let output = command(&["reserve", "a"]).run().exits(1).says("coordination.db").says(hint);
    assert_eq!((&*output.stdout, output.stderr.lines().count()), ("", 2), "{output:?}");
    for call in [&["--json", "reserve", "b"][..], &["--json", "check", "a"], &["--json", "send", "ann", "hi"]] {
        assert_eq!(command(call).run().exits(1).json()["error"]["code"], code);
    }
    assert!(fs::read(file).unwrap() == before, "the file was changed");
}

#[test]
fn a_damaged_store_is_never_read_as_empty() {
    let damages: [fn(&mut Vec<u8>); 6] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(100),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.fill(0),
        |bytes| bytes.fill(b'x'),
        |bytes| bytes[8192..].fill(0xff),
    ];
    for damage in damages {
        let (world, file) = used_store();
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(&file, bytes).unwrap();
        assert_refused(&file, |args| world.tagout("bob", args), "store_damaged", "tagout doctor --repair");
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let (world, file) = used_store();
    let mut running = world.mcp("cat");
    running.call("list_agents", json!({}));
    let newer = rusqlite::Connection::open(&file).unwrap();
    newer.execute_batch("PRAGMA user_version = 99; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    assert_refused(&file, |args| world.tagout("bob", args), "store_too_new", "has format 99");
    assert_eq!(running.error("reserve_files", json!({ "patterns": ["b"], "reason": "" }))["code"], "store_too_new");
}

#[test]
fn a_read_only_store_says_how_to_get_on() {
    const NOBODY: u32 = 65534;
    let (world, file) = used_store();
    // Root may write anywhere, so there the calls are another user's, with a binary it can reach.
    let (is_root, binary) = (rustix::process::geteuid().is_root(), world.top.join("tagout"));
    world.command("cp").arg(BIN).arg(&binary).run().ok();
    if is_root {
        world.command("chown").args(["-R", &NOBODY.to_string()]).arg(&world.top).run().ok();
    }
    let folder = file.parent().unwrap();
    world.command("chmod").args(["-R", "a-w"]).arg(folder).run().ok();
    let command = |args: &[&str]| {
        let mut command = world.command(&binary);
        command.args(["--agent", "bob"]).args(args);
        if is_root {
            command.uid(NOBODY);
        }
        command
    };
    assert_refused(&file, command, "store_read_only", "MCP tools");
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).unwrap();
}

#[test]
fn the_guard_judges_from_stores_that_it_can_only_read() {
    const NOBODY: u32 = 65534;
    let world = World::guarded(&[("a.txt", "a\n"), ("b.txt", "b\n"), ("c.txt", "c\n")]);
    let [alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, "claude", name));
    alice.edit("a.txt", "a", "hers").silent();
    bob.edit("b.txt", "b", "his").silent();
    world.write("c.txt", "by hand\n");
    world.human(&["status"]).ok();
    let (is_root, binary) = (rustix::process::geteuid().is_root(), world.top.join("tagout"));
    world.command("cp").arg(BIN).arg(&binary).run().ok();
    if is_root {
        world.command("chown").args(["-R", &NOBODY.to_string()]).arg(&world.top).run().ok();
    }
    let set_mode = |mode| world.command("chmod").args(["-R", mode, ".git/tagout"]).run().ok();
    set_mode("a-w");
    let commit = |path| {
        let mut git = world.command("git");
        git.args(["commit", "-qm", "work", path]).env("TAGOUT_AGENT", "alice").env("TAGOUT_BIN", &binary);
        git.env("TMPDIR", &world.top).uid(if is_root { NOBODY } else { rustix::process::geteuid().as_raw() }).run()
    };
    commit("b.txt").exits(1).says("uncommitted lines of bob");
    assert_eq!(commit("a.txt").ok().stderr, "");
    commit("c.txt").exits(1).says("run the same command again");
    commit("c.txt").ok();
    set_mode("u+w");
}
