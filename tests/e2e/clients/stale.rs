//! Writes and edits that were made from an old copy of a file.

use super::seat::{CLIENTS, Seat, world};

const BASE: &str = "def f():\n    a = 1\n    limit = 10\n    b = 2\n    return a\n";
const FILES: &[(&str, &str)] = &[("c.py", BASE), (".gitignore", ".env\n"), ("sample/.env.example", "KEY=\n")];

#[test]
fn a_whole_write_undoes_nothing_that_came_after_the_last_whole_read() {
    for client in CLIENTS {
        let world = world(FILES);
        let alice = Seat::named(&world, client, "alice");
        alice.read("c.py");
        world.replace("c.py", "    b = 2\n", "");
        world.append("c.py", "typed by hand");
        // Neither a partial edit nor a partial read brings her copy up to date.
        alice.sh("perl -pi -e s/def/async\\ def/ c.py; head -n 2 c.py").allowed();
        let stale = BASE.replace("def", "async def");
        alice.write("c.py", &stale).denied("+ typed by hand").denied("-     b = 2");

        alice.read("c.py");
        alice.write("c.py", "something else\n").allowed();
        alice.write("c.py", BASE).allowed();
    }
}

#[test]
fn an_edit_whose_old_text_has_been_changed_is_shown_the_present_text() {
    for (from, to) in [("limit = 10", "limit = 99"), ("    b = 2", "        b = 2")] {
        for client in ["codex", "gemini", "opencode"] {
            let world = world(FILES);
            let alice = Seat::named(&world, client, "alice");
            let edit = alice.editing("c.py", BASE.trim_end(), BASE.replace("return a", "return b").trim_end());
            // With no read seen, as in an installation that lacks that hook, git has the earlier text.
            if client != "gemini" {
                alice.read("c.py");
            }
            world.replace("c.py", from, to);
            let now = world.read("c.py");
            alice
                .begin(edit.clone())
                .answer
                .denied("the user or a tool changed")
                .denied(&format!("From line 1 it now has:\n{now}"));
            alice.begin(edit).answer.allowed();
        }
    }
}

#[test]
fn an_edit_that_was_never_right_or_that_its_own_agent_outdated_is_left_to_the_client() {
    let world = world(FILES);
    let alice = Seat::named(&world, "opencode", "alice");
    alice.edit("c.py", "limit = 10", "limit = 99").silent();
    world.append("c.py", "typed by hand");
    for old in ["limit = 10", "never there", "a = 1\nlimit = 99"] {
        alice.begin(alice.editing("c.py", old, "x")).answer.silent();
    }
}

#[test]
fn nothing_is_kept_of_an_ignored_file_that_is_read() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    world.write(".env", "KEY=1\n");
    alice.read(".env");
    alice.sh("cat .env").silent();
    world.write(".env", "KEY=2\n");
    assert_eq!(alice.news(), "");
    assert_eq!(world.json("human", &["gc"])["bytes"], 0);
}

#[test]
fn a_cat_that_may_not_have_run_is_no_read() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    alice.read("c.py");
    world.append("c.py", "typed by hand");
    alice.sh("true || cat c.py").allowed();
    alice.begin(alice.running("./test && cat c.py"));
    alice.write("c.py", BASE).denied("typed by hand");
}

#[test]
fn a_stale_edit_is_stopped_although_it_quotes_its_agents_own_later_edit() {
    let world = world(FILES);
    let alice = Seat::named(&world, "gemini", "alice");
    alice.read("c.py");
    world.replace("c.py", "limit = 10", "limit = 99");
    alice.edit("c.py", "a = 1", "a = 2").allowed();
    alice
        .begin(alice.editing("c.py", &BASE.replace("a = 1", "a = 2"), "x"))
        .answer
        .denied("    a = 2\n    limit = 99\n");
}

#[test]
fn a_write_does_not_bring_back_a_file_that_another_has_moved() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    alice.read("c.py");
    bob.sh("git mv c.py core.py").silent();
    alice.write("c.py", BASE).denied("bob has moved c.py to core.py");
    alice.write("c.py", BASE).allowed();
}

#[test]
fn what_a_write_drops_after_waiting_for_approval_is_saved_and_told() {
    let world = world(FILES);
    let alice = Seat::named(&world, "codex", "alice");
    let written = format!("{BASE}by alice\n");
    let call = alice.begin(alice.writing("c.py", &written));
    world.replace("c.py", "def", "typed by hand\ndef");
    world.human(&["status"]).ok();
    assert!(!call.finish(|| world.write("c.py", &written)).tells("tagout restore undo-1").context.contains("Keep"));
    world.human(&["inbox"]).ok().says("undo-1");
}
