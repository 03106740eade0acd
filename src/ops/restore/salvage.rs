//! `restore --into`: the saved files, whole, in a folder of their own.

use std::{fmt, fs, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::SavedChoice;
use crate::{
    base::{Error, IoContext, RepoPath, Result, text},
    context::{Call, Operation, Reply},
    ledger::{LedgerTx, RewriteKind, kept},
};

/// Writes what was saved into a folder of the user's choice, and leaves the worktree alone.
pub struct Salvage {
    pub choice: SavedChoice,
    pub into: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Salvaged {
    pub into: String,
    pub files: Vec<RepoPath>,
}

impl Operation for Salvage {
    type Reply = Salvaged;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Salvaged> {
        let into = call.folder.join(&self.into);
        if fs::read_dir(&into).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::invalid(format!("{} is not empty", into.display()), "Name a new or empty folder."));
        }
        let (entry, saved) = self.choice.find(call)?;
        if entry.kind == RewriteKind::Kept {
            let files = Vec::from_iter(saved.into_iter().map(|file| file.path));
            for path in &files {
                kept::copy(&kept::copy_of(call.project.repo()?, entry.id, path), &into.join(path.as_path()))?;
            }
            return Ok(Salvaged { into: into.display().to_string(), files });
        }
        LedgerTx::open(call.project.repo()?, |ledger| {
            let mut files = Vec::new();
            for file in saved.into_iter().filter(|file| file.path.is_safe()) {
                let Some(version) = file.before.filter(|version| version.is_stored()) else { continue };
                let target = into.join(file.path.as_path());
                let content = ledger.load(version)?;
                let permissions = ledger.private_permissions(&file.path)?.unwrap_or(0o666);
                let write = |()| {
                    fs::File::options()
                        .write(true)
                        .create_new(true)
                        .mode(permissions)
                        .open(&target)?
                        .write_all(&content.bytes)
                };
                target.parent().map_or(Ok(()), fs::create_dir_all).and_then(write).context("write", &target)?;
                files.push(file.path);
            }
            Ok(Salvaged { into: into.display().to_string(), files })
        })
    }
}

impl Reply for Salvaged {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Wrote {} into {}.", text::count(self.files.len(), "saved file"), self.into)
    }
}
