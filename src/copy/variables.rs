//! The environment of a command in a copy.

use std::{ffi::OsString, fs, os::unix::ffi::OsStrExt};

use bstr::ByteSlice;

use super::{files, paths::Mapping, slots::Slot};
use crate::{
    base::{FileMode, Result, env::Variables},
    git::{self, Repo},
};

const PYTHON_START: &str = include_str!("../../hooks/python/sitecustomize.py");

/// What has to differ from this process's own. A variable with no value is removed.
pub fn for_copy(
    original: &Repo,
    slot: &Slot,
    mapping: &Mapping,
    variables: &Variables,
) -> Result<Vec<(OsString, Option<OsString>)>> {
    let mapped = variables.pairs().map(|(name, value)| (name.clone(), value, mapping.word(value)));
    let mut changes =
        Vec::from_iter(mapped.filter(|(_, old, new)| *old != new).map(|(name, _, new)| (name, Some(new))));
    changes.extend(git::INHERITED.map(|name| (name.into(), None)));
    let mut set = |name: &str, value: OsString| changes.push((name.into(), Some(value)));

    // An interpreter outside the checkout may have it installed as editable. Whichever one starts runs this first.
    let python = slot.folder.join("python");
    files::make_folder(&python)?;
    files::write(&python.join("sitecustomize.py"), PYTHON_START.as_bytes(), FileMode::Regular)?;
    let own_path = variables.path("PYTHONPATH").map(|path| mapping.word(path.as_os_str()));
    set("PYTHONPATH", Vec::from_iter([python.into_os_string()].into_iter().chain(own_path)).join(":".as_ref()));
    set("TAGOUT_COPY", mapping.to.clone().into());
    set("TAGOUT_CHECKOUT", Vec::from_iter(mapping.from.iter().map(|root| root.as_os_str())).join("\n".as_ref()));
    // Otherwise uv installs the copy into the environment, which may be the checkout's.
    if variables.text("UV_PROJECT_ENVIRONMENT").is_some() || original.root.join(".venv").exists() {
        set("UV_NO_SYNC", "1".into());
    }

    // Cargo goes by the times of files, so a folder that the checkout builds in too would seem fresh.
    let home = variables.path("CARGO_HOME").or(variables.path("HOME").map(|home| home.join(".cargo")));
    let folders = original.root.ancestors().map(|folder| folder.join(".cargo")).chain(home);
    let config = Vec::from_iter(
        folders.filter_map(|it| fs::read(it.join("config.toml")).or_else(|_| fs::read(it.join("config"))).ok()),
    )
    .concat();
    for (key, names) in
        [("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"][..]), ("build-dir", &["CARGO_BUILD_BUILD_DIR"])]
    {
        let given = names.iter().find_map(|name| variables.path(name));
        let is_elsewhere = |path: std::path::PathBuf| {
            path.starts_with("..")
                || path.is_absolute() && mapping.word(path.as_os_str()).as_bytes() == path.as_os_str().as_bytes()
        };
        if given.map_or(config.contains_str(key), is_elsewhere) {
            set(names[0], slot.folder.join(key).into());
        }
    }
    Ok(changes)
}
