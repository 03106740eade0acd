//! Conflicts that are foretold, at an edit and on request.

use std::collections::BTreeSet;

use serde_json::json;

use super::{LINES, committed, seat, world};
use crate::support::{World, soak_count};

#[test]
fn only_the_edit_that_makes_a_conflict_is_told_since_git_2_38() {
    let world = world();
    let (alice, bob) = (committed(&world, "alice", "4"), seat(&world, "bob"));
    assert!(!bob.edit("a.txt", "9", "9 by bob").allowed().context.contains("conflict"));
    world.human(&["forecast"]).ok().says("by-alice, by-bob");
    bob.edit("a.txt", "4", "4 by bob").allowed().tells("| 4 by alice").tells("The task of alice");
    assert!(!bob.sh("sed -i.bak 's/4 by bob/4 again/' a.txt; rm a.txt.bak").allowed().context.contains("conflict"));
    alice.prompt("Go on").tells("bob's edit of a.txt").tells("4 by bob");

    let objects = world.git(&["count-objects"]);
    let conflict = world.human(&["--json", "forecast", "bob"]).refused().json()["conflicts"][0].clone();
    assert_eq!(
        [&conflict["path"], &conflict["line"], &conflict["kind"]],
        [&json!("a.txt"), &json!(4), &json!("lines")]
    );
    assert_eq!(
        [&conflict["sides"][0]["agent"], &conflict["sides"][1]["lines"]],
        [&json!("alice"), &json!(["4 again"])]
    );
    assert_eq!(world.git(&["count-objects"]), objects);
    assert_eq!(world.mcp("boss").call("forecast_conflicts", json!({}))["conflicts"][0], conflict);
    world.human(&["forecast", "nobody-known"]).exits(1).says("is no branch");
}

#[test]
fn a_name_conflicts_only_if_its_last_definition_goes_since_git_2_38() {
    let world = world();
    let (alice, bob) = (seat(&world, "alice"), seat(&world, "bob"));
    alice.edit("u.py", "make_str", "to_text").allowed();
    bob.edit("c.py", "import u", "import u\nprint(u.make_str(1))").allowed();
    world.human(&["forecast"]).refused().says("c.py:2: by-alice removes `make_str`, and by-bob starts to use it");
    alice.write("old.py", "def make_str(v):\n    return v\n").allowed();
    world.human(&["forecast"]).ok();
}

#[test]
fn a_worktree_that_cannot_be_merged_is_left_out_or_refused_since_git_2_38() {
    let world = world();
    let _alice = committed(&world, "alice", "4");
    world
        .sh(
            "human",
            "git worktree add -q --detach ../other; cd ../other; git checkout -q --orphan other; git commit -qm other",
        )
        .ok();
    world.human(&["forecast"]).ok().says("no commit in common");
    world.human(&["forecast", "other"]).refused().says("unrelated histories");
    world.sh("human", "sed -i.bak s/4/four/ a.txt; git commit -qam four; cd ../alice; git rebase main").exits(1);
    world.human(&["forecast"]).ok().says("a git rebase is under way");
}

/// A few edits, deletions, new files and renames, of which some are committed.
fn random_work(rng: &mut fastrand::Rng, who: &str) -> String {
    let mut steps = vec!["true".to_owned()];
    for _ in 0..rng.usize(1..4) {
        let file = ["d/x", "d/y", "z"][rng.usize(..3)];
        steps.push(match rng.usize(..12) {
            0 => format!("rm -f {file}"),
            1 => format!("mkdir -p d; echo {who} > d/new"),
            2 => format!("[ ! -e {file} ] || mv {file} {file}-{}", ["moved", who][rng.usize(..2)]),
            3 => "[ ! -e d ] || [ -e e ] || mv d e".to_owned(),
            4 => format!("mkdir -p n; echo {who} > n/{}", ["same", who][rng.usize(..2)]),
            _ => format!(
                "[ ! -e {file} ] || perl -pi -e 's/^{}$/{}/' {file}",
                rng.usize(1..10),
                ["both", who, who][rng.usize(..3)]
            ),
        });
        if rng.bool() {
            steps.push("git add -A; git commit -qm work --allow-empty".to_owned());
        }
    }
    steps.join("; ")
}

#[test]
fn the_forecast_agrees_with_really_merging_since_git_2_38() {
    let (mut clean, mut conflicting) = (0, 0);
    for seed in 0..soak_count(120) as u64 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let text = |name: &str| format!("{LINES}{}", format!("the file {name}\n").repeat(5));
        let world = World::with_files(&[("d/x", &text("x")), ("d/y", &text("y")), ("z", &text("z"))]);
        let names = ["main", "one", "two"];
        let folder = |name: &str| if name == "main" { ".".to_owned() } else { format!("../{name}") };
        world.sh("human", "git worktree add -q ../one; git worktree add -q ../two").ok();
        for name in names {
            world.sh("human", &format!("cd {}; {}", folder(name), random_work(&mut rng, name))).ok();
        }
        let mut foretold = BTreeSet::new();
        for conflict in world.human(&["--json", "forecast"]).json()["conflicts"].as_array().unwrap() {
            foretold
                .insert([0, 1].map(|side| conflict["sides"][side]["branch"].as_str().unwrap().to_owned()).join(" "));
        }
        for name in names {
            world.sh("human", &format!("cd {}; git add -A; git commit -qm rest --allow-empty", folder(name))).ok();
        }
        let mut real = BTreeSet::new();
        for (first, second) in [("main", "one"), ("main", "two"), ("one", "two")] {
            let merge = format!(
                "git checkout -q --detach {first}; git merge -q --no-edit {second} >/dev/null 2>&1 || {{ echo no; git reset -q --hard; }}"
            );
            if !world.sh("human", &merge).ok().stdout.is_empty() {
                real.insert(format!("{first} {second}"));
            }
        }
        assert_eq!(foretold, real, "seed {seed}");
        (clean, conflicting) = (clean + 3 - real.len(), conflicting + real.len());
    }
    assert!(clean > 0 && conflicting > 0, "{clean} clean pairs and {conflicting} that conflict");
}

#[test]
fn two_files_with_one_number_conflict_since_git_2_38() {
    let world = world();
    let (alice, bob) = (seat(&world, "alice"), seat(&world, "bob"));
    for (hers, his, is_conflict) in [
        ("posts/2027-01-01-tea.md", "posts/2027-01-01-coffee.md", false),
        ("migrations/0007_users.sql", "migrations/0008_keys.sql", false),
        ("migrations/0009_orders.sql", "migrations/0009_carts.sql", true),
        ("db/migrations/V2__orders/up.sql", "db/migrations/V2__keys/up.sql", true),
    ] {
        alice.write(hers, "hers\n").allowed();
        assert_eq!(bob.write(his, "his\n").allowed().context.contains(hers), is_conflict, "{hers}");
    }
    let conflicts = world.human(&["--json", "forecast"]).refused().json()["conflicts"].take();
    let found =
        conflicts.as_array().unwrap().iter().map(|it| [it["kind"].as_str().unwrap(), it["name"].as_str().unwrap()]);
    assert_eq!(Vec::from_iter(found), [["number", "2"], ["number", "0009"]]);
}

#[test]
fn a_name_that_both_define_conflicts_unless_git_makes_one_of_them_since_git_2_38() {
    let world = World::guarded(&[("u.py", "class A:\n    a = 1\n\n\nclass B:\n    b = 1\n\n\nLAST = 1\n")]);
    let (alice, bob) = (seat(&world, "alice"), seat(&world, "bob"));
    alice.edit("u.py", "    a = 1", "    def size(self):\n        return 1\n    a = 1").allowed();
    bob.edit("u.py", "    b = 1", "    def size(self):\n        return 2\n    b = 1").silent();
    for seat in [&alice, &bob] {
        seat.edit("u.py", "LAST = 1", "LAST = 1\ndef same():\n    pass").silent();
    }
    world.human(&["forecast"]).ok();
    alice.edit("u.py", "class A", "def step():\n    return 1\nclass A").silent();
    bob.edit("u.py", "LAST", "def step():\n    return 2\nLAST").tells("both define `step`");
    world.human(&["forecast"]).refused().says("u.py:1: by-alice and by-bob both define `step`");
}

#[test]
fn every_conflict_is_counted_and_a_cut_is_shown_since_git_2_38() {
    let text = |tail: &str| {
        String::from_iter((0..60).map(|n| format!("line {n}{tail}\nkept {n}\nalso {n}\nand {n}\nstill {n}\n")))
    };
    let world = World::guarded(&[("a.txt", &text(""))]);
    for name in ["alice", "bob"] {
        seat(&world, name).write("a.txt", &text(&format!(" by {name}\n").repeat(8))).allowed();
    }
    world.human(&["forecast"]).refused().says("and 3 more lines").says("and 55 more in a.txt, of 60 in all");
    assert_eq!(world.human(&["--json", "forecast"]).json()["conflicts"].as_array().unwrap().len(), 60);
}

#[test]
fn an_edit_that_strays_into_the_main_checkout_is_told_once() {
    let world = world();
    let (alice, path) = (seat(&world, "alice"), world.repo.join("a.txt"));
    alice.edit(path.to_str().unwrap(), "1", "one").tells("a.txt in the main checkout");
    alice.edit(path.to_str().unwrap(), "2", "two").silent();
    alice.sh(&format!("echo more >> {}/c.py", world.repo.display())).tells("c.py in the main checkout");
    alice.write("new.txt", "hers\n").silent();
}
