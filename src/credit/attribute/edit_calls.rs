//! Taking the changes that edit calls spell out, or that follow from a program's rules, off a file's change.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::{
    claim::{Action, Claim, Step},
    hunks::Hunks,
    replay,
    script::TELLING,
    tidying::{self, Tidier},
};
use crate::{clients::EditStep, ledger::Proof, weave::words};

pub struct Peeled<'a> {
    /// The steps that lead from the old version to `old`.
    pub first: Vec<Step>,
    /// What is left to explain.
    pub old: Option<Cow<'a, [u8]>>,
    pub new: Cow<'a, [u8]>,
    /// The steps that lead from `new` to the new version.
    pub last: Vec<Step>,
    /// Those that may explain it.
    pub claims: Vec<Claim<'a>>,
    /// The calls among `first` that a formatter may have followed, each with its claim on that.
    pub tidied: Vec<(Claim<'a>, Action)>,
}

#[derive(Clone, Copy, PartialEq)]
enum FoundBy {
    /// The call's text is in the file.
    Content,
    /// The call succeeded. Its text may have been changed since, as by a formatter that the client runs.
    Report,
}

pub fn peel<'a>(old: Option<&'a [u8]>, new: &'a [u8], claims: &[Claim<'a>]) -> Peeled<'a> {
    let mut peeled = Peeled {
        first: Vec::new(),
        old: old.map(Cow::from),
        new: new.into(),
        last: Vec::new(),
        claims: claims.to_vec(),
        tidied: Vec::new(),
    };
    peeled.claims.sort_by_key(|claim| !claim.has_run);
    // One call's old text can be another's new text, so each that is found gives the rest another try.
    while peeled.old.as_deref() != Some(&peeled.new[..]) {
        let count = peeled.claims.len();
        let is_found = (0..count).any(|index| peeled.take_first(index, FoundBy::Content))
            || (0..count).any(|index| peeled.take_last(index))
            || (0..count).any(|index| peeled.take_first(index, FoundBy::Report));
        if !is_found {
            break;
        }
    }
    peeled
}

impl Peeled<'_> {
    fn outcome_of(&self, claim: &Claim) -> Option<Vec<u8>> {
        let has_git = self.claims.iter().any(|claim| matches!(claim.action, Action::Git { .. }));
        match claim.action {
            // A whole file's content also has the lines that git brought first, so it is judged by line.
            action if has_git && action.whole_content().is_some() => None,
            Action::Edit(steps) => apply(steps, self.old.as_deref()),
            Action::Content(content) => Some(content.to_vec()),
            Action::Rules(passes) => replay::outcome(self.old.as_deref()?, &self.new, passes),
            _ => None,
        }
    }

    /// Finds a call that was made on the old version.
    fn take_first(&mut self, index: usize, found_by: FoundBy) -> bool {
        let claim = self.claims[index];
        let (old, is_played) = (self.old.as_deref().unwrap_or_default(), matches!(claim.action, Action::Rules(_)));
        if is_played && found_by == FoundBy::Report {
            return false;
        }
        let Some(mut outcome) = self.outcome_of(&claim) else { return false };
        if self.old.as_deref() == Some(&outcome[..]) {
            return false;
        }
        let is_exact = outcome.lines().eq(self.new.lines());
        let is_reported = found_by == FoundBy::Report;
        let is_found = match claim.action {
            _ if is_exact => true,
            Action::Content(_) => is_reported && claim.has_run && is_nearer(&outcome, old, &self.new),
            Action::Edit(steps) if is_reported && !claim.is_found => {
                let is_whole = matches!(steps[..], [EditStep::Write(_)]);
                claim.has_run && if is_whole { is_nearer(&outcome, old, &self.new) } else { has_one_place(steps, old) }
            }
            _ => lies_between(old, &outcome, &self.new),
        };
        if !is_found {
            return false;
        }
        // A line that is gone may have been reworded by someone else, so only new text shows that the call ran.
        let hunks = Hunks::new(old, &outcome);
        let new_text: usize = hunks.added_texts().filter(|text| !words::is_trivial(text)).map(<[u8]>::len).sum();
        let is_shown = if is_played { new_text >= TELLING } else { is_exact || new_text > 0 };
        // Rules that have had their effect, such as the deletion of line 3, would fit a later hand edit too.
        if is_played && claim.is_found && !is_shown {
            return false;
        }
        let is_twin = |other: &Claim| {
            !claim.has_run && other.author != claim.author && self.outcome_of(other).as_ref() == Some(&outcome)
        };
        let twins: Vec<Claim> = self.claims.iter().copied().filter(is_twin).collect();
        let claimants = [claim]
            .iter()
            .chain(&twins)
            .map(|claim| claim.on(Proof::Described, is_shown && twins.is_empty()))
            .collect();
        let untouched = untouched(&claim, old);
        if is_exact {
            outcome = self.new.to_vec();
        } else if claim.has_run && matches!(claim.action, Action::Edit(_)) {
            let own_lines = tidying::lines_of_edit(old, &outcome);
            self.tidied.push((claim, Action::Tidied { own_lines, by: Tidier::AfterEdit }));
        }
        self.first.push(Step { content: Some(outcome.clone()), claimants, untouched });
        self.old = Some(outcome.into());
        self.claims.remove(index);
        true
    }

    /// Finds a call that was made after the other changes, and so may have built on them.
    fn take_last(&mut self, index: usize) -> bool {
        let claim = self.claims[index];
        let Action::Edit(steps) = claim.action else { return false };
        let old = self.old.as_deref().unwrap_or_default();
        let mut before = self.new.to_vec();
        let mut is_new_text = false;
        for step in steps.iter().rev() {
            let EditStep::Replace { old: from, new: to, all: false } = step else { return false };
            if to.is_empty() || before.find_iter(to).count() != 1 {
                return false;
            }
            is_new_text |= !old.contains_str(to);
            before = before.replace(to, from);
        }
        let is_its_word = claim.has_run && !claim.is_found && is_new_text;
        if before[..] == self.new[..] || !is_its_word && !lies_between(old, &before, &self.new) {
            return false;
        }
        let step = Step {
            content: Some(self.new.to_vec()),
            claimants: vec![claim.on(Proof::Described, is_new_text)],
            untouched: untouched(&claim, &before),
        };
        self.last.insert(0, step);
        self.new = before.into();
        self.claims.remove(index);
        true
    }
}

/// What an edit call makes of a file, where its old text is there to the letter, line endings aside.
pub fn apply(steps: &[EditStep], before: Option<&[u8]>) -> Option<Vec<u8>> {
    let mut content = before.unwrap_or_default().to_vec();
    for step in steps {
        content = match step {
            EditStep::Write(text) => text.as_bytes().to_vec(),
            EditStep::Replace { old, new, all } if !old.is_empty() => {
                let (old, new) = (with_endings_of(&content, old), with_endings_of(&content, new));
                content.find(&old)?;
                content.replacen(old, new, if *all { usize::MAX } else { 1 })
            }
            _ => return None,
        };
    }
    Some(content)
}

fn with_endings_of(content: &[u8], text: &str) -> Vec<u8> {
    let is_crlf = content.lines_with_terminator().next().is_some_and(|line| line.ends_with(b"\r\n"));
    if is_crlf && !text.contains('\r') { text.replace('\n', "\r\n").into() } else { text.into() }
}

/// Whether the call could be made at one place only.
fn has_one_place(steps: &[EditStep], before: &[u8]) -> bool {
    steps.iter().all(|step| match step {
        EditStep::Replace { old, all: false, .. } => before.find_iter(old).nth(1).is_none(),
        _ => true,
    })
}

/// Whether going by way of `middle` takes no more changed lines than going straight.
fn lies_between(old: &[u8], middle: &[u8], new: &[u8]) -> bool {
    let distance = |from, to| Hunks::new(from, to).changed().count();
    let (first, second) = (distance(old, middle), distance(middle, new));
    first + second > 0 && first + second <= distance(old, new)
}

/// Whether `new` has more in common with `candidate` than with `old`, by their words, which a formatter keeps.
fn is_nearer(candidate: &[u8], old: &[u8], new: &[u8]) -> bool {
    let distance = |from: &[u8]| {
        let mut unmatched = words::Bag::of(words::words(new));
        let shared = words::words(from).filter(|word| unmatched.take(word)).count();
        words::words(from).count() + words::words(new).count() - 2 * shared
    };
    distance(candidate) <= distance(old)
}

/// How many lines at each end of `before` the call's own old and new text leave alone.
fn untouched(claim: &Claim, before: &[u8]) -> Option<(usize, usize)> {
    let [EditStep::Replace { old, new, all: false }] = claim.action.steps() else { return None };
    let (old, new) = (old.as_bytes(), new.as_bytes());
    let found = before.find(old)?;
    let old_end = found + old.len();
    // Text that the call repeats only to find the place is context, and settles which brace is new.
    let (start, end) = if new.starts_with(old) || old.starts_with(new) {
        (found + old.len().min(new.len()), old_end)
    } else if new.ends_with(old) || old.ends_with(new) {
        (found, found + old.len().saturating_sub(new.len()))
    } else {
        (found, old_end)
    };
    let is_appended_line = start == end && before.get(start) == Some(&b'\n') && new.get(old.len()) == Some(&b'\n');
    let (start, end) = if is_appended_line { (start + 1, end + 1) } else { (start, end) };
    let ends_mid_line = end > 0 && before[end - 1] != b'\n';
    let joins_next_line = !new.ends_with(b"\n") && end == old_end && !is_appended_line;
    let splits_line = ends_mid_line || joins_next_line;
    Some((
        before[..start].find_iter("\n").count(),
        before[end..].lines().count().saturating_sub(usize::from(splits_line)),
    ))
}
