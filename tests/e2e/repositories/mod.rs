//! Repositories, hook managers and machines as people really have them.

mod configured;
mod git_versions;
#[cfg(target_os = "linux")]
mod machines;
mod managers;
mod submodules;
mod wiring;

use std::path::Path;

use crate::{
    clients::seat::Seat,
    support::{BIN, World},
};

const FILES: &[(&str, &str)] = &[("a.txt", "alpha\nbravo\n"), ("b.txt", "delta\n")];

fn pair(world: &World) -> [Seat<'_>; 2] {
    ["alice", "bob"].map(|name| Seat::named(world, "claude", name))
}

/// Puts a folder of programs ahead of the machine's own.
fn put_on_path(world: &mut World, folder: &Path) {
    let own = Path::new(BIN).parent().unwrap().display();
    world.env.push(("PATH".into(), format!("{}:{own}:{}", folder.display(), std::env::var("PATH").unwrap())));
}

/// Bob's plain commit of everything is blocked by git's hooks, for a line of alice's.
#[track_caller]
fn assert_guarded(world: &World) {
    let [alice, bob] = pair(world);
    alice.sh("echo unfinished >> a.txt").allowed();
    bob.execute("git commit -qam sweep").exits(1).says("lines of alice");
    alice.sh("git checkout -q a.txt").allowed();
}
