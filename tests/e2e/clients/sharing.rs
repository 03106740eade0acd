//! Agents at work in one file at once. Only a real clash stops one.

use serde_json::json;

use super::seat::{CLIENTS, Seat, authors, script, world};
use crate::support::{Run, World, at_once, is_soak};

const BASE: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n";
const FILES: &[(&str, &str)] = &[("a.txt", BASE), ("src/b.txt", BASE)];

/// Alice has a line of her own after the first.
fn pair(world: &World) -> (Seat<'_>, Seat<'_>) {
    let alice = Seat::named(world, "claude", "alice");
    alice.prompt("Raise the limit").silent();
    alice.edit("a.txt", "one", "one\nlimit = 99").silent();
    (alice, Seat::named(world, "codex", "bob"))
}

#[test]
fn every_client_shares_a_file_and_commits_apart() {
    for client in CLIENTS {
        let world = world(FILES);
        let (alice, _) = pair(&world);
        let bob = Seat::named(&world, client, "bob");
        bob.edit("a.txt", "limit = 99", "limit = 99\nby bob").silent();
        alice.edit("a.txt", "ten", "TEN").tells("bob changed line 3");
        assert_eq!(
            (world.held_by("alice"), world.held_by("bob")),
            (vec!["a.txt".to_owned()], vec!["a.txt".to_owned()])
        );
        bob.execute("tagout commit -m bob").ok();
        assert_eq!(world.git(&["show", "HEAD:a.txt"]), BASE.replace("one\n", "one\nby bob\n"), "{client}");
        // The guard goes by the lines, although bob is still at work in the file.
        bob.edit("a.txt", "five", "FIVE").allowed();
        alice.output("git commit -qam sweep").exits(1).says("bob");
        bob.edit("a.txt", "FIVE", "five").allowed();
        bob.execute("tagout commit -m bob").ok();
        alice.output("git commit -qam alice").ok();
    }
}

#[test]
fn taking_anothers_words_away_is_denied_once_and_adding_to_them_passes() {
    let world = world(FILES);
    let (alice, bob) = pair(&world);
    bob.edit("a.txt", "limit = 99", "limit = 99 or more").tells("alice").tells("--with alice");
    let news = alice.news();
    assert!(
        news.contains("\"limit = 99 or more\"")
            && news.contains("has to come first")
            && news.matches("or more").count() == 1,
        "{news}"
    );

    alice.edit("a.txt", "ten", "ten\nretries = 3").allowed();
    bob.edit("a.txt", "retries = 3", "retries = 5").denied("alice (\"Raise the limit\")").denied("12: retries = 3");
    bob.edit("a.txt", "retries = 3", "retries = 5").allowed();
    assert!(alice.news().contains("\"retries = 3\" at a.txt:12 to \"retries = 5\""));
    assert_eq!(alice.news(), "");
}

#[test]
fn lines_that_are_committed_or_whose_author_has_ended_are_free() {
    let world = world(FILES);
    let (alice, bob) = pair(&world);
    alice.execute("tagout commit -m limit").ok();
    bob.edit("a.txt", "limit = 99", "gone").silent();
    alice.edit("src/b.txt", "one", "by alice").allowed();
    alice.end();
    bob.sh("rm -r src").allowed();
}

#[test]
fn a_visible_write_is_judged_by_what_it_does_to_the_lines() {
    let world = world(FILES);
    let (alice, bob) = pair(&world);
    alice.edit("src/b.txt", "one", "by alice").silent();
    for command in
        ["rm a.txt", "git rm -f a.txt", "rm -r src", "mv a.txt ../away", "cp a.txt t && rm a.txt t", "rm a.txt"]
    {
        bob.sh(command).denied("uncommitted lines of alice");
    }
    bob.sh(&format!("echo x > a.txt{}", " && true".repeat(199))).denied("limit = 99");
    bob.sh("cp src/b.txt a.txt").denied("limit = 99");
    let sort = "sort a.txt > ../sorted && cat ../sorted > a.txt";
    bob.sh("perl -pi -e s/ten/TEN/ a.txt; echo more >> a.txt").silent();
    bob.sh(sort).denied("replaces all of a.txt");
    bob.sh("date > a.txt").denied("replaces all of a.txt");
    bob.sh(sort).allowed();
    alice.news();

    bob.sh("mv src/b.txt c.txt").allowed();
    assert!(alice.news().contains("moved src/b.txt to c.txt"));
    bob.edit("c.txt", "by alice", "by bob").denied("alice");
    bob.sh("perl -pi -e s/99/5/ a.txt").allowed();
    assert!(alice.news().contains("\"limit = 99\""));
}

#[test]
fn a_reservation_that_was_asked_for_binds_and_waits_as_before() {
    let world = world(FILES);
    let (_, bob) = pair(&world);
    for flags in [&[][..], &["--shared"]] {
        world.run("carol", &[&["reserve", "a.txt"], flags].concat()).refused().says("alice");
        world.run("carol", &[&["reserve", "src/b.txt"], flags].concat()).ok();
        bob.edit("src/b.txt", "one", "x").denied("carol");
    }
}

#[test]
fn a_file_that_is_not_tracked_by_line_has_one_editor() {
    let world = world(&[("data.bin", "\0one\n"), (".gitignore", ".env\n")]);
    world.write(".env", "one\n");
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "claude", "bob"));
    for path in ["data.bin", ".env"] {
        alice.edit(path, "one", "one\ntwo").silent();
        bob.edit(path, "one", "uno").denied("is not free");
    }
    alice.write("notes/.env", "new\n").silent();
    bob.sh("rm -r notes").denied("is not free");
}

#[test]
fn an_agent_takes_back_its_own_lines_while_another_edits_the_file() {
    let world = world(FILES);
    let (alice, bob) = pair(&world);
    bob.edit("a.txt", "ten", "TEN").silent();
    alice.output("tagout revert bob").refused();
    bob.output("tagout revert bob").ok();
    assert_eq!(world.read("a.txt"), BASE.replace("one\n", "one\nlimit = 99\n"));
}

#[test]
fn a_call_that_waits_for_approval_gives_up_its_turn() {
    let world = world(FILES);
    let (alice, bob) = pair(&world);
    let waiting = alice.begin(alice.editing("a.txt", "two", "TWO"));
    bob.edit("a.txt", "ten", "TEN").silent();
    waiting.finish(|| world.replace("a.txt", "two", "TWO")).allowed();
    assert_eq!(authors(&world, "a.txt"), "- alice alice - - - - - - - bob");
}

#[test]
fn sixteen_agents_rewrite_one_file_at_once_and_lose_no_line() {
    let edits = if is_soak() { 50 } else { 5 };
    let line = |agent: usize, round: usize, state: &str| format!("line {agent} {round} is {state};");
    let text = |state: &str| {
        (0..16).flat_map(|agent| (0..edits).map(move |round| line(agent, round, state) + "\n")).collect::<String>()
    };
    let world = world(&[("a.txt", &text("old"))]);
    at_once(16, |agent| {
        let seat = Seat::named(&world, "claude", &format!("a{agent}"));
        for round in 0..edits {
            let (old, new) = (line(agent, round, "old"), line(agent, round, "new"));
            let arguments = json!({ "file_path": world.repo.join("a.txt"), "old_string": old, "new_string": new });
            seat.begin(seat.call(["Edit", "", "", "", ""], arguments))
                .finish(|| world.replace("a.txt", &old, &new))
                .allowed();
        }
    });
    assert_eq!(world.read("a.txt"), text("new"));
    let expected: Vec<String> = (0..16 * edits).map(|index| format!("a{}", index / edits)).collect();
    assert_eq!(authors(&world, "a.txt"), expected.join(" "));
}

#[test]
fn an_agent_hears_once_what_changed_under_it_in_this_turn() {
    let world =
        world(&[("a.txt", BASE), ("lib.py", "def helper():\n    pass\n"), ("far.txt", BASE), ("unread.txt", BASE)]);
    let (alice, bob) = pair(&world);
    alice.edit("a.txt", "one", "helper()").silent();
    alice.read("lib.py");
    alice.sh("head -n 2 far.txt").silent();
    bob.prompt("Tidy up").silent();
    bob.begin(bob.running(&script("a.txt", "two\n", "the second of them\n")))
        .finish(|| world.replace("a.txt", "two", "the second of them"))
        .silent();
    bob.edit("lib.py", "def helper():", "def assist():").silent();
    bob.edit("unread.txt", "one", "ONE").silent();
    world.replace("far.txt", "ten", "TEN");
    assert_eq!(
        alice.news(),
        "tagout: Others changed files that you have seen. Keep their changes:\n  \
         a.txt: bob (\"Tidy up\") changed line 3 (+1 -1), uncommitted\n    - two\n    + the second of them\n  \
         lib.py: bob changed line 1 (+1 -1), uncommitted\n    - def helper():\n    + def assist():\n  \
         far.txt: the user or a tool changed line 10 (+1 -1)"
    );
    assert_eq!(alice.news(), "");

    world.write("a.txt", world.read("a.txt").replace("three\n", &"a long line by hand\n".repeat(500)));
    assert!((100..1500).contains(&alice.news().len()));
    alice.stop();
    world.replace("far.txt", "nine", "NINE");
    alice.prompt("Next").silent();
}

#[test]
fn a_failure_in_anothers_unfinished_file_is_explained_once() {
    let output = "File \"/somewhere/src/b.txt\", line 1\nSyntaxError\nExit Code: 1";
    for (client, fields) in [
        ("claude", json!({ "hook_event_name": "PostToolUseFailure", "error": output })),
        ("codex", json!({ "tool_response": output })),
        ("gemini", json!({ "tool_response": { "llmContent": output } })),
        ("opencode", json!({ "output": { "output": output, "metadata": { "exit": 1 } } })),
    ] {
        let world = world(FILES);
        let (alice, _) = pair(&world);
        alice.edit("src/b.txt", "one", "def half(").silent();
        let bob = Seat::named(&world, client, "bob");
        let fail = |seat: &Seat| {
            let [before, mut after] = seat.running("pytest");
            after.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
            seat.begin([before, after]).finish(|| {})
        };
        bob.begin(bob.running("pytest")).finish(|| {}).silent();
        fail(&bob).tells("src/b.txt:1: that is unfinished work of alice");
        fail(&bob).silent();
    }
}

#[test]
fn the_first_agent_is_told_how_to_commit_when_others_join() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    assert!(!alice.start().context.contains("tagout commit"));
    assert_eq!(alice.news(), "");
    Seat::named(&world, "codex", "bob").start().tells("tagout commit");
    alice.sh("ls").tells("share this repository with bob").tells("Commit with `tagout commit");
    assert_eq!(alice.news(), "");
}

#[test]
fn a_blocked_sweep_names_one_command_that_clears_the_index() {
    let world = world(FILES);
    let (alice, bob) = pair(&world);
    for index in 0..12 {
        alice.write(&format!("new {index}.txt"), "by alice\n").silent();
    }
    bob.edit("src/b.txt", "one", "by bob").silent();
    let blocked = bob.output("git add -A && git commit -m sweep").exits(1).stderr;
    let command = blocked.split('`').find(|part| part.starts_with("git restore")).unwrap();
    bob.output(&format!("cd src && {command} && git commit -qm mine")).ok();
    assert_eq!(world.git(&["show", "--format=", "--name-only"]), "src/b.txt\n");
}

#[test]
fn a_commit_that_takes_the_persons_work_is_blocked_once_and_then_told_to_both() {
    let world = world(FILES);
    let (alice, _) = pair(&world);
    world.write("notes.txt", "mine\n");
    world.append("a.txt", "typed by hand");
    alice.output("git add -A && git commit -qm all").exits(1).says("a.txt, notes.txt").says("the user's own");
    alice.output("git add -A && git commit -qm all").ok().says("hand edits").says("notes.txt");
    world.human(&["inbox"]).ok().says("alice is committing hand edits").says("notes.txt");

    // The user's next lines are another matter. An agent with no hooks may have written them itself.
    world.append("notes.txt", "more");
    alice.output("git commit -qam more").exits(1).says("notes.txt");
    world.sh("carol", "git commit -qam more").ok();
}

#[test]
fn a_deadlock_names_the_command_that_ends_it() {
    let world = world(FILES);
    let bob = Seat::named(&world, "codex", "bob");
    bob.sh("tagout reserve a.txt").allowed();
    world.run("alice", &["reserve", "src/b.txt"]).ok();
    let waiting = world.tagout("alice", &["reserve", "a.txt", "--wait", "2m"]).start();
    world.until_waiting("alice");
    let denial = bob.edit("src/b.txt", "one", "x").denied("deadlock").denial.unwrap();
    bob.output(denial.split('`').nth(1).unwrap()).ok();
    waiting.finish().ok();
}

#[test]
fn a_handover_is_one_notice() {
    let world = world(FILES);
    world.run("alice", &["reserve", "a.txt", "src/b.txt"]).ok();
    for path in ["a.txt", "src/b.txt"] {
        world.run("bob", &["negotiate", path, "--reason", "a fix"]).ok();
    }
    world.run("alice", &["release", "a.txt"]).ok();
    world.run("alice", &["release", "src/b.txt"]).ok();
    let notices = world.json("bob", &["whoami"])["notices"].clone();
    assert_eq!(notices.as_array().unwrap().len(), 1, "{notices}");
    let text = notices[0]["body"].as_str().unwrap();
    assert!(
        text.starts_with("Your wait is over: you now hold a.txt")
            && text.matches("wait is over").count() == 1
            && text.contains("src/b.txt"),
        "{text}"
    );
}

#[test]
fn a_block_around_anothers_line_is_not_committed_empty() {
    let world = world(FILES);
    let (_, bob) = pair(&world);
    bob.edit("a.txt", "limit = 99", "if ready:\n    limit = 99").allowed();
    bob.output("tagout commit -m x").refused().says("--with alice");
    bob.output("tagout commit -m x --with alice").ok();
}

#[test]
fn a_rename_is_committed_although_a_new_file_has_the_old_name() {
    let world = world(FILES);
    let bob = Seat::named(&world, "codex", "bob");
    bob.sh("git mv a.txt core.txt").silent();
    bob.write("a.txt", "see core\n").silent();
    bob.output("tagout commit -m x").ok();
    assert_eq!(
        (world.committed("HEAD", "a.txt"), world.git(&["status", "--porcelain"])),
        ("see core".into(), String::new())
    );
}

#[test]
fn what_git_brings_is_news_to_all_but_the_agent_that_ran_it() {
    let world = world(FILES);
    world.sh("human", "git switch -qc side; echo pulled >> src/b.txt; git commit -qam side; git switch -q main").ok();
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    for seat in [&alice, &bob] {
        seat.read("src/b.txt");
    }
    bob.sh("git merge -q side").silent();
    assert!(alice.news().contains("src/b.txt: git changed line 11"));
}
