//! What a name means to git: a revision, a branch, a tracked path.

use std::path::Path;

use super::{Git, ObjectId, Repo};
use crate::base::Result;

impl Repo {
    /// The commit that a revision names, if it names one.
    pub fn resolve_commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        let answer = self
            .git()
            .words("rev-parse --quiet --verify --end-of-options")
            .arg(format!("{revision}^{{commit}}"))
            .answer();
        // An older git dies of `@{u}` on a branch with no upstream.
        if revision.contains("@{") { Ok(answer.unwrap_or_default()) } else { answer }
    }

    /// Nothing while `HEAD` is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        // A reftable leaves a placeholder in the file.
        let head = std::fs::read_to_string(self.git_dir.join("HEAD")).unwrap_or_default();
        if let Some(branch) = head.trim_end().strip_prefix("ref: refs/heads/").filter(|branch| *branch != ".invalid") {
            return Ok(Some(branch.to_owned()));
        }
        self.git().words("symbolic-ref --quiet --short HEAD").answer()
    }

    /// The first commit of the project's main line.
    pub fn root_commit(&self) -> Result<Option<ObjectId>> {
        // The remote's main line comes first: the branch that is checked out may be an orphan.
        for tip in ["refs/remotes/origin/HEAD", "HEAD"] {
            let arguments = [
                "--no-replace-objects",
                "rev-list",
                "--first-parent",
                "--max-parents=0",
                "--ignore-missing",
                tip,
                "--",
            ];
            if let Some(root) = Some(self.git().args(arguments).line()?).filter(|root| !root.is_empty()) {
                return Ok(Some(root));
            }
        }
        Ok(None)
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// Whether a pathspec, read from `folder`, matches a tracked file.
    pub fn tracks(&self, folder: &Path, pathspec: &str) -> Result<bool> {
        if self.locate(folder, Path::new(pathspec)).is_err() {
            return Ok(false);
        }
        Ok(Git::in_folder(folder).args(["ls-files", "--error-unmatch", "--", pathspec]).answer()?.is_some())
    }

    /// Whether a file of the commit with this extension has the word.
    pub fn has_word(&self, commit: &str, word: &str, extension: &str) -> Result<bool> {
        Ok(self
            .git()
            .words("grep -q -w -F -e")
            .args([word, commit, "--", &format!("*.{extension}")])
            .answer()?
            .is_some())
    }

    /// Moves `HEAD` to `to`, and fails unless it is at `from`.
    pub fn move_head(&self, from: &str, to: &str, reason: &str) -> Result<()> {
        self.git().args(["update-ref", "-m", reason, "HEAD", to, from]).run().map(drop)
    }
}
