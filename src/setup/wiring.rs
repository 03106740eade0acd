//! Keeping the wiring in place. Hook managers rewrite git's hooks, and `git clean -X` deletes the clients' config.
//!
//! Every hook and MCP call compares a few files' metadata with a record. Only a difference leads to a closer look.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    binary,
    git_hooks::{self, Hook},
    installed_file::WantedFile,
    manifest::{self, Manifest, PortablePath},
    moved_binary,
    plan::display_path,
    planner::InitPlanner,
    repositories,
    worktree::{SetupWorktree, exists, resolve_links},
};
use crate::{
    base::{AgentName, Error, IoContext, Result, StateFile, env::Variables, id::digest, text},
    clients::config::{ConfigFile, LaunchOptions},
    context::{Environment, Project},
    coord::{Notice, Subject, Topic, agents, notices},
    git::Repo,
    settings::Mode,
};

/// What a look at the wiring found.
#[derive(Default)]
pub struct Wiring {
    /// Git's hooks do not run the guard, and could not be mended.
    pub is_unguarded: bool,
    /// What is wrong and what to do, the first time that it is seen.
    pub warning: Option<String>,
}

/// The files as they were when the wiring was last looked at.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// A copy of a repository has the original's record.
    root: PathBuf,
    files: Vec<(PathBuf, Mark)>,
    fault: Option<String>,
    /// As in the manifest, and in the record of the binary.
    home: Option<PathBuf>,
    binary: Option<PathBuf>,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Mark {
    Missing,
    /// Only its being there matters.
    Present,
    /// Its inode, and when it last changed.
    Unchanged(u64, i64, i64),
}

impl Mark {
    fn of(path: &Path) -> Mark {
        fs::symlink_metadata(path)
            .map_or(Mark::Missing, |file| Mark::Unchanged(file.ino(), file.ctime(), file.ctime_nsec()))
    }

    fn fits(&self, path: &Path) -> bool {
        if *self == Mark::Present { exists(path) } else { Mark::of(path) == *self }
    }
}

fn record_file(repo: &Repo) -> StateFile<Record> {
    StateFile::packed(repo.git_dir.join("tagout-wiring"))
}

/// A client's file is ignored because of tagout, so `git clean -X` must not cost the user's own settings in it.
fn kept_copy(repo: &Repo, file: &Path) -> PathBuf {
    repo.git_dir.join(format!("tagout-kept-{}", digest(&file.to_string_lossy())))
}

fn load(repo: &Repo) -> Option<Record> {
    record_file(repo).read().filter(|record| record.root == repo.root)
}

impl Record {
    fn fits(&self, variables: &Variables) -> bool {
        self.files.iter().all(|(path, mark)| mark.fits(path))
            && !binary::has_moved(self.binary.as_deref(), self.home.as_deref(), variables)
    }
}

/// Whether [`keep_up`] would do nothing. This spares a server finding its repository again.
pub fn is_as_recorded(repo: &Repo, environment: &Environment) -> bool {
    load(repo).is_some_and(|known| known.fits(&environment.variables))
}

/// [`keep_up`], for an agent that may have no hooks. It also lists the repository for `status --all`.
pub fn keep_up_for_agent(folder: &Path, environment: &Environment) -> Wiring {
    if let Ok(Some(repo)) = Repo::discover(folder)
        && repo.is_installed()
    {
        repositories::add(&repo, &environment.variables);
    }
    keep_up(folder, environment)
}

/// Puts back what has been removed from the wiring of the worktree around `folder`. It never fails its caller.
pub fn keep_up(folder: &Path, environment: &Environment) -> Wiring {
    let Ok(Some(repo)) = Repo::discover(folder) else { return Wiring::default() };
    let known = load(&repo);
    if let Some(known) = known.as_ref().filter(|known| known.fits(&environment.variables)) {
        return Wiring { is_unguarded: known.fault.is_some(), warning: None };
    }
    if !repo.is_installed() {
        return Wiring::default();
    }
    let fault = match mend(&repo, &environment.variables) {
        Ok(fault) => fault,
        // A sandbox may forbid all writing here. A process outside it will see to this.
        Err(error) => {
            tracing::debug!("the wiring was not checked: {}", error.message);
            return Wiring { is_unguarded: true, warning: None };
        }
    };
    let is_news = fault != known.and_then(|known| known.fault);
    let warning = fault
        .as_ref()
        .filter(|_| is_news)
        .map(|fault| format!("The wiring of {} needs the user: {fault}", repo.root.display()));
    let project =
        Project::of(Some(repo), folder, environment).ok().filter(|project| project.settings.mode != Mode::Off);
    let warning = warning.zip(project).map(|(warning, project)| {
        tell_everyone(&project, &warning).ok();
        warning
    });
    Wiring { is_unguarded: fault.is_some(), warning }
}

fn tell_everyone(project: &Project, text: &str) -> Result<()> {
    project.store()?.write(|tx| {
        Notice::new(&AgentName::human(), Topic::Lines, text).about(Subject::Wiring).send_to_author(tx)?;
        for agent in agents::live(tx)?.iter().filter(|agent| !agent.is_human()) {
            notices::notify(tx, &agent.name, Topic::HeadsUp, text)?;
        }
        Ok(())
    })
}

/// Returns what is still wrong.
fn mend(repo: &Repo, variables: &Variables) -> Result<Option<String>> {
    let _lock = manifest::lock(repo)?;
    // An `uninstall` may have had the lock first.
    let Some(manifest) = Manifest::load(repo)? else { return Ok(None) };
    let worktrees = SetupWorktree::all(repo)?;
    let recorded = binary::recorded(repo);
    let failure = match recorded.filter(|old| binary::has_moved(Some(old), manifest.home.as_deref(), variables)) {
        Some(old) => moved_binary::follow(&worktrees, manifest, &old, variables)
            .and_then(|manifest| put_back(&worktrees, manifest)),
        None => put_back(&worktrees, manifest),
    };
    let failure = failure.err();
    note(&worktrees, failure)
}

/// Unlike `init`, it changes no client's file that is there, and no hook that runs the guard.
fn put_back(worktrees: &[SetupWorktree], manifest: Manifest) -> Result<()> {
    let here = &worktrees[0];
    let binary = binary::recorded(&here.repo);
    let launch = LaunchOptions { binary: binary.as_deref().and_then(Path::to_str), tools: &manifest.tools.clone() };
    let mut wanted = Vec::new();
    for client in manifest.known_clients().into_iter().filter(|_| !manifest.shared) {
        let files = client.config_files(&launch).into_iter().map(|file| WantedFile {
            file,
            client: Some(client),
            may_show: false,
        });
        let missing: Vec<WantedFile> = files.filter(|wanted| is_lost(worktrees, &manifest, &wanted.file)).collect();
        // A command or a skill that is missing by itself was most likely not wanted.
        if missing.iter().any(|wanted| wanted.file.content.has_hooks() || wanted.file.content.server().is_some()) {
            wanted.extend(missing);
        }
    }
    for name in wanted.iter().flat_map(|wanted| wanted.file.paths.iter().map(String::as_str).chain(wanted.file.spare)) {
        let path = resolve_links(&here.repo.root.join(name));
        let copy = kept_copy(&here.repo, &path);
        if !exists(&path) && copy.exists() {
            fs::create_dir_all(path.parent().unwrap_or(&path))
                .and_then(|()| fs::copy(&copy, &path))
                .context("write", &path)?;
        }
    }
    let mut planner = InitPlanner::new(worktrees, manifest);
    planner.only_mends = true;
    planner.all_git_hooks(here, false)?;
    planner.files(here, wanted)?;
    if planner.plan.changes.is_empty() {
        return Ok(());
    }
    planner.exclude()?;
    planner.save_manifest()?;
    planner.plan.apply()
}

/// Whether `init` wrote the file, under any of its names, and it has gone.
fn is_lost(worktrees: &[SetupWorktree], manifest: &Manifest, file: &ConfigFile) -> bool {
    let names = file.paths.iter().map(String::as_str).chain(file.spare);
    names.map(|name| resolve_links(&worktrees[0].repo.root.join(name))).any(|path| {
        !exists(&path) && manifest.files.iter().any(|record| record.place == PortablePath::of(worktrees, &path))
    })
}

/// Records how the first worktree's wiring stands now, and returns what is wrong with it.
pub(super) fn note(worktrees: &[SetupWorktree], failure: Option<Error>) -> Result<Option<String>> {
    let top = &worktrees[0].repo;
    let mut record = Record {
        root: top.root.clone(),
        files: Vec::new(),
        home: None,
        binary: binary::recorded(top),
        fault: failure.map(|error| format!("{}. {}", error.message, error.hint)),
    };
    // Each is marked before it is read, so that a change in between is seen the next time.
    let mut watch = |path: PathBuf| record.files.push((path.clone(), Mark::of(&path)));
    watch(manifest::file(&top.common_dir));
    let (mut faults, mut checkouts) = (Vec::new(), Vec::new());
    for worktree in worktrees[0].with_submodules()? {
        for file in worktree.repo.config_files()? {
            watch(file);
        }
        watch(worktree.repo.root.join(".gitmodules"));
        checkouts.extend(worktree.repo.submodule_folders().iter().map(|folder| folder.join(".git")));
        if !worktree.repo.prefix.is_root() {
            worktree.repo.note_covered()?;
        }
        let folder = worktree.hooks_folder()?;
        if worktree.turns_hooks_off(&folder) {
            faults.push(git_hooks::TURNED_OFF.to_owned());
            continue;
        }
        let mut missing = Vec::new();
        for name in git_hooks::NAMES {
            watch(folder.join(name));
            if git_hooks::BLOCKING.contains(&name) && !Hook::read(&folder, name).is_ok_and(|hook| hook.runs_tagout()) {
                missing.push(name);
            }
        }
        if !missing.is_empty() {
            let (hooks, folder) = (text::list(missing), display_path(&top.root, &folder));
            faults.push(format!(
                "tagout cannot put its guard into {hooks} in {folder}. `tagout doctor` says what to do."
            ));
        }
    }
    record.files.extend(
        checkouts.into_iter().map(|path| (path.clone(), if exists(&path) { Mark::Present } else { Mark::Missing })),
    );
    record.fault = record.fault.or(faults.into_iter().next());
    let manifest = Manifest::load(top)?.unwrap_or_default();
    record.home = manifest.home;
    for file in manifest.files.iter().filter(|file| !file.shared) {
        let own = file
            .place
            .find(worktrees)
            .filter(|path| SetupWorktree::containing(worktrees, path).is_some_and(|owner| owner.repo.root == top.root));
        if let Some(path) = own.filter(|path| exists(path) && file.is_wiring()) {
            record.files.push((path.clone(), Mark::of(&path)));
            fs::copy(&path, kept_copy(top, &path)).context("copy", &path)?;
        }
    }
    top.note_wiring_fault(record.fault.as_deref())?;
    record_file(top).write(&record)?;
    Ok(record.fault)
}
