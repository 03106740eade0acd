use std::{ffi::OsString, process::ExitCode};

use crate::agents::Origin;

pub fn run(name: &str, _arguments: &[OsString], _origin: Origin) -> Option<ExitCode> {
    ["pre-commit", "prepare-commit-msg", "post-commit", "pre-applypatch"].contains(&name).then_some(ExitCode::SUCCESS)
}
