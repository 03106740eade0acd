//! Reading a TOML file as editors save it.

use std::{fs, io, path::Path};

use crate::base::{Code, Error, Result};

/// A missing file is an empty one.
pub fn read(path: &Path) -> Result<toml::Table> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(toml::Table::new());
        }
        Err(cause) => return Err(Error::io("read", path, &cause)),
    };
    let text = decode(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    text.parse().map_err(|cause: toml::de::Error| {
        let line =
            cause.span().map_or(1, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
        let message = format!(
            "{} is not valid TOML at line {line}: {}",
            path.display(),
            cause.message().trim().replace('\n', ", ")
        );
        Error::new(Code::InvalidSettings, message, "Correct that line, or remove the file to use the defaults.")
    })
}

/// UTF-8, or UTF-16 with its mark. A stray byte, such as Latin-1 in a comment, is replaced.
fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().map(|pair| unit(*pair)).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}
