//! A version of a file: its name in the ledger, and its bytes.

use bytes::Bytes;

use super::LedgerTx;
use crate::{
    base::{Error, FileMode, Result, limits},
    git::Blob,
    store::stored_as,
    weave::OPAQUE,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Form {
    Text,
    /// Binary, a symbolic link, or too long to track by line.
    Whole,
    /// Too long to store, or not to be had from git.
    Unstored,
}

const FORMS: [Form; 3] = [Form::Text, Form::Whole, Form::Unstored];
const MODES: [FileMode; 3] = [FileMode::Regular, FileMode::Executable, FileMode::Symlink];

#[derive(Clone, Copy, Debug, Eq)]
pub struct Version {
    hash: [u8; 32],
    form: Form,
    pub mode: FileMode,
}

stored_as!(Version, Bytes, |version| version.to_bytes(), |bytes: Vec<u8>| Version::from_bytes(&bytes));

#[derive(Clone)]
pub struct Content {
    pub version: Version,
    pub bytes: Bytes,
}

/// The form does not count, so that a stored file is still the same after a limit has changed.
impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        (self.hash, self.mode) == (other.hash, other.mode)
    }
}

impl Version {
    pub fn to_bytes(self) -> Vec<u8> {
        [&[self.form as u8 * 4 + self.mode as u8][..], &self.hash].concat()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&tag, hash) = bytes.split_first()?;
        Some(Self {
            hash: hash.try_into().ok()?,
            form: *FORMS.get(usize::from(tag / 4))?,
            mode: *MODES.get(usize::from(tag % 4))?,
        })
    }

    pub fn is_text(self) -> bool {
        self.form == Form::Text
    }

    pub fn is_stored(self) -> bool {
        self.form != Form::Unstored
    }

    pub fn hash(self) -> [u8; 32] {
        self.hash
    }

    pub fn has_same_bytes(self, other: Version) -> bool {
        self.hash == other.hash
    }

    /// The one line that stands for a whole file in its weave.
    fn stand_in(self) -> Bytes {
        let is_link = u8::from(self.mode == FileMode::Symlink);
        format!("{}{}{is_link}{}", char::from(OPAQUE), self.form as u8, blake3::Hash::from(self.hash).to_hex()).into()
    }
}

pub fn version(content: &Option<Content>) -> Option<Version> {
    content.as_ref().map(|content| content.version)
}

impl Content {
    pub fn new(bytes: Bytes, mode: FileMode) -> Self {
        let is_text = mode != FileMode::Symlink
            && bytes.len() <= limits::FILE_BY_LINE
            && bstr::ByteSlice::find_byte(&bytes[..], OPAQUE).is_none()
            && (bytes.len() <= limits::LINES || bytes.iter().filter(|byte| **byte == b'\n').count() <= limits::LINES);
        Self {
            version: Version {
                hash: blake3::hash(&bytes).into(),
                form: if is_text { Form::Text } else { Form::Whole },
                mode,
            },
            bytes,
        }
    }

    /// `sign` changes whenever the file does.
    pub fn unstored(sign: &str, mode: FileMode) -> Self {
        Self {
            version: Version { hash: blake3::hash(sign.as_bytes()).into(), form: Form::Unstored, mode },
            bytes: Bytes::new(),
        }
    }

    pub fn of_blob(blob: &Blob) -> Self {
        match blob.content() {
            Some(bytes) => Self::new(bytes, blob.mode),
            None => Self::unstored(&blob.entry.id, blob.mode),
        }
    }

    pub fn with_mode(self, mode: FileMode) -> Self {
        Self { version: Version { mode, ..self.version }, ..self }
    }

    /// Whether a diff has use for its bytes.
    pub fn is_shown(&self) -> bool {
        self.version.is_text() || self.version.mode == FileMode::Symlink
    }

    /// What a weave has for it.
    pub fn woven(&self) -> Bytes {
        if self.version.is_text() { self.bytes.clone() } else { self.version.stand_in() }
    }
}

impl LedgerTx<'_> {
    pub fn load_woven(&self, version: Option<Version>) -> Result<Option<Bytes>> {
        version
            .map(|version| if version.is_text() { Ok(self.load(version)?.bytes) } else { Ok(version.stand_in()) })
            .transpose()
    }

    /// The file that a weave's rendering stands for. `known` may have one that was never stored.
    pub fn unweave(&self, woven: Vec<u8>, mode: FileMode, known: Option<&Content>) -> Result<Content> {
        let [OPAQUE, form, is_link, hex @ ..] = &woven[..] else {
            return Ok(Content::new(woven.into(), if mode == FileMode::Symlink { FileMode::Regular } else { mode }));
        };
        let hash = blake3::Hash::from_hex(hex)
            .map_err(|_| Error::internal("a whole file was mixed with lines of text"))?
            .into();
        let mode = if *is_link == b'1' {
            FileMode::Symlink
        } else if mode == FileMode::Symlink {
            FileMode::Regular
        } else {
            mode
        };
        let version = Version { hash, form: if *form == b'2' { Form::Unstored } else { Form::Whole }, mode };
        match known.filter(|known| known.version.hash == hash) {
            Some(known) => Ok(Content { version, bytes: known.bytes.clone() }),
            None => self.load(version),
        }
    }
}
