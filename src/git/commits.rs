//! Reading commits, and how `HEAD` came to its own.

use std::{
    collections::HashMap,
    fs,
    io::{Read, Seek, SeekFrom},
};

use bstr::ByteSlice;

use super::{
    Entry, ObjectId, Repo, Staged,
    changes::{RAW, raw_diff},
    command::{PATHS_PER_COMMAND, fields},
};
use crate::base::{IoContext, RepoPath, Result, Time, text};

pub struct CommitFacts {
    pub id: ObjectId,
    /// With the subject, it stays the same through a rebase.
    pub authored_at: String,
    pub subject: String,
    /// The values of its `Agent:` trailers.
    pub agents: Vec<String>,
    /// And of its `Task:` trailers.
    pub tasks: Vec<String>,
}

/// What a commit changed since its first parent.
pub struct CommitChanges {
    pub id: ObjectId,
    pub authored_at: Time,
    pub changes: HashMap<RepoPath, Staged>,
}

impl CommitFacts {
    /// As in `1a2b3c4d5e "Fix it"`.
    pub fn shown(&self) -> String {
        format!("{} {}", &self.id[..self.id.len().min(10)], text::quote(&text::shorten(&self.subject, 72)))
    }
}

impl Repo {
    /// The newest of the commits that `git log` lists for these arguments. Nothing if git does not know them.
    pub fn commits(&self, revisions: &[&str]) -> Result<Vec<CommitFacts>> {
        const MOST: &str = "200";
        let format = "--format=%H%n%at%n%s%n%(trailers:key=Task,valueonly,unfold,separator=%x09)%n%(trailers:key=Agent,valueonly)";
        let log = self.git().words("log -z --no-show-signature --ignore-missing -n").args([MOST, format]);
        let output = log.args(revisions).arg("--").run()?;
        let facts = |record: &[u8]| {
            let mut lines = record.lines().map(|line| line.to_str_lossy().into_owned());
            Some(CommitFacts {
                id: lines.next()?,
                authored_at: lines.next()?,
                subject: lines.next()?,
                tasks: lines.next().unwrap_or_default().split_terminator('\t').map(str::to_owned).collect(),
                agents: lines.collect(),
            })
        };
        Ok(fields(&output).filter_map(facts).collect())
    }

    /// When the latest commit that changed the file was made, in seconds, and its subject.
    pub fn last_commit_of(&self, path: &RepoPath) -> Result<Option<(i64, String)>> {
        let log = self
            .git()
            .words("--literal-pathspecs log -1 --no-show-signature --format=%ct%n%s --")
            .arg(path.as_path())
            .run()?;
        let log = log.to_str_lossy();
        Ok(log.trim_end().split_once('\n').and_then(|(time, subject)| Some((time.parse().ok()?, subject.to_owned()))))
    }

    /// The latest commit on the main line of `tip` that is pushed, or older than `since`.
    pub fn before_unpushed(&self, tip: &str, since: Time) -> Result<Option<ObjectId>> {
        let since = format!("--since=@{} +0000", since.0.max(0) / 1000);
        let list = self
            .git()
            .words("rev-list --first-parent --parents")
            .args([&since, tip, "--not", "--remotes", "--"])
            .line()?;
        Ok(list.lines().last().map_or(Some(tip), |oldest| oldest.split(' ').nth(1)).map(str::to_owned))
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Result<Option<ObjectId>> {
        self.git().args(["merge-base", a, b]).answer()
    }

    /// The commits that the branch has gained since then, newest first. A merge counts as one.
    pub fn changes_since(&self, since: Time) -> Result<Vec<CommitChanges>> {
        let since = format!("--since=@{} +0000", since.0.max(0) / 1000);
        let log =
            ["log", "--first-parent", "-m", "--root", "--no-show-signature", "--format=%H %at", "-n", "5000", &since];
        let output = self.git().args(log).args(["--no-relative"]).args(RAW).args(["HEAD", "--"]).run()?;
        let mut commits: Vec<CommitChanges> = Vec::new();
        let mut records = fields(&output);
        while let Some(record) = records.next().map(<[u8]>::trim_ascii_start) {
            if record.starts_with(b":") {
                let change = records.next().and_then(|path| Staged::parse(&self.prefix, record, path));
                if let Some((commit, change)) = commits.last_mut().zip(change) {
                    commit.changes.insert(change.path.clone(), change);
                }
            } else if let Some((id, seconds)) = record.to_str_lossy().split_once(' ') {
                let authored_at = Time(seconds.parse::<i64>().unwrap_or(0).saturating_mul(1000));
                commits.push(CommitChanges { id: id.to_owned(), authored_at, changes: HashMap::new() });
            }
        }
        Ok(commits)
    }

    /// What these files have held in any commit or stash that was made since then.
    pub fn versions_committed_since(
        &self,
        since: Time,
        paths: &[RepoPath],
    ) -> Result<HashMap<RepoPath, Vec<Option<Entry>>>> {
        let since = format!("--since=@{} +0000", since.0 / 1000 - 1);
        let mut versions: HashMap<RepoPath, Vec<Option<Entry>>> = HashMap::new();
        for (repo, paths) in self.split(paths.iter().cloned(), |path| path)? {
            for paths in paths.chunks(PATHS_PER_COMMAND) {
                let log = repo.git().words("log --all --reflog -m --no-show-signature --format=").arg(&since);
                for change in raw_diff(&repo.prefix, &log.args(RAW).paths(paths).run()?) {
                    versions.entry(change.path).or_default().push(change.after);
                }
            }
        }
        Ok(versions)
    }

    /// The commit that was checked out before the latest resets, or before another worktree moved the branch.
    /// The files may still be as they were there. Nothing if `HEAD` last moved in any other way.
    pub fn commit_before_reset(&self) -> Result<Option<ObjectId>> {
        let moves = self.latest_moves()?;
        let resets = moves.iter().take_while(|(_, action)| action.starts_with("reset:") || action.is_empty()).count();
        let before = moves.into_iter().nth(resets).map(|(commit, _)| commit);
        Ok(before.filter(|before| self.head().is_ok_and(|head| head.as_ref() != Some(before))))
    }

    /// Where `HEAD` went and why, newest first. Every commit asks, so git is started only for a reftable.
    fn latest_moves(&self) -> Result<Vec<(ObjectId, String)>> {
        const TAIL: u64 = 16 << 10;
        if self.common_dir.join("reftable").exists() {
            let log = self.git().words("log --walk-reflogs --no-show-signature --ignore-missing -n 50").args([
                "--format=%H %gs",
                "HEAD",
                "--",
            ]);
            let log = log.line()?;
            return Ok(log
                .lines()
                .map(|line| line.split_once(' ').unwrap_or((line, "")))
                .map(|(id, action)| (id.into(), action.into()))
                .collect());
        }
        let Ok(mut file) = fs::File::open(self.git_dir.join("logs/HEAD")) else { return Ok(Vec::new()) };
        let start = file.metadata().map_or(0, |file| file.len().saturating_sub(TAIL));
        let mut log = Vec::new();
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_to_end(&mut log))
            .context("read the reflog in", &self.git_dir)?;
        let log = log.to_str_lossy();
        let entry = |line: &str| {
            let (facts, action) = line.split_once('\t').unwrap_or((line, ""));
            Some((facts.split(' ').nth(1)?.to_owned(), action.to_owned()))
        };
        let mut moves: Vec<(ObjectId, String)> = log.lines().skip(usize::from(start > 0)).filter_map(entry).collect();
        moves.reverse();
        Ok(moves)
    }
}
