//! What `init`, `uninstall` and `doctor` ask git.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use super::{Git, Repo, command::fields};
use crate::base::{
    RepoPath, Result,
    env::Variables,
    file::{IfExists, write_atomically},
};

impl Repo {
    /// What was wrong with tagout's hooks when they were last looked at.
    pub fn wiring_fault(&self) -> Option<String> {
        std::fs::read_to_string(self.git_dir.join("tagout-fault")).ok().filter(|fault| !fault.is_empty())
    }

    /// The clients' files that `init` has written, and that the next hook puts back if they go.
    pub fn wired_files(&self) -> Vec<RepoPath> {
        let manifest: serde_json::Value = self.state("installed.json").read().unwrap_or_default();
        let files = manifest["files"].as_array().into_iter().flatten();
        files.filter_map(|file| file["place"]["path"].as_str()).map(RepoPath::new).collect()
    }

    pub fn note_wiring_fault(&self, fault: Option<&str>) -> Result<()> {
        if self.wiring_fault().as_deref() == fault {
            return Ok(());
        }
        write_atomically(&self.git_dir.join("tagout-fault"), fault.unwrap_or_default().as_bytes(), IfExists::Replace)
    }

    /// Git refuses to work in a repository of another user's, unless `safe.directory` names it.
    pub fn is_trusted(&self) -> bool {
        self.git().words("rev-parse --git-dir").run().is_ok()
    }

    /// The roots of the repository's worktrees, whether or not they are still on disk.
    pub fn worktree_roots(&self) -> Result<Vec<PathBuf>> {
        let listing = self.git().words("worktree list --porcelain").run()?;
        let roots = listing.lines().filter_map(|line| line.strip_prefix(b"worktree "));
        Ok(roots.map(|root| OsStr::from_bytes(root).into()).collect())
    }

    /// Where git's config files tell it to look for hooks. The folder need not exist.
    pub fn configured_hooks_folder(&self) -> Result<PathBuf> {
        // A client's shell may turn hooks off through this variable, for its own commands only.
        self.hooks_folder(self.git().env("GIT_CONFIG_COUNT", "0"))
    }

    /// Where a git that is started from this process looks for hooks.
    pub fn effective_hooks_folder(&self) -> Result<PathBuf> {
        self.hooks_folder(self.git())
    }

    fn hooks_folder(&self, git: Git) -> Result<PathBuf> {
        let path = git.words("rev-parse --git-path hooks").run()?;
        Ok(self.root.join(OsStr::from_bytes(path.strip_suffix(b"\n").unwrap_or(&path))))
    }

    /// The files that git reads its settings from, and those that it would read if they were there.
    pub fn config_files(&self) -> Result<BTreeSet<PathBuf>> {
        let listing = self.git().words("config --list --show-origin --name-only -z").run()?;
        let origins = fields(&listing).step_by(2).filter_map(|origin| origin.strip_prefix(b"file:"));
        let mut files: BTreeSet<PathBuf> = origins.map(|file| self.root.join(OsStr::from_bytes(file))).collect();
        files.extend([self.common_dir.join("config"), self.git_dir.join("config.worktree")]);
        let variables = Variables::of_process();
        files
            .extend(variables.path("GIT_CONFIG_GLOBAL").or(variables.path("HOME").map(|home| home.join(".gitconfig"))));
        files.extend(variables.xdg("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("git/config")));
        Ok(files)
    }

    /// The tracked files among these paths from the root, as absolute paths.
    pub fn tracked_among(&self, paths: &[&Path]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let listing = self.git().words("--literal-pathspecs ls-files -z --").args(paths).run()?;
        Ok(fields(&listing).map(|name| self.root.join(OsStr::from_bytes(name))).collect())
    }

    /// Those of these paths from the root that a `!` rule in a `.gitignore` names, as absolute paths.
    pub fn unignored_among(&self, paths: &[&Path]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let names: Vec<u8> =
            paths.iter().flat_map(|path| [b"./", path.as_os_str().as_bytes(), b"\0"].concat()).collect();
        let rules = self.git().words("check-ignore --verbose -z --stdin").input(names).search()?;
        let rules: Vec<&[u8]> = fields(&rules).collect();
        let mut unignored = Vec::new();
        for [source, _line, pattern, name] in rules.as_chunks().0 {
            if pattern.starts_with(b"!") && source.ends_with(b".gitignore") && !source.starts_with(b"/") {
                unignored.push(self.root.join(OsStr::from_bytes(name)));
            }
        }
        Ok(unignored)
    }
}

/// Where the hooks that tagout's own wrap are kept.
pub fn moved_hooks_folder(folder: &std::path::Path) -> std::path::PathBuf {
    folder.with_added_extension("before-tagout")
}
