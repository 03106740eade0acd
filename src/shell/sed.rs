//! What a `sed` script can do to a file's lines.

use std::{iter::Peekable, str::Chars};

use serde::{Deserialize, Serialize};

/// The program of a `sed -i` or a `perl -i`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expression {
    pub text: String,
    /// It can add a line that replaces none.
    pub inserts: bool,
    /// It can remove a line and put none in its place.
    pub deletes: bool,
}

impl Expression {
    /// For a program that may do anything to its file.
    pub(super) fn unread(text: String) -> Self {
        Self { text, inserts: true, deletes: true }
    }
}

/// Nothing for a script that may write another file or run a command, or that is not understood.
pub fn read(script: &str) -> Option<Expression> {
    let mut expression = Expression { text: script.to_owned(), inserts: false, deletes: false };
    let mut rest = script.chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '/' => {
                until(&mut rest, '/')?;
            }
            '\\' => {
                let delimiter = rest.next()?;
                until(&mut rest, delimiter)?;
            }
            's' | 'y' => {
                let delimiter = rest.next()?;
                expression.deletes |= until(&mut rest, delimiter)?.contains("\\n");
                let replacement = until(&mut rest, delimiter)?;
                expression.inserts |= replacement.contains("\\n") || replacement.contains('\n');
                while rest.next_if(|flag| flag.is_ascii_digit() || "gpiImM".contains(*flag)).is_some() {}
            }
            'a' | 'i' | 'c' | 'r' | 'R' => {
                expression.inserts = true;
                expression.deletes |= c == 'c';
                until(&mut rest, '\n');
            }
            '#' => {
                until(&mut rest, '\n');
            }
            'b' | 't' | 'T' | ':' => while rest.next_if(|c| !";\n".contains(*c)).is_some() {},
            'd' | 'D' | 'N' | 'n' | 'q' | 'Q' | 'g' | 'x' | 'z' => expression.deletes = true,
            'p' | 'P' | 'G' | '=' | 'l' => expression.inserts = true,
            _ if c.is_ascii_digit() || c.is_whitespace() || "$,~+!;{}IMhH".contains(c) => {}
            _ => return None,
        }
    }
    Some(expression)
}

/// Takes the text up to an `end` that is not escaped. Nothing if there is none.
fn until(rest: &mut Peekable<Chars>, end: char) -> Option<String> {
    let mut text = String::new();
    loop {
        match rest.next()? {
            c if c == end => return Some(text),
            '\\' => text.extend(['\\', rest.next()?]),
            c => text.push(c),
        }
    }
}
