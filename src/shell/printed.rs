//! What a command prints, where its own words show that.

use super::words::Word;

/// `input` is a here-document or here-string.
pub fn by(words: &[Word], input: Option<&Word>) -> Option<String> {
    if words.iter().any(|word| word.is_glob) {
        return None;
    }
    let words: Vec<&str> = words.iter().map(Word::known).collect::<Option<_>>()?;
    match words[..] {
        ["cat"] => input?.known().map(str::to_owned),
        ["echo", "-e", ref rest @ ..] => Some(unescaped(&rest.join(" "))? + "\n"),
        // Shells differ on what a backslash or an option means to a plain `echo`.
        ["echo", ref rest @ ..]
            if rest.iter().all(|word| !word.contains('\\'))
                && !rest.first().is_some_and(|first| matches!(*first, "-n" | "-E" | "-ne" | "-en")) =>
        {
            Some(rest.join(" ") + "\n")
        }
        ["printf", "%s\\n", ref rest @ ..] if !rest.is_empty() => Some(rest.join("\n") + "\n"),
        ["printf", format] if !format.contains('%') => unescaped(format),
        _ => None,
    }
}

/// Nothing if it has an escape other than the common ones.
fn unescaped(text: &str) -> Option<String> {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            out.push(c);
            continue;
        }
        out.push(match chars.next()? {
            'n' => '\n',
            't' => '\t',
            '\\' => '\\',
            _ => return None,
        });
    }
    Some(out)
}
