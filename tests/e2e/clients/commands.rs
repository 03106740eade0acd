//! Around a shell command.

use serde_json::json;

use super::seat::{CLIENTS, Seat, authors, world};

const FILES: &[(&str, &str)] =
    &[("a.txt", "one\ntwo\nthree\n"), ("src/b.rs", "b\n"), ("src/c.txt", "c\n"), ("docs/d.txt", "d\n")];

#[test]
fn a_visible_write_to_a_reserved_file_is_denied() {
    let world = world(FILES);
    world.run("alice", &["reserve", "**/*.rs", "--reason", "a | b\nc"]).ok();
    for client in CLIENTS {
        Seat::new(&world, client, "s").sh("echo x >> src/b.rs").denied("alice holds **/*.rs");
    }
    let bob = Seat::named(&world, "claude", "bob");
    world.write("docs/b.rs.txt", "");
    for command in [
        "cd src && sed -i s/b/x/ b.rs",
        "sed -i s/b/x/ src/*",
        "mv src/b.rs gone.txt",
        "cp a.txt src/new.rs",
        "cp /elsewhere/e.rs docs",
        "rm -rf src",
        "git -C src rm b.rs",
        "sh -c 'ls | tee src/b.rs'",
        "apply_patch <<'E'\n*** Begin Patch\n*** Delete File: src/b.rs\n*** End Patch\nE",
    ] {
        bob.sh(command).denied("alice holds");
    }
    for command in
        ["cat src/b.rs", "cp src/b.rs copy.txt", "sed -i.old s/c/x/ src/*.txt", "rm -rf docs", "rm -f src/none.rs"]
    {
        bob.sh(command).allowed();
    }
}

#[test]
fn a_visible_write_reserves_its_file_and_is_credited_even_if_the_command_fails() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    let failure = alice.payload(["PostToolUseFailure.Bash", "", "", "", ""]);
    let command = failure["tool_input"]["command"].as_str().unwrap().to_owned();
    let [mut before, _] = alice.running(&command);
    before["tool_use_id"] = failure["tool_use_id"].clone();
    alice.begin([before, failure]).finish(|| drop(alice.execute(&command).exits(3))).silent();
    assert_eq!(authors(&world, "c.txt"), "alice");
    bob.execute("tagout reserve c.txt").refused().says("alice holds c.txt");
}

#[test]
fn a_command_that_moves_the_session_is_still_credited() {
    let world = world(FILES);
    let (alice, command) = (Seat::named(&world, "claude", "alice"), "cd src && echo x >> c.txt && cd ../..");
    let [before, mut after] = alice.running(command);
    after["cwd"] = json!(world.top);
    alice.begin([before, after]).finish(|| drop(alice.execute(command).ok())).silent();
    assert_eq!(authors(&world, "src/c.txt"), "- alice");
}

#[test]
fn a_hidden_write_to_a_reserved_file_is_reported_to_both_and_is_not_the_holders() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    alice.edit("a.txt", "one", "ONE").silent();
    alice.sh("tagout reserve a.txt").silent();
    world.write("../hidden.sh", "echo four >> a.txt");
    bob.sh("sh ../hidden.sh").tells("a.txt").tells("alice");
    alice.sh("ls").tells("a.txt").tells("bob");
    assert!(authors(&world, "a.txt").starts_with("alice - - bob"));
}

#[test]
fn overlapping_commands_and_edits_keep_their_own_lines() {
    let world = world(FILES);
    let [alice, bob, carol] = [("claude", "alice"), ("codex", "bob"), ("gemini", "carol")]
        .map(|(client, name)| Seat::named(&world, client, name));
    let (build, append) = (alice.begin(alice.running("make")), carol.begin(carol.running("echo x >> src/c.txt")));
    bob.edit("a.txt", "two", "TWO").silent();
    carol.execute("echo x >> src/c.txt").ok();
    build.finish(|| {}).allowed();
    append.finish(|| {}).allowed();
    assert_eq!(authors(&world, "a.txt"), "- bob -");
    assert_eq!(authors(&world, "src/c.txt"), "- carol");
}

#[test]
fn git_may_not_destroy_or_hide_a_live_agents_work() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "codex", "alice"), Seat::named(&world, "claude", "bob"));
    world.git(&["branch", "other"]);
    alice.edit("src/b.rs", "b", "B").silent();
    alice.write("docs/new.txt", "new\n").silent();
    alice.stop();
    for (command, file) in [
        ("git reset --hard", "src/b.rs"),
        ("git stash", "src/b.rs"),
        ("git stash -u -- docs", "docs/new.txt"),
        ("git checkout .", "src/b.rs"),
        ("git checkout src/b.rs", "src/b.rs"),
        ("cd src; git restore .", "src/b.rs"),
        ("git restore '*.rs'", "src/b.rs"),
        ("git restore 's*'", "src/b.rs"),
        ("git clean -fd", "docs/new.txt"),
        ("git checkout other", "src/b.rs"),
        ("cd / && git -C \"$OLDPWD\" switch other", "src/b.rs"),
    ] {
        bob.sh(command).denied("alice: ").denied(file);
    }
    bob.edit("a.txt", "one", "ONE").silent();
    for command in ["git checkout a.txt", "git restore docs", "git clean -fd src", "git checkout main"] {
        bob.sh(command).allowed();
    }
    assert_eq!(world.read("src/b.rs") + &world.read("docs/new.txt"), "B\nnew\n");
}

#[test]
fn work_that_is_wiped_anyway_is_reported_and_comes_back() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    alice.edit("a.txt", "one", "ONE").silent();
    world.write("../hidden.sh", "git reset -q --hard");
    bob.sh("sh ../hidden.sh").tells("alice");
    let told = alice.sh("ls").tells("tagout restore").context;
    let id =
        told.split("tagout restore ").nth(1).unwrap().split(|c: char| !c.is_alphanumeric() && c != '-').next().unwrap();
    alice.sh(&format!("tagout restore {id}")).allowed();
    assert_eq!(world.read("a.txt"), "ONE\ntwo\nthree\n");
    assert_eq!(authors(&world, "a.txt"), "alice - -");
}

#[test]
fn hand_edits_are_defended_once_and_an_ended_agents_work_is_only_named() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "claude", "bob"));
    world.write("a.txt", "by hand\n");
    bob.sh("git checkout .").denied("a.txt").denied("run the command again");
    bob.sh("git checkout .").allowed();
    assert_eq!(world.read("a.txt"), "one\ntwo\nthree\n");
    world.human(&["restore", "--list"]).ok().says("a.txt");

    alice.edit("src/b.rs", "b", "B").silent();
    alice.end();
    bob.sh("git stash").tells("alice: src/b.rs");
}

#[test]
fn a_stopped_sub_agents_work_is_its_parents_to_discard() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    let helper = alice.sub_agent("helper");
    helper.edit("a.txt", "one", "ONE").silent();
    alice.sh("git stash").denied("alice.1: a.txt");
    helper.stop();
    bob.sh("git stash").denied("alice: a.txt");
    alice.sh("git stash").allowed();
}

#[test]
fn a_commit_is_checked_here_only_where_gits_hooks_are_off() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "gemini", "bob"));
    alice.edit("a.txt", "one", "ONE").silent();
    bob.edit("src/b.rs", "b", "B").silent();
    for command in ["git commit -am all", "git add . && git commit -m all", "git commit -m one a.txt"] {
        bob.sh(command).denied("alice").denied("a.txt");
    }
    bob.sh("git add src && git commit -m mine").allowed();
    let carol = Seat::named(&world, "codex", "carol");
    carol.sh("git -c core.hooksPath=/dev/null commit -am all").denied("alice");
    carol.output("git commit -am all").exits(1).says("alice");
    alice.output("git commit -am mine").ok();
}

#[test]
fn a_pull_earns_no_credit() {
    let world = world(FILES);
    world.sh("human", "git clone -q . ../upstream; cd ../upstream; echo four >> a.txt; git commit -qam four").ok();
    Seat::named(&world, "claude", "alice").sh("git pull -q ../upstream main").silent();
    assert_eq!(authors(&world, "a.txt"), "- - - -");
}

#[test]
fn a_lone_agent_in_a_clean_tree_hears_nothing() {
    for client in ["claude", "gemini"] {
        let world = world(FILES);
        let alone = Seat::new(&world, client, "s");
        world.write("../format.sh", "echo formatted >> src/c.txt; echo new > made.txt");
        world
            .write("../home/.config/tagout/config.toml", "[generators]\n'sh ../format.sh' = ['src/*.txt', 'made.txt']");
        alone.prompt("Work").silent();
        alone.edit("a.txt", "one", "ONE").silent();
        for command in ["git stash", "git stash pop", "sh ../format.sh", "git checkout -b work"] {
            alone.sh(command).silent();
        }
        alone.write("src/c.txt", "rewritten\n").silent();
        alone.stop();
        alone.prompt("More").silent();
        for command in
            ["git commit -am work", "sh ../format.sh", "git reset --hard", "git clean -fd", "git switch main"]
        {
            alone.sh(command).silent();
        }
    }
}
