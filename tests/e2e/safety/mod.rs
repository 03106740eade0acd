//! Nothing is lost and nothing leaks, under default settings.

mod caseless;
mod commands;
mod erasing;
mod ignored;
mod interruptions;

use crate::{clients::seat::Seat, support::World};

const LINES: &str = "alpha\nbravo\ncharlie\ndelta\necho\n";

fn pair(world: &World) -> [Seat<'_>; 2] {
    ["alice", "bob"].map(|name| Seat::named(world, "claude", name))
}

/// An agent in the worktree `trees/NAME`, on the branch NAME.
fn in_worktree<'w>(world: &'w World, name: &str) -> Seat<'w> {
    world.git(&["worktree", "add", "-q", "-b", name, &format!("trees/{name}")]);
    let mut seat = Seat::named(world, "claude", name);
    seat.cwd = world.repo.join("trees").join(name);
    seat.prompt("Work here");
    seat
}

/// The files of tagout's that have these bytes.
fn files_with(world: &World, text: &str) -> String {
    world.sh("human", &format!("grep -rlaF '{text}' .git/tagout || true")).ok().stdout
}
