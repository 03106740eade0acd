//! `restore`: undo a revert, or bring back work that something else wiped.

use std::{fmt, fs, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::hold;
use crate::{
    base::{
        AgentName, Code, Error, IoContext, RepoPath, Result, Time,
        page::{Cut, Page},
        text,
    },
    context::{Call, Operation, Reply},
    coord::{activity, heads_up},
    credit::{scan, scan::ScanScope},
    ledger::{
        Authors, Detail, LedgerTx, journal,
        journal::{FileWrite, Rewrite, UndoId, WritePlan},
    },
    pattern::Pattern,
    store::{Tx, args},
};

pub struct Restore {
    /// The caller's latest revert without one.
    pub id: Option<UndoId>,
}

#[derive(Serialize, JsonSchema)]
pub struct Restored {
    pub restored: UndoId,
    pub files: Vec<RepoPath>,
    /// Undoes this restore in turn. Null if the files were as they should be already.
    pub undo_id: Option<UndoId>,
}

fn find(ledger: &LedgerTx, call: &Call, id: Option<UndoId>) -> Result<Rewrite> {
    let hint = "`tagout restore --list` shows what can be restored.";
    let Some(id) = id else {
        let own = Authors::load(ledger.tx)?.named(&call.agent.name);
        let mut reverts = journal::select(
            ledger.tx,
            "worktree = ?1 AND kind = 'revert' AND state = 'done' ORDER BY id DESC",
            args![ledger.worktree],
        )?
        .into_iter();
        let latest = reverts.find(|revert| revert.author.map_or(call.agent.is_human(), |author| own.contains(&author)));
        return latest.ok_or_else(|| Error::new(Code::NotFound, "you have no revert to undo in this worktree", hint));
    };
    journal::select(ledger.tx, "id = ?1", args![id])?
        .pop()
        .ok_or_else(|| Error::new(Code::NotFound, format!("there is no {id}"), hint))
}

impl Operation for Restore {
    type Reply = Restored;

    fn run(&mut self, call: &mut Call) -> Result<Restored> {
        let repo = call.project.repo()?;
        let (rewrite, saved) = LedgerTx::open(repo, |ledger| {
            let rewrite = find(ledger, call, self.id)?;
            let saved = journal::files(ledger.tx, rewrite.id)?;
            Ok((rewrite, saved))
        })?;
        let id = rewrite.id;
        let salvage = format!("`tagout restore {id} --into DIR` writes the saved files elsewhere, to merge by hand.");
        if rewrite.worktree != repo.worktree_id()? {
            return Err(Error::new(
                Code::Conflict,
                format!("{id} belongs to another worktree"),
                format!("Run it there. {salvage}"),
            ));
        }
        let plan = ScanScope::of_files(saved.iter().map(|file| file.path.clone())).scan(&call.project, |ledger| {
            let mut plan = WritePlan {
                kind: "restore",
                author: Authors::enrol(ledger.tx, &call.agent.lineage())?,
                summary: format!("restore of {id}"),
                undoes: Some(id),
                files: Vec::new(),
                contents: Vec::new(),
            };
            let mut changed = Vec::new();
            for file in &saved {
                let edit = ledger.head(&file.path)?.map(|head| head.edit);
                let now = journal::current(repo, &file.path)?;
                if now == file.after {
                    plan.contents.extend(file.before.map(|version| ledger.load(version)).transpose()?);
                    let detail = Detail { same_as: file.edit_before, ..Detail::default() };
                    plan.files.push(FileWrite {
                        path: file.path.clone(),
                        edit_before: edit,
                        before: now,
                        after: file.before,
                        parent: edit,
                        detail,
                    });
                } else if now != file.before {
                    changed.push(file.path.clone());
                }
            }
            Ok((plan, changed))
        });
        let (plan, changed) = plan?;
        if !changed.is_empty() {
            return Err(Error::new(
                Code::Changed,
                format!("{} changed after {id}, so nothing was restored", text::list(&changed)),
                salvage,
            ));
        }
        let files: Vec<RepoPath> = plan.files.iter().map(|file| file.path.clone()).collect();
        if files.is_empty() {
            return Ok(Restored { restored: id, files, undo_id: None });
        }
        let undo_id =
            hold::during(call, &files, &plan.summary, hold::Purpose::Anything, || journal::apply(repo, &plan))?
                .map_err(|held| {
                    Error::new(
                        Code::Held,
                        format!("nothing was restored: {}", text::list(&held)),
                        "The holder can restore it. Or ask for the files with `tagout negotiate`, or wait.",
                    )
                })?;
        let me = &call.agent.name;
        let announce = |tx: &Tx| {
            heads_up::leave(
                tx,
                me,
                &files,
                &format!("{me} undid the {} there. Read it again before you edit.", rewrite.kind),
            )?;
            activity::log(tx, me, "restored", &format!("restored {id} in {}", text::list(&files)))
        };
        if let Err(error) = call.project.store().and_then(|store| store.write(announce)) {
            tracing::warn!("the other agents could not be told: {}", error.message);
        }
        Ok(Restored { restored: id, files, undo_id: Some(undo_id) })
    }
}

impl Reply for Restored {}

impl fmt::Display for Restored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.undo_id {
            Some(undo) => writeln!(
                f,
                "Restored {} ({}). To undo this: `tagout restore {undo}`.",
                text::list(&self.files),
                self.restored
            ),
            None => writeln!(f, "Nothing to restore: the files are as they were before {}.", self.restored),
        }
    }
}

/// Writes what was saved into a folder of the user's choice, and leaves the worktree alone.
pub struct Salvage {
    pub id: Option<UndoId>,
    pub into: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Salvaged {
    pub into: String,
    pub files: Vec<RepoPath>,
}

impl Operation for Salvage {
    type Reply = Salvaged;

    fn run(&mut self, call: &mut Call) -> Result<Salvaged> {
        let into = call.folder.join(&self.into);
        if fs::read_dir(&into).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::invalid(format!("{} is not empty", into.display()), "Name a new or empty folder."));
        }
        LedgerTx::open(call.project.repo()?, |ledger| {
            let mut files = Vec::new();
            for file in journal::files(ledger.tx, find(ledger, call, self.id)?.id)?
                .into_iter()
                .filter(|file| file.path.is_safe())
            {
                let Some(version) = file.before.filter(|version| version.is_stored()) else { continue };
                let target = into.join(file.path.as_path());
                let content = ledger.load(version)?;
                target
                    .parent()
                    .map_or(Ok(()), fs::create_dir_all)
                    .and_then(|()| fs::write(&target, &content.bytes))
                    .context("write", &target)?;
                files.push(file.path);
            }
            Ok(Salvaged { into: into.display().to_string(), files })
        })
    }
}

impl Reply for Salvaged {}

impl fmt::Display for Salvaged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Wrote {} into {}.", text::count(self.files.len(), "saved file"), self.into)
    }
}

/// Lists what can be restored in this worktree.
pub struct Restorable {
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Saves {
    /// Newest first.
    pub restorable: Vec<Save>,
    #[serde(flatten)]
    pub cut: Cut,
}

#[derive(Serialize, JsonSchema)]
pub struct Save {
    pub id: UndoId,
    /// `revert`, `restore` or `wipe`.
    pub kind: String,
    pub summary: String,
    /// Who ran the revert or restore.
    pub by: Option<AgentName>,
    pub at: Time,
    pub files: Vec<RepoPath>,
    /// Files that have changed since. While there are any, restore refuses.
    pub changed: Vec<RepoPath>,
}

impl Operation for Restorable {
    type Reply = Saves;

    fn run(&mut self, call: &mut Call) -> Result<Saves> {
        // A wipe is known only once the files have been scanned.
        let saves = scan::scan(&call.project, &[Pattern::everything()], |ledger| {
            let authors = Authors::load(ledger.tx)?;
            let mut saves = Vec::new();
            for Rewrite { id, kind, summary, author, at, .. } in
                journal::select(ledger.tx, "worktree = ?1 AND state = 'done' ORDER BY id DESC", args![ledger.worktree])?
            {
                let (mut files, mut changed) = (Vec::new(), Vec::new());
                for file in journal::files(ledger.tx, id)? {
                    let now = ledger.head(&file.path)?.and_then(|head| head.version);
                    if now != file.before && now != file.after {
                        changed.push(file.path.clone());
                    }
                    if now != file.before {
                        files.push(file.path);
                    }
                }
                let by = (kind != "wipe")
                    .then(|| author.and_then(|author| authors.name(author)).unwrap_or_else(AgentName::human));
                if !files.is_empty() {
                    saves.push(Save { id, kind, summary, by, at, files, changed });
                }
            }
            Ok(saves)
        })?;
        let (restorable, cut) = self.page.of(saves)?;
        Ok(Saves { restorable, cut })
    }
}

impl Reply for Saves {}

impl fmt::Display for Saves {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.restorable.is_empty() {
            writeln!(f, "There is nothing to restore.")?;
        }
        for Save { id, summary, by, at, files, changed, .. } in &self.restorable {
            let by = by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
            let changed =
                if changed.is_empty() { String::new() } else { format!(" (changed since: {})", text::list(changed)) };
            writeln!(f, "{id}  {}  {summary}{by}: {}{changed}", at.to_the_second(), text::list(files))?;
        }
        self.cut.fmt(f)
    }
}
