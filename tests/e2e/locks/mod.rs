//! Named locks, host resources and `run`.

mod browser;
mod family;
mod host;
mod named;
mod pools;
mod reaping;
mod running;

use std::fs;

use serde_json::Value;

use crate::support::{Run, Started, World, eventually};

const POOL: &str = "[resources.db-1]\npool = \"db\"\nport = 5001\n[resources.db-2]\npool = \"db\"\nport = 5002\n";

/// A world whose user has this settings file.
fn world_with(settings: &str) -> World {
    let world = World::with_files(&[("src/a.rs", "a\n")]);
    configure(&world, settings);
    world
}

fn configure(world: &World, settings: impl AsRef<[u8]>) {
    fs::create_dir_all(world.top.join("home/.config/tagout")).unwrap();
    fs::write(world.top.join("home/.config/tagout/config.toml"), settings).unwrap();
}

#[track_caller]
fn state(world: &World, name: &str) -> Value {
    world.human(&["locks", name, "--json"]).ok().json()["locks"][0].clone()
}

fn until_queued(world: &World, name: &str, count: usize) {
    eventually(&format!("{count} wait for {name}"), || {
        state(world, name)["waiting"].as_array().unwrap().len() == count
    });
}

/// `tagout run` of a script, once that has written a pid into the file that `$1` names.
/// A script that calls `hold` ends with its world, whatever the test did.
fn start_run(world: &World, agent: &str, options: &[&str], script: &str) -> (Started, u32) {
    fs::write(world.top.join("hold"), "").unwrap();
    let file = tempfile::NamedTempFile::new_in(&world.top).unwrap();
    let script = format!("hold() {{ while [ -e '{}/hold' ]; do sleep 0.1; done; }}; {script}", world.top.display());
    let started =
        world.tagout(agent, &["run"]).args(options).args(["--", "sh", "-c", &script, "sh"]).arg(file.path()).start();
    let pid = || fs::read_to_string(&file).unwrap().strip_suffix('\n')?.parse().ok();
    eventually("the command has started", || pid().is_some());
    (started, pid().unwrap())
}

const HOLD: &str = "echo $$ >\"$1\"; hold";

fn let_go(world: &World) {
    fs::remove_file(world.top.join("hold")).unwrap();
}

fn is_running(pid: u32) -> bool {
    let (pid, mut system) = (sysinfo::Pid::from_u32(pid), sysinfo::System::new().unwrap());
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}

fn signal(pid: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}
