//! Whether a JSON or TOML file parses.

use bstr::ByteSlice;
use serde::de::IgnoredAny;

use crate::base::{RepoPath, limits};

/// The lines, from 1, at which a parser gives up. Nothing for any other kind of file, or one that is too long.
pub fn errors(path: &RepoPath, source: &[u8]) -> Option<Vec<usize>> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    match path.as_path().extension()?.to_str().filter(|_| source.len() <= limits::PARSED)? {
        "json" | "jsonc" => {
            let Err(strict) = serde_json::from_slice::<IgnoredAny>(source) else { return Some(Vec::new()) };
            // Many such files may have comments. The first of those would hide every real error below it.
            let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
            let lenient = jsonc_parser::parse_to_ast(&source.to_str_lossy(), &Default::default(), &options).err();
            Some([strict.line().max(1)].into_iter().chain(lenient.map(|error| error.line_display())).collect())
        }
        "toml" => {
            let error = toml::from_slice::<toml::Table>(source).err();
            let line = |error: toml::de::Error| {
                1 + source[..error.span().map_or(0, |span| span.start)].find_iter("\n").count()
            };
            Some(Vec::from_iter(error.map(line)))
        }
        _ => None,
    }
}
