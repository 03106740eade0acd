//! One worktree for each agent: seeing them all, the forecast, and landing.

mod forecast;
mod land;
mod views;

use crate::{clients::seat::Seat, support::World};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

fn world() -> World {
    World::guarded(&[("a.txt", LINES), ("u.py", "def make_str(v):\n    return str(v)\n"), ("c.py", "import u\n")])
}

/// An agent with hooks in the worktree `../NAME`, on the branch `by-NAME`.
fn seat<'w>(world: &'w World, name: &str) -> Seat<'w> {
    world.git(&["worktree", "add", "-q", "-b", &format!("by-{name}"), &format!("../{name}")]);
    let mut seat = Seat::named(world, "claude", name);
    seat.cwd = world.top.join(name);
    seat.prompt(&format!("The task of {name}"));
    seat
}

/// The agent changes a line of `a.txt`, commits, and ends its turn.
fn committed<'w>(world: &'w World, name: &str, line: &str) -> Seat<'w> {
    let seat = seat(world, name);
    seat.edit("a.txt", &format!("{line}\n"), &format!("{line} by {name}\n")).allowed();
    seat.output(&format!("tagout commit -m {name}")).ok();
    seat.stop();
    seat
}
