//! A worktree with its settings and its store.

mod names;
mod shared;

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use self::shared::Shared;
use crate::{
    base::{Code, Error, Result, env, env::Variables},
    git::Repo,
    leases::{Desk, Rules},
    settings::Settings,
    store::Store,
};

#[derive(Clone)]
pub struct Project {
    /// Outside a repository only host-wide locks work, and agents live in the host's store.
    repo: Option<Repo>,
    folder: PathBuf,
    pub settings: Settings,
    /// Found on first use, so that what needs only the ledger works whatever is wrong with it.
    shared: OnceLock<Result<Option<Shared>>>,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Project> {
        Self::of(Repo::discover(folder)?, folder)
    }

    pub fn of(repo: Option<Repo>, folder: &Path) -> Result<Project> {
        Ok(Project {
            settings: Settings::load(repo.as_ref())?,
            repo,
            folder: folder.to_owned(),
            shared: OnceLock::new(),
        })
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().ok_or_else(|| {
            let message = format!("{} is not in a git worktree", self.folder.display());
            Error::new(Code::NoRepository, message, "Run this inside a repository, or name one with -C DIR.")
        })
    }

    pub fn store(&self) -> Result<Store> {
        match (self.shared()?, &self.repo) {
            (Some(shared), _) => Ok(shared.store.clone()),
            (None, Some(repo)) => Ok(Store::in_folder(&repo.state_dir())),
            (None, None) => Self::host_store(),
        }
    }

    /// The project and server in words, if the store is PostgreSQL. They never hold the password.
    pub fn shared_store(&self) -> Result<Option<&str>> {
        Ok(self.shared()?.map(|shared| shared.description.as_str()))
    }

    fn shared(&self) -> Result<Option<&Shared>> {
        let find = || self.repo.as_ref().map_or(Ok(None), |repo| Shared::find(repo, &self.settings));
        self.shared.get_or_init(find).as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// The store that all of this user's repositories share.
    pub fn host_store() -> Result<Store> {
        Ok(Store::in_folder(&Self::host_dir()?))
    }

    pub fn host_dir() -> Result<PathBuf> {
        let default = || Some(Variables::of_process().xdg("XDG_STATE_HOME", ".local/state")?.join("tagout"));
        env::path("TAGOUT_HOST_DIR").or_else(default).ok_or_else(|| {
            Error::new(Code::InvalidSettings, "there is no folder for host-wide locks", "Set HOME or TAGOUT_HOST_DIR.")
        })
    }

    /// The id of this worktree among the project's, in all of its clones.
    pub fn worktree(&self) -> Result<String> {
        let id = self.repo.as_ref().map_or(Ok(String::new()), Repo::worktree_id)?;
        Ok(match self.shared()? {
            Some(shared) => format!("{}/{id}", shared.clone_id()?),
            None => id,
        })
    }

    pub fn rules(&self) -> Rules<'_> {
        let case = self.repo.as_ref().map(|repo| repo.case).unwrap_or_default();
        Rules { case, exempt: &self.settings.exempt, max_hold: self.settings.max_hold }
    }

    pub fn at_desk<T>(&self, work: impl FnMut(&Desk) -> Result<T>) -> Result<T> {
        Desk::open(&self.store()?, self.rules(), work)
    }
}
