//! The repositories that are measured.

use crate::support::World;

/// Rust source of about this many lines, in functions of five.
pub fn source(name: &str, lines: usize) -> String {
    let function = |index| {
        format!("pub fn {name}_{index}(input: u64) -> u64 {{\n    let step = {index};\n    input + step\n}}\n\n")
    };
    (0..lines / 5).map(function).collect()
}

/// Twenty files to a folder, and fifty folders to a package.
pub fn path(index: usize) -> String {
    format!("packages/p{}/src/m{}/f{index}.rs", index / 1000, index / 20)
}

pub fn of_size(files: usize) -> World {
    let world = World::bare_start(&[]);
    (0..files).for_each(|index| world.write(&path(index), source(&format!("f{}", index % 1000), 50)));
    world.write("long.rs", source("long", 2000));
    // Git reads a file again and again while it is no older than the index.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    world.sh("human", "git add -A; git commit -qm base; git gc -q; tagout init; sync").ok();
    world
}

pub fn append(world: &World, path: &str, line: &str) {
    world.write(path, format!("{}{line}\n", world.read(path)));
}
