//! The last check of a `tagout commit`, from inside git, after the user's hooks have run.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use super::lock::PlannedCommit;
use crate::{
    base::{AgentName, RepoPath, Result, text},
    context::Project,
    credit::{evidence, scan::ScanScope, uncommitted, work::Baseline},
    git::{Entry, Repo},
    ledger::{Credits, LedgerTx},
};

/// Why the commit must not be made, if it must not.
pub fn verify(project: &Project, repo: &Repo, index: &Path) -> Result<Option<String>> {
    let Some(mut plan) = PlannedCommit::load(repo) else { return Ok(None) };
    let objection = objection(project, repo, index, &plan)?;
    if objection.is_some() {
        // The process that started git learns from this that the failure was a refusal.
        plan.is_blocked = true;
        plan.save(repo)?;
    }
    Ok(objection)
}

fn objection(project: &Project, repo: &Repo, index: &Path, plan: &PlannedCommit) -> Result<Option<String>> {
    if repo.head()? != plan.parent {
        return Ok(Some("another commit landed first, and this one would undo it.".into()));
    }
    let planned: HashMap<RepoPath, Option<Entry>> =
        plan.entries.iter().map(|(path, entry)| (path.into(), entry.clone())).collect();
    let mut added = repo.staged(index)?;
    added.retain(|change| planned.get(&change.path) != Some(&change.after));
    let staged = uncommitted::staged_files(repo, added.iter())?;
    let added: Vec<RepoPath> = added.iter().map(|change| change.path.clone()).collect();
    let judge = |ledger: &LedgerTx| {
        let mut credits = Credits::new(ledger)?;
        let mut others = BTreeSet::new();
        let mut paths = BTreeSet::new();
        let mut committers = BTreeSet::new();
        for &edit in &plan.edits {
            committers.extend(credits.likely(edit)?);
        }
        Baseline::head(ledger, &added)?.for_each_work(&added, |_, work| {
            let path = &work.path;
            let was_known = ledger.was_known_by(path, plan.last_edit)?;
            for edit in work.carried_by(&staged) {
                if plan.edits.contains(&edit) {
                    continue;
                }
                let found = credits.edit(edit)?.cloned();
                let bystanders: Vec<_> = found.iter().flat_map(evidence::bystanders_of).collect();
                let authors = found.iter().flat_map(|edit| edit.credit.author).chain(bystanders.iter().copied());
                let mut owners: Vec<AgentName> = authors.filter_map(|author| credits.authors.name(author)).collect();
                owners.retain(|owner| !committers.contains(owner));
                // What changed while the hooks ran is their work, unless it is known to be an agent's.
                if owners.is_empty() && bystanders.is_empty() && was_known && edit <= plan.last_edit {
                    owners.push(credits.likely(edit)?.unwrap_or_else(AgentName::human));
                }
                if !owners.is_empty() {
                    others.extend(owners);
                    paths.insert(path.clone());
                }
            }
            Ok(())
        })?;
        let flags: Vec<String> = others.iter().map(|other| format!("--with {other}")).collect();
        let others = text::list(&others);
        let paths = text::list(&paths);
        let flags = flags.join(" ");
        Ok((!flags.is_empty()).then(|| {
            let way = format!("Commit them too with `{flags}`, wait until they are committed, or make the hook check rather than stage.");
            format!("a hook staged uncommitted lines of {others} in {paths}.\n{way}")
        }))
    };
    ScanScope::of_files(added.iter().cloned()).scan(project, judge)
}
