//! The substitutions in the program of a `perl -pi`.

use super::{
    Change, Expression, Pass, Rule, Unit,
    dialect::{self, Dialect},
    leading, next_char, skip, until,
};

/// `prints_all` is for `-p`, without which the program itself decides what stays.
pub fn read(program: &str, unit: Unit, prints_all: bool) -> Expression {
    let (mut rest, mut rules, mut is_exact) = (program, Vec::new(), prints_all);
    loop {
        leading(&mut rest, |c| c.is_whitespace() || ";{}".contains(c));
        if rest.is_empty() {
            break;
        }
        match substitution(&mut rest, unit) {
            Some((change, is_whole)) => {
                is_exact &= is_whole;
                rules.push(Rule { lines: Vec::new(), change });
            }
            None => is_exact = false,
        }
        is_exact &= leading(&mut rest, |c| !";{}\n".contains(c)).trim().is_empty();
    }
    Expression { passes: vec![Pass { unit, rules, is_exact }], unread: (!is_exact).then(|| program.to_owned()) }
}

/// Also says whether the change is all that the statement does.
fn substitution(rest: &mut &str, unit: Unit) -> Option<(Change, bool)> {
    if !rest.starts_with('s') || !rest[1..].starts_with(|c: char| c.is_ascii_punctuation()) {
        return None;
    }
    skip(rest, "s");
    let opening = next_char(rest)?;
    let (pattern, replacement) = if opening == '{' {
        (in_braces(rest)?, until(rest, '{').and_then(|_| in_braces(rest))?)
    } else {
        (until(rest, opening)?, until(rest, opening)?)
    };
    let flags = leading(rest, |c| c.is_ascii_lowercase());
    let mut kept = flags.replace(|flag| !"imsx".contains(flag), "");
    // Perl's `$` also matches before the last line break.
    if unit != Unit::File && !kept.contains('m') {
        kept.push('m');
    }
    let (search, is_exact) = dialect::search(pattern, Dialect::Perl, &kept).filter(|_| !flags.contains('e'))?;
    let is_computed = [pattern, replacement].iter().any(|text| has_variable(text))
        || ["\\U", "\\L", "\\u", "\\l", "\\K", "\0"]
            .iter()
            .any(|sign| pattern.contains(sign) || replacement.contains(sign));
    let with = dialect::template(replacement, Dialect::Perl);
    Some((Change::Replace { search, with, is_global: flags.contains('g') }, is_exact && !is_computed))
}

fn in_braces<'t>(rest: &mut &'t str) -> Option<&'t str> {
    let (start, mut depth) = (*rest, 1);
    while depth > 0 {
        match next_char(rest)? {
            '\\' => drop(next_char(rest)),
            '{' => depth += 1,
            '}' => depth -= 1,
            _ => {}
        }
    }
    Some(&start[..start.len() - rest.len() - 1])
}

fn has_variable(text: &str) -> bool {
    text.match_indices(['$', '@'])
        .any(|(at, _)| !text[..at].ends_with('\\') && text[at + 1..].starts_with(|c: char| c.is_ascii_alphabetic()))
}
