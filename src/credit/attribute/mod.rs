//! Deciding whose each line of a change is. Lines that it leaves to nobody or to git keep any author
//! that they had before.
//!
//! It is pure: it sees two versions of a file, and the evidence of the calls that were open. Time
//! only says who could have written a line. Its content has to say who did.

mod claim;
mod edit_calls;

mod formatting;
mod hunks;
mod marks;
mod replay;
mod script;
mod spelling;
#[cfg(test)]
mod tests;
mod tidying;
mod vocabulary;

pub use claim::{Action, Claim, Likelihood, Step, in_the_running, winner};
pub use edit_calls::apply;
pub use hunks::Hunks;
pub use script::ScriptText;
pub use tidying::{Tidier, lines_of_edit, only_respaces};
pub use vocabulary::Aim;

use crate::{
    clients::EditStep,
    ledger::{Claimant, Content, Proof},
};

/// A side is nothing where there is no file.
#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub old: Option<&'a [u8]>,
    pub new: Option<&'a [u8]>,
    /// Both sides are tracked by line.
    pub is_text: bool,
}

/// There is always at least one step.
pub fn attribute(change: Versions, claims: &[Claim]) -> Vec<Step> {
    let Some(new) = change.new else { return vec![whole_file(change, claims)] };
    if !change.is_text || change.old == Some(new) {
        return vec![whole_file(change, claims)];
    }
    // An edit call's text is exact, so those changes are taken off both ends first.
    let peeled = edit_calls::peel(change.old, new, claims);
    let mut steps = peeled.first;
    if peeled.old.as_deref() != Some(&peeled.new[..]) {
        let rest = Versions { old: peeled.old.as_deref(), new: Some(&peeled.new), is_text: true };
        // The client's own formatter may have run before the call's second hook.
        let mut claims = peeled.claims;
        claims.extend(peeled.tidied.iter().map(|(claim, action)| Claim { action, ..*claim }));
        steps.extend(by_line(rest, &claims));
        if !peeled.last.is_empty()
            && let Some(step) = steps.last_mut()
        {
            step.content = Some(peeled.new.to_vec());
        }
    }
    steps.extend(peeled.last);
    if let Some(last) = steps.last_mut() {
        last.content = None;
    }
    steps
}

/// For a deletion, a file that is not tracked by line, and a change that leaves every line's text alone.
fn whole_file(change: Versions, claims: &[Claim]) -> Step {
    let Versions { old, new, .. } = change;
    let mut claimants = Vec::new();
    for claim in claims {
        let (proof, is_shown) = match claim.action {
            Action::Git { to, likelihood: Likelihood::Sure, .. } if to.as_deref() == new => (Proof::Git, true),
            Action::Git { to, .. } if to.as_deref() == new => (Proof::Known, true),
            Action::Edit(steps) => match steps.last() {
                Some(EditStep::Delete) if new.is_none() => (Proof::Described, false),
                Some(EditStep::Write(content)) if new == Some(content.as_bytes()) => (Proof::Described, true),
                _ if steps.contains(&EditStep::Unknown) => (Proof::Written, false),
                // The file has no lines to hold the call's text against.
                Some(EditStep::Replace { .. }) if !change.is_text && new.is_some() => (Proof::Written, false),
                _ => continue,
            },
            Action::Content(content) if new == Some(&content[..]) => (Proof::Described, true),
            Action::Remove if new.is_none() => (Proof::Written, false),
            Action::Touch if new == Some(old.unwrap_or_default()) => (Proof::Written, false),
            Action::Overwrite | Action::Append(_) | Action::Expression(_) if new.is_some() => (Proof::Written, false),
            Action::Generator => (Proof::Generated, false),
            Action::Formatter { .. } if change.is_text && old.is_some() && new.is_some() => (Proof::Generated, false),
            Action::Reservation { .. } => (Proof::Reserved, false),
            Action::MayCreate if old.is_none() => (Proof::Possible, false),
            Action::MayWrite => (Proof::Possible, false),
            Action::Names => (Proof::Named, false),
            _ => continue,
        };
        claimants.push(claim.on(proof, is_shown));
    }
    Step { content: None, claimants, untouched: None }
}

fn by_line(change: Versions, claims: &[Claim]) -> Vec<Step> {
    let treats_lines_alike = |claim: &Claim| match claim.action {
        Action::Overwrite
        | Action::Generator
        | Action::MayCreate
        | Action::MayWrite
        | Action::Names
        | Action::Touch
        | Action::Remove => true,
        Action::Reservation { contested } => contested.is_empty(),
        _ => false,
    };
    // A generated file can be long, and then need not be compared at all.
    if claims.iter().all(treats_lines_alike) {
        return vec![whole_file(change, claims)];
    }
    let hunks = Hunks::new(change.old.unwrap_or_default(), change.new.unwrap_or_default());
    if hunks.spans.is_empty() {
        return vec![whole_file(change, claims)];
    }

    // Where something has changed git's lines since, a claim on the whole file would take them in.
    let is_guess = claims.iter().any(|claim| marks::has_lost_gits_lines(&hunks, claim.action));
    let mut claimants = hunks::PerLine::<Vec<Claimant>>::new(&hunks);
    for claim in claims {
        for mark in marks::of(&hunks, claim, change.old.is_none()) {
            let proof = if is_guess && mark.proof > Proof::Known { Proof::Possible } else { mark.proof };
            for line in mark.lines {
                claimants[line].push(claim.on(proof, mark.is_shown));
            }
        }
    }
    // The weave sees that a line was moved only if one edit both removes and adds it.
    for (from, to) in hunks.moves() {
        claimants[from] = claimants[to].clone();
    }
    into_steps(&hunks, claimants)
}

/// One step for each credit. The certain ones come first, so that a new file is created by its author.
fn into_steps(hunks: &Hunks, mut claimants: hunks::PerLine<Vec<Claimant>>) -> Vec<Step> {
    let mut groups: Vec<(Vec<Claimant>, Vec<hunks::Line>)> = Vec::new();
    for line in hunks.changed() {
        let own = std::mem::take(&mut claimants[line]);
        let has_same_credit = |others: &[Claimant]| match (winner(others), winner(&own)) {
            (Some(a), Some(b)) => a.window == b.window,
            _ => others == own,
        };
        match groups.iter_mut().find(|(others, _)| has_same_credit(others)) {
            Some((_, lines)) => lines.push(line),
            None => groups.push((own, vec![line])),
        }
    }
    groups.sort_by_key(|(claimants, _)| match winner(claimants) {
        Some(claimant) => usize::from(claimant.author.is_some()),
        None if in_the_running(claimants).iter().any(Option::is_some) => 2,
        None => 3,
    });
    let mut is_done = hunks::PerLine::<bool>::new(hunks);
    let mut steps = Vec::new();
    let count = groups.len();
    for (claimants, lines) in groups {
        for line in lines {
            is_done[line] = true;
        }
        let content = if steps.len() + 1 < count { Some(hunks.render(&is_done)) } else { None };
        steps.push(Step { content, claimants, untouched: None });
    }
    steps
}

/// As [`attribute`], for two stored versions.
pub fn steps_between(old: &Option<Content>, new: &Option<Content>, claims: &[Claim]) -> Vec<Step> {
    let is_text = old.iter().chain(new).all(|content| content.version.is_text());
    let [old, new] = [old, new].map(|side| side.as_ref().map(|content| &content.bytes[..]));
    attribute(Versions { old, new, is_text }, claims)
}
