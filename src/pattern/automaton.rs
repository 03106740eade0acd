//! A glob as a nondeterministic automaton over the characters of a path.
//!
//! It is never made deterministic, so building one takes microseconds and no glob blows up.

use super::{
    Case, glob,
    glob::{Part, SLASH, Unit},
};

pub type StateId = u32;

#[derive(Clone, Debug)]
pub enum Test {
    Is(Unit),
    Class { ranges: Vec<(Unit, Unit)>, negated: bool },
    Any,
}

#[derive(Clone, Debug)]
pub enum State {
    Step(Test, StateId),
    Fork(Vec<StateId>),
    Accept,
}

#[derive(Clone, Debug)]
pub struct Automaton {
    states: Vec<State>,
    start: StateId,
    /// Characters that every match has in a row. Most paths are turned away on this alone.
    required: Vec<u8>,
    /// How the last name of every match starts, and how every match ends, backwards.
    name_start: Vec<Unit>,
    end: Vec<Unit>,
}

impl Test {
    /// Without regard to case, `unit` is lower case already.
    pub fn passes(&self, unit: Unit, case: Case) -> bool {
        match self {
            Test::Is(wanted) => unit == *wanted,
            Test::Any => true,
            Test::Class { ranges, negated } => {
                let has = |unit: Unit| ranges.iter().any(|&(low, high)| (low..=high).contains(&unit));
                let found = has(unit) || case == Case::Insensitive && has(glob::upper(unit));
                unit != SLASH && found != *negated
            }
        }
    }
}

impl Automaton {
    pub fn of_glob(parts: &[Part], case: Case) -> Self {
        let literal = |part: &Part| if let Part::Literal(unit) = part { Some(*unit) } else { None };
        let longest = parts.split(|part| literal(part).is_none()).skip(1).max_by_key(|run| run.len());
        let required = if case == Case::Sensitive { longest.unwrap_or_default() } else { &[] };
        let required = glob::encode(required.iter().filter_map(literal));
        let folded =
            |part: &Part| literal(part).map(|unit| if case == Case::Insensitive { glob::lower(unit) } else { unit });
        let end = parts.iter().rev().map_while(folded).collect();
        let mut automaton = Self {
            states: vec![State::Accept],
            start: 0,
            required,
            name_start: last_name(parts).iter().map_while(folded).collect(),
            end,
        };
        automaton.start = automaton.sequence(parts, 0, case);
        automaton
    }

    /// Tells most globs apart, such as `**/a*.rs` from `**/b*.rs` and from `**/a*.ts`, without a search.
    pub fn plainly_differs_from(&self, other: &Automaton) -> bool {
        let differ = |a: &[Unit], b: &[Unit]| a.iter().zip(b).any(|(a, b)| a != b);
        differ(&self.end, &other.end) || differ(&self.name_start, &other.name_start)
    }

    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn states(&self) -> &[State] {
        &self.states
    }

    pub fn start(&self) -> StateId {
        self.start
    }

    fn add(&mut self, state: State) -> StateId {
        self.states.push(state);
        self.states.len() as StateId - 1
    }

    /// Builds back to front, so that each state is made after the one it leads to.
    fn sequence(&mut self, parts: &[Part], mut next: StateId, case: Case) -> StateId {
        for part in parts.iter().rev() {
            next = match part {
                Part::Literal(unit) if case == Case::Insensitive => {
                    self.add(State::Step(Test::Is(glob::lower(*unit)), next))
                }
                Part::Literal(unit) => self.add(State::Step(Test::Is(*unit), next)),
                Part::Class { ranges, negated } => {
                    self.add(State::Step(Test::Class { ranges: ranges.clone(), negated: *negated }, next))
                }
                Part::Name => self.repeat(Test::Class { ranges: Vec::new(), negated: true }, next),
                Part::Rest => self.repeat(Test::Any, next),
                Part::Folders => {
                    let slash = self.add(State::Step(Test::Is(SLASH), next));
                    let folders = self.repeat(Test::Any, slash);
                    self.add(State::Fork(vec![next, folders]))
                }
                Part::Either(choices) => {
                    let starts = choices.iter().map(|choice| self.sequence(choice, next, case)).collect();
                    self.add(State::Fork(starts))
                }
            };
        }
        next
    }

    fn repeat(&mut self, test: Test, next: StateId) -> StateId {
        let fork = self.states.len() as StateId + 1;
        let step = self.add(State::Step(test, fork));
        self.add(State::Fork(vec![next, step]))
    }

    /// The states, other than forks, that `from` stand for. Sorted, so equal sets compare equal.
    pub fn spread(&self, mut from: Vec<StateId>) -> Vec<StateId> {
        let mut seen = vec![false; self.states.len()];
        let mut reached = Vec::new();
        while let Some(id) = from.pop() {
            if seen[id as usize] {
                continue;
            }
            seen[id as usize] = true;
            match &self.states[id as usize] {
                State::Fork(next) => from.extend(next),
                _ => reached.push(id),
            }
        }
        reached.sort_unstable();
        reached
    }

    pub fn advance(&self, states: &[StateId], unit: Unit, case: Case) -> Vec<StateId> {
        let step = |&id: &StateId| match &self.states[id as usize] {
            State::Step(test, next) if test.passes(unit, case) => Some(*next),
            _ => None,
        };
        self.spread(states.iter().filter_map(step).collect())
    }

    pub fn accepts(&self, path: &[u8], case: Case) -> bool {
        if !bstr::ByteSlice::contains_str(path, &self.required) {
            return false;
        }
        let mut states = self.spread(vec![self.start]);
        for unit in glob::units(path) {
            let unit = if case == Case::Insensitive { glob::lower(unit) } else { unit };
            states = self.advance(&states, unit, case);
            if states.is_empty() {
                return false;
            }
        }
        is_accepting(&states)
    }
}

/// The accepting state is the first that was made.
pub fn is_accepting(sorted_states: &[StateId]) -> bool {
    sorted_states.first() == Some(&0)
}

/// The parts that match a path's last name. None where that cannot be told.
fn last_name(parts: &[Part]) -> &[Part] {
    let name = parts.rsplit(|part| matches!(part, Part::Literal(SLASH) | Part::Folders)).next().unwrap_or_default();
    if name.iter().all(stays_in_a_name) { name } else { &[] }
}

fn stays_in_a_name(part: &Part) -> bool {
    match part {
        Part::Literal(SLASH) | Part::Folders | Part::Rest => false,
        Part::Either(choices) => choices.iter().flatten().all(stays_in_a_name),
        _ => true,
    }
}
