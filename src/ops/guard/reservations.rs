//! The first rule: no path that another agent holds exclusively. Other reservations are at most worth a warning.

use super::{Objections, family};
use crate::{
    base::{RepoPath, Result, text},
    context::Call,
    coord::{Lease, LeaseIndex, LeaseView, agents},
    git::Staged,
};

const SHOWN: usize = 10;

pub(super) fn check(call: &Call, staged: &[Staged], objections: &mut Objections) -> Result<()> {
    let rules = call.project.rules();
    let me = &call.agent;
    let (mut held, now) = call.project.store()?.read_at_once(|tx| {
        let mut index = LeaseIndex::new(tx);
        let mut held: Vec<(&RepoPath, Lease)> = Vec::new();
        for Staged { path, .. } in staged {
            held.extend(
                index
                    .holding(path, &rules)?
                    .into_iter()
                    .filter(|lease| (lease.exclusive || lease.automatic) && lease.agent != me.name)
                    .map(|lease| (path, lease)),
            );
        }
        if !held.is_empty() {
            let family = family(call, tx)?;
            held.retain(|(_, lease)| !family.contains(&lease.agent));
        }
        Ok((held, tx.now))
    })?;
    if held.is_empty() {
        return Ok(());
    }
    let here = call.project.worktree()?;
    // A file that agents edit together is judged by its lines.
    held.retain(|(_, lease)| lease.exclusive || lease.worktree != here || me.is_human());
    let (binding, advisory): (Vec<_>, Vec<_>) =
        held.iter().partition(|(_, lease)| !lease.automatic || lease.worktree == here && !me.is_human());
    let describe =
        |(path, lease): &&(&RepoPath, Lease)| format!("{path}: {} holds {}", lease.agent, LeaseView::of(lease, now));
    objections
        .warnings
        .extend(advisory.iter().take(SHOWN).map(|held| format!("{}. That does not stop you.", describe(held))));
    let Some((path, lease)) = binding.first() else { return Ok(()) };
    objections.blocks.push(text::rows(SHOWN, binding.iter().map(describe)).trim_end().to_owned());
    objections.paths.extend(binding.iter().map(|(path, _)| (*path).clone()));
    let path = text::path_word(path);
    if me.is_human() && !call.project.store()?.read_at_once(|tx| agents::get(tx, &lease.agent))?.hooked {
        objections.blocks.push(format!("If you are {holder}, commit with the tool commit_my_changes, or name this shell: `TAGOUT_AGENT={holder} git commit`.", holder = lease.agent));
    }
    let tool = call.reader().tool("negotiate_release");
    objections.blocks.push(format!("Ask for it: `tagout negotiate {path} --reason WHY`{tool}."));
    objections.blocks.push(if me.is_human() {
        format!(
            "As the human you can also end the lease with `tagout release --force {}`, or commit with --no-verify.",
            lease.id
        )
    } else {
        format!("To commit only your own lines: {}.", call.reader().commit_command())
    });
    Ok(())
}
