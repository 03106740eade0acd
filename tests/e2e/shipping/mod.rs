//! From one checkout to pull requests, and back, with a bare remote and a teammate's clone as the host.

mod branches;
mod plain_git;
mod pull;
mod travel;

use crate::{
    clients::seat::{Seat, world},
    support::World,
};

const LINES: &str = "alpha\nbravo\ncharlie\ndelta\necho\nfoxtrot\ngolf\n";

fn pair(world: &World) -> [Seat<'_>; 2] {
    ["alice", "bob"].map(|name| Seat::named(world, "claude", name))
}

fn add_remote(world: &World) {
    let remote = "git init -q --bare -b main ../remote; git remote add origin ../remote; git push -qu origin main";
    world.sh("human", &format!("{remote}; git clone -q ../remote ../host")).ok();
}

/// Alice has added a line to `a.txt`, and Bob one right below it.
fn both_at_work() -> World {
    let world = world(&[("a.txt", LINES), ("b.txt", LINES)]);
    add_remote(&world);
    let [alice, bob] = pair(&world);
    alice.prompt("Add retries");
    alice.edit("a.txt", "alpha", "alpha\nretries = 500").allowed();
    bob.edit("a.txt", "bravo", "by bob\nbravo").allowed();
    world
}

/// Runs a script on that branch in the teammate's clone, and pushes it. `swap FILE OLD NEW` commits a change.
#[track_caller]
fn on_host(world: &World, branch: &str, script: &str) {
    let swap = r#"swap() { sed "s/$2/$3/" "$1" >../swapped; cp ../swapped "$1"; git commit -qam "$3"; }"#;
    let start = format!("set -e; cd ../host; git fetch -q; git checkout -q -B {branch} origin/{branch}; {swap}");
    world.sh("human", &format!("{start}; {script}; git push -q origin {branch}")).ok();
}

const SQUASH: &str = "git merge -q --squash origin/first; git commit -qm squashed";

/// What a revision adds to a file of [`LINES`], or what the checkout does where it is empty.
#[track_caller]
fn added(world: &World, revision: &str, path: &str) -> String {
    let text = if revision.is_empty() { world.read(path) } else { world.git(&["show", &format!("{revision}:{path}")]) };
    Vec::from_iter(text.lines().filter(|line| !LINES.lines().any(|old| old == *line))).join("|")
}

fn states(world: &World) -> String {
    let status = world.json("human", &["status"]);
    let views = status["branches"].as_array().unwrap().iter().map(|it| format!("{} {}", it["name"], it["state"]));
    Vec::from_iter(views).join(", ").replace('"', "")
}
