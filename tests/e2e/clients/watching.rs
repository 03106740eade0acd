//! While a server watches a large tree, shell hooks find the same changes without a scan.

use std::fs;

use super::seat::{Seat, feed, world};
use crate::support::{Mcp, World, eventually};

fn large_world() -> World {
    let names: Vec<String> = (0..2000).map(|index| format!("src/part{}/file{index}.txt", index / 100)).collect();
    let mut files: Vec<(&str, &str)> = names.iter().map(|name| (name.as_str(), "base\n")).collect();
    files.push((".gitignore", "build/\n*.log\n"));
    world(&files)
}

/// Runs a script that the hooks cannot see into, and says whether either of them scanned the tree.
fn scans(seat: &Seat, script: &str) -> bool {
    let file = seat.world.top.join("script");
    fs::write(&file, format!("set -e; {script}")).unwrap();
    let command = format!("sh {}", file.display());
    let hook = |payload: &serde_json::Value| {
        feed(seat.hook().env("TAGOUT_LOG", "debug"), payload.to_string().as_bytes()).finish().ok().stderr
    };
    let [before, after] = seat.running(&command);
    let log = hook(&before);
    seat.execute(&command).ok();
    (log + &hook(&after)).contains("\"status\"")
}

fn watcher(seat: &Seat) -> Mcp {
    let server = seat.world.mcp("watcher");
    eventually("the hooks stop scanning", || !scans(seat, ":"));
    server
}

fn changed_by(world: &World, agent: &str) -> String {
    world.human(&["contributions", agent, "--json"]).ok().stdout
}

#[test]
fn changes_are_found_without_a_scan() {
    let world = large_world();
    let alice = Seat::named(&world, "claude", "alice");
    assert!(scans(&alice, ":"));
    let _server = watcher(&alice);
    let script =
        "touch .; cd src; echo x >> part1/file100.txt; rm part2/file200.txt; mkdir -p new/deep; echo x > new/deep/a.txt
        echo x > draft; mv draft part3/file300.txt; chmod +x part4/file400.txt; touch part5/file500.txt
        mkdir ../build; echo x > ../build/out.txt; echo x > run.log";
    scans(&alice, script);
    // A loaded machine may answer late, and the hooks then scan.
    eventually("a new folder is watched too", || !scans(&alice, "echo y >> src/new/deep/b.txt"));
    let changed = changed_by(&world, "alice");
    for file in ["file100.txt", "file200.txt", "a.txt", "b.txt", "file300.txt", "file400.txt"] {
        assert!(changed.contains(file), "no {file} in {changed}");
    }
    for file in ["file500.txt", "out.txt", "run.log", "draft"] {
        assert!(!changed.contains(file), "{file} in {changed}");
    }
}

#[test]
fn what_events_cannot_tell_is_found_by_a_scan() {
    let world = large_world();
    let alice = Seat::named(&world, "claude", "alice");
    let _server = watcher(&alice);
    for (doubt, next_file) in [
        ("mv src/part1 src/moved", "src/moved/later.txt"),
        ("mkdir build; echo x > build/kept; git add -f build/kept; git commit -qm kept", "build/kept"),
        ("mkdir src/build; echo '*.log' > .gitignore", "src/build/later.txt"),
        ("for file in src/part1?/*; do echo x >> $file; done", "src/part2/file200.txt"),
    ] {
        world.sh("human", doubt).ok();
        assert!(scans(&alice, ":"), "{doubt}");
        eventually("the watcher is trusted again", || !scans(&alice, &format!("echo y >> {next_file}")));
        assert!(world.blame(next_file).ends_with('?'), "{doubt}");
    }
}

#[test]
fn a_hand_edit_is_saved_before_a_command_wipes_it() {
    let world = large_world();
    let alice = Seat::named(&world, "claude", "alice");
    let _server = watcher(&alice);
    world.write("notes/mine.txt", "by hand\n");
    scans(&alice, "rm -r notes");
    let saved = world.json("human", &["restore", "--list"])["restorable"][0].clone();
    world.human(&["restore", saved["id"].as_str().unwrap()]).ok();
    assert_eq!(world.read("notes/mine.txt"), "by hand\n");
}

#[test]
fn a_suspended_or_killed_watcher_loses_nothing_and_another_takes_over() {
    let world = large_world();
    let alice = Seat::named(&world, "claude", "alice");
    let mut first = watcher(&alice);
    let _second = world.mcp("second");
    world.sh("human", &format!("kill -STOP {}", first.server.child().id())).ok();
    assert!(scans(&alice, "echo x >> src/part0/file0.txt"));
    assert_eq!(world.blame("src/part0/file0.txt"), "-?");
    drop(first);
    assert!(scans(&alice, "echo x >> src/part0/file1.txt"));
    assert_eq!(world.blame("src/part0/file1.txt"), "-?");
    eventually("the second server watches", || !scans(&alice, ":"));
}

/// Git trusts what it knows of a folder only once that is older than the index.
fn age_the_folders(world: &World) {
    world.sh("human", "find . -name .git -prune -o -type d -exec touch -t 202001010000 {} +").ok();
}

fn kept_copies(world: &World) -> usize {
    fs::read_dir(world.repo.join(".git/tagout/status")).unwrap().count()
}

#[test]
fn with_no_watcher_a_cached_scan_finds_every_change_and_leaves_the_index_alone() {
    let world = large_world();
    let alice = Seat::named(&world, "claude", "alice");
    for (script, file) in [
        ("echo x > src/part1/new.txt", "src/part1/new.txt"),
        ("mkdir -p src/part2/a/b; echo x > src/part2/a/b/new.txt", "src/part2/a/b/new.txt"),
        ("echo x >> src/part3/file300.txt", "src/part3/file300.txt"),
        ("echo x > src/part4/run.log; echo build/ > .gitignore", "src/part4/run.log"),
        (
            "rm src/part5/file500.txt; mkdir src/part5/file500.txt; echo x > src/part5/file500.txt/a",
            "src/part5/file500.txt/a",
        ),
    ] {
        age_the_folders(&world);
        let index = fs::read(world.repo.join(".git/index")).unwrap();
        scans(&alice, script);
        assert!(changed_by(&world, "alice").contains(file), "{script}");
        assert_eq!(fs::read(world.repo.join(".git/index")).unwrap(), index);
    }
    scans(&alice, "mkdir build; echo x > build/kept; git add -f build/kept");
    scans(&alice, "echo y >> build/kept");
    assert!(world.blame("build/kept").ends_with('?'));
    assert_eq!(kept_copies(&world), 1);
}

#[test]
fn a_damaged_or_unwanted_scan_cache_costs_only_time() {
    let world = large_world();
    let alice = Seat::named(&world, "claude", "alice");
    scans(&alice, "echo x >> src/part0/file0.txt; for copy in .git/tagout/status/*; do echo junk > $copy; done");
    assert_eq!(world.blame("src/part0/file0.txt"), "-?");
    world.git(&["config", "core.untrackedCache", "false"]);
    fs::remove_dir_all(world.repo.join(".git/tagout/status")).unwrap();
    scans(&alice, "echo x >> src/part0/file1.txt");
    assert_eq!(world.blame("src/part0/file1.txt"), "-?");
    assert!(!world.exists(".git/tagout/status"));
}

#[test]
fn a_cached_scan_finds_a_file_whose_folder_got_its_old_time_back() {
    let world = large_world();
    world.git(&["config", "core.trustctime", "false"]);
    age_the_folders(&world);
    let alice = Seat::named(&world, "claude", "alice");
    // Git may compare whole seconds.
    scans(&alice, "sleep 1.1; echo x > src/part1/new.txt; touch -t 202001010000 src/part1");
    assert!(changed_by(&world, "alice").contains("src/part1/new.txt"));
}
