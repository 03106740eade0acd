//! `bisect`.

use super::{LINES, pair};
use crate::{
    clients::seat::{Seat, world},
    support::World,
};

/// Alice and Bob take turns to add `part 0` to `part 5`.
fn six_turns() -> World {
    let world = world(&[("a.txt", LINES), (".gitignore", "dist/\n")]);
    for (number, word) in LINES.lines().take(6).enumerate() {
        let seat = Seat::named(&world, "claude", ["alice", "bob"][number % 2]);
        seat.prompt(&format!("Do {number}"));
        seat.edit("a.txt", word, &format!("{word}\npart {number}")).allowed();
        seat.stop();
    }
    world
}

fn found(world: &World, options: &[&str], check: &str) -> String {
    let reply = world.json("human", &[&["bisect"], options, &["--", "sh", "-c", check]].concat());
    let culprits = reply["culprits"].as_array().unwrap().iter().map(|it| format!(" {} {}", it["agent"], it["title"]));
    format!("{}{}", reply["outcome"], String::from_iter(culprits)).replace('"', "").trim().to_owned()
}

#[test]
fn it_names_the_least_work_that_fails_and_nobody_without_cause() {
    let world = six_turns();
    world.append("a.txt", "by hand");
    let before = world.read("a.txt");
    for (check, expected) in [
        ("! grep 'part 3' a.txt", "found bob Do 3"),
        ("! { grep 'part 0' a.txt && grep 'part 5' a.txt; }", "found alice Do 0 bob Do 5"),
        ("! grep hand a.txt", "found human"),
        ("mkdir -p dist; cat a.txt >>dist/all; ! grep 'part 2' dist/all", "found alice Do 2"),
        ("true", "passes"),
        ("false", "failed_before"),
        ("exit 125", "unclear"),
        ("! mkdir \"$HOME/once\"", "unclear"),
    ] {
        assert_eq!(found(&world, &[], check), expected, "{check}");
    }
    assert_eq!(world.read("a.txt"), before);
    world.human(&["bisect", "--", "no-such-program"]).exits(1).says("cannot run");
}

#[test]
fn it_reaches_committed_turns_and_its_advice_works() {
    let world = six_turns();
    world.sh("alice", "tagout commit -m hers; TAGOUT_AGENT=bob tagout commit -m his").ok();
    let check = "! grep 'part 4' a.txt";
    assert_eq!(found(&world, &[], check), "failed_before");
    let output =
        world.human(&["bisect", "--since", "1h", "--", "sh", "-c", check]).ok().says("run 1, with 6 of 6 turns: fails");
    world.sh("human", output.stdout.split('`').nth(1).unwrap()).ok();
    assert_eq!(found(&world, &["--since", "1h"], check), "passes");
}

#[test]
fn lines_that_cannot_stand_alone_are_tried_with_those_they_rest_on() {
    let world = world(&[("a.txt", LINES)]);
    let [alice, bob] = pair(&world);
    alice.write("f.py", "def f():\n    return 1\n").allowed();
    bob.prompt("Break it");
    bob.edit("f.py", "def f():\n", "def f():\n    broken()\n").allowed();
    assert_eq!(found(&world, &[], "! grep broken f.py"), "found bob Break it");
}

#[test]
fn a_new_test_is_in_every_run_and_a_line_that_was_mended_is_not_blamed() {
    let world = world(&[("a.txt", LINES), ("b.txt", LINES)]);
    let [alice, bob] = pair(&world);
    for (seat, title, path, old, new) in [
        (&alice, "Start", "a.txt", "alpha", "broken"),
        (&bob, "Break it", "b.txt", "alpha", "broken"),
        (&alice, "Finish", "a.txt", "broken", "done"),
    ] {
        seat.prompt(title);
        seat.edit(path, old, new).allowed();
    }
    alice.write("test.sh", "! grep broken a.txt b.txt\n").allowed();
    assert_eq!(found(&world, &[], "sh test.sh"), "found bob Break it");
}
