//! Git's notes that carry credit: reading and writing them, and exchanging them with a remote.

use std::{collections::BTreeSet, io::Write};

use bstr::ByteSlice;
use bytes::Bytes;

use super::{Entry, ObjectId, Repo, command::fields, objects::Objects, remotes::LONGEST_SILENCE};
use crate::base::{Error, RepoPath, Result, Time};

/// Each clone's ref, here and on the remote, is in this folder.
const OWN: &str = "refs/notes/tagout";
/// The copies of a remote's are in a folder of this one.
const FETCHED: &str = "refs/notes/tagout-from";
const GIT_AI: &str = "refs/notes/ai";

/// All that this clone has.
pub struct Notes {
    objects: Objects,
    /// The tip of each ref, with its tree.
    refs: Vec<(ObjectId, gix_hash::ObjectId)>,
}

/// A commit, with what it changed if that was asked for.
pub struct Logged {
    pub id: ObjectId,
    pub at: Time,
    pub parents: Vec<ObjectId>,
    pub changes: Vec<FileDiff>,
}

pub struct FileDiff {
    pub path: RepoPath,
    /// Its name in the parent, if that was another.
    pub from: Option<RepoPath>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

/// The refs that sharing with one remote looks at.
pub struct SharingRefs {
    /// Of the remote's branches.
    pub tips: Vec<ObjectId>,
    pub own: Option<ObjectId>,
}

impl Notes {
    /// The notes on a commit. One that has more than `most` bytes is nothing.
    pub fn on(&self, commit: &str, most: usize) -> Result<Vec<Option<Bytes>>> {
        // Git spreads many notes over folders.
        let paths = [0, 1, 2].map(|depth| {
            let folders = String::from_iter((0..depth).map(|level| format!("{}/", &commit[2 * level..][..2])));
            RepoPath::new(folders + &commit[2 * depth..])
        });
        let mut ids = BTreeSet::new();
        for (_, root) in &self.refs {
            for path in &paths {
                ids.extend(self.objects.entry(*root, path)?.map(|entry| entry.id));
            }
        }
        ids.iter().map(|id| self.objects.blob_up_to(id, most)).collect()
    }

    pub fn noted_commits(&self) -> Result<BTreeSet<ObjectId>> {
        let mut commits = BTreeSet::new();
        for (tip, _) in &self.refs {
            let listing = self.objects.repo.git().words("ls-tree -r -z --name-only --full-tree").arg(tip).run()?;
            let names = fields(&listing).map(|path| path.to_str_lossy().replace('/', ""));
            commits.extend(
                names.filter(|name| name.len() == tip.len() && name.bytes().all(|byte| byte.is_ascii_hexdigit())),
            );
        }
        Ok(commits)
    }

    /// All of them, where [`Repo::history_of`] leaves out those that lack the file.
    pub fn parents(&self, commit: &str) -> Result<Vec<ObjectId>> {
        self.objects.parents_of(commit)
    }

    pub fn has_file(&self, commit: &str, path: &RepoPath) -> Result<bool> {
        Ok(self.objects.root_of(commit)?.map(|root| self.objects.entry(root, path)).transpose()?.flatten().is_some())
    }

    /// As git stores it, with no conversion.
    pub fn file(&self, commit: &str, path: &RepoPath) -> Result<Option<(Entry, Option<Bytes>)>> {
        let Some(root) = self.objects.root_of(commit)? else { return Ok(None) };
        self.objects
            .entry(root, path)?
            .map(|entry| self.objects.blob(&entry.id).map(|bytes| (entry, bytes)))
            .transpose()
    }
}

fn logged(output: &[u8]) -> Vec<Logged> {
    let (mut commits, mut records): (Vec<Logged>, _) = (Vec::new(), fields(output).map(<[u8]>::to_vec));
    while let Some(record) = records.next() {
        let words = Vec::from_iter(record.fields());
        match (&words[..], commits.last_mut()) {
            ([old_mode, new_mode, old, new, status], Some(commit)) if old_mode.starts_with(b":") => {
                let from = status.starts_with(b"R").then(|| records.next()).flatten().map(RepoPath::new);
                let (before, after) = (Entry::parse(&old_mode[1..], old), Entry::parse(new_mode, new));
                commit.changes.extend(records.next().map(|path| FileDiff {
                    path: RepoPath::new(path),
                    from,
                    before,
                    after,
                }));
            }
            ([id, seconds, parents @ ..], _) => commits.push(Logged {
                id: id.to_str_lossy().into_owned(),
                at: Time(seconds.to_str_lossy().parse::<i64>().unwrap_or(0).saturating_mul(1000)),
                parents: parents.iter().map(|id| id.to_str_lossy().into_owned()).collect(),
                changes: Vec::new(),
            }),
            _ => {}
        }
    }
    commits
}

impl Repo {
    /// Nothing if there are none. Most repositories have none, and are spared starting git.
    pub fn notes(&self) -> Result<Option<Notes>> {
        let is_packed =
            || std::fs::read(self.common_dir.join("packed-refs")).is_ok_and(|refs| refs.contains_str(" refs/notes/"));
        if !["refs/notes", "reftable"].iter().any(|name| self.common_dir.join(name).exists()) && !is_packed() {
            return Ok(None);
        }
        let tips = self.git().words("for-each-ref --format=%(objectname)").args([OWN, FETCHED, GIT_AI]).line()?;
        let Some(any) = tips.lines().next() else { return Ok(None) };
        let mut notes = Notes { objects: Objects::open(self, any)?, refs: Vec::new() };
        for tip in BTreeSet::from_iter(tips.lines()) {
            // A ref may point at anything.
            let is_tree = |root: &gix_hash::ObjectId| notes.objects.find(*root, &RepoPath::new("a")).is_ok();
            let root = notes.objects.root_of(tip)?.filter(is_tree);
            notes.refs.extend(root.map(|root| (tip.to_owned(), root)));
        }
        Ok(Some(notes))
    }

    /// The commits up to `tip` that changed the file, oldest first. Each has as parents the nearest others among them.
    pub fn history_of(&self, tip: &str, path: &RepoPath) -> Result<Vec<Logged>> {
        let log = self.git().words("log -z --no-show-signature --no-follow --topo-order --reverse --parents");
        Ok(logged(&log.args(["--format=%H %ct %P", tip]).paths([path]).run()?))
    }

    /// The commits of `revisions` that are no merges, with their changes. Those that git no longer has are ignored.
    pub fn changes_of(&self, options: &[&str], revisions: &[String]) -> Result<Vec<Logged>> {
        let log = self.git().words("log -z --no-show-signature --no-merges --root --raw --no-abbrev --no-relative -M");
        let log = log.args(["--format=%H %ct %P", "--ignore-missing"]).args(options).args(["--stdin", "--"]);
        Ok(logged(&log.input(revisions.join("\n") + "\n").run()?))
    }

    /// Those that `git commit` has made in this clone since then.
    pub fn commits_in_reflogs(&self, since: Time) -> Result<Vec<ObjectId>> {
        let log = self.git().words("log --walk-reflogs --all --no-show-signature --grep-reflog=^commit --format=%H");
        let ids = log.arg(format!("--since=@{} +0000", since.0 / 1000 - 1)).line()?;
        Ok(ids.lines().map(str::to_owned).collect())
    }

    /// The stored bytes of each, or nothing where that is too large or not in this clone.
    pub fn stored_files(&self, like: &str) -> Result<impl Fn(&Entry) -> Result<Option<Bytes>>> {
        let objects = Objects::open(self, like)?;
        Ok(move |entry: &Entry| objects.blob(&entry.id))
    }

    pub fn sharing_refs(&self, remote: &str, id: &str) -> Result<SharingRefs> {
        let own = format!("{OWN}/{id}");
        let list = self.git().args(["for-each-ref", "--format=%(objectname) %(refname)", &own]);
        let listing = list.arg(format!("refs/remotes/{remote}")).line()?;
        let (own, tips): (Vec<_>, Vec<_>) =
            listing.lines().filter_map(|line| line.split_once(' ')).partition(|(_, name)| *name == own);
        Ok(SharingRefs {
            tips: tips.into_iter().map(|(tip, _)| tip.into()).collect(),
            own: own.first().map(|(tip, _)| (*tip).into()),
        })
    }

    /// As in `Ann <ann@example.com> 1700000000 +0000`.
    pub fn committer(&self) -> Result<String> {
        self.git().words("var GIT_COMMITTER_IDENT").line()
    }

    /// `tip` is that of this clone's ref now.
    pub fn add_notes(&self, id: &str, tip: Option<&str>, committer: &str, notes: &[(ObjectId, String)]) -> Result<()> {
        let mut script = format!("commit {OWN}/{id}\ncommitter {committer}\ndata 13\nShare credit\n").into_bytes();
        script.extend(tip.map(|tip| format!("from {tip}\n")).unwrap_or_default().bytes());
        for (commit, note) in notes {
            write!(script, "N inline {commit}\ndata {}\n", note.len()).map_err(Error::internal)?;
            script.extend(note.bytes());
        }
        self.git().words("-c fastimport.unpackLimit=0 fast-import --quiet").input(script).run().map(drop)
    }

    /// The user's `pre-push` hook is for code, and is not run.
    pub fn push_notes(&self, remote: &str, id: &str, may_ask: bool) -> Result<()> {
        let push =
            self.remote_git(may_ask).words("push --progress --no-verify --no-follow-tags --recurse-submodules=no --");
        push.args([remote, &format!("{OWN}/{id}:{OWN}/{id}")]).run_unless_silent(LONGEST_SILENCE)
    }

    /// A ref that has gone from the remote goes from the copies here too.
    pub fn fetch_notes(&self, remote: &str, may_ask: bool) -> Result<()> {
        let options = "--progress --refmap= --prune --no-prune-tags --no-tags --no-auto-gc --no-write-fetch-head --recurse-submodules=no";
        let specs =
            [format!("+{OWN}/*:{FETCHED}/{remote}/clones/*"), format!("+{GIT_AI}*:{FETCHED}/{remote}/other/ai*")];
        self.remote_git(may_ask)
            .arg("fetch")
            .words(options)
            .args(["--", remote])
            .args(specs)
            .run_unless_silent(LONGEST_SILENCE)
    }

    /// The ids of the clones whose refs were there at the last fetch.
    pub fn fetched_notes(&self, remote: &str) -> Result<Vec<String>> {
        let list = self.git().args(["for-each-ref", "--format=%(refname:lstrip=-1)"]);
        Ok(list.arg(format!("{FETCHED}/{remote}/clones")).line()?.lines().map(str::to_owned).collect())
    }
}
