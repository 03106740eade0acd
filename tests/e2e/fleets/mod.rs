//! Turns and tasks as units of work, and agents that have only MCP or the command line.

mod mcp_only;
mod tasks;
mod turns;

use crate::support::World;

fn world() -> World {
    World::guarded(&[("a.txt", "one\ntwo\nthree\n"), ("b.txt", "one\n")])
}

/// The agent claims the next task and adds a line to a file. Returns its token.
fn work(world: &World, agent: &str, path: &str, line: &str) -> String {
    let token = world.json(agent, &["task", "claim", "--wait", "0"])["lease_token"].as_str().unwrap().to_owned();
    world.run(agent, &["reserve", path]).ok();
    world.append(path, line);
    world.run(agent, &["release", "--all"]).ok();
    token
}

fn push(world: &World, arguments: &[&str]) {
    world.run("boss", &[&["task", "push"], arguments].concat()).ok();
}
