//! One side of a merge: a branch, with what its worktree has not committed.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::{
    base::{RepoPath, Result, limits, path::StoredPath},
    context::Project,
    git::{Blob, ObjectId, Repo, Trial},
    ledger::disk::Stat,
    ops::worktrees::Place,
    symbols::{self, Reach},
    weave::words,
};

/// Past this many changed source files, names are compared only in the first.
const MOST_PARSED: usize = 500;

pub struct Side {
    pub place: Place,
    /// Nothing for a branch that is not checked out.
    pub project: Option<Project>,
    pub head: ObjectId,
    pub dirty: Vec<RepoPath>,
    /// The same for the same files.
    pub key: String,
}

/// What a side has done since some commit.
#[derive(Default, Serialize, Deserialize)]
pub struct Changes {
    paths: Vec<(StoredPath, Change)>,
    /// The names that it no longer defines, with where it did.
    pub removed: BTreeMap<String, Mention>,
    /// The names that its new lines use.
    pub used: BTreeMap<String, Mention>,
    /// Its new definitions, by the place in which their name can stand only once, and that name.
    pub defined: BTreeMap<String, (String, Mention)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Change {
    Added,
    Modified,
    Deleted,
}

#[derive(Serialize, Deserialize)]
pub struct Mention {
    pub path: StoredPath,
    pub line: usize,
    pub text: String,
}

impl Side {
    /// Only the files in `dirty` count as they are on disk. Nothing before the first commit.
    pub fn of_worktree(project: &Project, dirty: Vec<RepoPath>) -> Result<Option<Side>> {
        let repo = project.repo()?;
        let Some(head) = repo.head()? else { return Ok(None) };
        let mut hasher = blake3::Hasher::new();
        for path in &dirty {
            let stat = Stat::of(repo, path)?;
            // A file that has only just been written can change again and keep its metadata.
            let sign = match stat.trusted_signature() {
                Some(signature) => signature,
                None => format!("{} {}", stat.signature(), blake3::hash(&text_on_disk(repo, path).unwrap_or_default())),
            };
            hasher.update(path.as_bytes()).update(b"\0").update(sign.as_bytes()).update(b"\0");
        }
        let key = format!("{head} {}", hasher.finalize());
        Ok(Some(Side { place: Place::of(repo)?, project: Some(project.clone()), head, dirty, key }))
    }

    pub fn of_branch(branch: &str, head: ObjectId) -> Side {
        let place = Place { worktree: None, branch: Some(branch.to_owned()) };
        Side { place, project: None, key: head.clone(), head, dirty: Vec::new() }
    }

    /// A commit with all of its work.
    pub fn commit(&self, trial: &Trial) -> Result<ObjectId> {
        match &self.project {
            Some(project) if !self.dirty.is_empty() => trial.remembered(&format!("snapshot {}", self.key), || {
                trial.snapshot(project.repo()?, &self.head, &self.dirty)
            }),
            _ => Ok(self.head.clone()),
        }
    }

    pub fn changes_since(&self, repo: &Repo, trial: &Trial, base: &str) -> Result<Changes> {
        if self.dirty.is_empty() && self.head == base {
            return Ok(Changes::default());
        }
        trial.remembered(&format!("changes since {base} {}", self.key), || self.work_out_changes(repo, base, true))
    }

    /// Without `with_committed`, only those in the files of `dirty`.
    pub fn work_out_changes(&self, repo: &Repo, base: &str, with_committed: bool) -> Result<Changes> {
        let committed =
            if self.head == base || !with_committed { Vec::new() } else { repo.between(Some(base), &self.head)? };
        let worktree = self.project.as_ref().map_or(Ok(repo), Project::repo)?;
        let mut paths: BTreeMap<RepoPath, Change> = BTreeMap::new();
        let in_base = repo.entries_in_commit(Some(base), &self.dirty)?;
        let sides = committed.iter().map(|change| (&change.path, change.before.is_some(), change.after.is_some()));
        let on_disk = self
            .dirty
            .iter()
            .map(|path| (path, in_base.contains_key(path), worktree.absolute(path).symlink_metadata().is_ok()));
        for (path, was_there, is_there) in sides.chain(on_disk) {
            let change = match (was_there, is_there) {
                (false, true) => Change::Added,
                (true, false) => Change::Deleted,
                _ => Change::Modified,
            };
            paths.insert(path.clone(), change);
        }
        let code: Vec<RepoPath> =
            paths.keys().filter(|path| symbols::is_code(path)).take(MOST_PARSED).cloned().collect();
        let clean: Vec<RepoPath> = code.iter().filter(|path| !self.dirty.contains(path)).cloned().collect();
        let (before, after) =
            (repo.files_in_commit(Some(base), &code)?, repo.files_in_commit(Some(&self.head), &clean)?);
        let mut changes = Changes {
            paths: paths.iter().map(|(path, change)| (path.into(), *change)).collect(),
            ..Changes::default()
        };
        let mut defined = BTreeSet::new();
        for path in &code {
            let text = |blob: Option<&Blob>| blob.and_then(Blob::content).map(Vec::from);
            let new = if clean.contains(path) { text(after.get(path)) } else { text_on_disk(worktree, path) };
            changes.note_names(
                path,
                &text(before.get(path)).unwrap_or_default(),
                &new.unwrap_or_default(),
                &mut defined,
            );
        }
        changes.removed.retain(|name, _| !defined.contains(name));
        Ok(changes)
    }
}

fn text_on_disk(repo: &Repo, path: &RepoPath) -> Option<Vec<u8>> {
    let file = repo.absolute(path);
    file.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= limits::FILE_BY_LINE as u64)?;
    fs::read(file).ok()
}

impl Changes {
    pub fn paths(&self) -> impl Iterator<Item = RepoPath> {
        self.paths.iter().map(|(path, _)| path.into())
    }

    pub fn added(&self) -> impl Iterator<Item = RepoPath> {
        self.paths.iter().filter(|(_, change)| *change == Change::Added).map(|(path, _)| path.into())
    }

    fn note_names(&mut self, path: &RepoPath, old: &[u8], new: &[u8], defined: &mut BTreeSet<String>) {
        let Some((before, after)) = symbols::outline(path, old).zip(symbols::outline(path, new)) else { return };
        // A half-written file seems to have lost what the parser cannot get to.
        if !after.errors.is_empty() && before.errors.is_empty() {
            return;
        }
        let mention =
            |line: usize, text: &[u8]| Mention { path: path.into(), line, text: text.to_str_lossy().into_owned() };
        let old_lines: Vec<&[u8]> = old.lines().collect();
        for (name, (line, _)) in before.definitions.iter().filter(|(_, (_, reach))| *reach == Reach::Project) {
            if !after.definitions.contains_key(name) {
                self.removed.insert(name.clone(), mention(*line, old_lines.get(line - 1).unwrap_or(&&b""[..])));
            }
        }
        defined.extend(
            after.definitions.iter().filter(|(_, (_, reach))| *reach == Reach::Project).map(|(name, _)| name.clone()),
        );
        let new_lines: Vec<&[u8]> = new.lines().collect();
        let parents = words::parents(new_lines.iter().copied().enumerate());
        for (name, (line, reach)) in
            after.definitions.iter().filter(|(name, _)| !before.definitions.contains_key(*name))
        {
            let within = parents.get(&(line - 1)).map(|&parent| new_lines[parent].trim_ascii().to_str_lossy());
            // The files of a Go package share their names, and each may have an `init`.
            let is_go = path.as_path().extension().is_some_and(|it| it == "go");
            let file = path.as_path().parent().filter(|_| is_go).unwrap_or(path.as_path());
            if *reach == Reach::Project
                && (within.is_some() || after.top_level.contains(name))
                && !(is_go && name == "init")
            {
                let place = format!("{}\n{}\n{name}", file.display(), within.unwrap_or_default());
                self.defined
                    .insert(place, (name.clone(), mention(*line, new_lines.get(line - 1).unwrap_or(&&b""[..]))));
            }
        }
        let known: HashSet<&[u8]> = old_lines.into_iter().map(<[u8]>::trim_ascii).collect();
        for (number, line) in (1..).zip(new.lines()).filter(|(_, line)| !known.contains(line.trim_ascii())) {
            for word in line.to_str_lossy().split(|c: char| !c.is_alphanumeric() && c != '_') {
                if after.uses.contains_key(word) && !after.locals.contains(word) {
                    self.used.entry(word.to_owned()).or_insert_with(|| mention(number, &line[..line.len().min(200)]));
                }
            }
        }
    }

    /// Whether git could find a conflict between the two. If not, it need not be asked.
    pub fn may_clash_with(&self, other: &Changes) -> bool {
        self.reaches_into(other) || other.reaches_into(self)
    }

    fn reaches_into(&self, other: &Changes) -> bool {
        let own: Vec<(RepoPath, Change)> = self.paths.iter().map(|(path, change)| (path.into(), *change)).collect();
        let files: HashSet<&std::path::Path> = own.iter().map(|(path, _)| path.as_path()).collect();
        // A folder from which files have gone may have been renamed, and git asks what to do with a new file in it.
        let deleted = own.iter().filter(|(_, change)| *change == Change::Deleted);
        let thinned: HashSet<&std::path::Path> = deleted
            .flat_map(|(path, _)| path.as_path().ancestors())
            .filter(|folder| folder.parent().is_some())
            .collect();
        other.paths.iter().any(|(path, change)| {
            let path = RepoPath::from(path);
            path.as_path()
                .ancestors()
                .any(|above| files.contains(above) || *change == Change::Added && thinned.contains(above))
        })
    }
}
