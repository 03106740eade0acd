//! After `init --global`, a repository is set up by its first agent session.

use std::path::{Path, PathBuf};

use super::{Init, global, init, repositories};
use crate::{
    base::{Code, Error, Result, env::Variables, file::real},
    context::{Environment, Project},
    copy,
    git::{Repo, outermost_root},
};

/// `uninstall` leaves this behind, and `init` removes it.
pub(super) fn opt_out_file(repo: &Repo) -> PathBuf {
    repo.common_dir.join("tagout-off")
}

/// Why an agent's session does not set this repository up.
pub(super) fn objection(repo: &Repo, variables: &Variables) -> Option<&'static str> {
    if opt_out_file(repo).exists() {
        Some("`tagout uninstall` was run in it")
    } else if variables.path("HOME").is_some_and(|home| real(&home, true).starts_with(&repo.root)) {
        Some("it holds your home folder")
    } else if repo.is_bare || copy::original_of(&repo.root.join(".git")).is_some() {
        Some("it is no checkout")
    } else if !repo.is_trusted() {
        Some("git does not trust it")
    } else {
        None
    }
}

/// Whether a session in this folder is meant to set its repository up.
pub fn is_due(folder: &Path, variables: &Variables) -> bool {
    global::is_installed(variables)
        && matches!(Repo::discover(folder), Ok(Some(repo)) if objection(&repo, variables).is_none())
}

/// The worktree around `folder`, if tagout is set up there or could be now.
pub fn cover(folder: &Path, environment: &Environment) -> Result<Option<Repo>> {
    let variables = &environment.variables;
    let Ok(Some(repo)) = Repo::discover(folder) else { return Ok(None) };
    if repo.is_installed() || !global::is_installed(variables) {
        return Ok(Some(repo).filter(Repo::is_installed));
    }
    // A submodule is covered from the repository that has it.
    let Some(repo) = Repo::discover(outermost_root(&repo.root))?.filter(|repo| objection(repo, variables).is_none())
    else {
        return Ok(None);
    };
    let request = Init { clients: Some(Vec::new()), is_automatic: true, ..Init::default() };
    init(&Project::of(Some(repo.clone()), &repo.root, environment)?, request)?;
    repositories::add(&repo, variables);
    Ok(Some(repo))
}

/// The user's MCP server is offered in every folder, and must store nothing where tagout is to stay out.
pub fn admit_server(folder: &Path, environment: &Environment) -> Result<()> {
    if global::is_installed(&environment.variables)
        && cover(folder, environment)?.is_none()
        && let Some(why) = Repo::discover(folder)?.and_then(|repo| objection(&repo, &environment.variables))
    {
        let hint = "Go on without its tools. The user can turn it on with `tagout init`.";
        return Err(Error::new(Code::InvalidSettings, format!("tagout is off in this repository, since {why}"), hint));
    }
    Ok(())
}
