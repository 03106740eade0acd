//! Clones that share a real PostgreSQL server. Each test starts its own, so plain `cargo test`
//! leaves them out, and `scripts/test postgres` runs them.

mod fleet;
mod formats;
mod guard;
mod names;
mod outage;
mod projects;
mod proxy;
mod round_trips;
mod security;
mod server;

use std::path::Path;

use server::Server;

use crate::support::World;

/// The first machine: a repository whose root commit names the project.
fn machine(url: &str) -> World {
    let unique = format!("{}\n", fastrand::u64(..));
    joined(World::with_files(&[("src/a.rs", "a\n"), ("src/b.rs", "b\n"), ("id", &unique)]), url)
}

/// Another machine, with its own home folder and its own clone.
fn clone_of(origin: &World, url: &str, options: &[&str]) -> World {
    let world = World::bare_start(&[]);
    std::fs::remove_dir_all(world.repo.join(".git")).unwrap();
    world.git(&[&["clone", "-q"], options, &[&file_url(&origin.repo), "."]].concat());
    joined(world, url)
}

fn file_url(path: &Path) -> String {
    format!("file://{}", path.display())
}

fn joined(world: World, url: &str) -> World {
    let mut world = world.on_sqlite();
    world.env.push(("TAGOUT_STORE".into(), url.into()));
    world
}

fn two_machines() -> (Server, World, World) {
    let server = Server::start();
    // Dozens of logins at once take their time on a busy machine.
    let url = format!("{}?connect_timeout=120", server.url);
    let one = machine(&url);
    let two = clone_of(&one, &url, &[]);
    (server, one, two)
}
