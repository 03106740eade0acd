//! A script in Python, JavaScript or the like, as words, signs and the values of its literals.
//!
//! A name that was given a literal reads as that literal, and literals that are added up read as one.

use std::collections::HashMap;

use super::{dialect, leading, next_char, skip, until};

/// Names can repeat a long literal many times. The script is read no further than this many bytes of values.
const MOST_BYTES: usize = 8 << 20;

#[derive(Clone, PartialEq)]
pub enum Token<'t> {
    /// A name, a number, or one other character.
    Code(&'t str),
    Literal(Literal<'t>),
}

#[derive(Clone, PartialEq)]
pub struct Literal<'t> {
    pub text: String,
    pub is_raw: bool,
    /// Those of a regular expression between slashes.
    pub flags: Option<&'t str>,
}

pub fn tokens(mut rest: &str) -> Vec<Token<'_>> {
    use Token::Code;
    let (mut tokens, mut named) = (Vec::new(), HashMap::<&str, Literal>::new());
    let mut bytes = 0;
    while bytes < MOST_BYTES {
        leading(&mut rest, char::is_whitespace);
        if rest.starts_with('#') || rest.starts_with("//") {
            leading(&mut rest, |c| c != '\n');
            continue;
        }
        let start = rest;
        let word = leading(&mut rest, |c| c.is_alphanumeric() || c == '_');
        let expects_value = matches!(tokens.last(), Some(Code("(" | "," | "=" | ":" | "[" | "!" | "&" | "|" | ">")));
        let is_assigned = rest.trim_start().strip_prefix('=').is_some_and(|left| !left.starts_with('='));
        let is_quoted =
            word.len() <= 2 && word.chars().all(|c| "rRbfu".contains(c)) && rest.starts_with(['"', '\'', '`']);
        let literal = if is_quoted {
            string(&mut rest, word.contains(['r', 'R']))
        } else if word.is_empty() && expects_value && rest.starts_with('/') {
            regex(&mut rest)
        } else if is_assigned {
            named.remove(word).and(None)
        } else {
            named.get(word).filter(|_| tokens.last() != Some(&Code("."))).cloned()
        };
        let Some(literal) = literal else {
            if start.len() == rest.len() && next_char(&mut rest).is_none() {
                break;
            }
            tokens.push(Code(&start[..start.len() - rest.len()]));
            continue;
        };
        let is_sum = matches!(tokens[..], [.., Token::Literal(_), Code("+")]);
        tokens.pop_if(|_| is_sum);
        match tokens.last_mut() {
            Some(Token::Literal(earlier)) if is_sum || is_quoted => earlier.text += &literal.text,
            _ => tokens.push(Token::Literal(literal)),
        }
        let Some((Token::Literal(value), before)) = tokens.split_last() else { continue };
        bytes += value.text.len();
        match before {
            [.., Code(name), Code("=")] | [.., Code(name), Code("="), Code("(")] => named.insert(name, value.clone()),
            [.., Code(name), Code("="), Code("re"), _, Code("compile"), _] => {
                named.insert(name, Literal { is_raw: true, ..value.clone() })
            }
            _ => None,
        };
    }
    tokens
}

/// Nothing for a quote that opens no string, as in a comment of a kind that is not known.
fn string<'t>(rest: &mut &'t str, is_raw: bool) -> Option<Literal<'t>> {
    let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| skip(rest, quote))?;
    let mut text = String::new();
    while !skip(rest, quote) {
        match next_char(rest)? {
            '\n' if quote == "\"" || quote == "'" => return None,
            '\\' if is_raw => text.extend(['\\', next_char(rest)?]),
            '\\' if skip(rest, "\n") => {}
            '\\' if rest.starts_with(['n', 't', 'x', '\\', '"', '\'', '`', '$']) => text.push(dialect::escaped(rest)),
            c => text.push(c),
        }
    }
    Some(Literal { text, is_raw, flags: None })
}

fn regex<'t>(rest: &mut &'t str) -> Option<Literal<'t>> {
    skip(rest, "/");
    let mut text = until(rest, '/')?.to_owned();
    // A slash in a class does not end it.
    while text.replace("\\[", "").rfind('[') > text.replace("\\]", "").rfind(']') && text.len() < 1000 {
        text += &format!("/{}", until(rest, '/')?);
    }
    Some(Literal { text, is_raw: true, flags: Some(leading(rest, |c| c.is_ascii_lowercase())) })
}
