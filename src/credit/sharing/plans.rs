//! What a call is about to do to each file, and the objections to that.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{clash, stale};
use crate::{
    base::{RepoPath, Result},
    clients::EditStep,
    context::{Call, Project},
    coord::Objection,
    credit::{attribute, owners::Owners, scan::ScanScope},
    ledger,
    ledger::{AuthorId, LedgerTx, Version},
    store::Tx,
};

/// What a call is about to do to one path, as far as its text tells.
#[derive(Hash)]
pub enum Plan {
    Edit(Vec<EditStep>),
    /// The file is given this content.
    Whole(Vec<u8>),
    /// It is replaced with what cannot be known beforehand, by this command.
    Replace(String),
    /// The file, or the folder with all in it.
    Delete,
    /// The same, but to a place outside the worktree.
    MoveAway,
    /// It is changed in place or moved, which is judged afterwards.
    Other,
}

/// A call's plans for the files of one worktree.
pub type Plans = BTreeMap<RepoPath, Plan>;

impl Plan {
    pub fn of_edit(steps: &[EditStep]) -> Plan {
        match steps {
            [.., EditStep::Write(content)] => Plan::Whole(content.clone().into()),
            [.., EditStep::Delete] => Plan::Delete,
            _ if steps.contains(&EditStep::Unknown) => Plan::Other,
            _ => Plan::Edit(steps.to_vec()),
        }
    }
}

/// Why the call should not go ahead. The files have just been scanned.
pub fn objections(
    ledger: &LedgerTx,
    call: &Call,
    author: AuthorId,
    plans: &Plans,
    is_command: bool,
) -> Result<Vec<Objection>> {
    let mut owners = Owners::new(ledger, &call.project);
    let mut objections = Vec::new();
    for (path, plan) in plans {
        if ledger.give_way()? {
            owners.forget_credits();
        }
        let head = ledger.head(path)?.filter(|head| head.version.is_some_and(Version::is_text));
        match (plan, head) {
            (Plan::Delete | Plan::MoveAway, _) => {
                let mut heads = ledger.heads_within(path)?;
                heads.retain(|head| head.version.is_some());
                let mut objection = clash::against_deleting(&mut owners, author, &heads)?;
                if objection.is_none() && matches!(plan, Plan::Delete) {
                    objection = clash::against_losing_hand_edits(&mut owners, author, &heads, None)?;
                }
                objections.extend(objection);
            }
            (Plan::Replace(_), Some(head)) => objections.extend(clash::against_replacing(&mut owners, author, &head)?),
            (Plan::Whole(new), Some(head)) => {
                let known = objections.len();
                let old = ledger.load_woven(head.version)?.unwrap_or_default();
                match stale::against_whole_write(ledger, call, author, &head, &old, new)? {
                    Some(objection) => objections.push(objection),
                    None => objections.extend(clash::against_change(&mut owners, author, &head, &old, new)?),
                }
                // An edit tool has made its agent read the file first. A command has not.
                if objections.len() == known && is_command {
                    objections.extend(clash::against_losing_hand_edits(&mut owners, author, &[head], Some(new))?);
                }
            }
            (Plan::Whole(_), None) => objections.extend(stale::against_recreating(ledger, author, path)?),
            (Plan::Edit(steps), Some(head)) => {
                let old = ledger.load_woven(head.version)?.unwrap_or_default();
                match attribute::apply(steps, Some(&old)) {
                    Some(new) => objections.extend(clash::against_change(&mut owners, author, &head, &old, &new)?),
                    None => objections.extend(stale::against_edit(ledger, author, &head, &old, steps)?),
                }
            }
            _ => {}
        }
    }
    // It is the same call that passes the second time, and not any other that meets the same lines.
    for subject in objections.iter_mut().filter_map(|objection| objection.once.as_mut()) {
        let mut hasher = DefaultHasher::new();
        plans.hash(&mut hasher);
        *subject += &hasher.finish().to_string();
    }
    Ok(objections)
}

/// The call goes ahead. One that writes a whole file has either kept what others added, or was shown it.
pub fn note_plans(ledger: &LedgerTx, author: AuthorId, plans: &Plans) -> Result<()> {
    let now = ledger.last_edit()?;
    for (path, plan) in plans {
        ledger.give_way()?;
        ledger.note_seen(author, path, now, matches!(plan, Plan::Whole(_)))?;
    }
    Ok(())
}

/// Those of these files in which two agents' work could not be told apart: binary, very long and ignored ones.
pub fn not_tracked_by_line(project: &Project, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
    let repo = project.repo()?;
    let without_text = |tx: &Tx, paths: &[RepoPath]| -> Result<Vec<RepoPath>> {
        let mut found = Vec::new();
        for path in paths {
            if !ledger::version_of(tx, repo, path)?.is_some_and(Version::is_text) {
                found.push(path.clone());
            }
        }
        Ok(found)
    };
    let unknown = ledger::read(repo, |tx| without_text(tx, paths))?.unwrap_or_else(|| paths.to_vec());
    let (existing, new): (Vec<RepoPath>, Vec<RepoPath>) =
        unknown.into_iter().partition(|path| repo.absolute(path).symlink_metadata().is_ok());
    let mut found = Vec::from_iter(repo.foreign(&new)?);
    if !existing.is_empty() {
        // The ledger may not have met them yet.
        found.extend(
            ScanScope::of_files(existing.iter().cloned()).scan(project, |ledger| without_text(ledger.tx, &existing))?,
        );
    }
    Ok(found)
}
