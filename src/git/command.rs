//! Running the `git` program.

use std::{
    ffi::OsStr,
    io::Write,
    path::Path,
    process::{Command, Output, Stdio},
};

use bstr::ByteSlice;

use crate::base::{Code, Error, Result, text};

/// Git sets these for its hooks. They would point a command at another repository or index.
const INHERITED: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
}

impl Git {
    pub fn in_folder(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder);
        for name in INHERITED {
            command.env_remove(name);
        }
        // Looking must never take `index.lock`: another agent's `git add` would fail on it.
        command.env("GIT_OPTIONAL_LOCKS", "0");
        Self { command, input: None }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Runs it to its end, whatever its exit code.
    pub fn output(&mut self) -> Result<Output> {
        tracing::debug!(args = ?self.command.get_args().collect::<Vec<_>>(), "git");
        let input = self.input.take();
        let mut run = || {
            let mut child =
                self.command.stdin(stdin_for(&input)).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            std::thread::scope(|scope| {
                if let (Some(mut pipe), Some(input)) = (child.stdin.take(), &input) {
                    // A git that stops reading has failed, and its exit code says so.
                    scope.spawn(move || pipe.write_all(input).ok());
                }
                child.wait_with_output()
            })
        };
        run().map_err(|cause| {
            Error::new(Code::Git, format!("cannot run git: {cause}"), "Install git and put it on PATH.")
        })
    }

    /// Its standard output, or its complaint as an error.
    pub fn run(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let name = self.command.get_args().find(|arg| !arg.as_encoded_bytes().starts_with(b"-")).unwrap_or_default();
        let message =
            format!("git {} failed: {}", name.display(), text::shorten(output.stderr.to_str_lossy().trim(), 2000));
        Err(Error::new(Code::Git, message, "Fix what git reports, then try again."))
    }

    /// Its one line of output.
    pub fn line(self) -> Result<String> {
        Ok(self.run()?.trim_end().to_str_lossy().into_owned())
    }

    /// Its one line of output, or nothing for a question that git answers by failing.
    pub fn answer(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        Ok(output.status.success().then(|| output.stdout.trim_end().to_str_lossy().into_owned()))
    }
}

fn stdin_for(input: &Option<Vec<u8>>) -> Stdio {
    if input.is_some() { Stdio::piped() } else { Stdio::null() }
}
