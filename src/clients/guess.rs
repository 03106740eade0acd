//! Tools that a client's own table lacks. Other editors run Claude Code's hooks with tools of their
//! own, MCP servers bring more, and a new release of a client may rename an argument.

use std::path::PathBuf;

use serde_json::Value;

use super::{ToolUse, payload};
use crate::{base::Result, shell::patch};

const EDIT_WORDS: [&str; 9] = ["edit", "write", "replace", "patch", "insert", "create", "delete", "rename", "move"];
const SHELL_WORDS: [&str; 4] = ["terminal", "shell", "powershell", "bash"];
/// With one of these in its name, a tool only looks.
const READ_WORDS: [&str; 4] = ["get", "list", "read", "preview"];
/// With one of these arguments, a tool works on another machine.
const REMOTE_ARGUMENTS: [&str; 4] = ["host", "owner", "project_id", "bucket"];

/// A regular expression that finds each name which may be such a tool's, so that the hooks run for it.
pub fn likely_names() -> String {
    let words = EDIT_WORDS.iter().chain(&SHELL_WORDS);
    words
        .map(|word| format!("[{}{}]{}", word[..1].to_uppercase(), &word[..1], &word[1..]))
        .collect::<Vec<_>>()
        .join("|")
}

/// `known` is what the client's table made of the call. Where that is nothing or an error, this goes
/// by the tool's name and arguments.
pub fn unless_known(known: Result<ToolUse>, name: &str, input: &Value) -> Result<ToolUse> {
    let words = words_of(name);
    let has_word = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let unknown = |paths| Ok(ToolUse::UnknownEdit { name: name.to_owned(), paths });
    let is_remote = REMOTE_ARGUMENTS.iter().any(|argument| !input[argument].is_null());
    match known {
        Ok(ToolUse::Other) if is_remote || has_word(&READ_WORDS) => Ok(ToolUse::Other),
        Ok(ToolUse::Other) if has_word(&SHELL_WORDS) && payload::text(input, "command").is_some() => {
            payload::command(input, "cwd")
        }
        Ok(ToolUse::Other) if has_word(&EDIT_WORDS) => {
            let paths = paths_in("", input);
            let makes_a_folder = has_word(&["create"]) && has_word(&["directory", "folder"]);
            if makes_a_folder || paths.is_empty() && !has_word(&["file"]) { Ok(ToolUse::Other) } else { unknown(paths) }
        }
        // A known tool with arguments of another shape. With empty ones, it cannot write anything.
        Err(_) if has_text(input) && input["command"] != "" => unknown(paths_in("", input)),
        known => known,
    }
}

/// In lower case, from `snake_case` or `camelCase`.
fn words_of(name: &str) -> Vec<String> {
    let spaced: String = name.chars().flat_map(|c| [c.is_uppercase().then_some(' '), Some(c)]).flatten().collect();
    spaced.to_lowercase().split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect()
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
            let last_word = words_of(key).pop().unwrap_or_default();
            let names_a_file = matches!(
                last_word.trim_end_matches('s'),
                "path" | "file" | "filepath" | "filename" | "uri" | "source" | "destination"
            );
            let path = text.trim_start_matches("file://");
            if names_a_file && !path.contains("://") { vec![path.into()] } else { Vec::new() }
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
            ("powershell", json!({ "command": "ls" }), "command ls"),
            ("delete_directory", json!({ "path": "a" }), "edit a"),
            ("edit_file", json!({ "target": "a" }), "edit"),
            ("mcp__ci__dispatch_workflow", json!({ "path": "a" }), "other"),
            ("mcp__cloud__create_job", json!({ "profile": "a" }), "other"),
            ("mcp__wiki__get_edit_history", json!({ "path": "a" }), "other"),
            ("mcp__drive__edit", json!({ "uri": "https://example.com/a" }), "other"),
            ("mcp__ssh__remote_shell", json!({ "host": "h", "command": "rm a" }), "other"),
            ("TodoWrite", json!({ "todos": [{ "content": "write the file" }] }), "other"),
            ("write_bash", json!({ "shellId": "1", "input": "y" }), "other"),
            ("create_directory", json!({ "dirPath": "a" }), "other"),
            ("read_file", json!({ "filePath": "a" }), "other"),
            ("mcp__forge__create_or_update_file", json!({ "owner": "o", "path": "a", "content": "x" }), "other"),
        ] {
            let seen = match unless_known(Ok(ToolUse::Other), name, &input).unwrap() {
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
