//! Giving a copy the files of a snapshot, by rewriting only those that differ.

use std::{
    collections::BTreeMap,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Filled, Snapshot, files, paths::Mapping};
use crate::{
    base::{Code, Error, FileMode, RepoPath, Result, StateFile, text},
    git::{ObjectId, Repo},
};

/// The files by which a build finds its sources. One that names the checkout would have those built.
const MANIFESTS: [&str; 9] = [
    "Cargo.toml",
    ".cargo/config.toml",
    "go.mod",
    "go.work",
    "package.json",
    "tsconfig.json",
    "pyproject.toml",
    "pytest.ini",
    "setup.cfg",
];
/// Each round deals with what the one before has uncovered, as by removing a `.gitignore`.
const MOST_ROUNDS: usize = 5;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckedOut {
    commit: Option<ObjectId>,
    /// The commit's links that name the checkout, each with its target.
    links: Vec<(Vec<u8>, Vec<u8>)>,
}

/// Returns the copy's repository. The snapshot gains the links that had to be turned towards the copy.
pub fn fill(
    original: &Repo,
    root: &Path,
    snapshot: &mut Snapshot,
    commits: &mut BTreeMap<PathBuf, CheckedOut>,
    hidden: &[RepoPath],
    mapping: &Mapping,
    state: &StateFile<Filled>,
) -> Result<Repo> {
    let mut repositories = vec![(original.clone(), snapshot.commit.clone())];
    let mut next = 0;
    while let Some((repo, commit)) = repositories.get(next).cloned() {
        for submodule in repo.all_submodules()? {
            // Lines in a submodule are put on its own `HEAD`. Without any, it is as a clone of the commit would have it.
            let has_lines = snapshot.files.keys().any(|path| path.is_within(&submodule.prefix));
            let pinned = match commit.as_deref().filter(|_| !has_lines) {
                Some(commit) => repo.pinned_in(commit, &submodule)?,
                None => None,
            };
            let pinned = pinned.filter(|pinned| submodule.resolve_commit(pinned).is_ok_and(|found| found.is_some()));
            repositories.push((submodule.clone(), pinned.map_or_else(|| submodule.head(), |pinned| Ok(Some(pinned)))?));
        }
        next += 1;
    }
    for (path, file) in &mut snapshot.files {
        match file {
            Some((target, FileMode::Symlink)) => *target = mapping.text(target).into(),
            Some((bytes, _)) if is_manifest(path) && mapping.text(bytes) != *bytes => return Err(names_checkout(path)),
            _ => {}
        }
    }
    let mut top = None;
    for (repo, commit) in &repositories {
        let folder = PathBuf::from_iter(files::make_way(root, &repo.prefix)?.components());
        files::make_folder(&folder)?;
        files::remove_links(&folder.join(".git"))?;
        let branch = snapshot.branch.clone().filter(|_| repo.prefix.is_root()).or(repo.current_branch()?);
        let copy = repo.stand_in_at(&folder, branch.as_deref(), commit.as_deref(), hidden)?;
        let holder = |path: &RepoPath| repositories.iter().rfind(|(repo, _)| path.is_within(&repo.prefix));
        let is_own = |path: &RepoPath| holder(path).is_some_and(|(holder, _)| holder.prefix == repo.prefix);
        let known = commits.get(repo.prefix.as_path());
        let is_new = known.is_none_or(|known| known.commit != *commit) || !copy.index_file().exists();
        if is_new || copy.lacks_tags_of(repo) {
            copy.copy_refs_of(repo)?;
        }
        if is_new {
            // A file that has gone from the commit may be an ignored one, which git would not list.
            if let Some((old, new)) = known.and_then(|known| known.commit.as_deref()).zip(commit.as_deref()) {
                for gone in repo.between(Some(old), new).unwrap_or_default().iter().filter(|it| it.after.is_none()) {
                    if !snapshot.files.contains_key(&gone.path) && gone.before.is_some() {
                        files::remove_within(root, &gone.path)?;
                    }
                }
            }
            copy.reset_index()?;
            // After a kill from here on, the index is not known to be either commit's.
            state.write(&Filled { commits: BTreeMap::new(), ..state.read().unwrap_or_default() })?;
            commits.insert(repo.prefix.as_path().to_owned(), look_at(&copy, commit, mapping)?);
        }
        for (path, target) in &commits[repo.prefix.as_path()].links {
            snapshot
                .files
                .entry(RepoPath::new(&path[..]))
                .or_insert(Some((mapping.text(target).into(), FileMode::Symlink)));
        }
        bring_in_line(&copy, root, snapshot, &is_own)?;
        if is_new {
            let globs = MANIFESTS.map(|name| format!(":(glob)**/{name}"));
            let mut found = copy.files_with(original.root.as_os_str().as_bytes(), &globs)?.into_iter();
            let has_path = |path: &RepoPath| {
                files::read(&copy.absolute(path)).is_some_and(|(bytes, _)| mapping.text(&bytes) != bytes)
            };
            if let Some(manifest) = found.find(has_path) {
                return Err(names_checkout(&manifest));
            }
        }
        top.get_or_insert(copy);
    }
    Ok(top.expect("the first is the repository itself"))
}

fn is_manifest(path: &RepoPath) -> bool {
    MANIFESTS.iter().any(|name| path.as_path().ends_with(name))
}

fn names_checkout(manifest: &RepoPath) -> Error {
    let message =
        format!("{manifest} names the checkout by its full path, so a private copy would build the checkout's files");
    Error::new(Code::Conflict, message, "Nothing was run. Make that path a relative one.")
}

fn look_at(copy: &Repo, commit: &Option<ObjectId>, mapping: &Mapping) -> Result<CheckedOut> {
    let mut links = Vec::new();
    for (path, link) in copy.files_in_commit(commit.as_deref(), &copy.links()?)? {
        let target = link.content().unwrap_or_default();
        if mapping.text(&target) != target {
            links.push((path.as_bytes().to_vec(), target.to_vec()));
        }
    }
    Ok(CheckedOut { commit: commit.clone(), links })
}

/// Whatever the last command or a kill has left, git says how the copy differs from its commit.
fn bring_in_line(copy: &Repo, root: &Path, snapshot: &Snapshot, is_own: &dyn Fn(&RepoPath) -> bool) -> Result<()> {
    let mut stray = Vec::new();
    for _ in 0..MOST_ROUNDS {
        // A damaged index fails it.
        let states = match copy.states() {
            Ok(states) if states.iter().all(|(state, _)| matches!(state[0], b' ' | b'?')) => states,
            _ => copy.reset_index().and_then(|()| copy.states())?,
        };
        let (untracked, changed): (Vec<_>, Vec<_>) = states
            .into_iter()
            .filter(|(_, path)| !snapshot.files.contains_key(path) && is_own(path))
            .partition(|(state, _)| state[0] == b'?');
        for (_, path) in &untracked {
            files::remove_within(root, path)?;
        }
        copy.check_out(changed.iter().map(|(_, path)| path))?;
        for (_, path) in &changed {
            files::drop_bytecode(&copy.absolute(path))?;
        }
        let own = || snapshot.files.iter().filter(|(path, _)| is_own(path));
        let has_no_file = |path: &RepoPath| !copy.absolute(path).is_dir() || copy.absolute(path).is_symlink();
        for (path, _) in own().filter(|(path, file)| file.is_none() && has_no_file(path)) {
            files::remove_within(root, path)?;
        }
        stray = untracked.into_iter().chain(changed).map(|(_, path)| path).collect();
        for (path, file) in own() {
            let Some((bytes, mode)) = file else { continue };
            let place = files::make_way(root, path)?;
            if path.as_path().ends_with(".gitignore") && files::read(&place) != *file {
                stray.push(path.clone());
            }
            files::write(&place, bytes, *mode)?;
        }
        if !stray.iter().any(|path| path.as_path().ends_with(".gitignore")) {
            return Ok(());
        }
    }
    let message = format!("the private copy keeps changing, in {}", text::list(stray));
    Err(Error::new(Code::Changed, message, "End what is still running in it, or remove the copies with `tagout gc`."))
}
