//! `tagout revert`.

use std::{ffi::OsString, process::ExitCode};

use crate::{
    base::{Result, Time},
    cli::{Terminal, moment},
    ops::{CheckedRevert, Revert, RevertMode},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Whose work. `tagout turns` lists the agents. It may be left out with --turn
    #[arg(value_name = "AGENT", required_unless_present = "turn")]
    author: Option<String>,
    /// Only in these files, folders or globs
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
    #[command(flatten)]
    turn: super::TurnArguments,
    /// On a conflict: abort changes nothing, partial1 reverts the files without one, partial2 also
    /// the clean hunks of the others, and force also removes the other lines that are in the way
    #[arg(long, default_value = "abort")]
    mode: RevertMode,
    /// Only its edits from this time on, or from this long ago
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Only its edits up to this time, or up to this long ago
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Time>,
    /// Leave its sub-agents' work
    #[arg(long)]
    only: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Refuse unless the plan is the one that a dry run showed
    #[arg(long, value_name = "PLAN_ID")]
    expect: Option<String>,
    /// Also the edits that may be the agent's
    #[arg(long)]
    include_uncertain: bool,
    /// Revert only if this passes on the result, in a private copy
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        let Arguments { author, paths, turn, mode, since, until, only, dry_run, expect, include_uncertain, check } =
            self;
        let author = author.map(|name| name.parse()).transpose()?;
        let revert =
            Revert { author, turn: turn.choice(), paths, mode, since, until, only, dry_run, expect, include_uncertain };
        match check {
            Some(check) => terminal.perform(CheckedRevert { revert, check }),
            None => terminal.perform(revert),
        }
    }
}
