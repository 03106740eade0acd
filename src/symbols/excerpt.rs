//! The parts of two versions of a file that are worth parsing.

use std::collections::HashMap;

use bstr::ByteSlice;

/// An item starts at the margin, after a blank line. A wrong guess gives an excerpt that does not parse.
fn items(source: &[u8]) -> Vec<&[u8]> {
    let mut items = Vec::new();
    let (mut start, mut at) = (0, 0);
    let mut follows_blank = false;
    for line in source.lines_with_terminator() {
        if follows_blank && !b" \t\r\n)]}".contains(&line[0]) {
            items.push(&source[start..at]);
            start = at;
        }
        at += line.len();
        follows_blank = line.trim_ascii().is_empty();
    }
    items.push(&source[start..]);
    items
}

/// `source` with blank lines in place of the items that `other` has too, so that lines keep their numbers.
pub fn differing_items(source: &[u8], other: &[u8]) -> Vec<u8> {
    let mut shared: HashMap<&[u8], usize> = HashMap::new();
    for item in items(other) {
        *shared.entry(item).or_default() += 1;
    }
    let mut excerpt = Vec::new();
    for item in items(source) {
        match shared.get_mut(item).filter(|left| **left > 0) {
            Some(left) => {
                *left -= 1;
                excerpt.extend(item.iter().filter(|byte| **byte == b'\n'));
            }
            None => excerpt.extend(item),
        }
    }
    excerpt
}
