//! The glob grammar.

use bstr::ByteSlice;

/// A character of a path, or a byte that is not UTF-8, placed past the last character.
pub type Unit = u32;

const RAW_BYTE: Unit = 0x11_0000;
pub const SLASH: Unit = '/' as Unit;
const DEEPEST_BRACES: usize = 32;

#[derive(Clone, Debug)]
pub enum Part {
    Literal(Unit),
    /// One character other than a slash. `?` is the negation of no ranges.
    Class {
        ranges: Vec<(Unit, Unit)>,
        negated: bool,
    },
    /// `*`
    Name,
    /// `**/`
    Folders,
    /// `**` at the end
    Rest,
    Either(Vec<Vec<Part>>),
}

pub fn units(bytes: &[u8]) -> impl Iterator<Item = Unit> {
    <[u8]>::utf8_chunks(bytes).flat_map(|chunk| {
        let raw = chunk.invalid().iter().map(|&byte| RAW_BYTE + Unit::from(byte));
        chunk.valid().chars().map(Unit::from).chain(raw)
    })
}

pub fn encode(units: impl Iterator<Item = Unit>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for unit in units {
        match char::from_u32(unit) {
            Some(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            None => bytes.push(unit as u8),
        }
    }
    bytes
}

pub fn lower(unit: Unit) -> Unit {
    char::from_u32(unit).and_then(|c| c.to_lowercase().next()).map_or(unit, Unit::from)
}

pub fn upper(unit: Unit) -> Unit {
    char::from_u32(unit).and_then(|c| c.to_uppercase().next()).map_or(unit, Unit::from)
}

pub fn is_in_paths(unit: Unit) -> bool {
    unit != 0 && (char::from_u32(unit).is_some() || (RAW_BYTE + 0x80..=RAW_BYTE + 0xff).contains(&unit))
}

/// A plain path as a glob.
pub fn plain(path: &[u8], with_below: bool) -> Vec<Part> {
    let mut parts: Vec<Part> = units(path).map(Part::Literal).collect();
    if with_below {
        parts.push(Part::Either(vec![vec![], vec![Part::Literal(SLASH), Part::Rest]]));
    }
    parts
}

/// The whole folders before the first wildcard, without their escapes.
pub fn plain_start(glob: &[u8]) -> Vec<u8> {
    let mut path = Vec::new();
    let mut bytes = glob.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'*' | b'?' | b'[' | b'{' => break,
            b'\\' => path.extend(bytes.next()),
            _ => path.push(byte),
        }
    }
    path.truncate(path.rfind_byte(b'/').unwrap_or(0));
    path
}

/// The error completes the sentence "the pattern …".
pub fn parse(glob: &[u8]) -> Result<Vec<Part>, &'static str> {
    Parser { units: units(glob).collect(), at: 0 }.sequence(0, true)
}

struct Parser {
    units: Vec<Unit>,
    at: usize,
}

impl Parser {
    fn peek(&self) -> Option<char> {
        self.units.get(self.at).map(|&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn eat(&mut self, wanted: char) -> bool {
        let found = self.peek() == Some(wanted);
        if found {
            self.at += 1;
        }
        found
    }

    /// The next character, taken literally after a backslash.
    fn literal(&mut self) -> Option<Unit> {
        self.eat('\\');
        self.at += 1;
        self.units.get(self.at - 1).copied()
    }

    fn ends_here(&self, depth: usize) -> bool {
        self.peek().is_none_or(|c| depth > 0 && matches!(c, ',' | '}'))
    }

    fn sequence(&mut self, depth: usize, mut starts_name: bool) -> Result<Vec<Part>, &'static str> {
        let mut parts = Vec::new();
        while !self.ends_here(depth) {
            let part = if self.eat('*') {
                self.stars(depth, starts_name)
            } else if self.eat('?') {
                Part::Class { ranges: Vec::new(), negated: true }
            } else if self.eat('[') {
                self.class()?
            } else if self.eat('{') {
                self.alternatives(depth + 1, starts_name)?
            } else if self.eat('}') {
                return Err("has a } without its {");
            } else {
                Part::Literal(self.literal().ok_or("ends in a backslash")?)
            };
            starts_name = matches!(part, Part::Literal(SLASH) | Part::Folders);
            parts.push(part);
        }
        Ok(parts)
    }

    fn stars(&mut self, depth: usize, starts_name: bool) -> Part {
        let whole_name = self.eat('*') && starts_name;
        while self.eat('*') {}
        if whole_name && self.eat('/') {
            Part::Folders
        } else if whole_name && self.ends_here(depth) {
            Part::Rest
        } else {
            Part::Name
        }
    }

    fn class(&mut self) -> Result<Part, &'static str> {
        const UNCLOSED: &str = "has a [ without its ]";
        let negated = self.eat('!') || self.eat('^');
        let mut ranges = Vec::new();
        while ranges.is_empty() || !self.eat(']') {
            let low = self.literal().ok_or(UNCLOSED)?;
            let is_range = self.units.get(self.at + 1) != Some(&Unit::from(']')) && self.eat('-');
            let high = if is_range { self.literal().ok_or(UNCLOSED)? } else { low };
            if low > high {
                return Err("has a range that runs backwards");
            }
            ranges.push((low, high));
        }
        Ok(Part::Class { ranges, negated })
    }

    fn alternatives(&mut self, depth: usize, starts_name: bool) -> Result<Part, &'static str> {
        if depth > DEEPEST_BRACES {
            return Err("nests braces more than 32 deep");
        }
        let mut choices = vec![self.sequence(depth, starts_name)?];
        while self.eat(',') {
            choices.push(self.sequence(depth, starts_name)?);
        }
        if self.eat('}') { Ok(Part::Either(choices)) } else { Err("has a { without its }") }
    }
}
