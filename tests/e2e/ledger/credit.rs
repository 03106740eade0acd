//! Who is credited, on what evidence.

use serde_json::json;

use crate::support::{World, at_once, soak_count, work::one_file};

#[test]
fn four_agents_append_lines_to_one_file_at_once() {
    let (world, rounds) = (World::guarded(&[("log", "")]), soak_count(50));
    at_once(4, |index| {
        let agent = ["ann", "bob", "cy", "di"][index];
        let mut mcp = world.mcp(agent);
        for round in 0..rounds {
            while mcp.call("reserve_files", json!({ "patterns": ["log"], "reason": "append", "wait_seconds": 50 }))["granted"]
                == false
            {}
            world.write("log", format!("{}{agent} {round}\n", world.read("log")));
            mcp.call("release_all", json!({}));
        }
    });
    let writers: String = world.read("log").lines().map(|line| &line[..1]).collect();
    assert_eq!(writers.len(), 4 * rounds);
    assert_eq!(world.blame("log"), writers);
}

#[test]
fn a_reservation_credits_only_what_changed_under_it() {
    let world = World::guarded(&[("src/a.rs", "1\n"), ("src/b.rs", "1\n"), ("src/c.md", "1\n")]);
    world.write("src/a.rs", "1\nby hand\n");
    world.run("alice", &["reserve", "src/**/*.rs", "--reason", "parser"]).ok();
    world.sh("human", "echo alice | tee -a src/a.rs src/b.rs src/c.md src/new.rs").ok();
    world.run("alice", &["release", "--all"]).ok();
    world.sh("human", "echo later >> src/b.rs").ok();
    assert_eq!(
        ["src/a.rs", "src/b.rs", "src/c.md", "src/new.rs"].map(|path| world.blame(path)),
        ["--a", "-a-", "--", "a"]
    );
    let hunk = &world.json("bob", &["blame", "src/a.rs"])["hunks"][1];
    assert_eq!(
        (&hunk["start"], &hunk["lines"], &hunk["reason"], hunk["at"].is_string()),
        (&json!(3), &json!(1), &json!("parser"), true)
    );
}

#[test]
fn work_that_was_committed_with_hooks_off_is_still_credited() {
    let world = World::guarded(&[("src/a.rs", "1\n")]);
    world.sh("alice", "tagout reserve src; echo alice >> src/a.rs; git -c core.hooksPath=/dev/null commit -qam x; tagout release --all").ok();
    assert_eq!(world.blame("src/a.rs"), "-a");
}

#[test]
fn another_agents_record_outweighs_the_reservation() {
    let world = one_file("1");
    world.sh("alice", "tagout reserve f; echo alice >> f").ok();
    world.edit("bob", "f", "1|alice|bob");
    assert_eq!(world.blame("f"), "-ab");
}

#[test]
fn another_agents_attempt_to_commit_makes_it_uncertain_until_a_record_settles_it() {
    let world = one_file("1");
    world.run("alice", &["reserve", "f"]).ok();
    world.sh("bob", "echo whose >> f; git commit -am x").exits(1);
    world.run("alice", &["release", "f"]).ok();
    assert_eq!(world.json("bob", &["blame", "f"])["hunks"][1]["candidates"], json!(["alice", "bob"]));
    world.human(&["revert", "alice"]).ok().says("may be alice's").says("--include-uncertain");
    world.run("carol", &["record", "f"]).ok();
    assert_eq!(world.blame("f"), "-?");
    world.run("bob", &["record", "f"]).ok().says("Settled");
    assert_eq!(world.blame("f"), "-b");
}

#[test]
fn what_is_first_seen_after_a_reservation_lapsed_is_uncertain() {
    let world = one_file("1");
    let mut server = world.mcp("alice");
    server.call("reserve_files", json!({ "patterns": ["f"], "reason": "x" }));
    world.write("f", "1\nalice\n");
    drop(server);
    world.sh("bob", "tagout reserve f; echo bob >> f; tagout release f; echo hand >> f").ok();
    assert_eq!(world.blame("f"), "-?b-");
    world.human(&["revert", "alice", "--include-uncertain"]).ok();
    assert_eq!(world.text("f"), "1|bob|hand");
}

#[test]
fn a_holder_that_removes_anothers_line_by_hand_is_credited_with_that() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    world.sh("bob", "tagout reserve f; echo 1 > f; tagout release f").ok();
    world.human(&["revert", "bob"]).ok();
    assert_eq!((world.text("f"), world.blame("f")), ("1|alice".into(), "-a".into()));
}

#[test]
fn one_hand_edit_in_a_list_of_like_lines() {
    let world = one_file("");
    let mut items = vec!["- item"; 50];
    world.edit("alice", "f", &items.join("|"));
    items[20] = "- changed";
    world.write("f", items.join("\n") + "\n");
    assert_eq!(world.blame("f").matches('a').count(), 49);
}

#[test]
fn ignored_files_are_never_stored() {
    let world = World::guarded(&[(".gitignore", ".env\n")]);
    world
        .sh("alice", "tagout reserve . .env; echo SECRET=1 > .env; tagout record .env; tagout release --all")
        .ok()
        .says(".env is ignored");
    world.human(&["blame", ".env"]).exits(1).says("never stores ignored files");
    assert_eq!(world.json("alice", &["contributions"])["contributions"], json!([]));
}

#[test]
fn contributions_and_diff_show_each_agents_work() {
    let world = World::guarded(&[("a b.txt", "1\n2\n"), ("gone", "x\n")]);
    world.sh("alice", "tagout join alice --task 'Fix Auth'; tagout reserve .; printf '1\\nalice' > 'a b.txt'; rm gone; echo n > new; tagout leave").ok();
    world.advance(7200);
    world.edit("bob", "other", "bob");
    let found = |args: &[&str]| world.json("human", &[&["contributions"], args].concat())["contributions"].clone();
    let alice = &found(&["--grep", "auth"])[0];
    assert_eq!(
        (&alice["agent"], &alice["live"], &alice["task"], &alice["lines"], &alice["file_count"]),
        (&json!("alice"), &json!(false), &json!("Fix Auth"), &json!(2), &json!(3))
    );
    assert_eq!((found(&[]).as_array().unwrap().len(), found(&["bob"]).as_array().unwrap().len()), (2, 1));
    assert_eq!(world.json("human", &["contributions", "--limit", "1"])["next_cursor"], "1");
    assert_eq!(found(&["--since", "1h"])[0]["agent"], "bob");
    assert_eq!(world.status_of("alice")["uncommitted"], json!({ "files": 3, "added": 2, "removed": 2 }));

    world.sh("human", "tagout diff alice > ../patch; git apply -R ../patch").ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "?? other\n");
}

#[test]
fn bad_input_says_what_to_do() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    for (args, said) in [
        (&["revert", "alcie"][..], "The ledger knows alice"),
        (&["revert", "human"], "hand edits"),
        (&["revert", "alice", "../x"], "outside the repository"),
        (&["revert", "alice", "--since", "1h", "--until", "2h"], "Swap them"),
        (&["diff", "--last"], "Name the agent"),
        (&["blame", "nope"], "does not exist"),
        (&["blame", "."], "is a folder"),
        (&["record", ".git/config"], "inside .git"),
        (&["restore"], "no revert to undo"),
        (&["restore", "undo-9"], "there is no undo-9"),
        (&["commit", "-m", " "], "message is empty"),
        (&["commit", "-m", "x", "--with", "zed"], "no agent named zed"),
        (&["export", "--format", "agent-trace", "nope"], "is not a commit"),
    ] {
        world.human(args).exits(1).says(said).says("hint: ");
    }
    assert_eq!(world.text("f"), "1|alice");
}

#[test]
fn a_look_between_the_two_records_takes_no_credit_away() {
    let world = one_file("1");
    world.sh("bob", "tagout record --before f; echo bob >> f").ok();
    assert_eq!(world.blame("f"), "-?");
    world.sh("bob", "tagout record f; echo hand >> f").ok();
    assert_eq!(world.blame("f"), "-b-");
}

#[test]
fn a_file_that_stops_being_ignored_is_not_the_holders() {
    let world = World::guarded(&[(".gitignore", "notes\n")]);
    world.sh("human", "echo mine > notes; sleep 0.1").ok();
    world.sh("alice", "tagout reserve .; echo other > .gitignore; tagout release --all").ok();
    world.human(&["revert", "alice"]).ok();
    assert_eq!((world.text("notes"), world.text(".gitignore")), ("mine".into(), "notes".into()));
}

#[test]
fn a_new_file_is_no_rename_of_one_whose_deletion_is_committed() {
    let world = one_file("one|two|three|four");
    world.sh("human", "tagout blame f; sleep 0.02; git rm -q f; git commit -qm gone").ok();
    world.edit("alice", "new", "one|two|three|other");
    assert_eq!(world.blame("new"), "aaaa");
    world.human(&["revert", "alice"]).ok();
    assert!(!world.exists("f") && !world.exists("new"));
}

#[test]
fn where_git_ignores_letter_case_another_spelling_is_the_same_file() {
    let world = World::guarded(&[("Docs/README.md", "one\n"), ("Other", "one\n")]);
    world.git(&["config", "core.ignoreCase", "true"]);
    world.sh("alice", "echo two >> Docs/README.md; tagout record docs/readme.md").ok();
    assert_eq!(world.blame("Docs/README.md"), "-a");
    world.sh("bob", "git mv Other other; echo anew > other; tagout record other").ok();
    world.human(&["revert", "bob"]).refused().says("another letter case");
}

#[test]
fn record_takes_the_latest_change_whether_or_not_someone_has_looked() {
    for look in ["true", "TAGOUT_AGENT=human tagout status", "tagout status"] {
        let world = one_file("1");
        world.sh("alice", &format!("echo alice >> f; {look}; tagout record f")).ok().says("+ alice");
        assert_eq!(world.blame("f"), "-a", "{look}");
        world.sh("human", "echo by hand >> f; tagout status").ok();
        world.sh("alice", "tagout whoami; tagout record f").ok().says("Nothing was recorded");
        assert_eq!(world.blame("f"), "-a-", "{look}");
    }
}

#[test]
fn a_line_that_a_blocked_agent_takes_out_again_stays_away() {
    let world = one_file("1");
    world.sh("alice", "tagout reserve f; echo alice >> f").ok();
    world.sh("bob", "echo bob >> f; git commit -am x").exits(1);
    world.write("f", "1\nalice\n");
    world.run("alice", &["release", "f"]).ok();
    world.human(&["revert", "alice"]).ok();
    assert!(!world.read("f").contains("bob"));
    world.human(&["revert", "alice", "--include-uncertain"]).ok();
    assert_eq!(world.text("f"), "1");
}

#[test]
fn a_holder_is_not_credited_with_a_stash_that_it_pops() {
    pop_as_holder(&[], "true");
    // Git before 2.38 writes no AUTO_MERGE.
    pop_as_holder(&[], "rm -f .git/AUTO_MERGE");
}

/// A reftable has AUTO_MERGE among the other refs.
#[test]
fn a_holder_is_not_credited_with_a_stash_in_a_reftable_since_git_2_45() {
    pop_as_holder(&["--ref-format=reftable"], "true");
}

fn pop_as_holder(options: &[&str], forget: &str) {
    let world = World::bare_start(options);
    world.sh("human", "echo 1 > f; git add f; git commit -qm base; tagout init; echo by hand >> f; git stash -q").ok();
    world.sh("alice", &format!("tagout reserve f; git stash pop -q; {forget}; echo alice >> f; tagout release f")).ok();
    assert_eq!(world.blame("f"), "--a", "{options:?} {forget}");
}

#[test]
fn a_new_file_is_the_holders_although_git_has_its_content_already() {
    let world = one_file("1");
    world.git(&["gc", "-q"]);
    world.sh("alice", "tagout reserve copy; cp f copy; git add copy; tagout release copy").ok();
    assert_eq!(world.blame("copy"), "a");
}

#[test]
fn recording_a_folder_takes_nothing_that_another_agent_holds() {
    let world = one_file("1");
    world.sh("alice", "tagout reserve f; echo alice >> f").ok();
    world.sh("bob", "echo bob > g; tagout record .").ok();
    assert_eq!((world.blame("f"), world.blame("g")), ("-a".into(), "b".into()));
}
