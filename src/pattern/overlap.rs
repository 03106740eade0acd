//! Finds a valid path that two automata both accept, by searching their product.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{
    Case,
    automaton::{Automaton, State, StateId, Test, is_accepting},
    glob,
    glob::{SLASH, Unit},
};

/// Exceptions have to be followed as sets of states, and crafted ones make very many sets.
/// Past this many the search drops the exceptions, which errs towards a conflict.
const MOST_EXCEPTION_SETS: usize = 2048;
/// Or past this many steps, which long patterns reach first.
const MOST_STEPS_WITH_EXCEPTIONS: usize = 50_000;

/// How the current part of the path stands: git has no empty, `.` or `..` part.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Segment {
    Empty,
    Dot,
    DotDot,
    Valid,
}

impl Segment {
    fn then(self, unit: Unit) -> Option<Segment> {
        match (self, char::from_u32(unit)) {
            (Segment::Valid, Some('/')) => Some(Segment::Empty),
            (_, Some('/')) => None,
            (Segment::Empty, Some('.')) => Some(Segment::Dot),
            (Segment::Dot, Some('.')) => Some(Segment::DotDot),
            _ => Some(Segment::Valid),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    a: StateId,
    b: StateId,
    segment: Segment,
    exceptions: usize,
}

/// The exceptions' states, numbered as they are met.
struct Exceptions<'a> {
    automata: &'a [Automaton],
    sets: Vec<Vec<Vec<StateId>>>,
    numbers: HashMap<Vec<Vec<StateId>>, usize>,
}

impl<'a> Exceptions<'a> {
    fn new(automata: &'a [Automaton]) -> Self {
        let start: Vec<_> = automata.iter().map(|automaton| automaton.spread(vec![automaton.start()])).collect();
        Self { automata, sets: vec![start.clone()], numbers: HashMap::from([(start, 0)]) }
    }

    fn advance(&mut self, set: usize, unit: Unit, case: Case) -> usize {
        if self.automata.is_empty() {
            return 0;
        }
        let next =
            self.automata.iter().zip(&self.sets[set]).map(|(automaton, states)| automaton.advance(states, unit, case));
        *self.numbers.entry(next.collect()).or_insert_with_key(|next| {
            self.sets.push(next.clone());
            self.sets.len() - 1
        })
    }
}

/// A short path that `a` and `b` accept and none of `except` does.
pub fn common_path(a: &Automaton, b: &Automaton, except: &[Automaton], case: Case) -> Option<Vec<u8>> {
    let alphabet = alphabet([a, b].into_iter().chain(except), case);
    let mut exceptions = Exceptions::new(except);
    let start = Node { a: a.start(), b: b.start(), segment: Segment::Empty, exceptions: 0 };
    let mut seen = HashSet::new();
    // Each character read so far, with the index of the one before it.
    let mut trail: Vec<(Unit, Option<usize>)> = Vec::new();
    let mut queue = VecDeque::from([(start, None)]);
    while let Some((node, last)) = queue.pop_front() {
        if exceptions.sets.len() > MOST_EXCEPTION_SETS || !except.is_empty() && seen.len() > MOST_STEPS_WITH_EXCEPTIONS
        {
            return common_path(a, b, &[], case);
        }
        if !seen.insert(node) {
            continue;
        }
        match (&a.states()[node.a as usize], &b.states()[node.b as usize]) {
            (State::Fork(next), _) => {
                for &a in next.iter().rev() {
                    queue.push_front((Node { a, ..node }, last));
                }
            }
            (_, State::Fork(next)) => {
                for &b in next.iter().rev() {
                    queue.push_front((Node { b, ..node }, last));
                }
            }
            (State::Accept, State::Accept)
                if node.segment == Segment::Valid
                    && !exceptions.sets[node.exceptions].iter().any(|set| is_accepting(set)) =>
            {
                let steps: Vec<usize> = std::iter::successors(last, |&step: &usize| trail[step].1).collect();
                return Some(glob::encode(steps.iter().rev().map(|&step| trail[step].0)));
            }
            (State::Step(test_a, next_a), State::Step(test_b, next_b)) => {
                let units = match (test_a, test_b) {
                    (Test::Is(unit), _) | (_, Test::Is(unit)) => std::slice::from_ref(unit),
                    _ => &alphabet[..],
                };
                let mut reached = Vec::new();
                for &unit in units.iter().filter(|&&unit| test_a.passes(unit, case) && test_b.passes(unit, case)) {
                    let Some(segment) = node.segment.then(unit) else { continue };
                    let next = Node {
                        a: *next_a,
                        b: *next_b,
                        segment,
                        exceptions: exceptions.advance(node.exceptions, unit, case),
                    };
                    if !reached.contains(&next) && !seen.contains(&next) {
                        reached.push(next);
                        trail.push((unit, last));
                        queue.push_back((next, Some(trail.len() - 1)));
                    }
                }
            }
            _ => {}
        }
    }
    None
}

/// One character of every group that the automata cannot tell apart, readable ones first.
fn alphabet<'a>(automata: impl Iterator<Item = &'a Automaton>, case: Case) -> Vec<Unit> {
    let mut edges = vec![Unit::from('.'), SLASH];
    for state in automata.flat_map(Automaton::states) {
        match state {
            State::Step(Test::Is(unit), _) => edges.push(*unit),
            State::Step(Test::Class { ranges, .. }, _) => {
                edges.extend(ranges.iter().flat_map(|&(low, high)| [low, high]))
            }
            _ => {}
        }
    }
    if case == Case::Insensitive {
        edges.extend("AZaz".chars().map(Unit::from));
        edges = edges.into_iter().flat_map(|unit| [unit, glob::lower(unit)]).collect();
    }
    let near = edges.into_iter().flat_map(|unit| [unit.saturating_sub(1), unit, unit + 1]).chain([Unit::from('x')]);
    let mut units: Vec<Unit> = near
        .filter(|&unit| glob::is_in_paths(unit) && (case == Case::Sensitive || glob::lower(unit) == unit))
        .collect();
    units.sort_unstable_by_key(|&unit| {
        (unit != Unit::from('x'), !char::from_u32(unit).is_some_and(char::is_alphanumeric), unit)
    });
    units.dedup();
    units
}
