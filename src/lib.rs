//! The `tagout` program. Its public surface is its commands, tools, routes, settings and stored
//! data, not a Rust API. `ARCHITECTURE.md` maps these modules.

// Doors
mod cli;
mod hooks;
mod http;
mod mcp;
mod setup;
mod tools;

// Operations
mod agents;
mod board;
mod call;
mod guard;
mod leases;
mod ledger;
mod locks;
mod mail;
mod status;

// Pure
mod pattern;
mod shell;
mod symbols;
mod weave;

// The outside world
mod clients;
mod git;
mod process;
mod settings;
mod store;

mod base;

pub use cli::main;
