//! `revert --check`: a revert that is undone if a command fails after it.

use super::Reverted;
use crate::{
    base::{Code, Error, Result, text},
    context::{Call, Operation},
    ops::{Restore, Revert, SavedChoice},
    process::check,
};

/// It runs a command that the caller supplies, so only the command line offers it.
pub struct CheckedRevert {
    pub revert: Revert,
    pub check: String,
}

impl Operation for CheckedRevert {
    type Reply = Reverted;

    fn run(&mut self, call: &mut Call) -> Result<Reverted> {
        self.revert.run_checked(call, |call, reply| self.check(call, reply))
    }
}

impl CheckedRevert {
    fn check(&self, call: &Call, reply: &mut Reverted) -> Result<()> {
        let Some(id) = reply.revert_id else { return Ok(()) };
        let has_passed = check::failure_of(&self.check, &call.folder, true)?.is_none();
        reply.check_passed = Some(has_passed);
        if has_passed {
            return Ok(());
        }
        let undo = Restore { choice: SavedChoice { id: Some(id), paths: Vec::new() }, ..Restore::default() };
        let error = match undo.apply(call) {
            Ok((restored, _)) if restored.conflicts.is_empty() && restored.outcome.is_ok() => {
                (reply.applied, reply.revert_id) = (false, None);
                return Ok(());
            }
            Ok(_) => Error::new(
                Code::Changed,
                "its lines have changed since",
                format!("`tagout restore {id}` shows the conflicts."),
            ),
            Err(error) => error,
        };
        let message =
            format!("{} failed, and the revert ({id}) still stands: {}", text::quote(&self.check), error.message);
        Err(Error { message, ..error })
    }
}
