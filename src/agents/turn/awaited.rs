//! Stands in for the ledger and the guard until they land.
#![allow(dead_code)]
pub mod capture {
    use crate::{agents::AgentName, base::*, call::Call, pattern::Pattern};
    pub struct Intent {
        pub path: RepoPath,
        pub change: Change,
    }
    pub enum Change {
        Replace { old: Vec<u8>, new: Vec<u8>, all: bool },
        Write(Vec<u8>),
        Unknown,
    }
    pub struct Command {
        pub writes: Vec<Pattern>,
        pub runs_git: bool,
    }
    #[derive(Default)]
    pub struct Captured {
        pub changed: Vec<RepoPath>,
        pub warnings: Vec<String>,
    }
    pub fn before_edit(_: &Call, _: &str, _: &[Intent]) -> Result<()> {
        Ok(())
    }
    pub fn after_edit(_: &Call, _: &str, _: &[Intent]) -> Result<Captured> {
        Ok(Captured::default())
    }
    pub fn before_command(_: &Call, _: &str, _: &Command) -> Result<()> {
        Ok(())
    }
    pub fn after_command(_: &Call, _: &str) -> Result<Captured> {
        Ok(Captured::default())
    }
    pub fn abandon(_: &Call, _: Option<&str>) -> Result<()> {
        Ok(())
    }
    pub struct LostLine {
        pub agent: Option<AgentName>,
        pub text: String,
    }
    pub fn lines_lost_by_write(_: &Call, _: &RepoPath, _: &[u8]) -> Result<Vec<LostLine>> {
        Ok(vec![])
    }
}
pub mod guard {
    use crate::{base::*, call::Call, pattern::Pattern};
    pub enum Verdict {
        Pass,
        Warn(String),
        Block(String),
    }
    pub fn check_command(_: &Call, _: &[Pattern]) -> Result<Verdict> {
        Ok(Verdict::Pass)
    }
    pub fn wait_for_commits(_: &Call, _: std::time::Duration) -> Result<()> {
        Ok(())
    }
}
