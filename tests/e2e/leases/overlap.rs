//! Which requests conflict, and who gets what when they race.

use super::world;
use crate::support::{Run, World, at_once};

#[track_caller]
fn check(world: &World, pairs: &[(&str, &str)], exit: i32) {
    for (first, second) in pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        world.run("a", &["reserve", first]).ok();
        let reply = world.run("b", &["--json", "reserve", second]);
        assert_eq!(reply.code, exit, "{first} against {second}: {reply:?}");
        assert_eq!(reply.json()["conflicts"][0]["example_path"].is_string(), exit == 3);
        ["a", "b"].iter().for_each(|agent| drop(world.run(agent, &["release", "--all"]).ok()));
    }
}

#[test]
fn globs_that_share_a_path_conflict_in_either_order() {
    let pairs = [
        ("src/**", "src/a/b.rs"),
        ("src/**/*.rs", "src/auth/*"),
        ("*.rs", "a*"),
        ("{a,b}/x", "b/*"),
        ("[!a].rs", "b.rs"),
    ];
    check(&world(), &pairs, 3);
}

#[test]
fn every_spelling_of_a_path_conflicts() {
    let world = world();
    let absolute = world.repo.join("src/a.rs").display().to_string();
    let spellings = ["src/", "src", "./src/a.rs", "src/x/../a.rs", "src//a.rs", ".", &absolute];
    check(&world, &spellings.map(|spelling| (spelling, "src/a.rs")), 3);
}

#[test]
fn patterns_that_share_no_path_do_not_conflict() {
    let pairs = [("src/**/*.rs", "src/**/*.ts"), ("src/a", "src/ab"), ("*.rs", "src/a.rs"), ("new.rs", "**/*.ts")];
    check(&world(), &pairs, 0);
}

#[test]
fn a_path_with_brackets_is_literal_once_it_exists() {
    let world = world();
    check(&world, &[("app/[id]/page.tsx", "app/i/page.tsx")], 3);
    world.write("app/[id]/page.tsx", "");
    check(&world, &[("app/[id]/page.tsx", "app/i/page.tsx")], 0);
    check(&world, &[("app/[id]/page.tsx", "app/*/page.tsx")], 3);
}

#[test]
fn letter_case_follows_the_repository() {
    let world = world();
    let pairs = [("SRC/A.rs", "src/a.rs"), ("Src/*.RS", "src/a.rs"), ("É.txt", "é.txt")];
    world.git(&["config", "core.ignoreCase", "false"]);
    check(&world, &pairs, 0);
    world.git(&["config", "core.ignoreCase", "true"]);
    check(&world, &pairs, 3);
}

#[test]
fn the_command_line_reads_paths_from_its_folder() {
    let world = world();
    world.run("a", &["-C", "src", "reserve", "a.rs", "../docs/*.md"]).ok();
    assert_eq!(world.held_by("a"), ["src/a.rs", "docs/*.md"]);
}

#[test]
fn a_long_path_and_a_500th_reservation_are_granted() {
    let world = world();
    let long = format!("src/main/java/{}AbstractFactory.java", "com/example/enterprise/".repeat(8));
    assert!(long.len() > 200);
    let many: Vec<String> = (0..498).map(|n| format!("gen/f{n}.rs")).collect();
    world.tagout("a", &["reserve", &long]).args(&many).run().ok();
    world.run("a", &["reserve", "gen/last.rs"]).ok();
    assert_eq!(world.held_by("a").len(), 500);
    world.run("b", &["check", &long]).refused();
}

#[test]
fn of_eight_that_ask_at_once_one_wins() {
    let world = world();
    let codes = at_once(8, |n| world.run(&format!("w{n}"), &["reserve", "src/a.rs", &format!("own{n}.rs")]).code);
    assert_eq!(codes.iter().filter(|&&code| code == 0).count(), 1, "{codes:?}");
    for (n, code) in codes.into_iter().enumerate() {
        assert_eq!((code, world.held_by(&format!("w{n}")).len()), if code == 0 { (0, 2) } else { (3, 0) });
    }
}

#[test]
fn of_two_that_ask_in_opposite_orders_one_gets_both() {
    let world = world();
    at_once(2, |n| world.run(["a", "b"][n], [&["reserve", "x", "y"], &["reserve", "y", "x"]][n]));
    let mut counts = ["a", "b"].map(|agent| world.held_by(agent).len());
    counts.sort();
    assert_eq!(counts, [0, 2]);
}

#[test]
fn shared_reservations_exclude_only_exclusive_ones() {
    let world = world();
    world.run("a", &["reserve", "--shared", "src"]).ok();
    world.run("b", &["reserve", "--shared", "src/a.rs"]).ok();
    world.run("c", &["reserve", "src/b.rs"]).refused();
    world.run("a", &["reserve", "src"]).refused().says("b holds src/a.rs");
    world.run("b", &["release", "--all"]).ok();
    world.run("a", &["reserve", "src"]).ok();
    world.run("b", &["reserve", "--shared", "src/a.rs"]).refused();
}

#[test]
fn a_refusal_names_the_holder_its_reason_and_the_way_on() {
    let world = world();
    world.run("a", &["reserve", "src/**", "--reason", "split | the\nparser\x1b[2J"]).ok();
    let refusal = world.run("b", &["reserve", "src/a.rs"]).refused().says("a holds src/** (lease-1, 1");
    refusal.says(r#""split | the\nparser\u{1b}[2J", which covers src/a.rs"#).says("tagout negotiate").never_says("MCP");
}

#[test]
fn a_reservation_binds_in_every_worktree() {
    let world = world();
    world.git(&["worktree", "add", "-q", "../linked"]);
    world.run("a", &["-C", "../linked", "reserve", "src/a.rs"]).ok();
    world.run("b", &["reserve", "src"]).refused();
    world.run("b", &["reserve", "docs"]).ok();
    world.run("a", &["-C", "../linked", "check", "docs/guide.md"]).refused();
    world.run("a", &["release", "src/a.rs"]).ok();
    world.run("b", &["reserve", "src"]).ok();
}

#[test]
fn an_exempt_path_is_never_held() {
    let world = world();
    world.write(".tagout.toml", "exempt = [\"**/*.lock\"]\n");
    world.run("a", &["reserve", "**"]).ok();
    world.run("b", &["reserve", "sub/Cargo.lock"]).ok().says("is exempt");
    world.run("b", &["reserve", "sub/Cargo.*"]).refused();
}

#[test]
fn asking_again_for_a_name_that_became_a_folder_covers_the_folder() {
    let world = world();
    world.run("a", &["reserve", "v1.2"]).ok();
    world.run("b", &["reserve", "**/*.ts"]).ok();
    world.write("v1.2/x.ts", "");
    world.run("a", &["reserve", "v1.2"]).refused();
    world.run("b", &["release", "--all"]).ok();
    assert_eq!(world.json("a", &["reserve", "v1.2"])["reservations"][0]["id"], "lease-1");
    world.run("b", &["reserve", "**/*.ts"]).refused();
}

#[test]
fn a_conflict_at_the_end_of_a_long_request_is_found() {
    let world = world();
    world.run("a", &["reserve", "src/a.rs", "docs"]).ok();
    let many: Vec<String> = (0..300).map(|n| format!("gen/f{n}.rs")).collect();
    for (last, exit) in [("src/a.rs", 3), ("src", 3), ("docs/x.md", 3), ("**/a.rs", 3), ("src/b.rs", 0)] {
        world.tagout("b", &["reserve"]).args(&many).arg(last).run().exits(exit);
    }
}
