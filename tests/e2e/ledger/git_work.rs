//! Credit and revert after real git work.

use crate::support::{Run, World, work::one_file};

const BASE: &str = "p1|p2|replace me|p3|p4|delete me|p5|p6|p7|p8|p9";
const ALICE: &str = "alice top|p1|p2|by alice|p3|p4|p5|p6|p7|p8|p9";

#[track_caller]
fn check(world: &World, path: &str, tail: &str, tail_credit: &str) {
    assert_eq!((world.text(path), world.blame(path)), (format!("{ALICE}{tail}"), format!("a--a-------{tail_credit}")));
    world.human(&["revert", "alice"]).ok();
    assert_eq!(world.text(path), format!("{BASE}{tail}"));
}

#[test]
fn commits_in_parts_amends_squashes_rebases_and_resets_keep_it() {
    let upstream =
        "git switch -qc up HEAD~1; echo up >> f; git commit -qam up; tagout status; git switch -q main; tagout status";
    for (script, tail, credit) in [
        ("printf 'y\\ns\\ny\\nn\\nn\\n' | git add -p >/dev/null; git commit -qm one; git commit -qam two --allow-empty".to_owned(), "", ""),
        ("git commit -qam one; git commit -q --amend -m other".into(), "", ""),
        ("git commit -qam one; git reset -q HEAD~1; tagout status; git commit -qam again; git reset -q --hard HEAD~1; tagout status; git reset -q --hard HEAD@{1}".into(), "", ""),
        (format!("git commit -qam one; {upstream}; git rebase -q up"), "|up", "-"),
        (format!("git commit -qam one; {upstream}; git switch -q up; tagout status; git cherry-pick main"), "|up", "-"),
        (format!("git commit -qam one; {upstream}; git switch -q up; git merge -q --squash main; git commit -qm squash"), "|up", "-"),
        ("git stash -q; tagout status; git switch -qc other; git switch -q main; git stash pop -q".into(), "", ""),
        ("git stash -q; echo up >> f; git commit -qam up; tagout status; git stash pop -q".into(), "|up", "-"),
    ] {
        let world = one_file(BASE);
        world.edit("alice", "f", ALICE);
        world.sh("human", &script).ok();
        eprintln!("{script}");
        check(&world, "f", tail, credit);
    }
}

#[test]
fn a_squash_with_another_agents_work_keeps_both() {
    let world = one_file(BASE);
    world.edit("alice", "f", ALICE);
    world.run("alice", &["commit", "-m", "a"]).ok();
    world.edit("bob", "f", &format!("{ALICE}|bob"));
    world
        .sh("bob", "git commit -qam b; git reset -q --soft HEAD~2; git -c core.hooksPath=/dev/null commit -qm both")
        .ok();
    check(&world, "f", "|bob", "b");
}

#[test]
fn work_from_a_removed_worktree_is_reverted_in_the_main_one() {
    for merge in ["git merge -q --no-edit side", "git merge -q --squash side; git commit -qm squash"] {
        for (in_main, tail, credit) in [
            ("true", "", ""),
            ("echo hand >> f; git commit -qam hand", "|hand", "-"),
            ("export TAGOUT_AGENT=bob; tagout reserve f; echo bob >> f; git commit -qam bob", "|bob", "b"),
        ] {
            let world = World::guarded(&[("f", &crate::support::work::lines(BASE)), ("gone", "was here\n")]);
            world.git(&["worktree", "add", "-qb", "side", "../side"]);
            world.sh("alice", "cd ../side; tagout reserve .").ok();
            world.write("../side/f", crate::support::work::lines(ALICE));
            world
                .sh("alice", "cd ../side; echo new > new; rm gone; git add -A; git commit -qm work; tagout leave")
                .ok();
            world.human(&["revert", "alice"]).ok().says("Nothing to revert");
            world.sh("human", in_main).ok();
            world.sh("human", &format!("{merge}; git worktree remove ../side; git branch -qD side")).ok();
            eprintln!("{in_main}; {merge}");
            check(&world, "f", tail, credit);
            assert_eq!((world.exists("new"), world.text("gone")), (false, "was here".into()));
        }
    }
}

#[test]
fn a_merge_from_a_worktree_that_main_never_looked_at() {
    let world = one_file(BASE);
    world.git(&["worktree", "add", "-qb", "side", "../side"]);
    world.write("../side/f", crate::support::work::lines(ALICE));
    world.sh("alice", "cd ../side; tagout record f; git commit -qam work").ok();
    world
        .sh("human", "echo hand >> f; git commit -qam hand; git merge -q --no-edit side; git worktree remove ../side")
        .ok();
    check(&world, "f", "|hand", "-");
}

#[test]
fn a_rename_by_someone_else_keeps_it() {
    for script in [
        "git mv f g",
        "mv f g; tagout status",
        "git mv f g; git commit -qam moved",
        "git commit -qam work; git mv f g; git -c core.hooksPath=/dev/null commit -qm moved",
    ] {
        for blames_first in [true, false] {
            let world = one_file(BASE);
            world.edit("alice", "f", ALICE);
            world.sh("human", script).ok();
            if blames_first {
                assert_eq!(world.blame("g"), "a--a-------", "{script}");
            }
            world.human(&["revert", "alice"]).ok();
            assert_eq!((world.text("g"), world.exists("f")), (BASE.into(), false), "{script}");
            world.run("alice", &["whoami"]).never_says("wiped");
        }
    }
}

#[test]
fn the_agent_that_runs_git_owns_none_of_what_it_brings() {
    for (script, credit) in [
        ("tagout reserve f; git pull -q; tagout release f", "--"),
        ("tagout reserve .; git pull -q; echo alice >> f; tagout release --all", "--a"),
        ("tagout record --before f; git pull -q; echo alice >> f; tagout record f", "--a"),
        ("tagout run -- git pull -q", "--"),
        ("tagout reserve f; git fetch -q; git reset -q --hard origin/main; tagout release f", "--"),
    ] {
        let world = one_file("1");
        let clone = "git clone -q . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main; cd ../origin; echo theirs >> f; git commit -qam theirs";
        world.command("sh").args(["-ec", clone]).run().ok();
        world.sh("alice", script).ok();
        assert_eq!(world.blame("f"), credit, "{script}");
    }
}

#[test]
fn a_holder_that_pops_anothers_stash_does_not_own_it() {
    let world = one_file(BASE);
    world.edit("alice", "f", ALICE);
    world.sh("human", "git stash -q").ok();
    world.sh("bob", "tagout reserve f; git stash pop -q; echo bob >> f; tagout release f").ok();
    check(&world, "f", "|bob", "b");
}

#[test]
fn a_holder_that_checks_a_file_out_of_another_branch_does_not_own_it() {
    let world = one_file("1");
    world.sh("human", "git switch -qc side; echo 2 >> f; git commit -qam side; git switch -q main").ok();
    world.sh("bob", "tagout reserve f; sleep 0.05; git checkout -q side -- f; tagout release f").ok();
    assert_eq!(world.blame("f"), "--");
    world.sh("bob", "tagout reserve f; echo bob >> f; git add f; tagout release f").ok();
    assert_eq!(world.blame("f"), "--b");
}

#[test]
fn writing_reverted_lines_again_makes_them_ones_own() {
    let world = one_file("1");
    world.edit("alice", "f", "1|same line");
    world.human(&["revert", "alice"]).ok();
    world.sh("bob", "tagout reserve f; echo same line >> f; git commit -qam again").ok();
    assert_eq!(world.blame("f"), "-b");
}

#[test]
fn both_sides_of_a_conflict_keep_their_authors() {
    let world = one_file("1|2");
    world.git(&["switch", "-qc", "side"]);
    world.edit("alice", "f", "1|import json|2");
    world.sh("alice", "tagout commit -m a; git switch -q main").ok();
    world.edit("bob", "f", "1|import sys|2");
    world.sh("bob", "tagout commit -m b; git merge side").exits(1);
    assert_eq!(world.blame("f"), "--b-a--");
    // An editor's `git status` may write the index at any time.
    world.sh("carol", "tagout record --before f; touch .git/index; printf '1\\nimport sys\\nimport json\\n2\\n' > f; tagout record f").ok();
    world.sh("carol", "git commit -qam merged").ok();
    assert_eq!(world.blame("f"), "-ba-");
    world.human(&["revert", "carol", "--dry-run"]).says("conflict markers");
    world.human(&["revert", "alice"]).ok();
    assert_eq!(world.text("f"), "1|import sys|2");
}

#[test]
fn a_holder_owns_nothing_that_a_merge_without_a_commit_brings() {
    for merge in ["git merge -q --squash side", "git cherry-pick -n side", "git stash pop -q"] {
        for (then, credit) in [("git commit -qam merged", "-----"), ("echo bob >> f", "-----b")] {
            let world = one_file("1|2|3");
            let setup = "git switch -qc side; echo side >> f; git stash -q; git stash apply -q; git commit -qam side
                         git switch -q main; printf 'main\\n1\\n2\\n3\\n' > f; git commit -qam main";
            world.sh("human", setup).ok();
            world.sh("bob", &format!("tagout reserve f; sleep 0.02; {merge}; {then}; tagout release --all")).ok();
            assert_eq!(world.blame("f"), credit, "{merge}; {then}");
        }
    }
}
