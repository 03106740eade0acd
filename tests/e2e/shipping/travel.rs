//! Credit that reaches another clone. The host's clone is the teammate's.

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::support::{Output, at_once, soak_count};

const ANN: &str = "export GIT_COMMITTER_EMAIL=ann@example.com";

#[track_caller]
fn share(world: &World) -> Output {
    world.sh("human", &format!("{ANN}; tagout share"))
}

#[track_caller]
fn mate(world: &World, script: &str) -> Output {
    world.sh("human", &format!("set -e; cd ../host; {script}"))
}

/// The author of each line in a clone, without the lines that are nobody's.
#[track_caller]
fn credit(world: &World, clone: &str, path: &str) -> String {
    let blamed = world.json("human", &["-C", clone, "blame", path]);
    let text = world.read(&format!("{clone}/{path}"));
    let line = |start: &serde_json::Value| text.lines().nth(start.as_u64().unwrap() as usize - 1).unwrap();
    let hunks = blamed["hunks"].as_array().unwrap().iter().filter(|hunk| hunk["agent"].is_string());
    Vec::from_iter(hunks.map(|hunk| format!("{} {}", hunk["agent"], line(&hunk["start"])))).join(", ").replace('"', "")
}

const BOTH: &str = "alice@ann retries = 500, bob@ann by bob";

fn pushed() -> World {
    let world = both_at_work();
    for seat in pair(&world) {
        seat.end();
    }
    world.sh("human", "git commit -qam both; git push -q").ok();
    world
}

#[test]
fn a_teammate_blames_diffs_and_reverts_and_the_credit_outlives_the_ledger() {
    let world = pushed();
    assert_eq!(world.git(&["ls-remote", "origin", "refs/notes/*"]), "");
    share(&world).ok().says("for 1 commit");
    share(&world).ok().says("No newly pushed");
    mate(&world, "git pull -q; tagout share").ok().says("1 other clone");
    assert_eq!(credit(&world, "../host", "a.txt"), BOTH);
    mate(&world, "tagout diff alice@ann").ok().says("+retries").never_says("+by bob");
    mate(&world, "tagout revert carol@ann").exits(1).says("alice@ann");
    mate(&world, "tagout revert alice@ann --turn turn-99").ok();
    assert_eq!(added(&world, "", "../host/a.txt"), "retries = 500|by bob");
    mate(&world, "echo typed >>a.txt; tagout revert alice@ann --turn turn-1").ok().never_says("could not");
    assert_eq!(added(&world, "", "../host/a.txt"), "by bob|typed");
    mate(&world, "tagout restore undo-1").ok();
    assert_eq!(credit(&world, "../host", "a.txt"), BOTH);

    assert_eq!(credit(&world, ".", "a.txt"), "alice retries = 500, bob by bob");
    world.human(&["gc", "--older-than", "0s"]).ok();
    assert_eq!(credit(&world, ".", "a.txt"), BOTH);
    world.human(&["revert", "bob@ann"]).ok();
    assert_eq!(added(&world, "", "a.txt"), "retries = 500");
}

#[test]
fn nothing_leaves_but_the_credit_for_what_that_remote_has() {
    let world = pushed();
    let [alice, _] = pair(&world);
    alice.prompt("plan the merger");
    alice.write("private.txt", "not for origin\n").allowed();
    world.sh("human", "git init -q --bare ../private; git remote add private ../private").ok();
    alice.sh("tagout commit -m private && git push -q private main && tagout share private").allowed();
    alice.edit("b.txt", "alpha", "never committed").allowed();
    share(&world).ok();
    let objects = |remote: &str| {
        world.sh("human", &format!("git -C ../{remote} cat-file --batch-all-objects --batch | tr -cd '[:print:]'"))
    };
    objects("remote")
        .says("authorship/3.0.0")
        .never_says("private")
        .never_says("Add retries")
        .never_says("never committed");
    objects("private").says("private.txt").never_says("merger");
    let note = world.human(&["export", "--format", "git-ai", "HEAD~"]).ok().stdout;
    assert!(note.starts_with("a.txt\n  s_") && note.contains(" 2\n") && note.contains("\"tool\":\"claude\""), "{note}");
}

#[test]
fn credit_survives_each_way_that_a_host_merges() {
    for merge in [SQUASH, "git merge -q --no-edit origin/first", "git cherry-pick origin/first"] {
        let world = both_at_work();
        world.write(".tagout.toml", "share_credit = true\n");
        let [alice, _] = pair(&world);
        alice.sh("tagout commit -m hers --branch first --push").allowed();
        assert_eq!(world.git(&["ls-remote", "origin", "refs/notes/*"]), "", "a cloned file has turned it on");
        on_host(&world, "main", &format!("swap a.txt golf hotel; {merge}"));
        world.git(&["config", "tagout.shareCredit", "true"]);
        world.sh("human", &format!("{ANN}; tagout pull")).ok();
        mate(&world, "tagout share").ok();
        assert_eq!(credit(&world, "../host", "a.txt"), "alice@ann retries = 500", "{merge}");
    }
}

#[test]
fn files_that_were_made_deleted_or_renamed_go_back() {
    let world = world(&[("a.txt", LINES), ("b.txt", "gone\n"), ("logo.png", "\0old")]);
    add_remote(&world);
    let [alice, bob] = pair(&world);
    bob.edit("a.txt", "golf", "by bob").allowed();
    bob.sh("tagout commit -m his").allowed();
    bob.end();
    for script in
        ["git mv a.txt 'c d.txt'", "rm b.txt", "touch empty", "echo new >new.txt", r"printf '\0new' >logo.png"]
    {
        alice.sh(script).allowed();
    }
    alice.sh("tagout commit -m hers && git push -q").allowed();
    share(&world).ok();
    mate(&world, "git pull -q; tagout share").ok();
    assert_eq!(credit(&world, "../host", "c d.txt"), "bob@ann by bob");
    mate(&world, "tagout revert bob@ann; tagout revert alice@ann; git add -A").ok();
    assert_eq!(mate(&world, "git diff --cached --name-status HEAD~2").stdout, "");
}

#[test]
fn a_revert_leaves_the_mode_and_the_endings_that_a_person_changed_in_the_same_commit() {
    let world = world(&[("a.txt", "one\r\ntwo\r\nthree\r\n")]);
    add_remote(&world);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "two", "by alice").allowed();
    alice.end();
    world.write("a.txt", "one\nby alice\nthree\n");
    world.sh("human", "chmod +x a.txt; git commit -qam all; git push -q").ok();
    share(&world).ok();
    mate(&world, "git pull -q; tagout share; tagout revert alice@ann; test -x a.txt").ok();
    assert_eq!(world.read("../host/a.txt"), "one\ntwo\nthree\n");
}

#[test]
fn a_teammates_commit_gets_no_credit_for_the_same_change_that_was_never_committed_here() {
    let world = world(&[("a.txt", LINES), ("b.txt", "alpha\nbravo\n")]);
    add_remote(&world);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "golf\n", "").allowed();
    alice.edit("b.txt", "bravo\n", "bravo\nimport something\n").allowed();
    on_host(
        &world,
        "main",
        "grep -v golf a.txt >new; mv new a.txt; echo import something >>b.txt; git commit -qam his",
    );
    world.git(&["fetch", "-q"]);
    share(&world).ok().says("No newly pushed");
}

#[test]
fn a_squash_on_the_host_of_a_persons_commit_has_its_agents_deletion() {
    let world = world(&[("a.txt", LINES)]);
    add_remote(&world);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "golf\n", "").allowed();
    alice.end();
    world
        .sh("human", "git switch -qc first; git -c core.hooksPath=none commit -qam hers; git push -q origin first")
        .ok();
    on_host(&world, "main", &format!("{SQUASH}; git push -q origin :first"));
    world.sh("human", "git switch -q main; git branch -qD first; git pull -q --prune").ok();
    share(&world).ok().says("for 1 commit");
    mate(&world, "tagout share; tagout revert alice@ann").ok();
    assert_eq!(world.read("../host/a.txt"), LINES);
}

#[test]
fn credit_follows_a_file_that_the_other_side_of_a_merge_has_renamed() {
    for merge in ["git merge -q --no-edit moved", "git switch -q moved; git merge -q --no-edit main"] {
        let world = pushed();
        share(&world).ok();
        mate(&world, "git switch -qc moved; git mv a.txt c.txt; git commit -qm move; git switch -q main").ok();
        mate(&world, &format!("git pull -q; tagout share; {merge}")).ok();
        assert_eq!(credit(&world, "../host", "c.txt"), BOTH, "{merge}");
        mate(&world, "tagout revert alice@ann; ! grep 500 c.txt; grep -q 'by bob' c.txt").ok().never_says("500");
    }
}

#[test]
fn a_squash_with_a_local_agents_lines_keeps_its_notes() {
    let world = both_at_work();
    let [alice, _] = pair(&world);
    alice.sh("tagout commit -m hers --branch first --push").allowed();
    mate(&world, "tagout init --no-clients").ok();
    let own = Seat { cwd: world.top.join("host"), ..Seat::named(&world, "codex", "carol") };
    mate(&world, "git fetch -q; git merge -q --squash origin/first; tagout status").ok();
    own.edit("a.txt", "golf", "by carol").allowed();
    own.end();
    mate(&world, "git commit -qam squash; git push -q").ok();
    world.git(&["fetch", "-q"]);
    share(&world).ok();
    mate(&world, "tagout share; tagout revert alice@ann").ok();
    assert_eq!(added(&world, "", "../host/a.txt"), "by carol");
}

#[test]
fn a_line_that_was_replaced_before_its_commit_is_not_lost_by_a_teammates_revert() {
    let world = world(&[("a.txt", LINES)]);
    add_remote(&world);
    let [alice, bob] = pair(&world);
    world.append("a.txt", "total = compute(a, b)");
    alice.edit("a.txt", "(a, b)", "(a, b, c)").allowed();
    alice.edit("a.txt", "alpha", "alpha\nfirst of hers").allowed();
    alice.end();
    bob.edit("a.txt", "first of hers", "first of hers, and his").allowed();
    bob.end();
    world.sh("human", "git commit -qam all; git push -q").ok();
    share(&world).ok();
    mate(&world, "git pull -q; tagout share; tagout export --format git-ai").ok().says("\"replaces\"");
    mate(&world, "tagout revert bob@ann").refused().says("alice@ann: (a line that was replaced");
    mate(&world, "tagout revert alice@ann").refused().says("hand edit: (a line").says("bob@ann rewrote part");
    mate(&world, "tagout revert bob@ann --mode partial2");
    assert_eq!(world.read("../host/a.txt"), world.read("a.txt"));
    mate(&world, "tagout revert bob@ann --mode force").ok();
    assert_eq!(added(&world, "", "../host/a.txt"), "total = compute(a, b, c)");
}

#[test]
fn bisect_names_a_teammates_agent() {
    let world = pushed();
    share(&world).ok();
    mate(&world, "git pull -q; tagout share; tagout init --no-clients").ok();
    let own = Seat { cwd: world.top.join("host"), ..Seat::named(&world, "codex", "carol") };
    own.edit("a.txt", "golf", "by carol").allowed();
    mate(&world, "tagout bisect --since 1h -- sh -c '! grep -q retries a.txt'")
        .says("tagout revert alice@ann --turn turn-1");
    mate(&world, "tagout bisect --since 1h -- sh -c '! grep -q carol a.txt'").says("tagout revert carol --turn");
}

#[test]
fn a_note_that_is_broken_enormous_or_untrue_changes_no_credit() {
    let world = pushed();
    let true_note = world.sh("human", &format!("{ANN}; tagout export --format git-ai")).ok().stdout;

    let commit = world.git(&["rev-parse", "HEAD"]).trim().to_owned();
    let of_git_ai = |ranges: &str, tool: &str| {
        let facts = json!({ "schema_version": "authorship/3.0.0", "prompts": { "0123456789abcdef": { "agent_id": { "tool": tool } } } });
        format!("a.txt\n  0123456789abcdef {ranges}\n---\n{facts}")
    };
    mate(&world, "git pull -q").ok();
    for (note, expected, warning) in [
        (of_git_ai("2", "cursor"), "cursor-012345@someone retries = 500", ""),
        (of_git_ai("2", "\u{1b}[2J"), "", ""),
        (of_git_ai("1,4-9", "cursor"), "", ""),
        (of_git_ai("2-99999999999", "cursor"), "", "does not fit"),
        (of_git_ai("2", &"x".repeat(5000)), "", "over the limit"),
        (true_note.replace("[[2,2]]", r#"[[1,2]],"removed":[[1,1,0]]"#), BOTH, ""),
        ("a.txt\n---\n{".into(), "", "is broken"),
        ("x".repeat(5 << 20), "", "over the limit"),
        (true_note.replace("3.0.0", "9.0.0"), "", "format"),
        (true_note.replace(&commit, &"0".repeat(40)), "", "another commit"),
        (true_note.replace("[[2,2]]", "[[5,5]]"), "", "does not fit"),
        (true_note.replace("[[2,2]]", "[[0,2]]"), "", "does not fit"),
    ] {
        world.write("../note", &note);
        mate(&world, "git notes --ref=ai add -f -F ../note; tagout blame a.txt")
            .ok()
            .says(warning)
            .never_says("\u{1b}");
        assert_eq!(credit(&world, "../host", "a.txt"), expected, "{warning}");
    }
}

#[test]
fn a_host_that_refuses_and_a_shallow_clone_are_told_so() {
    let world = pushed();
    world.write_script("../remote/hooks/update", "#!/bin/sh\necho 'only branches'; exit 1\n");
    share(&world).exits(1).says("only branches").says("No credit was sent");
    world.sh("human", "rm ../remote/hooks/update").ok();
    share(&world).ok();
    world
        .sh(
            "human",
            "git clone -q --depth 1 file://$PWD/../remote ../shallow; cd ../shallow; tagout share; tagout blame a.txt",
        )
        .ok()
        .says("--unshallow");
    assert_eq!(credit(&world, "../shallow", "a.txt"), "");
    world.human(&["-C", "../shallow", "revert", "alice@ann"]).says("--unshallow");
    world.git(&["-C", "../shallow", "fetch", "-q", "--unshallow"]);
    assert_eq!(credit(&world, "../shallow", "a.txt"), BOTH);
    world.human(&["share", "nowhere"]).exits(1).says("nowhere");
}

#[test]
fn ten_clones_share_at_once() {
    let world = world(&[("a.txt", LINES)]);
    add_remote(&world);
    for clone in 0..10 {
        let work = format!(
            "tagout record --before {clone}.txt; echo line >{clone}.txt; tagout record {clone}.txt; tagout commit -m one"
        );
        world
            .sh(
                &format!("agent{clone}"),
                &format!("set -e; git clone -q ../remote ../{clone}; cd ../{clone}; {work}; git push -q"),
            )
            .ok();
    }
    at_once(10, |clone| world.sh("human", &format!("{ANN}; tagout -C ../{clone} share")).ok().says("for 1 commit"));
    mate(&world, "git pull -q; tagout share").ok().says("10 other clones");
    assert_eq!(credit(&world, "../host", "7.txt"), "agent7@ann line");
}

/// One change to code that has braces, blanks and lines that repeat. Returns the old text and the new.
fn change(random: &mut Rng, code: &str, name: &str) -> (String, String) {
    let functions = Vec::from_iter(code.split_inclusive("}\n\n").filter(|it| it.starts_with("func")));
    let function = *random.choice(&functions).unwrap();
    let head = function.lines().next().unwrap();
    let call = random.choice(Vec::from_iter(function.lines().filter(|line| line.contains("step_")))).unwrap();
    match random.usize(..5) {
        0 => (head.into(), format!("{}{head}", go_function(name))),
        1 => (call.into(), format!("\tstep_{name}()")),
        2 => (call.into(), format!("{call}\n\tif check_{name}() {{\n\t\treturn err\n\t}}")),
        3 if functions.len() > 3 => (function.into(), String::new()),
        _ => (call.into(), format!("\tstep_{name}()\n{call}")),
    }
}

fn go_function(name: &str) -> String {
    format!("func {name}() error {{\n\tstep_{name}()\n\tif err != nil {{\n\t\treturn err\n\t}}\n\treturn nil\n}}\n\n")
}

#[test]
fn a_revert_in_a_fresh_clone_gives_the_same_bytes_as_in_the_authors() {
    for seed in 0..soak_count(400).max(8) {
        let mut random = Rng::with_seed(seed as u64);
        let world = world(&[(
            "a.go",
            &format!("package a // }}\n\n{}// end\n", ["a", "b", "c", "d"].map(go_function).concat()),
        )]);
        add_remote(&world);
        let seats = ["alice", "bob", "carol"].map(|name| Seat::named(&world, "claude", name));
        for number in 0..12 {
            let code = world.read("a.go");
            let (old, new) = change(&mut random, &code, &format!("n{number}x"));
            // What no commit has had cannot come back elsewhere, so a line is committed before it is replaced.
            if !new.contains(&old) {
                world.git(&["commit", "-qam", "before", "--allow-empty"]);
            }
            match seats.get(random.usize(..4)) {
                Some(seat) => {
                    seat.edit("a.go", &old, &new);
                    seat.end();
                }
                None => world.write("a.go", code.replacen(&old, &new, 1)),
            }
            if number == 11 || random.bool() {
                world.git(&["commit", "-qam", "some", "--allow-empty"]);
            }
        }
        world.git(&["push", "-q"]);
        share(&world).ok();
        mate(&world, "git pull -q; tagout share").ok();
        for name in ["alice", "bob", "carol"] {
            let own = world.human(&["revert", name]);
            let shared = mate(&world, &format!("tagout revert {name}@ann"));
            let (here, there) = (world.read("a.go"), world.read("../host/a.go"));
            assert!(here == there, "seed {seed}, {name}:\n{}\n{here}\n{}\n{there}", own.stdout, shared.stdout);
            if here != world.git(&["show", "HEAD:a.go"]).trim_end().to_owned() + "\n" {
                let undo = |output: &Output| {
                    output.stdout.split('`').find(|it| it.starts_with("tagout restore")).unwrap().to_owned()
                };
                world.sh("human", &undo(&own)).ok();
                mate(&world, &undo(&shared)).ok();
            }
        }
    }
}
