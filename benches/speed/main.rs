//! `cargo bench` measures tagout beside git, and prints the tables of `docs/performance.md`.
//! `cargo bench -- guard revert` runs only those parts.
#![allow(clippy::unwrap_used, clippy::disallowed_methods, clippy::print_stdout)]

mod aged;
mod alone;
mod doors;
mod growth;
mod hooks;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/e2e/http/server.rs"]
mod http;
mod large_jobs;
mod postgres;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/e2e/postgres/proxy.rs"]
mod proxy;
mod revert;
mod review;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/e2e/postgres/server.rs"]
mod scratch_postgres;
mod server;
mod shipping;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/e2e/support/mod.rs"]
mod support;
mod table;
mod travel;
mod trees;
mod worktrees;

use scratch_postgres::Server;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |part: &str| wanted.is_empty() || wanted.iter().any(|word| word == part);
    table::heading();
    for files in [5_000, 100_000] {
        let is_large = files == 100_000;
        if !(is_wanted("guard")
            || is_wanted("edit")
            || is_wanted("try")
            || is_wanted(if is_large { "shell" } else { "share" }))
        {
            continue;
        }
        let world = trees::of_size(files);
        if is_wanted("edit") {
            hooks::edit(&world, files);
        }
        if is_wanted("share") && !is_large {
            hooks::shared_edit(&world);
            hooks::read(&world);
        }
        if is_wanted("shell") && is_large {
            hooks::shell(&world);
        }
        if is_wanted("try") {
            alone::warm(&world, files);
        }
        if is_wanted("guard") {
            hooks::guard(&world, files);
        }
    }
    if is_wanted("rebase") {
        hooks::rebase();
    }
    if is_wanted("untracked") {
        hooks::beside_untracked_files();
    }
    if is_wanted("copy") {
        alone::test_runs();
        alone::first_copy();
        alone::bisect();
    }
    if is_wanted("ship") {
        shipping::all();
    }
    if is_wanted("travel") {
        travel::all();
    }
    if is_wanted("review") {
        review::all();
    }
    if is_wanted("revert") {
        revert::beside_git();
    }
    if is_wanted("large") {
        large_jobs::beside_an_edit();
    }
    if is_wanted("forecast") {
        worktrees::forecast();
    }
    if is_wanted("mcp") {
        server::all();
    }
    if is_wanted("aged") {
        doors::all();
    }
    if is_wanted("growth") {
        growth::all();
        large_jobs::growth();
    }
    if is_wanted("postgres") {
        postgres::all();
    }
}
