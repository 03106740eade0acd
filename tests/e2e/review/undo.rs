//! `undo` and `redo`.

use super::{LINES, pair, three_hunks};
use crate::{clients::seat::world, support::World};

/// With the file before each prompt, and after the last.
fn three_prompts() -> (World, Vec<String>) {
    let (world, mut versions) = (world(&[("a.txt", LINES), ("b.txt", LINES)]), vec![LINES.to_owned()]);
    let [alice, _] = pair(&world);
    for (old, new) in [("alpha", "one"), ("golf", "two"), ("one", "one more")] {
        alice.prompt(&format!("Write {new}"));
        alice.edit("a.txt", old, new).allowed();
        versions.push(world.read("a.txt"));
    }
    (world, versions)
}

#[test]
fn it_steps_back_and_forward_while_the_agent_is_in_its_turn() {
    let (world, versions) = three_prompts();
    world.append("b.txt", "by hand");
    world.human(&["undo", "--dry-run"]).ok().says("Would revert");
    for (command, wanted) in [("undo", 2), ("undo", 1), ("redo", 2), ("undo", 1), ("undo", 0), ("redo", 1), ("redo", 2)]
    {
        world.human(&[command]).ok();
        assert_eq!(world.read("a.txt"), versions[wanted], "{command}");
    }
    let undone = || {
        Vec::from_iter(
            world.json("human", &["turns"])["turns"].as_array().unwrap().iter().map(|it| it["undone"] == true),
        )
    };
    assert_eq!(undone(), [true, false, false]);
    world.human(&["restore"]).ok();
    assert_eq!((undone(), world.read("a.txt")), (vec![false; 3], versions[3].clone()));
    world.human(&["redo"]).exits(1).says("no turn is undone");
    world.sh("human", "tagout revert alice; tagout undo").exits(1).says("no turn left");
    world.human(&["redo"]).ok().says("with 2 more turns");
    assert!(world.read("b.txt").contains("by hand"));
}

#[test]
fn a_turn_that_threw_work_away_is_undone_by_bringing_that_back() {
    for command in ["tagout undo", "tagout revert alice --last; tagout revert alice --last"] {
        let (world, versions) = three_prompts();
        let [alice, _] = pair(&world);
        alice.prompt("Tidy things up");
        alice.output("git checkout a.txt").ok();
        alice.stop();
        world.sh("human", command).ok().says("Tidy things up");
        assert_eq!(world.read("a.txt"), versions[3], "{command}");
        for (command, wanted) in [("redo", 0), ("undo", 3), ("undo", 2)] {
            world.human(&[command]).ok();
            assert_eq!(world.read("a.txt"), versions[wanted], "{command}");
        }
    }
}

#[test]
fn with_several_agents_at_work_it_asks_which_and_a_conflict_changes_nothing() {
    let world = three_hunks();
    let [_, bob] = pair(&world);
    world.human(&["undo"]).exits(1).says("`tagout undo alice`: turn-1 \"Add two things\"");
    bob.prompt("Extend it");
    bob.edit("a.txt", "second", "second and third").allowed();
    world.human(&["undo", "alice"]).refused().says("tagout revert --turn turn-1");
    bob.output("tagout undo").ok().says("Extend it");
    world.human(&["undo", "alice"]).ok();
    assert_eq!(world.read("a.txt"), LINES.replace("delta", "delta\nby bob"));
}

#[test]
fn a_turn_that_goes_on_after_its_undo_is_undone_again() {
    let (world, versions) = three_prompts();
    world.human(&["undo"]).ok();
    pair(&world)[0].edit("a.txt", "delta", "later").allowed();
    assert_ne!(world.json("human", &["turns"])["turns"][0]["undone"], true);
    world.human(&["undo"]).ok().says("turn-3");
    assert_eq!(world.read("a.txt"), versions[2]);
    world.human(&["redo"]).ok();
    assert_eq!(world.read("a.txt"), versions[3].replace("delta", "later"));
}

#[test]
fn a_revert_of_all_does_not_count_for_turns_that_were_undone_before() {
    let (world, versions) = three_prompts();
    world.sh("human", "tagout undo; tagout revert alice; tagout redo").ok().says("with 1 more turn:");
    assert_eq!(world.read("a.txt"), versions[2]);
}
