//! `pull`.

use super::{SQUASH, added, both_at_work, on_host, pair, states};
use crate::{
    clients::seat::{Seat, authors},
    support::World,
};

fn assert_calm(world: &World) {
    assert_eq!(world.json("human", &["status"])["attention"].to_string() + &world.git(&["stash", "list"]), "[]");
    assert_eq!(world.git(&["diff", "--cached"]), "");
}

#[test]
fn a_branch_comes_back_however_it_was_merged_and_reviewed() {
    let ways = [
        SQUASH,
        "git merge -q --no-ff origin/first -m merged",
        "git cherry-pick $(git rev-list --reverse ..origin/first)",
    ];
    for way in ways {
        for (is_reviewed, is_deleted) in [(false, false), (true, false), (true, true)] {
            let world = both_at_work();
            let [alice, bob] = pair(&world);
            alice.output("tagout commit -m hers --branch first --push").ok();
            if is_reviewed {
                on_host(&world, "first", "swap a.txt 500 5");
            }
            on_host(&world, "main", &format!("swap a.txt golf other; {way}"));
            if is_deleted {
                world.sh("human", "git -C ../host push -q origin :first; git branch -qD first").ok();
            }
            world.append("b.txt", "by hand");
            world.human(&["pull", "--dry-run"]).ok().says("Would pull");
            assert_eq!(states(&world), "first merged", "{way}");
            world.human(&["pull"]).ok().says("It has the work of first");
            let line = if is_reviewed { "retries = 5" } else { "retries = 500" };
            assert_eq!(added(&world, "", "a.txt"), format!("{line}|by bob|other"), "{way}");
            assert_eq!(world.git(&["diff", "--numstat"]), "1\t0\ta.txt\n1\t0\tb.txt\n");
            assert!(is_reviewed || authors(&world, "a.txt").starts_with("- alice bob -"));
            assert_calm(&world);
            alice.edit("b.txt", "alpha", "next").allowed();
            alice.output("tagout commit -m next").ok().says("first has been merged");
            bob.output("tagout commit -m his").ok();
            assert_eq!(world.git(&["diff", "--numstat"]) + &states(&world), "1\t0\tb.txt\n");
        }
    }
}

#[test]
fn a_branch_that_rests_on_another_comes_back_after_it() {
    let world = both_at_work();
    let [alice, bob] = pair(&world);
    alice.write("new.txt", "one\n").allowed();
    alice.output("tagout commit -m hers --branch first --push").ok();
    bob.edit("new.txt", "one\n", "one\ntwo\n").allowed();
    bob.output("tagout commit -m his --branch second --onto first --push").ok();
    on_host(&world, "main", SQUASH);
    world.human(&["pull"]).ok();
    assert_eq!(states(&world), "second pushed");
    on_host(&world, "main", "git cherry-pick origin/second");
    world.human(&["pull"]).ok().says("second");
    assert_eq!(world.git(&["status", "--porcelain"]) + &states(&world) + &authors(&world, "new.txt"), "alice bob");
}

#[test]
fn local_commits_are_rebased_across_a_rename_and_keep_their_maker() {
    let world = both_at_work();
    let [alice, bob] = pair(&world);
    bob.edit("b.txt", "alpha", "local").allowed();
    bob.output("GIT_AUTHOR_NAME=Someone tagout commit -m local b.txt").ok();
    on_host(&world, "main", "git mv b.txt c.txt; swap a.txt bravo upstream");
    alice.output("tagout pull").ok().says("1 local commit");
    assert_eq!(
        world.git(&["log", "-1", "--format=%an %s %(trailers:key=Agent)", "origin/main.."]),
        "Someone local Agent: bob\n\n"
    );
    assert_eq!([added(&world, "", "a.txt"), added(&world, "", "c.txt")], ["retries = 500|by bob|upstream", "local"]);
    assert!(bob.news().contains("a.txt") && authors(&world, "a.txt").starts_with("- alice bob - -"));
    assert_calm(&world);
    bob.output("tagout commit --amend").ok();
    world.human(&["pull"]).ok().says("has all that origin/main has");
}

#[test]
fn a_local_merge_commit_is_kept() {
    let world = both_at_work();
    let side = "git worktree add -q -b side ../side; cd ../side; echo s >s; git add s; git commit -qm s; cd ../repo";
    world.sh("human", &format!("{side}; git merge -q --no-ff side -m merged")).ok();
    on_host(&world, "main", "swap b.txt alpha other");
    world.human(&["pull"]).ok();
    assert_eq!(world.git(&["log", "--first-parent", "--format=%s"]), "Merge the upstream\nmerged\nbase\n");
    assert_eq!(
        world.git(&["status", "--porcelain"]) + &world.read("s") + &added(&world, "", "b.txt"),
        " M a.txt\ns\nother"
    );
}

#[test]
fn a_clash_changes_nothing_and_says_whose_it_is() {
    for (here, there, words) in [
        ("perl -pi -e s/golf/mine/ a.txt", "swap a.txt golf theirs", "a.txt has uncommitted lines of alice"),
        ("echo mine >>b.txt", "git rm -q b.txt; git commit -qm gone", "b.txt has uncommitted lines of alice"),
        (
            "echo k >>.git/info/exclude; echo mine >k",
            "echo theirs >k; git add k; git commit -qm k",
            "k has uncommitted lines of human",
        ),
        (
            "echo mine >b.txt; tagout commit -m mine b.txt",
            "swap b.txt golf theirs",
            "\"mine\" conflicts with origin/main",
        ),
    ] {
        let world = both_at_work();
        pair(&world)[0].sh(here).allowed();
        on_host(&world, "main", there);
        let state = || world.sh("human", "git rev-parse HEAD; git status -s; git diff; cat k").stdout;
        let before = state();
        for options in ["--dry-run", ""] {
            world.sh("human", &format!("tagout pull {options}")).refused().says(words);
        }
        assert_eq!(state(), before);
    }
}

#[test]
fn a_kill_at_any_step_leaves_the_old_state_or_the_new() {
    let steps = "pull-fetched pull-rebased land-noted land-moved rewrite-journalled rewrite-drafted rewrite-replaced-0 \
        rewrite-recorded land-written land-followed";
    for step in steps.split_whitespace() {
        let world = both_at_work();
        world.sh("alice", "tagout commit -m hers --branch first --push").ok();
        on_host(&world, "first", "swap a.txt 500 5");
        on_host(&world, "main", &format!("{SQUASH}; swap b.txt alpha other"));
        assert_ne!(world.sh("human", &format!("TAGOUT_TEST_CRASH={step} tagout pull")).code, 0, "{step}");
        assert_calm(&world);
        let state = || [added(&world, "HEAD", "a.txt"), added(&world, "", "a.txt"), added(&world, "", "b.txt")];
        let new = ["retries = 5", "retries = 5|by bob", "other"];
        assert!(state() == ["", "retries = 500|by bob", ""] || state() == new, "{step}: {:?}", state());
        world.human(&["pull"]).ok();
        assert_eq!((state(), states(&world)), (new.map(str::to_owned), String::new()), "{step}");
    }
}

#[test]
fn with_nothing_to_pull_from_it_says_what_to_do() {
    let world = both_at_work();
    world.git(&["branch", "--unset-upstream"]);
    world.human(&["pull"]).exits(1).says("--set-upstream-to");
    world.git(&["checkout", "-q", "--detach"]);
    world.human(&["pull"]).refused().says("detached");
}

#[test]
fn what_was_not_pushed_before_the_merge_stays_and_is_free_again() {
    for end in ["true", "git push -q origin :first"] {
        let world = both_at_work();
        let [alice, _] = pair(&world);
        alice.output("tagout commit -m hers --branch first --push").ok();
        alice.edit("a.txt", "golf", "golf\nlater").allowed();
        alice.output("tagout commit -m later").ok();
        on_host(&world, "first", "swap a.txt 500 5");
        on_host(&world, "main", &format!("{SQUASH}; {end}"));
        world.human(&["pull"]).ok().says("first");
        assert_eq!(added(&world, "", "a.txt"), "retries = 5|by bob|later");
        alice.output("tagout commit -m later --branch second").ok().says("+1 -0");
    }
}

#[test]
fn a_like_line_is_not_taken_for_that_of_a_closed_branch() {
    for (below, line, code) in [("foxtrot", "retries = 5", 0), ("alpha", "tries = 500", 3)] {
        let world = both_at_work();
        world.sh("alice", "tagout commit -m hers --branch first --push").ok();
        let add = format!("perl -pi -e 's/{below}/{below}\\n{line}/' a.txt; git commit -qam like");
        on_host(&world, "main", &format!("{add}; git push -q origin :first"));
        world.human(&["pull"]).exits(code);
        assert!(states(&world) == "first pushed" && world.read("a.txt").contains("retries = 500"));
    }
}

#[test]
fn a_file_that_the_reviewer_has_renamed_is_not_there_twice() {
    let world = both_at_work();
    pair(&world)[0].write("new.txt", "new\n").allowed();
    world.sh("alice", "tagout commit -m hers --branch first --push").ok();
    on_host(&world, "first", "git mv new.txt better.txt; git commit -qm better");
    on_host(&world, "main", SQUASH);
    world.human(&["pull"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]) + &world.read("better.txt"), " M a.txt\nnew\n");
}

#[test]
fn local_commits_are_no_dead_end() {
    let world = both_at_work();
    let [alice, bob] = pair(&world);
    let change = |seat: &Seat, old: &str, new: &str, options: &str| {
        seat.edit("b.txt", old, new).allowed();
        seat.output(&format!("tagout commit -m {new} b.txt {options}")).ok();
    };
    change(&bob, "alpha", "local", "");
    change(&alice, "local", "sent", "--branch first --onto HEAD --push");
    on_host(&world, "main", SQUASH);
    world.human(&["pull"]).ok();
    change(&bob, "delta", "beside", "");
    on_host(&world, "main", "swap b.txt echo upstream");
    world.human(&["pull"]).ok().says("1 local commit");
    change(&bob, "golf", "mine", "");
    on_host(&world, "main", "swap b.txt golf theirs");
    world.human(&["pull"]).refused();
    change(&bob, "mine", "theirs", "");
    world.human(&["pull"]).ok();
    assert_eq!([added(&world, "HEAD", "b.txt"), added(&world, "", "b.txt")], ["sent|beside|upstream|theirs"; 2]);
}

#[test]
fn a_commit_that_the_upstream_has_dropped_goes() {
    let world = both_at_work();
    on_host(&world, "main", "swap b.txt alpha secret");
    world.human(&["pull"]).ok();
    on_host(&world, "main", "git reset -q --hard HEAD~; git push -qf origin main; swap b.txt golf other");
    world.human(&["pull"]).ok();
    assert_eq!(world.git(&["log", "--format=%s"]), "other\nbase\n");
}
