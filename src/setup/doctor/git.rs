//! Proving that git runs tagout's hooks, in every worktree that has a hooks folder of its own.

use std::{path::Path, process::Command};

use super::{CheckStatus, DoctorFindings, RUN_INIT, probe};
use crate::{
    base::Result,
    clients,
    setup::{
        git_hooks::{BLOCKING, GUARDS, Hook, NAMES, TURNED_OFF},
        plan::display_path,
        worktree::{SetupWorktree, resolve_links},
    },
};

pub fn check(worktrees: &[SetupWorktree], findings: &mut DoctorFindings) -> Result<()> {
    let (root, mut seen) = (&worktrees[0].repo.root, Vec::new());
    worktrees[0].repo.check_git_version()?;
    for submodule in worktrees[0].repo.all_submodules()?.iter().filter(|submodule| submodule.has_own_setup()) {
        let detail = format!(
            "the submodule {} has stores of its own, so agents and reservations here do not reach into it",
            submodule.prefix
        );
        let remedy = format!(
            "To cover it from here, run `tagout uninstall` in it, delete {}, and run `tagout init` here.",
            submodule.common_dir.join("tagout").display()
        );
        findings.warning(detail, &remedy);
    }
    let parts = worktrees.iter().map(SetupWorktree::with_submodules).collect::<Result<Vec<_>>>()?;
    for worktree in parts.iter().flatten() {
        let folder = worktree.hooks_folder()?;
        if seen.contains(&folder) {
            continue;
        }
        let name = display_path(root, &folder);
        if worktree.turns_hooks_off(&folder) {
            findings.problem("git runs no hooks", TURNED_OFF);
        } else if !folder.exists() {
            let remedy = "If a tool such as Husky makes that folder, run its install step in that worktree first. Then run `tagout init`.";
            findings.problem(format!("git's hooks folder {name} is missing, so commits there are not guarded"), remedy);
        } else {
            check_folder(worktree, &folder, &name, findings)?;
        }
        seen.push(folder);
    }
    Ok(())
}

fn check_folder(worktree: &SetupWorktree, folder: &Path, shown: &str, findings: &mut DoctorFindings) -> Result<()> {
    let tracked = worktree.tracked(&NAMES.map(|name| folder.join(name)))?;
    let (mut installed, mut missing, mut left_alone) = (Vec::new(), Vec::new(), Vec::new());
    for name in NAMES {
        // Only a hook with tagout's block is run: the block ends a probe before the user's commands.
        match Hook::read(folder, name)? {
            hook if let Some(file) = hook.file_that_runs_tagout() => installed.push((name, file)),
            hook if hook.has_block() => {
                findings.problem(format!("{shown}/{name} is not executable, so git skips it"), "Run `chmod +x` on it.");
            }
            hook if tracked.contains(&hook.path) => left_alone.push(name),
            _ => missing.push(name),
        }
    }
    if !missing.is_empty() {
        let detail = format!("tagout is missing from {} in {shown}", missing.join(", "));
        findings.problem(
            detail,
            "Run `tagout init`. If a hook manager has dropped tagout's lines, an agent's next call puts them back too.",
        );
    }
    if !left_alone.is_empty() {
        let detail = format!("tagout is missing from {} in {shown}, which git tracks", left_alone.join(", "));
        let status = if left_alone.iter().any(|name| BLOCKING.contains(name)) {
            CheckStatus::Problem
        } else {
            CheckStatus::Warning
        };
        findings.add(status, detail, Some("Run `tagout init --shared`, and commit the change."));
    }

    installed.retain(|(name, _)| GUARDS.contains(name));
    if resolve_links(&worktree.repo.effective_hooks_folder()?) != folder {
        let example = clients::ALL.into_iter().find(|client| client.properties().disables_git_hooks);
        let example = example.map(|client| format!(", as {}'s does", client.title())).unwrap_or_default();
        let detail = format!("this shell turns git's hooks off{example}, so they were not run");
        findings.warning(
            detail,
            "The client's own hooks check its commits. Run `tagout doctor` in a terminal to test git's.",
        );
        return Ok(());
    }
    let (mut fired, mut silent) = (Vec::new(), Vec::new());
    for (name, file) in installed {
        if fires(worktree, &file, name)? { fired.push(name) } else { silent.push(name) }
    }
    if !silent.is_empty() {
        findings.problem(format!("{} in {shown} ran, but did not reach tagout", silent.join(", ")), RUN_INIT);
    }
    if !fired.is_empty() {
        findings.ok(format!("{} in {shown} reached tagout", fired.join(", ")));
    }
    Ok(())
}

/// Starts the file as git would. `git hook run` would also run the user's hooks that git's config names.
fn fires(worktree: &SetupWorktree, file: &Path, name: &str) -> Result<bool> {
    // The shell, like git, runs a script that has no `#!` line itself.
    let mut hook = Command::new("sh");
    hook.args(["-c", "\"$0\""]).arg(file);
    probe::command_fires(name, hook.current_dir(&worktree.repo.root).env("GIT_DIR", &worktree.repo.git_dir))
}
