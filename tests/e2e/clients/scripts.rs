//! Scripts and filters that rewrite a file beside others' lines.

use super::seat::{Seat, authors, world};

const FILES: &[(&str, &str)] = &[("src/a.txt", "one\ntwo\nthree\n")];

#[test]
fn a_filter_passes_beside_anothers_line_and_takes_only_its_own() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    bob.edit("src/a.txt", "three", "three\nby bob").silent();
    let command = "sed s/one/uno/ src/a.txt > t && mv t src/a.txt";
    let work = || {
        world.append("src/a.txt", "by hand");
        alice.execute(command).ok();
    };
    alice.begin(alice.running(command)).finish(work).allowed();
    assert_eq!(authors(&world, "src/a.txt"), "alice - - bob alice?");
    alice.sh("date > t && mv t src/a.txt").denied("bob");
}

#[test]
fn a_script_that_loops_over_a_glob_is_judged_in_each_file() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    let code = "for p in Path('src').glob('*.txt'): p.write_text(p.read_text().replace('two', '2'))";
    alice
        .begin(alice.running(&format!("python3 -c \"{code}\"")))
        .finish(|| world.replace("src/a.txt", "two", "2"))
        .silent();
    assert_eq!(authors(&world, "src/a.txt"), "- alice -");
}

#[test]
fn nobody_is_asked_about_spacing() {
    let world = world(FILES);
    let alice = Seat::named(&world, "claude", "alice");
    alice.begin(alice.running("./tidy")).finish(|| world.replace("src/a.txt", "two\n", "two  \n\n")).silent();
    alice.write("b.txt", "new\n").silent();
    alice.output("tagout commit -m new").ok().never_says("a.txt");
    alice.sh("git checkout src/a.txt").silent();
    world.human(&["status"]).ok().never_says("restore");
}

#[test]
fn an_agent_that_deletes_its_own_lines_by_script_raises_no_alarm_and_no_bystander_is_asked() {
    let world = world(FILES);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    alice.edit("src/a.txt", "two", "two\nher own draft\nand some more").silent();
    let beside = bob.begin(bob.running("./check.sh"));
    let command = "python3 -c \"l = open('src/a.txt').readlines(); del l[2:4]; open('src/a.txt', 'w').writelines(l)\"";
    let told = alice.begin(alice.running(command)).finish(|| world.write("src/a.txt", FILES[0].1)).allowed().context;
    assert!(!told.contains("restore"), "{told}");
    beside.finish(|| {}).silent();
    world.human(&["status"]).ok().never_says("restore");
}
