//! A job of many files lets others in as it goes, and comes out as if it had not.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use super::seat::{Seat, authors, world};
use crate::support::{Run, World};

const FILES: usize = 600;

fn many_files() -> World {
    let files: Vec<(String, String)> = (0..FILES).map(|n| (format!("m/f{n}.txt"), format!("file {n}\n"))).collect();
    let files = files.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    world(&files.chain([("own.txt", "end\n")]).collect::<Vec<_>>())
}

fn append_to_all(seat: &Seat) {
    seat.sh("for f in m/*.txt; do echo added >> $f; done").allowed();
}

/// Bob edits a file of his own, and asks for the status, for as long as `job` runs.
fn beside_edits(world: &World, job: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let bob = Seat::named(world, "claude", "bob");
            loop {
                bob.edit("own.txt", "end", &format!("line {}\nend", fastrand::u64(..))).allowed();
                world.human(&["blame", "m/f300.txt"]).ok();
                if is_over.load(Ordering::SeqCst) {
                    break;
                }
            }
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(job));
        is_over.store(true, Ordering::SeqCst);
        outcome.unwrap();
    });
    let own = authors(world, "own.txt");
    assert!(own.strip_suffix(" -").unwrap().split(' ').all(|author| author == "bob"), "{own}");
}

fn changed(world: &World) -> usize {
    world.git(&["status", "--porcelain", "-uno", "m"]).lines().count()
}

#[test]
fn a_change_of_many_files_is_credited_reverted_and_restored_whole_while_another_agent_edits() {
    let world = many_files();
    let alice = Seat::named(&world, "claude", "alice");
    beside_edits(&world, || append_to_all(&alice));
    alice.stop();
    beside_edits(&world, || drop(world.human(&["revert", "alice"]).ok()));
    assert_eq!(changed(&world), 0);
    beside_edits(&world, || drop(world.human(&["restore"]).ok()));
    assert_eq!(changed(&world), FILES);
    for n in [0, 300, FILES - 1] {
        assert_eq!(authors(&world, &format!("m/f{n}.txt")), "- alice");
    }
}

#[test]
fn a_wipe_of_many_files_is_one_loss_and_comes_back_whole() {
    let world = many_files();
    let alice = Seat::named(&world, "claude", "alice");
    append_to_all(&alice);
    alice.stop();
    world.git(&["-c", "core.hooksPath=/dev/null", "checkout", "m"]);
    let listed = world.human(&["restore", "--list"]).ok().stdout;
    let entries: Vec<&str> = listed.split_whitespace().filter(|word| word.starts_with("undo-")).collect();
    assert_eq!(entries.len(), 1, "{listed}");
    world.human(&["restore", entries[0]]).ok();
    assert_eq!((changed(&world), authors(&world, "m/f599.txt").as_str()), (FILES, "- alice"));
}

#[test]
fn a_long_revert_that_is_killed_after_some_commits_is_finished_once() {
    let world = many_files();
    let alice = Seat::named(&world, "claude", "alice");
    append_to_all(&alice);
    alice.stop();
    world.tagout("human", &["revert", "alice"]).env("TAGOUT_TEST_CRASH", "rewrite-replaced-550").run().exits(99);
    assert_eq!(changed(&world), FILES - 551);
    world.human(&["whoami"]).ok().never_says("has changed since");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world.human(&["restore"]).ok();
    assert_eq!((changed(&world), authors(&world, "m/f0.txt").as_str()), (FILES, "- alice"));
}
