//! `restore --dismiss`: a loss was meant, so `status` stops asking about it. It can still be restored.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::SavedChoice;
use crate::{
    base::{RepoPath, Result, text},
    context::{Call, Operation, Reply},
    ledger::LedgerTx,
};

pub struct Dismiss {
    pub choice: SavedChoice,
}

#[derive(Serialize, JsonSchema)]
pub struct Dismissed {
    pub files: Vec<RepoPath>,
}

impl Operation for Dismiss {
    type Reply = Dismissed;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Dismissed> {
        let (_, saved) = self.choice.find(call)?;
        LedgerTx::open(call.project.repo()?, |ledger| {
            ledger.dismiss(&saved)?;
            Ok(Dismissed { files: saved.into_iter().map(|file| file.path).collect() })
        })
    }
}

impl Reply for Dismissed {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Left {} as it is. What was saved can still be restored.", text::list(&self.files))
    }
}
