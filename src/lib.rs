//! The `tagout` program. Its public surface is its commands, tools, routes, settings and stored
//! data, not a Rust API. `ARCHITECTURE.md` describes the layers. A module imports only from the
//! groups below its own.

mod cli;
mod hooks;
mod http;
mod mcp;
mod setup;
mod tools;

mod hook_run;
mod runner;

mod ops;

mod credit;
mod identity;

mod context;

mod coord;
mod ledger;

mod clients;
mod copy;

mod git;
mod process;
mod settings;
mod store;

mod pattern;
mod shell;
mod symbols;
mod weave;

mod base;

#[cfg(test)]
mod layer_tests;

pub use cli::main;
