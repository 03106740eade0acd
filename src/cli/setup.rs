//! Commands that set a repository up.

use std::process::ExitCode;

use super::Terminal;
use crate::{
    base::{IoContext, Result},
    call::{Answer, Project},
    git::Repo,
    setup::{self, Init},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up the store, git's hooks and your coding clients. Asks nothing, and is safe to repeat
    Init {
        /// Write config that is meant to be committed, instead of keeping it out of `git status`
        #[arg(long)]
        shared: bool,
        /// Show what would change
        #[arg(long)]
        dry_run: bool,
        /// For the post-checkout hook
        #[arg(long, hide = true)]
        new_worktree: bool,
    },
    /// Remove what init added. The stores stay
    Uninstall {
        /// Show what would change
        #[arg(long)]
        dry_run: bool,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        let folder = terminal.origin.folder.canonicalize().context("enter", &terminal.origin.folder)?;
        let answer = match self {
            Command::Init { shared, dry_run, new_worktree } => {
                let project = Project::open(&folder)?;
                let reply = setup::init(&project, Init { shared, dry_run, new_worktree })?;
                Answer { warnings: project.settings.warnings, ..Answer::of(&reply)? }
            }
            Command::Uninstall { dry_run } => {
                let repo = match Repo::discover(&folder)? {
                    Some(repo) => repo,
                    None => Project::open(&folder)?.repo()?.clone(),
                };
                Answer::of(&setup::uninstall(&repo, dry_run)?)?
            }
        };
        Ok(terminal.show(answer))
    }
}
