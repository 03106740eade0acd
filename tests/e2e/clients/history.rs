//! Commits, the branch and the stash, which agents share.

use super::seat::{CLIENTS, Seat, world};
use crate::support::{Run, World};

const FILES: &[(&str, &str)] = &[("a.txt", "alpha\n"), ("b.txt", "bravo\n")];

fn subjects(world: &World) -> String {
    world.git(&["log", "--format=%s"]).trim().replace('\n', " ")
}

fn commit(seat: &Seat, path: &str, how: &str) {
    seat.sh(&format!("echo {} >> {path}", seat.inherited)).allowed();
    seat.sh(&format!("{how} {}", seat.inherited)).allowed();
}

#[test]
fn amending_or_resetting_away_a_live_agents_commit_is_denied_once() {
    let commands = [
        "git commit -q --amend -m x",
        "git reset -q --soft HEAD~1",
        "git reset -q --hard HEAD~2",
        "git checkout -qB main HEAD^",
        "git checkout -q main && git reset -q HEAD && git reset -q --hard HEAD~1",
        "git commit -q --allow-empty -m wip && git reset -q --soft HEAD~2",
    ];
    for (client, command) in CLIENTS.into_iter().cycle().zip(commands) {
        let world = world(FILES);
        let [alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, client, name));
        commit(&alice, "a.txt", "tagout commit -m");
        commit(&bob, "b.txt", "git commit -qam");
        alice.sh(command).denied("\"bob\" by bob");
        assert_eq!(subjects(&world), "bob alice base");
        alice.sh(command).allowed();
        assert!(bob.news().contains("alice amended or reset away your commit"), "{client}: {command}");
    }
}

#[test]
fn a_commit_keeps_its_maker_through_a_rebase_and_needs_no_protection_once_that_has_ended() {
    let world = world(FILES);
    let [alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, "claude", name));
    commit(&bob, "b.txt", "git commit -qam");
    world.sh("human", "GIT_COMMITTER_DATE='2001-01-01 00:00' git rebase -qf HEAD~1").ok();
    alice.sh("git reset -q --soft HEAD~1").denied("by bob");
    world.sh("hookless", "git commit -q --amend -m x").exits(1).says("by bob");
    bob.end();
    alice.sh("git commit -q --amend -m x").allowed();
}

#[test]
fn an_agent_with_its_own_history_is_never_stopped() {
    let world = world(FILES);
    let [alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, "claude", name));
    commit(&bob, "b.txt", "git commit -qam");
    for command in [
        "echo 1 >> a.txt && git commit -qam one && git commit -q --amend -m first",
        "git commit -q --amend -m again",
        "echo 2 >> a.txt && git commit -qam two",
        "git reset -q --soft HEAD~2 && git commit -qm squashed",
        "git reset -q HEAD a.txt; git reset -q; git reset -q HEAD",
        "echo 3 >> a.txt && git stash -q && git stash pop -q",
        "git stash -q",
        "git stash drop -q",
        "git reset -q --hard HEAD~1",
    ] {
        alice.sh(command).allowed();
    }
    assert_eq!(subjects(&world), "bob base");
}

#[test]
fn a_commit_that_undoes_anothers_after_a_soft_reset_is_blocked_once() {
    let world = world(FILES);
    world.git(&["worktree", "add", "-q", "../side"]);
    let [mut alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, "claude", name));
    alice.cwd = world.top.join("side");
    commit(&alice, "a.txt", "git commit -qam");
    commit(&bob, "b.txt", "git commit -qam");
    alice
        .output("git reset -q --soft main && git commit -qm squashed")
        .exits(1)
        .says("b.txt: it would undo what bob committed")
        .never_says("a.txt");
    alice.output("git commit -qm squashed").ok();

    // With an edit of its own behind it, the removal is meant.
    alice.sh("git reset -q --hard main").allowed();
    alice.edit("b.txt", "bravo\nbob", "bravo").allowed();
    alice.output("git commit -qam meant").ok();
    commit(&bob, "b.txt", "git commit -qam");
    alice.output("git reset -q --hard main && sed -i.old /bob/d b.txt && git commit -qam meant").ok();
}

#[test]
fn anothers_stash_entry_is_not_popped_or_dropped() {
    let world = world(FILES);
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| {
        world.git(&["worktree", "add", "-q", &format!("../{name}")]);
        Seat { cwd: world.top.join(name), ..Seat::named(&world, "claude", name) }
    });
    for seat in [&alice, &bob] {
        seat.sh(&format!("echo {} >> a.txt", seat.inherited)).allowed();
        seat.sh("git stash -q").allowed();
    }
    world.write("../carol/untracked", "");
    carol.sh("git stash -q; git stash pop").denied("no entry of your own");
    bob.sh("git stash drop && git stash drop").denied("by alice");
    alice.sh("git stash pop").denied("by bob").denied("`stash@{1}`");

    alice.sh("git stash pop -q 'stash@{1}'").allowed();
    alice.sh("git stash drop -q").allowed();
}

#[test]
fn those_in_the_checkout_hear_of_a_switch_and_a_pusher_of_whose_commits_go() {
    let world = world(FILES);
    world.sh("human", "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main; git worktree add -q ../side").ok();
    let [alice, bob, mut carol] = ["alice", "bob", "carol"].map(|name| Seat::named(&world, "claude", name));
    carol.cwd = world.top.join("side");
    carol.news();
    commit(&alice, "a.txt", "git commit -qam");
    bob.sh("git checkout -qb hotfix").allowed();
    assert!(alice.news().contains("bob switched this checkout from main to hotfix"));
    assert_eq!(carol.news(), "");
    bob.sh("git push -q origin HEAD").tells("\"alice\" by alice");
    bob.sh("git push -q origin hotfix").silent();
}

#[test]
fn commit_amend_adds_only_the_callers_lines_to_only_the_callers_commit() {
    let world = world(FILES);
    world.run("alice", &["commit", "--amend"]).refused().says("not known to be yours");
    world.edit("alice", "a.txt", "alpha|one");
    world.run("alice", &["commit", "-m", "first"]).ok();
    world.edit("bob", "a.txt", "bob|alpha|one");
    world.edit("alice", "a.txt", "bob|alpha|one|forgotten");
    world.run("bob", &["commit", "--amend"]).refused().says("is alice's");
    world.run("alice", &["commit", "--amend"]).ok().says("Added the lines of alice");
    assert_eq!(
        (subjects(&world).as_str(), world.committed("HEAD", "a.txt").as_str()),
        ("first base", "alpha|one|forgotten")
    );
    world.run("alice", &["commit", "--amend"]).ok().says("Nothing to commit");
    world.run("alice", &["commit", "--amend", "-m", "reworded"]).ok();
    assert_eq!(world.git(&["log", "-1", "--format=%B"]).trim(), "reworded\n\nAgent: alice");
    assert_eq!(world.git(&["status", "--porcelain"]), " M a.txt\n");

    world.edit("alice", "b.txt", "bravo|more");
    world.tagout("alice", &["commit", "--amend"]).env("TAGOUT_TEST_CRASH", "commit-made").run().exits(99);
    world.human(&["whoami"]).ok();
    assert_eq!(
        (subjects(&world).as_str(), world.git(&["status", "--porcelain"]).as_str()),
        ("reworded base", " M a.txt\n")
    );
}
