//! Deciding whose each line of a change is. Lines that it leaves to nobody or to git keep any author
//! that they had before.
//!
//! It is pure: it sees two versions of a file, and the evidence of the calls that were open. Time
//! only says who could have written a line. Its content has to say who did.

mod edit_calls;
mod expression;
mod formatting;
mod hunks;
mod marks;
mod script;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};

pub use edit_calls::apply;
pub use hunks::Hunks;
pub use script::ScriptText;

use crate::{
    clients::EditStep,
    ledger::{AuthorId, Claimant, Ground},
    shell::Expression,
};

/// A side is nothing where there is no file.
#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub old: Option<&'a [u8]>,
    pub new: Option<&'a [u8]>,
    /// Both sides are tracked by line.
    pub is_text: bool,
}

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub window: &'a str,
    pub author: Option<AuthorId>,
    /// The call is known to have run. Until then it may be waiting for an approval that never comes.
    pub has_run: bool,
    pub sign: Sign<'a>,
}

/// What is known about one way in which the file may have changed.
#[derive(Clone, Copy)]
pub enum Sign<'a> {
    /// Git has, or may have, changed the file from one version to another.
    Git {
        from: Option<&'a [u8]>,
        to: Option<&'a [u8]>,
        odds: Odds,
    },
    /// `is_found` says that an earlier scan has recorded this edit already.
    EditCall {
        steps: &'a [EditStep],
        is_found: bool,
    },
    /// The file is given exactly this content, as by a here-document or `cp`.
    Content(&'a [u8]),
    Overwrite,
    Append(Option<&'a [u8]>),
    /// `names_file` is false where `xargs` or `find` supplies the files.
    Expression {
        expression: &'a Expression,
        names_file: bool,
    },

    Remove,
    Touch,
    /// A script that names this file.
    Script(&'a ScriptText),
    /// The same, and the command formats the file too.
    FormattedScript(&'a ScriptText),
    Generator,
    Formatter {
        fixes: bool,
    },
    /// The user's git hooks are running, for a committer who wrote these lines.
    GitHooks {
        own_lines: &'a HashSet<Vec<u8>>,
    },
    /// They are running for someone else, and this claim's author wrote these lines.
    AnothersGitHooks {
        own_lines: &'a HashSet<Vec<u8>>,
    },
    /// `contested` are lines that another agent may have written, and may be taking out again.
    Reservation {
        contested: &'a HashSet<Vec<u8>>,
    },
    MayCreate,
    MayWrite,
}

/// How likely it is that git wrote a version to the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Odds {
    Sure,
    /// As after a reset, which may leave the files alone, or a stash that is gone, which may have been dropped.
    Likely,
    Possible,
}

/// A part of the change that has one credit. The steps, in order, lead from the old version to the new.
#[derive(Debug)]
pub struct Step {
    /// The file after it. Nothing for the last step, which ends at the new version.
    pub content: Option<Vec<u8>>,
    pub claimants: Vec<Claimant>,
    /// How many lines at the start and at the end an edit call says that it did not touch.
    pub untouched: Option<(usize, usize)>,
}

#[derive(Debug, PartialEq)]
pub enum Judgement<'a> {
    /// With no author, the lines are git's or the human's.
    Certain(&'a Claimant),
    Uncertain(Vec<AuthorId>),
    Nobody,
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
        steps.extend(by_line(rest, &peeled.claims));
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

/// Claims that are not firm yet can still fall away, so they keep the weaker ones in the running.
pub fn decide(claimants: &[Claimant]) -> Judgement<'_> {
    let firmest = claimants.iter().filter(|claimant| claimant.is_firm).min_by_key(|claimant| claimant.ground);
    let weakest_ground = firmest.map_or(Ground::Possible, |claimant| claimant.ground);
    let running = claimants.iter().filter(|claimant| claimant.ground <= weakest_ground);
    let authors: BTreeSet<Option<AuthorId>> = running.map(|claimant| claimant.author).collect();
    let candidates: Vec<AuthorId> = authors.iter().flatten().copied().collect();
    match firmest {
        Some(claimant) if claimant.ground != Ground::Possible && authors.len() == 1 => Judgement::Certain(claimant),
        _ if candidates.is_empty() => Judgement::Nobody,
        _ => Judgement::Uncertain(candidates),
    }
}

impl Claim<'_> {
    fn on(&self, ground: Ground, is_shown: bool) -> Claimant {
        Claimant { window: self.window.to_owned(), author: self.author, ground, is_firm: is_shown || self.has_run }
    }
}

/// For a deletion, a file that is not tracked by line, and a change that leaves every line's text alone.
fn whole_file(change: Versions, claims: &[Claim]) -> Step {
    let Versions { old, new, .. } = change;
    let mut claimants = Vec::new();
    for claim in claims {
        let (ground, is_shown) = match claim.sign {
            Sign::Git { to, odds: Odds::Sure, .. } if to == new => (Ground::Git, true),
            Sign::Git { to, .. } if to == new => (Ground::Known, true),
            Sign::EditCall { steps, .. } => match steps.last() {
                Some(EditStep::Delete) if new.is_none() => (Ground::Described, false),
                Some(EditStep::Write(content)) if new == Some(content.as_bytes()) => (Ground::Described, true),
                _ if steps.contains(&EditStep::Unknown) => (Ground::Written, false),
                // The file has no lines to hold the call's text against.
                Some(EditStep::Replace { .. }) if !change.is_text && new.is_some() => (Ground::Written, false),
                _ => continue,
            },
            Sign::Content(content) if new == Some(content) => (Ground::Described, true),
            Sign::Remove if new.is_none() => (Ground::Written, false),
            Sign::Touch if new == Some(old.unwrap_or_default()) => (Ground::Written, false),
            Sign::Overwrite | Sign::Append(_) | Sign::Expression { names_file: true, .. } if new.is_some() => {
                (Ground::Written, false)
            }
            Sign::Generator => (Ground::Generated, false),
            Sign::Formatter { .. } if change.is_text && old.is_some() && new.is_some() => (Ground::Generated, false),
            Sign::Reservation { .. } => (Ground::Reserved, false),
            Sign::MayCreate if old.is_none() => (Ground::Possible, false),
            Sign::MayWrite => (Ground::Possible, false),
            _ => continue,
        };
        claimants.push(claim.on(ground, is_shown));
    }
    Step { content: None, claimants, untouched: None }
}

fn by_line(change: Versions, claims: &[Claim]) -> Vec<Step> {
    let treats_lines_alike = |claim: &Claim| match claim.sign {
        Sign::Overwrite | Sign::Generator | Sign::MayCreate | Sign::MayWrite | Sign::Touch | Sign::Remove => true,
        Sign::Reservation { contested } => contested.is_empty(),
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
    let is_guess = claims.iter().any(|claim| marks::has_lost_gits_lines(&hunks, claim.sign));
    let mut claimants = hunks::PerLine::<Vec<Claimant>>::new(&hunks);
    for claim in claims {
        for mark in marks::of(&hunks, claim, change.old.is_none()) {
            let ground = if is_guess && mark.ground > Ground::Known { Ground::Possible } else { mark.ground };
            for line in mark.lines {
                claimants[line].push(claim.on(ground, mark.is_shown));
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
        let has_same_credit = |others: &[Claimant]| match (decide(others), decide(&own)) {
            (Judgement::Certain(a), Judgement::Certain(b)) => a.window == b.window,
            _ => others == own,
        };
        match groups.iter_mut().find(|(others, _)| has_same_credit(others)) {
            Some((_, lines)) => lines.push(line),
            None => groups.push((own, vec![line])),
        }
    }
    groups.sort_by_key(|(claimants, _)| match decide(claimants) {
        Judgement::Certain(claimant) => usize::from(claimant.author.is_some()),
        Judgement::Uncertain(_) => 2,
        Judgement::Nobody => 3,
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
