//! What every door does with a request: find the project and the agent, run one operation,
//! wait if it asks to, and add the agent's mail to the reply.

mod operation;
mod project;
mod waiting;

use std::path::{Path, PathBuf};

pub use operation::{Answer, Job, Operation, Reply, Wait};
pub use project::Project;
pub use waiting::{perform, perform_async};

use crate::{
    agents::{Agent, Origin, identity},
    base::{IoContext, Result},
    leases::Desk,
    ledger,
    process::Process,
};

/// One agent at work in one project.
pub struct Call {
    pub project: Project,
    pub agent: Agent,
    /// What relative paths are read from.
    pub folder: PathBuf,
    /// The process whose death ends the leases that this call takes.
    pub process: Option<Process>,
    pub origin: Origin,
}

impl Call {
    pub fn open(origin: Origin, needs_repository: bool) -> Result<Call> {
        let folder = origin.folder.canonicalize().context("enter", &origin.folder)?;
        let project = Project::open(&folder)?;
        if needs_repository {
            project.repo()?;
        }
        Self::within(project, folder, origin)
    }

    pub fn within(mut project: Project, folder: PathBuf, origin: Origin) -> Result<Call> {
        ledger::finish_interrupted(&project)?;
        let identity::Resolved { agent, process, folder: works_in } = identity::resolve_fully(&project, &origin)?;
        if let Some(other) = works_in.and_then(|folder| other_worktree(&project, &folder)) {
            project = other;
            ledger::finish_interrupted(&project)?;
        }
        let folder = match project.repo() {
            Ok(repo) if !origin.reads_paths_from_folder() => repo.root.clone(),
            _ => folder,
        };
        Ok(Call { project, agent, folder, process, origin })
    }

    /// One write transaction in which expired leases are gone and freed ones are handed over.
    pub fn at_desk<T>(&self, work: impl FnMut(&Desk) -> Result<T>) -> Result<T> {
        self.project.at_desk(work)
    }
}

/// A sub-agent may work in another worktree than the MCP server that it shares with its parent.
fn other_worktree(project: &Project, folder: &Path) -> Option<Project> {
    let own = project.repo().ok().filter(|own| own.root != folder)?;
    let other = Project::open(folder).ok()?;
    other.repo().is_ok_and(|repo| repo.common_dir == own.common_dir && repo.root != own.root).then_some(other)
}
