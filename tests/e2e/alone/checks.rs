//! `commit --check` and `revert --check`.

use serde_json::json;

use super::{LINES, both_at_work, pair, tried};
use crate::{
    clients::seat::world,
    support::{Run, at_once, eventually},
};

const COUNT: &str = "echo >>\"$HOME/runs\"";

#[test]
fn a_commit_is_judged_alone_and_told_whether_it_needs_the_others() {
    let world = both_at_work(&[]);
    let commit = |check: &str| world.run("bob", &["commit", "-m", "his", "--check", check]);
    commit("echo looked; grep -q alice a.txt")
        .refused()
        .says("| looked")
        .says("passes with the uncommitted lines of alice");
    commit("false").refused().says("fails with them too");
    commit("no-such-program").refused().says("could not start it");
    commit("echo fixed >a.txt").refused().says("only after it has changed a.txt");
    assert_eq!(world.git(&["log", "--format=%s"]), "base\n");
    commit("! grep alice a.txt").ok();
}

#[test]
fn the_setting_checks_the_tools_commit_too_and_no_cloned_file_sets_it() {
    let world = both_at_work(&[(".tagout.toml", "commit_check = 'false'\n")]);
    world.run("alice", &["commit", "-m", "hers"]).ok().says("must not choose a command");
    world.git(&["config", "tagout.commitCheck", "echo says no; false"]);
    let error = world.mcp("bob").error("commit_my_changes", json!({ "message": "his" }));
    assert!(error["message"].as_str().unwrap().contains("says no"), "{error}");
    world.run("bob", &["try"]).exits(1).says("says no");
    world.run("bob", &["commit", "-m", "his", "--check", ""]).ok();
}

#[test]
fn commits_take_turns_and_leave_git_its_index_meanwhile() {
    let world = both_at_work(&[]);
    let check = "touch \"$HOME/in\"; until [ -e \"$HOME/go\" ]; do sleep 0.05; done; [ $(grep -c by a.txt) = 1 ]";
    let codes = at_once(3, |index| match ["alice", "bob"].get(index) {
        Some(agent) => world.run(agent, &["commit", "-m", "mine", "--check", check]).code,
        None => {
            eventually("a check runs", || world.exists("../home/in"));
            world.sh("human", "git add b.txt; touch ../home/go").code
        }
    });
    assert_eq!((codes.iter().sum::<i32>(), world.committed("HEAD", "a.txt").matches("by").count()), (3, 1));
}

#[test]
fn a_commit_that_lands_during_the_check_has_it_run_again() {
    let world = both_at_work(&[]);
    let land = "[ -e b.txt ] || exit 1; cd \"$HOME/../repo\"; git rm -q b.txt; TAGOUT_AGENT=human git commit -qm gone";
    world.write("../land.sh", land);
    world.run("bob", &["commit", "-m", "his", "--check", "sh \"$HOME/../land.sh\""]).refused();
    assert_eq!(world.git(&["log", "--format=%s"]), "gone\nbase\n");
}

#[test]
fn a_pass_of_the_same_tree_counts() {
    let world = both_at_work(&[]);
    world.git(&["config", "tagout.commitCheck", COUNT]);
    world.run("bob", &["try"]).ok();
    world.run("bob", &["commit", "-m", "his"]).ok();
    assert_eq!(world.read("../home/runs").len(), 1);
    world.run("alice", &["try"]).ok();
    pair(&world)[0].edit("b.txt", "alpha", "more").allowed();
    world.run("alice", &["commit", "-m", "hers"]).ok();
    assert_eq!(world.read("../home/runs").len(), 3);
}

#[test]
fn an_agent_that_is_alone_pays_for_no_copy_unless_the_checkout_changes() {
    let world = world(&[("a.txt", LINES), ("b.txt", LINES)]);
    world.edit("alice", "a.txt", "one");
    world.run("alice", &["commit", "-m", "one", "--check", "test -e .git/tagout"]).ok();
    assert!(!world.exists("../home/.cache"));
    world.edit("alice", "a.txt", "two");
    world.write("../meanwhile.sh", "echo typed >\"$HOME/../repo/b.txt\"; grep typed b.txt");
    world.run("alice", &["commit", "-m", "two", "--check", "sh \"$HOME/../meanwhile.sh\""]).refused();
}

#[test]
fn a_reverts_check_sees_the_result_before_anything_is_written() {
    let world = both_at_work(&[]);
    pair(&world).iter().for_each(|seat| seat.end());
    let check = "! grep alice a.txt && grep bob a.txt && grep alice \"$HOME/../repo/a.txt\"";
    world.human(&["revert", "alice", "--dry-run", "--check", check]).ok().says("The check passes. Would revert");
    world.human(&["revert", "alice", "--check", "false"]).refused().says("Nothing was changed");
    world.human(&["restore", "--list"]).says("nothing to restore");
    world.human(&["revert", "alice", "--check", check]).ok().says("Reverted alice");
}

#[test]
#[ignore = "needs user namespaces"]
fn it_works_where_only_the_workspace_and_the_temporary_folder_can_be_written() {
    let world = both_at_work(&[]);
    let script = "for it in .git ../home; do mount --bind $it $it; mount -o remount,bind,ro $it; done; \
        tagout --agent bob try -- sh -c 'grep by a.txt; pwd'; tagout bisect -- sh -c '! grep alice a.txt'";
    world.write("../tmp/keep", "");
    let output = world.command("unshare").args(["-rm", "sh", "-ec", script]).env("TMPDIR", world.top.join("tmp")).run();
    output.ok().says("by bob\n").never_says("by alice").says("/tmp/tagout-0/copies/").says("revert alice");
    assert_eq!(tried(&world, "bob", "grep by a.txt"), "by bob\n");
}
