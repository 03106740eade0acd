//! The command line: parse, call one operation, print.

mod agents;
mod alone;
mod board;
mod help;
mod hook;
mod leases;
mod ledger;
mod locks;
mod mail;
mod overviews;
mod progress;
mod review;
mod serve;
mod setup;
mod terminal;
mod watch;
mod worktrees;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use clap::{CommandFactory, Parser, Subcommand};

use self::terminal::Terminal;
use crate::{
    base::{AgentName, Code, Error, IoContext, Result, Time, env, env::Variables, page::Page, text, time},
    clients::config::WORKSPACE,
    context::{Environment, Origin, Transport},
    hooks, mcp,
    setup::{binary, wiring},
    tools::Set,
};

/// Keep coding agents that share a git repository out of each other's way, and take one agent's
/// lines back out when it goes wrong.
#[derive(Parser)]
#[command(
    name = "tagout",
    version,
    max_term_width = 100,
    after_help = "Exit codes: 0 done, 1 error, 2 usage, 3 refused (held, conflict, wait ran out)."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Act as this agent [default: TAGOUT_AGENT, the client's session, the joined shell, or human]
    #[arg(long, global = true, value_name = "NAME", help_heading = "Global options")]
    agent: Option<String>,
    /// Print one JSON object, for refusals and errors too
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Global options")]
    folder: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Agents(agents::Command),
    #[command(flatten)]
    Leases(leases::Command),
    #[command(flatten)]
    Mail(mail::Command),
    #[command(flatten)]
    Ledger(ledger::Command),
    #[command(flatten)]
    Alone(alone::Command),
    #[command(flatten)]
    Review(review::Command),
    #[command(flatten)]
    Worktrees(worktrees::Command),
    #[command(flatten)]
    Locks(locks::Command),
    #[command(flatten)]
    Board(board::Command),
    /// Serve MCP on standard input and output
    Mcp {
        /// Tool sets to offer beside core, separated by commas
        #[arg(long, value_name = "SETS", value_delimiter = ',')]
        tools: Vec<Set>,
    },
    #[command(flatten)]
    Serve(serve::Command),
    /// Entry points for git, coding clients and launchers
    Hook(hook::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    ManPages { folder: PathBuf },
}

pub fn main() -> ExitCode {
    start_logging();
    let words: Vec<OsString> = std::env::args_os().collect();
    // A hook runs on every tool call, and is spared building the whole command tree.
    if let [_, hook, name, rest @ ..] = &words[..]
        && hook == "hook"
        && !rest.iter().any(|word| word.as_encoded_bytes().starts_with(b"-"))
        && let Some(exit) =
            hooks::run(&name.to_string_lossy(), &Origin { folder: ".".into(), name: None, transport: Transport::Shell })
    {
        return exit;
    }
    // So is a shell's prompt.
    if words[1..] == ["status", "--line"] {
        let terminal =
            Terminal { origin: Origin { folder: ".".into(), name: None, transport: Transport::Shell }, json: false };
        return overviews::line(&terminal).unwrap_or_else(|error| terminal::fail(&error, false));
    }
    let cli = match parse(&words) {
        Ok(cli) => cli,
        Err(usage) => {
            return report_usage(
                &harmless_usage(usage, &words),
                words.iter().take_while(|word| *word != "--").any(|word| word == "--json"),
            );
        }
    };
    if std::io::IsTerminal::is_terminal(&std::io::stdout())
        && !matches!(cli.command, Command::Serve(_) | Command::Mcp { .. })
    {
        time::show_local_times();
    }
    if !matches!(cli.command, Command::Serve(_) | Command::Mcp { .. } | Command::Hook(_)) {
        progress::show_on_terminal();
    }
    if let Err(error) = binary::upgrade_kept_copy(&Variables::of_process()) {
        tracing::debug!("the kept copy was not upgraded: {}", error.message);
    }
    let mut terminal = Terminal {
        origin: Origin { folder: cli.folder.unwrap_or(".".into()), name: None, transport: Transport::Shell },
        json: cli.json,
    };
    let outcome = cli.agent.map(|name| name.parse::<AgentName>()).transpose().and_then(|name| {
        terminal.origin.name = name;
        run(cli.command, &terminal)
    });
    outcome.unwrap_or_else(|error| terminal::fail(&error, terminal.json))
}

fn parse(words: &[OsString]) -> Result<Cli, clap::Error> {
    // Only a call that ends in help or an error pays for laying the help out.
    Cli::try_parse_from(words)
        .map_err(|usage| help::grouped(Cli::command()).try_get_matches_from(words).err().unwrap_or(usage))
}

fn run(command: Command, terminal: &Terminal) -> Result<ExitCode> {
    match command {
        Command::Setup(command) => command.run(terminal),
        Command::Agents(command) => command.run(terminal),
        Command::Leases(command) => {
            // An agent with only the command line makes no other call that would put the guard back.
            if matches!(command, leases::Command::Reserve { .. })
                && let Some(warning) =
                    wiring::keep_up_for_agent(&terminal.origin.folder, &Environment::of_process()).warning
            {
                terminal::err(format!("warning: {}\n", text::one_line(&warning)));
            }
            command.run(terminal)
        }
        Command::Mail(command) => command.run(terminal),
        Command::Ledger(command) => command.run(terminal),
        Command::Review(command) => command.run(terminal),
        Command::Alone(command) => command.run(terminal),
        Command::Worktrees(command) => command.run(terminal),
        Command::Locks(command) => command.run(terminal),
        Command::Board(command) => command.run(terminal),
        Command::Serve(command) => command.run(terminal),
        Command::Hook(arguments) => arguments.run(terminal),
        Command::Mcp { tools } => {
            // An editor's command-line agent may read the same entry, and leave the placeholder in it.
            let folder =
                if terminal.origin.folder == Path::new(WORKSPACE) { Path::new(".") } else { &terminal.origin.folder };
            mcp::serve_stdio(folder, terminal.origin.name.clone(), tools).map(|()| ExitCode::SUCCESS)
        }
        Command::ManPages { folder } => {
            clap_mangen::generate_to(Cli::command(), &folder).context("write in", &folder).map(|()| ExitCode::SUCCESS)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tagout", &mut script);
            if terminal.json {
                terminal::out(format!("{}\n", serde_json::json!({ "script": String::from_utf8_lossy(&script) })))
            } else {
                terminal::out(script)
            }
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// An error quotes what was typed, so it is made again from words with their control characters spelled out.
fn harmless_usage(usage: clap::Error, words: &[OsString]) -> clap::Error {
    let escaped = words.iter().map(|word| word.to_str().map_or(word.clone(), |word| text::one_line(word).into()));
    parse(&Vec::from_iter(escaped)).err().unwrap_or(usage)
}

fn report_usage(usage: &clap::Error, json: bool) -> ExitCode {
    if json && usage.use_stderr() {
        let text = usage.render().to_string();
        let message: Vec<&str> =
            text.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
        return terminal::fail(&Error::new(Code::Usage, message.join(" "), "Run the command with --help."), true);
    }
    usage.print().ok();
    ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
}

/// Logs go to stderr, at the level that `TAGOUT_LOG` names.
fn start_logging() {
    use tracing_subscriber::{filter::Targets, prelude::*};
    let filter = env::text("TAGOUT_LOG").and_then(|filter| filter.parse().ok());
    let lines = || tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let log = tracing_subscriber::registry();
    match filter {
        Some(filter) => log.with(lines()).with::<Targets>(filter).init(),
        // These few are read by users, who have no use for a time and a module.
        None => {
            let warnings = Targets::new().with_target("tagout", tracing::Level::WARN);
            log.with(lines().without_time().with_target(false)).with(warnings).init();
        }
    }
}

fn duration(text: &str) -> Result<Duration, String> {
    time::parse_duration(text).map_err(|error| error.hint.for_shell)
}

fn moment(text: &str) -> Result<Time, String> {
    Time::parse(text).map_err(|error| error.hint.for_shell)
}

/// For ids and names.
fn parsed<T: std::str::FromStr<Err = Error>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: Error| error.hint.for_shell)
}

#[derive(clap::Args)]
struct Paging {
    /// Show at most N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on where a list was cut
    #[arg(long)]
    cursor: Option<String>,
}

impl Paging {
    /// For a list that is whole unless the user limits it.
    fn or_everything(self) -> Page {
        Page { limit: self.limit.or(Page::everything().limit), cursor: self.cursor }
    }

    /// For a list of long entries, which a program still gets whole.
    fn or_one_screen(self, terminal: &Terminal) -> Page {
        if terminal.json { self.or_everything() } else { Page { limit: self.limit.or(Some(10)), cursor: self.cursor } }
    }

    /// For a list that has no natural end.
    fn or_one_page(self) -> Page {
        Page { limit: self.limit, cursor: self.cursor }
    }
}
