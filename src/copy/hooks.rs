//! The repository's commit hooks, split into those that judge a commit in the copy and those that follow it.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use bstr::ByteSlice;
use tempfile::TempDir;

use super::{
    PrivateCopy, files,
    ignored::{Mirror, Part},
};
use crate::{
    base::{FileMode, IoContext, Result, text},
    git::{Repo, moved_hooks_folder},
};

const JUDGING: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
const FOLLOWING: [&str; 4] = ["post-commit", "post-rewrite", "post-index-change", "reference-transaction"];

fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o111 != 0)
}

/// Whether a hook's script runs more than tagout.
pub fn is_users_hook(script: &[u8]) -> bool {
    let is_tagouts =
        |line: &[u8]| line.starts_with(b"#") || line.contains_str("tagout_") || line.contains_str("TAGOUT_");
    script.lines().any(|line| !line.trim().is_empty() && !is_tagouts(line))
}

/// Whether any hook but tagout's own judges a commit.
pub fn has_commit_hooks(repo: &Repo) -> Result<bool> {
    let hooks = repo.effective_hooks_folder()?;
    let mut scripts = JUDGING.iter().map(|name| hooks.join(name)).filter(|hook| is_executable(hook));
    Ok(scripts.any(|hook| fs::read(hook).is_ok_and(|script| is_users_hook(&script))))
}

/// Hooks find their other files by their own path, so each is started where it is.
fn forward(names: &[&str], from: &Path, to: &Path) -> Result<()> {
    for name in names.iter().filter(|name| is_executable(&to.join(name))) {
        let script = format!(
            "#!/bin/sh\nunset GIT_CONFIG_PARAMETERS\nexec {} \"$@\"\n",
            text::shell_word(&to.join(name).to_string_lossy())
        );
        files::write(&from.join(name), script.as_bytes(), FileMode::Executable)?;
    }
    Ok(())
}

/// A folder with only the hooks that follow a commit, for the real one in the checkout.
pub fn late_hooks(repo: &Repo) -> Result<TempDir> {
    let folder = tempfile::Builder::new()
        .prefix("tagout-hooks-")
        .tempdir_in(&repo.git_dir)
        .context("write in", &repo.git_dir)?;
    forward(&FOLLOWING, folder.path(), &repo.effective_hooks_folder()?).map(|()| folder)
}

impl PrivateCopy<'_> {
    /// Gives it the hooks that judge a commit, until it is next filled.
    pub fn add_hooks(&self) -> Result<()> {
        let (hooks, own) = (self.original.effective_hooks_folder()?, self.repo.git_dir.join("hooks"));
        self.repo.ignore(&self.ignored.other)?;
        if !hooks.starts_with(&self.original.common_dir) {
            files::make_folder(&own)?;
            // Where the copy lacks the checkout's folder of hooks, the commit is still judged.
            forward(&JUDGING, &own, &hooks)?;
            return forward(&JUDGING, &own, Path::new(&self.mapping.word(hooks.as_os_str())));
        }
        for (hooks, own) in [(moved_hooks_folder(&hooks), moved_hooks_folder(&own)), (hooks, own.clone())] {
            Mirror { mapping: &self.mapping, can_clone: false, is_one_disk: false }.folder(&hooks, &own, Part::Own)?;
            // A link may lead to a file that the copy lacks.
            forward(&Vec::from_iter(JUDGING.into_iter().filter(|name| !is_executable(&own.join(name)))), &own, &hooks)?;
        }
        FOLLOWING.iter().try_for_each(|name| files::remove(&own.join(name)))
    }
}
