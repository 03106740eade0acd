//! The user's git hooks, which may fix the lines that an agent is committing.

use super::{CallKey, End, close, conclude, draft_window, ending, windows};
use crate::{
    base::{Result, Time},
    context::{Call, Project},
    credit::{scan::ScanScope, uncertain},
    ledger::{AuthorId, Cause, Edit, LedgerTx, Window},
    pattern::Pattern,
    process::Process,
};

const BYSTANDERS: &str = "bystanders";

/// `git` is the committing process.
pub fn begin_git_hooks(ledger: &LedgerTx, call: &Call, git: &Process) -> Result<()> {
    let key = CallKey::of_git_hooks(&ledger.worktree).window(None);
    if let Some(earlier) = ledger.window(&key)? {
        uncertain::drop_unproven(ledger, &earlier)?;
        close(ledger, &earlier)?;
    }
    let Some(mut window) = draft_window(ledger, call, key, Cause::GitHooks)? else { return Ok(()) };
    window.state.process = Some(git.to_string());
    ledger.save_window(&window)
}

/// Credits the committer with what the hooks have just fixed in its lines, if they were run since then.
pub fn end_git_hooks(project: &Project, since: Time) -> Result<()> {
    let repo = project.repo()?;
    let key = CallKey::of_git_hooks(&repo.worktree_id()?);
    if windows(repo, &key)?.iter().all(|window| window.opened_at < since) {
        return Ok(());
    }
    let endings = |ledger: &LedgerTx| {
        Ok(Window::with_prefix(ledger.tx, &key.0)?.into_iter().map(|window| ending(window, End::now())).collect())
    };
    ScanScope::quick(repo, &[Pattern::everything()])?.scan_for(project, endings, conclude)
}

/// The name under which agents other than the committer claim what the hooks did to their lines.
pub fn bystanders_key(hooks: &Window) -> String {
    format!("{}{BYSTANDERS}", hooks.key)
}

/// The agents whose uncommitted lines a hook has reworded in this edit.
pub fn bystanders_of(edit: &Edit) -> impl Iterator<Item = AuthorId> {
    let claimants = edit.detail.claimants.iter();
    claimants.filter(|claimant| claimant.window.ends_with(BYSTANDERS)).filter_map(|claimant| claimant.author)
}
