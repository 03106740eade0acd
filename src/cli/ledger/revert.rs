//! `tagout revert`.

use std::{ffi::OsString, ops::RangeInclusive, process::ExitCode};

use crate::{
    base::{Result, Time},
    cli::{Terminal, moment, parsed},
    ops::{CheckedRevert, Parts, Revert, RevertMode, TurnChoice},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Whose work. `tagout turns` lists the agents. It may be left out with --turn or --commit
    #[arg(value_name = "AGENT", required_unless_present_any = ["turn", "commit"])]
    author: Option<String>,
    /// Only in these files, folders or globs
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
    /// Only this turn, such as turn-7. A task's id names its turn. Repeat it for several
    #[arg(long, value_name = "ID", value_parser = parsed::<TurnChoice>)]
    turn: Vec<TurnChoice>,
    /// Only the latest turn that changed anything
    #[arg(long, conflicts_with = "turn")]
    last: bool,
    /// Only the hunks that touch these lines of one file, each whole: 10,20 or 10,+5, or 10 for that line alone
    #[arg(short = 'L', value_name = "FROM,TO", value_parser = lines)]
    lines: Option<RangeInclusive<usize>>,
    /// The agents' lines that this commit brought
    #[arg(long, value_name = "REV", conflicts_with_all = ["turn", "last"])]
    commit: Option<String>,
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
        let Arguments {
            author,
            paths,
            mut turn,
            mode,
            since,
            until,
            only,
            dry_run,
            expect,
            include_uncertain,
            check,
            ..
        } = self;
        let (author, paths) = match author {
            Some(word) if self.commit.is_some() || !turn.is_empty() => {
                super::Scope { words: [vec![word.into()], paths].concat() }.split(terminal)?
            }
            author => (author.map(|name| name.parse()).transpose()?, paths),
        };
        turn.extend(self.last.then_some(TurnChoice::Last));
        let (turn, parts) =
            (turn.pop(), Parts { lines: self.lines, commit: self.commit, more_turns: turn, ..Parts::default() });
        let despite = Vec::new();
        let revert = Revert {
            author,
            turn,
            paths,
            mode,
            since,
            until,
            only,
            dry_run,
            expect,
            include_uncertain,
            despite,
            parts,
        };
        match check {
            Some(check) => terminal.perform(CheckedRevert { revert, check }),
            None => terminal.perform(revert),
        }
    }
}

/// To git a lone number means from there to the end, which would take out more than was meant.
fn lines(text: &str) -> std::result::Result<RangeInclusive<usize>, String> {
    super::line_range(&if text.contains(',') { text.to_owned() } else { format!("{text},+1") })
}
