//! Making commits with no worktree: new ones, and old ones again on another parent.

use std::{borrow::Cow, ffi::OsStr, os::unix::ffi::OsStrExt};

use bstr::ByteSlice;
use bytes::Bytes;

use super::{CommitMessage, Entry, Git, ObjectId, Repo, ScratchIndex, command::fields};
use crate::{
    base::{Code, Error, IoContext, RepoPath, Result},
    symbols, weave,
};

pub struct Replayed {
    pub tip: ObjectId,
    /// Each commit that was made again, with its new id.
    pub commits: Vec<(ObjectId, ObjectId)>,
}

/// A commit that conflicts in these files.
pub struct Clash(pub ObjectId, pub Vec<RepoPath>);

impl Repo {
    /// With `like`, it has that commit's author and date.
    pub(super) fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        message: Vec<u8>,
        like: Option<&str>,
    ) -> Result<ObjectId> {
        let signs = self.is_switched_on("commit.gpgSign", &[])? == Some(true);
        let mut git = self.git().args(["commit-tree", tree]).args(signs.then_some("-S"));
        if let Some(commit) = like {
            let author = self.git().words("log -1 --no-show-signature --date=raw --format=%an%n%ae%n%ad");
            let author = author.args([commit, "--"]).run()?;
            for (name, value) in ["NAME", "EMAIL", "DATE"].iter().zip(author.lines()) {
                git = git.env(&format!("GIT_AUTHOR_{name}"), OsStr::from_bytes(value));
            }
        }
        git.args(parents.iter().flat_map(|parent| ["-p", parent])).input(message).line()
    }

    /// A commit on `parent`, or in its place, that no branch has yet. It runs no hook.
    pub fn commit_apart(
        &self,
        parent: &str,
        entries: &[(RepoPath, Option<Entry>)],
        message: &CommitMessage,
    ) -> Result<ObjectId> {
        let index = ScratchIndex::copy_of_shared(self, "tagout-branch-index")?;
        index.reset_to(Some(parent))?;
        index.set(entries.iter().map(|(path, entry)| (path, entry.as_ref())))?;
        let mut text =
            if message.text.trim().is_empty() { self.message_of(parent)? } else { message.text.trim().to_owned() };
        text.push('\n');
        let mut text = text.into_bytes();
        if !message.trailers.is_empty() {
            let trailers = message.trailers.iter().flat_map(|trailer| ["--trailer", trailer]);
            text = self.git().words("interpret-trailers --no-divider").args(trailers).input(text).run()?;
        }
        let parents =
            if message.amends { self.git().args(["rev-parse", &format!("{parent}^@")]).line()? } else { parent.into() };
        self.commit_tree(&index.write_tree()?, &Vec::from_iter(parents.lines()), text, message.amends.then_some(parent))
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        Ok(commit == of || self.git().args(["merge-base", "--is-ancestor", commit, of]).answer()?.is_some())
    }

    /// Rebases what `tip` has beyond `onto` and `known`. It moves no branch. A rebase would drop what a merge commit
    /// changes itself, so where there is one, `onto` is merged in. So it is if only a commit on the way conflicts.
    pub fn replay(&self, tip: &str, onto: &str, known: &[&str]) -> Result<Result<Replayed, Clash>> {
        let mut done = Replayed { tip: onto.to_owned(), commits: Vec::new() };
        let list =
            self.git().words("rev-list --reverse --parents --cherry-pick --right-only").arg(format!("{onto}...{tip}"));
        let list = list.arg("--not").args(known).arg("--").line()?;
        let commits = Vec::from_iter(list.lines().map(|line| Vec::from_iter(line.split(' '))));
        if commits.is_empty() {
            return Ok(Ok(done));
        }
        if commits.iter().any(|ids| ids.len() != 2) {
            return self.merge_apart(tip, onto);
        }
        let merger = Merger::new(self, onto)?;
        let mut last_tree = merger.git().arg("write-tree").line()?;
        for ids in commits {
            let (commit, parent) = (ids[0], ids[1]);
            let tree = match merger.merge(parent, &done.tip, commit)? {
                Ok(tree) => tree,
                Err(clash) if commit == tip => return Ok(Err(clash)),
                Err(clash) => return Ok(self.merge_apart(tip, onto)?.map_err(|_| clash)),
            };
            // One whose work has come back in a squash is dropped.
            if tree != last_tree || self.between(Some(parent), commit)?.is_empty() {
                let message = self.message_of(commit)? + "\n";
                done.tip = self.commit_tree(&tree, &[&done.tip], message.into(), Some(commit))?;
                done.commits.push((commit.to_owned(), done.tip.clone()));
            }
            last_tree = tree;
        }
        Ok(Ok(done))
    }

    fn merge_apart(&self, tip: &str, other: &str) -> Result<Result<Replayed, Clash>> {
        let unrelated = || Error::new(Code::Conflict, "the two have no commit in common", "Check the upstream.");
        let base = self.merge_base(tip, other)?.ok_or_else(unrelated)?;
        Ok(match Merger::new(self, other)?.merge(&base, other, tip)? {
            Ok(tree) => {
                let tip = self.commit_tree(&tree, &[tip, other], "Merge the upstream\n".into(), None)?;
                Ok(Replayed { tip, commits: Vec::new() })
            }
            Err(clash) => Err(clash),
        })
    }
}

/// Git merges in an index and an empty folder of their own. `merge-tree` needs neither, and a later git than is supported.
struct Merger<'a> {
    repo: &'a Repo,
    folder: tempfile::TempDir,
}

impl<'a> Merger<'a> {
    fn new(repo: &'a Repo, start: &str) -> Result<Self> {
        let folder = tempfile::tempdir();
        let merger = Self { repo, folder: folder.context("write in", &std::env::temp_dir())? };
        let files = merger.folder.path().join("files");
        std::fs::create_dir(&files).context("create", &files)?;
        merger.git().args(["read-tree", start]).run().map(|_| merger)
    }

    fn git(&self) -> Git {
        let (files, index) = (self.folder.path().join("files"), self.folder.path().join("index"));
        let off = ["core.sparseCheckout", "core.fsmonitor", "core.splitIndex", "submodule.recurse"];
        let git = Git::in_folder(&files).env("GIT_DIR", &self.repo.git_dir).env("GIT_WORK_TREE", &files);
        git.env("GIT_INDEX_FILE", index).args(off.iter().flat_map(|key| ["-c".to_owned(), format!("{key}=false")]))
    }

    /// The index has `ours`, and afterwards the tree that is returned.
    fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<Result<ObjectId, Clash>> {
        let Err(error) = self.git().args(["merge-recursive", base, "--", ours, theirs]).run() else {
            return self.git().arg("write-tree").line().map(Ok);
        };
        let unmerged = self.git().words("ls-files -z --unmerged").run()?;
        let stages = Vec::from_iter(fields(&unmerged).filter_map(|record| record.split_once_str("\t")));
        if stages.is_empty() {
            return Err(error);
        }
        let mut clashing = Vec::new();
        for file in stages.chunk_by(|a, b| a.1 == b.1) {
            let path = RepoPath::new(file[0].1);
            if !self.merge_by_line(&path, &Vec::from_iter(file.iter().map(|(facts, _)| facts.to_str_lossy())))? {
                clashing.push(path);
            }
        }
        if clashing.is_empty() {
            self.git().arg("write-tree").line().map(Ok)
        } else {
            Ok(Err(Clash(theirs.to_owned(), clashing)))
        }
    }

    /// Agents commit neighbouring lines apart, and git takes those for a conflict. `stages` each read `MODE ID STAGE`.
    fn merge_by_line(&self, path: &RepoPath, stages: &[Cow<str>]) -> Result<bool> {
        let facts = Vec::from_iter(stages.iter().map(|stage| Vec::from_iter(stage.split(' '))));
        if facts.len() != 3 || facts.iter().any(|it| it[0] != facts[0][0] || !it[0].starts_with("100")) {
            return Ok(false);
        }
        let read = |stage: usize| self.git().args(["cat-file", "blob", facts[stage][1]]).run().map(Bytes::from);
        let (base, ours, theirs) = (read(0)?, read(1)?, read(2)?);
        if [&base, &ours, &theirs].iter().any(|text| text.contains(&0)) {
            return Ok(false);
        }
        let both = weave::merge(&base, &theirs, &ours);
        if !both.conflicts.is_empty() || symbols::damage(path, &both.content, &[&ours, &theirs]).is_some() {
            return Ok(false);
        }
        let id = self.git().words("hash-object -w --no-filters --stdin").input(both.content).line()?;
        std::fs::remove_file(self.folder.path().join("files").join(path.as_path())).ok();
        self.git()
            .args(["update-index", "--add", "--cacheinfo", facts[0][0], &id])
            .arg(path.as_path())
            .run()
            .map(|_| true)
    }
}
