//! How a reply names the branch that some lines are on.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::text,
    ledger::{Branch, BranchState},
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct OnBranch {
    pub name: String,
    pub state: BranchState,
}

impl OnBranch {
    pub fn of(branch: &Branch) -> Self {
        Self { name: branch.name.clone(), state: branch.state }
    }
}

impl fmt::Display for OnBranch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.state {
            BranchState::Local => "not pushed",
            BranchState::Pushed => "pushed",
            BranchState::Merged => "merged, and not yet pulled",
            BranchState::Pulled => "merged",
            BranchState::Deleted => "deleted",
        };
        write!(f, "{} ({state})", text::one_line(&self.name))
    }
}
