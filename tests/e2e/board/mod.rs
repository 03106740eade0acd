//! Notes, counters, events and tasks.

mod events;
mod state;
mod tasks;

use crate::support::World;

fn world() -> World {
    World::with_files(&[])
}
