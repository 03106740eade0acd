//! Exporting credit, and pruning it.

use serde_json::json;

use crate::support::{World, work::one_file};

const DAY: i64 = 86_400;

#[test]
fn the_export_is_an_agent_trace_record_for_a_revision() {
    let world = one_file("1|2");
    world.edit("alice", "f", "1|a1|a2|2");
    world.edit("team/bob", "f", "bob|1|a1|a2|2");
    for agent in ["team/bob", "alice"] {
        world.run(agent, &["commit", "-m", "x"]).ok();
    }
    world.edit("carol", "f", "carol|bob|1|a1|a2|2");
    let conversation = |agent: &str, start: u32, end: u32| json!({ "url": format!("tagout:agent/{agent}"), "contributor": { "type": "ai" }, "ranges": [{ "start_line": start, "end_line": end }] });
    let record = world.human(&["export", "--format", "agent-trace"]).ok().json();
    assert_eq!(
        record["files"],
        json!([{ "path": "f", "conversations": [conversation("alice", 3, 4), conversation("team%2Fbob", 1, 1)] }])
    );
    assert_eq!(
        (&record["version"], &record["vcs"]),
        (&json!("0.1.0"), &json!({ "type": "git", "revision": world.git(&["rev-parse", "HEAD"]).trim() }))
    );
    assert_eq!(record["id"].as_str().unwrap().split('-').map(str::len).collect::<Vec<_>>(), [8, 4, 4, 4, 12]);
    assert!(record["timestamp"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    let earlier = world.human(&["export", "--format", "agent-trace", "HEAD~1"]).ok().json();
    assert_eq!(earlier["files"][0]["conversations"], json!([conversation("team%2Fbob", 1, 1)]));
}

#[test]
fn gc_drops_old_committed_work_and_the_revert_says_so() {
    let world = one_file("1|2|3");
    world.edit("alice", "f", "old|1|2|3");
    world.run("alice", &["commit", "-m", "x"]).ok();
    world.edit("alice", "f", "old|1|3|uncommitted");
    world.edit("bob", "new", "bob");
    world.advance(40 * DAY);
    assert!(world.json("human", &["gc"])["edits"].as_u64().unwrap() > 0);
    assert_eq!(world.json("human", &["gc"])["edits"], 0);
    assert_eq!((world.blame("f"), world.blame("new")), ("---a".into(), "b".into()));
    world.human(&["revert", "alice"]).ok().says("incomplete: gc has dropped 1 edit of alice");
    assert_eq!(world.text("f"), "old|1|2|3");
}

#[test]
fn gc_keeps_wiped_work_and_another_worktrees_uncommitted_work() {
    let world = one_file("1");
    world.sh("bob", "git worktree add -q ../side; cd ../side; echo bob >> f; tagout record f").ok();
    world.edit("alice", "f", "1|alice");
    world.sh("human", "git reset -q --hard; tagout status").ok();
    world.advance(400 * DAY);
    world.human(&["gc"]).ok();
    world.human(&["restore", "undo-1"]).ok();
    world.human(&["-C", "../side", "revert", "bob"]).ok().never_says("incomplete");
    assert_eq!((world.text("f"), world.text("../side/f")), ("1|alice".into(), "1".into()));
}

#[test]
fn gc_runs_by_itself() {
    let world = one_file("1");
    world.sh("alice", "tagout reserve f; echo alice >> f; git commit -qam x").ok();
    world.advance(20 * DAY);
    world.sh("bob", "tagout reserve g; tagout release g").ok();
    assert_eq!(world.blame("f"), "-a");
    world.advance(20 * DAY);
    world.sh("bob", "tagout reserve g; tagout release g").ok();
    assert_eq!(world.blame("f"), "--");
}

#[test]
fn contents_are_stored_once_and_compressed() {
    let world = World::guarded(&[]);
    let text: String = (0..20_000).map(|line| format!("the same words on line {line}\n")).collect();
    (0..10).for_each(|copy| world.write(&format!("copy{copy}"), &text));
    world.run("alice", &["record", "."]).ok();
    let stored = world.json("human", &["gc"])["bytes"].as_u64().unwrap() as usize;
    assert!((1..text.len() / 4).contains(&stored), "{stored}");
}

#[test]
fn weaves_are_only_a_cache() {
    let world = one_file("x = 1|p|q");
    world.edit("alice", "f", "x = 2|p|q|alice");
    world.edit("bob", "f", "x = 3|p|bob|q|alice");
    world.sh("human", "tagout revert bob; tagout restore; tagout revert alice; git mv f g").ok();
    let before = world.blame("g");
    let ledger = rusqlite::Connection::open(world.repo.join(".git/tagout/ledger.db")).unwrap();
    for spoil in ["UPDATE weaves SET data = x'ff00'", "DELETE FROM weaves"] {
        assert!(ledger.execute(spoil, []).unwrap() > 0);
        assert_eq!((world.blame("g"), before.as_str()), (before.clone(), "b-b-"));
    }
    world.human(&["revert", "bob"]).ok();
    assert_eq!(world.text("g"), "x = 1|p|q");
}
