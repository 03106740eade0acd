//! `review`, and `revert` and `diff` of parts.

use super::{LINES, hunks, pair, three_hunks, waiting};
use crate::clients::seat::{Seat, authors};

#[test]
fn what_is_kept_stays_kept_through_commits_and_a_rebase_and_a_later_change_shows_alone() {
    let world = three_hunks();
    let [alice, _] = pair(&world);
    assert_eq!(waiting(&world), "+by bob +first +second");
    world
        .human(&["review", "alice", "a.txt"])
        .ok()
        .says("alice, turn-1 \"Add two things\": a.txt:1")
        .never_says("+by bob");
    world.human(&["review", "--keep", &hunks(&world)["+first"]]).ok();
    alice.output("tagout commit -m hers").ok();
    let rebase = "git commit -qam hand; git checkout -qb other HEAD~3; echo c >c; git add c; git commit -qm c; git rebase -q other main";
    world.sh("human", rebase).ok();
    assert_eq!(waiting(&world), "+by bob +second");
    world.human(&["review", "bob", "--keep-all"]).ok().says("Kept 1 hunk");
    alice.edit("a.txt", "first", "first of all").allowed();
    assert_eq!(waiting(&world), "+second -first|+first of all");
    world.sh("human", "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main").ok();
    assert_eq!(waiting(&world), "-first|+first of all");
}

#[test]
fn a_rejected_hunk_goes_alone_and_is_no_loss() {
    let world = three_hunks();
    let [alice, _] = pair(&world);
    world
        .human(&["review", "--reject", &hunks(&world)["+second"], "-m", "we have that"])
        .ok()
        .says("tagout restore undo-1");
    assert_eq!((waiting(&world), world.read("a.txt").contains("second")), ("+by bob +first".into(), false));
    alice.sh("ls").tells("because we have that").tells("+second");
    assert_eq!(world.json("human", &["status"])["attention"].to_string(), "[]");
    // A weave that is built again has to spare the same hunk.
    world.human(&["gc"]).ok();
    alice.output("tagout commit -m hers").ok().says("+1 -0");
    world.human(&["restore"]).ok();
    assert_eq!(authors(&world, "a.txt"), "alice - - - - bob - - - alice");
}

#[test]
fn new_and_deleted_files_and_other_worktrees_are_reviewed_too() {
    let world = three_hunks();
    world.sh("human", "tagout review --keep-all; git commit -qam all; git worktree add -q ../other").ok();
    let carol = Seat { cwd: world.top.join("other"), ..Seat::named(&world, "claude", "carol") };
    carol.write("new.txt", "new\n").allowed();
    carol.sh("rm b.txt").allowed();
    world.human(&["review"]).says("new.txt:1, in other");
    let ids = Vec::from_iter(hunks(&world).into_values()).join(" ");
    world.sh("human", &format!("tagout review --reject {ids}")).ok().says("Rejected 2 hunks");
    assert_eq!(world.git(&["-C", "../other", "status", "--porcelain"]) + &waiting(&world), "");
}

#[test]
fn a_comment_reaches_its_agent_and_says_if_that_has_stopped() {
    let world = three_hunks();
    let ([alice, bob], ids) = (pair(&world), hunks(&world));
    world.human(&["review", "--comment", &ids["+first"], "-m", "name it better"]).ok().says("with its next call");
    alice.sh("ls").tells("name it better").tells("+first");
    world
        .human(&["review", "--comment", &ids["+by bob"], "-m", "why"])
        .ok()
        .says("bob has stopped")
        .says("claude --resume");
    bob.prompt("Go on").tells("+by bob");
}

#[test]
fn a_decision_covers_only_what_was_shown_and_is_the_persons() {
    let world = three_hunks();
    let ([alice, bob], ids) = (pair(&world), hunks(&world));
    alice.edit("a.txt", "first", "first\nnever shown").allowed();
    for decision in ["--keep", "--reject"] {
        world.human(&["review", decision, &ids["+second"], &ids["+first"]]).refused().says("has changed since");
        world.human(&["review", decision, "nonsense"]).refused();
        world.run("alice", &["review", decision, &ids["+second"]]).refused().says("only the person");
    }
    alice.stop();
    bob.output("tagout reserve a.txt").ok();
    world.human(&["review", "--reject", &ids["+second"]]).refused().says("bob");
    assert_eq!(waiting(&world), "+by bob +first|+never shown +second");
}

#[test]
fn a_revert_takes_lines_a_commit_or_several_turns() {
    for (words, left) in [
        ("alice a.txt -L 1,3", "by bob|second"),
        ("alice a.txt -L 1", "by bob|second"),
        ("alice a.txt -L 6", "first|by bob|second"),
        ("--commit HEAD", "first|second"),
        ("--turn turn-1 --turn turn-2", ""),
        ("alice 'a.*'", "by bob"),
    ] {
        let world = three_hunks();
        world.sh("human", &format!("tagout revert {words}")).ok();
        let text = world.read("a.txt");
        assert_eq!(Vec::from_iter(text.lines().filter(|line| !LINES.contains(line))).join("|"), left, "{words}");
    }
    let world = three_hunks();
    for (words, why) in [
        ("revert alice a.txt:2", "matches no file"),
        ("diff '*.rs'", "matches no file"),
        ("review nothing.txt", "matches no file"),
        ("revert alice -L 1", "one file"),
        ("revert alice a.txt -L 99", "has only 10 lines"),
        ("revert --commit HEAD~", "no line of an agent's"),
        ("revert --commit nothing", "names no commit"),
    ] {
        world.sh("human", &format!("tagout {words}")).exits(1).says(why);
    }
}

#[test]
fn a_diff_is_everyones_by_author_or_of_some_files() {
    let world = three_hunks();
    pair(&world)[0].edit("b.txt", "alpha", "hers").allowed();
    let stat = |words: &str| world.sh("human", &format!("tagout diff --stat {words}")).ok().stdout;
    assert_eq!(
        stat("a.txt"),
        "alice: +2 -0 in 1 file\n  modify a.txt (+2 -0)\nbob: +1 -0 in 1 file\n  modify a.txt (+1 -0)\n"
    );
    assert_eq!(stat("alice b.txt"), "alice: +1 -1 in 1 file\n  modify b.txt (+1 -1)\n");
    world.human(&["diff"]).ok().says("# alice\ndiff --git").says("# bob\ndiff --git").never_says("+by hand");
}

#[test]
fn the_removal_of_lines_that_were_never_pushed_is_reviewed() {
    for is_pushed in [false, true] {
        let world = crate::clients::seat::world(&[("a.txt", LINES), ("notes", "one\n")]);
        if is_pushed {
            world.sh("human", "git init -q --bare ../r; git remote add origin ../r; git push -q origin main").ok();
        }
        world.sh("human", "echo newer >>a.txt; git commit -qam hand").ok();
        let [alice, _] = pair(&world);
        alice.edit("a.txt", "golf\nnewer\n", "golf\n").allowed();
        alice.sh("rm notes").allowed();
        assert_eq!(waiting(&world), "-newer -one");
        world.human(&["review", "notes", "--keep-all"]).ok().says("Kept 1 hunk");
        world.human(&["review", "--reject", &hunks(&world)["-newer"]]).ok();
        assert_eq!((world.read("a.txt"), waiting(&world)), (format!("{LINES}newer\n"), String::new()));
    }
}

#[test]
fn a_revert_of_several_agents_names_and_tells_each() {
    for (words, label) in
        [("--commit HEAD", "alice, bob"), ("--turn turn-1 --turn turn-2", "turn-1, turn-2 of alice, bob")]
    {
        let world = crate::clients::seat::world(&[("a.txt", LINES), ("b.txt", LINES)]);
        let seats = pair(&world);
        for (seat, file) in seats.iter().zip(["a.txt", "b.txt"]) {
            seat.prompt("Work");
            seat.edit(file, "alpha", "new").allowed();
            seat.stop();
        }
        world
            .sh("human", &format!("git commit -qam both; tagout revert {words}"))
            .ok()
            .says(&format!("Reverted {label} in 2"));
        for seat in &seats {
            seat.prompt("Go on").tells("reverted work of alice, bob");
        }
    }
}

#[test]
fn a_part_of_an_edit_takes_no_other_part_along() {
    let world = crate::clients::seat::world(&[("a", LINES), ("run", "old\n")]);
    let [alice, _] = pair(&world);
    alice.sh("chmod +x run; sed -i s/old/new/ run").allowed();
    world.human(&["review", "--reject", &hunks(&world)["-old|+new"]]).ok();
    assert_eq!(world.sh("human", "test -x run && cat run").ok().stdout, "old\n");

    alice.read("a");
    alice.write("a", &format!("first\n{LINES}second\n")).allowed();
    world.sh("human", "printf 'y\\nn\\n' | git add -p a; git commit -qm first; git commit -qm second a").ok();
    world.human(&["revert", "--commit", "HEAD", "a"]).ok();
    assert_eq!(world.read("a"), format!("first\n{LINES}"));
    world.human(&["revert", "--commit", "HEAD~"]).ok();
    assert_eq!(world.read("a"), LINES);
}
