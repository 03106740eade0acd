//! Tests of the built binary with real git. They share one test binary, which links once.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod alone;
mod board;
mod chaos;
mod clients;
mod fleets;
mod formats;
mod guard;
mod http;
mod leases;
mod ledger;
mod limits;
mod locks;
mod mail;
mod person;
mod postgres;
mod progress;
mod repositories;
mod review;
mod safety;
mod setup;
mod shipping;
mod support;
mod transcripts;
mod worktrees;
