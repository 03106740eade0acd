//! Commands that set a repository up.

use std::process::ExitCode;

use clap::{ValueEnum, builder::PossibleValue};

use super::Terminal;
use crate::{
    base::{IoContext, Reader, Result, env::Variables},
    clients::{self, ClientRef},
    context::{Environment, Project},
    git::Repo,
    runner::Answer,
    setup,
    setup::Init,
    tools::Set,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up the store, git's hooks and your coding clients. Asks nothing, and is safe to repeat
    Init {
        /// Wire your own client config, so that every repository is set up by its first agent session
        #[arg(long, conflicts_with_all = ["shared", "agents_md", "no_clients"])]
        global: bool,
        /// Set up this client [default: those that are found]
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        client: Vec<ClientRef>,
        /// Look for no client
        #[arg(long, conflicts_with = "client")]
        no_clients: bool,
        /// MCP tool sets to offer beside core, separated by commas
        #[arg(long, value_name = "SETS", value_delimiter = ',')]
        tools: Vec<Set>,
        /// Write config that is meant to be committed, instead of keeping it out of `git status`
        #[arg(long)]
        shared: bool,
        /// Keep a section in AGENTS.md that tells agents how to work together
        #[arg(long)]
        agents_md: bool,
        /// Show what would change
        #[arg(long)]
        dry_run: bool,
        /// For the post-checkout hook
        #[arg(long, hide = true)]
        new_worktree: bool,
    },
    /// Remove what init added. The stores stay
    Uninstall {
        /// Undo `init --global`, and what agents' sessions have set up since
        #[arg(long, conflicts_with = "purge")]
        global: bool,
        /// Erase the stores too, with all credit and saved work
        #[arg(long, conflicts_with = "dry_run")]
        purge: bool,
        /// Show what would change
        #[arg(long)]
        dry_run: bool,
    },
    /// Check the stores, and prove that git's hooks and the clients' config reach tagout
    Doctor {
        /// Set a damaged store aside and start a new one
        #[arg(long)]
        repair: bool,
    },
}

impl ValueEnum for ClientRef {
    fn value_variants<'a>() -> &'a [Self] {
        &clients::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(self.title()))
    }
}

fn names_beside_core(sets: &[Set]) -> Vec<String> {
    let values = sets.iter().filter(|set| **set != Set::Core).filter_map(Set::to_possible_value);
    values.map(|value| value.get_name().to_owned()).collect()
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        let folder = terminal.origin.folder.canonicalize().context("enter", &terminal.origin.folder)?;
        match self {
            Command::Init { global, client, no_clients, tools, shared, agents_md, dry_run, new_worktree } => {
                let clients = if no_clients || !client.is_empty() { Some(client) } else { None };
                let tools = if tools.is_empty() { None } else { Some(names_beside_core(&tools)) };
                let request = Init {
                    clients,
                    tools,
                    shared,
                    agents_md,
                    dry_run,
                    new_worktree,
                    is_global: global,
                    is_automatic: false,
                };
                if global {
                    return Ok(terminal
                        .show(Answer::of(&setup::global::init(request, &Variables::of_process())?, Reader::Shell)?));
                }
                let project = Project::open(&folder, &Environment::of_process())?;
                let reply = setup::init(&project, request)?;
                Ok(terminal.show(Answer { warnings: project.settings.warnings, ..Answer::of(&reply, Reader::Shell)? }))
            }
            Command::Uninstall { global: true, dry_run, .. } => Ok(terminal
                .show(Answer::of(&setup::global::uninstall(dry_run, &Variables::of_process())?, Reader::Shell)?)),
            Command::Uninstall { purge, dry_run, .. } => {
                let repo = match Repo::discover(&folder)? {
                    Some(repo) => repo,
                    None => Project::open(&folder, &Environment::of_process())?.repo()?.clone(),
                };
                Ok(terminal.show(Answer::of(&setup::uninstall(&repo, dry_run, purge)?, Reader::Shell)?))
            }
            Command::Doctor { repair } => {
                let project = Project::open(&folder, &Environment::of_process())?;
                let diagnosis = if repair { setup::repair(&project)? } else { setup::diagnose(&project)? };
                terminal.show(Answer::of(&diagnosis, Reader::Shell)?);
                Ok(if diagnosis.healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
        }
    }
}
