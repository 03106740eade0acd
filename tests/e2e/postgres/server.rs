//! A scratch server, which `scripts/postgres.sh` runs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{Output, Run};

pub const PASSWORD: &str = "scratch-Passw0rd";

/// Dropping it stops the server and removes its files.
pub struct Server {
    dir: tempfile::TempDir,
    pub url: String,
}

impl Server {
    pub fn start() -> Server {
        let mut server = Server::create();
        server.resume();
        server
    }

    /// Not started yet.
    pub fn create() -> Server {
        // Not under TMPDIR, which may be too long for a socket's path or closed to the server's user.
        let server = Server { dir: tempfile::tempdir_in("/tmp").unwrap(), url: String::new() };
        // `scripts/test postgres` makes one server for all the tests to copy, which is quicker.
        match std::env::var("TAGOUT_TEST_POSTGRES_TEMPLATE") {
            Ok(template) => server.script("copy", &[&template]).ok(),
            Err(_) => server.script("create", &[]).ok(),
        };
        server
    }

    pub fn resume(&mut self) {
        self.url = self.script("start", &[]).ok().stdout.trim().to_owned();
    }

    /// `fast`, or `immediate` for a crash.
    pub fn stop(&self, mode: &str) {
        self.script("stop", &[mode]).ok();
    }

    /// As the superuser.
    #[track_caller]
    pub fn sql(&self, text: &str) -> String {
        self.script("sql", &[text]).ok().stdout.trim().to_owned()
    }

    /// The schema of the only project.
    pub fn schema(&self) -> String {
        self.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'tagout%'")
    }

    pub fn data(&self) -> PathBuf {
        self.dir.path().join("data")
    }

    pub fn port(&self) -> u16 {
        fs::read_to_string(self.dir.path().join("port")).unwrap().trim().parse().unwrap()
    }

    fn script(&self, action: &str, rest: &[&str]) -> Output {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/postgres.sh");
        Command::new(script).arg(action).arg(self.dir.path()).args(rest).run()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.script("stop", &["immediate"]);
    }
}
