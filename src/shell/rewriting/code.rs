//! The rules that a script in Python or JavaScript may apply to a file.
//!
//! Scripts pass their texts through helpers, tuples and tables, so any two literals that stand like an old text and a new
//! one make a rule. A rule counts only where the file shows its very result.

use super::{
    Address, Change, Lines, Pass, Rule, Search, Unit,
    dialect::{self, AHEAD, Dialect},
    literals::{self, Literal, Token, Token::Code},
};

/// Each rule costs a search of the file.
const MOST_RULES: usize = 1000;

pub fn rules_in(code: &str) -> Vec<Pass> {
    let tokens = literals::tokens(code);
    let script = Script {
        uses_re: tokens.contains(&Code("re")),
        spans_lines: tokens.windows(2).any(|pair| matches!(pair, [Code("."), Code("S" | "DOTALL")])),
        is_javascript: code.contains("writeFile"),
    };
    let cuts = ["[:", "[0:", "slice(0", "substring(0"].iter().any(|sign| code.contains(sign));
    let (mut passes, mut last_sought) = (Vec::new(), None);
    let mut add =
        |unit, lines, change| passes.push(Pass { unit, rules: vec![Rule { lines, change }], is_exact: false });
    for (index, token) in tokens.iter().enumerate() {
        let Token::Literal(literal) = token else { continue };
        if literal.text.is_empty() {
            continue;
        }
        let (before, after) =
            (&tokens[index.saturating_sub(6)..index], &tokens[index + 1..tokens.len().min(index + 16)]);
        let starts_list = matches!(before, [.., Code("=" | "in"), Code("[")]);
        if let Some((new, rest)) = replacement(after).filter(|_| !starts_list) {
            for change in script.replacements(before, literal, new, rest) {
                add(Unit::File, Vec::new(), change);
            }
        } else if is_filter(before, after) {
            for search in script.searches(before, literal) {
                let lines = Lines { from: Address::Matching(search), to: None, is_negated: false };
                add(Unit::Line, vec![lines], Change::Delete);
            }
        } else if cuts
            && matches!(before, [.., Code("index" | "find" | "indexOf"), Code("(")])
            && let Some(start) = last_sought.replace(&literal.text)
        {
            // As in `s[:s.index(start)] + s[s.index(end):]`.
            let cut = format!("(?s){}.*?(?P<{AHEAD}>{})", regex::escape(start), regex::escape(&literal.text));
            add(
                Unit::File,
                Vec::new(),
                Change::Replace { search: Search::regex(cut), with: String::new(), is_global: false },
            );
        }
    }
    passes.truncate(MOST_RULES);
    passes
}

struct Script {
    uses_re: bool,
    /// It has a flag with which `.` matches a line break.
    spans_lines: bool,
    is_javascript: bool,
}

impl Script {
    /// Each way to read the literal.
    fn searches(&self, before: &[Token], literal: &Literal) -> Vec<Search> {
        let regex = |dialect, flags: &str| dialect::search(&literal.text, dialect, flags).map(|(search, _)| search);
        if let Some(flags) = literal.flags {
            return Vec::from_iter(regex(Dialect::Perl, &(flags.replace(|flag| !"is".contains(flag), "") + "m")));
        }
        let is_given_to_re = matches!(before, [.., Code("sub" | "subn" | "compile" | "match" | "search"), Code("(")]);
        let mut searches = Vec::new();
        if self.uses_re && (literal.is_raw || is_given_to_re) {
            searches.extend(regex(Dialect::Python, "ms").filter(|_| self.spans_lines));
            searches.extend(regex(Dialect::Python, "m"));
        }
        searches.push(Search::text(&literal.text));
        searches
    }

    /// `rest` is what follows the new text.
    fn replacements(&self, before: &[Token], old: &Literal, new: &Literal, rest: &[Token]) -> Vec<Change> {
        let mut arguments = rest.iter().take_while(|token| **token != Code(")"));
        let (dialect, is_global) = match old.flags {
            Some(flags) => (Dialect::Perl, flags.contains('g')),
            None if self.is_javascript && matches!(before, [.., Code("replace"), _]) => (Dialect::Perl, false),
            None => (Dialect::Python, !arguments.any(|token| *token == Code("1"))),
        };
        // JavaScript gives a backslash no second meaning.
        let text = if dialect == Dialect::Perl { new.text.replace('\\', "\\\\") } else { new.text.clone() };
        let change = |search: Search| {
            let with = if search.is_regex { dialect::template(&text, dialect) } else { new.text.clone() };
            Change::Replace { search, with, is_global }
        };
        self.searches(before, old).into_iter().map(change).collect()
    }
}

/// The new text, if these tokens after a literal give one, and what follows it.
fn replacement<'a, 't>(after: &'a [Token<'t>]) -> Option<(&'a Literal<'t>, &'a [Token<'t>])> {
    let at = after.iter().position(|token| matches!(token, Token::Literal(_)))?;
    let Token::Literal(new) = &after[at] else { return None };
    let is_pair = matches!(
        after[..at],
        [Code("," | ":")]
            | [Code(","), Code("(")]
            | [Code(","), Code(_), Code("=")]
            | [Code(","), Code("lambda"), _, Code(":")]
            | [Code("."), Code("sub" | "subn"), Code("(")]
            | [Code(")"), Code("."), Code("sub" | "subn" | "join"), Code("(")]
    );
    is_pair.then_some((new, &after[at + 1..]))
}

/// Whether the lines that have the literal are left out.
fn is_filter(before: &[Token], after: &[Token]) -> bool {
    let is_line = |token: &Token| matches!(token, Code("l" | "ln" | "line" | "row" | "x"));
    let is_test =
        matches!(before, [.., Code("startswith" | "startsWith" | "includes" | "match" | "search"), Code("(")])
            || matches!(after, [Code("."), Code("test"), ..])
            || matches!(after, [Code("in"), line, ..] if is_line(line));
    let mut near = before.iter().chain(after.iter().take(8));
    is_test && near.any(|token| matches!(token, Code("not" | "!" | "continue")))
        || matches!(after, [Code("not"), Code("in"), line, ..] if is_line(line))
}
