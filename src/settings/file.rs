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
    // A byte order mark selects UTF-16. A stray byte, such as Latin-1 in a comment, is replaced.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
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
