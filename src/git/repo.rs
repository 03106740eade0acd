//! Finding a repository and its worktree.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use bstr::ByteSlice;
use serde::{Serialize, de::DeserializeOwned};

use super::{Git, ObjectId, changed_at, root_of};
use crate::{
    base::{
        IoContext, RepoPath, Result, StateFile, env,
        file::{IfExists, write_atomically},
        id, state_file,
    },
    pattern::Case,
};

/// One worktree of a repository. All its paths are absolute and free of symbolic links.
#[derive(Clone, Debug)]
pub struct Repo {
    pub root: PathBuf,
    /// This worktree's own files: `HEAD` and the index.
    pub git_dir: PathBuf,
    /// What all worktrees share.
    pub common_dir: PathBuf,
    /// Where a submodule lies in the outermost repository. Empty for that one.
    pub prefix: RepoPath,
    pub(super) state_dir: PathBuf,
    /// It is a bare clone's folder, which has no files of its own.
    pub is_bare: bool,
    pub case: Case,
    pub(super) precompose: bool,
    /// `core.fileMode`. Without it, no file on disk counts as executable.
    pub trusts_modes: bool,
    /// `core.hooksPath` is set in the repository's own config file.
    pub has_hooks_path: bool,
    /// `tagout.store` in the repository's own config file, which a clone never brings along.
    pub configured_store: Option<String>,
    /// The settings that are there, each under its key in tagout's own files.
    pub configured_settings: Vec<(&'static str, String)>,
}

type Signature = Option<[i64; 4]>;

impl Repo {
    /// The worktree that covers `folder`, if there is one.
    pub fn discover(folder: &Path) -> Result<Option<Repo>> {
        // A server asks on every call, nearly always about its worktree's root.
        static LAST: Mutex<Option<(Repo, Signature)>> = Mutex::new(None);
        let last = LAST.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let now = last.as_ref().filter(|(repo, _)| repo.root == folder).map(|(repo, _)| repo.signature());
        if let Some((repo, _)) = last.filter(|(_, then)| then.is_some() && Some(*then) == now) {
            return Ok(Some(repo));
        }
        let found = match Self::nearest(root_of(folder).unwrap_or(folder))? {
            Some(bare) if bare.is_bare => bare.main_worktree()?,
            found => found,
        };
        // Taken before the search, the signature cannot be newer than what was read.
        *LAST.lock().unwrap_or_else(PoisonError::into_inner) = found.clone().map(|repo| (repo, now.flatten()));
        Ok(found)
    }

    /// It changes when the worktree is replaced or the repository's config is edited.
    fn signature(&self) -> Signature {
        let link = self.root.join(".git").metadata().ok()?;
        let config = self.common_dir.join("config").metadata().ok()?;
        Some([
            link.ino() as i64,
            if link.is_dir() { 0 } else { changed_at(&link) },
            config.ino() as i64,
            changed_at(&config),
        ])
    }

    /// For a bare clone: the worktree that has its default branch, or else any.
    fn main_worktree(&self) -> Result<Option<Repo>> {
        let mut worktrees = Vec::new();
        for worktree in self.linked_worktrees()?.iter().filter(|worktree| worktree.root.exists()) {
            worktrees.extend(Self::nearest(&worktree.root)?);
        }
        let head = |repo: &Repo| fs::read(repo.git_dir.join("HEAD")).ok();
        Ok(worktrees.into_iter().min_by_key(|repo| (head(repo) != head(self), repo.root.clone())))
    }

    /// The innermost repository, even if it is a submodule.
    pub(super) fn nearest(folder: &Path) -> Result<Option<Repo>> {
        let found = match gix_discover::upwards(folder) {
            Ok((found, _)) => match found.into_repository_and_work_tree_directories() {
                (git_dir, Some(root)) => Some((git_dir, root)),
                (git_dir, None) => Self::ask_git(folder)?.or_else(|| Some((git_dir.clone(), git_dir))),
            },
            Err(_) if folder.ancestors().any(|dir| dir.join(".git").exists()) => Self::ask_git(folder)?,
            Err(_) => None,
        };
        let Some((git_dir, root)) = found else { return Ok(None) };
        let real = |path: &Path| path.canonicalize().context("find", path);
        let git_dir = real(&git_dir)?;
        let common_dir = match fs::read(git_dir.join("commondir")) {
            Ok(relative) => real(&git_dir.join(OsStr::from_bytes(relative.trim_end())))?,
            Err(_) => git_dir.clone(),
        };
        // Git probes the file system when it creates a repository and writes the answers here.
        let config = gix_config::File::from_path_no_includes(common_dir.join("config"), gix_config::Source::Local).ok();
        let flag = |key: &str| config.as_ref().and_then(|config| config.boolean(key).ok()?).unwrap_or(false);
        let case = if flag("core.ignoreCase") { Case::Insensitive } else { Case::Sensitive };
        let precompose = flag("core.precomposeUnicode");
        let text = |key: &str| Some(config.as_ref()?.string(key)?.to_string());
        let keys = [
            ("project", "tagout.project"),
            ("land_check", "tagout.landCheck"),
            ("commit_check", "tagout.commitCheck"),
            ("share_credit", "tagout.shareCredit"),
        ];
        Ok(Some(Repo {
            is_bare: git_dir == common_dir && flag("core.bare") || root == git_dir,
            prefix: RepoPath::default(),
            state_dir: common_dir.join("tagout"),
            root: real(&root)?,
            git_dir,
            common_dir,
            case,
            precompose,
            trusts_modes: config.as_ref().and_then(|config| config.boolean("core.fileMode").ok()?).unwrap_or(true),
            has_hooks_path: text("core.hooksPath").is_some(),
            configured_store: text("tagout.store"),
            configured_settings: keys.into_iter().filter_map(|(key, in_git)| Some((key, text(in_git)?))).collect(),
        }))
    }

    fn ask_git(folder: &Path) -> Result<Option<(PathBuf, PathBuf)>> {
        let output =
            match Git::in_folder(folder).env("LC_ALL", "C").words("rev-parse --absolute-git-dir --show-toplevel").run()
            {
                Ok(output) => output,
                Err(error)
                    if ["not a git repository", "must be run in a work tree", "invalid gitfile"]
                        .iter()
                        .any(|why| error.message.contains(why)) =>
                {
                    return Ok(None);
                }
                Err(error) => return Err(error),
            };
        let mut paths = output.lines().map(|line| PathBuf::from(OsStr::from_bytes(line)));
        Ok(paths.next().zip(paths.next()))
    }

    pub(super) fn git(&self) -> Git {
        Git::in_folder(&self.root).within(&self.prefix)
    }

    pub fn state<T: Serialize + DeserializeOwned>(&self, name: &str) -> StateFile<T> {
        StateFile::at(self.state_dir.join(name))
    }

    /// State about a call or a session, under any name. `gc` removes what nobody has come back for.
    pub fn passing_state<T: Serialize + DeserializeOwned>(&self, name: &str) -> StateFile<T> {
        self.state(&format!("calls/{}", id::digest(name)))
    }

    pub fn sweep_passing_state(&self, age: Duration) {
        state_file::sweep(&self.state_dir.join("calls"), age);
    }

    /// Removes the small files about calls and sessions whose text `mentions` picks.
    pub fn erase_state(&self, mentions: &dyn Fn(&str) -> bool) -> Result<()> {
        let folders = ["calls", "sessions"].map(|name| fs::read_dir(self.state_dir.join(name)));
        for file in folders.into_iter().flatten().flatten().flatten().map(|entry| entry.path()) {
            if fs::read(&file).is_ok_and(|bytes| mentions(&bytes.to_str_lossy())) {
                fs::remove_file(&file)
                    .or_else(|cause| if file.exists() { Err(cause) } else { Ok(()) })
                    .context("remove", &file)?;
            }
        }
        Ok(())
    }

    /// Where tagout keeps its stores.
    pub fn state_dir(&self) -> PathBuf {
        self.state_dir.clone()
    }

    pub fn with_state_in(self, folder: &Path) -> Repo {
        Repo { state_dir: folder.to_owned(), ..self }
    }

    /// The worktree's own index, whichever one a commit in progress uses.
    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Whether `tagout init` has run.
    pub fn is_installed(&self) -> bool {
        self.state_dir().join("installed.json").exists()
    }

    /// Git reuses the name of a removed worktree, so each gets a random id that goes with it.
    pub fn worktree_id(&self) -> Result<String> {
        if self.git_dir == self.common_dir {
            return Ok("main".to_owned());
        }
        let file = self.git_dir.join("tagout-worktree");
        if !file.exists() {
            write_atomically(
                &file,
                self.parked_id(&self.git_dir).unwrap_or_else(id::random).as_bytes(),
                IfExists::Keep,
            )?;
        }
        fs::read_to_string(&file).context("read", &file)
    }

    /// The commit that is checked out, or nothing before the first one.
    pub fn head(&self) -> Result<Option<ObjectId>> {
        let is_id = |text: &str| matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let from_files = || {
            let head = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
            let Some(branch) = head.trim_end().strip_prefix("ref: ") else { return Some(head.trim_end().to_owned()) };
            if let Ok(loose) = fs::read_to_string(self.common_dir.join(branch)) {
                return Some(loose.trim_end().to_owned());
            }
            let packed = fs::read_to_string(self.common_dir.join("packed-refs")).ok()?;
            packed.lines().find_map(|line| line.strip_suffix(branch)?.strip_suffix(' ')).map(str::to_owned)
        };
        match from_files().filter(|id| is_id(id)) {
            Some(id) => Ok(Some(id)),
            None => self.git().words("rev-parse --quiet --verify HEAD").answer(),
        }
    }

    /// The index that git gave the hook which started this process, else the worktree's own.
    pub fn index_being_committed(&self) -> PathBuf {
        env::path("GIT_INDEX_FILE").map_or_else(|| self.index_file(), |index| self.root.join(index))
    }
}
