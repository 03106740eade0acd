//! Words as the shell hands them to a program, as far as that can be known without running it.

use std::{
    cell::Cell,
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use tree_sitter::Node;

use super::Place;

const MOST_ALTERNATIVES: usize = 256;
const LONGEST: usize = 1 << 20;
/// How many characters variables and braces may add to one command, in all.
const MOST_EXPANDED: usize = 4 << 20;
/// Stands for text that only running the command would tell. No real argument has one.
const UNKNOWN: char = '\0';

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// With a [`UNKNOWN`] for each unknown part, so that `--output=$x` is still seen as an option.
    pub text: String,
    pub is_glob: bool,
}

impl Word {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_glob: false }
    }

    pub fn unknown() -> Self {
        Self::plain(UNKNOWN)
    }

    pub fn known(&self) -> Option<&str> {
        (!self.text.contains(UNKNOWN)).then_some(&self.text)
    }

    /// As the text of a script, with each unknown part as a variable that nothing sets.
    pub fn as_script(&self) -> String {
        self.text.replace(UNKNOWN, "${__unknown}")
    }
}

/// What a command's words depend on.
#[derive(Clone, Default)]
pub struct Scope {
    /// Nothing after a `cd` to a place that is not known.
    pub folder: Option<PathBuf>,
    pub top: Option<PathBuf>,
    pub variables: HashMap<String, Word>,
    /// `$1` and the rest, in a function or a script whose call is seen.
    pub positional: Option<Vec<Word>>,
    /// Their bodies, by name.
    pub functions: HashMap<String, Rc<str>>,
    /// The git aliases that are being read, and the settings that their commands inherit.
    pub git_aliases: Vec<String>,
    pub git_settings: Vec<String>,
    /// How many they have added. All scopes of a command share it.
    pub expanded: Rc<Cell<usize>>,
}

/// A character, and whether quotes keep it from having a meaning.
type Letter = (char, bool);

impl Scope {
    pub fn place(&self, word: &Word) -> Option<Place> {
        let path = Path::new(word.known().filter(|text| !text.is_empty())?);
        let path = if path.is_absolute() { path.to_owned() } else { self.folder.as_ref()?.join(path) };
        Some(Place { path, is_glob: word.is_glob })
    }

    pub fn enter(&mut self, word: &Word) {
        self.folder = self.place(word).filter(|place| !place.is_glob).map(|place| place.path);
    }

    /// One node may give several words: `{a,b}.rs`, or a variable with spaces and no quotes.
    pub fn words(&self, node: Node, source: &str) -> Vec<Word> {
        if let (Some(words), "$@" | "\"$@\"") = (&self.positional, text_of(node, source)) {
            return if self.may_add(words.iter().map(|word| word.text.len() + 1).sum()) {
                words.clone()
            } else {
                vec![Word::unknown()]
            };
        }
        let mut letters = Vec::new();
        self.expand(node, source, false, &mut letters);
        if letters.is_empty() {
            return vec![Word::default()];
        }
        let fields = letters.split(|&(c, quoted)| !quoted && c.is_ascii_whitespace()).filter(|field| !field.is_empty());
        fields.flat_map(|field| self.braces(field)).map(|letters| self.finish(&letters)).collect()
    }

    /// The value of an assignment, which is never split.
    pub fn value(&self, node: Node, source: &str) -> Word {
        let mut letters = Vec::new();
        self.expand(node, source, false, &mut letters);
        Word { is_glob: false, ..self.finish(&letters) }
    }

    fn may_add(&self, length: usize) -> bool {
        self.expanded.set(self.expanded.get().saturating_add(length));
        self.expanded.get() <= MOST_EXPANDED
    }

    /// Expands `{a,b}`, innermost first.
    fn braces(&self, letters: &[Letter]) -> Vec<Vec<Letter>> {
        let mut done = Vec::new();
        let mut pending = vec![letters.to_vec()];
        while let Some(word) = pending.pop() {
            let Some((open, close)) = innermost_group(&word) else {
                done.push(word);
                continue;
            };
            for choice in word[open + 1..close].rsplit(|letter| *letter == (',', false)) {
                if done.len() + pending.len() >= MOST_ALTERNATIVES || !self.may_add(word.len()) {
                    return vec![vec![(UNKNOWN, true)]];
                }
                pending.push([&word[..open], choice, &word[close + 1..]].concat());
            }
        }
        done
    }

    fn finish(&self, letters: &[Letter]) -> Word {
        let (start, rest) = match letters {
            [('~', false)] | [('~', false), ('/', _), ..] => (self.variable("HOME").text, &letters[1..]),
            [('~', false), ..] => return Word::unknown(),
            _ => (String::new(), letters),
        };
        let is_glob = rest.iter().any(|&(c, quoted)| !quoted && "*?[".contains(c));
        Word { text: start.chars().chain(rest.iter().map(|&(c, _)| c)).collect(), is_glob }
    }

    pub fn variable(&self, name: &str) -> Word {
        if let (Some(words), Ok(number @ 1..)) = (&self.positional, name.parse::<usize>()) {
            return words.get(number - 1).cloned().unwrap_or_default();
        }
        match name {
            "PWD" => path_word(self.folder.as_deref()),
            _ => self.variables.get(name).cloned().unwrap_or_else(Word::unknown),
        }
    }

    fn expand(&self, node: Node, source: &str, quoted: bool, out: &mut Vec<Letter>) {
        let text = text_of(node, source);
        let mut insert = |word: Word| {
            let word = if out.len() + word.text.len() > LONGEST || !self.may_add(word.text.len()) {
                Word::unknown()
            } else {
                word
            };
            out.extend(word.text.chars().map(|c| (c, quoted && !word.is_glob || "{~".contains(c))));
        };
        match node.kind() {
            "simple_expansion" | "expansion" => {
                let name = text.trim_start().trim_start_matches('$');
                insert(self.variable(name.strip_prefix('{').and_then(|name| name.strip_suffix('}')).unwrap_or(name)));
            }
            "command_substitution" => insert(match text.trim_matches(['$', '(', ')', '`', ' ']) {
                "pwd" => self.variable("PWD"),
                "git rev-parse --show-toplevel" => {
                    let is_inside = |top: &&Path| self.folder.as_ref().is_some_and(|folder| folder.starts_with(top));
                    path_word(self.top.as_deref().filter(is_inside))
                }
                _ => Word::unknown(),
            }),
            "raw_string" => out.extend(inside(text, 1).chars().map(|c| (c, true))),
            "ansi_c_string" if !text.contains('\\') => out.extend(inside(text, 2).chars().map(|c| (c, true))),
            "string" => {
                // The grammar leaves line breaks and blanks out of a string's children.
                let mut at = node.start_byte() + 1;
                let end = node.end_byte().saturating_sub(1);
                for part in node.named_children(&mut node.walk()).filter(|part| part.kind() != "string_content") {
                    let blanks = text_of(part, source).bytes().take_while(u8::is_ascii_whitespace).count();
                    unescape(source.get(at..part.start_byte() + blanks).unwrap_or_default(), true, out);
                    self.expand(part, source, true, out);
                    at = part.end_byte();
                }
                unescape(source.get(at..end).unwrap_or_default(), true, out);
            }
            "concatenation" | "command_name" => {
                for part in node.children(&mut node.walk()) {
                    self.expand(part, source, quoted, out);
                }
            }
            "word" | "number" | "variable_name" => unescape(text, false, out),
            _ if !node.is_named() => unescape(text, false, out),
            _ => insert(Word::unknown()),
        }
    }
}

pub fn text_of<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

pub fn path_word(path: Option<&Path>) -> Word {
    path.and_then(Path::to_str).map_or_else(Word::unknown, Word::plain)
}

fn inside(text: &str, opening: usize) -> &str {
    text.get(opening..text.len().saturating_sub(1)).unwrap_or_default()
}

fn unescape(text: &str, in_quotes: bool, out: &mut Vec<Letter>) {
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && (!in_quotes || "$`\"\\\n".contains(*next))) {
            Some('\n') => {}
            Some(escaped) => out.push((escaped, true)),
            None => out.push((c, in_quotes)),
        }
    }
}

/// Where the first `{a,b}` with no other inside it opens and closes.
fn innermost_group(word: &[Letter]) -> Option<(usize, usize)> {
    let mut open = None;
    let mut has_comma = false;
    for (at, letter) in word.iter().enumerate() {
        match letter {
            ('{', false) => {
                open = Some(at);
                has_comma = false;
            }
            (',', false) => has_comma = true,
            ('}', false) => {
                if let Some(open) = open.take()
                    && has_comma
                {
                    return Some((open, at));
                }
            }
            _ => {}
        }
    }
    None
}
