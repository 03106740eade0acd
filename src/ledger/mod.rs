use crate::{agents::AgentName, base::Result, call::Project};
pub fn finish_interrupted(_: &Project) -> Result<()> {
    Ok(())
}
pub fn knows_author(_: &Project, _: &AgentName) -> Result<bool> {
    Ok(false)
}
pub fn rename_author(_: &Project, _: &AgentName, _: &AgentName) -> Result<()> {
    Ok(())
}
pub mod credit {
    use crate::{
        base::Result,
        call::{Call, Project},
        leases::Lease,
    };
    pub fn open(_: &Call, _: &[Lease]) -> Result<()> {
        Ok(())
    }
    pub fn close(_: &Project, _: &[Lease]) -> Result<()> {
        Ok(())
    }
    pub fn catch_up(_: &Project, _: &[Lease]) -> Result<()> {
        Ok(())
    }
    pub fn forget(_: &Project, _: &[Lease]) -> Result<()> {
        Ok(())
    }
}
pub mod uncommitted {
    use crate::{
        agents::AgentName,
        base::{RepoPath, Result},
        call::Project,
        pattern::Pattern,
    };
    /// One author's uncommitted lines in one file. The human's have no agent.
    pub struct Share {
        pub agent: Option<AgentName>,
        pub path: RepoPath,
        pub added: usize,
        pub removed: usize,
    }
    pub fn shares(_: &Project, _: &[Pattern]) -> Result<Vec<Share>> {
        Ok(Vec::new())
    }
}
