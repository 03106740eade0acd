//! Pointing the wiring of every worktree at this binary, after an upgrade has moved it.

use std::path::Path;

use bstr::ByteSlice;

use super::{
    binary, installed_file::WantedFile, manifest::Manifest, plan, planner::InitPlanner, worktree::SetupWorktree,
};
use crate::{
    base::{Result, env::Variables},
    clients::config::{ConfigFile, LaunchOptions},
};

/// Returns the manifest as it is afterwards.
pub fn follow(
    worktrees: &[SetupWorktree],
    mut manifest: Manifest,
    old: &Path,
    variables: &Variables,
) -> Result<Manifest> {
    let new = binary::lasting_path(variables)?;
    binary::keep(variables)?;
    binary::record(&worktrees[0].repo, &new)?;
    if manifest.shared {
        return Ok(manifest);
    }
    manifest.binary_of_init.get_or_insert_with(|| old.to_owned());
    let (clients, tools) = (manifest.known_clients(), manifest.tools.clone());
    let launch = LaunchOptions { binary: new.to_str(), tools: &tools };
    let mut planner = InitPlanner::new(worktrees, manifest);
    for worktree in worktrees {
        for &client in &clients {
            for file in client.config_files(&launch) {
                // Hooks that were approved by their text would stop running. As they are, they look on PATH.
                let must_stay = file.content.has_hooks() && client.properties().approves_hook_text;
                if !must_stay && names(&file, worktree, old) {
                    // One broken file must not keep the others from following. `doctor` reports it.
                    planner.files(worktree, vec![WantedFile { file, client: Some(client), may_show: false }]).ok();
                }
            }
        }
    }
    planner.save_manifest()?;
    planner.plan.apply()?;
    Ok(planner.manifest)
}

fn names(file: &ConfigFile, worktree: &SetupWorktree, binary: &Path) -> bool {
    let root = &worktree.repo.root;
    let mut paths = [file.path(root)].into_iter().chain(file.spare.map(|spare| root.join(spare)));
    paths.any(|path| {
        plan::read(&path).ok().flatten().is_some_and(|text| text.contains_str(binary.as_os_str().as_encoded_bytes()))
    })
}
