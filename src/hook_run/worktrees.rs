//! The worktrees that one event touches. A file need not lie in the session's own.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use crate::{
    base::{Code, Error, RepoPath, Result, file::real},
    clients::Session,
    context::{Call, Environment, Origin, Project, Transport, outage},
    coord::{Agent, Lease},
    credit,
    credit::evidence::CallKey,
    git::{Repo, root_of},
    identity,
    identity::session_cache,
    ops,
    process::Process,
};

/// The session at work in one worktree.
pub struct WorktreeSession {
    pub call: Call,
    /// The coordination store is not asked: this hook has no use for it, or it has failed and each try may take seconds.
    pub is_offline: bool,
    /// The automatic reservations that this hook has taken.
    pub new_leases: Vec<Lease>,
    session: Session,
    faults: Vec<Error>,
}

struct Worktree {
    root: PathBuf,
    /// Nothing where tagout is not installed.
    project: Option<Project>,
    session: Option<WorktreeSession>,
}

pub struct Worktrees {
    session: Session,
    origin: Origin,
    environment: Environment,
    known: Vec<Worktree>,
    faults: Vec<Error>,
}

impl WorktreeSession {
    /// Where it cannot be stored the answer is no, or a denial could never be passed.
    pub fn is_first_time(&mut self, subject: &str) -> bool {
        self.try_store(|call| call.is_first_time(subject)) == Some(true)
    }

    /// Runs a step that needs the coordination store. An error becomes a warning.
    pub fn try_store<T>(&mut self, step: impl FnOnce(&mut Call) -> Result<T>) -> Option<T> {
        if self.is_offline {
            return None;
        }
        let started = Instant::now();
        let error = match step(&mut self.call) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        outage::note(&self.call.project, &error, started);
        self.is_offline = matches!(error.code, Code::StoreBusy | Code::StoreUnreachable);
        self.faults.push(error);
        None
    }

    pub fn call_key(&self, id: &str) -> CallKey {
        CallKey::of(&self.session, id, &self.call.folder)
    }
}

impl Worktrees {
    pub fn new(session: &Session, folder: &Path, environment: &Environment) -> Self {
        let origin = Origin { folder: folder.to_owned(), name: None, transport: Transport::Hook(session.clone()) };
        Self {
            session: session.clone(),
            origin,
            environment: environment.clone(),
            known: Vec::new(),
            faults: Vec::new(),
        }
    }

    /// The worktree that holds a folder, if tagout is installed there.
    pub fn around(&mut self, folder: &Path) -> Option<usize> {
        self.holding(&real(folder, true))
    }

    /// Where a path from `base::file::real` lies.
    pub fn locate(&mut self, path: &Path) -> Option<(usize, RepoPath)> {
        let index = self.holding(path)?;
        let repo = self.repo(index);
        let inside = path.strip_prefix(&self.known[index].root).ok()?;
        Some((index, repo.locate(&repo.root, inside).ok()?))
    }

    fn holding(&mut self, path: &Path) -> Option<usize> {
        // A link to a worktree is a file of the one around it.
        let root = root_of(if path.is_symlink() { path.parent()? } else { path })?;
        let index = self.known.iter().position(|known| known.root == root).unwrap_or_else(|| {
            let project = installed(root).and_then(|repo| {
                repo.map(|repo| Project::of(Some(repo), root, &self.environment).map(Project::minding_outages))
                    .transpose()
            });
            let project = project.unwrap_or_else(|error| {
                self.faults.push(error);
                None
            });
            self.known.push(Worktree { root: root.to_owned(), project, session: None });
            self.known.len() - 1
        });
        self.known[index].project.as_ref().map(|_| index)
    }

    pub fn project(&self, index: usize) -> &Project {
        self.known[index].project.as_ref().expect("only an installed worktree's index is given out")
    }

    pub fn repo(&self, index: usize) -> &Repo {
        self.project(index).repo().expect("it was opened from a repository")
    }

    /// Finds out who the session is there. The first time, it joins.
    pub fn enter(&mut self, index: usize) -> Option<&mut WorktreeSession> {
        if self.known[index].session.is_none() {
            match self.open(index) {
                Ok(session) => self.known[index].session = Some(session),
                Err(error) => self.faults.push(error),
            }
        }
        self.known[index].session.as_mut()
    }

    /// The same, for a step that goes on to use the ledger.
    pub fn enter_to_record(&mut self, index: usize) -> Option<&mut WorktreeSession> {
        if self.known[index].session.is_none() {
            credit::opening_ledger_beside(&self.project(index).clone(), || self.enter(index).is_some());
        }
        self.known[index].session.as_mut()
    }

    /// The same, for a step that needs only the ledger. A session that is known here already does not
    /// open the coordination store, and so gets no mail.
    pub fn enter_ledger(&mut self, index: usize) -> Option<&mut WorktreeSession> {
        if self.known[index].session.is_none()
            && let Some(agent) = session_cache::read(self.project(index), &self.session)
        {
            self.known[index].session = Some(self.session_of(index, agent, None, true, Vec::new()));
        }
        self.enter_to_record(index)
    }

    fn open(&self, index: usize) -> Result<WorktreeSession> {
        let project = self.project(index).clone();
        let origin = self.origin.clone();
        let mut faults: Vec<Error> = ops::finish_interrupted(&project).err().into_iter().collect();
        let started = Instant::now();
        let (agent, process, is_offline) = match identity::resolve(&project, &origin) {
            Ok((agent, process)) => {
                faults.extend(session_cache::keep(&project, &self.session, &agent).err());
                (agent, process, false)
            }
            Err(error) => {
                outage::note(&project, &error, started);
                let agent = session_cache::or_invent(&project, &self.session).map_err(|_| error.clone())?;
                faults.push(error);
                (agent, None, true)
            }
        };
        Ok(self.session_of(index, agent, process, is_offline, faults))
    }

    fn session_of(
        &self,
        index: usize,
        agent: Agent,
        process: Option<Process>,
        is_offline: bool,
        faults: Vec<Error>,
    ) -> WorktreeSession {
        let call = Call {
            project: self.project(index).clone(),
            agent,
            folder: self.repo(index).root.clone(),
            process,
            origin: self.origin.clone(),
            owes_heartbeat: false.into(),
        };
        WorktreeSession { call, is_offline, new_leases: Vec::new(), session: self.session.clone(), faults }
    }

    pub fn entered(&mut self) -> impl Iterator<Item = &mut WorktreeSession> {
        self.known.iter_mut().filter_map(|known| known.session.as_mut())
    }

    pub fn faults(&mut self) -> Vec<Error> {
        let mut faults = std::mem::take(&mut self.faults);
        for session in self.entered() {
            faults.append(&mut session.faults);
        }
        faults
    }
}

/// Whether `tagout init` has run in the repository around `folder`.
pub fn is_installed(folder: &Path) -> bool {
    root_of(&real(folder, true)).is_some_and(|root| matches!(installed(root), Ok(Some(_))))
}

fn installed(root: &Path) -> Result<Option<Repo>> {
    Ok(Repo::discover(root)?.filter(|repo| repo.root == root && repo.is_installed()))
}
