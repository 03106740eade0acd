//! Landing branches one at a time.

use serde_json::json;

use super::{LINES, committed, seat, world};
use crate::{
    clients::seat::{Seat, authors},
    support::{Run, World, at_once},
};

fn subjects(world: &World) -> String {
    world.git(&["log", "--format=%s", "main"]).trim().replace('\n', " ")
}

#[test]
fn landing_keeps_credit_and_all_that_is_uncommitted_in_the_target() {
    let world = world();
    let (alice, bob) = (committed(&world, "alice", "1"), committed(&world, "bob", "4"));
    bob.sh("git mv u.py v.py; echo '# by bob' >> v.py; git commit -qam moved").allowed();
    for seat in [&alice, &bob] {
        seat.end();
    }
    world.edit_bytes("carl", "a.txt", LINES.replace("7\n", "7 by carl\n").as_bytes());
    world.append("a.txt", "by hand");
    world.sh("human", "echo '# staged' >> c.py; git add c.py").ok();
    world
        .human(&["land", "alice", "by-bob", "--check", "grep -q alice a.txt", "--remove"])
        .ok()
        .says("rebasing onto main")
        .says("Removed");
    assert!(subjects(&world).starts_with("moved bob alice"));
    assert_eq!([authors(&world, "a.txt"), authors(&world, "v.py")], ["alice - - bob - - carl - - -", "- - bob"]);
    assert_eq!(world.git(&["status", "--porcelain"]), " M a.txt\nM  c.py\n");
    assert!(world.git(&["diff", "--numstat"]).starts_with("2\t1\t") && !world.exists("../bob"));
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main\n");
    world.human(&["restore", "--list"]).ok().says("nothing to restore");
    world.human(&["revert", "bob"]).ok();
    assert_eq!(world.text("a.txt"), "1 by alice|2|3|4|5|6|7 by carl|8|9|by hand");
}

#[test]
fn a_conflict_or_a_failed_check_lands_nothing_and_goes_to_the_agent() {
    let world = world();
    let (alice, bob) = (committed(&world, "alice", "4"), committed(&world, "bob", "4"));
    world.human(&["land", "alice", "--check", "seq 100; echo 3 tests failed; false"]).refused();
    alice.prompt("Go on").tells("3 tests failed");
    alice.stop();
    world.write("a.txt", LINES.replace('4', "by hand"));
    world.human(&["land", "alice"]).refused().says("uncommitted work");
    assert_eq!(world.read("a.txt"), LINES.replace('4', "by hand"));
    world.write("a.txt", LINES);
    world.human(&["land", "alice", "bob"]).refused().says("Landed 1 commit of by-alice").says("by-bob did not land");
    assert_eq!(world.git(&["-C", "../bob", "status", "--porcelain", "--branch"]), "## by-bob\n");
    bob.prompt("Go on").tells("conflicts with main in a.txt");
}

#[test]
fn what_cannot_land_is_refused_and_nothing_changes() {
    let world = world();
    let _alice = committed(&world, "alice", "1");
    for (setup, arguments, why, undo) in [
        ("true", "unknown", "is no branch", "true"),
        ("true", "alice --into unknown", "no branch", "true"),
        ("true", "", "the target itself", "true"),
        ("git branch bare", "bare", "git worktree add DIR bare", "true"),
        ("git switch -q --detach", "alice", "--into", "git switch -q main"),
        ("git -C ../alice switch -q --detach", "alice", "HEAD is detached", "git -C ../alice switch -q by-alice"),
        ("touch ../alice/new", "alice", "uncommitted changes in new", "rm ../alice/new"),
        (
            "git -C ../alice rebase -q main --exec false 2>/dev/null || true",
            "by-alice",
            "rebase is under way",
            "git -C ../alice rebase --abort",
        ),
        (
            "cd ../alice; git checkout -q --orphan other; git commit -qm other",
            "other",
            "no commit in common",
            "git -C ../alice switch -q by-alice",
        ),
        (
            "cd ../alice; tagout --agent carl reserve u.py",
            "alice",
            "carl is in the middle of a turn",
            "tagout --agent carl leave",
        ),
    ] {
        world.sh("human", setup).ok();
        let state = || world.git(&["for-each-ref"]) + &world.read("a.txt");
        let before = state();
        world.sh("human", &format!("! tagout land {arguments}")).ok().says(why);
        assert_eq!(state(), before, "{why}");
        world.sh("human", undo).ok();
    }
    world.human(&["land", "alice", "--remove"]).ok().says("in use by alice");
}

#[test]
fn an_agent_lands_its_own_branch_and_the_check_comes_from_no_cloned_file_since_git_2_38() {
    let world = world();
    let alice = seat(&world, "alice");
    for name in ["one", "two"] {
        alice.sh(&format!("echo {name} > {name}.txt; tagout commit -m {name}")).allowed();
    }
    world.human(&["land", "alice"]).refused().says("alice is in the middle of a turn");
    let mut server = alice.server();
    assert_eq!(
        alice.tool(&mut server, "land_branch", json!({ "dry_run": true }))["landings"][0]["status"],
        "would_land"
    );
    world.git(&["config", "tagout.landCheck", "false"]);
    assert!(server.error("land_branch", json!({})).to_string().contains("tagout land"));
    alice.output("tagout land").refused();
    world.git(&["config", "--unset", "tagout.landCheck"]);
    alice.sh("echo 'land_check = \"false\"' > .tagout.toml; tagout commit -m three").allowed();
    assert_eq!(alice.tool(&mut server, "land_branch", json!({ "squash": true }))["landings"][0]["status"], "landed");
    assert_eq!(
        world.git(&["log", "-1", "--format=%B"]).trim(),
        "one\n\ntwo\n\nthree\n\nAgent: alice\nAssisted-by: claude"
    );
    assert_eq!(
        [authors(&world, "two.txt"), world.git(&["rev-parse", "by-alice"])],
        ["alice".to_owned(), world.git(&["rev-parse", "main"])]
    );
}

#[test]
fn eight_agents_land_at_once_and_the_target_always_passes_the_check() {
    let world = world();
    // Two of them change the same line, and two add files that pass the check only apart.
    for (index, work) in [
        "echo x > a.txt",
        "echo y > a.txt",
        "touch left",
        "touch right",
        "touch f4",
        "touch f5",
        "touch f6",
        "touch f7",
    ]
    .iter()
    .enumerate()
    {
        world
            .sh(
                "human",
                &format!(
                    "git worktree add -q ../w{index}; cd ../w{index}; {work}; git add -A; git commit -qm w{index}"
                ),
            )
            .ok();
    }
    let check = "[ ! -e left ] || [ ! -e right ]";
    let mut statuses = at_once(8, |index| {
        let reply = world
            .run(&format!("w{index}"), &["-C", &format!("../w{index}"), "--json", "land", "--check", check])
            .json();
        reply["landings"][0]["status"].as_str().unwrap().to_owned()
    });
    statuses.sort();
    assert_eq!(statuses.join(" "), format!("check_failed conflict{}", " landed".repeat(6)));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    world
        .sh(
            "human",
            &format!("for commit in $(git rev-list main); do git checkout -q $commit; {check} || exit 1; done"),
        )
        .ok();
    assert_eq!(world.git(&["rev-list", "--count", "main"]), "7\n");
}

#[test]
fn after_a_kill_at_any_step_the_next_call_leaves_the_old_state_or_the_new() {
    let steps = [
        "land-rebased",
        "land-checked",
        "land-noted",
        "land-moved",
        "rewrite-drafted",
        "rewrite-replaced-0",
        "land-written",
        "land-followed",
    ];
    for (index, step) in steps.into_iter().enumerate() {
        let world = world();
        // At the first step the rebase has stopped half way.
        let _alice = committed(&world, "alice", if index == 0 { "9" } else { "1" });
        world.sh("human", "perl -pi -e s/9/nine/ a.txt; git commit -qam nine; perl -pi -e s/5/five/ a.txt").ok();
        let killed = world
            .tagout("human", &["land", "alice", "--check", "true"])
            .env("TAGOUT_TEST_CRASH", step)
            .output()
            .unwrap();
        assert!(!matches!(killed.status.code(), Some(0 | 3)), "{step}");
        world.human(&["status"]).ok();
        let first = if index >= 3 { "1 by alice" } else { "1" };
        assert_eq!(world.text("a.txt"), format!("{first}|2|3|4|five|6|7|8|nine"), "{step}");
        assert_eq!(world.committed("HEAD", "a.txt"), format!("{first}|2|3|4|5|6|7|8|nine"), "{step}");
        assert_eq!(world.git(&["status", "--porcelain"]), " M a.txt\n", "{step}");
        assert_eq!(world.git(&["-C", "../alice", "status", "--porcelain", "--branch"]), "## by-alice\n", "{step}");
        world.git(&["commit", "-qam", "five"]);
    }
}

#[test]
fn a_killed_landing_is_not_taken_up_while_another_call_is_finishing_its_files() {
    let world = world();
    let alice = committed(&world, "alice", "1");
    alice.sh("echo '# by alice' >> c.py; git commit -qam more").allowed();
    world.tagout("human", &["land", "alice"]).env("TAGOUT_TEST_CRASH", "rewrite-replaced-0").run().exits(99);
    // The lock on the marker is all that shows of such a call.
    let marker = std::fs::File::open(world.repo.join(".git/tagout/rewriting")).unwrap();
    marker.lock().unwrap();
    world.human(&["whoami"]).ok().never_says("undone");
    drop(marker);
    world.human(&["whoami"]).ok().never_says("undone");
    assert!(subjects(&world).starts_with("more alice") && world.read("c.py").ends_with("# by alice\n"));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn what_a_merge_commit_changes_lands_and_so_does_a_net_change() {
    let world = world();
    let (_alice, _bob) = (committed(&world, "alice", "1"), committed(&world, "bob", "4"));
    world.sh("human", "perl -pi -e s/4/four/ a.txt; git commit -qam four").ok();
    world.sh("human", "cd ../alice; git merge -q --no-commit main; touch fix; git add fix; git commit -qm merge").ok();
    world.sh("human", "cd ../bob; git checkout -q HEAD~ a.txt; touch b; git add b; git commit -qm back; cd -; touch c; git add c; git commit -qm c").ok();
    world.human(&["land", "alice", "bob"]).refused().says("by-bob did not land");
    world.human(&["land", "bob", "--squash"]).ok();
    assert_eq!(world.git(&["ls-files"]).replace('\n', " "), "a.txt b c c.py fix u.py ");
}

#[test]
fn what_git_does_not_list_is_neither_overwritten_nor_removed() {
    let world = world();
    committed(&world, "alice", "1").end();
    let hide =
        "printf '.env\\ninner\\n' >> .git/info/exclude; echo own > ../alice/.env; git worktree add -q ../alice/inner";
    world.sh("human", &format!("{hide}; echo shared > .env; git add -f .env; git commit -qm env")).ok();
    world.human(&["land", "alice"]).refused().says("now tracks .env");
    world.sh("human", "git rm -q .env; git commit -qm gone; tagout land alice --remove").ok().says("is inside it");
    world
        .sh(
            "human",
            "git worktree remove ../alice/inner; cd ../alice; git update-index --skip-worktree u.py; echo mine >> u.py",
        )
        .ok();
    world.human(&["land", "by-alice", "--remove"]).ok().says("Removed").says(".env, u.py");
    world
        .sh(
            "human",
            "tagout restore $(tagout restore --list | cut -d' ' -f1) --into ../kept; cat ../kept/.env ../kept/u.py",
        )
        .ok()
        .says("own")
        .says("mine");
}

#[test]
fn staged_lines_new_attributes_and_another_branchs_rename_are_all_followed() {
    let world = world();
    let _alice = committed(&world, "alice", "1");
    let bob = seat(&world, "bob");
    bob.edit("u.py", "str(v)\n", "str(v)\n# by bob\n").allowed();
    bob.sh("echo '*.r filter=rot' > .gitattributes; echo hello > x.r").allowed();
    world.sh("human", "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'").ok();
    bob.sh("git add -A; git commit -qm bob").allowed();
    bob.stop();
    world.sh("human", "git mv u.py v.py; git commit -qm moved; echo staged >> a.txt; git add a.txt").ok();
    world.human(&["land", "alice", "bob"]).ok();
    assert_eq!(
        [authors(&world, "v.py"), world.read("x.r"), world.git(&["status", "--porcelain"])],
        ["- - bob", "hello\n", "M  a.txt\n"]
    );
    assert!(world.git(&["diff", "--cached", "--numstat"]).starts_with("1\t0\t"));
}

#[test]
fn what_the_person_does_during_or_after_a_landing_stands() {
    let world = world();
    let (_alice, _bob) = (committed(&world, "alice", "1"), committed(&world, "bob", "9"));
    world
        .human(&["land", "alice", "--check", "git -C ../repo switch -qc other"])
        .refused()
        .says("switched to another branch");
    world.sh("human", "git switch -q main; perl -pi -e s/9/nine/ a.txt; git commit -qam nine").ok();
    let kill = |name: &str, step: &str| {
        world.tagout("human", &["land", name]).env("TAGOUT_TEST_CRASH", step).output().unwrap()
    };
    kill("bob", "land-rebased");
    world.sh("human", "sleep 0.1; echo resolved > ../bob/a.txt; tagout status").ok();
    assert_eq!(world.read("../bob/a.txt"), "resolved\n");
    kill("alice", "land-written");
    world.replace("a.txt", "2\n", "two\n");
    world.human(&["status"]).ok();
    assert!(subjects(&world).starts_with("alice") && world.git(&["diff", "--numstat"]).starts_with("1\t1\t"));
}

#[test]
fn a_file_that_is_saved_while_the_checkout_follows_keeps_that_and_gets_the_change() {
    let world = world();
    let alice = committed(&world, "alice", "1");
    alice.sh("echo '# by alice' >> c.py; git commit -qam more").allowed();
    let save = "rewrite-replaced-0 grep -q typed c.py || perl -pi -e 'print qq(# typed\\n) if $. == 1' c.py";
    world.tagout("human", &["land", "alice"]).env("TAGOUT_TEST_MEANWHILE", save).run().ok();
    assert!(subjects(&world).starts_with("more alice"));
    assert!(world.read("c.py").starts_with("# typed\n") && world.read("c.py").ends_with("# by alice\n"));
    assert_eq!(world.git(&["diff", "HEAD", "--numstat"]), "1\t0\tc.py\n");
}

#[test]
fn a_rename_that_lands_keeps_the_credit_of_what_the_target_gained_meanwhile_since_git_2_38() {
    let world = world();
    let (alice, bob) = (seat(&world, "alice"), Seat::named(&world, "claude", "bob"));
    alice.output("git mv a.txt b.txt && tagout commit -m rename").ok();
    alice.end();
    bob.edit("a.txt", "5\n", "5\nby bob\n").allowed();
    world.human(&["land", "alice", "--dry-run"]).refused().says("uncommitted work");
    bob.output("tagout commit -m line").ok();
    bob.end();
    world.human(&["land", "alice"]).ok();
    world.human(&["revert", "bob"]).ok();
    assert_eq!(world.read("b.txt"), super::LINES);
}
