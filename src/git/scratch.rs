//! A real repository for the tests that run in process. It has one commit, with `a.txt` and `b.txt`.

use std::{fs, path::Path, process::Command};

use super::Repo;

pub const LINES: &str = "alpha\nbravo\ncharlie\ndelta\necho\nfoxtrot\ngolf\nhotel\n";
pub const INIT: &str = "git init -qb main; git config user.name Test; git config user.email test@example.com";

pub struct Scratch {
    _dir: tempfile::TempDir,
    pub repo: Repo,
}

impl Scratch {
    pub fn new() -> Scratch {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap().join("repo");
        fs::create_dir(&root).unwrap();
        sh(&root, &format!("{INIT}; printf '{LINES}' >a.txt; echo one >b.txt; git add .; git commit -qm base"));
        sh(&root, "mkdir .git/tagout; echo '{}' >.git/tagout/installed.json");
        Scratch { repo: Repo::discover(&root).unwrap().unwrap(), _dir: dir }
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        sh(&self.repo.root, script)
    }
}

#[track_caller]
pub fn sh(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
    let output = shell.env("PATH", env!("PATH")).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}
