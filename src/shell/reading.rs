//! The files that a command shows to the agent.

use std::ops::RangeInclusive;

use super::{Read, options::Options, reader::Reader, words::Word};

const MOST_READS: usize = 32;

/// Where the output of the command being read goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    Agent,
    /// Through a pipe, or only on some condition.
    Partly,
    /// A file or a variable.
    Elsewhere,
}

impl Reader {
    pub fn note_reads(&mut self, name: &str, arguments: &[Word]) {
        let (files, lines) = match name {
            "cat" | "nl" => (Options::of(arguments, "").operands, Some(1..=usize::MAX)),
            "head" | "tail" => {
                let options = Options::of(arguments, "-n --lines -c --bytes");
                let count = options.values("-n --lines").next().and_then(|word| word.text.parse().ok());
                (options.operands, if name == "head" { count.map(|count| 1..=count) } else { None })
            }
            "sed" | "gsed" => {
                let options = Options::of(arguments, "-i? -I?");
                let [script, files @ ..] = &options.operands[..] else { return };
                if !options.has("-n --quiet") || options.has("-i -I --in-place") {
                    return;
                }
                (files.to_vec(), printed_range(&script.text))
            }
            _ => return,
        };
        if self.destination == Destination::Elsewhere {
            return;
        }
        let lines = if self.destination == Destination::Agent { lines } else { None };
        for place in files.iter().filter_map(|file| self.scope.place(file)) {
            if self.effects.reads.len() < MOST_READS {
                self.effects.reads.push(Read { place, lines: lines.clone() });
            }
        }
    }

    /// Reads a part whose output goes there, or further away.
    pub fn sending_to(&mut self, destination: Destination, read: impl FnOnce(&mut Self)) {
        let outer = self.destination;
        self.destination = outer.max(destination);
        read(self);
        self.destination = outer;
    }
}

/// The lines of a script such as `1,200p`.
fn printed_range(script: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = script.strip_suffix('p')?.split_once(',')?;
    Some(first.parse().ok()?..=if last == "$" { usize::MAX } else { last.parse().ok()? })
}
