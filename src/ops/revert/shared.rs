//! The work of an agent of another clone, which is known from the notes that were shared.

use std::collections::BTreeSet;

use super::{subject::Subject, turn_choice::TurnChoice};
use crate::{
    base::{AgentName, Code, Error, Result, Time, text},
    context::Call,
    credit::{
        scan::ScanScope,
        travel::read::{self, Mentions, Reader},
        work::{self, Removal, SharedFile},
    },
    ledger::{Turn, TurnKind},
    weave::Strategy,
};

/// An agent here may have such a name too, and then comes first.
pub fn is_from_elsewhere(call: &Call, name: &AgentName) -> Result<bool> {
    Ok(name.as_str().contains('@') && !call.project.knows_author(name)? && call.project.repo()?.notes()?.is_some())
}

pub fn subject(agent: AgentName, turn: Option<TurnChoice>) -> Result<Subject> {
    let mut subject = Subject::all_of(agent);
    subject.is_shared = true;
    match turn {
        None => Ok(subject),
        Some(TurnChoice::Turn(id)) => {
            let (title, started_at) = (String::new(), Time(0));
            let turn = Turn {
                id,
                author: 0,
                kind: TurnKind::Edits,
                title,
                started_at,
                ended_at: None,
                claim: None,
                is_failed: false,
            };
            Ok(subject.in_turns(vec![turn]))
        }
        Some(_) => {
            Err(Error::invalid("another clone's turns are known only by their ids", "`tagout blame FILE` shows them."))
        }
    }
}

pub fn plan(call: &Call, subject: &Subject, strategy: Strategy) -> Result<Removal> {
    let (repo, selection, mut warnings) = (call.project.repo()?, &subject.selection, BTreeSet::new());
    if selection.hunks.is_some() {
        return Err(Error::invalid("-L is for agents of this clone", "Name files, or a turn with --turn."));
    }
    let Mentions { mut paths, agents } = read::mentions(repo, &subject.agent, &mut warnings)?;
    if paths.is_empty() {
        let known = if agents.is_empty() { "no agent".to_owned() } else { text::list(agents) };
        let hint = format!(
            "Shared credit names {known}. `tagout share` fetches the latest. {}",
            text::list_up_to(3, warnings)
        );
        return Err(Error::new(
            Code::UnknownAgent,
            format!("there is no agent named {}", subject.agent),
            hint.trim_end(),
        ));
    }
    if paths.iter().any(|path| !repo.absolute(path).exists()) {
        for (from, to) in repo.renames_since(Time(0))?.into_iter().rev() {
            // The history of the later name has that of the earlier.
            if paths.contains(&from) && paths.insert(to) && !repo.absolute(&from).exists() {
                paths.remove(&from);
            }
        }
    }
    let outside = repo.left_out(&Vec::from_iter(paths.iter().filter(|path| !repo.absolute(path).exists()).cloned()))?;
    paths.retain(|path| selection.covers(path, repo.case) && !outside.contains(path));
    ScanScope::of_files(paths.iter().cloned()).scan(&call.project, |ledger| {
        let Some(mut reader) = Reader::open(ledger)? else { return Ok(Removal::default()) };
        // So that a conflict with uncommitted lines names their agent.
        reader.local_since = Some(ledger.tx.now);
        let mut files = Vec::new();
        for path in &paths {
            let weave = reader.weave(path)?;
            files.extend(weave.map(|weave| SharedFile {
                path: path.clone(),
                weave,
                replaced: reader.replaced.clone(),
            }));
        }
        let mut removal = work::without_shared(ledger, reader.credits, selection, &files, strategy)?;
        removal.warnings.extend(warnings.union(&reader.warnings).take(10).cloned());
        Ok(removal)
    })
}
