//! A worktree with its settings and its store.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use tempfile::TempDir;

use super::{Environment, outage, shared_store::Shared};
use crate::{
    base::{AgentName, Code, Error, IoContext, Result},
    coord::{LeaseTx, Outlook, Rules},
    git::Repo,
    ledger,
    ledger::{Authors, LedgerTx},
    settings::Settings,
    store::Store,
};

#[derive(Clone)]
pub struct Project {
    /// Outside a repository only host-wide locks work, and agents live in the host's store.
    repo: Option<Repo>,
    folder: PathBuf,
    pub settings: Settings,
    pub environment: Environment,
    /// Found on first use, so that what needs only the ledger works whatever is wrong with it.
    shared: OnceLock<Result<Option<Shared>>>,
    /// Holds the stores of a call that must leave nothing behind.
    scratch: Option<Arc<TempDir>>,
}

impl Project {
    pub fn open(folder: &Path, environment: &Environment) -> Result<Project> {
        Self::of(Repo::discover(folder)?, folder, environment)
    }

    pub fn of(repo: Option<Repo>, folder: &Path, environment: &Environment) -> Result<Project> {
        let root = repo.as_ref().map(|repo| repo.root.as_path());
        let from_git = repo.as_ref().map_or(&[][..], |repo| &repo.configured_settings);
        let settings = Settings::load(root, from_git, &environment.variables)?;
        Ok(Project {
            settings,
            repo,
            folder: folder.to_owned(),
            environment: environment.clone(),
            shared: OnceLock::new(),
            scratch: None,
        })
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| {
            let message = format!("{} is not in a git worktree", self.folder.display());
            Error::new(Code::NoRepository, message, "Run this inside a repository, or name one with -C DIR.")
        })
    }

    /// The same project in each of its worktrees, the main checkout first.
    pub fn worktrees(&self) -> Result<Vec<Project>> {
        let there = |repo: Repo| Project { folder: repo.root.clone(), repo: Some(repo), ..self.clone() };
        Ok(self.repo()?.worktrees()?.into_iter().map(there).collect())
    }

    pub fn store(&self) -> Result<Store> {
        match (self.shared()?, &self.repo) {
            (Some(shared), _) => Ok(shared.store.clone()),
            (None, Some(repo)) => Ok(Store::in_folder(&repo.state_dir(), &self.environment.clock)),
            (None, None) => self.host_store(),
        }
    }

    /// For a call that only reads, where tagout has never stored anything: it gets stores that go when it ends.
    pub fn leaving_no_trace(self) -> Result<Project> {
        let Some(repo) = self
            .repo
            .clone()
            .filter(|repo| !repo.state_dir().exists() && !Shared::is_configured(repo, &self.environment))
        else {
            return Ok(self);
        };
        let scratch = tempfile::tempdir().context("write in", &std::env::temp_dir())?;
        Ok(Project { repo: Some(repo.with_state_in(scratch.path())), scratch: Some(Arc::new(scratch)), ..self })
    }

    /// For a call that stores nothing of worth, in a sandbox that keeps `.git` read-only: it gets copies of the stores.
    pub fn on_copies_if_read_only(self) -> Result<Project> {
        let Some(repo) = self.repo.clone() else { return Ok(self) };
        let state = repo.state_dir();
        if !state.exists() || tempfile::tempfile_in(&state).is_ok() {
            return Ok(self);
        }
        let scratch = tempfile::tempdir().context("write in", &std::env::temp_dir())?;
        // No writer may come between the copy of a database and that of its log.
        let locks = ["coordination.lock", "ledger.lock"].map(|name| fs::File::open(state.join(name)));
        for lock in locks.iter().flatten() {
            lock.lock_shared().context("lock", &state)?;
        }
        for folder in ["", "calls"] {
            let to = scratch.path().join(folder);
            fs::create_dir_all(&to).context("create", &to)?;
            let files = fs::read_dir(state.join(folder)).into_iter().flatten().flatten().map(|entry| entry.path());
            // A rewrite that is under way is another process's to finish.
            let is_left = |file: &PathBuf| {
                ["rewriting", "landing", "-shm"].iter().any(|end| file.to_string_lossy().ends_with(end))
            };
            for file in files.filter(|file| file.is_file() && !is_left(file)) {
                let copy = to.join(file.file_name().unwrap_or_default());
                fs::copy(&file, &copy)
                    .and_then(|_| fs::set_permissions(&copy, fs::Permissions::from_mode(0o600)))
                    .or_else(|cause| if file.exists() { Err(cause) } else { Ok(()) })
                    .context("copy", &file)?;
            }
        }
        Ok(Project { repo: Some(repo.with_state_in(scratch.path())), scratch: Some(Arc::new(scratch)), ..self })
    }

    /// Whether what the call stores goes when it ends.
    pub fn is_on_copies(&self) -> bool {
        self.scratch.is_some()
    }

    /// For a call that can do without a shared store: it does not wait for one that has just kept another waiting in vain.
    pub fn minding_outages(self) -> Project {
        match outage::current(&self) {
            Some(error) => self.without_store(error),
            None => self,
        }
    }

    /// Every use of the coordination store then fails at once, with this.
    pub fn without_store(self, error: Error) -> Project {
        Project { shared: OnceLock::from(Err(error)), ..self }
    }

    /// The project and server in words, if the store is PostgreSQL. They never hold the password.
    pub fn shared_store(&self) -> Result<Option<&str>> {
        Ok(self.shared()?.map(|shared| shared.description.as_str()))
    }

    /// Which clone this is, where several share the store.
    pub fn clone_id(&self) -> Result<Option<String>> {
        self.shared()?.map(Shared::clone_id).transpose()
    }

    fn shared(&self) -> Result<Option<&Shared>> {
        let find = || self.repo.as_ref().map_or(Ok(None), |repo| Shared::find(repo, &self.settings, &self.environment));
        self.shared.get_or_init(find).as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// The store that all of this user's repositories share.
    pub fn host_store(&self) -> Result<Store> {
        Ok(Store::in_folder(&self.host_dir()?, &self.environment.clock))
    }

    pub fn host_dir(&self) -> Result<PathBuf> {
        let variables = &self.environment.variables;
        let default = || Some(variables.xdg("XDG_STATE_HOME", ".local/state")?.join("tagout"));
        variables.path("TAGOUT_HOST_DIR").or_else(default).ok_or_else(|| {
            Error::new(Code::InvalidSettings, "there is no folder for host-wide locks", "Set HOME or TAGOUT_HOST_DIR.")
        })
    }

    /// The id of this worktree among the project's, in all of its clones.
    pub fn worktree(&self) -> Result<String> {
        let id = self.repo.as_ref().map_or(Ok(String::new()), Repo::worktree_id)?;
        Ok(match self.clone_id()? {
            Some(clone) => format!("{clone}/{id}"),
            None => id,
        })
    }

    /// Whether the ledger has edits under this name. It may remember agents that the store does not.
    pub fn knows_author(&self, name: &AgentName) -> Result<bool> {
        let Some(repo) = &self.repo else { return Ok(false) };
        Ok(ledger::read(repo, |tx| Ok(!Authors::load(tx)?.named(name).is_empty()))?.unwrap_or(false))
    }

    /// An agent picked a name after it had begun to work under another.
    pub fn rename_author(&self, from: &AgentName, to: &AgentName) -> Result<()> {
        if !self.knows_author(from)? {
            return Ok(());
        }
        LedgerTx::open(self.repo()?, |ledger| Authors::rename(ledger.tx, from, to))
    }

    pub fn rules(&self) -> Rules<'_> {
        let case = self.repo.as_ref().map(|repo| repo.case).unwrap_or_default();
        Rules { case, exempt: &self.settings.exempt, max_hold: self.settings.max_hold }
    }

    pub fn with_leases<T>(&self, work: impl FnMut(&LeaseTx) -> Result<T>) -> Result<T> {
        LeaseTx::open(&self.store()?, self.rules(), Outlook::default(), work)
    }
}
