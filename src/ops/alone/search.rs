//! Finding the least work that makes a command fail. It runs nothing: it is given the answers so far, and says which
//! work to run next.
//!
//! The units are numbered in the order in which they were written. Later work often needs earlier work to build at
//! all, so the search is for the shortest start that fails. Its last unit is a culprit, and the search then goes on
//! before that one, until the culprits fail by themselves.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Passes,
    Fails,
    CannotTell,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It `is_all` that is wrong if everything else passes without the last of them.
    Found {
        culprits: Vec<usize>,
        is_all: bool,
    },
    Passes,
    FailedBefore,
    /// The command could not tell, for any of these.
    Untested(Vec<usize>),
    /// It gave two answers for the same work.
    Flaky,
}

type Step<T> = Result<T, Vec<usize>>;

struct Search<'a> {
    answers: std::slice::Iter<'a, Answer>,
    /// Units that are known to pass together, and are in every run from then on.
    given: BTreeSet<usize>,
}

/// The outcome, or else the units to run next. `authors` has one for each unit.
pub fn next<A: PartialEq>(authors: &[A], answers: &[Answer]) -> Step<Outcome> {
    let (mut search, count) = (Search { answers: answers.iter(), given: BTreeSet::new() }, authors.len());
    match search.ask(0..count)? {
        Answer::Passes => return Ok(Outcome::Passes),
        Answer::Fails if count == 0 => return Ok(Outcome::FailedBefore),
        Answer::Fails => {}
        Answer::CannotTell => return Ok(Outcome::Untested((0..count).collect())),
    }
    match search.ask([])? {
        Answer::Passes => {}
        Answer::Fails => return Ok(Outcome::FailedBefore),
        Answer::CannotTell => return Ok(Outcome::Untested((0..count).collect())),
    }
    'again: loop {
        let open = Vec::from_iter((0..count).filter(|unit| !search.given.contains(unit)));
        let culprits = match search.least_failing(&open)? {
            Ok(culprits) if culprits.is_empty() || search.ask(culprits.clone())? != Answer::Fails => {
                return Ok(Outcome::Flaky);
            }
            Ok(culprits) => culprits,
            Err(untested) => return Ok(Outcome::Untested(untested)),
        };
        let last = culprits[culprits.len() - 1];
        if search.ask((0..count).filter(|unit| *unit != last))? == Answer::Passes {
            return Ok(Outcome::Found { culprits, is_all: true });
        }
        // It may have been half done, and mended by a later turn of its author's.
        let mut mended = Vec::from_iter(0..=last);
        for &later in open.iter().filter(|&&unit| unit > last && authors[unit] == authors[last]) {
            mended.push(later);
            if search.ask(mended.clone())? == Answer::Passes {
                search.given.extend(mended);
                continue 'again;
            }
        }
        return Ok(Outcome::Found { culprits, is_all: false });
    }
}

impl Search<'_> {
    fn ask(&mut self, units: impl IntoIterator<Item = usize>) -> Step<Answer> {
        self.answers.next().copied().ok_or_else(|| Vec::from_iter(&self.given | &units.into_iter().collect()))
    }

    /// All of `open` fail together, and none of them passes. The error has those that cannot be told apart.
    fn least_failing(&mut self, open: &[usize]) -> Step<Result<Vec<usize>, Vec<usize>>> {
        let (mut culprits, mut failing) = (Vec::new(), open.len());
        // With the culprits so far, the first `failing` units fail.
        while failing > 0 && (culprits.is_empty() || self.ask(culprits.clone())? != Answer::Fails) {
            let (mut passing, mut untested) = (0, Vec::new());
            while let Some(middle) = (passing + 1..failing)
                .filter(|it| !untested.contains(it))
                .min_by_key(|it| (2 * it).abs_diff(passing + failing))
            {
                match self.ask([&open[..middle], &culprits].concat())? {
                    Answer::Passes => passing = middle,
                    Answer::Fails => failing = middle,
                    Answer::CannotTell => untested.push(middle),
                }
            }
            if passing + 1 < failing && culprits.is_empty() {
                return Ok(Err(open[passing..failing].to_vec()));
            }
            failing -= 1;
            culprits.insert(0, open[failing]);
        }
        Ok(Ok(culprits))
    }
}

#[cfg(test)]
mod tests {
    use super::{Answer, Outcome, next};

    fn search(count: usize, mut run: impl FnMut(&[usize]) -> Answer) -> (Outcome, usize) {
        let mut answers = Vec::new();
        loop {
            match next(&Vec::from_iter((0..count).map(|unit| unit % 2)), &answers) {
                Ok(outcome) => return (outcome, answers.len()),
                Err(units) => answers.push(run(&units)),
            }
        }
    }

    fn found(culprits: Vec<usize>) -> Outcome {
        Outcome::Found { culprits, is_all: true }
    }

    #[test]
    fn work_that_its_author_has_since_mended_is_not_blamed() {
        for (broken, mended, culprit) in [(0, 2, 3), (0, 4, 1), (1, 7, 6), (2, 4, 6)] {
            let run = |units: &[usize]| {
                fails_if(units.contains(&culprit) || units.contains(&broken) && !units.contains(&mended))
            };
            assert_eq!(search(8, run).0, found(vec![culprit]));
        }
        let two_faults = search(8, |units| fails_if(units.contains(&2) || units.contains(&5)));
        assert_eq!(two_faults.0, Outcome::Found { culprits: vec![2], is_all: false });
    }

    fn fails_if(is_so: bool) -> Answer {
        if is_so { Answer::Fails } else { Answer::Passes }
    }

    #[test]
    fn one_culprit_among_32_takes_ten_runs_at_most() {
        for culprit in 0..32 {
            let (outcome, runs) = search(32, |units| fails_if(units.contains(&culprit)));
            assert!(outcome == found(vec![culprit]) && runs <= 10, "{culprit}: {outcome:?} in {runs}");
        }
    }

    #[test]
    fn all_that_fail_only_together_are_named_and_no_other() {
        for mask in 1..1u32 << 7 {
            let culprits = Vec::from_iter((0..7).filter(|unit| mask >> unit & 1 == 1));
            let (outcome, _) = search(7, |units| fails_if(culprits.iter().all(|it| units.contains(it))));
            assert_eq!(outcome, found(culprits));
        }
    }

    #[test]
    fn work_that_only_needs_earlier_work_is_not_blamed() {
        let run = |units: &[usize]| fails_if(units.contains(&5) || units.contains(&3) && !units.contains(&1));
        assert_eq!(search(8, run).0, found(vec![5]));
    }

    #[test]
    fn nobody_is_blamed_without_cause() {
        assert_eq!(search(4, |_| Answer::Passes), (Outcome::Passes, 1));
        assert_eq!(search(4, |_| Answer::Fails), (Outcome::FailedBefore, 2));
        assert_eq!(search(0, |_| Answer::Fails), (Outcome::FailedBefore, 1));
        let mut is_first = true;
        assert_eq!(search(4, |_| fails_if(std::mem::take(&mut is_first))).0, Outcome::Flaky);
    }

    #[test]
    fn what_cannot_be_told_is_stepped_over() {
        let run = |broken: usize| {
            move |units: &[usize]| if units.len() == broken { Answer::CannotTell } else { fails_if(units.contains(&6)) }
        };
        assert_eq!(search(8, run(4)).0, found(vec![6]));
        assert_eq!(search(8, run(6)).0, Outcome::Untested(vec![5, 6]));
    }
}
