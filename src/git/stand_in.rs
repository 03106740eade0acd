//! The repository of a private copy. It borrows the checkout's objects and settings, and writes only to itself.

use std::{ffi::OsString, fs, os::unix::ffi::OsStrExt, path::Path, process::Output};

use bstr::ByteSlice;

use super::{CommitMessage, Entry, Git, Repo, command::fields};
use crate::base::{IoContext, RepoPath, Result};

const SETTINGS: &str = "[core]\nbare = false\nfsmonitor = false\nsplitIndex = false\nuntrackedCache = true\n\
    trustctime = true\ncheckStat = default\nignoreStat = false\nfsync = none\nhooksPath = .git/hooks\n\
    [status]\nshowUntrackedFiles = all\n[index]\nskipHash = true\n[checkout]\nworkers = 0\n\
    [gc]\nauto = 0\n[maintenance]\nauto = false\n[submodule]\nrecurse = false\n";
/// What a command may have left among git's own files, and that would change what the next one sees.
const LEFTOVERS: &str = "refs logs hooks rebase-merge rebase-apply sequencer worktrees index.lock HEAD.lock MERGE_HEAD \
    CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG";

fn quoted(path: &Path) -> Vec<u8> {
    [b"\"", &path.as_os_str().as_bytes().replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n")[..], b"\""]
        .concat()
}

impl Repo {
    /// Makes `folder` such a repository, or puts it right again, with `HEAD` at `commit`. It touches neither the index
    /// nor the files. `hidden` are more paths to ignore.
    pub fn stand_in_at(
        &self,
        folder: &Path,
        branch: Option<&str>,
        commit: Option<&str>,
        hidden: &[RepoPath],
    ) -> Result<Repo> {
        let git_dir = folder.join(".git");
        for leftover in LEFTOVERS.split_whitespace().map(|name| git_dir.join(name)) {
            fs::remove_file(&leftover).or_else(|_| fs::remove_dir_all(&leftover)).ok();
        }
        let shared = |name: &str| fs::read(self.common_dir.join(name)).ok();
        let own = |name: &str| fs::read(self.git_dir.join(name)).ok();
        let format = match shared("config")
            .is_some_and(|config| config.to_ascii_lowercase().contains_str("objectformat = sha256"))
        {
            true => "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n",
            false => "[core]\nrepositoryFormatVersion = 0\n",
        };
        let mut config = [format.as_bytes(), b"[lfs]\nstorage = ", &quoted(&self.common_dir.join("lfs"))].concat();
        for file in [self.common_dir.join("config"), self.git_dir.join("config.worktree")] {
            config.extend([b"\n[include]\npath = ", &quoted(&file)[..], b"\n"].concat());
        }
        config.extend(SETTINGS.bytes());
        let exclude = [shared("info/exclude").unwrap_or_default(), self.rules_for(hidden)].concat();
        let branch = format!("refs/heads/{}", branch.unwrap_or("detached"));
        for (name, content) in [
            ("config", Some(config)),
            ("HEAD", Some(format!("ref: {branch}\n").into())),
            ("refs/.keep", Some(Vec::new())),
            (&branch, commit.map(|commit| format!("{commit}\n").into())),
            ("objects/info/alternates", Some(self.common_dir.join("objects").as_os_str().as_bytes().to_vec())),
            ("info/exclude", Some(exclude)),
            ("info/attributes", shared("info/attributes")),
            ("info/sparse-checkout", own("info/sparse-checkout")),
            ("shallow", shared("shallow")),
        ] {
            let file = git_dir.join(name);
            match content {
                // Git's cache of untracked files starts anew if a file of rules is written again.
                content if fs::read(&file).ok() == content => Ok(()),
                Some(content) => {
                    fs::create_dir_all(file.parent().unwrap_or(folder)).and_then(|()| fs::write(&file, content))
                }
                None => fs::remove_file(&file),
            }
            .context("write", &file)?;
        }
        let state_dir = git_dir.join("tagout");
        Ok(Repo { root: folder.to_owned(), common_dir: git_dir.clone(), git_dir, state_dir, ..self.clone() })
    }

    /// Lines that ignore just these paths.
    fn rules_for(&self, paths: &[RepoPath]) -> Vec<u8> {
        let mut rules = Vec::new();
        for path in paths.iter().filter(|path| path.is_within(&self.prefix)) {
            let escaped = Vec::from_iter(path.below(&self.prefix).as_bytes().iter().flat_map(|&byte| [b'\\', byte]));
            rules.extend([b"\n/", &escaped.replace("\\/", "/")[..]].concat());
        }
        rules
    }

    /// For a stand-in, whose own rules may lack those that are uncommitted in the checkout.
    pub fn ignore(&self, paths: &[RepoPath]) -> Result<()> {
        let file = self.git_dir.join("info/exclude");
        fs::write(&file, [fs::read(&file).unwrap_or_default(), self.rules_for(paths)].concat()).context("write", &file)
    }

    pub fn lacks_tags_of(&self, original: &Repo) -> bool {
        let changed =
            |repo: &Repo, name: &str| repo.common_dir.join(name).metadata().map_or(0, |it| super::changed_at(&it));
        ["refs/tags", "packed-refs", "reftable"]
            .iter()
            .any(|name| changed(original, name) >= changed(self, "packed-refs"))
    }

    /// Gives a stand-in the original's branches and tags, from which builds take their version.
    pub fn copy_refs_of(&self, original: &Repo) -> Result<()> {
        let list = original.git().args(["for-each-ref", "--format=%(objectname) %(refname)"]);
        let (refs, file) = (list.words("refs/heads refs/tags refs/remotes").run()?, self.git_dir.join("packed-refs"));
        fs::write(&file, refs).context("write", &file)
    }

    /// Unlike any other, a stand-in's index is tagout's own to write.
    fn writing_git(&self) -> Git {
        self.git().env("GIT_OPTIONAL_LOCKS", "1")
    }

    /// Sets the index to `HEAD`, and keeps what it knows of the files that stay.
    pub fn reset_index(&self) -> Result<()> {
        let reset = || {
            self.writing_git()
                .arg("read-tree")
                .args(self.head()?.map_or(vec!["--empty"], |_| vec!["--reset", "HEAD"]))
                .run()
        };
        if reset().is_err() {
            fs::remove_file(self.index_file()).ok();
            reset()?;
        }
        if self.git_dir.join("info/sparse-checkout").exists()
            && self.is_switched_on("core.sparseCheckout", &[])? == Some(true)
        {
            self.writing_git().words("sparse-checkout reapply").run()?;
        }
        Ok(())
    }

    /// Each file that differs from `HEAD`, with git's two letters for its state.
    pub fn states(&self) -> Result<Vec<([u8; 2], RepoPath)>> {
        let output = self.writing_git().words("status --porcelain -z --no-renames --ignore-submodules=all").run()?;
        let state = |record: &[u8]| {
            Some((*record.first_chunk()?, self.prefix.join(record.get(3..)?.trim_end_with(|end| end == '/'))))
        };
        Ok(fields(&output).filter_map(state).collect())
    }

    /// Writes these files as the index has them.
    pub fn check_out<'p>(&self, paths: impl IntoIterator<Item = &'p RepoPath>) -> Result<()> {
        let input = self.as_input(paths);
        if input.is_empty() {
            return Ok(());
        }
        self.writing_git().words("checkout-index --force -u -z --stdin").input(input).run().map(drop)
    }

    /// The symbolic links in the index.
    pub fn links(&self) -> Result<Vec<RepoPath>> {
        let listing = self.git().words("ls-files -z --stage").run()?;
        let links = fields(&listing).filter_map(|record| record.strip_prefix(b"120000 ")?.split_once_str("\t"));
        Ok(links.map(|(_, path)| self.prefix.join(path)).collect())
    }

    /// The tracked files, among those that these globs match, that have this text.
    pub fn files_with(&self, text: &[u8], globs: &[String]) -> Result<Vec<RepoPath>> {
        let search =
            self.git().words("grep -z -l -I -F -e").arg(std::ffi::OsStr::from_bytes(text)).arg("--").args(globs);
        Ok(fields(&search.search()?).map(|path| self.prefix.join(path)).collect())
    }

    /// Commits these entries in a stand-in, with its hooks. That commit is only looked at, and never leaves the copy.
    pub fn commit_on_trial(
        &self,
        original: &Repo,
        entries: &[(RepoPath, Option<Entry>)],
        message: &CommitMessage,
        variables: &[(OsString, Option<OsString>)],
    ) -> Result<Output> {
        self.set_entries(|| self.git(), entries.iter().map(|(path, entry)| (path, entry.as_ref())))?;
        // The user's config may give these by the repository's place.
        let own = original.git().words(r"config -z --get-regexp ^(user|author|committer|commit)\.").search()?;
        let settings = fields(&own)
            .flat_map(|setting| ["-c".into(), setting.replacen("\n", "=", 1).to_os_str_lossy().into_owned()]);
        let git = self.writing_git().envs(variables).args(settings.collect::<Vec<OsString>>());
        message.add_to(git.words("commit --quiet --no-gpg-sign")).output()
    }

    pub fn message_of(&self, commit: &str) -> Result<String> {
        self.git().words("log -1 --no-show-signature --format=%B").args([commit, "--"]).line()
    }
}
