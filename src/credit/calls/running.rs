//! A command that starts `tagout` is known to be running from then on, and not waiting for approval.

use super::{CallKey, notebook};
use crate::{
    base::Result,
    context::{Call, Transport},
    credit::uncertain,
    ledger::LedgerTx,
};

fn latest_to_tagout(call: &Call) -> String {
    format!("latest command to tagout of {}", call.agent.name)
}

/// The agent is about to run a command that starts `tagout`, itself or through git's hooks.
pub fn expect_tagout(call: &Call, key: &CallKey) -> Result<()> {
    notebook::write(call.project.repo()?, &latest_to_tagout(call), key.window(None).as_bytes())
}

/// The caller is a `tagout` that an agent's shell started, so the command around it is running.
pub fn note_running(call: &Call) -> Result<()> {
    let repo = call.project.repo()?;
    if !call.agent.hooked || !matches!(call.origin.transport, Transport::Shell) {
        return Ok(());
    }
    let Some(key) = notebook::read(repo, &latest_to_tagout(call)) else { return Ok(()) };
    notebook::remove(repo, &latest_to_tagout(call));
    LedgerTx::open(repo, |ledger| {
        let Some(mut window) = ledger.window(&String::from_utf8_lossy(&key))? else { return Ok(()) };
        window.state.has_run = true;
        ledger.save_window(&window)?;
        uncertain::confirm(ledger, &window, uncertain::Span::default())
    })
}
