//! Where the tagout binary is, as hooks and clients will look for it.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use semver::Version;

use super::plan;
use crate::{
    base::{Error, IoContext, Result, env, env::Variables, file::real},
    clients::config::KEPT_COPY,
    git::Repo,
};

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    let folders = env::path("PATH")?;
    std::env::split_paths(&folders).map(|dir| dir.join(program)).find(|path| path.is_absolute() && is_executable(path))
}

/// A package manager's link on PATH outlives the versioned file that it points to.
fn own_path() -> Result<PathBuf> {
    let own = std::env::current_exe().and_then(|path| path.canonicalize()).map_err(Error::internal)?;
    Ok(on_path("tagout").filter(|link| link.canonicalize().is_ok_and(|target| target == own)).unwrap_or(own))
}

/// Holds the path in a form that a shell script can read without starting a program.
pub fn record_file(repo: &Repo) -> PathBuf {
    repo.state_dir().join("binary")
}

pub fn record(repo: &Repo, binary: &Path) -> Result<()> {
    plan::write(&record_file(repo), &[binary.as_os_str().as_bytes(), b"\n"].concat(), plan::PLAIN)
}

pub fn recorded(repo: &Repo) -> Option<PathBuf> {
    Some(OsStr::from_bytes(fs::read(record_file(repo)).ok()?.strip_suffix(b"\n")?).into())
}

/// The path that the wiring is to name: this binary's own, or that of a kept copy if it may not last.
pub fn lasting_path(variables: &Variables) -> Result<PathBuf> {
    let own = own_path()?;
    Ok(kept_copy(variables).filter(|_| is_temporary(&own, variables)).unwrap_or(own))
}

/// Whether the binary that `init` recorded has gone, and this one can take its place. `home` is the one
/// that `init` ran with. A server that was started before the upgrade has no file left to offer.
pub fn has_moved(recorded: Option<&Path>, home: Option<&Path>, variables: &Variables) -> bool {
    recorded.is_some_and(|path| !path.exists()) && home == variables.path("HOME").as_deref() && own_path().is_ok()
}

/// Whether `tagout` on PATH is one that will still be there for an agent's shell.
pub fn is_on_path_for_good(variables: &Variables) -> bool {
    on_path("tagout").is_some_and(|path| !is_temporary(&path, variables))
}

/// Whether it lies in a cache, as with `npx` and `uvx`, or in a project's environment. Those are
/// deleted and made anew without a thought for the hooks.
fn is_temporary(path: &Path, variables: &Variables) -> bool {
    // Global npm packages are in lib/node_modules, with no package.json beside it.
    let outermost_modules = path.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let is_in_cache = |cache: Option<PathBuf>| cache.is_some_and(|cache| path.starts_with(real(&cache, true)));
    outermost_modules
        .is_some_and(|folder| !folder.ends_with("lib/node_modules") || folder.with_file_name("package.json").exists())
        || path.ancestors().nth(2).is_some_and(|environment| environment.join("pyvenv.cfg").exists())
        || is_in_cache(variables.xdg("XDG_CACHE_HOME", ".cache"))
        || is_in_cache(variables.path("HOME").map(|home| home.join("Library/Caches")))
}

fn kept_copy(variables: &Variables) -> Option<PathBuf> {
    Some(variables.path("HOME")?.join(KEPT_COPY))
}

fn kept_version(copy: &Path) -> Option<Version> {
    fs::read_to_string(copy.with_file_name("version")).ok()?.parse().ok()
}

fn own_version() -> Version {
    env!("CARGO_PKG_VERSION").parse().expect("cargo has checked it")
}

/// Makes [`lasting_path`] true. Every repository shares the copy, so a newer one is left in place.
pub fn keep(variables: &Variables) -> Result<()> {
    let (own, copy) = (own_path()?, lasting_path(variables)?);
    if copy == own || is_executable(&copy) && kept_version(&copy) > Some(own_version()) {
        return Ok(());
    }
    write_copy(&own, &copy)
}

fn write_copy(own: &Path, copy: &Path) -> Result<()> {
    plan::write(copy, &fs::read(own).context("read", own)?, plan::EXECUTABLE)?;
    plan::write(&copy.with_file_name("version"), own_version().to_string().as_bytes(), plan::PLAIN)
}

/// A newer tagout may convert the stores, which an older kept copy could then no longer read.
pub fn upgrade_kept_copy(variables: &Variables) -> Result<()> {
    match kept_copy(variables) {
        Some(copy) if kept_version(&copy).is_some_and(|version| version < own_version()) => {
            write_copy(&own_path()?, &copy)
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caches_and_projects_environments_do_not_last() {
        let variables = Variables::new([("HOME", "/nowhere")]);
        for (path, expected) in [
            ("/nowhere/.npm/_npx/1f/node_modules/@tagout/cli-linux-x64/bin/tagout", true),
            ("/work/app/node_modules/.pnpm/x@1/node_modules/@tagout/cli-linux-x64/bin/tagout", true),
            ("/nowhere/.cache/uv/archive-v0/x/bin/tagout", true),
            ("/nowhere/Library/Caches/pipx/x/bin/tagout", true),
            ("/usr/lib/node_modules/tagout/node_modules/@tagout/cli-linux-x64/bin/tagout", false),
            ("/nowhere/.cargo/bin/tagout", false),
            ("/nowhere/.local/bin/tagout", false),
        ] {
            assert_eq!(is_temporary(Path::new(path), &variables), expected, "{path}");
        }
    }
}
