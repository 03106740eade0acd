//! Reverting one agent: the modes, the report, and who is told.

use serde_json::json;

use crate::support::{
    World,
    work::{lines, one_file},
};

#[test]
fn it_takes_out_one_agent_committed_or_not() {
    for commits in [false, true] {
        let world = one_file("keep|replace me|delete me|end");
        world.edit("alice", "f", "keep|alice's|end|added");
        world.edit("bob", "f", "bob first|keep|alice's|end|added|bob last");
        if commits {
            world.git(&["commit", "-qam", "both"]);
        }
        let reply = world.json("human", &["revert", "alice"]);
        assert_eq!(
            (&reply["applied"], &reply["files"][0]["path"], &reply["conflicts"]),
            (&json!(true), &json!("f"), &json!([]))
        );
        assert!(reply["verify"].as_str().unwrap().contains("tests"));
        assert_eq!(
            (world.text("f"), world.blame("f")),
            ("bob first|keep|replace me|delete me|end|bob last".into(), "b----b".into())
        );
        world.human(&["revert", "alice"]).ok().says("Nothing to revert");
    }
}

#[test]
fn what_returns_is_its_authors_again() {
    let world = one_file("x = 1");
    world.edit("alice", "f", "x = 2");
    world.edit("bob", "f", "x = 3");
    world.human(&["revert", "bob"]).ok();
    assert_eq!((world.text("f"), world.blame("f")), ("x = 2".into(), "a".into()));
    world.human(&["revert", "alice"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_hand_edit_stays() {
    let world = one_file("1|2|3|4|5");
    world.write("f", "1\nhand\n3\n4\n5\n");
    world.sh("alice", "tagout reserve f; printf '1\\nhand\\n3\\n4\\nalice\\n' > f; tagout revert alice").ok();
    assert_eq!((world.text("f"), world.held_by("alice")), ("1|hand|3|4|5".into(), vec!["f".to_owned()]));
}

/// Alice has a clean file, and in `f` one clean hunk and one that bob built on.
fn entangled() -> World {
    let world = World::guarded(&[("f", "p\nq\nr\ns\n"), ("clean", "1\n")]);
    world.edit("alice", "clean", "1|alice");
    world.edit("alice", "f", "top|p|q|r|s|return a");
    world.edit("bob", "f", "top|p|q|bob|r|s|return a + b");
    world
}

#[test]
fn abort_changes_nothing_and_reports_the_conflict() {
    let world = entangled();
    let reply = world.human(&["revert", "alice", "--json"]).refused().json();
    let conflict = json!({ "path": "f", "line": 7, "kind": "embedded", "agent": "bob", "reverted_text": "return a", "other_text": "return a + b" });
    assert_eq!(
        (&reply["applied"], &reply["conflicts"], reply["options"].as_array().unwrap().len()),
        (&json!(false), &json!([conflict]), 4)
    );
    world.human(&["revert", "alice"]).refused().says("Conflict (embedded) at f:7").says("--mode partial2");
    assert_eq!((world.text("clean"), world.text("f")), ("1|alice".into(), "top|p|q|bob|r|s|return a + b".into()));
    world.human(&["revert", "alice", "clean"]).ok();
    world.human(&["revert", "alice", "--mode", "partial1"]).refused();
}

#[test]
fn each_other_mode_goes_one_step_further() {
    for (mode, expected) in [
        ("partial1", "top|p|q|bob|r|s|return a + b"),
        ("partial2", "p|q|bob|r|s|return a + b"),
        ("force", "p|q|bob|r|s"),
    ] {
        let world = entangled();
        world.human(&["revert", "alice", "--mode", mode]).ok();
        assert_eq!((world.text("clean"), world.text("f")), ("1".into(), expected.into()), "{mode}");
        assert_eq!(world.run("bob", &["whoami"]).stderr.contains("removed lines of yours in f"), mode == "force");
        world.human(&["restore"]).ok();
        assert_eq!((world.blame("clean"), world.blame("f")), ("-a".into(), "a--b--b".into()));
    }
}

#[test]
fn a_dry_run_shows_a_plan_that_expect_holds_it_to() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    let plan = world.json("human", &["revert", "alice", "--dry-run"]);
    assert!(plan["files"][0]["diff"].as_str().unwrap().contains("\n-alice\n") && plan["applied"] == false);
    world.edit("bob", "f", "bob|1|alice");
    world
        .human(&["revert", "alice", "--expect", plan["plan_id"].as_str().unwrap()])
        .refused()
        .says("nothing was changed");
    let plan = world.json("human", &["revert", "alice", "--dry-run"]);
    assert_eq!(world.text("f"), "bob|1|alice");
    world.human(&["revert", "alice", "--expect", plan["plan_id"].as_str().unwrap()]).ok();
    assert_eq!(world.text("f"), "bob|1");
}

#[test]
fn a_held_file_refuses_every_mode() {
    let world = entangled();
    world.run("carol", &["reserve", "clean", "--reason", "reading it"]).ok();
    for mode in ["abort", "partial1", "partial2", "force"] {
        world.human(&["revert", "alice", "--mode", mode]).refused().says("carol holds clean").says("reading it");
    }
    assert_eq!((world.text("clean"), world.blame("f")), ("1|alice".into(), "a--b--b".into()));
}

#[test]
fn the_author_is_told_and_the_next_agent_gets_one_heads_up() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    world.run("carol", &["revert", "alice"]).ok();
    assert_eq!(world.held_by("carol"), [""; 0]);
    world.run("alice", &["whoami"]).says("carol reverted your work in f");
    world.run("bob", &["reserve", "other"]).ok().never_says("Heads-up");
    world.run("bob", &["reserve", "*"]).ok().says("Heads-up on f: carol reverted alice");
    world.run("bob", &["reserve", "f"]).ok().never_says("Heads-up");
}

#[test]
fn since_and_until_pick_one_stretch() {
    let world = one_file("p|q|r");
    for text in ["one|p|q|r", "one|p|two|q|r", "one|p|two|q|three|r"] {
        world.edit("alice", "f", text);
        world.advance(3600);
    }
    world.human(&["revert", "alice", "--since", "150m", "--until", "90m"]).ok();
    assert_eq!(world.text("f"), "one|p|q|three|r");
}

#[test]
fn a_failed_check_restores() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    let reply = world.human(&["revert", "alice", "--json", "--check", "grep alice f"]).refused().json();
    assert_eq!(
        (&reply["applied"], &reply["check_passed"], world.blame("f")),
        (&json!(false), &json!(false), "-a".into())
    );
    world.human(&["revert", "alice", "--check", "echo checked; ! grep alice f"]).ok().says("checked");
    assert_eq!(world.text("f"), "1");
}

#[test]
fn it_warns_of_a_name_that_loses_its_only_definition() {
    for (extension, definition, usage) in [
        ("rs", "pub const MAX_SIZE: u8 = 1;", "fn main() { println!(\"{}\", lib::MAX_SIZE); }"),
        ("py", "def MAX_SIZE(): pass", "handlers = [MAX_SIZE]"),
        ("js", "export const MAX_SIZE = 1;", "const options = { MAX_SIZE };"),
        ("ts", "export interface MAX_SIZE {}", "let x: Array<MAX_SIZE>;"),
        ("go", "package p; var MAX_SIZE = 1", "package p; var y = MAX_SIZE"),
    ] {
        let (lib, user) = (format!("lib.{extension}"), format!("user.{extension}"));
        let world = World::guarded(&[(&user, &format!("\n{usage}\n"))]);
        world.edit("alice", &lib, definition);
        world
            .human(&["revert", "alice", "--dry-run"])
            .ok()
            .says(&format!("{user}:2 uses `MAX_SIZE`, and this removes its only definition, at {lib}:1"));
        world.edit("bob", &format!("second.{extension}"), definition);
        world.human(&["revert", "alice"]).ok().never_says("Warning");
    }
}

#[test]
fn it_warns_of_a_lost_import_and_minds_no_error_that_was_there_before() {
    let world = World::guarded(&[("a.py", "x = 1\n"), ("b.rs", "const A: u8 = 1\n")]);
    world.edit("alice", "a.py", "import os|x = 1");
    world.edit("bob", "a.py", "import os|x = 1|print(os.name)");
    world.edit("alice", "b.rs", "const A: u8 = 1|    + 1;");
    // Alice mended b.rs. That it is broken again is none of the revert's doing.
    world.human(&["revert", "alice"]).ok().says("a.py:2 uses `os`").never_says("syntax");
}

#[test]
fn a_revert_that_would_break_the_syntax_is_a_conflict() {
    for (path, base, by_alice, by_bob) in [
        ("m.py", "if a:|    b", "if a:|    b|    go()", "if a:|    go()"),
        ("p.json", r#"[|"one"|]"#, r#"[|"one",|"two"|]"#, r#"[|"one",|"three",|"two"|]"#),
        ("c.toml", "key = 1|a = 0|b = 0|c = 0", "a = 0|b = 0|c = 0", "a = 0|b = 0|c = 0|key = 2"),
    ] {
        let world = World::guarded(&[(path, &lines(base))]);
        world.edit("alice", path, by_alice);
        world.edit("bob", path, by_bob);
        for mode in ["abort", "partial1", "partial2"] {
            world.human(&["revert", "alice", "--mode", mode]).refused().says("Conflict (syntax)");
        }
        assert_eq!(world.text(path), by_bob);
        world.human(&["revert", "alice", "--mode", "force"]).ok();
    }
}

#[test]
fn conflict_markers_do_not_come_back() {
    let world = one_file("1");
    world.write("f", "<<<<<<< ours\none\n=======\ntwo\n>>>>>>> theirs\n");
    world.edit("alice", "f", "one|two");
    world.human(&["revert", "alice"]).refused().says("Conflict (syntax)").says("conflict markers");
}

#[test]
fn the_warning_about_a_name_survives_a_parameter_of_that_name_and_gits_settings() {
    let world = World::guarded(&[("u.py", "def show(shorten=False):\n    pass\n")]);
    world.git(&["config", "submodule.recurse", "true"]);
    world.edit("alice", "u.py", "def show(shorten=False):|    pass||def shorten(s):|    return s");
    world.edit("bob", "c.py", "from u import shorten");
    world.human(&["revert", "alice", "--dry-run"]).ok().says("c.py:1 uses `shorten`");
}

#[test]
fn a_revert_that_its_check_undoes_is_no_news() {
    let world = one_file("1");
    world.edit("alice", "f", "1|alice");
    world.human(&["revert", "alice", "--check", "false"]).refused();
    for agent in ["alice", "bob"] {
        world.sh(agent, "tagout reserve f; tagout release f").ok().never_says("tagout:");
    }
}

#[test]
fn since_goes_by_when_the_file_was_written_and_takes_no_number_that_may_be_a_date() {
    let world = one_file("1");
    world.sh("alice", "tagout reserve f; echo alice >> f; sleep 1.2; tagout release f").ok();
    world.human(&["revert", "alice", "--since", "1s"]).ok().says("Nothing to revert");
    world.human(&["revert", "alice", "--since", "20990101"]).exits(2).says("Write a date as");
    world.human(&["revert", "alice", "--since", "3600"]).ok().says("Reverted");
}
