//! The lines that a script's own text shows it to have written.
//!
//! A script has a file's lines inside string literals, with escapes and at another indentation. So
//! both sides are compared with `\n` as a newline, and without other escapes and without spaces.

use std::{
    cell::Cell,
    collections::{HashMap, HashSet},
    ops::Range,
    rc::Rc,
};

use bstr::ByteSlice;
use regex::Regex;

use super::hunks::{Hunks, Line, Mark, lines_of};
use crate::{
    base::RepoPath,
    ledger::Proof,
    shell::{self, Pass},
    weave::{diff::Span, words},
};

/// How much new text it takes to tell a script's lines from ones that are merely alike.
pub const TELLING: usize = 12;
const QUOTES: &[u8] = b"'\"`";
/// These bound the search in a very long script. Past them a line is only left uncertain.
const MOST_PLACES: usize = 64;

const MOST_BYTES_COMPARED: usize = 64 << 20;
/// Signs that a script writes a file, as they read without spaces.
const WRITES: [&str; 15] = [
    ".writelines(",
    ",\"w",
    ",'w",
    ",\"a\"",
    ",'a'",
    ".write(",
    "write_text",
    "write_bytes",
    "writeFile",
    "appendFile",
    "writeTextFile",
    "file_put_contents",
    "inplace",
    "sed-i",
    ">>",
];

pub struct ScriptText {
    text: Vec<u8>,
    /// For each stretch between two quotes or line breaks, where the text has it.
    places: HashMap<Vec<u8>, Vec<usize>>,
    /// Only the part that is code, as its interpreter gets it.
    pub(super) code: Rc<str>,
    pub(super) passes: Rc<[Pass]>,
    /// For finding lines in another layout, in all files together.
    bytes_left: Cell<usize>,
}

fn is_boundary(byte: &u8) -> bool {
    *byte == b'\n' || QUOTES.contains(byte)
}

fn squeezed(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    let mut is_escaped = false;
    for &byte in text {
        match byte {
            b'n' if is_escaped => out.push(b'\n'),
            b't' | b'r' if is_escaped => {}
            b'\\' | b' ' | b'\t' | b'\r' => {}
            _ => out.push(byte),
        }
        is_escaped = byte == b'\\';
    }
    out
}

/// Each stretch between two boundaries, with where it starts.
fn stretches(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    text.split(is_boundary).scan(0, |next, stretch| {
        let start = *next;
        *next += stretch.len() + 1;
        Some((start, stretch))
    })
}

impl ScriptText {
    /// `source` is the command with its scripts. Nothing if it holds no write.
    pub fn read(source: &str, code: &str) -> Option<ScriptText> {
        let mut text = squeezed(source.as_bytes());
        let is_patch = source.contains("\n+++ ");
        if !is_patch && !WRITES.iter().any(|sign| text.contains_str(sign)) {
            return None;
        }
        if is_patch {
            let changed = source.lines().filter_map(|line| line.strip_prefix(['+', '-']));
            text.extend(changed.flat_map(|line| [vec![b'\n'], squeezed(line.as_bytes())].concat()));
        }
        // A line in a template often starts with a name that stands for its indentation.
        if code.contains('}')
            && let Ok(indent) = Regex::new(r#"(["'`\n]|\\n)\$?\{\w+\}"#)
            && indent.is_match(code)
        {
            text.push(b'\n');
            text.extend(squeezed(indent.replace_all(code, "$1").replace("{{", "{").replace("}}", "}").as_bytes()));
        }
        let mut places: HashMap<Vec<u8>, Vec<usize>> = HashMap::new();
        for (start, stretch) in stretches(&text) {
            let known = places.entry(stretch.to_vec()).or_default();
            if known.len() < MOST_PLACES {
                known.push(start);
            }
        }
        Some(ScriptText {
            places,
            code: code.into(),
            passes: shell::rules_in(code).into(),
            text,
            bytes_left: Cell::new(MOST_BYTES_COMPARED),
        })
    }

    pub(super) fn names(&self, path: &RepoPath) -> bool {
        let squeezed = squeezed(path.as_bytes());
        let mut parts = squeezed.rsplit_str("/");
        let (name, folder) = (parts.next().unwrap_or_default(), parts.next());
        let is_in_a_name =
            |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
        self.text.find_iter(name).any(|at| match self.text[..at].strip_suffix(b"/") {
            // The folder is spelled out, and not computed.
            Some(before) if is_in_a_name(before.last()) => folder.is_none_or(|folder| before.ends_with(folder)),
            Some(_) => true,
            // Spaces are gone, so a name that a shell command has may follow any letter.
            None => !is_in_a_name(self.text.get(at + name.len())),
        })
    }

    pub fn quotes(&self, line: &[u8]) -> bool {
        self.has_line(&squeezed(line))
    }

    /// Whether a squeezed line is a whole line of the text. A literal's quotes start and end a line too.
    fn has_line(&self, line: &[u8]) -> bool {
        line.split_str("\n").filter(|part| !part.is_empty()).all(|part| {
            let Some((offset, longest)) = stretches(part).max_by_key(|(_, stretch)| stretch.len()) else {
                return false;
            };
            let mut starts =
                self.places.get(longest).into_iter().flatten().filter_map(|place| place.checked_sub(offset));
            starts.any(|start| {
                self.text[start..].starts_with(part)
                    && self.text[..start].last().is_none_or(is_boundary)
                    && self.text.get(start + part.len()).is_none_or(is_boundary)
            })
        })
    }

    fn spend(&self, bytes: usize) -> bool {
        self.bytes_left.set(self.bytes_left.get().saturating_sub(bytes));
        self.bytes_left.get() > 0
    }

    pub fn marks(&self, hunks: &Hunks) -> Vec<Mark> {
        let had: HashSet<Vec<u8>> = hunks.old.iter().map(|text| squeezed(text)).collect();

        let runs: Vec<Vec<Run>> = hunks.spans.iter().map(|span| self.runs(hunks, span, &had)).collect();
        let has_written = runs.iter().flatten().map(|run| run.fresh).sum::<usize>() >= TELLING;
        let is_in_text = |text: &[u8]| !words::is_trivial(text) && self.quotes(text);

        let mut marks = Vec::new();
        for (span, runs) in hunks.spans.iter().zip(runs) {
            let removed = &hunks.old[span.old.clone()];
            if span.new.is_empty() {
                let telling: Vec<&&[u8]> = removed.iter().filter(|text| !words::is_trivial(text)).collect();
                let size: usize = telling.iter().map(|text| squeezed(text).len()).sum();
                if telling.iter().all(|text| is_in_text(text)) && (has_written || size >= TELLING) {
                    marks.push(Mark {
                        lines: span.old.clone().map(Line::Removed).collect(),
                        proof: Proof::Script,
                        is_shown: has_written,
                    });
                }
                continue;
            }
            // Once the script is known to have written the file, a short hunk that it has whole is its own too.
            let mut beside = span
                .new
                .start
                .checked_sub(1)
                .into_iter()
                .chain([span.new.end])
                .filter_map(|index| hunks.new.get(index))
                .chain(removed);
            let is_telling = |run: &Run| run.fresh >= TELLING || has_written && run.fresh > 0;
            // So is one of lines that the file has elsewhere, if the script also has the place.
            let size: usize = hunks.new[span.new.clone()].iter().map(|text| words::weight(text)).sum();
            let is_whole = match &runs[..] {
                [run] if run.lines == span.new => {
                    is_telling(run) || (has_written || size >= TELLING) && beside.any(|text| is_in_text(text))
                }
                _ => false,
            };
            let taken: Vec<&Run> = runs.iter().filter(|run| is_whole || run.fresh >= TELLING).collect();
            if taken.is_empty() {
                continue;
            }
            let is_replaced = |index: &usize| is_whole || is_in_text(hunks.old[*index]);
            let mut lines: Vec<Line> = span.old.clone().filter(is_replaced).map(Line::Removed).collect();
            lines.extend(taken.iter().flat_map(|run| run.lines.clone()).map(Line::Added));
            marks.push(Mark { lines, proof: Proof::Script, is_shown: has_written });
        }
        marks
    }

    /// The hunks that the text has whole, but for line breaks, brackets, commas and quotes.
    pub fn marks_in_any_layout(&self, hunks: &Hunks) -> Vec<Mark> {
        let bare = |text: &[u8]| -> Vec<u8> { words::substance(text).flatten().copied().collect() };
        let text = bare(&self.text);
        let mut marks = Vec::new();
        for span in &hunks.spans {
            let [old, new] = [&hunks.old[span.old.clone()], &hunks.new[span.new.clone()]]
                .map(|lines| bare(&squeezed(&lines.join(&b'\n'))));
            if new.len() >= 2 * TELLING && new != old && self.spend(text.len()) && text.contains_str(&new) {
                marks.push(Mark { lines: lines_of(span).collect(), proof: Proof::Script, is_shown: true });
            }
        }
        marks
    }

    /// The stretches of a hunk's added lines that the text explains.
    fn runs(&self, hunks: &Hunks, span: &Span, had: &HashSet<Vec<u8>>) -> Vec<Run> {
        let removed: HashSet<Vec<u8>> = hunks.old[span.old.clone()].iter().map(|text| squeezed(text)).collect();
        let mut runs: Vec<Run> = Vec::new();
        for index in span.new.clone() {
            let line = squeezed(hunks.new[index]);
            if !removed.contains(&line) && !self.has_line(&line) {
                continue;
            }
            let mut run = runs.pop_if(|run| run.lines.end == index).unwrap_or(Run { lines: index..index, fresh: 0 });
            run.lines.end += 1;
            if !words::is_trivial(&line) && !had.contains(&line) {
                run.fresh += line.len();
            }
            runs.push(run);
        }
        runs
    }
}

struct Run {
    lines: Range<usize>,
    /// How many characters it has in lines that were not in the file before.
    fresh: usize,
}
