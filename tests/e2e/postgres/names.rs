//! One name, chosen on two machines.

use serde_json::json;

use super::{clone_of, two_machines};
use crate::support::{BIN, Mcp, World};

fn name_of(world: &World, chosen: &str) -> String {
    world.json(chosen, &["whoami"])["agent"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_name_in_another_clone_is_another_agent() {
    let (server, one, two) = two_machines();
    one.run("builder", &["reserve", "src"]).ok();
    two.run("builder", &["reserve", "src"]).refused();
    two.run("builder", &["release", "src"]).refused();
    let (second, third) = (name_of(&two, "builder"), name_of(&clone_of(&one, &server.url, &[]), "builder"));
    assert!(second.starts_with("builder@") && third == format!("{second}-2"), "{second} {third}");

    // Each entry point of a clone finds the same agent, and its full name does too.
    assert_eq!(two.mcp("builder").call("list_agents", json!({}))["you"], second);
    assert_eq!((name_of(&one, "builder"), name_of(&two, &second)), ("builder".to_owned(), second.clone()));
    one.run("builder", &["send", &second, "hello"]).ok();
    two.run("builder", &["whoami"]).says("> hello");

    // So does one that joins under it, and what it held comes along.
    one.run("tester", &["whoami"]).ok();
    let mut unnamed = Mcp::start(two.command(BIN).arg("mcp"));
    unnamed.call("reserve_files", json!({ "patterns": ["docs"], "reason": "" }));
    let joined = unnamed.call("register_agent", json!({ "name": "tester" }));
    assert_eq!(joined["agent"], second.replace("builder@", "tester@"));
    one.run("tester", &["reserve", "docs"]).refused();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_name_that_is_no_longer_in_use_moves_with_its_inbox() {
    let (_server, one, two) = two_machines();
    one.run("builder", &["leave"]).ok();
    one.run("ann", &["send", "builder", "for whoever builds"]).ok();
    assert_eq!(two.run("builder", &["whoami"]).says("> for whoever builds").stdout, "builder\n");
    assert!(name_of(&one, "builder").starts_with("builder@"));

    one.run("ann", &["send", "human", "one inbox"]).ok();
    two.human(&["inbox"]).says("> one inbox");
}

#[test]
#[ignore = "needs PostgreSQL and user namespaces"]
#[cfg(target_os = "linux")]
fn a_clone_stays_itself_when_the_hosts_name_changes() {
    let (_server, world, _) = two_machines();
    let script = "hostname home; tagout reserve src/a.rs; hostname office; tagout reserve src/a.rs; tagout whoami";
    world.sh("ann", &format!("unshare -ru sh -ec '{script}'")).ok().never_says("ann@");
}
