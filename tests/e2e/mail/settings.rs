//! Where settings come from, and what a bad one does.

use std::fs;

use crate::support::{BIN, Run, World};

fn write_user_file(world: &World, text: &str) {
    fs::create_dir_all(world.top.join("home/.config/tagout")).unwrap();
    fs::write(world.top.join("home/.config/tagout/config.toml"), text).unwrap();
}

/// The TTL that a reservation gets.
fn ttl(world: &World) -> u64 {
    world.json("ann", &["reserve", "a"])["reservations"][0]["expires_in_seconds"].as_u64().unwrap()
}

#[test]
fn variables_beat_the_repository_which_beats_the_user() {
    let mut world = World::with_files(&[]);
    assert_eq!(ttl(&world), 900);
    write_user_file(&world, "ttl = \"20m\"\nexempt = [\"Cargo.lock\"]\n");
    assert_eq!(ttl(&world), 1200);
    world.write(".tagout.toml", "ttl = 1500\n");
    assert_eq!(ttl(&world), 1500);
    world.env.push(("TAGOUT_TTL".into(), String::new()));
    assert_eq!(ttl(&world), 1500);
    world.env.push(("TAGOUT_TTL".into(), "1h".into()));
    assert_eq!(ttl(&world), 3600);

    // A key that the others leave alone keeps the user's value.
    world.run("ann", &["reserve", "**"]).ok();
    world.run("bob", &["check", "Cargo.lock"]).ok();
    world.run("bob", &["check", "web/yarn.lock"]).refused();
    world.env.push(("TAGOUT_EXEMPT".into(), "**/*.lock:dist/".into()));
    world.run("bob", &["check", "web/yarn.lock", "dist/app.js"]).ok();
}

#[test]
fn the_users_file_follows_xdg() {
    let mut world = World::with_files(&[("config/tagout/config.toml", "ttl = \"2h\"")]);
    world.env.push(("XDG_CONFIG_HOME".into(), world.repo.join("config").display().to_string()));
    assert_eq!(ttl(&world), 7200);
}

#[test]
fn a_file_as_editors_save_it_reads_like_a_clean_one() {
    let world = World::with_files(&[]);
    let text = "# café\r\n  ttl\t=  ' 20M '  \r\n\r\nmode = \"Warn\"";
    let wide = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    for bytes in [
        text.as_bytes().to_vec(),
        format!("\u{feff}{text}").into_bytes(),
        text.replace("\r\n", "\r").into_bytes(),
        text.chars().map(|c| c as u8).collect(),
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
    ] {
        world.write(".tagout.toml", &bytes);
        assert_eq!(ttl(&world), 1200, "{bytes:?}");
    }
}

#[test]
fn an_unknown_key_is_named_and_the_rest_holds() {
    let world = World::with_files(&[(".tagout.toml", "tll = \"1h\"\nttl = \"2h\"\n")]);
    world.run("ann", &["whoami"]).ok().says("warning: ").says(".tagout.toml: unknown key \"tll\"");
    assert_eq!(ttl(&world), 7200);
}

#[test]
fn a_bad_setting_stops_the_call_and_says_where_it_is() {
    let world = World::with_files(&[]);
    for (text, complaint) in [
        ("mode = \"warn\"\nttl = 15m\n", ".tagout.toml is not valid TOML at line 2"),
        ("ttl = 1\nttl = 2\n", "not valid TOML at line 2"),
        ("mode = \"strict\"", "It takes \"enforce\", \"warn\" or \"off\"."),
        ("ttl = \"25h\"", "It takes a duration from 1s to 24h."),
        ("wait = -1", "It takes a duration"),
        ("keep_on_stop = \"perhaps\"", "It takes true or false."),
        ("exempt = [1]", "It takes a list of globs"),
        ("exempt = [\"../x\"]", "It takes globs from the repository's root"),
        ("project = \" \"", "It takes a name"),
    ] {
        world.write(".tagout.toml", text);
        world.run("ann", &["reserve", "a"]).exits(1).says(complaint);
    }
    world.write(".tagout.toml", "");
    assert!(world.held_by("ann").is_empty());
    world.command(BIN).arg("whoami").env("TAGOUT_MODE", "on").run().exits(1).says("TAGOUT_MODE cannot be \"on\"");
}

#[test]
fn a_cloned_file_names_no_process_and_no_server() {
    let file = "store = \"postgres://u:secret@db.invalid/x\"\n[resources.web]\nkill = \"node\"\n";
    let world = World::with_files(&[(".tagout.toml", file)]).on_sqlite();
    world
        .run("ann", &["reserve", "a"])
        .ok()
        .says("`resources` is ignored")
        .says("`store` is ignored")
        .never_says("secret");
    assert!(world.exists(".git/tagout/coordination.db"));
}

#[test]
fn the_users_file_names_no_project() {
    let world = World::with_files(&[]);
    write_user_file(&world, "project = \"everything\"");
    world.run("ann", &["whoami"]).ok().says("`project` is ignored here");
}
