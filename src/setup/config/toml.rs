//! An MCP server's table in a TOML file. The parser only finds places, and the text is spliced
//! there, because writing a parsed document out again would change its line endings.

use std::{ops::Range, path::Path};

use serde_json::Value;
use toml_edit::{Document, Item, Table};

use super::{SERVER, invalid_file, line_at};
use crate::{
    base::{Error, Result},
    clients::config::ServerEntry,
};

fn parse<'a>(path: &Path, text: &'a str) -> Result<Document<&'a str>> {
    Document::parse(text).map_err(|cause| {
        let line = line_at(text.as_bytes(), cause.span().map_or(0, |span| span.start));
        let fault = format!("is not valid TOML at line {line}: {}", cause.message().trim().replace('\n', ", "));
        invalid_file(path, &fault, "Correct that line")
    })
}

pub fn value(path: &Path, bytes: &[u8]) -> Result<Value> {
    let text = super::text(path, bytes)?;
    parse(path, text)?;
    serde_json::to_value(text.parse::<::toml::Table>().map_err(Error::internal)?).map_err(Error::internal)
}

/// tagout's entry, which is only ever a `[table]` of its own.
fn server<'a>(path: &Path, document: &'a Document<&str>, servers_key: &str) -> Result<Option<&'a Table>> {
    let unusual = |name: &str| {
        invalid_file(
            path,
            &format!("has `{name}` in a form that tagout cannot edit"),
            &format!("Write each server as a [{servers_key}.NAME] table"),
        )
    };
    let Some(servers) = document.get(servers_key) else { return Ok(None) };
    match servers.as_table().ok_or_else(|| unusual(servers_key))?.get(SERVER) {
        None => Ok(None),
        Some(Item::Table(table)) if !table.is_dotted() && !table.is_implicit() => Ok(Some(table)),
        Some(_) => Err(unusual(&format!("{servers_key}.{SERVER}"))),
    }
}

pub fn merge(path: &Path, text: &str, entry: &ServerEntry) -> Result<String> {
    let servers_key = entry.key;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut text = text.to_owned();
    if server(path, &parse(path, &text)?, servers_key)?.is_none() {
        let gap = if text.is_empty() { 0 } else { 2 - usize::from(text.ends_with('\n')) };
        text += &format!("{}[{servers_key}.{SERVER}]{newline}", newline.repeat(gap));
    }
    for (key, wanted) in entry.fields.as_object().into_iter().flatten() {
        if value(path, text.as_bytes())?[servers_key][SERVER][key] == *wanted {
            continue;
        }
        let spelled = ::toml::Value::try_from(wanted).map_err(Error::internal)?.to_string();
        let document = parse(path, &text)?;
        let table = server(path, &document, servers_key)?.expect("it was added above");
        let (range, new) = match table.get(key).and_then(Item::as_value).and_then(toml_edit::Value::span) {
            Some(old) => (old, spelled),
            None => {
                let end = lines_of(&text, table).end;
                let lead = if text[..end].ends_with('\n') { "" } else { newline };
                (end..end, format!("{lead}{key} = {spelled}{newline}"))
            }
        };
        text.replace_range(range, &new);
    }
    parse(path, &text)?;
    Ok(text)
}

pub fn strip(path: &Path, text: &str, server_keys: &[&str]) -> Result<String> {
    let document = parse(path, text)?;
    let (mut tables, mut cuts) = (Vec::new(), Vec::new());
    for key in server_keys {
        tables.extend(server(path, &document, key)?);
    }
    while let Some(table) = tables.pop() {
        tables.extend(table.iter().filter_map(|(_, item)| item.as_table()));
        if !table.is_dotted() && !table.is_implicit() {
            cuts.push(lines_of(text, table));
        }
    }
    cuts.sort_by_key(|cut| cut.start);
    let mut text = text.to_owned();
    for cut in cuts.into_iter().rev() {
        let blank_line = ["\n\r\n", "\n\n"].iter().find(|gap| text[..cut.start].ends_with(**gap));
        text.replace_range(cut.start - blank_line.map_or(0, |gap| gap.len() - 1)..cut.end, "");
    }
    Ok(text)
}

/// From its header to the end of the line of its last value.
fn lines_of(text: &str, table: &Table) -> Range<usize> {
    let header = table.span().expect("a parsed table has a place");
    let last = table.get_values().iter().filter_map(|(_, value)| value.span()).map(|span| span.end).max();
    let last = last.unwrap_or(header.end);
    let end = text[last..].find('\n').map_or(text.len(), |at| last + at + 1);
    text[..header.start].rfind('\n').map_or(0, |at| at + 1)..end
}
