//! Showing people's text so that it stays text.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Characters that move a terminal's cursor, start an escape sequence or reorder what is shown.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && !keep(c) { out.extend(c.escape_default()) } else { out.push(c) }
    }
    out
}

/// Text for a terminal or a model: line breaks and tabs stay, other controls are spelled out.
pub fn harmless(text: &str) -> String {
    escape(text, |c| matches!(c, '\n' | '\t'))
}

pub fn one_line(text: &str) -> String {
    escape(text, |_| false)
}

/// Someone's words inside a sentence: on one line, in quotes, and cut when long.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", one_line(&shorten(text, 200)).replace('"', "\\\""))
}

/// The word that stands for a variant of an enum in JSON.
pub fn word(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

pub fn shorten(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// One argument of a command that a hint tells its reader to run.
pub fn shell_word(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "_-./:@+=,".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// A path or a pattern as one word of a command, which cannot be taken for an option.
pub fn path_word(path: impl Display) -> String {
    let path = path.to_string();
    shell_word(&if path.starts_with('-') { format!("./{path}") } else { path })
}

/// `1 file`, `2 files`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// The first few of a list, and how many more there are.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    list_up_to(8, items)
}

pub fn list_up_to<T: Display>(most: usize, items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    shown.join(", ") + &and_more(items.count())
}

/// The same, with each on an indented line.
pub fn rows<T: Display>(most: usize, items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: String = items.by_ref().take(most).map(|item| format!("  {item}\n")).collect();
    shown + &last_row(items.count())
}

/// Ends a list of rows from which this many were left out.
pub fn last_row(left_out: usize) -> String {
    if left_out == 0 { String::new() } else { format!(" {}\n", and_more(left_out)) }
}

pub fn and_more(left_out: usize) -> String {
    if left_out == 0 { String::new() } else { format!(" and {left_out} more") }
}

/// How much of a payload a list shows.
pub const PREVIEW: usize = 200;

/// Shortens a payload for a list, and says whether that took anything away.
pub fn preview(payload: &mut String) -> bool {
    let is_long = payload.len() > PREVIEW;
    payload.truncate(payload.floor_char_boundary(PREVIEW));
    is_long
}

/// For a part of a URL.
pub fn percent_encoded(text: &str) -> String {
    const SPECIAL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, SPECIAL).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(harmless("a\x1b[2Jb\r\n\u{202e}é"), "a\\u{1b}[2Jb\\r\n\\u{202e}é");
        assert_eq!(quote("say \"hi\"\nnow"), r#""say \"hi\"\nnow""#);
    }

    #[test]
    fn a_shell_word_is_one_argument() {
        assert_eq!(shell_word("src/a.rs"), "src/a.rs");
        assert_eq!(shell_word("it's $(x)*"), r"'it'\''s $(x)*'");
    }
}
