//! Checking the stores, and setting a damaged one aside.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{CheckResult, CheckStatus, DoctorFindings};
use crate::{
    base::{Code, Error, IoContext, Result, text::shell_word},
    clients,
    context::Project,
    setup::worktree::exists,
    store::{COORDINATION, Durability, FileLock, LEDGER, Sqlite},
};

pub fn check(project: &Project, repair: bool, checks: &mut Vec<CheckResult>) {
    let state = project.repo().ok().map(|repo| repo.state_dir());
    let leases_lost = "Agents, leases and mail start empty.";
    let files = [
        ("coordination store", state.clone(), &COORDINATION, leases_lost),
        (
            "ledger store",
            state,
            &LEDGER,
            "Your files are untouched, but earlier edits can no longer be blamed or reverted.",
        ),
        ("host store", project.host_dir().ok(), &COORDINATION, "Host-wide locks start empty."),
    ];
    for (name, folder, schema, loss) in files {
        let Some(folder) = folder else { continue };
        let (store, file) = (Sqlite::at(&folder, schema), folder.join(schema.name).with_extension("db"));
        DoctorFindings::of(name, checks).run(|findings| {
            if name == "coordination store"
                && let Some(shared) = project.shared_store()?
            {
                project.store()?.write(|_| Ok(()))?;
                findings.ok(format!("{shared} answers and takes writes"));
                return Ok(());
            }
            // A store is made on first use.
            if !store.exists() {
                return Ok(());
            }
            match verify(&store, &file) {
                Ok(()) => findings.ok(format!("{} is sound and takes writes", file.display())),
                Err(error) if error.code == Code::StoreDamaged && repair => {
                    let aside = set_aside(&store, &file)?;
                    verify(&store, &file)?;
                    let detail = format!("{}. What was left of it is in {}. {loss}", error.message, aside.display());
                    findings.add(CheckStatus::Repaired, detail, None);
                }
                Err(error) if error.code == Code::StoreReadOnly => {
                    findings.problem(error.message, &read_only_remedy(&folder));
                }
                Err(error) => return Err(error),
            }
            Ok(())
        });
    }
}

fn read_only_remedy(folder: &Path) -> String {
    let folder = shell_word(&folder.to_string_lossy());
    let (mut sandboxes, mut ways_in) = (Vec::new(), Vec::new());
    for client in clients::ALL {
        let Some(sandbox) = client.sandbox() else { continue };
        sandboxes.push(format!("{}'s {}", client.title(), sandbox.name));
        ways_in.push(format!("{} with `{} {folder}`", client.title(), sandbox.allow_folder_option));
    }
    format!(
        "A sandbox, such as {}, keeps shell commands from writing there. \
         Hooks and tagout's MCP tools run outside it and still work, so call those tools. \
         To allow shell commands too, start {}. \
         With no sandbox, make that folder writable.",
        sandboxes.join(" or "),
        ways_in.join(" or ")
    )
}

/// Reads every page, which ordinary use does not.
fn verify(store: &Sqlite, file: &Path) -> Result<()> {
    let verdict: String = store.read(|tx| tx.one("PRAGMA quick_check(1)", &[]))?;
    if verdict != "ok" {
        let why = verdict.lines().last().unwrap_or_default();
        let hint = "Run `tagout doctor --repair` to set the damaged store aside and start a new one.";
        return Err(Error::new(Code::StoreDamaged, format!("the store {} is damaged: {why}", file.display()), hint));
    }
    store.writer()?.write(Durability::Process, |_| Ok(()))
}

fn set_aside(store: &Sqlite, file: &Path) -> Result<PathBuf> {
    let lock = file.with_extension("lock");
    // A writer that holds on for this long is stuck on the damage, and must not prevent the repair.
    let _lock = FileLock::acquire(&lock, Duration::from_secs(10)).context("lock", &lock)?;
    let name = file.file_stem().unwrap_or_default().display();
    let mut folders = (1..).map(|number| file.with_file_name(format!("damaged-{name}-{number}")));
    let aside = folders.find(|folder| !exists(folder)).expect("there is no end to the numbers");
    fs::create_dir(&aside).context("create", &aside)?;
    for part in store.files() {
        if exists(&part) {
            fs::rename(&part, aside.join(part.file_name().unwrap_or_default())).context("move", &part)?;
        }
    }
    Ok(aside)
}
