//! Commands about named locks and host resources.

use std::{ffi::OsString, process::ExitCode, time::Duration};

use super::{Paging, Terminal, duration, parsed, terminal};
use crate::{
    base::{LeaseId, Reader, Result},
    ops::{
        locks::{Kill, KillScope, ListLocks, Lock, Reap, RenewLock, Safety, Unlock},
        mail,
    },
    runner,
    runner::{Answer, Needs, Ran, Run},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take named locks, all or nothing. Asking again renews
    Lock {
        /// Any name in this project, host:NAME for all projects, a resource, a pool, or file:PATH
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        terms: Terms,
        /// Queue for them this long if they are held
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        wait: Option<Duration>,
        /// Keep the place in the queue that an earlier wait ended with
        #[arg(long, value_name = "TOKEN")]
        wake_token: Option<String>,
        /// Take them from their holders, who are told
        #[arg(long)]
        force: bool,
        /// Only renew them, and exit 3 if one was lost
        #[arg(long, conflicts_with_all = ["wait", "wake_token", "force", "reason"])]
        renew: bool,
    },
    /// Release named locks
    Unlock {
        /// As given to lock. A pool stands for the members that you hold
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        /// Only if it is still held under this token
        #[arg(long, value_name = "ID", value_parser = parsed::<LeaseId>)]
        token: Option<LeaseId>,
        /// Other agents' too, who are told
        #[arg(long)]
        force: bool,
    },
    /// List locks and resources: free, claimed, expired or dead_pid
    Locks {
        /// One lock or pool, with its processes
        name: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Run a command, hold locks meanwhile, and credit you with its changes. Passes on its exit code
    Run {
        /// A lock to hold. Repeat it for several
        #[arg(long = "lock", value_name = "NAME")]
        locks: Vec<String>,
        #[command(flatten)]
        terms: Terms,
        /// Exit 3 if the locks are still held after this long [default: wait for good]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        wait: Option<Duration>,
        /// A program and its arguments. For shell syntax, use sh -c
        #[arg(required = true, last = true)]
        command: Vec<OsString>,
    },
    /// Clear abandoned locks, end the processes of resources that nobody holds, and remove stale SingletonLock files
    Reap {
        /// Only show what would be done
        #[arg(long)]
        dry_run: bool,
    },
    /// End the processes of registered resources
    #[command(subcommand)]
    Kill(KillCommand),
}

#[derive(clap::Args)]
pub struct Terms {
    /// Why, for whoever is refused
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// How long they last without a renewal [default: 15m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    ttl: Option<Duration>,
}

#[derive(clap::Subcommand)]
pub enum KillCommand {
    /// Of the resources that nobody holds
    Orphans {
        /// Only show what would be done
        #[arg(long)]
        dry_run: bool,
    },
    /// Of every resource, and list those that are spared because they are in use
    All(KillOptions),
    /// Of one resource, unless another agent is using it
    Instance {
        name: String,
        #[command(flatten)]
        options: KillOptions,
    },
}

#[derive(clap::Args)]
pub struct KillOptions {
    /// Take a resource that is in use from its holder, who is told
    #[arg(long)]
    force: bool,
    /// Only show what would be done
    #[arg(long)]
    dry_run: bool,
}

impl Terms {
    fn lock(self, names: Vec<String>, wait: Duration) -> Lock {
        Lock { names, reason: self.reason.unwrap_or_default(), ttl: self.ttl, wait, ..Lock::default() }
    }
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Command::Lock { names, terms, renew: true, .. } => {
                terminal.perform(RenewLock { names, token: None, ttl: terms.ttl })
            }
            Command::Lock { names, terms, wait, wake_token, force, .. } => {
                terminal.perform(Lock { wake_token, force, ..terms.lock(names, wait.unwrap_or_default()) })
            }
            Command::Unlock { names, token, force } => terminal.perform(Unlock { names, token, force }),
            Command::Locks { name, paging } => {
                terminal.perform(ListLocks { name, grep: None, page: paging.or_everything() })
            }
            Command::Run { locks, terms, wait, mut command } => {
                let lock = terms.lock(locks, wait.unwrap_or(Duration::MAX));
                run(Run { lock, program: command.remove(0), arguments: command }, terminal)
            }
            Command::Reap { dry_run } => terminal.perform(Reap { dry_run }),
            Command::Kill(command) => {
                let (scope, KillOptions { force, dry_run }) = match command {
                    KillCommand::Orphans { dry_run } => (KillScope::Orphans, KillOptions { force: false, dry_run }),
                    KillCommand::All(options) => (KillScope::All, options),
                    KillCommand::Instance { name, options } => (KillScope::Instance(name), options),
                };
                terminal.perform(Kill { scope, safety: if force { Safety::Force } else { Safety::IdleOnly }, dry_run })
            }
        }
    }
}

/// Standard output is the command's, so all that is said around it goes to standard error.
fn run(run: Run, terminal: &Terminal) -> Result<ExitCode> {
    let say = terminal::say;
    let mut call = runner::open_call(terminal.origin.clone(), Needs::of::<Lock>())?;
    let ran = run.execute(&mut call, &say)?;
    for warning in &call.project.settings.warnings {
        say(warning);
    }
    Ok(match ran {
        Ran::Refused(locked) if terminal.json => terminal.show(Answer::of(&*locked, Reader::Shell)?),
        Ran::Refused(locked) => {
            let answer = Answer::of(&*locked, Reader::Shell)?;
            terminal::err(&answer.text);
            terminal.show(Answer { text: String::new(), ..answer })
        }
        Ran::NotStarted(error, code) => {
            terminal::fail(&error, terminal.json);
            ExitCode::from(code)
        }
        Ran::Exited(code) => {
            terminal::err(mail::deliver(&call).unwrap_or_default().to_string());
            ExitCode::from(code)
        }
    })
}
