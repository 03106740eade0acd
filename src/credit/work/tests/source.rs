//! Seeded source code as people write it, with braces, blanks and lines that repeat. The tests of the built
//! binary use it too.
//!
//! A file is a list of keys. Each key stands for a chunk: one line that occurs nowhere else, and the common lines
//! that go with it. So any text can be checked, since a lost, doubled or misplaced `}` spoils some chunk.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;

pub type Key = usize;

/// In each template, `@` stands for a fresh word.
pub struct Language {
    extension: &'static str,
    start: &'static str,
    /// What a file ends with.
    end: &'static str,
    between_functions: &'static str,
    head: &'static str,
    statements: &'static [&'static str],
    /// The last statement of a function, with what closes it.
    tail: &'static str,
}

pub const LANGUAGES: [&Language; 4] = [
    &Language {
        extension: "go",
        start: "// Package @ does @.\npackage p\n\n",
        end: "",
        between_functions: "\n",
        head: "func @(@ string) error {\n",
        statements: &[
            "\t@ := @.@()\n",
            "\tif err := @(@); err != nil {\n\t\treturn err\n\t}\n",
            "\t@, err := @()\n\tif err != nil {\n\t\treturn err\n\t}\n",
        ],
        tail: "\tdefer @.@()\n\treturn nil\n}\n",
    },
    &Language {
        extension: "ts",
        start: "export class @ extends @ {\n",
        end: "}\n",
        between_functions: "\n",
        head: "  async @(@: string) {\n",
        statements: &[
            "    const @ = await @();\n",
            "    if (!@(@)) {\n      return null;\n    }\n",
            "    @.on(@, () => {\n      this.refresh();\n    });\n",
        ],
        tail: "    this.@(@);\n    return this;\n  }\n",
    },
    &Language {
        extension: "py",
        start: "import @, @\n\n\n",
        end: "",
        between_functions: "\n\n",
        head: "@cached\ndef @(@):\n",
        statements: &[
            "    @ = @.@()\n",
            "    if not @(@):\n        return None\n",
            "    for item in @.@:\n        yield item\n",
        ],
        tail: "    @.@()\n",
    },
    &Language {
        extension: "rs",
        start: "use @::@;\n\n",
        end: "",
        between_functions: "\n",
        head: "#[test]\nfn @_@() -> Result<()> {\n",
        statements: &["    let @ = @(@)?;\n", "    if @.@() {\n        return Ok(());\n    }\n"],
        tail: "    assert!(@.@());\n    Ok(())\n}\n",
    },
];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Start,
    Head,
    Statement,
    Tail,
}

struct Chunk {
    text: String,
    role: Role,
    function: Key,
}

pub struct Source {
    language: &'static Language,
    random: Rng,
    chunks: Vec<Chunk>,
    by_line: HashMap<String, Key>,
    /// One function of each file has each kind of statement, and never changes.
    fixed: BTreeSet<Key>,
}

impl Source {
    pub fn new(language: &'static Language, seed: u64) -> Source {
        Source {
            language,
            random: Rng::with_seed(!seed),
            chunks: Vec::new(),
            by_line: HashMap::new(),
            fixed: BTreeSet::new(),
        }
    }

    pub fn file_name(&self, stem: &str) -> String {
        format!("{stem}.{}", self.language.extension)
    }

    fn chunk(&mut self, template: &str, role: Role, function: Option<Key>) -> Key {
        let key = self.chunks.len();
        let mut text = String::new();
        for line in template.split_inclusive('\n') {
            if line.starts_with("@c") || !line.contains('@') {
                text += line;
                continue;
            }
            let mut word = || (0..self.random.usize(6..10)).map(|_| self.random.lowercase()).collect::<String>();
            let line: String =
                line.chars().map(|letter| if letter == '@' { word() } else { letter.to_string() }).collect();
            text += &line;
            self.by_line.insert(line, key);
        }
        self.chunks.push(Chunk { text, role, function: function.unwrap_or(key) });
        key
    }

    fn statement(&mut self, function: Key) -> Key {
        let template = self.language.statements[self.random.usize(..self.language.statements.len())];
        self.chunk(template, Role::Statement, Some(function))
    }

    fn function(&mut self) -> Vec<Key> {
        let head = self.chunk(self.language.head, Role::Head, None);
        let mut keys = vec![head];
        for _ in 0..self.random.usize(0..4) {
            keys.push(self.statement(head));
        }
        keys.push(self.chunk(self.language.tail, Role::Tail, Some(head)));
        keys
    }

    pub fn file(&mut self, functions: usize) -> Vec<Key> {
        let mut keys = vec![self.chunk(self.language.start, Role::Start, None)];
        let head = self.chunk(self.language.head, Role::Head, None);
        self.fixed.insert(head);
        keys.push(head);
        for template in self.language.statements {
            keys.push(self.chunk(template, Role::Statement, Some(head)));
        }
        keys.push(self.chunk(self.language.tail, Role::Tail, Some(head)));
        for _ in 1..functions {
            keys.extend(self.function());
        }
        keys
    }

    /// The key of its function's first line.
    pub fn function_of(&self, key: Key) -> Key {
        self.chunks[key].function
    }

    /// The key whose chunk has this line, which includes its line break.
    pub fn key_of(&self, line: &str) -> Option<Key> {
        self.by_line.get(line).copied()
    }

    pub fn render(&self, keys: &[Key]) -> String {
        let mut text = String::new();
        for (place, &key) in keys.iter().enumerate() {
            if self.chunks[key].role == Role::Head && place > 1 {
                text += self.language.between_functions;
            }
            text += &self.chunks[key].text;
        }
        text + self.language.end
    }

    /// Nothing unless the text is just those chunks, each once and in its own function.
    pub fn parse(&self, text: &str) -> Option<Vec<Key>> {
        let keys: Vec<Key> = text.split_inclusive('\n').filter_map(|line| self.key_of(line)).collect();
        let is_in_place = |pair: &[Key]| match self.chunks[pair[1]].role {
            Role::Start => false,
            Role::Head => matches!(self.chunks[pair[0]].role, Role::Start | Role::Tail),
            _ => self.function_of(pair[0]) == self.function_of(pair[1]) && self.chunks[pair[0]].role != Role::Tail,
        };
        let is_sound = keys.windows(2).all(is_in_place) && BTreeSet::from_iter(&keys).len() == keys.len();
        (is_sound && self.render(&keys) == text).then_some(keys)
    }

    /// Whether a function can be deleted without touching the keys in `others`.
    pub fn may_go(&self, function: Key, others: &BTreeSet<Key>) -> bool {
        !self.fixed.contains(&function) && others.iter().all(|other| self.function_of(*other) != function)
    }

    /// The file with a statement or a function added, replaced or deleted. It leaves alone the keys in `others`, which
    /// are others' uncommitted work, and the functions that they add.
    pub fn changed(&mut self, file: &[Key], others: &BTreeSet<Key>) -> Vec<Key> {
        let mut keys = file.to_vec();
        let at = self.random.usize(1..keys.len());
        let (key, role, function) = (keys[at], self.chunks[keys[at]].role, self.function_of(keys[at]));
        let whole = keys.iter().position(|key| *key == function).unwrap_or(at)
            ..keys.iter().rposition(|key| self.function_of(*key) == function).unwrap_or(at) + 1;
        let is_open = !self.fixed.contains(&function) && !others.contains(&function) && role != Role::Head;
        let is_free = is_open && role == Role::Statement && !others.contains(&key);
        match self.random.usize(..10) {
            0..=2 if is_open => keys.insert(at, self.statement(function)),
            3 | 4 if is_free => keys[at] = self.statement(function),
            5 if is_free => drop(keys.remove(at)),
            6 | 7 if self.may_go(function, others) => drop(keys.drain(whole)),
            8 => drop(keys.splice(whole.start..whole.start, self.function())),
            _ => drop(keys.splice(whole.end..whole.end, self.function())),
        }
        keys
    }
}

/// The old and new text that a model gives its edit tool, with about that many lines quoted above and below.
pub fn as_edit(before: &str, after: &str, above: usize, below: usize) -> (String, String) {
    let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let quote = |more: usize| {
        let (first, last) = (start.saturating_sub(above + more), end.saturating_sub(below + more));
        (old[first..old.len() - last].concat(), new[first..new.len() - last].concat())
    };
    // The tool needs old text that the file has once.
    let is_unique = |(old, _): &(String, String)| !old.is_empty() && before.find(old) == before.rfind(old);
    (0..).map(quote).find(is_unique).unwrap()
}
