//! A marked run of lines in a file that belongs to someone else. Taking it out undoes putting it in,
//! to the byte.

use std::{ops::Range, path::Path};

use bstr::ByteSlice;

use crate::base::{Code, Error, Result};

pub struct Markers {
    pub begin: &'static str,
    pub end: &'static str,
}

/// For shell scripts and ignore files.
pub const HASH: Markers = Markers { begin: "# >>> tagout >>>", end: "# <<< tagout <<<" };

const BOM: &[u8] = b"\xef\xbb\xbf";

impl Markers {
    /// The block's lines, markers included.
    pub fn find(&self, path: &Path, text: &[u8]) -> Result<Option<Range<usize>>> {
        let mut at = if text.starts_with(BOM) { BOM.len() } else { 0 };
        let mut begin = None;
        for line in text[at..].lines_with_terminator() {
            match begin {
                None if line.trim() == self.begin.as_bytes() => begin = Some(at),
                Some(begin) if line.trim() == self.end.as_bytes() => return Ok(Some(begin..at + line.len())),
                // The user appended to a file that had no final newline.
                Some(begin) if line.starts_with(self.end.as_bytes()) => return Ok(Some(begin..at + self.end.len())),
                // Going on to a later end would take the user's lines in between for tagout's.
                Some(_) if line.trim() == self.begin.as_bytes() => break,
                _ => {}
            }
            at += line.len();
        }
        if begin.is_none() {
            return Ok(None);
        }
        let message = format!("{} has the line `{}` with no `{}` after it", path.display(), self.begin, self.end);
        Err(Error::new(Code::InvalidSettings, message, "Put that line back, or delete tagout's lines, and try again."))
    }

    /// Replaces the block, or adds it at `offset`, which is the start of a line or the file's end.
    pub fn put(&self, path: &Path, text: &[u8], offset: usize, body: &str) -> Result<Vec<u8>> {
        let is_crlf = text.lines_with_terminator().next().is_some_and(|line| line.ends_with(b"\r\n"));
        let newline = if is_crlf { "\r\n" } else { "\n" };
        let block = format!("{}\n{}\n{}", self.begin, body.trim_end(), self.end).replace('\n', newline);
        let starts_line = |at: usize| text[..at].ends_with(b"\n") || at == 0 || &text[..at] == BOM;
        let (range, block) = match self.find(path, text)? {
            Some(old) if starts_line(old.end) || old.end < text.len() => (old, block + newline),
            Some(old) => (old, block),
            None if starts_line(offset) => (offset..offset, block + newline),
            // The file had no final newline and still has none, so `take` knows to remove this one.
            None => (offset..offset, format!("{newline}{block}")),
        };
        Ok([&text[..range.start], block.as_bytes(), &text[range.end..]].concat())
    }

    pub fn take(&self, path: &Path, text: &[u8]) -> Result<Vec<u8>> {
        let Some(block) = self.find(path, text)? else { return Ok(text.to_vec()) };
        let mut before = &text[..block.start];
        if block.end == text.len() && !text.ends_with(b"\n") {
            before = before.strip_suffix(b"\r\n").or(before.strip_suffix(b"\n")).unwrap_or(before);
        }
        Ok([before, &text[block.end..]].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_a_block_out_undoes_putting_it_in() {
        let path = Path::new("file");
        for text in [&b""[..], b"a", b"a\n", b"a\r\nb", b"a\r\n", b"\n\n", BOM, b"\xef\xbb\xbfa\n", b"caf\xe9\n"] {
            let once = HASH.put(path, text, text.len(), "one\ntwo\n").unwrap();
            let twice = HASH.put(path, &once, once.len(), "three\n").unwrap();
            assert_eq!(twice, HASH.put(path, text, text.len(), "three").unwrap());
            assert_eq!(HASH.take(path, &twice).unwrap().as_bstr(), text.as_bstr());
        }
    }

    #[test]
    fn text_that_was_appended_to_the_last_marker_is_kept() {
        let path = Path::new("file");
        let text = [&HASH.put(path, b"mine", 4, "one").unwrap()[..], b"more\n"].concat();
        assert_eq!(HASH.take(path, &text).unwrap().as_bstr(), "mine\nmore\n");
        assert!(HASH.put(path, &text, 0, "two").unwrap().ends_with(b"two\n# <<< tagout <<<\nmore\n"));
    }

    #[test]
    fn a_block_with_no_end_is_refused() {
        let text = b"# >>> tagout >>>\nmine\n# >>> tagout >>>\n# <<< tagout <<<\n";
        assert!(HASH.take(Path::new("file"), text).is_err());
    }
}
