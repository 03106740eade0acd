//! What can be told about a line without knowing its language.

use std::collections::HashMap;

pub(super) const BOM: &[u8] = b"\xef\xbb\xbf";

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

pub fn is_word(token: &[u8]) -> bool {
    token.first().copied().is_some_and(is_word_byte)
}

/// Words, and each other character that is not white space.
pub fn tokens(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let line = line.strip_prefix(BOM).unwrap_or(line);
    line.chunk_by(|a, b| is_word_byte(*a) && is_word_byte(*b)).filter(|token| !token[0].is_ascii_whitespace())
}

pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(line).filter(|token| is_word(token))
}

/// The number of letters and digits in a line.
pub fn weight(line: &[u8]) -> usize {
    line.iter().filter(|byte| is_word_byte(**byte)).count()
}

pub fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

/// A line that could stand anywhere: a blank, a closing brace.
pub fn is_trivial(line: &[u8]) -> bool {
    !line.iter().copied().any(is_word_byte) || line.trim_ascii() == b"end"
}

/// A trivial line, or one that any function may have, such as `return err`. It says nothing of who wrote it.
pub fn is_stock(line: &[u8]) -> bool {
    #[rustfmt::skip]
    const STOCK: [&[u8]; 32] = [
        b"if", b"else", b"try", b"catch", b"except", b"finally", b"default", b"do", b"done", b"end", b"fi", b"esac",
        b"return", b"break", b"continue", b"pass", b"raise", b"throw",
        b"err", b"error", b"e", b"nil", b"null", b"None", b"true", b"false", b"True", b"False", b"Ok", b"self", b"this", b"0",
    ];
    words(line).all(|word| STOCK.contains(&word))
}

/// Whether the line ends the block above it, as `}` and `} else {` do.
pub fn closes_block(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    line.first().is_some_and(|byte| bracket(*byte) < 0)
        || line.starts_with(b"</")
        || matches!(line, b"end" | b"fi" | b"done")
}

/// One of the lines that git puts around the sides of a conflict.
pub fn is_conflict_marker(line: &[u8]) -> bool {
    line == b"=======" || [b"<<<<<<< ", b"||||||| ", b">>>>>>> "].iter().any(|start| line.starts_with(*start))
}

pub fn indent(line: &[u8]) -> &[u8] {
    &line[..line.len() - line.trim_ascii_start().len()]
}

pub fn depth(line: &[u8]) -> usize {
    indent(line).iter().map(|&byte| if byte == b'\t' { 4 } else { 1 }).sum()
}

/// One for an opening bracket, minus one for a closing one.
pub fn bracket(byte: u8) -> i64 {
    i64::from(b"([{".contains(&byte)) - i64::from(b")]}".contains(&byte))
}

pub fn balance(line: &[u8]) -> i64 {
    line.iter().copied().map(bracket).sum()
}

/// Whether one line reads as a changed copy of the other.
pub fn are_alike(a: &[u8], b: &[u8]) -> bool {
    let mut in_a = Bag::of(tokens(a));
    let shared = tokens(b).filter(|token| in_a.take(token)).count();
    4 * shared >= tokens(a).count() + tokens(b).count()
}

/// For each line, the line that opens its block by indentation.
pub fn parents<'a>(lines: impl Iterator<Item = (usize, &'a [u8])>) -> HashMap<usize, usize> {
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut parents = HashMap::new();
    for (index, text) in lines.filter(|(_, text)| !is_blank(text)) {
        let depth = depth(text);
        let outer = open.iter().rposition(|(_, outer)| *outer < depth);
        if let Some(outer) = outer {
            parents.insert(index, open[outer].0);
        }
        // A comment at the margin opens nothing, and closes nothing either.
        if !matches!(text.trim_ascii_start(), [b'#', ..] | [b'/', b'/', ..]) {
            open.truncate(outer.map_or(0, |outer| outer + 1));
            open.push((index, depth));
        }
    }
    parents
}

/// For each line, the function or other item that it is in. Inside a class that is the method.
pub fn outermost_openers(lines: &[&[u8]]) -> Vec<Option<usize>> {
    let parents = parents(lines.iter().copied().enumerate());
    let mut openers: Vec<Option<usize>> = Vec::with_capacity(lines.len());
    for index in 0..lines.len() {
        let parent = parents.get(&index).copied();
        // Only a line with brackets can be a function's head, and the outermost such line is.
        let outer = parent.and_then(|parent| openers[parent]).filter(|&outer| lines[outer].contains(&b'('));
        openers.push(outer.or(parent));
    }
    openers
}

/// A multiset of byte strings.
#[derive(Default)]
pub struct Bag<'a>(HashMap<&'a [u8], usize>);

impl<'a> Bag<'a> {
    pub fn of(items: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut bag = Self::default();
        for item in items {
            *bag.0.entry(item).or_default() += 1;
        }
        bag
    }

    pub fn count(&self, item: &[u8]) -> usize {
        self.0.get(item).copied().unwrap_or(0)
    }

    /// Takes one out, if there is one.
    pub fn take(&mut self, item: &[u8]) -> bool {
        match self.0.get_mut(item) {
            Some(count) if *count > 0 => {
                *count -= 1;
                true
            }
            _ => false,
        }
    }
}

/// Words and operators: the tokens that no formatter adds or drops.
pub fn substance(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    tokens(line).filter(|token| !b",;()[]{}'\"`\\".contains(&token[0]))
}

/// Whether two runs of lines differ only in what formatters change.
pub fn say_the_same(old: &[&[u8]], new: &[&[u8]]) -> bool {
    old.iter().flat_map(|line| substance(line)).eq(new.iter().flat_map(|line| substance(line)))
}
