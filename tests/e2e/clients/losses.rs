//! Uncommitted lines that vanish are saved and told, and no alarm is false.

use super::seat::{CLIENTS, Seat, authors, script, world};
use crate::support::World;

const FILES: &[(&str, &str)] =
    &[("a.txt", "alpha\nbravo\ncharlie\n"), ("b.txt", "delta\n"), (".gitignore", "trees/\n")];

fn pair(world: &World) -> [Seat<'_>; 2] {
    ["alice", "bob"].map(|name| Seat::named(world, "claude", name))
}

#[track_caller]
fn assert_nothing_saved(world: &World) {
    world.human(&["restore", "--list"]).ok().says("nothing to restore").never_says("tagout:");
}

#[test]
fn an_edit_tool_that_removes_anothers_lines_saves_them_and_sends_one_notice() {
    for client in CLIENTS {
        let world = world(FILES);
        let [alice, bob] = ["alice", "bob"].map(|name| Seat::named(&world, client, name));
        alice.edit("a.txt", "alpha", "alpha\nprecious").allowed();
        bob.read("a.txt");
        bob.edit("a.txt", "alpha\nprecious", "alpha").denied("alice");
        bob.edit("a.txt", "alpha\nprecious", "alpha").allowed();
        bob.edit("a.txt", "charlie", "charlie\nlater").allowed();
        let news = alice.news();
        assert!(
            news.contains("bob removed your") && news.matches("tagout restore undo-1").count() == 1,
            "{client}: {news}"
        );
        alice.sh("tagout restore undo-1").allowed();
        assert_eq!(authors(&world, "a.txt"), "- alice - - bob", "{client}");
    }
}

#[test]
fn the_person_hears_of_hand_edits_that_an_agent_removed() {
    let edit = |bob: &Seat| bob.edit("a.txt", "by hand\n", "").allowed();
    let by_script = |bob: &Seat| bob.sh(&script("a.txt", "by hand\n", "")).tells("undo-1");
    let unseen = |bob: &Seat| {
        bob.begin(bob.running("./generate")).finish(|| bob.world.write("a.txt", FILES[0].1)).tells("undo-1")
    };
    for remove in [edit, by_script, unseen] {
        let world = world(FILES);
        world.append("a.txt", "by hand");
        remove(&Seat::named(&world, "claude", "bob"));
        world.human(&["inbox"]).ok().says("a.txt").says("bob").says("tagout restore undo-1");
        world.human(&["restore", "undo-1"]).ok();
        assert_eq!(
            (world.text("a.txt").as_str(), world.blame("a.txt").as_str()),
            ("alpha|bravo|charlie|by hand", "----")
        );
    }
}

#[test]
fn what_the_person_throws_away_is_offered_to_the_person() {
    let world = world(FILES);
    let [alice, _] = pair(&world);
    alice.edit("a.txt", "alpha", "alpha\none\ntwo").allowed();
    world.replace("a.txt", "one\n", "");
    let news = alice.news();
    assert!(news.contains("wiped by the user") && !news.contains("restore"), "{news}");
    world.human(&["inbox"]).ok().says("work of alice in a.txt").says("tagout restore undo-1");
    world.human(&["restore", "undo-1"]).ok();
    assert!(alice.news().contains("is back"));
}

#[test]
fn a_visible_overwrite_of_hand_edits_is_denied_once() {
    for command in ["date > a.txt", "rm a.txt", "cp b.txt a.txt", "mv b.txt a.txt", "echo new > a.txt", ": > a.txt"] {
        let world = world(FILES);
        let [alice, _] = pair(&world);
        world.append("a.txt", "by hand");
        alice.sh(command).denied("user");
        alice.sh(command).allowed();
        world.human(&["restore", "undo-1", "--into", "../out"]).ok();
        assert!(world.read("../out/a.txt").contains("by hand"), "{command}");
    }
    let world = world(FILES);
    pair(&world)[0].sh("date > a.txt; date > new.txt").silent();
    pair(&world)[0].sh("date > new.txt; rm b.txt").silent();
}

#[test]
fn files_that_git_is_told_to_skip_are_protected_too() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let world = world(FILES);
        let [alice, _] = pair(&world);
        world.git(&["update-index", flag, "a.txt"]);
        world.append("a.txt", "by hand");
        if flag == "--assume-unchanged" {
            alice.sh("git reset -q --hard").denied("a.txt");
            alice.sh("git reset -q --hard").tells("undo-1");
        } else {
            alice.sh("git reset -q --hard").silent();
            alice.begin(alice.running("./generate")).finish(|| world.write("a.txt", FILES[0].1)).tells("undo-1");
        }
        world.human(&["restore", "undo-1"]).ok();
        assert_eq!(world.text("a.txt"), "alpha|bravo|charlie|by hand", "{flag}");
    }
}

#[test]
fn lines_that_are_still_there_raise_no_alarm() {
    const LINE: &str = "result = compute_everything(first, second)";
    let world = world(FILES);
    let [alice, bob] = pair(&world);
    alice.edit("a.txt", "alpha", &format!("alpha\n{LINE}")).allowed();
    alice.sh("tagout reserve b.txt").allowed();
    bob.sh(&script("b.txt", "delta", "delta\nbeside")).tells("alice has reserved");
    alice.sh("tagout release b.txt").allowed();
    bob.sh(&script("a.txt", "alpha\n", "alpha\nbeside\n")).allowed();
    bob.sh(&script("a.txt", "(first, second)", "(\n    first,\n    second,\n)")).allowed();
    world.write("a.txt", format!("{LINE}\nalpha\nbeside\nbravo\ncharlie\n"));
    assert_nothing_saved(&world);
    world.replace("a.txt", &format!("{LINE}\n"), "");
    world.append("b.txt", LINE);
    assert_nothing_saved(&world);
    let news = alice.news();
    assert!(!news.contains("wiped") && !news.contains("restore"), "{news}");
}

#[test]
fn an_alarm_is_withdrawn_when_the_lines_come_back() {
    for (away, back) in
        [("git stash -q", "git stash pop -q"), ("cp a.txt ../copy; git checkout -q .", "cat ../copy b.txt > a.txt")]
    {
        let world = world(FILES);
        let [alice, _] = pair(&world);
        alice.edit("a.txt", "alpha", "alpha\nprecious").allowed();
        alice.stop();
        world.sh("bob", &format!("{away}; tagout status; {back}")).ok();
        alice.prompt("Go on").silent();
        assert_nothing_saved(&world);
    }
}

#[test]
fn a_folder_with_a_worktree_in_use_cannot_be_removed() {
    for command in ["rm -rf trees", "rm -rf trees/*", "git worktree remove --force trees/side"] {
        let world = world(FILES);
        world.git(&["worktree", "add", "-q", "trees/side"]);
        let [mut alice, bob] = pair(&world);
        alice.cwd = world.repo.join("trees/side");
        alice.write("new.txt", "never added\n").allowed();
        for _ in 0..2 {
            bob.sh(command).denied("alice");
        }
        alice.end();
        bob.sh(command).tells("undo-1");
        bob.sh("tagout restore undo-1").allowed();
        assert_eq!(authors(&world, "new.txt"), "alice", "{command}");
    }
}

#[test]
fn an_agents_own_merge_conflict_is_nobodys_uncommitted_work() {
    for start in ["git merge side", "git rebase side", "git cherry-pick side"] {
        for way_out in ["abort", "theirs", "edit"] {
            let world = world(FILES);
            world.sh("human", "git checkout -qb side; echo side >> a.txt; git commit -qam side; tagout blame a.txt; git checkout -q main").ok();
            world.sh("human", "echo main >> a.txt; git commit -qam main").ok();
            let [alice, _] = pair(&world);
            alice.output(start).exits(1);
            match way_out {
                "abort" => alice.sh(&start.replace("side", "--abort")).silent(),
                "theirs" => alice.sh("git checkout -q --ours a.txt").silent(),
                _ => {
                    alice.read("a.txt");
                    alice.write("a.txt", "alpha\nbravo\ncharlie\nboth\n").allowed();
                }
            }
            assert_nothing_saved(&world);
        }
    }
}

#[test]
fn a_like_function_in_the_place_of_a_lost_one_stays_beside_it_and_is_not_its_authors() {
    let function = |name: &str| {
        format!(
            "def {name}(db):\n    row = db.fetch('{name}')\n    if row is None:\n        raise KeyError(db)\n    return row\n"
        )
    };
    let world = world(&[("m.py", "import db\n")]);
    let [alice, _] = pair(&world);
    alice.edit("m.py", "import db\n", &format!("import db\n{}", function("invoice"))).allowed();
    alice.stop();
    world.write("m.py", format!("import db\n{}", function("product")));
    world.sh("human", "tagout status; tagout restore undo-1").ok();
    assert_eq!(world.read("m.py"), format!("import db\n{}{}", function("invoice"), function("product")));
    world.human(&["revert", "alice"]).ok();
    assert_eq!(world.read("m.py"), format!("import db\n{}", function("product")));
}

#[test]
fn the_same_line_in_another_file_does_not_hide_a_loss() {
    const LINE: &str = "from collections import defaultdict";
    let world = world(FILES);
    let [alice, _] = pair(&world);
    for (path, first) in [("a.txt", "alpha"), ("b.txt", "delta")] {
        alice.edit(path, first, &format!("{first}\n{LINE}")).allowed();
    }
    world.sh("human", "git checkout -q a.txt; tagout restore --list").ok().says("undo-1");
}
