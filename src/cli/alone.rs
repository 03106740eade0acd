//! Commands that run some of the work apart from the rest.

use std::{ffi::OsString, process::ExitCode};

use super::{ledger::TurnArguments, moment, terminal, terminal::Terminal};
use crate::{
    base::{Result, Time},
    ops::alone::Bisect,
    runner::{self, Ran, Try},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a command on HEAD and your own lines, in a private copy
    Try {
        /// These agents' lines instead of yours. human stands for hand edits, and all for everyone's
        #[arg(value_name = "AGENT")]
        agents: Vec<String>,
        #[command(flatten)]
        turn: TurnArguments,
        /// Nobody's lines: HEAD alone
        #[arg(long, conflicts_with_all = ["agents", "turn", "last"])]
        base: bool,
        /// A program and its arguments [default: the commit_check setting]
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Find the agent and the turn that make a command fail
    Bisect {
        /// Also search what was committed from this time on, or from this long ago
        #[arg(long, value_name = "TIME", value_parser = moment)]
        since: Option<Time>,
        /// A program and its arguments. Exit code 125 means that it cannot tell [default: the commit_check setting]
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Command::Bisect { since, command } => terminal.perform(Bisect { since, command, say: terminal::say }),
            Command::Try { agents, turn, base, command } => {
                let call = runner::open_call(terminal.origin.clone(), Try::NEEDS)?;
                call.project.settings.warnings.iter().for_each(|warning| terminal::say(warning));
                Ok(match (Try { agents, turn: turn.choice(), base, command }).execute(&call, &terminal::say)? {
                    Ran::NotStarted(error, code) => {
                        terminal::fail(&error, terminal.json);
                        ExitCode::from(code)
                    }
                    Ran::Exited(code) => ExitCode::from(code),
                    Ran::Refused(_) => unreachable!("it asks for no lock"),
                })
            }
        }
    }
}
