//! A program's arguments, split into options and operands as `getopt` would.

use super::words::Word;

#[derive(Default)]
pub struct Options {
    /// Each as `-x` or `--name`, with its value if it has one.
    given: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
    /// How many operands came before `--`, if that was there.
    pub before_dashes: Option<usize>,
}

impl Options {
    /// `valued` lists the options that take a value, with spaces between. One that ends in `?`
    /// takes only a value that is attached, as `-i.bak` is.
    pub fn of(words: &[Word], valued: &str) -> Self {
        Self::split(words, valued, false)
    }

    /// For a program whose options end at its first operand, such as one that runs another.
    pub fn leading(words: &[Word], valued: &str) -> Self {
        Self::split(words, valued, true)
    }

    fn split(words: &[Word], valued: &str, stops: bool) -> Self {
        let takes = |name: &str| valued.split(' ').any(|option| option == name);
        let mut options = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if text == "--" {
                options.before_dashes = Some(options.operands.len());
                break;
            } else if text.starts_with("--") {
                options.given.push(match text.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(Word::plain(value))),
                    None if takes(text) => (text.to_owned(), words.next().cloned()),
                    None => (text.to_owned(), None),
                });
            } else if text.starts_with('-') && text != "-" {
                for (at, letter) in text.char_indices().skip(1) {
                    let name = format!("-{letter}");
                    let rest = &text[at + letter.len_utf8()..];
                    let value = match rest {
                        "" if takes(&name) => words.next().cloned(),
                        _ if takes(&name) || takes(&format!("{name}?")) => Some(Word::plain(rest)),
                        _ => None,
                    };
                    let is_last = value.is_some();
                    options.given.push((name, value));
                    if is_last {
                        break;
                    }
                }
            } else {
                options.operands.push(word.clone());
                if stops {
                    break;
                }
            }
        }
        options.operands.extend(words.cloned());
        options
    }

    /// Whether any of these was given. They have spaces between.
    pub fn has(&self, names: &str) -> bool {
        self.count(names) > 0
    }

    pub fn count(&self, names: &str) -> usize {
        self.given.iter().filter(|(given, _)| names.split(' ').any(|name| name == given)).count()
    }

    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        let named = self.given.iter().filter(move |(given, _)| names.split(' ').any(|name| name == given));
        named.filter_map(|(_, value)| value.as_ref())
    }
}
