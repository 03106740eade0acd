//! Committing a path that another agent holds.

use crate::support::{World, work::one_file};

fn held() -> World {
    let world = World::guarded(&[("a.rs", "one\n"), ("b.rs", "two\n")]);
    world.run("alice", &["reserve", "a.rs", "--reason", "split it"]).ok();
    world
}

#[test]
fn every_way_of_committing_it_is_blocked() {
    let world = held();
    let head = world.git(&["rev-parse", "HEAD"]);
    for script in [
        "echo x >> a.rs; git add a.rs; git commit -m x",
        "echo x >> a.rs; git commit -am x",
        "echo x >> a.rs; git commit -m x a.rs",
        "echo x >> a.rs; git commit -a --amend -m x",
        "echo x >> a.rs; git commit -a --no-verify -m x",
        "git rm -q a.rs; git commit -m x",
        "git mv a.rs c.rs; git commit -m x",
        "git mv -f b.rs a.rs; git commit -m x",
        "chmod +x a.rs; git commit -am x",
        "echo x >> a.rs; mkdir -p sub; cd sub; git commit -am x",
    ] {
        let said =
            world.sh("bob", script).exits(1).says("blocked").says("a.rs: alice holds").says("split it").says(" left)");
        said.says("tagout negotiate a.rs").never_says("MCP");
        assert_eq!(world.git(&["rev-parse", "HEAD"]), head, "{script}");
        world.git(&["reset", "-q", "--hard"]);
    }
    world.sh("bob", "echo x >> b.rs; echo x >> a.rs; git commit -m x b.rs").ok();
}

#[test]
fn odd_names_and_reasons_are_blocked_too() {
    let world = World::guarded(&[("é.rs", "1\n"), ("app/[id]/p.tsx", "1\n"), ("a b\n.txt", "1\n")]);
    for path in ["é.rs", "app/[id]/p.tsx", "a b\n.txt"] {
        world.run("alice", &["reserve", path, "--reason", "a | b\nc\x1b[2J"]).ok();
        world.write(path, "2\n");
        world.sh("bob", "git commit -am x").exits(1).says(r"a | b\nc").never_says("\x1b");
        world.git(&["reset", "-q", "--hard"]);
    }
}

#[test]
fn a_linked_worktree_and_a_committer_with_no_identity_are_blocked() {
    let world = held();
    world.git(&["worktree", "add", "-q", "../other"]);
    world.sh("bob", "cd ../other; echo x >> a.rs; git commit -am x").exits(1).says("alice holds");
    world.sh("human", "echo x >> a.rs; git commit -am x").exits(1).says("alice holds").says("--no-verify");
    world.sh("human", "git commit --no-verify -am x").ok();
}

#[test]
fn the_holder_commits_and_is_done_with_single_files_left_clean() {
    let world = held();
    world.run("alice", &["reserve", "b.rs", "src/**"]).ok();
    world
        .sh("alice", "mkdir src; echo x | tee -a a.rs b.rs src/c.rs; git add -A; echo more >> b.rs; git commit -m x")
        .ok();
    assert_eq!(world.held_by("alice"), ["b.rs", "src/**"]);
    world.run("alice", &["whoami"]).says("no longer hold a.rs");
    assert_eq!(world.blame("a.rs"), "-a");
}

#[test]
fn shared_expired_and_exempt_reservations_block_nothing() {
    let world =
        World::guarded(&[("a", "1\n"), ("b", "1\n"), ("c.lock", "1\n"), (".tagout.toml", "exempt = ['*.lock']\n")]);
    world.run("alice", &["reserve", "a", "--shared"]).ok();
    world.run("alice", &["reserve", "b", "--ttl", "1m"]).ok();
    world.run("alice", &["reserve", "c.lock"]).ok();
    world.advance(61);
    world
        .sh(
            "bob",
            "tagout record --before a b c.lock; echo 2 | tee -a a b c.lock; tagout record a b c.lock; git commit -am x",
        )
        .ok();
}

#[test]
fn the_mode_setting_warns_or_turns_it_off() {
    let world = held();
    world
        .sh("bob", "echo x >> a.rs; TAGOUT_MODE=warn git commit -am x")
        .ok()
        .says("would be blocked")
        .says("alice holds");
    world.sh("bob", "echo y >> a.rs; TAGOUT_MODE=off git commit -am y").ok().never_says("tagout");
}

#[test]
fn every_kind_of_repository_is_guarded_and_reverted() {
    guard_and_revert(&["--object-format=sha256"], "git add -A; git commit -qm base");
    guard_and_revert(&[], "git config core.splitIndex true; git add -A; git commit -qm base");
    guard_and_revert(
        &[],
        "git add -A; git commit -qm base; git sparse-checkout init --cone --sparse-index; git sparse-checkout set src",
    );
    guard_and_revert(&[], "git add -A");
}

#[test]
fn a_reftable_repository_is_guarded_and_reverted_since_git_2_45() {
    guard_and_revert(&["--ref-format=reftable"], "git add -A; git commit -qm base");
}

fn guard_and_revert(options: &[&str], prepare: &str) {
    let world = World::bare_start(options);
    world.write("src/a.rs", "base\n");
    world.write("far/b.rs", "base\n");
    world.sh("human", prepare).ok();
    world.human(&["init"]).ok();
    world.run("alice", &["reserve", "src/**"]).ok();
    world.write("src/a.rs", "base\nalice\n");
    assert_eq!(world.blame("src/a.rs"), "-a", "{options:?} {prepare}");
    for flag in ["", "--no-verify"] {
        world.sh("bob", &format!("git commit {flag} -am x")).exits(1).says("alice holds");
    }
    // Bob has no hooks and tried to commit the line, so it may be his.
    world.run("alice", &["commit", "-m", "mine", "--with", "human", "--include-uncertain"]).ok();
    assert_eq!(world.git(&["ls-tree", "-r", "--name-only", "HEAD"]), "far/b.rs\nsrc/a.rs\n");
    assert_eq!(world.git(&["status", "--porcelain"]), "", "{options:?} {prepare}");
    world.run("alice", &["revert", "alice"]).ok();
    assert_eq!(world.read("src/a.rs"), "base\n");
}

#[test]
fn a_damaged_store_refuses_and_the_human_can_still_get_through() {
    let world = World::with_files(&[("f", "1\n")]).on_sqlite();
    world.human(&["init"]).ok();
    world.run("alice", &["reserve", "f"]).ok();
    world.write(".git/tagout/coordination.db", "");
    world.write("f", "2\n");
    world.sh("bob", "git commit -am x").exits(1).says("damaged").says("doctor --repair");
    world.sh("bob", "git commit --no-verify -am x").exits(1).says("damaged");
    world.sh("human", "git commit -am x").exits(1).says("--no-verify");
    world.sh("human", "git commit --no-verify -am x").ok();
}

#[test]
fn looking_never_takes_the_index_lock() {
    let world = one_file("1");
    world.edit("alice", "f", "1|2");
    let done = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(1);
            while !done.load(std::sync::atomic::Ordering::Relaxed) {
                let _killed_when_dropped = crate::support::Run::start(&mut world.tagout("alice", &["status"]));
                std::thread::sleep(std::time::Duration::from_millis(random.u64(0..60)));
            }
        });
        let adds = world.sh("human", "i=0; while [ $i -lt 200 ]; do echo $i > g; git add g; i=$((i + 1)); done");
        done.store(true, std::sync::atomic::Ordering::Relaxed);
        adds.ok();
    });
    assert!(!world.exists(".git/index.lock"));
    assert_eq!(world.blame("f"), "-a");
}

#[test]
fn the_first_hooks_pass_serves_only_the_same_commit_of_the_same_agent() {
    for (meanwhile, second, code) in
        [("true", "alice", 0), ("true", "bob", 1), ("echo x >> b.rs; git add b.rs", "alice", 1)]
    {
        let world = held();
        world.run("bob", &["reserve", "b.rs"]).ok();
        world.sh("alice", "echo x >> a.rs; git add a.rs").ok();
        let script = format!(
            "tagout hook pre-commit || exit 9; {meanwhile}; TAGOUT_AGENT={second} tagout hook prepare-commit-msg"
        );
        world.sh("alice", &script).exits(code);
    }
}
