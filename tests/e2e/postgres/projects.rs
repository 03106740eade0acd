//! Which clones are one project, and what the database holds for each.

use std::process::{Command, Stdio};

use super::{Server, clone_of, joined, machine, two_machines};
use crate::support::{BIN, Run, World, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn projects_in_one_database_neither_see_nor_block_each_other() {
    let server = Server::start();
    let (ours, theirs) = (machine(&server.url), machine(&server.url));
    ours.run("ann", &["reserve", "src"]).ok();

    // With the table locked, a writer stalls while it holds this project's lock.
    let stall = format!("BEGIN; LOCK {}.activity; SELECT pg_sleep(600)", server.schema());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres.sh");
    let _staller =
        Command::new(script).arg("sql").arg(server.data().join("..")).arg(stall).stdin(Stdio::null()).start();
    let is_seen =
        |event: &str| !server.sql(&format!("SELECT 1 FROM pg_stat_activity WHERE wait_event = '{event}'")).is_empty();
    eventually("the table is locked", || is_seen("PgSleep"));
    let _stuck = ours.tagout("ann", &["reserve", "more"]).start();
    eventually("the writer stalls", || is_seen("relation"));

    theirs.run("bob", &["reserve", "src"]).ok();
    assert!(theirs.status_of("ann").is_null());
    theirs.run("bob", &["send", "ann", "hi"]).exits(1).says("no agent named");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shallow_clone_is_asked_for_a_name() {
    let server = Server::start();
    let one = machine(&server.url);
    one.git(&["commit", "-q", "--allow-empty", "-m", "second"]);
    let mut shallow = clone_of(&one, &server.url, &["--depth", "1"]);
    shallow.run("bob", &["reserve", "src"]).exits(1).says("a shallow clone").says("TAGOUT_PROJECT");
    joined(World::bare_start(&[]), &server.url).run("bob", &["whoami"]).exits(1).says("no commit yet");

    one.run("ann", &["reserve", "src"]).ok();
    let root = one.git(&["rev-parse", "HEAD~"]);
    shallow.env.push(("TAGOUT_PROJECT".into(), root));
    shallow.run("bob", &["reserve", "src"]).refused();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_root_commit_is_found_once_and_from_the_main_line() {
    let (_server, one, two) = two_machines();
    one.run("ann", &["reserve", "src"]).ok();
    two.git(&["checkout", "-q", "--orphan", "pages"]);
    two.git(&["commit", "-q", "-m", "another root"]);
    let check = || two.tagout("bob", &["check", "src"]).env("TAGOUT_LOG", "debug").run().refused();
    check().says("rev-list");
    check().never_says("rev-list");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_name_comes_from_the_variable_then_git_then_the_file() {
    let server = Server::start();
    let (mut one, two) = (machine(&server.url), machine(&server.url).on_sqlite());
    let odd = "Équipe 'x'; \"y\"";
    one.env.push(("TAGOUT_PROJECT".into(), odd.into()));
    one.run("ann", &["reserve", "src"]).ok();

    // No variable at all, as in a server whose client filters the environment.
    two.git(&["config", "tagout.store", &server.url]);
    two.write(".tagout.toml", format!("project = {odd:?}"));
    two.run("bob", &["check", "src"]).refused();
    two.git(&["config", "tagout.project", &odd.to_lowercase()]);
    two.run("bob", &["check", "src"]).ok();
    two.command(BIN).args(["check", "src"]).env("TAGOUT_PROJECT", odd).run().refused();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_or_damaged_schema_is_refused_and_left_alone() {
    let (server, one, _two) = two_machines();
    let mut running = one.mcp("ann");
    running.call("reserve_files", serde_json::json!({ "patterns": ["src"], "reason": "" }));
    let schema = server.schema();
    server.sql(&format!("UPDATE {schema}.store SET format = 99"));
    one.run("bob", &["reserve", "x"]).exits(1).says("has format 99").says("Upgrade tagout");
    assert_eq!(running.error("release_all", serde_json::json!({}))["code"], "store_too_new");

    for damage in [
        format!("UPDATE {schema}.store SET format = 3; ALTER TABLE {schema}.leases RENAME TO kept"),
        format!("DELETE FROM {schema}.store"),
        format!("DROP TABLE {schema}.store"),
    ] {
        server.sql(&damage);
        assert_eq!(one.json("bob", &["reserve", "src"])["error"]["code"], "store_damaged", "{damage}");
    }
    assert_eq!(server.sql(&format!("SELECT agent FROM {schema}.kept")), "ann");

    // The remedy that the error names works under a running server too.
    server.sql(&format!("DROP SCHEMA {schema} CASCADE"));
    assert_eq!(
        running.call("reserve_files", serde_json::json!({ "patterns": ["src"], "reason": "" }))["granted"],
        true
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_without_the_right_is_told_which_it_needs() {
    let (server, one, _two) = two_machines();
    server.sql("ALTER DATABASE fleet OWNER TO admin");
    one.run("ann", &["reserve", "src"]).exits(1).says("permission denied").says("CREATE on the database");
    server.sql("GRANT CREATE ON DATABASE fleet TO fleet");
    one.run("ann", &["reserve", "src"]).ok();
    server.sql("CREATE ROLE other LOGIN PASSWORD 'other'");
    let url = format!("postgres://other:other@127.0.0.1:{}/fleet", server.port());
    one.tagout("bob", &["reserve", "src"]).env("TAGOUT_STORE", url).run().exits(1).says("the same role");
}
