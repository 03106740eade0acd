//! The branches that agents commit to, each with the lines that it has of a checkout's.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Uncommitted, add_up};
use crate::{
    base::{AgentName, RepoPath},
    credit::uncommitted::Share,
    ledger::Branches,
    ops::branch_view::OnBranch,
};

#[derive(Serialize, JsonSchema)]
pub struct BranchView {
    #[serde(flatten)]
    pub branch: OnBranch,
    pub agents: Vec<AgentName>,
    pub paths: BTreeSet<RepoPath>,
    /// They are in the checkout too, and no agent's `uncommitted` counts them.
    pub lines: Uncommitted,
}

/// Takes their lines out of `shares`.
pub fn take_from(shares: &mut Vec<Share>, branches: &Branches) -> Vec<BranchView> {
    let mut views = Vec::new();
    for branch in branches.all.iter().filter(|branch| branch.holds_lines()) {
        let own = Vec::from_iter(shares.extract_if(.., |share| share.branch.as_ref() == Some(&branch.name)));
        let (paths, mut by_agent) = (own.iter().map(|share| share.path.clone()).collect(), BTreeMap::new());
        let lines = add_up(own, &mut by_agent);
        views.push(BranchView { branch: OnBranch::of(branch), agents: by_agent.into_keys().collect(), paths, lines });
    }
    views
}
