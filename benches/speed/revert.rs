//! Reverting one agent out of a long history.

use std::{fs::File, io::Write, time::Duration};

use crate::{
    support::World,
    table::{Times, git, in_turns, process, row_with_ratio, timed},
    trees,
};

const FILES: usize = 100;

/// In each round an agent changes another line of every file, and commits. One round is alice's.
/// Returns her commit too.
pub fn history(rounds: usize) -> (World, String) {
    let names: Vec<String> = (0..FILES).map(|index| format!("src/f{index}.rs")).collect();
    let texts: Vec<String> = (0..FILES).map(|index| trees::source(&format!("f{index}"), 500)).collect();
    let world = World::guarded(&names.iter().zip(&texts).map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    let mut commit = String::new();
    world.sh("agent0", "tagout record --before src/*").ok();
    for round in 0..rounds {
        let agent = if round == rounds / 2 { "alice".to_owned() } else { format!("agent{}", round % 9) };
        let (old, new) = (format!("let step = {round};"), format!("let step = {round} * 2;"));
        names.iter().for_each(|name| world.write(name, world.read(name).replacen(&old, &new, 1)));
        world.sh(&agent, "tagout record src/*; git -c core.hooksPath=/dev/null commit -qam round").ok();
        if agent == "alice" {
            commit = world.git(&["rev-parse", "HEAD"]).trim().to_owned();
        }
    }
    (world, commit)
}

/// Writing the same files and syncing each, less writing them.
fn time_to_sync(world: &World) -> Duration {
    let text = world.read("src/f0.rs");
    let sync = |index: usize| {
        let mut file = File::create(world.top.join(format!("synced{index}"))).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        timed(|| file.sync_all().unwrap())
    };
    (0..FILES).map(sync).sum()
}

pub fn beside_git() {
    let ((world, commit), mut syncs) = (history(100), Times::default());
    let (times, base) = in_turns(15, |_| {
        let time = process(&mut world.tagout("human", &["revert", "alice"]), b"");
        let ours = world.git(&["diff", "HEAD"]);
        world.sh("human", "tagout restore; git update-index -q --refresh").ok();
        let base = git(&world, &["revert", "--no-commit", &commit]);
        assert_eq!(ours, world.git(&["diff", "HEAD"]));
        world.sh("human", "git revert --abort; tagout status").ok();
        syncs.0.push(time_to_sync(&world));
        (time, base)
    });
    let work = format!("Revert in 100 files, 10,000 edits; the ratio is without {:.0} ms to sync", syncs.median());
    let ratio = (times.median() - syncs.median()) / base.median();
    row_with_ratio(&work, &times, "`git revert --no-commit`", base.median(), ratio, 3.0);
}
