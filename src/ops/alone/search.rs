//! Finding the least work that makes a command fail. It runs nothing: it is given the answers so far, and says which
//! work to run next.
//!
//! The units are numbered in the order in which they were written. Later work often needs earlier work to build at
//! all, so the search is for the shortest start that fails. Its last unit is a culprit, and the search then goes on
//! before that one, until the culprits fail by themselves.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Passes,
    Fails,
    CannotTell,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Found(Vec<usize>),
    Passes,
    FailedBefore,
    /// The command could not tell, for any of these.
    Untested(Vec<usize>),
    /// It gave two answers for the same work.
    Flaky,
}

/// The outcome, or else the units to run next.
pub fn next(count: usize, answers: &[Answer]) -> Result<Outcome, Vec<usize>> {
    let mut answers = answers.iter();
    let mut ask = |start: usize, culprits: &[usize]| {
        answers.next().copied().ok_or_else(|| (0..start).chain(culprits.iter().copied()).collect::<Vec<_>>())
    };
    match ask(count, &[])? {
        Answer::Passes => return Ok(Outcome::Passes),
        Answer::Fails if count == 0 => return Ok(Outcome::FailedBefore),
        Answer::Fails => {}
        Answer::CannotTell => return Ok(Outcome::Untested((0..count).collect())),
    }
    let (mut culprits, mut failing, mut without_first) = (Vec::new(), count, None);
    // With the culprits so far, the first `failing` units fail.
    while failing > 0 {
        match ask(0, &culprits)? {
            Answer::Fails if culprits.is_empty() => return Ok(Outcome::FailedBefore),
            Answer::Fails => break,
            Answer::CannotTell if culprits.is_empty() => return Ok(Outcome::Untested((0..count).collect())),
            _ => {}
        }
        let (mut passing, mut untested) = (0, Vec::new());
        while let Some(middle) = (passing + 1..failing)
            .filter(|it| !untested.contains(it))
            .min_by_key(|it| (2 * it).abs_diff(passing + failing))
        {
            match ask(middle, &culprits)? {
                Answer::Passes => passing = middle,
                Answer::Fails => failing = middle,
                Answer::CannotTell => untested.push(middle),
            }
        }
        if passing + 1 < failing && culprits.is_empty() {
            return Ok(Outcome::Untested((passing..failing).collect()));
        }
        without_first.get_or_insert(passing);
        failing -= 1;
        culprits.insert(0, failing);
    }
    let holds = ask(0, &culprits)? == Answer::Fails && ask(without_first.unwrap_or(0), &[])? == Answer::Passes;
    Ok(if holds { Outcome::Found(culprits) } else { Outcome::Flaky })
}

#[cfg(test)]
mod tests {
    use super::{Answer, Outcome, next};

    fn search(count: usize, mut run: impl FnMut(&[usize]) -> Answer) -> (Outcome, usize) {
        let mut answers = Vec::new();
        loop {
            match next(count, &answers) {
                Ok(outcome) => return (outcome, answers.len()),
                Err(units) => answers.push(run(&units)),
            }
        }
    }

    fn fails_if(is_so: bool) -> Answer {
        if is_so { Answer::Fails } else { Answer::Passes }
    }

    #[test]
    fn one_culprit_among_32_takes_ten_runs_at_most() {
        for culprit in 0..32 {
            let (outcome, runs) = search(32, |units| fails_if(units.contains(&culprit)));
            assert!(outcome == Outcome::Found(vec![culprit]) && runs <= 10, "{culprit}: {outcome:?} in {runs}");
        }
    }

    #[test]
    fn all_that_fail_only_together_are_named_and_no_other() {
        for mask in 1..1u32 << 7 {
            let culprits = Vec::from_iter((0..7).filter(|unit| mask >> unit & 1 == 1));
            let (outcome, _) = search(7, |units| fails_if(culprits.iter().all(|it| units.contains(it))));
            assert_eq!(outcome, Outcome::Found(culprits));
        }
    }

    #[test]
    fn work_that_only_needs_earlier_work_is_not_blamed() {
        let run = |units: &[usize]| fails_if(units.contains(&5) || units.contains(&3) && !units.contains(&1));
        assert_eq!(search(8, run).0, Outcome::Found(vec![5]));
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
        assert_eq!(search(8, run(4)).0, Outcome::Found(vec![6]));
        assert_eq!(search(8, run(6)).0, Outcome::Untested(vec![5, 6]));
    }
}
