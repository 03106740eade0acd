//! A command that starts `tagout` is known to be running from then on, and not waiting for approval.

use crate::{
    base::{Result, StateFile},
    context::{Call, Transport},
    credit::{evidence::CallKey, uncertain},
    ledger::LedgerTx,
};

fn latest_to_tagout(call: &Call) -> Result<StateFile<String>> {
    Ok(call.project.repo()?.passing_state(&format!("latest command to tagout of {}", call.agent.name)))
}

/// The agent is about to run a command that starts `tagout`, itself or through git's hooks.
pub fn expect_tagout(call: &Call, key: &CallKey) -> Result<()> {
    latest_to_tagout(call)?.write(&key.window(None))
}

/// The caller is a `tagout` that an agent's shell started, so the command around it is running.
pub fn note_running(call: &Call) -> Result<()> {
    let repo = call.project.repo()?;
    if !call.agent.hooked || !matches!(call.origin.transport, Transport::Shell) {
        return Ok(());
    }
    let Some(key) = latest_to_tagout(call)?.read() else { return Ok(()) };
    latest_to_tagout(call)?.remove();
    LedgerTx::open(repo, |ledger| {
        let Some(mut window) = ledger.window(&key)? else { return Ok(()) };
        window.state.has_run = true;
        ledger.save_window(&window)?;
        uncertain::confirm(ledger, &window, uncertain::Span::default())
    })
}
