//! Shared folders, and a host that changes its name.

use super::FILES;
use crate::support::{Run, World, at_once};

/// The world's folder, seen a second time through FUSE, until this is dropped.
struct Share<'w>(&'w World);

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.0.sh("human", "fusermount -uz ../share");
    }
}

#[test]
#[ignore = "needs bindfs"]
fn on_a_shared_folder_the_stores_keep_no_write_ahead_log() {
    for is_made_there in [false, true] {
        let world = World::with_files(FILES).on_sqlite();
        if !is_made_there {
            world.human(&["init"]).ok();
            world.edit("alice", "b.txt", "alice");
        }
        world.sh("human", "mkdir ../share; bindfs --no-allow-other . ../share").ok();
        let _share = Share(&world);
        let there = |agent: &str, script: &str| world.sh(agent, &format!("cd ../share; {script}"));
        there("human", "tagout init").ok();
        at_once(4, |number| {
            there(
                &format!("agent{number}"),
                &format!("tagout reserve f{number}; echo x > f{number}; tagout commit -m x"),
            )
            .ok()
        });
        there("human", "tagout revert agent0; tagout doctor").ok();
        assert_eq!(world.blame("f1") + &world.blame("b.txt"), if is_made_there { "a-" } else { "aa" });
        assert_eq!(world.sh("human", "find .git/tagout -name '*-wal' -o -name '*-shm'").stdout, "");
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn an_agent_stays_itself_when_the_hosts_name_changes() {
    let world = World::guarded(FILES);
    let script = "hostname home; tagout join alice; tagout reserve a.txt; hostname office; tagout reserve a.txt; tagout whoami; true";
    world.command("unshare").args(["-ru", "sh", "-ec", script]).run().ok().never_says("human");
    // Its shell is known to have ended, under either name.
    world.run("bob", &["reserve", "a.txt"]).ok();
}
