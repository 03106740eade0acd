//! The rules in a script of `sed` or `ed`.

use super::{
    Address, Change, Expression, Lines, Pass, Rule, Search, Unit,
    dialect::{self, Dialect},
    leading, next_char, skip, until,
};

/// Deeper blocks are not read.
const DEEPEST: usize = 8;
/// Each command in a block, and each empty pattern, repeats a pattern. A script that comes to more bytes is not read.
const MOST_REPEATED: usize = 1 << 20;

struct Parser<'t> {
    rest: &'t str,
    dialect: Dialect,
    /// What an empty pattern stands for.
    last_pattern: &'t str,
    is_understood: bool,
    longest_pattern: usize,
    repeated: usize,
}

/// Nothing for a script that may write another file or run a command, or that is no `sed` script.
pub fn read(script: &str, is_extended: bool) -> Option<Expression> {
    let dialect = if is_extended { Dialect::Extended } else { Dialect::Basic };
    let mut parser =
        Parser { rest: script, dialect, last_pattern: "", is_understood: true, longest_pattern: 0, repeated: 0 };
    let rules = parser.rules()?;
    Some(Expression {
        passes: vec![Pass { unit: Unit::Line, rules, is_exact: parser.is_understood }],
        unread: (!parser.is_understood).then(|| script.to_owned()),
    })
}

/// Each command of `ed` is one of `sed` with a pass of its own, but for the few that go by the current line.
pub fn read_ed(script: &str) -> Expression {
    let (mut expression, mut lines) = (Expression::default(), script.lines());
    while let Some(line) = lines.next() {
        let mut command = line.strip_prefix("g/").map_or_else(|| line.to_owned(), |rest| format!("/{rest}"));
        let takes_text = line.ends_with(['a', 'i', 'c']) && !line.contains("s/");
        if takes_text {
            let text = Vec::from_iter(lines.by_ref().take_while(|line| *line != "."));
            command += &format!(" {}", text.join("\n").replace('\\', "\\\\").replace('\n', "\\n"));
        }
        match read(command.trim_start_matches([',', '%']), false) {
            _ if matches!(line, "w" | "q" | "wq" | "H" | "") => {}
            Some(mut read) if !line.starts_with(['d', 'c']) => {
                read.passes[0].is_exact = false;
                expression.then(&read);
            }
            _ => expression.then(&Expression::unread(command)),
        }
    }
    expression
}

impl<'t> Parser<'t> {
    fn rules(&mut self) -> Option<Vec<Rule>> {
        let (mut rules, mut blocks): (Vec<Rule>, Vec<Option<Lines>>) = Default::default();
        loop {
            leading(&mut self.rest, |c| c.is_whitespace() || c == ';');
            if self.rest.is_empty() {
                return Some(rules);
            }
            self.repeated += blocks.len() * self.longest_pattern;
            if self.repeated > MOST_REPEATED {
                return None;
            }
            let own = self.lines()?;
            let change = match next_char(&mut self.rest)? {
                '{' if blocks.len() < DEEPEST => {
                    blocks.push(own);
                    continue;
                }
                '}' => blocks.pop().map(|_| None)?,
                command => self.change(command)?,
            };
            let lines = Vec::from_iter(blocks.iter().flatten().chain(&own).cloned());
            rules.extend(change.map(|change| Rule { lines, change }));
        }
    }

    /// The inner nothing is for a command that is not played.
    fn change(&mut self, command: char) -> Option<Option<Change>> {
        match command {
            's' => return self.substitution(),
            'd' => return Some(Some(Change::Delete)),
            'a' => return Some(Some(Change::PutAfter(self.text()))),
            'i' => return Some(Some(Change::PutBefore(self.text()))),
            'c' => return Some(Some(Change::Become(self.text()))),
            '#' | 'r' | 'R' => drop(leading(&mut self.rest, |c| c != '\n')),
            'b' | 't' | 'T' | ':' => drop(leading(&mut self.rest, |c| !";\n".contains(c))),
            'y' => {
                let delimiter = next_char(&mut self.rest)?;
                until(&mut self.rest, delimiter).and_then(|_| until(&mut self.rest, delimiter))?;
            }
            _ if "DGHNPQghlnpqxz=".contains(command) => drop(leading(&mut self.rest, |c| c.is_ascii_digit())),
            _ => return None,
        }
        self.is_understood &= command == '#';
        Some(None)
    }

    fn substitution(&mut self) -> Option<Option<Change>> {
        let delimiter = next_char(&mut self.rest)?;
        let (pattern, replacement) = (until(&mut self.rest, delimiter)?, until(&mut self.rest, delimiter)?);
        let flags = leading(&mut self.rest, |flag| flag.is_ascii_digit() || "gpiImM".contains(flag));
        let changes_case = ["\\U", "\\L", "\\u", "\\l"].iter().any(|sign| replacement.contains(sign));
        self.is_understood &= !changes_case && flags.chars().all(|flag| "giI".contains(flag));
        let with = dialect::template(replacement, self.dialect);
        let search = self.search(pattern, delimiter, flags.contains(['i', 'I']));
        Some(search.map(|search| Change::Replace { search, with, is_global: flags.contains('g') }))
    }

    fn search(&mut self, pattern: &'t str, delimiter: char, ignores_case: bool) -> Option<Search> {
        if pattern.is_empty() {
            self.repeated += self.last_pattern.len();
        } else {
            self.last_pattern = pattern;
            self.longest_pattern = self.longest_pattern.max(pattern.len());
        }
        let pattern = self.last_pattern.replace(&format!("\\{delimiter}"), &format!("[{delimiter}]"));
        let found = dialect::search(&pattern, self.dialect, if ignores_case { "i" } else { "" });
        self.is_understood &= found.is_some();
        found.map(|(search, _)| search)
    }

    /// The lines that follow `a`, `i` or `c`.
    fn text(&mut self) -> String {
        leading(&mut self.rest, |c| c == ' ');
        let _ = skip(&mut self.rest, "\\\n") || skip(&mut self.rest, "\\");
        let mut text = String::new();
        while let Some(c) = next_char(&mut self.rest).filter(|c| *c != '\n') {
            text.push(if c == '\\' && !self.rest.is_empty() { dialect::escaped(&mut self.rest) } else { c });
        }
        text + "\n"
    }

    /// The inner nothing is for a command that has no address.
    fn lines(&mut self) -> Option<Option<Lines>> {
        let Some(from) = self.address()? else { return Some(None) };
        let to = if skip(&mut self.rest, ",") { self.address()? } else { None };
        let is_negated = leading(&mut self.rest, |c| c == ' ' || c == '!').contains('!');
        Some(Some(Lines { from, to, is_negated }))
    }

    fn address(&mut self) -> Option<Option<Address>> {
        leading(&mut self.rest, |c| c == ' ');
        if skip(&mut self.rest, "$") {
            return Some(Some(Address::Last));
        }
        if self.rest.starts_with('/') || skip(&mut self.rest, "\\") {
            let delimiter = next_char(&mut self.rest)?;
            let pattern = until(&mut self.rest, delimiter)?;
            let ignores_case = leading(&mut self.rest, |flag| "IM".contains(flag)).contains('I');
            return Some(Some(self.search(pattern, delimiter, ignores_case).map_or(Address::Last, Address::Matching)));
        }
        let is_relative = skip(&mut self.rest, "+");
        let number = leading(&mut self.rest, |c| c.is_ascii_digit()).parse().ok();
        // A step, as in `0~2`.
        self.is_understood &= leading(&mut self.rest, |c| c == '~' || c.is_ascii_digit()).is_empty();
        Some(number.map(if is_relative { Address::Further } else { Address::Number }))
    }
}
