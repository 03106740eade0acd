//! Names that differ only in letter case or in the form of an accent, where the disk takes them for one.

use super::{LINES, in_worktree, pair};
use crate::{
    clients::seat::{authors, world},
    support::World,
};

fn caseless(path: &str) -> World {
    let world = world(&[(path, LINES), ("other.txt", LINES), (".gitignore", "trees/\n")]);
    assert!(world.exists("OTHER.txt"), "TAGOUT_TEST_FOLDER has to ignore letter case");
    world.git(&["config", "core.precomposeUnicode", "true"]);
    world
}

/// As the disk spells them.
fn files(world: &World) -> String {
    let listing = "find . -name .git -prune -o -name trees -prune -o -type f -name '*.tsx' -print";
    world.sh("human", listing).ok().stdout.replace("./", "").trim().to_owned()
}

const RENAMES: [(&str, &str, &str); 2] = [
    ("button.tsx", "Button.tsx", "git mv button.tsx Button.tsx"),
    ("ui/a.tsx", "UI/a.tsx", "git mv ui via && git mv via UI"),
];

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn landing_a_change_of_case_keeps_the_file_and_its_uncommitted_work() {
    for (old, new, rename) in RENAMES {
        let world = caseless(old);
        let one = in_worktree(&world, "one");
        let two = in_worktree(&world, "two");
        one.output(&format!("{rename} && git commit -qm rename")).ok();
        two.edit("other.txt", "alpha", "by two").allowed();
        two.output("tagout commit -m two").ok();
        [one, two].iter().for_each(|seat| seat.stop());
        world.human(&["land", "one", "two"]).ok();
        assert_eq!((files(&world).as_str(), world.read(new).as_str()), (new, LINES));
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn a_change_of_case_keeps_credit_and_is_reverted_and_restored() {
    for (old, new, rename) in RENAMES {
        let world = caseless(old);
        let [alice, bob] = pair(&world);
        alice.edit(old, "alpha", "by alice").allowed();
        alice.output("tagout commit -m alice").ok();
        bob.sh(rename).allowed();
        bob.output("tagout commit -m rename").ok();
        assert_eq!(world.git(&["ls-tree", "-r", "--name-only", "HEAD"]).matches(".tsx").count(), 1);
        assert_eq!(authors(&world, new), "alice - - - -");
        bob.end();
        world.human(&["revert", "bob"]).ok();
        assert_eq!((files(&world).as_str(), authors(&world, old).as_str()), (old, "alice - - - -"));
        world.human(&["commit", "--dry-run"]).ok().says(&format!("create {old}"));
        world.human(&["restore"]).ok();
        assert_eq!((files(&world).as_str(), authors(&world, new).as_str()), (new, "alice - - - -"));
        assert!(!alice.news().contains("restore undo"));
    }
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn a_change_of_case_that_git_did_not_notice_is_committed_with_the_next_edit() {
    let world = caseless("button.tsx");
    let [alice, _] = pair(&world);
    alice.sh("mv button.tsx via; mv via Button.tsx").allowed();
    alice.edit("Button.tsx", "alpha", "by alice").allowed();
    alice.output("tagout commit -m rename").ok();
    assert_eq!(world.git(&["ls-files", "*.tsx"]) + &world.git(&["status", "--porcelain"]), "Button.tsx\n");
    assert_eq!(authors(&world, "Button.tsx"), "alice - - - -");
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn a_file_does_not_come_back_over_another_of_a_like_name() {
    for (old, like) in [("readme.tsx", "README.tsx"), ("caf\u{e9}.tsx", "CAFE\u{301}.tsx")] {
        let world = caseless(old);
        let [alice, _] = pair(&world);
        alice.sh(&format!("git rm -q {old} && git commit -qm gone")).allowed();
        alice.end();
        world.write(like, "another file\n");
        world.human(&["revert", "alice"]).refused();
        assert_eq!((files(&world).as_str(), world.read(like).as_str()), (like, "another file\n"));
    }
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn an_accent_in_either_form_names_one_file() {
    let world = caseless("cafe\u{301}.tsx");
    let [alice, bob] = pair(&world);
    world.sh("human", "git rm -q --cached caf*; git commit -qm out; git add -A; git commit -qm in").ok();
    alice.edit("cafe\u{301}.tsx", "alpha", "by alice").allowed();
    bob.edit("caf\u{e9}.tsx", "echo", "by bob").allowed();
    assert_eq!(authors(&world, "caf\u{e9}.tsx"), "alice - - - bob");
    alice.output("tagout revert alice").ok();
    assert_eq!(world.read("cafe\u{301}.tsx"), LINES.replace("echo", "by bob"));
}
