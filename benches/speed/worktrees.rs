//! A forecast over many worktrees.

use crate::{
    support::BIN,
    table::{git, in_turns, process, row},
    trees,
};

/// Each worktree has a commit and an uncommitted file of its own, and two of them share a file.
pub fn forecast() {
    let world = trees::of_size(5_000);
    let folders: Vec<String> = (0..20).map(|index| format!("../w{index}")).collect();
    for (index, folder) in folders.iter().enumerate() {
        world.git(&["worktree", "add", "-q", folder]);
        trees::append(&world, &format!("{folder}/{}", trees::path(index * 100)), "// committed");
        world.git(&["-C", folder, "commit", "-qam", "work"]);
        trees::append(&world, &format!("{folder}/{}", trees::path(index * 100 + 1)), "// not yet");
    }
    world.write("../w1/long.rs", format!("// first\n{}", world.read("long.rs")));
    // Git reads a file again and again while it is no older than the index.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    for folder in &folders {
        world.git(&["-C", folder, "status"]);
    }
    let (times, base) = in_turns(20, |round| {
        trees::append(&world, "../w0/long.rs", &format!("// round {round}"));
        let statuses = folders.iter().map(|folder| git(&world, &["-C", folder, "--no-optional-locks", "status"])).sum();
        (process(world.command(BIN).arg("forecast"), b""), statuses)
    });
    row("A forecast after one edit, 20 worktrees of 5,000 files", &times, "`git status` in each", base.median(), 1.5);

    let (times, base) =
        in_turns(200, |round| (crate::hooks::one_edit(&world, "long.rs", round), git(&world, &["rev-parse", "HEAD"])));
    row("An edit's two hooks beside those worktrees", &times, "`git rev-parse HEAD`", base.median(), 5.0);
}
