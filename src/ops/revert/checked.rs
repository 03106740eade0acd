//! `revert --check`: a revert that is undone if a command fails after it.

use std::process::{Command, Stdio};

use super::Reverted;
use crate::{
    base::{Error, IoContext, Result, text},
    context::{Call, Operation},
    ops::{Restore, Revert},
};

/// It runs a command that the caller supplies, so only the command line offers it.
pub struct CheckedRevert {
    pub revert: Revert,
    pub check: String,
}

impl Operation for CheckedRevert {
    type Reply = Reverted;

    fn run(&mut self, call: &mut Call) -> Result<Reverted> {
        let mut reply = self.revert.run(call)?;
        let Some(id) = reply.revert_id else { return Ok(reply) };
        // Its output goes to stderr, so that stdout stays one JSON object.
        let status = Command::new("sh")
            .args(["-c", &self.check])
            .current_dir(&call.folder)
            .stdin(Stdio::null())
            .stdout(std::io::stderr())
            .status()
            .context("run the check in", &call.folder)?;
        reply.check_passed = Some(status.success());
        if status.success() {
            return Ok(reply);
        }
        let mut undo = Restore { id: Some(id) };
        if let Err(error) = undo.run(call) {
            let message =
                format!("{} failed, and the revert ({id}) still stands: {}", text::quote(&self.check), error.message);
            return Err(Error { message, ..error });
        }
        Ok(Reverted { applied: false, revert_id: None, ..reply })
    }
}
