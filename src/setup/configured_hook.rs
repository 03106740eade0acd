//! Git 2.54 also runs hooks that its config names, and runs them before the hook file. One of those may hide
//! everyone's unstaged work, so tagout needs an entry of its own ahead of them.

use super::{
    block::HASH,
    plan::{self, PLAIN, SetupPlan},
};
use crate::{base::Result, git::Repo};

const NAME: &str = "tagout";
const WHAT: &str = "a hook that runs ahead of those in git's config";

/// Git runs them in the order of its config, so this goes at the top of the repository's own.
pub fn install(repo: &Repo, plan: &mut SetupPlan) -> Result<()> {
    if !repo.has_configured_hook("pre-commit", NAME)? {
        return uninstall(repo, plan);
    }
    let path = repo.common_dir.join("config");
    let old = plan::read(&path)?;
    let script = r#"tagout=$(cat \"$(git rev-parse --git-common-dir)/tagout/binary\"); [ ! -x \"$tagout\" ] || \"$tagout\" hook pre-configured-hooks"#;
    let body = format!("[hook \"{NAME}\"]\n\tevent = pre-commit\n\tcommand = \"{script}\"\n");
    let new = HASH.put(&path, old.as_deref().unwrap_or_default(), 0, &body)?;
    plan.replace(&path, old, Some(new), PLAIN, WHAT);
    Ok(())
}

pub fn uninstall(repo: &Repo, plan: &mut SetupPlan) -> Result<()> {
    let path = repo.common_dir.join("config");
    if let Some(old) = plan::read(&path)? {
        let new = HASH.take(&path, &old)?;
        plan.replace(&path, Some(old), Some(new), PLAIN, WHAT);
    }
    Ok(())
}
