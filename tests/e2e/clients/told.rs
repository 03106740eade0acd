//! An agent hears what it can act on, once.

use serde_json::json;

use super::seat::{Seat, world};

const FILES: &[(&str, &str)] = &[("a.py", "a = 1\nb = 2\n"), ("b.py", "a = 1\nb = 2\n")];

#[test]
fn a_failure_is_anothers_only_where_the_output_points_at_its_work() {
    let world = world(FILES);
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| Seat::named(&world, "claude", name));
    alice.edit("a.py", "b = 2", "b = missing").silent();
    carol.edit("b.py", "b = 2", "b = 3").silent();
    world.replace("b.py", "a = 1", "a = 0");
    for output in ["a.py:1: NameError", "cannot import b.py", "PASS a.py\nFAIL c.py"] {
        bob.fails("python3 a.py", output).silent();
    }
    bob.fails("python3 a.py", "cannot import a.py").tells("a.py: that is unfinished work of alice");
    bob.fails("git commit -m x", "lint: b.py:2:1: E1").tells("b.py:2: that is unfinished work of carol");

    let [before, mut after] = bob.running("python3 a.py 2>&1 | tail");
    after["tool_response"]["stdout"] = json!("  File \"/elsewhere/a.py\", line 2\nNameError");
    bob.begin([before, after]).finish(|| {}).tells("a.py:2: that is unfinished work of alice");
}

#[test]
fn each_newcomer_is_named_once_with_its_task() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    alice.start().allowed();
    for (name, task) in [("bob", "Add the Allow header"), ("carol", "Add request tracing")] {
        Seat::named(&world, "codex", name).prompt(task).allowed();
        let news = alice.news();
        assert!(news.contains(&format!("{name} (\"{task}\")")) && news.matches("(\"").count() == 1, "{news}");
        assert_eq!(alice.news(), "");
    }
    let dave = Seat::named(&world, "codex", "dave");
    dave.sh("tagout join --task 'Fix the docs'").allowed();
    assert_eq!(alice.news(), "tagout: Now at work too: dave (\"Fix the docs\").");
}

#[test]
fn news_gives_a_task_once_and_says_what_is_committed() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "claude", "bob"));
    alice.prompt("Raise the numbers").allowed();
    for path in ["a.py", "b.py"] {
        bob.read(path);
    }
    for path in ["a.py", "b.py"] {
        alice.edit(path, "b = 2", "b = 20").allowed();
    }
    alice.sh("tagout commit -m 'Raise one' a.py").allowed();
    let expected = "a.py: alice (\"Raise the numbers\") changed line 2 (+1 -1), committed as \"Raise one\"\n  \
        b.py: alice changed line 2 (+1 -1), uncommitted";
    let news = bob.news();
    assert!(news.ends_with(expected), "{news}");
}

#[test]
fn a_definition_that_is_nearly_anothers_is_pointed_out() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "claude", "bob"));
    let table = |name: &str, rows: [&str; 7]| {
        let rows = (400..).zip(rows).map(|(code, text)| format!("    {code}: \"{text}\",\n"));
        format!("b = 2\n{name} = {{\n{}}}", String::from_iter(rows))
    };
    let phrases = ["Bad Request", "Unauthorized", "Payment", "Forbidden", "Not Found", "Not Allowed", "Not Acceptable"];
    alice.edit("a.py", "b = 2", &table("REASONS", phrases)).silent();
    bob.edit("b.py", "b = 2", &table("LEVELS", ["one", "two", "three", "four", "five", "six", "seven"])).silent();
    bob.edit("b.py", "b = 2", &table("PHRASES", phrases)).tells("nearly what alice has added at a.py:3");
}
