//! The evidence table: whose a change is, going by the windows that were open on its file.

use super::{Sighting, Witness};
use crate::{
    base::{RepoPath, Result},
    context::Project,
    coord::{Lease, LeaseIndex, leases},
    ledger::{Authors, Cause, Credit, Evidence, LedgerTx, Window},
    store::Tx,
};

/// A claim on a change, before git has been considered.
#[derive(Default)]
pub(super) struct Claim {
    pub credit: Credit,
    /// The edit tool or `record` said so, and nothing else could have written the file.
    pub is_direct: bool,
    /// A command that runs git was at work.
    pub git_ran: bool,
}

/// The exclusive reservations on a path. With the coordination store out of reach edits must
/// still be recorded, and then none can vouch for anything.
pub(super) fn holders(project: &Project, path: &RepoPath) -> Vec<Lease> {
    let holding =
        project.store().and_then(|store| store.read(|tx| LeaseIndex::new(tx).holding(path, &project.rules())));
    holding.unwrap_or_default().into_iter().filter(|lease| lease.exclusive).collect()
}

pub(super) fn lapsed(project: &Project, mut windows: Vec<Window>) -> Vec<Window> {
    if windows.is_empty() {
        return windows;
    }
    let in_force = |tx: &Tx, window: &Window| {
        let Cause::Reservation { lease, .. } = window.cause else { return Ok(true) };
        Ok(leases::find(tx, lease)?.is_some_and(|lease| {
            lease.exclusive && lease.expires_at > tx.now && !lease.process.is_some_and(|process| process.is_dead())
        }))
    };
    let in_force: Result<Vec<bool>> =
        project.store().and_then(|store| store.read(|tx| windows.iter().map(|window| in_force(tx, window)).collect()));
    let mut in_force = in_force.unwrap_or_default().into_iter();
    windows.retain(|_| in_force.next() == Some(false));
    windows
}

fn credit(window: &Window, evidence: Evidence) -> Credit {
    Credit {
        author: Some(window.author),
        evidence,
        candidates: Vec::new(),
        reason: window.reason.clone(),
        task: window.task.clone(),
    }
}

/// Certain if the windows are all one agent's, and otherwise uncertain among them.
fn shared(windows: &[&Window], evidence: Evidence) -> Option<Credit> {
    let last = windows.last()?;
    let mut candidates: Vec<_> = windows.iter().map(|window| window.author).collect();
    candidates.sort_unstable();
    candidates.dedup();
    Some(match candidates.len() {
        1 if evidence != Evidence::Uncertain => credit(last, evidence),
        1 => credit(last, evidence).doubted(None),
        _ => Credit { evidence: Evidence::Uncertain, candidates, ..Credit::default() },
    })
}

pub(super) fn weigh(ledger: &LedgerTx, project: &Project, sighting: &Sighting, witness: &Witness) -> Result<Claim> {
    let (path, case) = (&sighting.path, ledger.repo.case);
    if let Witness::Author { credit, .. } = witness {
        return Ok(Claim { credit: credit.clone(), is_direct: true, git_ran: false });
    }
    if sighting.windows.is_empty() {
        return Ok(Claim::default());
    }
    let windows =
        |wanted: &dyn Fn(&Window) -> bool| sighting.windows.iter().filter(|window| wanted(window)).collect::<Vec<_>>();
    let hash = || sighting.content.as_ref().map(|content| blake3::hash(&content.bytes).to_string());
    let tools = windows(
        &|window| matches!(&window.cause, Cause::Tool { expected, .. } if expected.is_none() || *expected == hash()),
    );
    if let Some(credit) = shared(&tools, Evidence::Tool) {
        return Ok(Claim { credit, is_direct: true, git_ran: false });
    }

    let (holders, authors) = (holders(project, path), Authors::load(ledger.tx)?);
    let holds =
        |window: &Window| holders.iter().any(|lease| Some(&lease.agent) == authors.name(window.author).as_ref());
    let is_in_force = |window: &Window| matches!(window.cause, Cause::Reservation { lease, .. } if holders.iter().any(|held| held.id == lease));
    let names = |window: &Window| matches!(&window.cause, Cause::Command { writes, .. } if writes.iter().any(|pattern| pattern.matches(path, case)));
    let runs_git = |window: &Window| matches!(window.cause, Cause::Command { runs_git: true, .. });
    let is_plain_command = |window: &Window| matches!(window.cause, Cause::Command { runs_git: false, .. });
    // A part that was given up, or is exempt, was not under the reservation at all.
    let has_lapsed = |window: &Window| {
        matches!(window.cause, Cause::Reservation { .. })
            && !is_in_force(window)
            && !lapsed(project, vec![window.clone()]).is_empty()
    };
    let git_ran = sighting.windows.iter().any(runs_git);

    let by_command = shared(
        &windows(&|window| names(window) || is_plain_command(window) && holds(window) && !git_ran),
        Evidence::Command,
    );
    let by_reservation = shared(&windows(&|window| is_in_force(window) && !git_ran), Evidence::Reservation).map(
        |credit| match witness {
            Witness::Committer(Some(other)) if credit.author != Some(*other) => credit.doubted(Some(*other)),
            _ => credit,
        },
    );
    let is_announced = |window: &Window| matches!(window.cause, Cause::Announced { .. });
    let by_chance = || {
        shared(
            &windows(&|window| {
                is_plain_command(window) || is_announced(window) || has_lapsed(window) || is_in_force(window)
            }),
            Evidence::Uncertain,
        )
    };
    Ok(Claim {
        credit: by_command.or(by_reservation).or_else(by_chance).unwrap_or_default(),
        is_direct: false,
        git_ran,
    })
}
