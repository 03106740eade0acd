//! Whether a JSON or TOML file parses.

use bstr::ByteSlice;
use serde::de::IgnoredAny;

use crate::base::RepoPath;

/// Nothing for any other kind of file. Otherwise the line of its first error, from 1, if it has one.
pub fn first_error(path: &RepoPath, source: &[u8]) -> Option<Option<usize>> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    match path.as_path().extension()?.to_str()? {
        "json" => Some(serde_json::from_slice::<IgnoredAny>(source).err().map(|error| error.line().max(1))),
        "toml" => {
            let error = toml::from_slice::<toml::Table>(source).err();
            Some(error.map(|error| 1 + source[..error.span().map_or(0, |span| span.start)].find_iter("\n").count()))
        }
        _ => None,
    }
}
