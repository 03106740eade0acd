//! The process's environment. An empty variable counts as unset.
#![allow(clippy::disallowed_methods)]

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    path::PathBuf,
    sync::{Arc, LazyLock},
};

pub fn text(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A set of variables that is passed around, so that a test can supply its own.
#[derive(Clone, Debug, Default)]
pub struct Variables(Arc<HashMap<OsString, OsString>>);

impl Variables {
    pub fn of_process() -> Self {
        static ALL: LazyLock<Variables> = LazyLock::new(|| Variables::new(std::env::vars_os()));
        ALL.clone()
    }

    pub fn new(pairs: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self(Arc::new(pairs.filter(|(_, value)| !value.is_empty()).collect()))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.0.get(OsStr::new(name)).map(|value| value.to_string_lossy().into_owned())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).map(PathBuf::from)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter_map(|name| name.to_str())
    }

    /// An XDG base directory, such as `xdg("XDG_CONFIG_HOME", ".config")`.
    pub fn xdg(&self, name: &str, under_home: &str) -> Option<PathBuf> {
        self.path(name).filter(|dir| dir.is_absolute()).or_else(|| Some(self.path("HOME")?.join(under_home)))
    }
}

/// A control for tests, such as the clock. Release builds have none.
pub fn test_control(name: &str) -> Option<String> {
    if cfg!(debug_assertions) { text(name) } else { None }
}

/// Lets a test end the process between two steps that a crash could separate, or run a script there.
pub fn crash_point(name: &str) {
    if let Some((point, script)) = test_control("TAGOUT_TEST_MEANWHILE").as_ref().and_then(|it| it.split_once(' '))
        && point == name
    {
        std::process::Command::new("sh").args(["-c", script]).status().ok();
    }
    if test_control("TAGOUT_TEST_CRASH").is_some_and(|wanted| wanted == name) {
        std::process::exit(99);
    }
}
