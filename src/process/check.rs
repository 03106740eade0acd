//! Running a command that the user has given to judge a result.

use std::{
    io::{Read, Seek, SeekFrom},
    path::Path,
    process::{Command, Stdio},
};

use bstr::ByteSlice;

use crate::base::{IoContext, Result};

const BYTES_KEPT: u64 = 2000;
const LINES_KEPT: usize = 20;

/// The end of its output, if it fails. With `is_shown` the output goes to stderr instead, so that stdout stays one
/// JSON object.
pub fn failure_of(check: &str, folder: &Path, is_shown: bool) -> Result<Option<String>> {
    let run = || {
        // A file, since a pipe stays open for as long as anything that the check has started.
        let mut log = tempfile::tempfile()?;
        let output = || if is_shown { Ok(Stdio::from(std::io::stderr())) } else { log.try_clone().map(Stdio::from) };
        let mut command = Command::new("sh");
        let status = command
            .args(["-c", check])
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(output()?)
            .stderr(output()?)
            .status()?;
        let mut end = Vec::new();
        log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(BYTES_KEPT)))?;
        log.take(BYTES_KEPT).read_to_end(&mut end)?;
        std::io::Result::Ok((status, end))
    };
    let (status, end) = run().context("run the check in", folder)?;
    let output = anstream::adapter::strip_str(&end.to_str_lossy()).to_string();
    let lines: Vec<String> = output.trim().lines().map(|line| format!("  | {line}")).collect();
    Ok((!status.success())
        .then(|| format!("{}\n  ({status})", lines[lines.len().saturating_sub(LINES_KEPT)..].join("\n"))))
}
