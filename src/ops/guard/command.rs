//! The guard for a `git commit` that a client runs with git's hooks turned off.

use super::Verdict;
use crate::{
    base::Result,
    context::Call,
    git::{Repo, ScratchIndex},
    pattern::Pattern,
};

/// Checks the index as it will be once the command has staged the changes under `also_staged`.
pub fn check_command(call: &Call, repo: &Repo, also_staged: &[Pattern]) -> Result<Verdict> {
    if also_staged.is_empty() {
        return super::check(call, repo, &repo.index_file());
    }
    let mut dirty = repo.dirty_paths(&also_staged.iter().map(Pattern::folder).collect::<Vec<_>>())?;
    let submodules = repo.submodules()?;
    dirty.retain(|path| submodules.iter().all(|submodule| !path.is_within(&submodule.prefix)));
    dirty.retain(|path| also_staged.iter().any(|pattern| pattern.matches(path, repo.case)));
    let index = ScratchIndex::copy_of_shared(repo, &format!("tagout-check-{}", std::process::id()))?;
    index.add(&dirty)?;
    super::check(call, repo, index.file())
}
