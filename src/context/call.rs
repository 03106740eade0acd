//! A call: who asks, from where, and in which project.

use std::{cell::Cell, path::PathBuf};

use super::Project;
use crate::{
    base::{AgentName, Reader, Result, StateFile, id::digest},
    clients::{McpCaller, Session},
    coord::{Agent, LeaseTx, Outlook, agents, denials, tasks},
    git::Repo,
    process::Process,
};

/// As many files as one transaction deals with in a few milliseconds.
pub const BATCH: usize = 200;

/// One agent at work in one project.
pub struct Call {
    pub project: Project,
    pub agent: Agent,
    /// What relative paths are read from.
    pub folder: PathBuf,
    /// The process whose death ends the leases that this call takes.
    pub process: Option<Process>,
    pub origin: Origin,
    /// It goes along with the call's first lease transaction, and so needs none of its own.
    pub owes_heartbeat: Cell<bool>,
}

impl Call {
    /// One write transaction in which expired leases are gone and freed ones are handed over.
    pub fn with_leases<T>(&self, work: impl FnMut(&LeaseTx) -> Result<T>) -> Result<T> {
        self.with_leases_likely(Outlook::default(), work)
    }

    pub fn with_leases_likely<T>(&self, outlook: Outlook, mut work: impl FnMut(&LeaseTx) -> Result<T>) -> Result<T> {
        let outcome = LeaseTx::open(&self.project.store()?, self.project.rules(), outlook, |tx| {
            let outcome = work(tx)?;
            if self.owes_heartbeat.get() {
                agents::note_seen(tx, self.agent.lineage())?;
                tasks::renew_for(tx, &self.agent)?;
            }
            Ok(outcome)
        })?;
        self.owes_heartbeat.set(false);
        Ok(outcome)
    }

    /// For a call that has failed before its lease transaction could commit.
    pub fn pay_heartbeat(&self) -> Result<()> {
        if self.owes_heartbeat.get() { self.with_leases(|_| Ok(())) } else { Ok(()) }
    }

    /// Runs `work` on a few items at a time, and lets other writers to the coordination store in between.
    pub fn in_batches<T>(&self, items: &[T], mut work: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        for (index, some) in items.chunks(BATCH).enumerate() {
            if index > 0 {
                self.project.store()?.give_way();
            }
            work(some)?;
        }
        Ok(())
    }

    /// The same caller, at the root of another worktree.
    pub fn in_project(&self, project: &Project) -> Result<Call> {
        let (agent, process, origin) = (self.agent.clone(), self.process.clone(), self.origin.clone());
        let folder = project.repo()?.root.clone();
        Ok(Call { project: project.clone(), agent, folder, process, origin, owes_heartbeat: Cell::new(false) })
    }

    pub fn reader(&self) -> Reader {
        if matches!(self.origin.transport, Transport::Shell) { Reader::Shell } else { Reader::Tool }
    }

    /// The repository or submodule in which git would commit for this caller.
    pub fn innermost_repo(&self) -> Result<Repo> {
        self.project.repo()?.holder_of_folder(&self.folder)
    }

    /// Notes that the agent is denied or told `subject` in this worktree, and returns whether that is the first time lately.
    pub fn is_first_time(&self, subject: &str) -> Result<bool> {
        let subject = digest(&format!("{}\n{subject}", self.project.worktree()?));
        // A copy of the store would forget, and the second try would be stopped too. Where git can commit, its own folder is open.
        if self.project.is_on_copies() {
            let told = StateFile::<Vec<String>>::at(self.project.repo()?.git_dir.join("tagout-told"));
            return told.update(|told| {
                let is_new = !told.contains(&subject);
                told.extend(is_new.then_some(subject));
                is_new
            });
        }
        self.project.store()?.write(|tx| denials::note(tx, &self.agent.name, &subject))
    }
}

/// What an entry point knows about its caller.
#[derive(Clone, Debug)]
pub struct Origin {
    pub folder: PathBuf,
    /// From `--agent`, or the `agent` argument.
    pub name: Option<AgentName>,
    pub transport: Transport,
}

#[derive(Clone, Debug)]
pub enum Transport {
    /// A command or a git hook: this process belongs to the caller.
    Shell,
    /// An MCP call on stdio: this process serves one client.
    Mcp {
        /// The name that the server was started with.
        server_name: Option<AgentName>,
        caller: McpCaller,
    },
    /// A client's hook, which is told the session.
    Hook(Session),
    /// A request from the network: nothing about this process says who sent it.
    Http,
}

impl Origin {
    /// The CLI reads paths from the current folder, MCP and HTTP from the worktree's root.
    pub fn reads_paths_from_folder(&self) -> bool {
        matches!(self.transport, Transport::Shell)
    }
}

#[cfg(test)]
impl Call {
    /// A call by a live agent with hooks, sealed from the variables and the ancestors of the test's process.
    pub fn in_test(repo: &Repo, name: &str, transport: Transport) -> Call {
        let home = repo.root.with_file_name("home").display().to_string();
        let variables = crate::base::env::Variables::new([("HOME", home.as_str())]);
        let environment = super::Environment { variables, clock: Default::default(), ancestors: Some(Vec::new()) };
        let (project, name) = (Project::open(&repo.root, &environment).unwrap(), name.parse().unwrap());
        let join =
            |tx: &crate::store::Tx| agents::enrol(tx, &name, None, false).and_then(|_| agents::touch(tx, &name, None));
        let agent = Agent { hooked: true, ..project.store().unwrap().write(join).unwrap() };
        let origin = Origin { folder: repo.root.clone(), name: None, transport };
        Call { project, agent, folder: repo.root.clone(), process: None, origin, owes_heartbeat: false.into() }
    }
}
