//! The person reviews by hunk, and steps back through turns.

mod hunks;
mod terminal;
mod undo;

use std::collections::BTreeMap;

use crate::{
    clients::seat::{Seat, world},
    support::World,
};

const LINES: &str = "alpha\nbravo\ncharlie\ndelta\necho\nfoxtrot\ngolf\n";

fn pair(world: &World) -> [Seat<'_>; 2] {
    ["alice", "bob"].map(|name| Seat::named(world, "claude", name))
}

/// Alice has added two lines with one edit, and is still at work. Bob has committed one between them.
fn three_hunks() -> World {
    let world = world(&[("a.txt", LINES), ("b.txt", LINES)]);
    let [alice, bob] = pair(&world);
    alice.prompt("Add two things");
    alice.read("a.txt");
    alice.write("a.txt", &format!("first\n{LINES}second\n")).allowed();
    bob.prompt("Add one thing");
    bob.edit("a.txt", "delta", "delta\nby bob").allowed();
    bob.output("tagout commit -m his").ok();
    bob.stop();
    world.append("b.txt", "by hand");
    world
}

/// The id of each hunk by its changed lines. `status` has to count as many.
#[track_caller]
fn hunks(world: &World) -> BTreeMap<String, String> {
    let listed = world.json("human", &["review"]);
    assert_eq!(world.json("human", &["status"])["to_review"], listed["total"]);
    let hunk = |hunk: &serde_json::Value| {
        let changed = hunk["patch"].as_str().unwrap().lines().filter(|line| line.starts_with(['+', '-']));
        (Vec::from_iter(changed).join("|"), hunk["id"].as_str().unwrap().to_owned())
    };
    listed["hunks"].as_array().unwrap().iter().map(hunk).collect()
}

#[track_caller]
fn waiting(world: &World) -> String {
    Vec::from_iter(hunks(world).into_keys()).join(" ")
}
