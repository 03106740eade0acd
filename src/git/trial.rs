//! Merges that change nothing. Their objects go to a folder of tagout's, so the repository never has them.

use std::{collections::BTreeMap, fs, os::unix::ffi::OsStrExt, path::PathBuf};

use bstr::ByteSlice;
use serde::{Serialize, de::DeserializeOwned};

use super::{Git, ObjectId, Repo, ScratchIndex, command::fields};
use crate::base::{
    Code, Error, IoContext, RepoPath, Result,
    file::{IfExists, write_atomically},
    id,
    id::digest,
    text,
};

/// It brought `git merge-tree --write-tree`.
const OLDEST: (u32, u32) = (2, 38);

pub struct Trial<'a> {
    repo: &'a Repo,
}

pub struct TrialMerge {
    /// With conflict markers, which are labelled with the two commits.
    pub tree: ObjectId,
    /// Whether the base, the first commit and the second have each path that conflicts.
    pub conflicts: BTreeMap<RepoPath, [bool; 3]>,
}

impl<'a> Trial<'a> {
    pub fn of(repo: &'a Repo) -> Result<Self> {
        let trial = Self { repo };
        let alternates = trial.folder().join("objects/info/alternates");
        let objects = repo.common_dir.join("objects");
        if fs::read(&alternates).ok().as_deref() != Some(objects.as_os_str().as_bytes()) {
            write_atomically(&alternates, objects.as_os_str().as_bytes(), IfExists::Replace)?;
        }
        Ok(trial)
    }

    fn folder(&self) -> PathBuf {
        self.repo.state_dir().join("trials")
    }

    /// All of it can be worked out again.
    pub fn forget_all(repo: &Repo) {
        fs::remove_dir_all(Trial { repo }.folder()).ok();
    }

    pub fn check_git_version(&self) -> Result<()> {
        self.repo.require_git("a forecast", OLDEST)
    }

    /// `question` has to name everything that the answer depends on.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        question: &str,
        work_out: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let file = self.folder().join("answers").join(digest(&format!("{} {question}", env!("CARGO_PKG_VERSION"))));
        if let Some(known) = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(known);
        }
        let answer = work_out()?;
        // Not synced, since a file that is cut short does not parse.
        let bytes = serde_json::to_vec(&answer).map_err(Error::internal)?;
        fs::create_dir_all(self.folder().join("answers"))
            .and_then(|()| fs::write(&file, bytes))
            .context("write", &file)?;
        Ok(answer)
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Result<Option<ObjectId>> {
        if a == b {
            Ok(Some(a.to_owned()))
        } else {
            self.remembered(&format!("base {a} {b}"), || self.repo.merge_base(a, b))
        }
    }

    fn git_in(&self, worktree: &Repo) -> Git {
        worktree.git().env("GIT_OBJECT_DIRECTORY", self.folder().join("objects"))
    }

    /// A commit on `head` with these files as the worktree has them.
    pub fn snapshot(&self, worktree: &Repo, head: &str, paths: &[RepoPath]) -> Result<ObjectId> {
        if paths.is_empty() {
            return Ok(head.to_owned());
        }
        let index = ScratchIndex::copy_of_shared(worktree, &format!("tagout-trial-{}", id::random()))?;
        let git = || self.git_in(worktree).env("GIT_INDEX_FILE", index.file());
        git().args(["read-tree", "--reset", head]).run()?;
        let add = ["-c", "core.safecrlf=false", "update-index", "-z", "--add", "--remove", "--replace", "--stdin"];
        git().args(add).input(worktree.as_input(paths)).run()?;
        let mut commit =
            git().words("commit-tree --no-gpg-sign -m trial -p").args([head, &git().arg("write-tree").line()?]);
        for role in ["AUTHOR", "COMMITTER"] {
            commit =
                commit.env(&format!("GIT_{role}_NAME"), "tagout").env(&format!("GIT_{role}_EMAIL"), "tagout@localhost");
        }
        commit.line()
    }

    pub fn merge(&self, first: &str, second: &str) -> Result<TrialMerge> {
        let arguments =
            ["-c", "merge.conflictStyle=merge", "merge-tree", "--write-tree", "-z", "--no-messages", first, second];
        let output = self.git_in(self.repo).args(arguments).output()?;
        let mut records = fields(&output.stdout);
        let Some(tree) = records.next().filter(|_| matches!(output.status.code(), Some(0 | 1))) else {
            self.check_git_version()?;
            let said = text::shorten(output.stderr.to_str_lossy().trim(), 2000);
            return Err(Error::new(
                Code::Git,
                format!("git merge-tree failed: {said}"),
                "Fix what git reports, then try again.",
            ));
        };
        let mut conflicts: BTreeMap<RepoPath, [bool; 3]> = BTreeMap::new();
        for (facts, path) in records.filter_map(|record| record.split_once_str("\t")) {
            // Git moves a file that is in a folder's way aside, to a name with its commit in it.
            let path = path.replace(format!("~{first}"), "").replace(format!("~{second}"), "");
            if let Some(stage @ b'1'..=b'3') = facts.last() {
                conflicts.entry(RepoPath::new(path)).or_default()[usize::from(stage - b'1')] = true;
            }
        }
        // A folder that was split over several others conflicts in no one file.
        if conflicts.is_empty() && !output.status.success() {
            conflicts.insert(RepoPath::default(), [false, true, true]);
        }
        Ok(TrialMerge { tree: tree.to_str_lossy().into_owned(), conflicts })
    }

    /// A file of a commit or a tree, as git stores it.
    pub fn read(&self, tree: &str, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        let mut name = std::ffi::OsString::from(format!("{tree}:"));
        name.push(path.as_path());
        let output = self.git_in(self.repo).args(["cat-file", "blob"]).arg(name).output()?;
        Ok(output.status.success().then_some(output.stdout))
    }

    pub fn files_with_word(&self, tree: &str, word: &str) -> Result<Vec<RepoPath>> {
        let search = ["grep", "-z", "-l", "-w", "-F", "-I", "--no-recurse-submodules", "--no-color", "-e", word, tree];
        let output = self.git_in(self.repo).args(search).search()?;
        Ok(fields(&output).filter_map(|name| name.get(tree.len() + 1..)).map(RepoPath::new).collect())
    }
}
