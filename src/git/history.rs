//! What git has done to the worktree, and what it is in the middle of.

use std::{collections::HashMap, fs, os::unix::fs::MetadataExt};

use bstr::ByteSlice;

use super::{Entry, ObjectId, Repo, command::fields};
use crate::base::{RepoPath, Result, Time};

/// `HEAD` going from one commit to another.
#[derive(Clone, Debug)]
pub struct Move {
    pub from: Option<ObjectId>,
    pub to: ObjectId,
    /// A commit made here, as opposed to a pull, a checkout or the like, which bring others' work.
    pub is_commit: bool,
    /// A reset may leave the files as they were.
    pub is_reset: bool,
}

/// What a merge, rebase, cherry-pick or revert brings to a path.
pub enum Carried {
    /// Exactly this.
    Version(Option<Entry>),
    /// Something that depends on both sides, or on how a conflict was settled.
    Mixture,
}

/// When a file last changed, in nanoseconds. Unlike its modification time, nothing can set this back.
pub fn changed_at(file: &fs::Metadata) -> i64 {
    file.ctime() * 1_000_000_000 + file.ctime_nsec()
}

impl Repo {
    /// How `HEAD` came from `since` to `head`, oldest first, with a run of pulls and checkouts as one.
    pub fn moves(&self, since: Option<&str>, head: &str) -> Result<Vec<Move>> {
        let log = self
            .git()
            .words("log --walk-reflogs --no-show-signature -n 200")
            .args(["--format=%H %gs", "HEAD", "--"])
            .line()?;
        let entries: Vec<(&str, &str)> = log.lines().filter_map(|line| line.split_once(' ')).collect();
        let known = entries.iter().position(|(commit, _)| Some(*commit) == since);
        let Some(count) = known.or((since.is_none() && !entries.is_empty()).then_some(entries.len())) else {
            return self.moves_without_reflog(since, head);
        };
        let mut moves: Vec<Move> = Vec::new();
        for (commit, action) in entries[..count].iter().rev() {
            let is_commit = action.starts_with("commit")
                && !action.starts_with("commit (merge)")
                && !action.starts_with("commit (cherry-pick)");
            let from = moves.last().map(|last| last.to.clone()).or(since.map(str::to_owned));
            let is_reset = action.starts_with("reset") && from.as_deref() != Some(commit);
            match moves.last_mut() {
                Some(last) if !last.is_commit && !is_commit => {
                    (last.to, last.is_reset) = ((*commit).to_owned(), last.is_reset || is_reset)
                }
                _ => moves.push(Move { from, to: (*commit).to_owned(), is_commit, is_reset }),
            }
        }
        Ok(moves)
    }

    /// Only the last commit can be told from a pull then, by the message that git keeps of it.
    fn moves_without_reflog(&self, since: Option<&str>, head: &str) -> Result<Vec<Move>> {
        let unknown =
            |to: &str| Move { from: since.map(str::to_owned), to: to.to_owned(), is_commit: false, is_reset: true };
        let facts = self.git().words("log -n 1 --no-show-signature --format=%ct%n%P%n%B").args([head, "--"]).line()?;
        let mut facts = facts.lines();
        let made_at: i64 = facts.next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
        let parents: Vec<&str> = facts.next().unwrap_or_default().split_whitespace().collect();
        let message = fs::read(self.git_dir.join("COMMIT_EDITMSG")).unwrap_or_default();
        let has_message =
            facts.next().is_some_and(|subject| message.trim_ascii_start().starts_with(subject.as_bytes()));
        // Git takes the commit's time before it runs the hooks and writes the message.
        let is_recent = (made_at - self.written_at(&["COMMIT_EDITMSG"]) / 1_000_000_000).abs() < 600;
        if !has_message || !is_recent || parents.len() > 1 {
            return Ok(vec![unknown(head)]);
        }
        let mut moves = Vec::new();
        if let Some(parent) = parents.first()
            && since != Some(parent)
        {
            moves.push(unknown(parent));
        }
        moves.push(Move {
            from: parents.first().map(|&parent| parent.to_owned()),
            to: head.to_owned(),
            is_commit: true,
            is_reset: false,
        });
        Ok(moves)
    }

    /// The latest few stashes, newest first.
    pub fn stashes(&self) -> Result<Vec<ObjectId>> {
        const MOST: usize = 8;
        if self.common_dir.join("reftable").exists() {
            let log = self
                .git()
                .words("log --walk-reflogs --no-show-signature --ignore-missing --format=%H refs/stash --")
                .run()?;
            return Ok(log.to_str_lossy().lines().take(MOST).map(str::to_owned).collect());
        }
        let log = fs::read(self.common_dir.join("logs/refs/stash")).unwrap_or_default();
        Ok(log
            .to_str_lossy()
            .lines()
            .rev()
            .take(MOST)
            .filter_map(|entry| entry.split(' ').nth(1))
            .map(str::to_owned)
            .collect())
    }

    /// Whether some commit has had this blob at this path.
    pub fn has_committed(&self, path: &RepoPath, blob: &str) -> Result<bool> {
        let search = self
            .holder_of(path)?
            .git()
            .words("log --all -n 1 --no-show-signature --format=%H")
            .arg(format!("--find-object={blob}"));
        Ok(!search.paths([path]).line()?.is_empty())
    }

    /// When git last wrote any of its files with these names, in nanoseconds.
    fn written_at(&self, names: &[&str]) -> i64 {
        let times =
            names.iter().filter_map(|name| fs::metadata(self.git_dir.join(name)).ok()).map(|file| changed_at(&file));
        times.max().unwrap_or(0)
    }

    /// Git writes the index after any file that it checks out. A newer file is not git's doing.
    pub fn index_written_at(&self) -> i64 {
        self.written_at(&["index"])
    }

    pub fn head_moved_at(&self) -> i64 {
        self.written_at(&["HEAD", "logs/HEAD", "reftable/tables.list"])
    }

    /// When the merge, rebase or cherry-pick that is in progress last wrote the worktree.
    pub fn carrying_since(&self) -> i64 {
        self.merged_at().max(self.written_at(&["CHERRY_PICK_HEAD", "rebase-merge/done", "rebase-apply/next"]))
    }

    /// When git last merged into the worktree, as a stash pop or a squash does without a commit.
    pub fn merged_at(&self) -> i64 {
        self.written_at(&["AUTO_MERGE"]).max(self.merged_commits_at())
    }

    /// The same, for a merge of anything but a stash.
    pub fn merged_commits_at(&self) -> i64 {
        self.written_at(&["MERGE_HEAD", "SQUASH_MSG", "MERGE_MSG"])
    }

    /// As [`Repo::merged_at`], allowing for a reftable, which keeps the mark among all other refs.
    pub fn may_have_merged_at(&self) -> i64 {
        self.merged_at().max(self.written_at(&["reftable/tables.list"]))
    }

    /// The tree that git last merged into the worktree, until a commit or a reset ends that.
    pub fn merge_result(&self) -> Result<Option<ObjectId>> {
        Ok(self.marked("AUTO_MERGE")?.pop().or_else(|| self.squashed()))
    }

    fn squashed(&self) -> Option<ObjectId> {
        let message = fs::read_to_string(self.git_dir.join("SQUASH_MSG")).ok()?;
        message.lines().find_map(|line| line.strip_prefix("commit ")?.split(' ').next()).map(str::to_owned)
    }

    /// The commit that `git revert` is taking back. Where that needs no help, only its message says so.
    fn reverted(&self) -> Result<Option<ObjectId>> {
        let message = fs::read_to_string(self.git_dir.join("MERGE_MSG")).unwrap_or_default();
        let named =
            message.lines().find_map(|line| line.strip_prefix("This reverts commit ")?.split(['.', ',', ' ']).next());
        match named.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            Some(id) => self.resolve_commit(id),
            None => Ok(self.marked("REVERT_HEAD")?.pop()),
        }
    }

    /// The commits that a file such as `MERGE_HEAD` names. A reftable keeps some of them itself.
    fn marked(&self, name: &str) -> Result<Vec<ObjectId>> {
        match fs::read_to_string(self.git_dir.join(name)) {
            Ok(text) => Ok(text.lines().map(str::to_owned).collect()),
            Err(_) if self.common_dir.join("reftable").exists() && !name.contains('/') => {
                Ok(self.git().args(["rev-parse", "--quiet", "--verify", name]).answer()?.into_iter().collect())
            }
            Err(_) => Ok(Vec::new()),
        }
    }

    pub fn is_rebasing(&self) -> bool {
        ["rebase-merge", "rebase-apply/rebasing"].iter().any(|name| self.git_dir.join(name).exists())
    }

    /// False where [`Repo::carried`] is sure to find nothing.
    pub fn may_be_carrying(&self) -> bool {
        self.is_rebasing()
            || self.common_dir.join("reftable").exists()
            || ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "SQUASH_MSG", "MERGE_MSG"]
                .iter()
                .any(|name| self.git_dir.join(name).exists())
    }

    /// The tip of what was checked out before this branch.
    pub fn branch_left(&self) -> Result<Option<ObjectId>> {
        self.git().args(["rev-parse", "--quiet", "--verify", "@{-1}"]).answer()
    }

    /// Whether git stored the object at or after `stamp`, as `git add` does and a checkout does not.
    pub fn has_stored_since(&self, id: &str, stamp: i64) -> bool {
        let loose = id.split_at_checked(2).map(|(fan, rest)| self.common_dir.join("objects").join(fan).join(rest));
        loose.and_then(|loose| fs::metadata(loose).ok()).is_some_and(|file| changed_at(&file) >= stamp)
    }

    pub fn parent_of(&self, commit: &str) -> Result<Option<ObjectId>> {
        self.git().args(["rev-parse", "--quiet", "--verify", &format!("{commit}^")]).answer()
    }

    /// The operation that a commit made now would conclude.
    pub fn in_progress(&self) -> Result<Option<&'static str>> {
        if self.is_rebasing() {
            return Ok(Some("rebase"));
        }
        for (name, operation) in [
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("rebase-apply/next", "am"),
            ("SQUASH_MSG", "merge --squash"),
        ] {
            if self.git_dir.join(name).exists() || name.ends_with("HEAD") && !self.marked(name)?.is_empty() {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }

    /// The paths that the operation in progress brings along from other commits.
    pub fn carried(&self, current: &HashMap<&RepoPath, &Option<Entry>>) -> Result<HashMap<RepoPath, Carried>> {
        let mut carried = HashMap::new();
        if self.is_rebasing() {
            // Any of its steps may be a squash, or a conflict settled by hand.
            let state = if self.git_dir.join("rebase-merge").exists() { "rebase-merge" } else { "rebase-apply" };
            let tips = self.marked(&format!("{state}/orig-head"))?;
            let onto = self.marked(&format!("{state}/onto"))?;
            let paths = self
                .git()
                .words("log -z -m --format= --name-only --no-renames --no-show-signature")
                .args(&tips)
                .arg("--not")
                .args(&onto)
                .arg("--")
                .run()?;
            carried.extend(
                fields(&paths).map(|path| (self.prefix.join(path.trim_start_with(|c| c == '\n')), Carried::Mixture)),
            );
        }
        let mut incoming = Vec::new();
        for tip in self.marked("MERGE_HEAD")?.into_iter().chain(self.squashed()) {
            incoming.push((self.merge_base("HEAD", &tip)?, tip));
        }
        for tip in self.marked("CHERRY_PICK_HEAD")? {
            incoming.push((self.parent_of(&tip)?, tip));
        }
        if incoming.is_empty()
            && !self.is_rebasing()
            && let Some(reverted) = self.reverted()?
        {
            incoming.extend(self.parent_of(&reverted)?.map(|parent| (Some(reverted), parent)));
        }
        for (base, tip) in incoming {
            let changes = self.between(base.as_deref(), &tip)?;
            // What they changed in a file that this side has renamed arrives under the new name.
            if changes
                .iter()
                .any(|change| change.before.is_some() && current.get(&change.path).is_none_or(|own| own.is_none()))
                && let Some(base) = &base
            {
                let renamed = self
                    .renames(&["diff-tree", "-r", base, "HEAD"])?
                    .into_iter()
                    .filter(|(from, _)| changes.iter().any(|change| change.path == *from));
                carried.extend(renamed.map(|(_, to)| (to, Carried::Mixture)));
            }
            let has_deletions = changes.iter().any(|change| change.after.is_none());
            for change in changes {
                let is_only_theirs = current.get(&change.path).is_some_and(|own| **own == change.before)
                    && !(change.before.is_none() && has_deletions);
                carried
                    .entry(change.path)
                    .and_modify(|carried| *carried = Carried::Mixture)
                    .or_insert(if is_only_theirs { Carried::Version(change.after) } else { Carried::Mixture });
            }
        }
        Ok(carried)
    }

    fn renames(&self, command: &[&str]) -> Result<Vec<(RepoPath, RepoPath)>> {
        let output = self.git().args(command).words("-z -M --diff-filter=R --name-status --").run()?;
        let records: Vec<&[u8]> = fields(&output).collect();
        Ok(records.as_chunks().0.iter().map(|[_, from, to]| (self.prefix.join(from), self.prefix.join(to))).collect())
    }

    /// The renames that were committed since then, newest first.
    pub fn renames_since(&self, since: Time) -> Result<Vec<(RepoPath, RepoPath)>> {
        let since = format!("--since=@{} +0000", since.0 / 1000);
        self.in_each(|repo| {
            repo.renames(&["log", "--format=", "--no-show-signature", "--ignore-missing", &since, "HEAD"])
        })
    }

    /// Whether a commit on this branch deleted the file.
    pub fn has_deleted(&self, path: &RepoPath) -> Result<bool> {
        let log = self
            .holder_of(path)?
            .git()
            .words("log -n 1 --format=%H --no-renames --diff-filter=D --ignore-missing HEAD");
        Ok(!log.paths([path]).line()?.is_empty())
    }
}
