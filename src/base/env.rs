//! The process's environment. An empty variable counts as unset.
#![allow(clippy::disallowed_methods)]

use std::path::PathBuf;

pub fn text(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into_owned())
}

pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// An XDG base directory, such as `xdg("XDG_CONFIG_HOME", ".config")`.
pub fn xdg(name: &str, under_home: &str) -> Option<PathBuf> {
    path(name).filter(|dir| dir.is_absolute()).or_else(|| Some(path("HOME")?.join(under_home)))
}

/// A control for tests, such as the clock. Release builds have none.
pub fn test_control(name: &str) -> Option<String> {
    if cfg!(debug_assertions) { text(name) } else { None }
}

/// Lets a test end the process between two steps that a crash could separate.
pub fn crash_point(name: &str) {
    if test_control("TAGOUT_TEST_CRASH").is_some_and(|wanted| wanted == name) {
        std::process::exit(99);
    }
}
