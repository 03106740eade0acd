//! The person's commands for judging work: `review`, `undo` and `redo`.

mod screen;

use std::{io::IsTerminal, process::ExitCode};

use super::{ledger::Scope, parsed, terminal::Terminal};
use crate::{
    base::{AgentName, Result, page::Page},
    ops::{
        Redo, Undo,
        review::{Decide, Decision, Review},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Go through the agents' hunks, and keep, reject or comment on each
    #[command(group = clap::ArgGroup::new("decision").args(["keep", "keep_all", "reject", "comment"]))]
    Review {
        #[command(flatten)]
        scope: Scope,
        /// Do not show these again
        #[arg(long, value_name = "ID", num_args = 1..)]
        keep: Vec<String>,
        /// The same for all that would be shown
        #[arg(long)]
        keep_all: bool,
        /// Revert these, and tell their agents
        #[arg(long, value_name = "ID", num_args = 1..)]
        reject: Vec<String>,
        /// Send the message and this hunk's lines to its agent
        #[arg(long, value_name = "ID", requires = "message")]
        comment: Option<String>,
        /// The comment, or why they are rejected
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, requires = "decision", conflicts_with_all = ["keep", "keep_all"])]
        message: Option<String>,
    },
    /// Take out the latest turn that is not undone. Run it again to go further back
    Undo {
        /// It is needed only if several agents are at work
        #[arg(value_name = "AGENT", value_parser = parsed::<AgentName>)]
        author: Option<AgentName>,
        /// Show what would go, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Bring back the turn that was undone last
    Redo {
        /// It is needed only if several agents are at work
        #[arg(value_name = "AGENT", value_parser = parsed::<AgentName>)]
        author: Option<AgentName>,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Command::Undo { author, dry_run } => terminal.perform(Undo { agent: author, dry_run }),
            Command::Redo { author } => terminal.perform(Redo { agent: author }),
            Command::Review { scope, keep, keep_all, reject, comment, message } => {
                let (agent, paths) = scope.split(terminal)?;
                let review = Review { agent, paths, page: Page::everything(), ..Review::default() };
                let choices =
                    [(Decision::Keep, keep), (Decision::Reject, reject), (Decision::Comment, Vec::from_iter(comment))];
                match choices.into_iter().find(|(_, ids)| !ids.is_empty()) {
                    Some((decision, ids)) => terminal.perform(Decide {
                        decision,
                        ids,
                        message: message.unwrap_or_default(),
                        ..Decide::default()
                    }),
                    None if keep_all => terminal.perform(Decide { all_of: Some(review), ..Decide::default() }),
                    None if !terminal.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() => {
                        screen::go_through(review, terminal)
                    }
                    None => terminal.perform(review),
                }
            }
        }
    }
}
