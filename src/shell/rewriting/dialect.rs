//! Other programs' regular expressions and replacements, in the syntax of the `regex` crate.

use super::{Search, leading, next_char, skip, until};

/// The group that stands for a look-ahead. What it matches is no part of the match.
pub const AHEAD: &str = "ahead";

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// `sed` and `ed`.
    Basic,
    /// `sed -E`.
    Extended,
    Python,
    /// Perl and JavaScript.
    Perl,
}

/// Also says whether it matches no more than the original. Nothing for a pattern that refers back to a group.
/// `flags` are letters among `imsx`.
pub fn search(pattern: &str, dialect: Dialect, flags: &str) -> Option<(Search, bool)> {
    let is_sed = matches!(dialect, Dialect::Basic | Dialect::Extended);
    let mut out = if flags.is_empty() { String::new() } else { format!("(?{flags})") };
    let (mut rest, mut is_exact, mut is_at_start) = (pattern, true, true);
    while let Some(first) = next_char(&mut rest) {
        let is_escaped = first == '\\';
        let c = if is_escaped { next_char(&mut rest)? } else { first };
        // In a basic expression these have their meaning only with a backslash.
        let is_plain = is_escaped != (dialect == Dialect::Basic && "(){}|+?".contains(c));
        let is_at_end = rest.is_empty() || rest.starts_with("\\)") || rest.starts_with("\\|");
        match c {
            '1'..='9' if is_escaped => return None,
            'Q' if is_escaped => {
                let (quoted, left) = rest.split_once("\\E").unwrap_or((rest, ""));
                out += &regex::escape(&quoted.replace("\\n", "\n"));
                rest = left;
            }
            'Z' if is_escaped => out += "\\z",
            'h' if is_escaped => out += "[ \\t]",
            '<' | '>' if is_escaped && is_sed => out += "\\b",
            _ if is_escaped && c.is_ascii_alphanumeric() => out.extend(['\\', c]),
            _ if is_plain => out += &regex::escape(&c.to_string()),
            '[' => out += &class(&mut rest, is_sed)?,
            '{' if !is_count(rest) => out += "\\{",
            '^' | '*' if dialect == Dialect::Basic && is_at_start == (c == '*') => out.extend(['\\', c]),
            '$' if dialect == Dialect::Basic && !is_at_end => out += "\\$",
            '(' if skip(&mut rest, "?=") => out += &format!("(?P<{AHEAD}>"),
            '(' if ["?!", "?<=", "?<!"].iter().any(|start| rest.starts_with(start)) => {
                is_exact = false;
                skip_group(&mut rest)?;
            }
            _ => out.push(c),
        }
        is_at_start = !is_plain && "(|".contains(c);
    }
    Some((Search::regex(out), is_exact))
}

/// Whether what follows a `{` is a number of repetitions. The other programs take any other brace as it is.
fn is_count(mut rest: &str) -> bool {
    leading(&mut rest, |c| c.is_ascii_digit() || c == ',').starts_with(|c: char| c.is_ascii_digit())
        && rest.trim_start_matches('\\').starts_with('}')
}

fn skip_group(rest: &mut &str) -> Option<()> {
    let mut depth = 1;
    while depth > 0 {
        match next_char(rest)? {
            '\\' => drop(next_char(rest)),
            '[' => drop(class(rest, false)),
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    Some(())
}

/// A class in square brackets, whose first bracket has been read.
fn class(rest: &mut &str, is_sed: bool) -> Option<String> {
    let mut out = if skip(rest, "^") { "[^" } else { "[" }.to_owned();
    if skip(rest, "]") {
        // JavaScript's way to say any character.
        if !is_sed && out == "[^" && !rest.contains(']') {
            return Some("[\\s\\S]".into());
        }
        out += "\\]";
    }
    loop {
        match next_char(rest)? {
            ']' => return Some(out + "]"),
            '[' if rest.starts_with(':') => out += &format!("[{}]", until(rest, ']')?),
            '\\' if is_sed && !rest.starts_with(['n', 't', '\\']) => out += "\\\\",
            '\\' => out.extend(['\\', next_char(rest)?]),
            c @ ('[' | '&' | '~') => out.extend(['\\', c]),
            c => out.push(c),
        }
    }
}

pub fn template(replacement: &str, dialect: Dialect) -> String {
    let (mut out, mut rest) = (String::new(), replacement);
    while let Some(c) = next_char(&mut rest) {
        let group = match (c, dialect) {
            ('\\', _) if rest.starts_with(|c: char| c.is_ascii_digit()) => next_char(&mut rest).map(String::from),
            ('\\', Dialect::Python) if skip(&mut rest, "g<") => Some(name(&mut rest, ">")),
            ('&', Dialect::Basic | Dialect::Extended) => Some("0".into()),
            ('$', Dialect::Perl) if skip(&mut rest, "&") => Some("0".into()),
            ('$', Dialect::Perl) if skip(&mut rest, "{") => Some(name(&mut rest, "}")),
            ('$', Dialect::Perl) if skip(&mut rest, "<") => Some(name(&mut rest, ">")),
            ('$', Dialect::Perl) => Some(leading(&mut rest, |c| c.is_ascii_digit()).into()),
            _ => None,
        };
        match group.filter(|group| !group.is_empty()) {
            Some(group) => out += &format!("${{{group}}}"),
            None => match if c == '\\' { escaped(&mut rest) } else { c } {
                '$' => out += "$$",
                c => out.push(c),
            },
        }
    }
    out
}

/// Takes a group's name, and the bracket after it.
fn name(rest: &mut &str, end: &str) -> String {
    let name = leading(rest, |c| c.is_alphanumeric() || c == '_');
    skip(rest, end);
    name.into()
}

/// What the character after a backslash stands for.
pub fn escaped(rest: &mut &str) -> char {
    match next_char(rest) {
        Some('n') => '\n',
        Some('t') => '\t',
        Some('x') if let Some(code) = rest.get(..2).and_then(|code| u8::from_str_radix(code, 16).ok()) => {
            *rest = &rest[2..];
            char::from(code)
        }
        other => other.unwrap_or('\\'),
    }
}
