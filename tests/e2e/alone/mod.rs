//! Each agent's work is run, checked and committed apart from the others'.

mod bisect;
mod checks;
mod copies;
mod hooks;
mod needs;
mod projects;

use crate::{
    clients::seat::{Seat, world},
    support::World,
};

const LINES: &str = "alpha\nbravo\ncharlie\ndelta\necho\nfoxtrot\ngolf\n";

fn pair(world: &World) -> [Seat<'_>; 2] {
    ["alice", "bob"].map(|name| Seat::named(world, "claude", name))
}

/// Alice and Bob have each added a line to `a.txt`.
fn both_at_work(files: &[(&str, &str)]) -> World {
    let world = world(&[files, &[("a.txt", LINES), ("b.txt", LINES)]].concat());
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "alpha", "alpha\nby alice").allowed();
    bob.edit("a.txt", "golf", "golf\nby bob").allowed();
    world
}

/// What a script prints in the agent's private copy.
#[track_caller]
fn tried(world: &World, agent: &str, script: &str) -> String {
    world.run(agent, &["try", "--", "sh", "-ec", script]).ok().stdout
}
