//! Work that was wiped, or changed under another's reservation: keeping it, and saying so.

use std::collections::BTreeSet;

use super::{ChangedFile, git_lookup::GitLookup, record_file::State, version, windows};
use crate::{
    base::{AgentName, Error, RepoPath, Result, text},
    context::Project,
    coord::{Topic, activity, agents, notices},
    ledger::{
        Cause, Content, Credits, Detail, Edit, Evidence, LedgerTx, Window, journal,
        journal::{FileWrite, UndoId},
    },
    store::Tx,
    weave::{BASE, EditId},
};

/// How many of the commits since a file was last seen are searched for its old content.
const RECENT_COMMITS: usize = 8;

pub struct Overwrite {
    pub id: UndoId,
    pub paths: Vec<RepoPath>,
    /// The human stands for hand edits.
    pub victims: BTreeSet<AgentName>,
    /// The agents whose commands were running.
    pub suspects: BTreeSet<AgentName>,
}

#[derive(Default)]
pub(super) struct Overwrites {
    files: Vec<(FileWrite, BTreeSet<AgentName>)>,
    suspects: BTreeSet<AgentName>,
}

impl Overwrites {
    /// Notes what one edit of the file, which left it with `content`, did to the work of others.
    #[expect(clippy::too_many_arguments, reason = "they are all that a scan knows of one edit")]
    pub fn assess(
        &mut self,
        ledger: &LedgerTx,
        project: &Project,
        git: &mut GitLookup,
        file: &ChangedFile,
        before: &State,
        content: &Option<Content>,
        edit: &Edit,
    ) -> Result<()> {
        let mut credits = Credits::new(ledger)?;
        let mut suspects = edit.credit.candidates.clone();
        suspects.extend(edit.credit.author);
        if edit.credit.is_nobodys() {
            let with_git =
                file.windows.iter().filter(|window| matches!(window.cause, Cause::Command { runs_git: true }));
            suspects.extend(with_git.map(|window| window.author));
        }
        let suspects: BTreeSet<AgentName> =
            suspects.into_iter().filter_map(|author| credits.authors.name(author)).collect();
        let mut victims = BTreeSet::new();
        if !edit.credit.is_nobodys() && edit.credit.evidence != Evidence::Reservation {
            let holders = windows::holders(project, &edit.path)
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
        let wiped = wiped_edits(ledger, git, &mut credits, content, before, edit)?;
        if !wiped.is_empty() {
            for id in wiped {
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
            self.add(file, before, victims, suspects);
        }
        Ok(())
    }

    /// A whole-file write that waited for approval drops what others wrote after its first hook had checked it.
    pub fn assess_late_write(
        &mut self,
        ledger: &LedgerTx,
        file: &ChangedFile,
        before: &State,
        content: &Content,
        window: &Window,
    ) -> Result<()> {
        let Some(head) = before.edit.filter(|head| *head > window.state.last_edit) else { return Ok(()) };
        let mut credits = Credits::new(ledger)?;
        let mut victims = BTreeSet::new();
        for (edit, _) in ledger.weave(head)?.dropped_by(&content.woven()) {
            let credit = credits.credit(edit)?;
            if edit > window.state.last_edit && credit.author != Some(window.author) {
                victims.insert(
                    credit.author.and_then(|author| credits.authors.name(author)).unwrap_or_else(AgentName::human),
                );
            }
        }
        if !victims.is_empty() {
            self.add(file, before, victims, credits.authors.name(window.author).into_iter().collect());
        }
        Ok(())
    }

    fn add(&mut self, file: &ChangedFile, before: &State, victims: BTreeSet<AgentName>, suspects: BTreeSet<AgentName>) {
        self.suspects.extend(suspects);
        match self.files.last_mut() {
            Some((earlier, known)) if earlier.path == file.path => known.extend(victims),
            _ => {
                let write = FileWrite {
                    path: file.path.clone(),
                    edit_before: before.edit,
                    before: before.version,
                    after: version(&file.content),
                    parent: None,
                    detail: Detail::default(),
                };
                self.files.push((write, victims));
            }
        }
    }

    /// The file was only renamed.
    pub fn forgive(&mut self, path: &RepoPath) {
        self.files.retain(|(file, _)| file.path != *path);
    }

    pub fn save(self, ledger: &LedgerTx) -> Result<Option<Overwrite>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let (files, victims): (Vec<FileWrite>, Vec<_>) = self.files.into_iter().unzip();
        let victims: BTreeSet<AgentName> = victims.into_iter().flatten().collect();
        let id =
            journal::note_wipe(ledger, &format!("work of {} was wiped or overwritten", text::list(&victims)), &files)?;
        Ok(Some(Overwrite {
            id,
            paths: files.into_iter().map(|file| file.path).collect(),
            victims,
            suspects: self.suspects,
        }))
    }
}

/// The uncommitted edits that `edit` leaves nothing of. If the file is gone or back to what is
/// committed, that is all of them.
fn wiped_edits(
    ledger: &LedgerTx,
    git: &mut GitLookup,
    credits: &mut Credits,
    content: &Option<Content>,
    before: &State,
    edit: &Edit,
) -> Result<BTreeSet<EditId>> {
    let (Some(old), Some(_)) = (before.edit, before.version) else { return Ok(BTreeSet::new()) };
    let (path, weave) = (&edit.path, ledger.weave(old)?);
    let may_be_git = edit.credit.is_nobodys() && ledger.repo.index_written_at() >= edit.stamp;
    let mut wiped = BTreeSet::new();
    match content {
        Some(now) if !(may_be_git && version(&git.file(ledger.head_commit()?, path)?) == edit.version) => {
            for id in weave.wiped_by(&now.woven()) {
                let author = credits.edit(id)?.and_then(|wiped| wiped.credit.likely());
                if author.is_some() && author != edit.credit.likely() {
                    wiped.insert(id);
                }
            }
        }
        _ => wiped.extend(weave.edits().into_iter().chain([BASE])),
    }
    let mut keep_uncommitted = |git: &mut GitLookup, commit: Option<&str>| {
        if !wiped.is_empty() {
            let committed = git.file(commit, path)?.map(|content| content.woven());
            let pending = weave.against(committed.as_ref()).counts();
            wiped.retain(|id| pending.contains_key(id));
        }
        Ok::<_, Error>(!wiped.is_empty())
    };
    if keep_uncommitted(git, before.commit.as_deref())? {
        let later = git.moves_since(&before.commit)?.into_iter().rev().filter(|step| step.is_commit);
        // After a commit and a checkout of its parent, `HEAD` looks as if it had not moved.
        for commit in later.take(RECENT_COMMITS).map(|step| step.to).chain(git.branch_left()?) {
            keep_uncommitted(git, Some(&commit))?;
        }
    }
    Ok(wiped)
}

impl Overwrite {
    /// For the agent whose command did it.
    pub fn warning(&self) -> String {
        format!(
            "Your call changed {}, with work or a reservation of {}. What was there is saved: `tagout restore {}` (MCP: restore_files) brings it back.",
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
            format!(" during a call of {}", text::list(&self.suspects))
        };
        let text = format!(
            "Your work in {} was wiped or changed{during}. It is saved: `tagout restore {}` (MCP: restore_files) brings it back.",
            text::list(&self.paths),
            self.id
        );
        let tell = |tx: &Tx| {
            for victim in self.victims.iter().filter(|victim| !self.suspects.contains(victim)) {
                agents::enrol_absent(tx, victim)?;
                notices::notify(tx, victim, Topic::Lines, &text)?;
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
