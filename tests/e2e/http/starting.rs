//! Starting the server: its address and its token.

use std::{fs, os::unix::fs::PermissionsExt};

use super::server::{Server, command};
use crate::support::{BIN, Run, World};

#[test]
fn the_token_is_private_and_lasts_unless_others_could_read_it() {
    let world = World::with_files(&[]);
    let file = world.repo.join(".git/tagout/http-token");
    let first = Server::of(&world);
    assert_eq!(first.serving["dashboard_url"], format!("http://{}/?token={}", first.address, first.token));
    assert_eq!(Server::of(&world).token, first.token);

    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    let later = Server::of(&world);
    assert_ne!(later.token, first.token);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    later.stop().ok().says("open to other users");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_token_can_come_from_the_environment() {
    let world = World::with_files(&[]);
    command(&world).env("TAGOUT_TOKEN", "short").run().exits(1).says("TAGOUT_TOKEN");
    let mut server = Server::start(command(&world).env("TAGOUT_TOKEN", "a+long/enough+token=="));
    server.token = "a+long/enough+token==".into();
    server.get("/status").is(200);
    let link = server.serving["dashboard_url"].as_str().unwrap().split_once(&server.address).unwrap().1;
    assert_eq!(server.bare("GET", link, &[], b"").status, 200);
    assert!(!world.exists(".git/tagout/http-token"));
}

#[test]
fn another_address_needs_a_flag() {
    let world = World::with_files(&[]);
    world.human(&["serve", "--listen", "0.0.0.0:0"]).exits(1).says("--allow-remote");
    let server = Server::start(world.command(BIN).args(["serve", "--json", "--listen", "0.0.0.0:0", "--allow-remote"]));
    assert!(server.address.starts_with("127.0.0.1:"));
    server.send("GET", "/status", &[("Host", "192.0.2.1:8766")], b"").is(200);
    server.send("GET", "/status", &[("Host", "elsewhere.test")], b"").fails(403, "unauthorized");
}

#[test]
fn a_server_that_cannot_start_says_what_to_do() {
    let world = World::with_files(&[]);
    let server = Server::of(&world);
    world.human(&["serve", "--listen", &server.address]).exits(1).says("Another server has that port");
    world.human(&["serve", "--listen", "somewhere"]).exits(2).says("127.0.0.1:8766");
    command(&world).args(["--allow-host", "https://build.test"]).run().exits(1).says("no scheme");
    command(&world).args(["--agent", "alice"]).run().exits(1).says("Tagout-Agent");
    command(&world).current_dir(world.top.join("home")).run().exits(1).says("no_repository");
}
