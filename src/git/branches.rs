//! Comparing, rebasing and moving branches.

use std::fs;

use bstr::ByteSlice;

use super::{ObjectId, Repo, command::fields};
use crate::base::{IoContext, RepoPath, Result};

/// What tells a landing's rebase or merge from the user's own.
const MARK: &str = "tagout land";

/// Why a rebase or a merge stopped.
pub struct Stopped {
    pub conflicts: Vec<RepoPath>,
    pub said: String,
}

impl Repo {
    pub fn branch_tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        self.git()
            .args(["show-ref", "--verify", "--quiet", &format!("refs/heads/{branch}")])
            .answer()?
            .map_or(Ok(None), |_| self.resolve_commit(&format!("refs/heads/{branch}")))
    }

    /// How many commits `tip` has that `other` lacks.
    pub fn commits_ahead(&self, tip: &str, other: &str) -> Result<usize> {
        Ok(self.git().args(["rev-list", "--count", tip, "--not", other, "--"]).line()?.parse().unwrap_or(0))
    }

    /// How many commits each has that the other lacks.
    pub fn commits_apart(&self, a: &str, b: &str) -> Result<[usize; 2]> {
        let counts = self.git().words("rev-list --left-right --count").args([&format!("{a}...{b}"), "--"]).line()?;
        let mut counts = counts.split_whitespace().map(|count| count.parse().unwrap_or(0));
        Ok([counts.next(), counts.next()].map(Option::unwrap_or_default))
    }

    /// Fails unless the branch is at `from`, or does not exist where that is empty.
    pub fn move_branch(&self, branch: &str, from: &str, to: &str) -> Result<()> {
        self.git().args(["update-ref", "-m", "tagout", &format!("refs/heads/{branch}"), to, from]).run().map(drop)
    }

    /// One that stops is left as it is. Git keeps `lock` held until it ends, even if this process is killed.
    pub fn rebase(&self, onto: &str, lock: fs::File) -> Result<Option<Stopped>> {
        let plain = ["rebase.autoStash", "rebase.autoSquash", "rebase.updateRefs", "rerere.enabled"];
        let git = self.git().args(plain.iter().flat_map(|key| ["-c".to_owned(), format!("{key}=false")]));
        // The commits were checked when they were made, and the guard lets the human's pass.
        let output = git
            .args(["rebase", "--quiet", "--no-fork-point", onto])
            .env("GIT_REFLOG_ACTION", MARK)
            .env("TAGOUT_AGENT", "human")
            .holding(lock)
            .output()?;
        self.stopped(&output)
    }

    /// As [`Repo::rebase`], with a merge commit.
    pub fn merge_in(&self, commit: &str, name: &str, lock: fs::File) -> Result<Option<Stopped>> {
        let git = self
            .git()
            .words("-c rerere.enabled=false merge --quiet --no-ff --commit --no-squash --no-autostash --no-verify");
        self.stopped(
            &git.args(["-m", &format!("Merge {name}\n\nMade by {MARK}."), commit])
                .env("TAGOUT_AGENT", "human")
                .holding(lock)
                .output()?,
        )
    }

    pub fn has_merges(&self, tip: &str, other: &str) -> Result<bool> {
        Ok(!self.git().args(["rev-list", "--merges", "-1", tip, "--not", other, "--"]).line()?.is_empty())
    }

    fn stopped(&self, output: &std::process::Output) -> Result<Option<Stopped>> {
        if output.status.success() {
            return Ok(None);
        }
        Ok(Some(Stopped { conflicts: self.unmerged_paths()?, said: output.stderr.trim().to_str_lossy().into_owned() }))
    }

    pub fn unmerged_paths(&self) -> Result<Vec<RepoPath>> {
        let unmerged = self.git().words("diff --name-only -z --no-relative --diff-filter=U").run()?;
        Ok(fields(&unmerged).map(|path| self.prefix.join(path)).collect())
    }

    /// The commits on the main line of `tip` that change these files and that `other` lacks, oldest first.
    pub fn commits_changing(&self, paths: &[RepoPath], tip: &str, other: &str) -> Result<Vec<ObjectId>> {
        let list = self.git().words("rev-list --first-parent --reverse -n 200").args([tip, "--not", other]);
        Ok(list
            .paths(paths.iter().take(super::command::PATHS_PER_COMMAND))
            .line()?
            .lines()
            .map(str::to_owned)
            .collect())
    }

    /// `HEAD` is detached meanwhile.
    pub fn branch_being_rebased(&self) -> Option<String> {
        let name = ["rebase-merge", "rebase-apply"]
            .iter()
            .find_map(|folder| fs::read_to_string(self.git_dir.join(folder).join("head-name")).ok())?;
        name.trim_end().strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// Whether a merge has stopped, or a rebase has got as far as leaving its branch.
    pub fn is_midway(&self) -> Result<bool> {
        // A landing never stashes, and what is stashed there may exist nowhere else.
        let has_stash =
            ["rebase-merge", "rebase-apply"].iter().any(|it| self.git_dir.join(it).join("autostash").exists());
        Ok(self.in_progress()?.is_some() && (has_stash || !self.is_rebasing() || self.current_branch()?.is_none()))
    }

    pub fn abort_rebase_or_merge(&self) -> Result<()> {
        match self.in_progress()? {
            Some("merge") => return self.git().words("merge --abort").run().map(drop),
            Some("rebase") => {}
            _ => return Ok(()),
        }
        // Git cannot abort a rebase whose state it has only half written, or past a file that it left untracked.
        if self.is_midway()?
            && let Err(error) = self.git().words("rebase --abort").run()
        {
            let branch = self.branch_being_rebased().ok_or(error)?;
            self.git().words("symbolic-ref HEAD").arg(format!("refs/heads/{branch}")).run()?;
            self.git().words("reset --quiet --hard").run()?;
        }
        for state in
            ["rebase-merge", "rebase-apply"].map(|name| self.git_dir.join(name)).iter().filter(|it| it.exists())
        {
            fs::remove_dir_all(state).context("remove", state)?;
        }
        Ok(())
    }

    /// Those that a killed git has left on this worktree's own files. No git may be running here.
    pub fn remove_stale_locks(&self) {
        for name in ["index", "HEAD", "ORIG_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "AUTO_MERGE", "MERGE_MSG"] {
            fs::remove_file(self.git_dir.join(name).with_added_extension("lock")).ok();
        }
    }

    /// Makes the index, and the files that `HEAD` has, as they were before these changes.
    pub fn check_out_again(&self, changes: &[super::Staged]) -> Result<()> {
        let all = Vec::from_iter(changes.iter().map(|change| &change.path));
        let old = Vec::from_iter(changes.iter().filter(|change| change.before.is_some()).map(|change| &change.path));
        for some in all.chunks(super::command::PATHS_PER_COMMAND) {
            self.git().words("reset --quiet").paths(some.iter().copied()).run()?;
        }
        self.check_out(old)
    }

    /// Whether a rebase or merge is under way that one of the functions here began, and no file has changed since it stopped.
    pub fn has_untouched_landing(&self) -> Result<bool> {
        let message = self.git_dir.join("MERGE_MSG");
        let said = if self.is_rebasing() {
            self.git().words("log -g -1 --no-show-signature --format=%gs").run()?
        } else {
            fs::read(&message).unwrap_or_default()
        };
        let written = |file: &std::path::Path| file.symlink_metadata().map_or(0, |file| super::changed_at(&file));
        let stopped_at = written(&message).max(self.head_moved_at());
        let is_later = |path: &RepoPath| written(&self.absolute(path)) > stopped_at;
        Ok(self.in_progress()?.is_some()
            && said.contains_str(MARK)
            && !self.own_dirty_paths(&[RepoPath::default()])?.iter().any(is_later))
    }

    /// One commit on `parent` with the files of `tip`, and the messages of the commits in between.
    pub fn squash(&self, parent: &str, tip: &str) -> Result<ObjectId> {
        let log = self
            .git()
            .words("log --reverse --no-show-signature --format=%B")
            .args([tip, "--not", parent, "--"])
            .run()?;
        let is_trailer =
            |line: &&[u8]| ["Agent: ", "Assisted-by: ", "Task: "].iter().any(|key| line.starts_with_str(key));
        let (mut trailers, text): (Vec<&[u8]>, Vec<&[u8]>) = log.lines().partition(is_trailer);
        trailers.sort();
        trailers.dedup();
        let message = [text.join(&b'\n'), b"\n\n".to_vec(), trailers.join(&b'\n')].concat();
        let message = self.git().arg("stripspace").input(message).run()?;
        self.commit_tree(&format!("{tip}^{{tree}}"), &[parent], message, None)
    }

    /// Both sides' changes to `base`, or nothing if they conflict.
    pub fn merge_texts(&self, base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
        let folder = tempfile::tempdir_in(self.state_dir()).context("write in", &self.state_dir())?;
        let mut git = self.git().words("merge-file --stdout --quiet");
        for (name, text) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            let file = folder.path().join(name);
            fs::write(&file, text).context("write", &file)?;
            git = git.arg(file);
        }
        let output = git.output()?;
        Ok(output.status.success().then_some(output.stdout))
    }
}
