//! `installed.json`: what `init` was asked for and what it touched. The hooks do nothing without it.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{installed_file::InstalledFile, plan, worktree::SetupWorktree};
use crate::{
    base::{Code, Error, IoContext, Result},
    clients::{self, ClientRef},
    git::Repo,
    store::FileLock,
};

const FORMAT: u64 = 1;
pub const NAME: &str = "installed.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    format: u64,
    pub shared: bool,
    /// An agent's session has set the repository up, after `init --global`, and nobody has run `init` in it.
    pub is_automatic: bool,
    /// Their names. A newer tagout may have added one that this one does not know.
    clients: Vec<String>,
    /// The MCP tool sets beside core.
    pub tools: Vec<String>,
    /// The home folder of whoever ran `init`. Under another, as in a container, the binary is elsewhere without having moved.
    pub home: Option<PathBuf>,
    /// Where the binary was at the latest `init`, if it has moved since. Hooks that may not change still name that.
    pub binary_of_init: Option<PathBuf>,
    pub files: Vec<InstalledFile>,
    /// Kept because `core.hooksPath` may point elsewhere by the time of `uninstall`.
    pub hook_folders: BTreeSet<PortablePath>,
    /// The hooks that are kept out of `git status`, from a worktree's root.
    pub hidden_hooks: BTreeSet<PathBuf>,
    /// Folders, and git's exclude file, that did not exist before. They go if they are left empty.
    pub made: BTreeSet<PortablePath>,
}

/// A path that stays right when the repository is moved or copied.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PortablePath {
    /// The worktree that `path` is read from. With none, git's common folder.
    worktree: Option<String>,
    path: PathBuf,
}

impl PortablePath {
    pub fn of(worktrees: &[SetupWorktree], path: &Path) -> PortablePath {
        let worktree = SetupWorktree::containing(worktrees, path);
        let base = worktree.map_or(&worktrees[0].repo.common_dir, |worktree| &worktree.repo.root);
        PortablePath {
            worktree: worktree.map(SetupWorktree::name),
            path: path.strip_prefix(base).unwrap_or(path).to_owned(),
        }
    }

    /// For a file of the user's own config.
    pub fn absolute(path: &Path) -> PortablePath {
        PortablePath { worktree: None, path: path.to_owned() }
    }

    /// Of one that is absolute.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its path from its worktree's root, if it is in one.
    pub fn in_worktree(&self) -> Option<&Path> {
        if self.worktree.is_some() { Some(&self.path) } else { None }
    }

    /// Its absolute path, or `None` once its worktree is gone.
    pub fn find(&self, worktrees: &[SetupWorktree]) -> Option<PathBuf> {
        let base = match &self.worktree {
            Some(name) => &worktrees.iter().find(|worktree| worktree.name() == *name)?.repo.root,
            None => &worktrees[0].repo.common_dir,
        };
        Some(base.join(&self.path))
    }
}

pub fn file(common_dir: &Path) -> PathBuf {
    common_dir.join("tagout").join(NAME)
}

/// Two worktrees can be added at once, and each runs `init`.
pub fn lock(repo: &Repo) -> Result<FileLock> {
    lock_in(&repo.state_dir())
}

pub fn lock_in(folder: &Path) -> Result<FileLock> {
    let path = folder.join("setup.lock");

    FileLock::acquire(&path, Duration::from_secs(60)).context("lock", &path)?.ok_or_else(|| {
        Error::new(Code::StoreBusy, "another `tagout init` is still running here", "Try again when it has ended.")
    })
}

impl Manifest {
    pub fn load(repo: &Repo) -> Result<Option<Manifest>> {
        Self::read(&file(&repo.common_dir))
    }

    pub fn read(path: &Path) -> Result<Option<Manifest>> {
        let Some(bytes) = plan::read(path)? else { return Ok(None) };
        let damaged = |cause: serde_json::Error| {
            let message = format!("{} is damaged: {cause}", path.display());
            Error::new(Code::StoreDamaged, message, "Delete that file, then run `tagout init` again.")
        };
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if let Some(newer) = json["format"].as_u64().filter(|&format| format > FORMAT) {
            let message = format!("{} has format {newer}, and this tagout reads up to format {FORMAT}", path.display());
            return Err(Error::new(Code::StoreTooNew, message, "Upgrade tagout. Nothing was changed."));
        }
        serde_json::from_value(json).map(Some).map_err(damaged)
    }

    pub fn known_clients(&self) -> Vec<ClientRef> {
        clients::ALL.into_iter().filter(|client| self.clients.iter().any(|name| name == client.name())).collect()
    }

    pub fn unknown_clients(&self) -> Vec<&str> {
        self.clients.iter().map(String::as_str).filter(|name| clients::named(name).is_none()).collect()
    }

    /// The names stay in the order of [`clients::ALL`], with unknown ones last.
    pub fn add_client(&mut self, client: ClientRef) {
        if self.clients.iter().any(|name| name == client.name()) {
            return;
        }
        self.clients.push(client.name().to_owned());
        let position = |name: &String| clients::ALL.iter().position(|client| client.name() == name);
        self.clients.sort_by_key(|name| position(name).unwrap_or(usize::MAX));
    }

    pub fn save(&mut self, repo: &Repo) -> Result<()> {
        self.write(&file(&repo.common_dir))
    }

    pub fn write(&mut self, path: &Path) -> Result<()> {
        self.format = FORMAT;
        let bytes = serde_json::to_vec_pretty(self).context("write", path)?;
        if plan::read(path)?.as_ref() == Some(&bytes) { Ok(()) } else { plan::write(path, &bytes, plan::PRIVATE) }
    }
}
