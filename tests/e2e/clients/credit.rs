//! Whose a line is, when commands, other agents and a person are at work at once.

use std::{thread::sleep, time::Duration};

use super::seat::{Seat, authors, script, world};
use crate::support::World;

const BASE: &str = "one\ntwo\nthree\n";
const FILES: &[(&str, &str)] = &[("a.txt", BASE), ("b.txt", BASE)];

fn pair(world: &World) -> (Seat<'_>, Seat<'_>) {
    (Seat::named(world, "claude", "alice"), Seat::named(world, "codex", "bob"))
}

/// Runs the hooks of a command, with `work` standing in for all that happens between them.
fn during(seat: &Seat, command: &str, work: impl FnOnce()) -> String {
    seat.begin(seat.running(command)).finish(work).allowed().context
}

#[test]
fn what_a_person_types_during_a_command_is_never_certainly_the_agents() {
    let world = world(FILES);
    let (alice, _) = pair(&world);
    alice.edit("a.txt", "one", "ONE").silent();
    alice.sh("tagout reserve '*.txt'").allowed();
    assert!(!during(&alice, "cargo test", || world.append("a.txt", "during tests")).contains("tagout record"));
    during(&alice, "./ci.sh", || world.append("a.txt", "during a script"));
    during(&alice, "sed -i s/two/TWO/ a.txt", || world.replace("a.txt", "two\n", "TWO\nduring sed\n"));
    alice.stop();
    assert_eq!(authors(&world, "a.txt"), "alice alice alice? - - alice?");
    world.human(&["revert", "alice"]).ok().says("may be alice's");
    assert_eq!(world.text("a.txt"), "one|two|during sed|three|during tests|during a script");
}

#[test]
fn a_scripts_text_shows_its_lines_wherever_the_script_is() {
    let world = world(FILES);
    let (alice, bob) = pair(&world);
    let add = |line: &str| world.replace("a.txt", "three\n", &format!("{line}\nthree\n"));
    during(&alice, "cargo test", || {
        during(&bob, &script("a.txt", "three\n", "from an inline script\nthree\n"), || add("from an inline script"));
    });
    bob.stop();

    let body = |line: &str| format!("open('a.txt', 'a').write('{line}\\n')\n");
    alice.write("../fix.py", &body("from a file that she wrote")).silent();
    assert_eq!(during(&alice, "python3 ../fix.py", || add("from a file that she wrote")), "");
    alice.sh(&format!("cat > ../more.py <<'PY'\n{}PY", body("from a here-document"))).silent();
    assert_eq!(during(&alice, "uv run python ../more.py", || add("from a here-document")), "");
    world.write("../other.py", body("from a script of the user's"));
    during(&alice, "python3 ../other.py", || add("from a script of the user's"));
    assert_eq!(authors(&world, "a.txt"), "- - bob alice alice alice? -");
}

#[test]
fn an_expression_that_xargs_feeds_is_judged_in_each_file() {
    let world = world(FILES);
    let (alice, _) = pair(&world);
    during(&alice, "grep -rl two . | xargs sed -i 's/\\btwo\\b/deux/'", || {
        world.replace("a.txt", "two", "deux");
        world.write("b.txt", "one\ndeux\nthree\nby hand\n");
    });
    assert_eq!((authors(&world, "a.txt"), authors(&world, "b.txt")), ("- alice -".into(), "- alice - alice?".into()));
}

#[test]
fn a_generator_owns_its_own_files_and_no_others() {
    let settings = "[generators]\n'make proto' = ['gen/**']\n";
    let world = world(&[
        ("a.txt", BASE),
        ("package.json", "{\n}\n"),
        ("other/package.json", "{\n}\n"),
        (".tagout.toml", settings),
    ]);
    let (alice, _) = pair(&world);
    during(&alice, "npm install dayjs", || {
        world.replace("package.json", "}", "dayjs\n}");
        world.write("package-lock.json", "sha512\n");
        world.replace("other/package.json", "}", "by hand\n}");
        world.append("a.txt", "by hand");
    });
    during(&alice, "make proto -j2", || world.write("gen/api.rs", "made\n"));
    let credit = ["package.json", "package-lock.json", "other/package.json", "a.txt", "gen/api.rs"]
        .map(|path| authors(&world, path));
    assert_eq!(credit, ["- alice -", "alice", "- alice? -", "- - - -", "alice"]);
}

#[test]
fn calls_in_parallel_each_get_their_own_lines() {
    let mut world = world(FILES);
    world.env.push(("TAGOUT_MODE".into(), "off".into()));
    let (alice, bob) = pair(&world);
    let first = alice.begin(alice.editing("a.txt", "one", "ONE"));
    let second = alice.begin(alice.editing("a.txt", "three", "THREE"));
    let other = bob.begin(bob.running(&script("a.txt", "two\n", "two\nscripted by bob\n")));
    world.write("a.txt", "ONE\ntwo\nscripted by bob\nTHREE\nby hand\n");
    for call in [first, second, other] {
        call.finish(|| {}).allowed();
    }
    assert_eq!(authors(&world, "a.txt"), "alice - bob alice bob?");
}

#[test]
fn a_scan_in_the_middle_of_a_write_changes_nothing() {
    let world = world(FILES);
    let (alice, bob) = pair(&world);
    bob.edit("a.txt", "two", "by bob").silent();
    bob.end();
    let polled = |states: &[&str]| {
        for state in states {
            world.write("a.txt", state);
            world.human(&["status"]).ok();
        }
    };
    let written = "one\nby bob\nthree\nwritten\n";
    alice.begin(alice.writing("a.txt", written)).finish(|| polled(&["", "one\nby", written])).silent();
    let generated = "generated\none\nby bob\nthree\nwritten\n";
    assert_eq!(
        during(&alice, "./generate > a.txt", || polled(&["", "generated\n", "generated\none\nby bob\n", generated])),
        ""
    );
    assert_eq!(authors(&world, "a.txt"), "alice - bob - alice");

    // The person's editor empties the file too, and no call says so.
    during(&alice, "./ci.sh", || polled(&["", "generated\none\nby bob\nthree\nwritten\nby hand\n"]));
    alice.stop();
    world.human(&["revert", "alice"]).ok();
    assert_eq!((world.text("a.txt"), world.blame("a.txt")), ("one|by bob|three|by hand".into(), "-b-?".into()));
}

#[test]
fn a_backup_takes_no_credit_and_loses_none() {
    let world = world(FILES);
    let (alice, _) = pair(&world);
    alice.sh("cp a.txt a.bak").silent();
    alice.sh("rm a.bak").silent();
    alice.edit("a.txt", "one", "ONE").silent();

    world.append("b.txt", "by hand");
    for command in [
        "cp b.txt ../b.bak",
        "echo experiment >> b.txt",
        "cp ../b.bak b.txt",
        "mv b.txt ../b.bak",
        "mv ../b.bak b.txt",
        "mv b.txt b.old",
        "mv b.old b.txt",
    ] {
        alice.sh(command).allowed();
        assert!(!world.exists("b.txt") || authors(&world, "b.txt").starts_with("- - - -"), "{command}");
    }
    for discard in ["git checkout -q b.txt", "git show HEAD:b.txt > b.txt"] {
        alice.sh("cp b.txt ../b.bak").silent();
        // The first try is denied, because of the hand edit.
        for command in [discard, "cp ../b.bak b.txt"] {
            if alice.sh(command).denial.is_some() {
                alice.sh(command).allowed();
            }
        }
        assert_eq!(authors(&world, "b.txt"), "- - - -", "{discard}");
    }
    alice.stop();
    world.human(&["revert", "alice"]).ok();
    assert_eq!((world.read("a.txt"), world.text("b.txt")), (BASE.into(), "one|two|three|by hand".into()));
}

#[test]
fn a_renamed_folder_keeps_its_authors_however_large() {
    let files: Vec<(String, String)> = (0..600).map(|n| (format!("old/{n}.txt"), format!("file {n}\n"))).collect();
    let world = world(&files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>());
    let (alice, bob) = pair(&world);
    bob.edit("old/0.txt", "file 0", "file 0\nby bob").silent();
    bob.stop();
    alice.sh("git mv old new").silent();
    assert_eq!((authors(&world, "new/0.txt"), authors(&world, "new/599.txt")), ("- bob".into(), "-".into()));
}

#[test]
fn an_ignored_file_that_is_renamed_is_not_the_agents_creation() {
    let world = world(&[(".gitignore", "*.env\n")]);
    let (alice, _) = pair(&world);
    world.write("local.env", "KEY=1\n");
    // The file has to be older than the command by more than a tick of the file system's clock.
    sleep(Duration::from_millis(60));
    alice.sh("mv local.env config.txt").tells("config.txt");
    alice.stop();
    world.human(&["revert", "alice"]);
    assert_eq!(world.read("config.txt"), "KEY=1\n");

    world.write("other.env", "KEY=2\n");
    let command = "date > t && mv t other.env; : > .gitignore";
    alice.sh(command).denied("other.env: would be kept");
    alice.sh(command).tells("other.env");
    assert_eq!(authors(&world, "other.env"), "alice?");
}

#[test]
fn a_stash_that_the_ledger_never_saw_stays_nobodys() {
    let world = world(FILES);
    let (alice, _) = pair(&world);
    world.sh("human", "echo by hand >> a.txt; git stash -q").ok();
    alice.sh("git stash pop -q && date >> a.txt").silent();
    assert_eq!(authors(&world, "a.txt"), "- - - - alice");
}

#[test]
fn a_line_that_is_written_and_committed_at_once_needs_no_reflog() {
    let world = world(FILES);
    world.sh("human", "git config core.logAllRefUpdates false; rm -r .git/logs").ok();
    let alice = Seat::named(&world, "gemini", "alice");
    alice.sh("date >> a.txt && git commit -qam dated").silent();
    assert_eq!(authors(&world, "a.txt"), "- - - alice");
}

#[test]
fn what_the_users_hooks_fix_stays_the_committers() {
    let fix = "git show :a.js | grep -q '^let ' || exit 0; sed -i.bak 's/^let /const /' a.js; rm a.js.bak";
    for (ending, commit) in [
        ("git add a.js", "git commit -qam x"),
        ("git add a.js", "tagout commit -m x"),
        ("exit 1", "git commit -qam x"),
        ("exit 1", "tagout commit -m x"),
    ] {
        let world = World::with_files(&[("a.js", "start()\n")]);
        world.write_script(".git/hooks/pre-commit", &format!("#!/bin/sh\n{fix}\n{ending}\n"));
        world.human(&["init"]).ok();
        let (alice, _) = pair(&world);
        alice.edit("a.js", "start()", "start()\nlet x = 1").silent();
        alice.sh(&format!("{commit} || true")).silent();
        assert_eq!(authors(&world, "a.js"), "- alice", "{ending}, {commit}");
        alice.sh(&format!("git diff --quiet HEAD || {commit}")).silent();
        assert_eq!(world.committed("HEAD", "a.js"), "start()|const x = 1");
    }
}

#[test]
fn a_calls_text_is_not_kept() {
    let world = world(&[(".gitignore", ".env\n")]);
    let (alice, _) = pair(&world);
    alice.write(".env", "KEY=hunter2\n").silent();
    alice.begin(alice.running("python3 -c 'open(\"x\", \"w\")' hunter2"));
    alice.stop();
    world.sh("human", "grep -rl hunter2 .git").exits(1);
}

#[test]
fn a_fixer_is_asked_about_new_words_and_has_no_claim_on_other_files() {
    let world = world(&[("m.py", "import os\n\nx == None\n"), ("o.py", "a\nb\n")]);
    let (alice, _) = pair(&world);
    let told = during(&alice, "ruff check --fix m.py && pytest", || {
        world.write("m.py", "\nx is None\n");
        world.write("o.py", "a\n");
    });
    assert!(told.contains("x is None") && !told.contains("import os"), "{told}");
    alice.stop();
    world.human(&["revert", "alice"]).ok();
    assert_eq!((world.text("m.py"), world.text("o.py")), ("import os||x is None".into(), "a".into()));
}

#[test]
fn what_a_command_writes_and_then_stashes_stays_its_agents() {
    let world = world(FILES);
    let (alice, _) = pair(&world);
    alice.sh("date >> a.txt && git stash -q && git stash pop -q").silent();
    alice.sh("date >> b.txt && git stash -q").silent();
    alice.sh("git stash pop -q").silent();
    assert_eq!((authors(&world, "a.txt"), authors(&world, "b.txt")), ("- - - alice".into(), "- - - alice".into()));
}

#[test]
fn a_move_that_leaves_a_shim_does_not_make_the_lines_the_movers() {
    let world = world(FILES);
    let (alice, _) = pair(&world);
    world.append("a.txt", "by hand");
    alice.sh("git mv a.txt core.txt && echo more >> core.txt && echo 'see core' > a.txt").allowed();
    assert_eq!(authors(&world, "core.txt"), "alice? alice? alice? alice? alice");
}
