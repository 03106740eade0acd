//! Reading what a client sends to its hook.

use std::{
    collections::BTreeMap,
    io,
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value, value::RawValue};

use super::{EditStep, FileEdit, ToolUse};
use crate::{
    base::{Code, Error, Result, limits},
    shell::{patch, patch::Step},
};

const LIMIT: usize = 64 << 20;
const MOST_VALUES: usize = 200_000;
const MOST_FIELDS: usize = 100;
/// No field that tagout reads lies deeper.
const DEEPEST_KEPT: usize = 3;
const HINT: &str = "Run `tagout doctor`. If the client is newer than tagout, upgrade tagout.";

pub fn read(mut from: impl Read) -> Result<Value> {
    let mut bytes = Vec::new();
    let unreadable = |cause: String| Error::invalid(format!("the hook's input {cause}"), HINT);
    let outcome = from.by_ref().take(LIMIT as u64 + 1).read_to_end(&mut bytes);
    outcome.map_err(|cause| unreadable(format!("cannot be read: {cause}")))?;
    if bytes.len() > LIMIT {
        // The client may take a closed pipe for a failure.
        io::copy(&mut from, &mut io::sink()).ok();
        let message = format!("the hook's input is over the limit of {}", limits::size(LIMIT));
        return Err(Error::new(
            Code::LimitExceeded,
            message,
            "This edit is credited to nobody. Write so large a file with a shell command instead.",
        ));
    }
    let text = String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes));
    match parse(&text, DEEPEST_KEPT).or_else(|_| parse(&without_lone_surrogates(&text), DEEPEST_KEPT)) {
        Ok(payload @ Value::Object(_)) => Ok(payload),
        Ok(_) => Err(unreadable("is not a JSON object".into())),
        Err(cause) => Err(unreadable(format!("is not JSON: {cause}"))),
    }
}

/// A value takes many times the room of its text. So a list of very many, as in a tool's output, is
/// left out, and so is an object that is made of them.
fn parse(text: &str, depth: usize) -> serde_json::Result<Value> {
    let (in_all, at_the_top) = count_values(text);
    if in_all <= MOST_VALUES {
        return serde_json::from_str(text);
    }
    if depth == 0 || at_the_top > MOST_FIELDS || !text.trim_start().starts_with('{') {
        return Ok(Value::Null);
    }
    let mut fields = Map::new();
    let mut left = MOST_VALUES;
    for (name, value) in serde_json::from_str::<BTreeMap<String, &RawValue>>(text)? {
        // Small fields always stay. The others share one allowance.
        let count = count_values(value.get()).0;
        if count <= MOST_FIELDS || left > 0 {
            fields.insert(name, parse(value.get(), depth - 1)?);
        }
        if (MOST_FIELDS..=MOST_VALUES).contains(&count) {
            left = left.saturating_sub(count);
        }
    }
    Ok(Value::Object(fields))
}

/// About how many values a JSON text has, in all and in its outermost list or object.
fn count_values(text: &str) -> (usize, usize) {
    let (mut in_all, mut at_the_top, mut depth) = (0, 0, 0_i64);
    let (mut bytes, mut is_in_string) = (text.bytes(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => drop(bytes.next()),
            _ if is_in_string => {}
            b'[' | b'{' => (depth, in_all) = (depth + 1, in_all + 1),
            b']' | b'}' => depth -= 1,
            b',' => (in_all, at_the_top) = (in_all + 1, at_the_top + usize::from(depth == 1)),
            _ => {}
        }
    }
    (in_all, at_the_top)
}

/// JavaScript leaves half a character behind where it cuts a tool's output short.
fn without_lone_surrogates(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut whole, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find('\\') {
        whole.push_str(&rest[..at]);
        rest = &rest[at..];
        let (kept, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (&rest[..12], 12),
            (Some(0xd800..=0xdfff), _) => ("\u{fffd}", 6),
            _ if rest.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        whole.push_str(kept);
        rest = &rest[length..];
    }
    whole + rest
}

/// An empty string counts as missing.
pub fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value[key].as_str().filter(|text| !text.is_empty())
}

pub fn required<'a>(value: &'a Value, key: &str) -> Result<&'a str> {
    text(value, key).ok_or_else(|| Error::invalid(format!("the hook's input has no {key}"), HINT))
}

pub fn folder(value: &Value, key: &str, from: &Path) -> PathBuf {
    text(value, key).map_or_else(|| from.to_owned(), |folder| from.join(folder))
}

/// The names that a client's edit tools give their arguments.
pub struct Names {
    pub path: &'static str,
    pub old: &'static str,
    pub new: &'static str,
    pub all: &'static str,
    pub content: &'static str,
}

/// A tool that replaces text in one file, or writes it whole.
pub fn edit(input: &Value, names: &Names) -> Result<ToolUse> {
    let path = PathBuf::from(required(input, names.path)?);
    let steps = input["edits"].as_array().filter(|steps| !steps.is_empty());
    let mut edits = Vec::new();
    for step in steps.map_or(std::slice::from_ref(input), Vec::as_slice) {
        let change = match (step[names.old].as_str(), step[names.new].as_str(), step[names.content].as_str()) {
            // With no old text, an edit tool creates the file.
            (Some(""), Some(content), _) | (None, _, Some(content)) => EditStep::Write(content.into()),
            (Some(old), Some(new), _) => {
                EditStep::Replace { old: old.into(), new: new.into(), all: step[names.all] == true }
            }
            _ => return Err(Error::invalid("the hook's input has an edit with no text", HINT)),
        };
        edits.push(FileEdit { path: path.clone(), change });
    }
    Ok(ToolUse::Edit(edits))
}

/// A tool that changes the one file which the argument `path` names, in this way.
pub fn change(input: &Value, path: &str, change: EditStep) -> Result<ToolUse> {
    Ok(ToolUse::Edit(vec![FileEdit { path: required(input, path)?.into(), change }]))
}

pub fn patch(text: &str) -> ToolUse {
    let edits = patch::read(text).into_iter().flat_map(|file| {
        let changes = match file.step {
            Step::Add(content) => vec![EditStep::Write(content)],
            Step::Update(hunks) => EditStep::of_patch(hunks),
            Step::Delete => vec![EditStep::Delete],
            Step::Move => vec![EditStep::Unknown],
        };
        changes.into_iter().map(move |change| FileEdit { path: PathBuf::from(&file.path), change })
    });
    ToolUse::Edit(edits.collect())
}

/// `folder` is where it starts, from the session's own.
pub fn command(input: &Value, folder: &str) -> Result<ToolUse> {
    Ok(ToolUse::Command {
        text: required(input, "command")?.to_owned(),
        folder: text(input, folder).map(PathBuf::from),
    })
}

/// The call's own id, or where a client gives none, what its before and after have in common.
pub fn call_id(id: Option<&str>, name: &str, input: &Value) -> String {
    id.map_or_else(|| blake3::hash(format!("{name}{input}").as_bytes()).to_string(), str::to_owned)
}

/// A tool that shows a file. `first` counts from 1. A read that names no file is of no interest.
pub fn file_read(input: &Value, path: &str, first: Option<u64>, count: Option<u64>) -> ToolUse {
    // Without a count, the clients stop after this many lines.
    const USUAL_COUNT: u64 = 2000;
    let Some(path) = text(input, path) else { return ToolUse::Other };
    let first = first.unwrap_or(1).max(1);
    let last = first.saturating_add(count.unwrap_or(USUAL_COUNT)) - 1;
    ToolUse::Read { path: path.into(), lines: first as usize..=last as usize }
}

/// The same for a tool that names its first and last line.
pub fn range_read(input: &Value, path: &str, first: &Value, last: &Value) -> ToolUse {
    let count = last.as_u64().map(|last| last.saturating_add(1).saturating_sub(first.as_u64().unwrap_or(1)));
    file_read(input, path, first.as_u64(), count)
}

/// The texts among these fields, one after the other.
pub fn output<'a>(fields: impl IntoIterator<Item = &'a Value>) -> String {
    Vec::from_iter(fields.into_iter().filter_map(Value::as_str)).join("\n")
}
