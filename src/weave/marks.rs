//! The words that a patch changes within its lines.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// In a longer run of changed lines, marks no longer help the reader.
const MOST_LINES: usize = 40;
const MOST_BYTES: usize = 8000;

/// Each line of the patch in parts, of which every second one is changed.
pub fn of(patch: &str) -> Vec<Vec<String>> {
    let (lines, mut marked) = (Vec::from_iter(patch.lines()), Vec::new());
    for run in
        lines.chunk_by(|a, b| matches!((a.get(..1), b.get(..1)), (Some("-"), Some("-" | "+")) | (Some("+"), Some("+"))))
    {
        let (old, new) = run.split_at(run.iter().take_while(|line| line.starts_with('-')).count());
        if old.is_empty() || new.is_empty() || run.len() > MOST_LINES || run.concat().len() > MOST_BYTES {
            marked.extend(run.iter().map(|line| vec![line.to_string()]));
            continue;
        }
        let (before, after, mut input) = (tokens(old), tokens(new), InternedInput::default());
        input.update_before(before.iter().map(|(line, range)| &old[*line][range.clone()]));
        input.update_after(after.iter().map(|(line, range)| &new[*line][range.clone()]));
        let diff = Diff::compute(Algorithm::Myers, &input);
        marked.extend(parts(old, &before, |token| diff.is_removed(token)));
        marked.extend(parts(new, &after, |token| diff.is_added(token)));
    }
    marked
}

/// Each word and each other character after the sign, by its line.
fn tokens(lines: &[&str]) -> Vec<(usize, Range<usize>)> {
    let mut tokens = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        let letters = Vec::from_iter(line.char_indices().skip(1));
        for word in letters.chunk_by(|a, b| a.1.is_alphanumeric() && b.1.is_alphanumeric()) {
            let (last, letter) = word[word.len() - 1];
            tokens.push((number, word[0].0..last + letter.len_utf8()));
        }
    }
    tokens
}

fn parts(lines: &[&str], tokens: &[(usize, Range<usize>)], is_changed: impl Fn(u32) -> bool) -> Vec<Vec<String>> {
    let mut parts = Vec::from_iter(lines.iter().map(|line| vec![line[..1].to_owned()]));
    for (index, (line, range)) in (0..).zip(tokens) {
        let own = &mut parts[*line];
        if own.len().is_multiple_of(2) != is_changed(index) {
            own.push(String::new());
        }
        own.last_mut().expect("it starts with the sign").push_str(&lines[*line][range.clone()]);
    }
    parts
}

#[test]
fn only_the_changed_words_are_marked() {
    let marked = of("@@ -1 +1 @@\n same\n-let größe = 1;\n+let größe = f(2);\n same\n+new\n");
    let shown = Vec::from_iter(marked.iter().map(|parts| parts.join("|")));
    assert_eq!(shown, ["@@ -1 +1 @@", " same", "-let größe = |1|;", "+let größe = |f(2)|;", " same", "+new"]);
}
