//! Commands about credit: who wrote what, and reverting or committing one agent's lines.

mod revert;

use std::{
    ffi::OsString,
    io,
    io::IsTerminal,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use super::{Paging, Terminal, duration, moment, parsed, terminal};
use crate::{
    base::{AgentName, Reader, Result, Time, page::Page, text},
    context::patterns,
    ledger::UndoId,
    ops::{
        Blame, Contributions, Diff, Dismiss, Export, ExportNote, Forget, Gc, ListTurns, Record, Restorable, Restore,
        Salvage, SavedChoice, Share, TurnChoice, commit::Commit,
    },
    runner,
    runner::{Answer, Needs},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Credit yourself with what changed in these files
    Record {
        /// A file, a folder, or a glob in quotes
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<OsString>,
        /// Ahead of an edit: record what has changed so far, so that it is not taken for yours
        #[arg(long)]
        before: bool,
        /// Why [default: the reason of your reservation, or your task]
        #[arg(long, value_name = "TEXT", conflicts_with = "before", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Show who wrote each line of a file
    Blame {
        /// A file. In the output, - is nobody and ? marks an uncertain author
        path: OsString,
        /// Only these lines: 10,20 or 10,+5 or 10, as in git
        #[arg(short = 'L', value_name = "FROM,TO", value_parser = line_range)]
        lines: Option<RangeInclusive<usize>>,
    },
    /// Show each agent's work, that of ended agents too
    Contributions {
        /// Only this agent and its sub-agents
        #[arg(value_name = "AGENT")]
        author: Option<String>,
        /// A time, or how long ago
        #[arg(long, value_name = "TIME", value_parser = moment)]
        since: Option<Time>,
        /// Only edits with this in their agent, task, reason or path
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        grep: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// List turns, newest first: each prompt or task, with its files and commits
    Turns {
        /// Only this agent's and its sub-agents'
        #[arg(value_name = "AGENT")]
        author: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show an agent's work as a patch, committed or not
    Diff {
        #[command(flatten)]
        scope: Scope,
        /// Only how many lines it changes in each file
        #[arg(long)]
        stat: bool,
        #[command(flatten)]
        turn: TurnArguments,
        /// Only its edits from this time on, or from this long ago
        #[arg(long, value_name = "TIME", value_parser = moment)]
        since: Option<Time>,
        /// Only its edits up to this time, or up to this long ago
        #[arg(long, value_name = "TIME", value_parser = moment)]
        until: Option<Time>,
        /// Also the edits that may be the agent's
        #[arg(long)]
        include_uncertain: bool,
    },
    /// Commit your uncommitted lines and no one else's
    Commit {
        /// The commit message. Each further one is a paragraph
        #[arg(short, long, value_name = "TEXT", required_unless_present_any = ["dry_run", "amend", "push"], allow_hyphen_values = true)]
        message: Vec<String>,
        /// Only your lines in these
        #[arg(value_name = "PATH")]
        paths: Vec<OsString>,
        /// Also the lines of this agent, of human or of all. They are credited and told
        #[arg(long, value_name = "AGENT")]
        with: Vec<String>,
        /// Show what would be committed
        #[arg(long)]
        dry_run: bool,
        /// The uncertain lines are yours: commit them too
        #[arg(long)]
        include_uncertain: bool,
        /// The uncertain lines are not yours: commit without them
        #[arg(long, conflicts_with = "include_uncertain")]
        leave_uncertain: bool,
        /// Add your lines to your own latest commit. Its message stays unless you give another
        #[arg(long)]
        amend: bool,
        /// Commit only if this passes on the commit alone. An empty one skips it [default: the commit_check setting]
        #[arg(long, value_name = "COMMAND")]
        check: Option<String>,
        /// Commit to this branch from now on, and leave the checkout as it is. Name the checkout's branch to switch back
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
        /// Start the new branch here [default: where HEAD left its upstream]
        #[arg(long, value_name = "REV", requires = "branch")]
        onto: Option<String>,
        /// Then push the branch. With no message, only push. Exits 3 if the push fails
        #[arg(long)]
        push: bool,
        /// Overwrite the remote's branch, unless someone else has pushed to it
        #[arg(long, requires = "push")]
        force_with_lease: bool,
        #[command(flatten)]
        turn: TurnArguments,
    },
    /// Take out one agent's lines, and put back what it replaced or deleted
    Revert(revert::Arguments),
    /// Undo a revert, or bring back work that was wiped, and keep what was written since
    Restore {
        /// From revert or --list, such as undo-7 [default: your latest revert]
        #[arg(value_name = "ID")]
        id: Option<OsString>,
        /// Only these files, folders or globs
        #[arg(value_name = "PATH")]
        paths: Vec<OsString>,
        /// Show what would come back, and change nothing
        #[arg(long, conflicts_with_all = ["list", "into"])]
        dry_run: bool,
        /// Put a file with a conflict back whole. What it has now is saved first
        #[arg(long, conflicts_with_all = ["list", "into"])]
        force: bool,
        /// Show what can be restored
        #[arg(long, conflicts_with_all = ["id", "into"])]
        list: bool,
        /// Write the saved files into this new folder, and leave the worktree alone
        #[arg(long, value_name = "DIR")]
        into: Option<PathBuf>,
        /// The loss was meant: change nothing, and take it out of `status`
        #[arg(long, requires = "id", conflicts_with_all = ["dry_run", "force", "into"])]
        dismiss: bool,
    },
    /// Send the credit for pushed commits to a remote, as git notes, and fetch everyone else's
    Share {
        /// [default: the remote of this branch, or origin]
        remote: Option<String>,
    },
    /// Print who wrote a commit's lines, in an open format
    Export {
        #[arg(long)]
        format: Format,
        /// A commit, a branch or a tag
        #[arg(value_name = "REV", default_value = "HEAD")]
        revision: String,
    },
    /// Drop old history. Uncommitted work is kept
    Gc {
        /// [default: the retention setting, 30d]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        older_than: Option<Duration>,
    },
    /// Erase every stored copy of some files, or of all prompts
    Forget {
        /// A file, a folder, or a glob in quotes. Its credit and its saved work go too, for good
        #[arg(required_unless_present = "prompts", value_name = "PATH")]
        paths: Vec<OsString>,
        /// The first lines of prompts, which are kept as titles
        #[arg(long)]
        prompts: bool,
    },
}

#[derive(clap::Args)]
pub struct Scope {
    /// An agent, and then files, folders or globs. Without an agent the person sees everyone's work
    #[arg(value_name = "AGENT|PATH")]
    words: Vec<OsString>,
}

impl Scope {
    /// The first word is an agent's name, unless no agent has it and it looks like a path.
    pub fn split(mut self, terminal: &Terminal) -> Result<(Option<AgentName>, Vec<OsString>)> {
        let Some(name) = self.words.first().and_then(|word| word.to_str()?.parse::<AgentName>().ok()) else {
            return Ok((None, self.words));
        };
        let call = runner::open_call(terminal.origin.clone(), Needs::of::<Diff>())?;
        let has_ending = name.as_str().rsplit_once('.').is_some_and(|(_, end)| end.parse::<u32>().is_err());
        let is_file =
            || patterns::check_matching(call.project.repo()?, &patterns::resolve_all(&call, &self.words[..1])?);
        if !call.project.knows_author(&name)? && (has_ending || is_file().is_ok()) {
            return Ok((None, self.words));
        }
        Ok((Some(name), self.words.split_off(1)))
    }
}

#[derive(clap::Args)]
pub struct TurnArguments {
    /// Only this turn, such as turn-7. A task's id names its turn
    #[arg(long, value_name = "ID", value_parser = parsed::<TurnChoice>)]
    turn: Option<TurnChoice>,
    /// Only the latest turn that changed anything
    #[arg(long, conflicts_with = "turn")]
    last: bool,
}

impl TurnArguments {
    pub fn choice(&self) -> Option<TurnChoice> {
        if self.last { Some(TurnChoice::Last) } else { self.turn }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Agent Trace 0.1.0
    AgentTrace,
    /// The commit's note, as `share` would send it: git-ai's authorship/3.0.0
    GitAi,
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        let name = |name: Option<String>| name.map(|name| name.parse()).transpose();
        match self {
            Command::Record { paths, before, reason } => terminal.perform(Record { paths, before, reason }),
            Command::Blame { path, lines } => terminal.perform(Blame {
                path,
                worktree: None,
                with_text: !terminal.json,
                lines,
                page: Page::everything(),
            }),
            Command::Contributions { author, since, grep, paging } => terminal.perform(Contributions {
                author: name(author)?,
                since,
                grep,
                path: None,
                page: paging.or_one_screen(terminal),
            }),
            Command::Turns { author, paging } => {
                terminal.perform(ListTurns { agent: name(author)?, page: paging.or_one_screen(terminal) })
            }
            Command::Diff { scope, stat, turn, since, until, include_uncertain } => {
                let (agent, paths) = scope.split(terminal)?;
                diff(Diff { agent, paths, turn: turn.choice(), since, until, include_uncertain }, stat, terminal)
            }
            Command::Commit {
                message,
                paths,
                with,
                dry_run,
                include_uncertain,
                leave_uncertain,
                amend,
                check,
                branch,
                onto,
                push,
                force_with_lease,
                turn,
            } => terminal.perform(Commit {
                message: message.join("\n\n"),
                paths,
                with,
                dry_run,
                include_uncertain,
                leave_uncertain,
                amend,
                check,
                branch,
                onto,
                push,
                force_with_lease,
                may_ask: super::terminal::has_person(),
                turn: turn.choice(),
                ..Commit::default()
            }),
            Command::Revert(arguments) => arguments.run(terminal),
            Command::Restore { list: true, .. } => terminal.perform(Restorable { page: Page::everything() }),
            Command::Restore { id, paths, into: Some(into), .. } => {
                terminal.perform(Salvage { choice: saved_choice(id, paths)?, into })
            }
            Command::Restore { id, paths, dismiss: true, .. } => {
                terminal.perform(Dismiss { choice: saved_choice(id, paths)? })
            }
            Command::Restore { id, paths, dry_run, force, .. } => {
                terminal.perform(Restore { choice: saved_choice(id, paths)?, dry_run, force, despite: Vec::new() })
            }
            Command::Export { format: Format::GitAi, revision } => terminal.perform(ExportNote { revision }),
            Command::Share { remote } => terminal.perform(Share { remote, may_ask: super::terminal::has_person() }),
            Command::Export { format: Format::AgentTrace, revision } => terminal.perform(Export { revision }),
            Command::Gc { older_than } => terminal.perform(Gc { older_than }),
            Command::Forget { paths, prompts } => terminal.perform(Forget { paths, prompts }),
        }
    }
}

fn line_range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let number = |text: &str| {
        text.parse::<usize>()
            .ok()
            .filter(|number| *number > 0)
            .ok_or("Write line numbers from 1, as in 10,20 or 10,+5.")
    };
    let (from, to) = text.split_once(',').unwrap_or((text, ""));
    let from = if from.is_empty() { 1 } else { number(from)? };
    let to = match (to.strip_prefix('+'), to.strip_prefix('-')) {
        _ if to.is_empty() => usize::MAX,
        (Some(count), _) => from.saturating_add(number(count)? - 1),
        (_, Some(count)) => from.saturating_sub(number(count)? - 1).max(1),
        _ => number(to)?,
    };
    Ok(from.min(to)..=from.max(to))
}

/// A pipe gets the patch to the byte, so that it applies. A terminal gets it made harmless.
fn diff(mut diff: Diff, is_summary: bool, terminal: &Terminal) -> Result<ExitCode> {
    if terminal.json {
        return terminal.perform(diff);
    }
    let patch = runner::open_call(terminal.origin.clone(), Needs::of::<Diff>())?.run(&mut diff)?;
    if is_summary {
        terminal::out(text::harmless(&patch.summary()))
    } else if io::stdout().is_terminal() {
        terminal::out(Answer::of(&patch, Reader::Shell)?.text)
    } else {
        terminal::out(&patch.bytes)
    }
    for warning in &patch.warnings {
        terminal::err(format!("warning: {}\n", text::one_line(warning)));
    }
    Ok(ExitCode::SUCCESS)
}

/// The id may be left out, so the first word is a path unless it reads as an id.
fn saved_choice(first: Option<OsString>, mut paths: Vec<OsString>) -> Result<SavedChoice> {
    let Some(first) = first else { return Ok(SavedChoice::default()) };
    let text = first.to_string_lossy();
    match text.parse::<UndoId>() {
        Ok(id) => return Ok(SavedChoice { id: Some(id), paths }),
        Err(error) if text.starts_with("undo-") && !Path::new(&first).exists() => return Err(error),
        Err(_) => paths.insert(0, first),
    }
    Ok(SavedChoice { id: None, paths })
}
