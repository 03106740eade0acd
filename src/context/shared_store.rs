//! A clone's part in a store that it shares with others: which store, which project, which clone.

use std::{fs, os::unix::fs::DirBuilderExt, sync::OnceLock};

use super::Environment;
use crate::{
    base::{Code, Error, IoContext, Result, env::Variables, id},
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
    pub fn find(repo: &Repo, settings: &Settings, environment: &Environment) -> Result<Option<Shared>> {
        let Some(url) = url(repo, &environment.variables) else { return Ok(None) };
        let project = settings.project.clone().map_or_else(|| remembered(repo, "root-commit", root_commit), Ok)?;
        let (store, place) = Store::in_postgres(&url, &project, &environment.clock)?;
        let description = format!("project {project}, in {place}");
        Ok(Some(Shared { store, description, repo: repo.clone(), clone_id: OnceLock::new() }))
    }

    pub fn clone_id(&self) -> Result<String> {
        let make = || {
            // Machines that start from one image have the same file, and many have the same host name.
            let mark = remembered(&self.repo, "clone-id", |_| Ok(id::random()))? + &process::host_name();
            Ok(blake3::hash(mark.as_bytes()).to_hex()[..16].to_owned())
        };
        self.clone_id.get_or_init(make).clone()
    }
}

/// A fact that is worked out once for a clone, and kept in a file.
fn remembered(repo: &Repo, name: &str, work_out: fn(&Repo) -> Result<String>) -> Result<String> {
    let folder = repo.state_dir();
    let file = folder.join(name);
    let read = || fs::read_to_string(&file).map(|text| text.trim().to_owned());
    let is_emptied = match read() {
        Ok(fact) if !fact.is_empty() => return Ok(fact),
        found => found.is_ok(),
    };
    let fact = work_out(repo)?;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).context("create", &folder)?;
    let draft = tempfile::NamedTempFile::new_in(&folder).context("write in", &folder)?;
    fs::write(&draft, fact).context("write", draft.path())?;
    // Of two that race, one wins and both read its fact.
    if is_emptied { draft.persist(&file) } else { draft.persist_noclobber(&file) }.ok();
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
