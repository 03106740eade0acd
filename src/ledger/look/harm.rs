//! Work that was wiped, or changed under another's reservation: keeping it, and saying so.

use std::collections::BTreeSet;

use super::{
    Sighting,
    booking::{Archive, State, version},
    evidence,
};
use crate::{
    agents::{AgentName, activity, roster},
    base::{RepoPath, Result, text},
    call::Project,
    ledger::{
        journal::{self, Rewritten, UndoId},
        log::{Book, Cause, Credits, Detail, Edit, Evidence},
    },
    mail::{self, Topic},
};

/// How many of the commits since a file was last seen are searched for its old content.
const RECENT_COMMITS: usize = 8;

pub struct Harm {
    pub id: UndoId,
    pub paths: Vec<RepoPath>,
    /// The human stands for hand edits.
    pub victims: BTreeSet<AgentName>,
    /// The agents whose commands were running.
    pub suspects: BTreeSet<AgentName>,
}

#[derive(Default)]
pub(super) struct Damage {
    files: Vec<(Rewritten, BTreeSet<AgentName>)>,
    suspects: BTreeSet<AgentName>,
}

impl Damage {
    pub fn assess(
        &mut self,
        book: &Book,
        project: &Project,
        archive: &mut Archive,
        sighting: &Sighting,
        before: &State,
        edit: &Edit,
    ) -> Result<()> {
        let mut credits = Credits::new(book)?;
        let commands = sighting
            .windows
            .iter()
            .filter(|window| matches!(window.cause, Cause::Command { .. }))
            .map(|window| window.author);
        let suspects: BTreeSet<AgentName> = match edit.credit.likely() {
            Some(author) => credits.authors.name(author).into_iter().collect(),
            None => commands.filter_map(|author| credits.authors.name(author)).collect(),
        };
        let mut victims = BTreeSet::new();
        if !suspects.is_empty()
            && edit.credit.evidence != Evidence::Reservation
            && edit.credit.evidence != Evidence::Git
        {
            let holders = evidence::holders(project, &edit.path)
                .into_iter()
                .filter(|lease| !lease.automatic || project.worktree().is_ok_and(|here| here == lease.worktree));
            let is_suspects = |holder: &AgentName| {
                credits
                    .authors
                    .family(holder)
                    .into_iter()
                    .any(|member| credits.authors.name(member).is_some_and(|name| suspects.contains(&name)))
            };
            victims.extend(holders.map(|lease| lease.agent).filter(|holder| !is_suspects(holder)));
        }
        if let Some(old) = before.edit.filter(|_| edit.version.is_none() || edit.credit.is_nobodys())
            && is_wipe(book, archive, before, edit)?
        {
            let committed = archive.file(before.commit.as_deref(), &edit.path)?.map(|content| content.woven());
            for id in book.weave(old)?.against(committed.as_ref()).counts().into_keys() {
                victims.insert(credits.likely(id)?.unwrap_or_else(AgentName::human));
            }
            // An agent may delete its own file, and the human its own hand edits.
            victims.retain(|victim| {
                if victim.is_human() {
                    !suspects.is_empty()
                } else {
                    edit.credit.is_nobodys() || !suspects.contains(victim)
                }
            });
        }
        if !victims.is_empty() && before.version.is_none_or(|version| version.is_stored()) {
            let file = Rewritten {
                path: edit.path.clone(),
                edit_before: before.edit,
                before: before.version,
                after: edit.version,
                parent: None,
                detail: Detail::default(),
            };
            self.files.push((file, victims));
            self.suspects.extend(suspects);
        }
        Ok(())
    }

    /// The file was only renamed.
    pub fn forgive(&mut self, path: &RepoPath) {
        self.files.retain(|(file, _)| file.path != *path);
    }

    pub fn save(self, book: &Book) -> Result<Option<Harm>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let (files, victims): (Vec<Rewritten>, Vec<_>) = self.files.into_iter().unzip();
        let victims: BTreeSet<AgentName> = victims.into_iter().flatten().collect();
        let id =
            journal::note_wipe(book, &format!("work of {} was wiped or overwritten", text::list(&victims)), &files)?;
        Ok(Some(Harm {
            id,
            paths: files.into_iter().map(|file| file.path).collect(),
            victims,
            suspects: self.suspects,
        }))
    }
}

/// Whether the file is gone or back to what is committed, from content that no commit has.
fn is_wipe(book: &Book, archive: &mut Archive, before: &State, edit: &Edit) -> Result<bool> {
    let path = &edit.path;
    let may_be_git = book.repo.index_written_at() >= edit.stamp;
    if edit.version.is_some() && !(may_be_git && version(&archive.file(book.head_commit()?, path)?) == edit.version) {
        return Ok(false);
    }
    let later = archive
        .moves_since(&before.commit)?
        .into_iter()
        .rev()
        .filter(|step| step.is_commit)
        .take(RECENT_COMMITS)
        .map(|step| Some(step.to));
    for commit in [before.commit.clone()].into_iter().chain(later) {
        if version(&archive.file(commit.as_deref(), path)?) == before.version {
            return Ok(false);
        }
    }
    // After a commit and a checkout of its parent, `HEAD` looks as if it had not moved.
    let Some(left) = archive.branch_left()? else { return Ok(true) };
    Ok(version(&archive.file(Some(&left), path)?) != before.version)
}

impl Harm {
    /// For the agent whose command did it.
    pub fn warning(&self) -> String {
        format!(
            "The command changed {}, with work or a reservation of {}. What was there is saved: `tagout restore {}` (MCP: restore_files) brings it back.",
            text::list(&self.paths),
            text::list(&self.victims),
            self.id
        )
    }

    /// The work is saved whether or not anyone can be told.
    pub fn report(&self, project: &Project) {
        let during = if self.suspects.is_empty() {
            String::new()
        } else {
            format!(" during a command of {}", text::list(&self.suspects))
        };
        let text = format!(
            "Your work in {} was wiped or changed{during}. It is saved: `tagout restore {}` (MCP: restore_files) brings it back.",
            text::list(&self.paths),
            self.id
        );
        let tell = |tx: &crate::store::Tx| {
            for victim in self.victims.iter().filter(|victim| !self.suspects.contains(victim)) {
                roster::enrol_absent(tx, victim)?;
                mail::notify(tx, victim, Topic::Lines, &text)?;
                activity::log(
                    tx,
                    victim,
                    "wiped",
                    &format!(
                        "had its work in {} wiped or changed{during}, saved as {}",
                        text::list(&self.paths),
                        self.id
                    ),
                )?;
            }
            Ok(())
        };
        if let Err(error) = project.store().and_then(|store| store.write(tell)) {
            tracing::warn!("{text} Its authors could not be told: {}", error.message);
        }
    }
}
