//! Commands that bring branches together.

use std::process::ExitCode;

use super::terminal::{self, Terminal};
use crate::{
    base::{Result, text},
    ops::worktrees::{Forecast, Land, Pull},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show which worktrees would conflict, with uncommitted work too. Exits 3 if any would
    Forecast {
        /// With one, its conflicts with anyone. With more, those among them and with the main branch
        #[arg(value_name = "AGENT|BRANCH")]
        names: Vec<String>,
    },
    /// Rebase branches, check them and fast-forward the main branch, one at a time. Exits 3 if any does not land
    Land {
        /// In this order [default: this worktree's branch]
        #[arg(value_name = "AGENT|BRANCH")]
        names: Vec<String>,
        /// [default: the main checkout's branch]
        #[arg(long, value_name = "BRANCH")]
        into: Option<String>,
        /// Run this in the shell after the rebase, and land only if it passes [default: the land_check setting]
        #[arg(long, value_name = "COMMAND")]
        check: Option<String>,
        /// Make one commit of each branch
        #[arg(long)]
        squash: bool,
        /// Then take away the worktree and its branch, if no live agent is there
        #[arg(long)]
        remove: bool,
        /// Show what would land. It runs no check, and changes nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Bring in the upstream while agents work, with no stash. Exits 3 on a conflict, and then changes nothing
    Pull {
        /// Fetch, and show what would come
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Command::Forecast { names } => terminal.perform(Forecast { names }),
            Command::Pull { dry_run } => {
                terminal.perform(Pull { dry_run, may_ask: terminal::has_person(), ..Pull::default() })
            }
            Command::Land { names, into, check, squash, remove, dry_run } => terminal.perform(Land {
                names,
                into,
                check,
                may_run_check: true,
                squash,
                remove,
                dry_run,
                progress: Some(Box::new(|step| terminal::err(format!("tagout: {}\n", text::one_line(step))))),
                ..Land::default()
            }),
        }
    }
}
