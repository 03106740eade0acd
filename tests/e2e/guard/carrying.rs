//! What a merge, a rebase or a cherry-pick only carries along passes, and no more than that.

use crate::support::World;

/// `side` changed `held` and `both`, `main` changed `both` too, and alice holds all three files.
fn diverged(main_both: &str) -> World {
    let world = World::guarded(&[("held", "1\n"), ("both", "1\n2\n3\n4\n5\n"), ("other", "1\n")]);
    let script = format!(
        "git switch -qc side; echo side >> held; git commit -qam one; printf '1\\n2\\n3\\n4\\nside\\n' > both; git commit -qam two
         git switch -q main; printf '{main_both}' > both; git commit -qam main"
    );
    world.sh("human", &script).ok();
    world.git(&["worktree", "add", "-q", "--detach", "../alice"]);
    world.sh("alice", "cd ../alice; tagout reserve held both other").ok();
    world
}

const CLEAN: &str = "main\\n2\\n3\\n4\\n5\\n";
const CLASHING: &str = "1\\n2\\n3\\n4\\nmain\\n";

#[test]
fn clean_operations_pass() {
    for script in [
        "git merge --no-edit side",
        "git merge --squash side; git commit -m squashed",
        "git cherry-pick side~1 side",
        "git switch -q side; git rebase main",
        "git switch -q side; git rebase --apply main",
        "git switch -q side; GIT_SEQUENCE_EDITOR=\"sed -i.bak 2s/pick/squash/\" git rebase -i main",
    ] {
        let world = diverged(CLEAN);
        world.sh("bob", script).ok().never_says("blocked");
        assert_eq!(
            (world.committed("HEAD", "held"), world.committed("HEAD", "both")),
            ("1|side".into(), "main|2|3|4|side".into()),
            "{script}"
        );
    }
}

#[test]
fn a_conflict_can_be_settled() {
    for (start, finish) in [
        ("git merge side", "git commit --no-edit"),
        ("git cherry-pick side", "git cherry-pick --continue"),
        ("git switch -q side; git rebase main", "git rebase --continue"),
    ] {
        let world = diverged(CLASHING);
        world.sh("bob", start).exits(1);
        world.sh("bob", &format!("echo settled > both; git add both; {finish}")).ok();
        assert_eq!(world.committed("HEAD", "both"), "settled");
    }
}

#[test]
fn a_change_of_ones_own_during_a_merge_is_blocked() {
    for path in ["other", "held"] {
        let world = diverged(CLEAN);
        world
            .sh("bob", &format!("git merge --no-commit side; echo bob >> {path}; git commit -am merged"))
            .exits(1)
            .says(&format!("{path}: alice holds"))
            .never_says("both: ");
    }
}

#[test]
fn git_am_is_guarded() {
    let world = diverged(CLEAN);
    let head = world.git(&["rev-parse", "HEAD"]);
    assert_ne!(world.sh("bob", "git format-patch -1 side~1 --stdout | git am").says("held: alice holds").code, 0);
    assert_eq!(world.git(&["rev-parse", "HEAD"]), head);
}

#[test]
fn lines_written_during_a_merge_are_not_carried_along() {
    for (start, finish) in [
        ("git merge --no-commit side", "git commit -am merged"),
        (
            "git switch -q side; GIT_SEQUENCE_EDITOR='sed -i.bak 2s/pick/edit/' git rebase -i main",
            "git commit -am more",
        ),
    ] {
        let world = diverged(CLEAN);
        world.sh("bob", &format!("{start}; sleep 0.02")).ok();
        world.sh("alice", "tagout record --before both; echo alice >> both; tagout record both").ok();
        world.sh("bob", finish).exits(1).says("lines of alice");
    }
}

#[test]
fn a_rebase_starts_tagout_only_for_commits_that_are_not_just_replayed() {
    let world = diverged(CLEAN);
    world.write_script("../counting", "#!/bin/sh\necho \"$2\" >>../ran; exec tagout \"$@\"\n");
    let start = "export TAGOUT_BIN=$PWD/../counting; git switch -q side";
    world.sh("bob", &format!("{start}; GIT_SEQUENCE_EDITOR='echo break >>' git rebase -i main; sleep 0.02")).ok();
    assert!(!world.exists("../ran"));
    world.sh("alice", "tagout record --before both; echo alice >> both; tagout record both").ok();
    world.sh("bob", "git commit --no-verify -am more").exits(1).says("lines of alice");
}
