//! `init --global` and `uninstall --global`: the clients' wiring in the user's own config.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    Init, binary,
    init::{Initialized, is_found},
    installed_file::WantedFile,
    manifest::{self, Manifest, PortablePath},
    plan::{self, PRIVATE, SetupPlan},
    repositories,
    uninstall::{Uninstalled, take_out},
    worktree::resolve_links,
};
use crate::{
    base::{Code, Error, Result, env::Variables, text},
    clients::{self, config::LaunchOptions},
};

pub(super) fn home(variables: &Variables) -> Result<PathBuf> {
    variables.path("HOME").ok_or_else(|| Error::new(Code::InvalidSettings, "there is no home folder", "Set HOME."))
}

/// It follows no variable, because clients give their hooks and servers different ones.
pub(super) fn folder(variables: &Variables) -> Result<PathBuf> {
    Ok(home(variables)?.join(".local/share/tagout"))
}

pub fn is_installed(variables: &Variables) -> bool {
    folder(variables).is_ok_and(|folder| folder.join(manifest::NAME).exists())
}

pub(super) fn load(variables: &Variables) -> Result<Option<Manifest>> {
    folder(variables).map_or(Ok(None), |folder| Manifest::read(&folder.join(manifest::NAME)))
}

pub fn init(request: Init, variables: &Variables) -> Result<Initialized> {
    let (home, folder, binary) = (home(variables)?, folder(variables)?, binary::lasting_path(variables)?);
    let _lock = if request.dry_run { None } else { Some(manifest::lock_in(&folder)?) };
    let mut manifest = load(variables)?.unwrap_or_default();
    let found = || clients::ALL.into_iter().filter(|&client| is_found(client, &home, variables)).collect();
    for client in request.clients.clone().unwrap_or_else(found) {
        manifest.add_client(client);
    }
    manifest.tools = request.tools.clone().unwrap_or(manifest.tools);
    manifest.binary_of_init = Some(binary.clone());

    let (mut plan, mut notes, mut seen) = (SetupPlan::default(), Vec::new(), BTreeSet::new());
    let launch = LaunchOptions { binary: binary.to_str(), tools: &manifest.tools.clone() };
    for client in manifest.known_clients() {
        for file in client.user_files(&launch, &home, variables) {
            let named = file.path(&home);
            let (path, wanted) = (resolve_links(&named), WantedFile { file, client: Some(client), may_show: false });
            if !seen.insert(path.clone()) {
                continue;
            }
            let said = match why_unwritable(&path) {
                Some(why) => {
                    vec![format!("{why}, and was left alone. `tagout init` sets one repository up without it.")]
                }
                None => {
                    wanted.write(PortablePath::absolute(&named), &path, PRIVATE, &folder, &mut manifest, &mut plan)?
                }
            };
            notes.extend(said.into_iter().map(|text| format!("{} {text}", named.display())));
        }
    }
    if !request.dry_run && !manifest.known_clients().is_empty() {
        binary::keep(variables)?;
        manifest.made.extend(plan.new_folders().iter().map(|folder| PortablePath::absolute(folder)));
        manifest.write(&folder.join(manifest::NAME))?;
        plan.apply()?;
    }
    Ok(Initialized::of(&request, &manifest, (plan.changes, Vec::new()), notes, (&binary, variables)))
}

/// Home managers link to files in a folder that is read-only.
fn why_unwritable(path: &Path) -> Option<&'static str> {
    let folder = path.ancestors().skip(1).find(|folder| folder.exists())?;
    if path.ancestors().any(Path::is_symlink) {
        Some("is a link that leads nowhere")
    } else {
        tempfile::tempfile_in(folder).is_err().then_some("is in a folder that is read-only")
    }
}

/// Also takes tagout out of the repositories that only an agent's session has set up. Their stores stay.
pub fn uninstall(dry_run: bool, variables: &Variables) -> Result<Uninstalled> {
    let (folder, mut plan, mut notes) = (folder(variables)?, SetupPlan::default(), Vec::new());
    let _lock = if is_installed(variables) && !dry_run { Some(manifest::lock_in(&folder)?) } else { None };
    let manifest = load(variables)?.unwrap_or_default();
    let mut seen = BTreeSet::new();
    for mut record in manifest.files {
        // The file may have moved into a dotfiles folder since, and the link to it has to keep leading somewhere.
        let path = resolve_links(record.place.path());
        record.created &= !record.place.path().is_symlink();
        if seen.insert(path.clone()) && !record.undo(&path, &mut plan)? {
            notes.push(format!("{} has changes of yours, and stays.", record.place.path().display()));
        }
    }
    for made in manifest.made.iter().rev().map(PortablePath::path).filter(|path| !path.is_symlink()) {
        plan.clean_up(made);
    }
    let record = folder.join(manifest::NAME);
    plan.replace(&record, plan::read(&record)?, None, PRIVATE, "init's record");
    if !dry_run {
        plan.apply()?;
    }
    let (repos, gone) = repositories::all(variables);
    if !gone.is_empty() {
        let gone = text::list(gone.iter().map(|root| root.display()));
        notes.push(format!("Not found: {gone}. In one that you have moved, run `tagout uninstall`."));
    }
    for repo in repos {
        let is_automatic = Manifest::load(&repo).map(|it| it.is_some_and(|manifest| manifest.is_automatic));
        let root = repo.root.display();
        match is_automatic.and_then(|is_automatic| is_automatic.then(|| take_out(&repo, dry_run)).transpose()) {
            Ok(Some(_)) => notes.push(format!("Git's hooks in {root} go too. Its stores stay.")),
            Ok(None) => notes.push(format!("{root} keeps what its own `tagout init` set up.")),
            Err(error) => notes.push(format!("Run `tagout uninstall` in {root}: {}.", error.message)),
        }
    }
    Ok(Uninstalled { dry_run, changes: plan.changes, stores: None, notes })
}
