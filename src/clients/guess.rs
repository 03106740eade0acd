//! Tools that a client's own table lacks. Other editors run Claude Code's hooks with tools of their
//! own, MCP servers bring more, and a new release of a client may rename an argument.

use std::path::PathBuf;

use serde_json::Value;

use super::{ToolUse, payload};
use crate::{base::Result, shell::patch};

/// For a hook's matcher, so that it runs for such tools too.
pub const NAMES_LIKE_AN_EDIT: &str = ".*([Ee]dit|[Ww]rite|[Rr]eplace|[Pp]atch|[Ii]nsert).*";

const EDIT_WORDS: [&str; 9] = ["edit", "write", "replace", "patch", "insert", "create", "delete", "rename", "move"];
const SHELL_WORDS: [&str; 3] = ["terminal", "shell", "bash"];
/// A tool with one of these arguments works on a server, though it names a file.
const REMOTE_ARGUMENTS: [&str; 4] = ["owner", "url", "project_id", "bucket"];

/// `known` is what the client's table made of the call.
pub fn fill_in(known: Result<ToolUse>, name: &str, input: &Value) -> Result<ToolUse> {
    let lower = name.to_lowercase();
    let has_word = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let unknown = |paths| Ok(ToolUse::UnknownEdit { name: name.to_owned(), paths });
    match known {
        Ok(ToolUse::Other) if has_word(&SHELL_WORDS) && payload::text(input, "command").is_some() => {
            payload::command(input, "cwd")
        }
        Ok(ToolUse::Other) if has_word(&EDIT_WORDS) && !lower.contains("directory") => {
            let paths = paths_in("", input);
            let is_remote = REMOTE_ARGUMENTS.iter().any(|argument| !input[argument].is_null());
            if paths.is_empty() || is_remote { Ok(ToolUse::Other) } else { unknown(paths) }
        }
        // A known tool with arguments of another shape. With none at all, it cannot write anything.
        Err(_) if has_text(input) => unknown(paths_in("", input)),
        Ok(ToolUse::Edit(edits)) if edits.is_empty() => unknown(paths_in("", input)),
        known => known,
    }
}

fn has_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(fields) => fields.values().any(has_text),
        _ => false,
    }
}

/// What the value of the argument `key`, or a patch in it, names as files.
fn paths_in(key: &str, value: &Value) -> Vec<PathBuf> {
    match value {
        Value::String(text) if text.contains('\n') => {
            let mut paths: Vec<PathBuf> = patch::read(text).into_iter().map(|file| PathBuf::from(file.path)).collect();
            paths.extend(text.lines().filter_map(|line| line.strip_prefix("+++ ")).map(PathBuf::from));
            paths
        }
        Value::String(text) => {
            let key = key.to_lowercase();
            let endings = ["path", "file", "filename", "uri"];
            let names_a_file = endings.iter().any(|ending| key.trim_end_matches('s').ends_with(ending));
            if names_a_file { vec![text.trim_start_matches("file://").into()] } else { Vec::new() }
        }
        Value::Array(items) => items.iter().flat_map(|item| paths_in(key, item)).collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| paths_in(key, value)).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_that_no_table_has_is_judged_by_its_name_and_arguments() {
        let patch = "*** Begin Patch\n*** Delete File: a\n*** End Patch\n";
        for (name, input, expected) in [
            ("replace_string_in_file", json!({ "filePath": "a", "oldString": "x", "newString": "y" }), "edit a"),
            (
                "multi_replace_string_in_file",
                json!({ "replacements": [{ "filePath": "a" }, { "filePath": "b" }] }),
                "edit a b",
            ),
            ("create_file", json!({ "filePath": "a", "content": "x\n" }), "edit a"),
            ("editFiles", json!({ "files": ["a"] }), "edit a"),
            ("apply_patch", json!({ "input": patch }), "edit a"),
            ("ApplyPatch", json!("--- a\n+++ a\n@@\n"), "edit a"),
            ("mcp__files__write_file", json!({ "path": "a", "content": "x" }), "edit a"),
            ("run_in_terminal", json!({ "command": "ls" }), "command ls"),
            ("TodoWrite", json!({ "todos": [{ "content": "write the file" }] }), "other"),
            ("write_bash", json!({ "shellId": "1", "input": "y" }), "other"),
            ("create_directory", json!({ "dirPath": "a" }), "other"),
            ("read_file", json!({ "filePath": "a" }), "other"),
            ("mcp__forge__create_or_update_file", json!({ "owner": "o", "path": "a", "content": "x" }), "other"),
        ] {
            let seen = match fill_in(Ok(ToolUse::Other), name, &input).unwrap() {
                ToolUse::UnknownEdit { paths, .. } => {
                    paths.iter().fold("edit".to_owned(), |all, path| format!("{all} {}", path.display()))
                }
                ToolUse::Command { text, .. } => format!("command {text}"),
                _ => "other".to_owned(),
            };
            assert_eq!(seen, expected, "{name}");
        }
    }
}
