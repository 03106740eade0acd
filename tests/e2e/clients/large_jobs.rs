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

fn only_entry(world: &World) -> String {
    let listed = world.human(&["restore", "--list"]).ok().stdout;
    let entries: Vec<&str> = listed.split_whitespace().filter(|word| word.starts_with("undo-")).collect();
    assert_eq!(entries.len(), 1, "{listed}");
    entries[0].to_owned()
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
    world.human(&["restore", &only_entry(&world)]).ok();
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

#[test]
fn others_are_let_in_while_a_killed_revert_is_being_finished() {
    let world = many_files();
    let alice = Seat::named(&world, "claude", "alice");
    append_to_all(&alice);
    alice.stop();
    world.tagout("human", &["revert", "alice"]).env("TAGOUT_TEST_CRASH", "rewrite-replaced-3").run().exits(99);
    // The finishing call dies half way too. What it had written is kept only if it gave way before.
    let mut finishing = world.tagout("human", &["whoami"]);
    finishing.env("TAGOUT_TEST_MEANWHILE", "finish-before-m/f2.txt sleep 1; echo typed >> m/f99.txt");
    finishing.env("TAGOUT_TEST_CRASH", "finish-before-m/f500.txt").run().exits(99);
    let recorded = "SELECT COUNT(*) FROM edits WHERE evidence = 'rewrite'";
    let ledger = rusqlite::Connection::open(world.repo.join(".git/tagout/ledger.db")).unwrap();
    assert!(ledger.query_row(recorded, [], |row| row.get::<_, i64>(0)).unwrap() > 100);

    beside_edits(&world, || drop(world.human(&["whoami"]).ok()));
    assert_eq!((changed(&world), authors(&world, "m/f99.txt").as_str()), (1, "- alice -"));
    world.human(&["restore"]).ok();
    assert_eq!((changed(&world), authors(&world, "m/f0.txt").as_str()), (FILES, "- alice"));
}

#[test]
fn edits_to_a_file_that_is_too_long_to_track_by_line_raise_an_alarm_only_for_a_loss() {
    let rows: String = (0..300_000).map(|n| format!("r{n}.\n")).collect();
    let world = world(&[("f.txt", &format!("top\n{rows}end\n"))]);
    let [alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, "claude", name));
    bob.sh("echo bob >> f.txt").allowed();
    bob.stop();
    alice.edit("f.txt", "top", "alice").allowed();
    alice.stop();
    world.human(&["restore", "--list"]).ok().never_says("undo-");
    world.human(&["blame", "f.txt", "-L", "7,11"]).ok().says("not tracked by line");

    bob.sh("sed -i.bak s/alice/robert/ f.txt; rm f.txt.bak").allowed();
    bob.stop();
    let entry = only_entry(&world);
    world.human(&["restore", &entry]).refused().says("it has changed since");
    assert!(world.read("f.txt").starts_with("robert\n"));
    world.human(&["restore", &entry, "--force"]).ok().says("the whole file").says("bob");
    assert!(world.read("f.txt").starts_with("alice\n"));
}

#[test]
fn a_line_of_a_long_file_is_still_its_authors_to_lose_after_anothers_edit() {
    let rows: String = (0..300_000).map(|n| format!("r{n}.\n")).collect();
    for (loss, is_committed) in [
        ("sed -i.bak /^bob/d f.txt; rm f.txt.bak", true),
        ("cp ../old f.txt", true),
        ("rm f.txt", true),
        ("rm f.txt", false),
    ] {
        let text = format!("top\n{rows}end\n");
        let world = world(&[(if is_committed { "f.txt" } else { "other" }, &text)]);
        world.write("f.txt", &text);
        world.write("../old", &text);
        let [alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, "claude", name));
        bob.sh("echo bob >> f.txt").allowed();
        bob.stop();
        alice.sh("echo alice >> f.txt").allowed();
        alice.sh("sed -i.bak s/^alice/ALICE/ f.txt; rm f.txt.bak").allowed();
        world.human(&["restore", "--list"]).ok().never_says("undo-");
        world.write_script("../lose", &format!("#!/bin/sh\n{loss}\n"));
        alice.sh("../lose").allowed();
        let entry = only_entry(&world);
        bob.prompt("Go on").tells(&entry);
    }
}

#[test]
fn a_loss_is_its_authors_alone_whatever_came_in_between() {
    for (between, loss) in [
        ("chmod +x f.bin", "printf 'A\\0carol' > f.bin"),
        ("git mv f.bin g.bin", "printf 'A\\0carol' > g.bin"),
        ("echo alice >> f.bin", "perl -ni -e 'print unless /^bob/' f.bin"),
    ] {
        for base in ["A\0base\n", "the first line\n"] {
            let world = world(&[("f.bin", base)]);
            let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| Seat::named(&world, "claude", name));
            world.write_script("../lose", &format!("#!/bin/sh\n{loss}\n"));
            for (seat, command) in [(&bob, "echo bob >> f.bin"), (&alice, between), (&carol, "../lose")] {
                seat.sh(command).allowed();
                seat.stop();
            }
            only_entry(&world);
            world.human(&["restore", "--list"]).ok().says("work of bob was wiped");
        }
    }
}

#[test]
fn a_binary_file_that_a_revert_puts_back_is_its_authors_again() {
    let world = world(&[("f.bin", "A\0base\n")]);
    let [alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, "claude", name));
    let write = |seat: &Seat, text: &str| {
        seat.sh(&format!("printf 'A\\0{text}' > f.bin")).allowed();
        seat.stop();
    };
    write(&bob, "bob");
    write(&alice, "alice");
    world.human(&["revert", "alice"]).ok();
    write(&bob, "bob again");
    world.human(&["restore", "--list"]).ok().never_says("wiped");
}

/// Of its three files, the revert has replaced the first.
fn with_killed_revert() -> World {
    let world = few_files();
    let alice = Seat::named(&world, "claude", "alice");
    alice.sh("for f in *.txt; do echo added >> $f; done").allowed();
    alice.stop();
    world.tagout("human", &["revert", "alice"]).env("TAGOUT_TEST_CRASH", "rewrite-replaced-0").run().exits(99);
    world
}

#[test]
fn a_restore_waits_for_the_killed_revert_that_another_call_is_finishing() {
    let world = with_killed_revert();
    // The lock on the marker is all that shows of a process which is finishing it.
    let marker = std::fs::File::open(world.repo.join(".git/tagout/rewriting")).unwrap();
    marker.lock().unwrap();
    let restore = world.tagout("human", &["restore"]).start();
    world.human(&["blame", "b.txt"]).ok();
    drop(marker);
    restore.finish().ok();
    assert_eq!([world.text("a.txt"), world.text("c.txt")], ["a|added", "c|added"]);
}

#[test]
fn a_file_that_is_saved_while_a_killed_revert_is_being_finished_stays() {
    let world = with_killed_revert();
    let save = "finish-before-c.txt echo typed >> c.txt";
    world.tagout("human", &["whoami"]).env("TAGOUT_TEST_MEANWHILE", save).run().ok().says("c.txt has changed since");
    assert_eq!([world.text("b.txt"), world.text("c.txt")], ["b", "c|added|typed"]);
}

fn few_files() -> World {
    world(&[("a.txt", "a\n"), ("b.txt", "b\n"), ("c.txt", "c\n")])
}

#[test]
fn what_a_person_saves_while_a_command_is_being_recorded_is_not_reverted() {
    let mut world = few_files();
    world.env.push(("TAGOUT_TEST_MEANWHILE".into(), "scan-before-b.txt sleep 0.2; echo typed >> c.txt".into()));
    let alice = Seat::named(&world, "claude", "alice");
    alice.sh("for f in *.txt; do date >> $f; done").allowed();
    alice.stop();
    world.env.pop();
    world.human(&["revert", "alice"]).ok().says("c.txt may be alice's");
    assert_eq!([world.text("a.txt"), world.text("b.txt")], ["a", "b"]);
    assert!(world.read("c.txt").ends_with("typed\n"));
}

#[test]
fn what_git_brings_during_a_scan_is_not_the_holders() {
    let world = few_files();
    world.sh("human", "git checkout -qb other; echo theirs >> c.txt; git commit -qam theirs; git checkout -q -").ok();
    world.run("alice", &["reserve", "*.txt"]).ok();
    world.sh("human", "echo mine >> a.txt; echo mine >> b.txt; echo mine >> c.txt").ok();
    let merge = "scan-before-b.txt sleep 0.05; git -c core.hooksPath=/dev/null checkout -q c.txt; git -c core.hooksPath=/dev/null merge -q other";
    world.tagout("human", &["contributions"]).env("TAGOUT_TEST_MEANWHILE", merge).run().ok();
    assert_eq!([authors(&world, "b.txt"), authors(&world, "c.txt")], ["- alice", "- -"]);
}

#[test]
fn a_file_that_is_saved_during_a_revert_or_restore_stays_and_the_rest_is_announced() {
    let world = few_files();
    let alice = Seat::named(&world, "claude", "alice");
    alice.sh("for f in *.txt; do echo added >> $f; done").allowed();
    alice.stop();
    let with_save = |args: &[&str], line: &str| {
        let save = format!("rewrite-replaced-0 (echo {line}; cat c.txt) > new; mv new c.txt");
        world
            .tagout("human", args)
            .env("TAGOUT_TEST_MEANWHILE", save)
            .run()
            .exits(3)
            .says("but for c.txt")
            .says("restore undo-");
    };
    with_save(&["revert", "alice"], "one");
    assert_eq!([world.text("b.txt"), world.text("c.txt")], ["b", "one|c|added"]);
    alice.prompt("Go on").tells("reverted your work in a.txt, b.txt (");
    alice.stop();
    world.human(&["restore"]).ok();
    world.human(&["revert", "alice"]).ok();
    with_save(&["restore"], "two");
    assert_eq!([world.text("b.txt"), world.text("c.txt")], ["b|added", "two|one|c"]);
    world.human(&["restore"]).ok();
    assert_eq!([world.text("b.txt"), world.text("c.txt")], ["b|added", "two|one|c|added"]);
}

#[test]
fn a_wipe_whose_scan_is_killed_is_still_one_loss_and_is_told() {
    for point in ["scan-before-m/f500.txt", "scan-recorded"] {
        let world = many_files();
        let alice = Seat::named(&world, "claude", "alice");
        append_to_all(&alice);
        alice.stop();
        world.git(&["-c", "core.hooksPath=/dev/null", "checkout", "m"]);
        world.tagout("human", &["restore", "--list"]).env("TAGOUT_TEST_CRASH", point).run().exits(99);
        let entry = only_entry(&world);
        alice.prompt("Go on").tells(&entry);
        alice.stop();
        world.human(&["restore", &entry]).ok();
        assert_eq!(changed(&world), FILES);
    }
}
