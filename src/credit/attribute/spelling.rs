//! What a formatter may spell in another way, and what it never touches.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::weave::words;

/// A pattern, and how formatters may write what it matches.
const SPELLINGS: [(&str, &str); 7] = [
    // Markdown's bullets, numbered items and emphasis. An indented `+ tax` is more likely an operator.
    (r"^[*+] |^(\s+)[*+] (\w+ \w)", "$1- $2"),
    (r"^(\s*)\d+\. ", "${1}1. "),
    (r"(^|[\s(|])\*(\w[^*]*)\*", "${1}_${2}_"),
    (r"__(\w[^_]*)__", "**$1**"),
    // Numbers, and Python's old prefix of a string.
    (r"(^|[^\w.])\.(\d)", "${1}0.$2"),
    (r"\b(\d+)(?:(\.\d*[1-9])0+|\.0+)\b", "$1$2"),
    (r#"\b[uU](['"])"#, "$1"),
];

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid")
}

/// The same for each way to spell the line.
pub fn plain(line: &[u8]) -> Vec<u8> {
    static COMPILED: LazyLock<[(Regex, &str); 7]> = LazyLock::new(|| SPELLINGS.map(|(from, to)| (compile(from), to)));
    static HEXADECIMAL: LazyLock<Regex> = LazyLock::new(|| compile(r"(?i)(#|\b\d+x?)[0-9a-f]+\b"));
    let mut line = HEXADECIMAL.replace_all(line, |found: &Captures| found[0].to_ascii_lowercase()).into_owned();
    for (from, to) in &*COMPILED {
        line = from.replace_all(&line, to.as_bytes()).into_owned();
    }
    line
}

/// Whether a string has got another value. Where strings have come or gone, a formatter has wrapped or unquoted text.
pub fn changes_a_string(old: &[&[u8]], new: &[&[u8]]) -> bool {
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().flat_map(|line| strings(line))));
    old.len() == new.len() && old != new
}

/// Without those that formatters do go into: docstrings, and templates that hold code.
fn strings(line: &[u8]) -> Vec<Vec<u8>> {
    let (mut found, mut rest) = (Vec::new(), line);
    while let Some(start) = rest.find_byteset("'\"")
        && let Some(length) = rest[start + 1..].find_byte(rest[start])
    {
        let text = &rest[start + 1..][..length];
        if !text.contains(&b'{') {
            found.push(Vec::from_iter(text.iter().copied().filter(|byte| !b"'\"\\".contains(byte))));
        }
        rest = &rest[start + length + 2..];
    }
    if line.contains_str("\"\"\"") || line.contains_str("'''") || line.contains_str("\\'") { Vec::new() } else { found }
}

/// For each line, how many blocks that open with a colon it is in. There the indentation is the meaning.
pub fn depths(lines: &[&[u8]]) -> Vec<usize> {
    let parents = words::parents(lines.iter().copied().enumerate());
    let opens = |text: &[u8]| text.split_str(" #").next().is_some_and(|code| code.trim_ascii_end().ends_with(b":"));
    let mut depths: Vec<usize> = Vec::with_capacity(lines.len());
    for index in 0..lines.len() {
        depths.push(parents.get(&index).map_or(0, |&parent| depths[parent] + usize::from(opens(lines[parent]))));
    }
    depths
}
