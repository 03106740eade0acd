//! JSON settings, with their comments, order and layout kept.

use std::path::Path;

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode},
};
use serde_json::Value;

use super::{SERVER, invalid_file};
use crate::{
    base::Result,
    clients::config::{HOOK_MARK, JsonEntries, JsonExtension, ServerEntry},
};

/// Some clients accept comments and trailing commas. None accepts anything looser.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn parse(path: &Path, text: &str) -> Result<CstRootNode> {
    CstRootNode::parse(text, &JSONC).map_err(|cause| {
        let fault = format!("is not valid JSON at line {}: {}", cause.line_display(), cause.kind());
        invalid_file(path, &fault, "Correct that line")
    })
}

pub fn value(path: &Path, bytes: &[u8]) -> Result<Value> {
    Ok(parse(path, super::text(path, bytes)?)?.to_serde_value().unwrap_or_default())
}

/// What this file has that plain JSON does not.
pub fn extensions(bytes: &[u8]) -> Vec<JsonExtension> {
    let text = String::from_utf8_lossy(bytes);
    let rest = text.strip_prefix(super::BOM);
    let needs = |options| jsonc_parser::parse_to_value(rest.unwrap_or(&text), &options).is_err();
    let mut found = Vec::new();
    if rest.is_some() {
        found.push(JsonExtension::ByteOrderMark);
    }
    if needs(ParseOptions { allow_comments: false, ..JSONC }) {
        found.push(JsonExtension::Comment);
    }
    if needs(ParseOptions { allow_trailing_commas: false, ..JSONC }) {
        found.push(JsonExtension::TrailingComma);
    }
    found
}

pub fn merge(path: &Path, text: &str, entries: &JsonEntries, with_server: bool) -> Result<String> {
    let root = parse(path, text)?;
    let wrong = |key: &str, shape: &str| invalid_file(path, &format!("has {key} that is not {shape}"), "Correct it");
    let top = root.object_value_or_create().ok_or_else(|| wrong("a top level", "an object"))?;
    // Clients read the last of two equal keys, and this parser finds the first.
    let once = |parent: &CstObject, key: &str| {
        let count = parent.properties().iter().filter(|prop| prop.decoded_name().as_deref() == Some(key)).count();
        if count > 1 {
            return Err(invalid_file(path, &format!("has the key \"{key}\" twice"), "Merge the two"));
        }
        Ok(())
    };
    let object = |parent: &CstObject, key: &str| {
        once(parent, key)?;
        parent.object_value_or_create(key).ok_or_else(|| wrong(&format!("a \"{key}\""), "an object"))
    };

    if top.properties().is_empty() {
        for (key, value) in &entries.initial {
            top.append(key, input(value));
        }
    }
    for (key, value) in entries.required.iter().filter(|(key, _)| top.get(key).is_none()) {
        top.insert(0, key, input(value));
    }
    if with_server && let Some(ServerEntry { key, fields }) = &entries.server {
        // Field by field, so that an `env` which the user added stays.
        let server = object(&object(&top, key)?, SERVER)?;
        for (name, value) in fields.as_object().into_iter().flatten() {
            match server.get(name) {
                Some(prop) if prop.to_serde_value().as_ref() == Some(value) => {}
                Some(prop) if let Some((own, wanted)) = prop.object_value().zip(value.as_object()) => {
                    for (key, value) in wanted.iter().filter(|(key, _)| own.get(key).is_none()) {
                        own.append(key, input(value));
                    }
                }
                Some(prop) => prop.set_value(input(value)),
                None => {
                    server.append(name, input(value));
                }
            }
        }
    }
    if !entries.hooks.is_empty() {
        let hooks = object(&top, "hooks")?;
        let is_wanted = |event: &str, item: &CstNode| {
            entries.hooks.iter().any(|(name, wanted)| *name == event && item.to_serde_value().as_ref() == Some(wanted))
        };
        remove_hooks(&hooks, is_wanted);
        for (event, item) in &entries.hooks {
            once(&hooks, event)?;
            let list = hooks.array_value_or_create(event).ok_or_else(|| wrong(&format!("a \"{event}\""), "a list"))?;
            if !list.elements().iter().any(|present| is_wanted(event, present)) {
                list.append(input(item));
            }
        }
    }
    Ok(root.to_string())
}

pub fn strip(path: &Path, text: &str, server_keys: &[&str]) -> Result<String> {
    let root = parse(path, text)?;
    let Some(top) = root.object_value() else { return Ok(text.to_owned()) };
    for servers in server_keys.iter().filter_map(|key| top.get(key)) {
        if let Some(server) = servers.object_value().and_then(|servers| servers.get(SERVER)) {
            server.remove();
            remove_if_empty(servers);
        }
    }
    if let Some(hooks) = top.get("hooks")
        && let Some(events) = hooks.object_value()
    {
        let removed_any = remove_hooks(&events, |_, _| false);
        if removed_any {
            remove_if_empty(hooks);
        }
    }
    Ok(root.to_string())
}

/// Removes tagout's handlers, and the groups and events that had no other. Says whether it found any.
fn remove_hooks(hooks: &CstObject, keep: impl Fn(&str, &CstNode) -> bool) -> bool {
    let is_own = |handler: &CstNode| {
        handler.to_serde_value().is_some_and(|value| value["command"].as_str().is_some_and(|c| c.contains(HOOK_MARK)))
    };
    let mut found = false;
    for event in hooks.properties() {
        let (name, mut removed) = (event.decoded_name().unwrap_or_default(), false);
        let items = event.array_value().map(|list| list.elements()).unwrap_or_default();
        for item in items.into_iter().filter(|item| !keep(&name, item)) {
            let group = item.as_object().and_then(|group| group.array_value("hooks"));
            let (own, others): (Vec<_>, Vec<_>) =
                group.map_or_else(|| vec![item.clone()], |group| group.elements()).into_iter().partition(is_own);
            if own.is_empty() {
                continue;
            }
            removed = true;
            if others.is_empty() {
                item.remove();
            } else {
                for handler in own {
                    handler.remove();
                }
            }
        }
        if removed {
            found = true;
            remove_if_empty(event);
        }
    }
    found
}

/// An object or a list that holds a comment does not count as empty.
fn remove_if_empty(prop: CstObjectProp) {
    let text: String = prop.value().map(|value| value.to_string()).unwrap_or_default().split_whitespace().collect();
    if text == "{}" || text == "[]" {
        prop.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
