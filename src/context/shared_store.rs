//! A clone's part in a store that it shares with others: which store, which project, which clone.

use std::{fs, sync::OnceLock};

use super::Environment;
use crate::{
    base::{
        Code, Error, IoContext, Result,
        env::Variables,
        file::{IfExists, write_atomically},
        id,
    },
    git::Repo,
    process,
    settings::Settings,
    store::Store,
};

#[derive(Clone)]
pub struct Shared {
    pub store: Store,
    /// For people: the project and its server, without the password.
    pub description: String,
    repo: Repo,
    clone_id: OnceLock<Result<String>>,
}

/// Never from a file that a clone brings along.
fn url(repo: &Repo, variables: &Variables) -> Option<String> {
    variables.text("TAGOUT_STORE").or_else(|| repo.configured_store.clone()).filter(|url| !url.trim().is_empty())
}

impl Shared {
    pub fn is_configured(repo: &Repo, environment: &Environment) -> bool {
        url(repo, &environment.variables).is_some()
    }

    pub fn find(repo: &Repo, settings: &Settings, environment: &Environment) -> Result<Option<Shared>> {
        let Some(url) = url(repo, &environment.variables) else { return Ok(None) };
        let project = match &settings.project {
            Some(project) => project.clone(),
            None => remembered(repo, "root-commit", root_commit)?,
        };
        let (store, place) = Store::in_postgres(&url, &project, &environment.clock)?;
        let description = format!("project {project}, in {place}");
        Ok(Some(Shared { store, description, repo: repo.clone(), clone_id: OnceLock::new() }))
    }

    pub fn clone_id(&self) -> Result<String> {
        let make = || {
            // Machines that start from one image have the same file, and many have the same host name.
            let mark = remembered(&self.repo, "clone-id", |_| Ok(id::random()))? + &host_at_boot(&self.repo)?;
            Ok(blake3::hash(mark.as_bytes()).to_hex()[..16].to_owned())
        };
        self.clone_id.get_or_init(make).clone()
    }
}

/// The host's name as this clone first saw it since the machine started. A Mac's changes with the network.
fn host_at_boot(repo: &Repo) -> Result<String> {
    let (file, boot) = (repo.state_dir().join("host"), format!("{} ", process::boot()));
    if let Some(host) = fs::read_to_string(&file).unwrap_or_default().strip_prefix(&boot) {
        return Ok(host.to_owned());
    }
    let host = process::host_name();
    write_atomically(&file, format!("{boot}{host}").as_bytes(), IfExists::Replace).map(|()| host)
}

/// A fact that is worked out once for a clone, and kept in a file.
fn remembered(repo: &Repo, name: &str, work_out: fn(&Repo) -> Result<String>) -> Result<String> {
    let file = repo.state_dir().join(name);
    let read = || fs::read_to_string(&file).map(|text| text.trim().to_owned());
    let is_emptied = match read() {
        Ok(fact) if !fact.is_empty() => return Ok(fact),
        found => found.is_ok(),
    };
    write_atomically(&file, work_out(repo)?.as_bytes(), if is_emptied { IfExists::Replace } else { IfExists::Keep })?;
    read().context("read", &file)
}

fn root_commit(repo: &Repo) -> Result<String> {
    let unnamed = |why: &str| {
        let hint = "Name it, the same in every clone: set TAGOUT_PROJECT, run `git config tagout.project NAME`, or commit `project = \"NAME\"` in .tagout.toml.";
        Error::new(Code::InvalidSettings, format!("the project has no name in the shared store, and {why}"), hint)
    };
    if repo.is_shallow() {
        return Err(unnamed("a shallow clone does not know its root commit"));
    }
    repo.root_commit()?.ok_or_else(|| unnamed("there is no commit yet to name it by"))
}
