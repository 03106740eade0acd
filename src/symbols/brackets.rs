//! Brackets that are unmatched, or closed away from their opener's indentation. It knows no language.
//!
//! It misreads some strings and comments. That seldom matters, since it misreads them in every version of a file,
//! and only what is new counts.

use bstr::ByteSlice;

struct Opener {
    closer: u8,
    /// From 1.
    line: usize,
    /// Of the line on which its statement starts.
    depth: usize,
    /// It ends its line, and is a brace or has indented lines below it. Prose may end a line with `:(`.
    opens_block: bool,
}

/// The lines, from 1, that open a block which is not closed in its place, or close one that is not open.
pub fn misplaced(source: &[u8]) -> Vec<usize> {
    let mut open: Vec<Opener> = Vec::new();
    let mut found = Vec::new();
    let mut lines = (1..).zip(source.lines()).filter(|(_, line)| !line.trim_ascii().is_empty()).peekable();
    while let Some((number, line)) = lines.next() {
        let mut depth = indentation(line);
        let has_body = lines.peek().is_some_and(|(_, next)| indentation(next) > depth);
        let code = code_of(line.trim_ascii());
        for (at, &byte) in code.iter().enumerate() {
            if let Some(kind) = b"([{".find_byte(byte) {
                let opens_block = at + 1 == code.len() && (byte == b'{' || has_body);
                open.push(Opener { closer: b")]}"[kind], line: number, depth, opens_block });
            } else if b")]}".contains(&byte) && at == 0 {
                close_block(&mut open, byte, depth, number, &mut found);
            } else if let Some(opener) =
                open.pop_if(|opener| opener.closer == byte && !(opener.opens_block && byte == b'}'))
            {
                depth = depth.min(opener.depth);
            }
        }
    }
    found.extend(open.iter().filter(|opener| opener.opens_block).map(|opener| opener.line));
    found.sort_unstable();
    found.dedup();
    found
}

fn indentation(line: &[u8]) -> usize {
    line.len() - line.trim_ascii_start().len()
}

/// A line starts with `closer`. After a mismatch the indentation decides, so that one flaw does not cause others.
fn close_block(open: &mut Vec<Opener>, closer: u8, depth: usize, line: usize, found: &mut Vec<usize>) {
    const NEAR: usize = 50;
    let near = open.len().saturating_sub(NEAR);
    match open[near..].iter().rposition(|opener| opener.closer == closer && opener.depth == depth) {
        Some(own) => {
            let skipped = open.drain(near + own..).skip(1);
            found.extend(skipped.filter(|opener| opener.opens_block).map(|opener| opener.line));
        }
        None => match open.pop_if(|opener| opener.closer == closer && (opener.depth > depth || !opener.opens_block)) {
            Some(opener) => found.extend(opener.opens_block.then_some(opener.line)),
            None => found.push(line),
        },
    }
}

/// The line without its strings, its escaped characters and its comment.
fn code_of(line: &[u8]) -> Vec<u8> {
    let mut code = Vec::with_capacity(line.len());
    let mut rest = line;
    while let [byte, after @ ..] = rest {
        if rest.starts_with(b"//") || rest.starts_with(b"# ") {
            break;
        }
        // A quote that is never closed is an apostrophe or a lifetime.
        let end = match byte {
            b'"' | b'\'' | b'`' => end_of_string(after, *byte),
            b'\\' if !after.is_empty() => Some(0),
            _ => None,
        };
        code.push(*byte);
        rest = end.map_or(after, |end| &after[end + 1..]);
    }
    code.truncate(code.trim_ascii_end().len());
    code
}

fn end_of_string(text: &[u8], quote: u8) -> Option<usize> {
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        if byte == quote {
            // In `<'a>(x: &'a T)` the second quote starts a name, where the end of a string would not.
            let starts_name = quote == b'\'' && text.get(at + 1).is_some_and(u8::is_ascii_alphabetic);
            return (!starts_name).then_some(at);
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    None
}
