//! Whether a JSON or TOML file parses.

use std::collections::HashSet;

use bstr::ByteSlice;
use jsonc_parser::ast::Value;
use serde::de::IgnoredAny;

use crate::base::{RepoPath, limits};

/// The lines, from 1, at which a parser gives up. Nothing for any other kind of file, or one that is too long.
pub fn errors(path: &RepoPath, source: &[u8]) -> Option<Vec<usize>> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    match path.as_path().extension()?.to_str().filter(|_| source.len() <= limits::PARSED)? {
        "json" | "jsonc" => {
            let strict = serde_json::from_slice::<IgnoredAny>(source).err().map(|error| error.line().max(1));
            // Many such files may have comments. The first of those would hide every real error below it.
            let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
            let text = source.to_str_lossy();
            let lenient = match jsonc_parser::parse_to_ast(&text, &Default::default(), &options) {
                Ok(parsed) => parsed.value.map(|value| repeated_keys(&value, source)).unwrap_or_default(),
                Err(error) => Vec::from_iter(strict.map(|_| error.line_display())),
            };
            Some(strict.into_iter().chain(lenient).collect())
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

/// JSON allows a key twice, and its readers drop one of the two values.
fn repeated_keys(top: &Value, source: &[u8]) -> Vec<usize> {
    let (mut offsets, mut values) = (Vec::new(), vec![top]);
    while let Some(value) = values.pop() {
        let mut keys = HashSet::new();
        values.extend(value.as_array().into_iter().flat_map(|array| &array.elements));
        for property in value.as_object().into_iter().flat_map(|object| &object.properties) {
            offsets.extend((!keys.insert(property.name.as_str())).then_some(property.range.start));
            values.push(&property.value);
        }
    }
    let breaks = Vec::from_iter(source.find_iter("\n"));
    offsets.into_iter().map(|offset| 1 + breaks.partition_point(|at| *at < offset)).collect()
}
