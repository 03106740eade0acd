//! `tagout hook`.

use std::{ffi::OsString, process::ExitCode};

use super::Terminal;
use crate::{
    base::{Code, Error, Result, text::quote},
    clients, hooks,
    ops::Stop,
};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = names_help())]
    name: String,
    /// What git passes to its hook
    arguments: Vec<OsString>,
}

fn names_help() -> String {
    format!(
        "stop (release your reservations, for any launcher); \
         a git hook: pre-commit, prepare-commit-msg, post-commit, pre-applypatch; pre-commit-framework, for pre-commit and prek; \
         or a client, with its event on standard input: {}",
        clients::ALL.map(|client| client.name()).join(", ")
    )
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        if self.name == "stop" {
            return terminal.perform(Stop);
        }
        hooks::run(&self.name, &terminal.origin).ok_or_else(|| {
            Error::new(
                Code::Usage,
                format!("there is no hook named {}", quote(&self.name)),
                "Run `tagout hook --help` for their names.",
            )
        })
    }
}
