//! `cargo bench` measures tagout beside git, and prints the tables of `docs/performance.md`.
//! `cargo bench -- guard revert` runs only those parts.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, clippy::print_stdout)]

mod growth;
mod hooks;
mod revert;
mod server;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/e2e/support/mod.rs"]
mod support;
mod table;
mod trees;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |part: &str| wanted.is_empty() || wanted.iter().any(|word| word == part);
    table::heading();
    for files in [5_000, 100_000].into_iter().filter(|_| ["guard", "edit", "shell"].into_iter().any(is_wanted)) {
        let world = trees::of_size(files);
        is_wanted("edit").then(|| hooks::edit(&world, files));
        (is_wanted("shell") && files == 100_000).then(|| hooks::shell(&world));
        is_wanted("guard").then(|| hooks::guard(&world, files));
    }
    is_wanted("revert").then(revert::beside_git);
    is_wanted("mcp").then(server::all);
    is_wanted("growth").then(growth::all);
}
