//! Running a command that the user has given to judge a result.

use std::{
    ffi::OsString,
    fmt,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    process::{Command, ExitStatus, Stdio},
};

use bstr::ByteSlice;

use super::leash::{self, Leash};
use crate::base::{Error, Result, text};

const BYTES_KEPT: u64 = 4000;
const LINES_KEPT: usize = 30;

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Check(pub Vec<OsString>);

pub struct Checked {
    pub status: ExitStatus,
    /// The end of what it printed.
    output: String,
}

impl Check {
    pub fn in_shell(script: &str) -> Check {
        Check(["sh", "-c", script].map(OsString::from).to_vec())
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]);
        command
    }
}

/// As it would be typed.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [shell, option, script] if shell == "sh" && option == "-c" => f.write_str(&script.to_string_lossy()),
            words => f.write_str(
                &Vec::from_iter(words.iter().map(|word| text::shell_word(&word.to_string_lossy()))).join(" "),
            ),
        }
    }
}

/// With `is_shown` the output goes to stderr instead, so that stdout stays one JSON object. `lock` stays held for as
/// long as the command may run.
pub fn run(mut command: Command, is_shown: bool, lock: Option<File>) -> Result<Checked> {
    let run = || {
        // A file, since a pipe stays open for as long as anything that the check has started.
        let mut log = tempfile::tempfile()?;
        let output = || if is_shown { Ok(Stdio::from(io::stderr())) } else { log.try_clone().map(Stdio::from) };
        let is_group = leash::set_apart(&mut command);
        let mut child = command.stdin(Stdio::null()).stdout(output()?).stderr(output()?).spawn()?;
        let _leash = Leash::on(child.id(), is_group, lock);
        let (status, mut end) = (child.wait()?, Vec::new());
        log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(BYTES_KEPT)))?;
        log.take(BYTES_KEPT).read_to_end(&mut end)?;
        io::Result::Ok(Checked { status, output: anstream::adapter::strip_str(&end.to_str_lossy()).to_string() })
    };
    run().map_err(|cause| {
        let message = format!("cannot run {}: {cause}", text::quote(&command.get_program().to_string_lossy()));
        Error::invalid(message, "Give a program and its arguments. For shell syntax, use sh -c '...'.")
    })
}

/// Its last lines, marked as another's words, and how it ended.
impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = Vec::from_iter(self.output.trim().lines());
        for line in &lines[lines.len().saturating_sub(LINES_KEPT)..] {
            writeln!(f, "  | {line}")?;
        }
        write!(f, "  ({})", self.status)
    }
}
