//! The line without which another means something else, where indentation does not show that.
//!
//! A decorator needs its function, an `else` its `if`, and a key its `[table]`. Without that line it would still
//! parse, as part of whatever happens to stand there.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::words;

/// How many regions that were never closed, such as a `<br>`, are searched past for the one that a line closes.
const MOST_UNCLOSED: usize = 50;

/// The latest line of some depth that later ones of that depth may continue: an `if`, or the key of a list.
struct Head {
    row: usize,
    depth: usize,
    is_key: bool,
}

/// For each line that has one, its anchor. The lines come with their numbers.
pub fn anchors<'a>(lines: impl Iterator<Item = (usize, &'a [u8])>) -> HashMap<usize, usize> {
    let lines = Vec::from_iter(lines);
    let mut anchors = in_regions(&lines);
    let mut above: Vec<Head> = Vec::new();
    let mut attributes = Vec::new();
    let mut table = None;
    for (row, line) in lines {
        let (text, depth) = (line.trim_ascii(), words::depth(line));
        if text.is_empty() {
            attributes.clear();
            continue;
        }
        if is_attribute(text) {
            attributes.push(row);
        } else {
            anchors.extend(attributes.drain(..).map(|attribute| (attribute, row)));
        }
        if depth == 0 && text.starts_with(b"[") && text.ends_with(b"]") {
            table = Some(row);
        } else if depth == 0 && text.contains(&b'=') {
            anchors.extend(table.map(|table| (row, table)));
        }

        while above.pop_if(|head| head.depth > depth).is_some() {}
        match above.last().filter(|head| head.depth == depth) {
            Some(head) if is_branch(text) || head.is_key && text.starts_with(b"- ") => {
                anchors.insert(row, head.row);
            }
            _ => {
                above.pop_if(|head| head.depth == depth);
                above.push(Head { row, depth, is_key: text.ends_with(b":") && !text.starts_with(b"- ") });
            }
        }
    }
    anchors
}

/// `@cache` and `#[test]`, but not make's `@echo done` or CSS's `@import "a";`.
fn is_attribute(text: &[u8]) -> bool {
    let name = text.split_str("(").next().unwrap_or(text);
    text.starts_with(b"#[") && text.ends_with(b"]")
        || text.starts_with(b"@") && text != b"@end" && !name.contains(&b' ') && !text.ends_with(b";")
}

fn is_branch(text: &[u8]) -> bool {
    let is_code = text == b"else" || [&b":"[..], b"{", b"then"].iter().any(|end| text.ends_with(end));
    is_code && matches!(words::tokens(text).next(), Some(b"else" | b"elif" | b"except" | b"catch" | b"finally"))
}

/// The lines inside a code fence, an `#if` or a tag, each with the line that opens that. Only a closed region counts.
fn in_regions(lines: &[(usize, &[u8])]) -> HashMap<usize, usize> {
    let mut anchors = HashMap::new();
    let mut waiting: Vec<usize> = Vec::new();
    // Each region's name, and where its first line is among those that wait for an anchor.
    let mut open: Vec<(&[u8], usize)> = Vec::new();
    for &(row, line) in lines {
        let text = line.trim_ascii();
        let tag = || words::words(text).next();
        let (opens, closes): (Option<&[u8]>, Option<&[u8]>) = match text {
            [b'`', b'`', b'`', ..] => (Some(b"```"), Some(b"```")),
            [b'#', b'i', b'f', ..] => (Some(b"#"), None),
            _ if text.starts_with(b"#endif") => (None, Some(b"#")),
            [b'<', b'/', ..] => (None, tag()),
            [b'<', .., b'>'] if !text.contains_str("</") && !text.ends_with(b"/>") => (tag(), None),
            _ => (None, None),
        };
        let near = open.len().saturating_sub(MOST_UNCLOSED);
        if let Some(own) = closes.and_then(|closes| open[near..].iter().rposition(|(name, _)| *name == closes)) {
            let start = open[near + own].1;
            open.truncate(near + own);
            let opener = waiting[start];
            anchors.extend(waiting.drain(start + 1..).map(|inside| (inside, opener)));
        } else if !text.is_empty() {
            open.extend(opens.map(|name| (name, waiting.len())));
            waiting.push(row);
        }
    }
    anchors
}
