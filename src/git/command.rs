//! Running the `git` program.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{Read, Seek, Write},
    path::Path,
    process::{Command, Output, Stdio},
    time::{Duration, Instant},
};

use bstr::ByteSlice;

use crate::base::{Code, Error, RepoPath, Result, env, progress::Progress, text};

/// Git sets some of these for its hooks, and users set others. They would point a command at another
/// repository or index, or change what it matches or prints.
pub const INHERITED: [&str; 13] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_EXTERNAL_DIFF",
    "GIT_DIFF_OPTS",
];
/// A client that passes these on gives an unset one as empty, which git would take for an empty name.
const AUTHOR: [&str; 3] = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"];

/// More input than this may block until git's output is read, and so needs a thread.
const FITS_A_PIPE: usize = 4096;

pub(super) struct Git {
    command: Command,
    input: Option<Vec<u8>>,
    /// Where its repository lies in the outermost one.
    prefix: RepoPath,
}

impl Git {
    pub fn in_folder(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder);
        for name in INHERITED.into_iter().chain(AUTHOR.into_iter().filter(|name| env::text(name).is_none())) {
            command.env_remove(name);
        }
        // Looking must never take `index.lock`: another agent's `git add` would fail on it.
        command.env("GIT_OPTIONAL_LOCKS", "0");
        // A test that runs in this process must not depend on the settings of whoever runs it.
        if cfg!(test) {
            command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        }
        command.stdin(Stdio::null());
        Self { command, input: None, prefix: RepoPath::default() }
    }

    pub fn within(self, prefix: &RepoPath) -> Self {
        Self { prefix: prefix.clone(), ..self }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    /// Fixed arguments, with spaces between.
    pub fn words(self, words: &str) -> Self {
        self.args(words.split(' '))
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// With no value, a variable is removed.
    pub fn envs(mut self, variables: &[(OsString, Option<OsString>)]) -> Self {
        for (name, value) in variables {
            match value {
                Some(value) => self.command.env(name, value),
                None => self.command.env_remove(name),
            };
        }
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    /// Paths to limit the command to, taken as they are.
    pub fn paths<'a>(self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        let prefix = self.prefix.clone();
        self.env("GIT_LITERAL_PATHSPECS", "1")
            .arg("--")
            .args(paths.into_iter().map(|path| path.below(&prefix).as_path().to_owned()))
    }

    /// Git keeps `file` open while it runs, and so keeps a lock on it even if this process dies.
    pub fn holding(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// Runs it to its end, whatever its exit code.
    pub fn output(&mut self) -> Result<Output> {
        tracing::debug!(args = ?self.command.get_args().collect::<Vec<_>>(), "git");
        let input = self.input.take();
        let mut run = || {
            let mut child = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            std::thread::scope(|scope| {
                // A git that stops reading has failed, and its exit code says so.
                if let (Some(mut pipe), Some(input)) = (child.stdin.take(), &input) {
                    if input.len() <= FITS_A_PIPE {
                        pipe.write_all(input).ok();
                    } else {
                        scope.spawn(move || pipe.write_all(input).ok());
                    }
                }
                child.wait_with_output()
            })
        };
        run().map_err(cannot_run)
    }

    /// Its standard output, or its complaint as an error.
    pub fn run(self) -> Result<Vec<u8>> {
        self.run_accepting(&[0])
    }

    /// The same, for a command that exits 1 when it finds nothing.
    pub fn search(self) -> Result<Vec<u8>> {
        self.run_accepting(&[0, 1])
    }

    fn run_accepting(mut self, codes: &[i32]) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.code().is_some_and(|code| codes.contains(&code)) {
            return Ok(output.stdout);
        }
        Err(self.failure(&output))
    }

    /// For a command that talks to a remote, and shows its progress. It is ended if that stands still for so long.
    pub fn run_unless_silent(mut self, longest: Duration) -> Result<()> {
        let mut run = || {
            // A file, since a pipe stays open for as long as an ssh that git has started.
            let mut log = tempfile::tempfile()?;
            let mut child = self.command.stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
            let (mut size, mut since, mut progress) = (0, Instant::now(), None);
            while child.try_wait()?.is_none() {
                std::thread::sleep(Duration::from_millis(1).max(since.elapsed() / 50));
                if std::mem::replace(&mut size, log.metadata()?.len()) != size {
                    since = Instant::now();
                    // Until git has something to show, it may be asking for a password on the terminal.
                    progress.get_or_insert_with(|| Progress::begin("Waiting for the remote", 0));
                } else if since.elapsed() > longest {
                    child.kill()?;
                    write!(log, "\nThe remote gave no answer for {} s.", longest.as_secs())?;
                    break;
                }
            }
            let (status, mut said) = (child.wait()?, Vec::new());
            log.rewind().and_then(|()| log.read_to_end(&mut said))?;
            let is_news =
                |line: &&[u8]| !line.starts_with(b"hint:") && !line.contains_str("% (") && !line.contains_str("done.");
            let stderr = bstr::join("\n", said.lines().filter(is_news));
            std::io::Result::Ok(Output { status, stdout: Vec::new(), stderr })
        };
        let output = run().map_err(cannot_run)?;
        if output.status.success() { Ok(()) } else { Err(self.failure(&output)) }
    }

    fn failure(&self, output: &Output) -> Error {
        let name = self.command.get_args().find(|arg| !arg.as_encoded_bytes().starts_with(b"-")).unwrap_or_default();
        let message =
            format!("git {} failed: {}", name.display(), text::shorten(output.stderr.to_str_lossy().trim(), 2000));
        Error::new(Code::Git, message, "Fix what git reports, then try again.")
    }

    /// Its one line of output.
    pub fn line(self) -> Result<String> {
        Ok(self.run()?.trim_end().to_str_lossy().into_owned())
    }

    /// Its one line of output, or nothing for a question that git answers with a no. A git that dies of
    /// something has another exit code, and says why.
    pub fn answer(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout.trim_end().to_str_lossy().into_owned())),
            Some(code) if code == 1 || output.stderr.is_empty() => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }
}

fn cannot_run(cause: std::io::Error) -> Error {
    Error::new(Code::Git, format!("cannot run git: {cause}"), "Install git and put it on PATH.")
}

/// The fields of output that was asked for with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.strip_suffix(b"\0").into_iter().flat_map(|output| output.split_str("\0"))
}

/// As many paths as are sure to fit on one command line.
pub const PATHS_PER_COMMAND: usize = 200;
