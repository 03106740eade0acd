//! A sealed world for one test: its own HOME, repository and clock, and no inherited variables.

mod mcp;
mod output;
mod store;
pub mod work;

use std::{
    cell::Cell,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

pub use mcp::Mcp;
pub use output::{Output, Run, Started};
use serde_json::Value;

pub const BIN: &str = env!("CARGO_BIN_EXE_tagout");

pub struct World {
    _dir: tempfile::TempDir,
    /// Holds `home`, `repo`, and whatever else a test makes.
    pub top: PathBuf,
    pub repo: PathBuf,
    /// Given to every command.
    pub env: Vec<(String, String)>,
}

impl World {
    /// A repository with no commit, in which tagout has not run.
    pub fn bare_start(git_init: &[&str]) -> World {
        let folder = std::env::var_os("TAGOUT_TEST_FOLDER").map_or_else(std::env::temp_dir, PathBuf::from);
        let dir = tempfile::tempdir_in(folder).unwrap();
        let top = dir.path().canonicalize().unwrap();
        let world = World { _dir: dir, repo: top.join("repo"), env: store::variables(), top };
        for folder in ["home", "repo"] {
            fs::create_dir(world.top.join(folder)).unwrap();
        }
        let config = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsync = none\n";
        fs::write(world.top.join("home/.gitconfig"), config).unwrap();
        world.git(&[&["init", "-q"], git_init].concat());
        world
    }

    /// A repository with these files committed, in which tagout has not run.
    pub fn with_files(files: &[(&str, &str)]) -> World {
        let world = World::bare_start(&[]);
        files.iter().for_each(|(path, text)| world.write(path, text));
        world.git(&["add", "-A"]);
        world.git(&["commit", "-q", "--allow-empty", "-m", "base"]);
        world
    }

    /// The same, after `tagout init`.
    pub fn guarded(files: &[(&str, &str)]) -> World {
        let world = World::with_files(files);
        world.human(&["init"]).ok();
        world
    }

    /// Any program, started in the repository.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let path = format!("{}:{}", Path::new(BIN).parent().unwrap().display(), std::env::var("PATH").unwrap());
        // Given a bare name and a new PATH, Rust forks this whole process. A full path is started more cheaply.
        let found = std::env::split_paths(&path).map(|folder| folder.join(&program)).find(|file| file.is_file());
        let mut command = Command::new(found.as_deref().unwrap_or(program.as_ref()));
        command.env_clear().current_dir(&self.repo).stdin(Stdio::null());
        command.env("PATH", path).env("HOME", self.top.join("home")).env("LANG", "C.UTF-8").env("TZ", "UTC");
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_EDITOR", "true").env("GIT_CEILING_DIRECTORIES", &self.top);
        command.env("TAGOUT_TEST_CLOCK", self.top.join("clock")).envs(self.env.iter().cloned());
        command
    }

    pub fn tagout(&self, agent: &str, args: &[&str]) -> Command {
        let mut command = self.command(BIN);
        command.args(["--agent", agent]).args(args);
        command
    }

    pub fn run(&self, agent: &str, args: &[&str]) -> Output {
        self.tagout(agent, args).run()
    }

    pub fn human(&self, args: &[&str]) -> Output {
        self.command(BIN).args(args).run()
    }

    /// The reply, whatever the exit code.
    pub fn json(&self, agent: &str, args: &[&str]) -> Value {
        self.run(agent, &[&["--json"], args].concat()).json()
    }

    /// Runs git as the human, and expects it to succeed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.command("git").args(args).run().ok().stdout
    }

    /// Runs a shell script as an agent, or as `human`.
    pub fn sh(&self, agent: &str, script: &str) -> Output {
        self.command("sh").args(["-ec", script]).env("TAGOUT_AGENT", if agent == "human" { "" } else { agent }).run()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_script(&self, path: &str, content: &str) {
        self.write(path, content);
        fs::set_permissions(self.repo.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.repo.join(path).symlink_metadata().is_ok()
    }

    /// Moves the clock of every tagout process, running ones too.
    pub fn advance(&self, seconds: i64) {
        let (clock, draft) = (self.top.join("clock"), self.top.join("clock.new"));
        let offset: i64 = fs::read_to_string(&clock).map_or(0, |text| text.parse().unwrap());
        fs::write(&draft, (offset + seconds * 1000).to_string()).unwrap();
        fs::rename(draft, clock).unwrap();
    }

    /// One agent's row of the status, or null.
    pub fn status_of(&self, agent: &str) -> Value {
        let status = self.human(&["status", "--json"]).ok().json();
        status["agents"].as_array().unwrap().iter().find(|row| row["name"] == agent).cloned().unwrap_or_default()
    }

    /// The patterns and lock names that an agent holds.
    pub fn held_by(&self, agent: &str) -> Vec<String> {
        let target = |lease: &Value| lease["pattern"].as_str().or(lease["name"].as_str()).unwrap().to_owned();
        self.status_of(agent)["holds"].as_array().into_iter().flatten().map(target).collect()
    }

    pub fn until_waiting(&self, agent: &str) {
        eventually(&format!("{agent} is in the queue"), || self.status_of(agent)["waits_for"][0].is_object());
    }
}

/// Waits for something that another process is about to do. The limit only ends a hung test.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let (started, pause) = (Instant::now(), Cell::new(5));
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(pause.replace((pause.get() * 2).min(200))));
    }
}

/// Whether `scripts/soak` runs the tests.
pub fn is_soak() -> bool {
    std::env::var_os("TAGOUT_TEST_SOAK").is_some()
}

/// A large count in full for `scripts/soak`, and otherwise a tenth of it.
pub fn soak_count(full: usize) -> usize {
    if is_soak() { full } else { full / 10 }
}

/// Runs `work` for each of `0..count` at once.
pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let gate = std::sync::Barrier::new(count);
    std::thread::scope(|scope| {
        let (gate, work) = (&gate, &work);
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || (gate.wait(), work(index)).1)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
