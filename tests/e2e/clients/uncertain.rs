//! What stays uncertain is asked about, protected and marked, and never dropped or taken in silence.

use serde_json::json;

use super::seat::{Seat, authors, world};
use crate::support::World;

/// Alice has a certain line in `a.txt`, and may have made `made.txt` and the last line of `b.txt`.
fn with_doubt(world: &World) -> Seat<'_> {
    let alice = Seat::named(world, "claude", "alice");
    alice.edit("a.txt", "one", "ONE").silent();
    let work = || {
        world.write("made.txt", "generated\n");
        world.append("b.txt", "by hand");
    };
    let answer = alice.begin(alice.running("./generate")).finish(work);
    answer.tells("made.txt: +1 -0\n    + generated").tells("the user's own").tells("`tagout record b.txt made.txt`");
    alice
}

const FILES: &[(&str, &str)] = &[("a.txt", "one\n"), ("b.txt", "one\n")];

#[test]
fn a_commit_waits_until_each_line_is_claimed_or_left() {
    let world = world(FILES);
    let alice = with_doubt(&world);
    alice.output("tagout commit -m x").refused().says("made.txt").says("+ by hand").says("--leave-uncertain");
    alice.output("tagout commit -m x --include-uncertain --leave-uncertain").exits(2);
    alice.output("tagout record made.txt").ok().says("+ generated");
    alice.output("tagout commit -m x").refused().never_says("made.txt");
    let mut server = alice.server();
    alice.tool(&mut server, "commit_my_changes", json!({ "message": "x", "leave_uncertain": true }));
    assert_eq!(world.git(&["status", "--porcelain"]), " M b.txt\n");
    assert_eq!((authors(&world, "made.txt"), authors(&world, "b.txt")), ("alice".into(), "- -".into()));
    alice.edit("a.txt", "ONE", "uno").silent();
    alice.output("tagout commit -m again").ok();
}

#[test]
fn a_command_that_goes_on_to_commit_is_known_to_have_run() {
    let world = world(FILES);
    let alice = Seat::named(&world, "codex", "alice");
    alice.output("date > a.txt && tagout commit -m x").ok();
    alice.output("date > b.txt && git commit -qam y").ok().never_says("hand edits");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn record_gives_a_hooked_agent_only_what_it_is_a_candidate_for() {
    let world = world(FILES);
    let alice = with_doubt(&world);
    world.replace("b.txt", "one", "typed later");
    Seat::named(&world, "codex", "bob").output("tagout record .").ok().says("Nothing was recorded");
    alice.output("tagout record b.txt").ok();
    assert_eq!((authors(&world, "b.txt"), authors(&world, "made.txt")), ("- alice".into(), "alice?".into()));
}

#[test]
fn it_is_protected_as_a_hand_edit_and_as_each_candidates_work() {
    let world = world(FILES);
    let alice = with_doubt(&world);
    let bob = Seat::named(&world, "codex", "bob");
    bob.sh("git checkout -- b.txt").denied("alice");
    bob.output("git commit -qm x b.txt").exits(1).says("alice");
    alice.sh("git checkout -- b.txt").denied("the user's own");
    alice.write("b.txt", "one\n").denied("by hand");
}

#[test]
fn every_view_marks_it() {
    let world = world(FILES);
    with_doubt(&world);
    assert_eq!(
        world.status_of("alice")["uncommitted"],
        json!({ "files": 1, "added": 1, "removed": 1, "uncertain": 2 })
    );
    assert_eq!(
        world.status_of("human")["uncommitted"],
        json!({ "files": 2, "added": 2, "removed": 0, "uncertain": 2 })
    );
    world.human(&["status"]).ok().says("uncertain: 2 changed lines");
    world.human(&["contributions"]).ok().says("made.txt: 1 line now (1 uncertain)");
    world.human(&["blame", "b.txt"]).ok().says("alice? 2 | by hand");
    world.human(&["diff", "alice"]).ok().says("may be alice's");
}

#[test]
fn record_answers_only_the_latest_question_about_a_file() {
    let world = world(FILES);
    let alice = with_doubt(&world);
    alice.begin(alice.running("./other")).finish(|| world.append("b.txt", "generated")).tells("+ generated");
    alice.output("tagout record b.txt").ok().says("stay uncertain").says("+ by hand");
    assert_eq!(authors(&world, "b.txt"), "- alice? alice");
}
