//! What is not stored, and what `gc` and `forget` take off the disk.

use super::{LINES, files_with, pair};
use crate::clients::seat::{Seat, authors, world};

const KEY: &str = concat!("ghp_", "4f9Tq7Zx2Lm8Vb3Nc6Rw1Yh5Jd0Kp8Gs2Ue7");

#[test]
fn a_key_in_a_prompt_is_never_stored() {
    let world = world(&[("a.txt", LINES)]);
    let [alice, _] = pair(&world);
    alice.prompt(&format!("deploy with {KEY} and report, {} {KEY}", "and so on ".repeat(11)));
    alice.edit("a.txt", "alpha", "by alice").allowed();
    world.human(&["log"]).ok().says("deploy with [redacted] and report");
    assert_eq!(files_with(&world, &KEY[..8]), "");
}

#[test]
fn a_cloned_file_can_switch_prompts_off_and_never_on() {
    for (own, cloned) in [(false, true), (true, false)] {
        let world = world(&[(".tagout.toml", &format!("record_prompts = {cloned}\n"))]);
        world.write("../home/.config/tagout/config.toml", format!("record_prompts = {own}\n"));
        Seat::named(&world, "claude", "alice").prompt("read the merger papers");
        world.human(&["log"]).ok().says("got a prompt").never_says("merger");
    }
}

#[test]
fn prompts_are_erased_and_their_work_stays() {
    for erase in [&["forget", "--prompts"][..], &["gc", "--older-than", "0s"]] {
        let world = world(&[("a.txt", LINES)]);
        let [alice, bob] = pair(&world);
        alice.prompt("read the \"merger\" papers");
        alice.edit("a.txt", "alpha", "alpha\nby alice").allowed();
        bob.prompt("plan the merger too");
        bob.read("a.txt");
        bob.edit("a.txt", "by alice\n", "").denied("merger");
        bob.edit("a.txt", "by alice", "by alice and bob").allowed();
        world.human(erase).ok();
        assert_eq!(files_with(&world, "merger"), "", "{erase:?}");
        world.human(&["log"]).ok().never_says("merger");
        world.human(&["status"]).ok().never_says("merger");
        assert_eq!(authors(&world, "a.txt"), "- bob - - - -");
    }
}

#[test]
fn forget_leaves_no_copy_of_a_file_under_any_of_its_names() {
    let world = world(&[("a.txt", LINES), (".gitignore", ".env\n")]);
    let [alice, bob] = pair(&world);
    alice.write("draft.txt", "another file\n").allowed();
    alice.sh("mv draft.txt other.md").allowed();
    alice.write("draft.txt", &format!("token\n{KEY}\n")).allowed();
    alice.sh("mv draft.txt creds.txt").allowed();
    world.write(".env", KEY);
    bob.sh("rm creds.txt").denied("alice");
    alice.end();
    bob.sh("rm .env").denied(".env");
    bob.sh("rm .env").allowed();
    bob.sh("git clean -f creds.txt").allowed();
    bob.edit("a.txt", "alpha", "by bob").allowed();
    world.human(&["restore", "--list"]).ok().says("creds.txt").says(".env");
    bob.output("tagout forget creds.txt").exits(1).says("only the user");
    world.human(&["forget", "creds.txt", ".env"]).ok().says(".env, creds.txt, draft.txt").never_says("stored again");
    assert_eq!(files_with(&world, KEY), "");
    world.human(&["restore", "--list"]).ok().says("nothing to restore");
    world.human(&["forget", "creds.txt"]).exits(1).says("nothing is stored of creds.txt");
    assert_eq!(authors(&world, "a.txt") + " " + &authors(&world, "other.md"), "bob - - - - alice");
    world.human(&["forget", "*.txt"]).ok().says("Ignore or delete a.txt");
    assert_eq!(
        (authors(&world, "a.txt").as_str(), world.read("a.txt")),
        ("- - - - -", LINES.replace("alpha", "by bob"))
    );
}

#[test]
fn gc_leaves_no_bytes_of_what_it_dropped() {
    let world = world(&[("a.txt", LINES)]);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "alpha", "token = sk-7Gq2").allowed();
    alice.edit("a.txt", "sk-7Gq2", "from_env()").allowed();
    alice.output("tagout commit -m token").ok();
    alice.end();
    assert_ne!(files_with(&world, "sk-7Gq2"), "");
    world.human(&["gc", "--older-than", "0s"]).ok();
    assert_eq!(files_with(&world, "sk-7Gq2"), "");
}

#[test]
fn a_file_that_has_become_ignored_is_stored_no_more() {
    for by_edit_tool in [true, false] {
        let world = world(&[("a.txt", LINES)]);
        let [alice, _] = pair(&world);
        alice.write(".env", "KEY=first\n").allowed();
        world.write(".gitignore", ".env\n");
        if by_edit_tool {
            alice.edit(".env", "first", "sk-Zx81").allowed();
        } else {
            world.write(".env", "KEY=sk-Zx81\n");
        }
        world.human(&["status"]).ok();
        assert_eq!(files_with(&world, "sk-Zx81"), "");
    }
}

#[test]
fn a_growing_log_is_stored_again_only_when_it_is_about_to_go() {
    let world = world(&[("a.txt", LINES)]);
    let [alice, _] = pair(&world);
    let stored = || world.json("human", &["gc"])["bytes"].as_u64().unwrap();
    world.write(
        "server.out",
        String::from_iter(
            (0..60_000u64).map(|line| format!("request {:x}\n", line.wrapping_mul(0x9e37_79b9_7f4a_7c15))),
        ),
    );
    alice.sh("make --version || true").allowed();
    let first = stored();
    for line in ["one", "two", "the last"] {
        world.append("server.out", line);
        alice.sh("make --version || true").allowed();
        world.human(&["status"]).ok();
    }
    assert!(first > 100_000 && stored() < first + 10_000);
    alice.sh("git clean -f").denied("server.out");
    alice.sh("git clean -f").allowed();
    world.human(&["restore", "undo-1"]).ok();
    assert!(world.read("server.out").ends_with("two\nthe last\n"));
}

#[test]
fn a_purge_leaves_nothing() {
    let world = world(&[("a.txt", LINES)]);
    pair(&world)[0].edit("a.txt", "alpha", "by alice").allowed();
    world.human(&["uninstall", "--purge"]).ok().says("Erased the stores");
    assert_eq!(world.sh("human", "find .git -name 'tagout*'").ok().stdout, "");
}
