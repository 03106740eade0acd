//! `restore --list`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        AgentName, RepoPath, Result, Time,
        page::{Cut, Page},
        text,
    },
    context::{Call, Operation, Reply},
    credit::scan,
    ledger::{
        Authors, RewriteKind, UndoId,
        journal::{self, Rewrite},
        kept,
    },
    pattern::Pattern,
};

/// Lists what can be restored in this worktree, which includes the work of removed ones.
#[derive(Deserialize, JsonSchema)]
pub struct Restorable {
    #[serde(flatten)]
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
    /// `revert`, `restore`, `wipe`, or `kept` for ignored files.
    pub kind: String,
    pub summary: String,
    /// Who ran the revert or restore.
    pub by: Option<AgentName>,
    pub at: Time,
    pub files: Vec<RepoPath>,
    /// Files that have changed since. A restore merges with those changes.
    pub changed: Vec<RepoPath>,
}

impl Operation for Restorable {
    type Reply = Saves;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Saves> {
        scan::look_for_lost_work(&call.project)?;
        // A wipe is known only once the files have been scanned.
        let mut saves = scan::scan(&call.project, &[Pattern::everything()], |ledger| {
            let authors = Authors::load(ledger.tx)?;
            let mut saves = Vec::new();

            for Rewrite { id, kind, summary, author, at, .. } in ledger.open_entries()? {
                let (mut files, mut changed) = (Vec::new(), Vec::new());
                for file in ledger.saved_files(id)?.into_iter().filter(|file| !file.is_back) {
                    // Another worktree's entry may have a file that was never scanned here.
                    let now = match ledger.head(&file.path)? {
                        Some(head) => head.version,
                        None => journal::current(ledger.repo, &file.path)?,
                    };
                    if now != file.before && now != file.after {
                        changed.push(file.path.clone());
                    }
                    if now != file.before {
                        files.push(file.path);
                    }
                }
                let by = (kind != RewriteKind::Wipe)
                    .then(|| author.and_then(|author| authors.name(author)).unwrap_or_else(AgentName::human));
                if !files.is_empty() || kind == RewriteKind::Kept {
                    saves.push(Save { id, kind: text::word(kind), summary, by, at, files, changed });
                }
            }
            Ok(saves)
        })?;
        // Comparing large copies takes a while, so the ledger is not locked for it.
        let repo = call.project.repo()?;
        for save in saves.iter_mut().filter(|save| save.files.is_empty()) {
            save.files = super::kept::missing(repo, save.id, kept::files(repo, save.id));
            save.changed = save.files.iter().filter(|path| repo.absolute(path).exists()).cloned().collect();
        }
        saves.retain(|save| !save.files.is_empty());
        let (restorable, cut) = self.page.of(saves)?;
        Ok(Saves { restorable, cut })
    }
}

impl Reply for Saves {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.restorable.is_empty() {
            writeln!(f, "There is nothing to restore.")?;
        }
        for Save { id, summary, by, at, files, changed, .. } in &self.restorable {
            let by = by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
            let changed =
                if changed.is_empty() { String::new() } else { format!(" (changed since: {})", text::list(changed)) };
            writeln!(f, "{id}  {}  {summary}{by}: {}{changed}", at.shown(), text::list(files))?;
        }
        self.cut.show(f)
    }
}
