//! `commit --branch` and `--push`.

use std::{
    io::{Read, Write},
    net::TcpListener,
};

use serde_json::json;

use super::{LINES, SQUASH, add_remote, added, both_at_work, on_host, pair, states};
use crate::{clients::seat::Seat, support::World};

#[test]
fn each_agents_lines_go_to_its_branch_and_the_checkout_stays() {
    let world = both_at_work();
    let [alice, bob] = pair(&world);
    let state = || world.sh("human", "git rev-parse HEAD; git status -sb; git diff; git ls-files -s").stdout;
    let before = state();
    alice.output("tagout commit -m hers --branch first --dry-run").ok().says("in 1 file on first:");
    assert_eq!(states(&world), "");
    alice.output("tagout commit -m hers --branch first --push").ok().says("on first as").says("Pushed to origin");
    let reply = world.mcp("bob").call("commit_my_changes", json!({ "message": "his", "branch": "fix/second" }));
    assert_eq!((reply["branch"].as_str(), state()), (Some("fix/second"), before));
    assert_eq!(
        [added(&world, "first@{u}", "a.txt"), added(&world, "fix/second", "a.txt")],
        ["retries = 500", "by bob"]
    );
    assert_eq!(states(&world), "first pushed, fix/second local");
    world.human(&["status"]).says("first (pushed): +1 -0 of alice in a.txt").never_says("uncommitted");
    world.human(&["blame", "a.txt"]).says("on fix/second (not pushed) (at 3)");
    world.human(&["turns"]).says("on first (pushed)");

    alice.edit("b.txt", "golf", "more").allowed();
    assert_eq!(
        alice.output("tagout try -- sh -c 'git branch --show-current; grep -h [=m] *.txt'").stdout,
        "first\nretries = 500\nmore\n"
    );
    alice.output("tagout commit -m more --check 'grep retries a.txt && ! grep bob a.txt'").ok().says("on first");
    assert_eq!(
        world.git(&["show", "--format=%B", "--name-only", "first"]),
        "more\n\nAgent: alice\nAssisted-by: claude\n\n\nb.txt\n"
    );
    bob.output("tagout commit -m all --with all --branch main")
        .ok()
        .says("Lines that are on the branch first are left out");
    bob.output("git commit -qam all").exits(1).says("lines that are on the branch first");
}

#[test]
fn a_later_commit_can_change_or_take_back_the_branchs_work() {
    let world = both_at_work();
    let [alice, _] = pair(&world);
    alice.edit("b.txt", "delta\n", "").allowed();
    alice.write("new.txt", "new\n").allowed();
    alice.output("tagout commit -m hers --branch first").ok();
    alice.edit("a.txt", "500", "5").allowed();
    for step in ["true", "tagout revert alice b.txt", "rm new.txt"] {
        alice.sh(step).allowed();
        alice.output("tagout commit -m again --include-uncertain").ok().says("Committed");
    }
    assert_eq!(world.git(&["diff", "--numstat", "main", "first"]), "1\t0\ta.txt\n");
    assert_eq!(added(&world, "first", "a.txt"), "retries = 5");
}

#[test]
fn the_person_commits_for_an_agent_and_is_told_that_an_undo_leaves_the_branch() {
    let world = both_at_work();
    world.human(&["commit", "alice", "-m", "hers"]).ok().says("`tagout --agent NAME commit`");
    world.human(&["--agent", "alice", "commit", "-m", "hers", "--branch", "first", "--push"]).ok();
    world.human(&["undo", "alice"]).ok().says("The branch first still has this work");
    world.human(&["commit", "--branch", "first", "-m", "back"]).ok().says("Committed");
    assert_eq!(world.git(&["diff", "main", "first"]), "");
}

#[test]
fn lines_that_a_branch_has_are_not_lost_when_the_checkout_drops_them() {
    let world = both_at_work();
    world
        .sh("alice", "tagout commit -m hers --branch first; TAGOUT_AGENT=bob tagout commit -m his --branch second")
        .ok();
    world.git(&["checkout", "."]);
    world.human(&["status"]).says("first (not pushed): none of its lines are in the checkout").never_says("restore");
    pair(&world)[0].edit("a.txt", "golf", "more").allowed();
    world.sh("alice", "tagout commit -m more").ok();
    assert_eq!(added(&world, "first", "a.txt"), "retries = 500|more");
}

#[test]
fn a_new_turn_is_asked_once_and_the_checkouts_branch_goes_back() {
    let world = both_at_work();
    let [alice, _] = pair(&world);
    alice.output("tagout commit -m hers --branch first").ok();
    alice.prompt("Something else");
    alice.edit("b.txt", "alpha", "one").allowed();
    alice.output("tagout commit -m one").refused().says("`--branch first`");
    alice.output("tagout commit -m one").ok().says("on first");
    for (word, option) in [("delta", "--branch main"), ("golf", "")] {
        alice.edit("b.txt", word, &word.to_uppercase()).allowed();
        alice.output(&format!("tagout commit -m here {option}")).ok().never_says("on first");
    }
    alice.edit("b.txt", "bravo", "two").allowed();
    alice.output("tagout commit -m two --branch first --last").ok();
    assert_eq!([added(&world, "main", "b.txt"), added(&world, "first", "b.txt")], ["DELTA|GOLF", "one|two"]);
}

#[test]
fn it_starts_on_the_upstream_or_on_what_its_lines_need() {
    let world = both_at_work();
    let [alice, bob] = pair(&world);
    bob.edit("b.txt", "alpha", "local").allowed();
    bob.output("tagout commit -m local").ok();
    alice.output("tagout commit -m hers --branch first").ok();
    assert_eq!(
        world.git(&["log", "--format=%s", "first"]) + &added(&world, "first", "a.txt"),
        "hers\nbase\nretries = 500"
    );
    for (path, old, onto, log) in
        [("b.txt", "local", "HEAD", "more\nlocal\nbase\n"), ("a.txt", "500", "first", "more\nhers\nbase\n")]
    {
        let carol = Seat::named(&world, "claude", &format!("carol{old}"));
        carol.read(path);
        carol.edit(path, old, &format!("{old} + 1")).allowed();
        let commit = format!("tagout commit -m more --branch b{old}");
        carol.output(&commit).refused().says(&format!("--onto {onto}`"));
        carol.output(&format!("{commit} --onto {onto}")).ok();
        assert_eq!(world.git(&["log", "--format=%s", &format!("b{old}")]), log);
    }
}

#[test]
fn it_goes_on_top_of_a_reviewers_commit_and_is_forced_only_with_a_lease() {
    let world = both_at_work();
    let [alice, _] = pair(&world);
    alice.output("tagout commit -m hers --branch first --push").ok();
    alice.edit("a.txt", "golf", "unpushed").allowed();
    alice.output("tagout commit -m unpushed").ok();
    on_host(&world, "first", "swap a.txt 500 5");
    alice.edit("a.txt", "delta", "more").allowed();
    alice.output("tagout commit -m more --push").ok();
    assert_eq!(world.git(&["log", "--format=%s", "origin/first"]), "more\nunpushed\n5\nhers\nbase\n");
    assert_eq!(added(&world, "origin/first", "a.txt"), "retries = 5|more|unpushed");

    alice.output("tagout commit --amend -m reworded --push").refused().says("Reworded").says("--force-with-lease");
    assert_eq!(states(&world), "first local");
    alice.output("tagout commit --push --force-with-lease").ok();
    on_host(&world, "first", "swap b.txt alpha reviewed");
    alice.output("tagout commit --push --force-with-lease").ok();
    assert_eq!(world.git(&["log", "-3", "--format=%s", "origin/first"]), "reviewed\nreworded\nunpushed\n");

    alice.edit("a.txt", "500", "600").allowed();
    alice.output("tagout commit -m six").refused().says("someone has changed on first");
    alice.edit("a.txt", "600", "5").allowed();
    alice.output("tagout commit -m five").ok().says("Nothing new");
    assert_eq!(world.json("human", &["status"])["branches"][0]["lines"]["added"], 3);
    alice.edit("a.txt", "= 5", "= 6").allowed();
    alice.output("tagout commit -m six").ok();
    assert_eq!(added(&world, "first", "a.txt"), "retries = 6|more|unpushed");
}

#[test]
fn a_branch_that_is_closed_gives_its_lines_back() {
    let world = both_at_work();
    let [alice, _] = pair(&world);
    alice.output("tagout commit -m hers --branch first --push").ok();
    on_host(&world, "main", "swap a.txt golf other; git push -q origin :first");
    world.human(&["pull"]).ok().never_says("first");
    assert_eq!(
        (states(&world), added(&world, "", "a.txt")),
        ("first pushed".into(), "retries = 500|by bob|other".into())
    );
    world.git(&["branch", "-D", "first"]);
    alice.output("tagout commit -m here").ok().says("first has been deleted");
    assert_eq!(added(&world, "main", "a.txt"), "retries = 500|other");
}

#[test]
fn the_hooks_judge_it_on_its_branch_and_their_fix_is_on_it_too() {
    let world = World::with_files(&[("a.txt", LINES)]);
    let hook = "[ $(git branch --show-current) != main ] && ! grep bad a.txt || exit; sed 's/  / /' a.txt >b; mv b a.txt; git add a.txt";
    world.write_script(".git/hooks/pre-commit", &format!("#!/bin/sh\n{hook}\n"));
    world.human(&["init", "--client", "claude"]).ok();
    add_remote(&world);
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "alpha", "by  alice").allowed();
    bob.edit("a.txt", "golf", "bad").allowed();
    bob.output("tagout commit -m his --branch his").exits(1);
    alice.output("tagout commit -m hers --branch first").ok();
    assert_eq!((added(&world, "first", "a.txt"), states(&world)), ("by alice".into(), "first local".into()));
    alice.output("tagout commit -m again --branch main").ok().says("Nothing to commit");
}

#[test]
fn a_wrong_branch_is_refused_with_the_next_step() {
    let world = both_at_work();
    world.sh("human", "git worktree add -q -b busy ../busy; git branch old").ok();
    for (options, code, words) in [
        ("--branch 'a b'", 1, "cannot name a branch"),
        ("--branch=--all", 1, "cannot name a branch"),
        ("--branch busy", 3, "is checked out in"),
        ("--branch new --onto nothing", 1, "names no commit"),
        ("--branch old --onto HEAD", 3, "exists already"),
        ("--branch new --amend", 3, "no commit to amend"),
        ("--branch old/in", 1, "old"),
    ] {
        world.sh("alice", &format!("tagout commit -m hers {options}")).exits(code).says(words);
    }
    assert_eq!(states(&world), "");
}

#[test]
fn a_push_that_fails_keeps_the_commit_and_never_waits_for_a_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let guarded = format!("http://{}/repo", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
            stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(answer.as_bytes())).ok();
        }
    });
    for (fault, words) in [
        ("git remote set-url origin ../nowhere".to_owned(), "nowhere"),
        (format!("git remote set-url origin {guarded}"), "terminal prompts disabled"),
        ("mkdir -p ../remote/hooks; printf '#!/bin/sh\\necho not today; exit 1' >../remote/hooks/update; chmod +x ../remote/hooks/update".into(), "not today"),
    ] {
        let world = both_at_work();
        world.sh("human", &fault).ok();
        world.sh("alice", "tagout commit -m hers --branch first --push").refused().says("Committed").says(words);
        assert_eq!(world.human(&["pull"]).code, i32::from(words != "not today"));
        world.sh("human", "git remote set-url origin ../remote; rm -f ../remote/hooks/update").ok();
        world.sh("alice", "tagout commit --push").ok();
        assert_eq!(added(&world, "origin/first", "a.txt"), "retries = 500");
    }
}

#[test]
fn the_checkouts_own_branch_is_pushed_too() {
    let world = both_at_work();
    on_host(&world, "main", "swap b.txt alpha other");
    world.sh("alice", "tagout commit -m hers --push").refused().says("`tagout pull`");
    world.sh("alice", "tagout commit --push --force-with-lease").refused();
    world.sh("alice", "tagout pull && tagout commit --push").ok();
    assert_eq!(world.git(&["log", "--format=%s", "origin/main"]), "hers\nother\nbase\n");
}

#[test]
fn a_commit_names_the_client_and_its_model() {
    let world = both_at_work();
    let carol = Seat::named(&world, "codex", "carol");
    let model = carol.payload(["SessionStart"; 5])["model"].as_str().unwrap().to_owned();
    carol.start();
    carol.edit("b.txt", "alpha", "by carol").allowed();
    carol.output("tagout commit -m hers; tagout commit --amend -m reworded").ok();
    assert_eq!(world.git(&["log", "-1", "--format=%b"]), format!("Agent: carol\nAssisted-by: codex:{model}\n\n"));
}

#[test]
fn a_forced_push_takes_nobodys_commit_and_an_amend_stays_amended() {
    let world = both_at_work();
    let [alice, _] = pair(&world);
    on_host(&world, "main", "swap b.txt alpha other");
    world.sh("bob", "git fetch -q; tagout commit -m his --push --force-with-lease").refused();
    alice.edit("b.txt", "delta", "withdrawn").allowed();
    alice.output("tagout commit -m hers --branch first --push").ok();
    on_host(&world, "first", "swap a.txt golf reviewed");
    alice.output("tagout revert alice b.txt; tagout commit --amend").ok();
    alice.output("tagout commit --push --force-with-lease").ok();
    assert_eq!(world.git(&["diff", "--numstat", "origin/main...origin/first"]), "2\t1\ta.txt\n");
    assert_eq!(added(&world, "origin/main", "b.txt"), "other");
}

#[test]
fn a_push_never_falls_back_to_the_checkouts_branch() {
    for end in ["true", "tagout pull", "git branch -m first renamed"] {
        let world = both_at_work();
        world.sh("alice", "tagout commit -m hers --branch first --push").ok();
        on_host(&world, "main", SQUASH);
        world.sh("human", end).ok();
        pair(&world)[0].edit("b.txt", "alpha", "more").allowed();
        for _ in 0..2 {
            world.sh("alice", "tagout commit -m more --push").refused().says("your branch first has been merged");
        }
    }
}

#[test]
fn a_file_that_git_has_put_back_comes_off_the_branch_when_it_is_named() {
    let world = both_at_work();
    let [alice, _] = pair(&world);
    alice.output("rm b.txt").ok();
    alice.output("tagout commit -m hers --branch first").ok();
    alice.output("git checkout b.txt").ok();
    alice.output("tagout commit -m keep").ok().says("Name that file");
    alice.output("tagout commit -m keep b.txt").ok().says("create b.txt");
    assert_eq!(world.git(&["diff", "--name-only", "main", "first"]), "a.txt\n");
}

#[test]
fn a_kill_leaves_the_lines_on_the_branch_or_free() {
    for (step, again) in [("branch-noted", "Committed"), ("branch-moved", "Nothing new")] {
        let world = both_at_work();
        for word in ["alpha", "golf"] {
            pair(&world)[0].edit("b.txt", word, &word.to_uppercase()).allowed();
            world.sh("alice", &format!("TAGOUT_TEST_CRASH={step} tagout commit -m hers --branch first"));
            world.sh("alice", "tagout commit -m hers --branch first").ok().says(again);
            world.sh("alice", "tagout commit --dry-run --branch main").ok().says("Nothing to commit");
        }
    }
}

#[test]
fn a_name_that_only_another_branch_defines_is_pointed_to_that() {
    let world = both_at_work();
    let [alice, bob] = pair(&world);
    alice.write("util.py", "def title(): pass\n").allowed();
    alice.output("tagout commit -m hers --branch first").ok();
    bob.write("app.py", "from util import title\n").allowed();
    bob.output("tagout commit -m his --branch second").refused().says("--onto first");
    world
        .sh("human", "git stash -qu; git checkout -q first; tagout status; git checkout -q main; git stash pop -q")
        .ok();
    assert_eq!(states(&world), "first local");
}
