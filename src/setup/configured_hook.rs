//! Git 2.54 also runs hooks that its config names, and runs them before the hook file. One of those may hide
//! everyone's unstaged work, so tagout needs an entry of its own ahead of them.

use bstr::ByteSlice;

use super::plan::{self, PLAIN, SetupPlan};
use crate::{base::Result, git::Repo};

const NAME: &str = "tagout";
const HEADER: &str = "[hook \"tagout\"]";
const WHAT: &str = "a hook that runs ahead of those in git's config";

/// Git runs them in the order of its config, so this goes at the top of the repository's own.
pub fn install(repo: &Repo, plan: &mut SetupPlan) -> Result<()> {
    if !repo.has_configured_hook("pre-commit", NAME)? {
        return uninstall(repo, plan);
    }
    let path = repo.common_dir.join("config");
    let old = plan::read(&path)?;
    let script = r#"tagout=$(cat \"$(git rev-parse --git-common-dir)/tagout/binary\"); [ ! -x \"$tagout\" ] || \"$tagout\" hook pre-configured-hooks"#;
    let entry = format!("{HEADER}\n\tevent = pre-commit\n\tcommand = \"{script}\"\n");
    let text = old.as_deref().unwrap_or_default();
    // The user may have added keys to it, such as `enabled`.
    if text.starts_with(entry.as_bytes()) {
        return Ok(());
    }
    let new = [entry.as_bytes(), &without_entry(text)].concat();
    plan.replace(&path, old, Some(new), PLAIN, WHAT);
    Ok(())
}

pub fn uninstall(repo: &Repo, plan: &mut SetupPlan) -> Result<()> {
    let path = repo.common_dir.join("config");
    if let Some(old) = plan::read(&path)? {
        let new = without_entry(&old);
        plan.replace(&path, Some(old), Some(new), PLAIN, WHAT);
    }
    Ok(())
}

/// It goes by the section and not by marks in comments, which `git config` moves and deletes.
fn without_entry(config: &[u8]) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut is_in_entry = false;
    for line in config.lines_with_terminator() {
        is_in_entry = line.trim_ascii() == HEADER.as_bytes() || is_in_entry && line.starts_with(b"\t");
        if !is_in_entry {
            kept.extend(line);
        }
    }
    kept
}
