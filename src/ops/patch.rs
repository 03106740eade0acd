//! One file's change, as a reply lists it and as a patch that `git apply` takes.

use std::fmt;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{FileMode, RepoPath, text},
    ledger::Content,
    weave,
};

const SHOWN: usize = 30;

/// As git writes a name: in quotes if it has a character that would end or garble it.
fn name(side: &str, path: &RepoPath) -> Vec<u8> {
    let bytes = path.as_bytes();
    let is_special = |byte: &u8| byte.is_ascii_control() || b"\"\\".contains(byte);
    if !bytes.iter().any(is_special) {
        return [side.as_bytes(), bytes].concat();
    }
    let escaped =
        bytes.iter().flat_map(|byte| if is_special(byte) { format!("\\{byte:03o}").into_bytes() } else { vec![*byte] });
    format!("\"{side}").bytes().chain(escaped).chain([b'"']).collect()
}

/// The patch, and how many lines it adds and removes.
pub fn of_file(
    from: &RepoPath,
    to: &RepoPath,
    before: Option<&Content>,
    after: Option<&Content>,
) -> (Vec<u8>, usize, usize) {
    let mut patch = Vec::new();
    let mut line = |parts: &[&[u8]]| patch.extend(parts.concat().into_iter().chain([b'\n']));
    line(&[b"diff --git ", &name("a/", from), b" ", &name("b/", to)]);
    let mode = |content: &Content| content.version.mode.octal().as_bytes();
    match (before, after) {
        (None, Some(after)) => line(&[b"new file mode ", mode(after)]),
        (Some(before), None) => line(&[b"deleted file mode ", mode(before)]),
        (Some(before), Some(after)) if mode(before) != mode(after) => {
            line(&[b"old mode ", mode(before), b"\nnew mode ", mode(after)])
        }
        _ => {}
    }
    if from != to {
        line(&[b"rename from ", &name("", from), b"\nrename to ", &name("", to)]);
    }
    let side = |content: Option<&Content>, side: &str, path: &RepoPath| {
        content.map_or(b"/dev/null".to_vec(), |_| name(side, path))
    };
    let old = before.map_or(&[][..], |content| &content.bytes);
    let new = after.map_or(&[][..], |content| &content.bytes);
    let has_same_bytes = match (before, after) {
        (Some(old), Some(new)) => old.version.has_same_bytes(new.version),
        _ => before.or(after).is_none_or(|only| only.version.is_text() && only.bytes.is_empty()),
    };
    if has_same_bytes {
        return (patch, 0, 0);
    }
    if before
        .iter()
        .chain(&after)
        .any(|content| !content.version.is_text() && content.version.mode != FileMode::Symlink)
    {
        line(&[b"Binary files ", &side(before, "a/", from), b" and ", &side(after, "b/", to), b" differ"]);
        return (patch, 0, 0);
    }
    // A tab ends a name that has a space in it.
    let end = |path: &RepoPath| if path.as_bytes().contains(&b' ') { &b"\t"[..] } else { b"" };
    line(&[b"--- ", &side(before, "a/", from), end(from), b"\n+++ ", &side(after, "b/", to), end(to)]);
    let (hunks, added, removed) = weave::unified(old, new);
    patch.extend(hunks);
    (patch, added, removed)
}

#[derive(Serialize, JsonSchema)]
pub struct FileChange {
    pub path: RepoPath,
    /// `modify`, `create`, `delete` or `rename`.
    pub action: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_to: Option<RepoPath>,
    pub added: usize,
    pub removed: usize,
    /// A unified diff, in a dry run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// Its lines were not counted.
    #[serde(skip)]
    pub is_whole: bool,
}

impl FileChange {
    pub fn of(
        from: &RepoPath,
        to: &RepoPath,
        before: Option<&Content>,
        after: Option<&Content>,
        with_diff: bool,
    ) -> Self {
        let (diff, added, removed) = of_file(from, to, before, after);
        let action = match (before, after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ if from != to => "rename",
            _ => "modify",
        };
        Self {
            path: from.clone(),
            action,
            renamed_to: (from != to).then(|| to.clone()),
            added,
            removed,
            diff: with_diff.then(|| diff.to_str_lossy().into_owned()),
            is_whole: before.iter().chain(&after).any(|content| !content.is_shown()),
        }
    }

    /// For a file whose content is not looked at.
    pub fn whole(path: &RepoPath, exists: bool) -> Self {
        let action = if exists { "modify" } else { "create" };
        Self { path: path.clone(), action, renamed_to: None, added: 0, removed: 0, diff: None, is_whole: true }
    }

    /// One line for each file, then their diffs.
    pub fn write_all(f: &mut fmt::Formatter<'_>, files: &[FileChange]) -> fmt::Result {
        for FileChange { path, action, renamed_to, added, removed, is_whole, .. } in files.iter().take(SHOWN) {
            let to = renamed_to.as_ref().map(|to| format!(" to {to}")).unwrap_or_default();
            let size = if *is_whole { "the whole file".to_owned() } else { format!("+{added} -{removed}") };
            writeln!(f, "  {action} {path}{to} ({size})")?;
        }
        f.write_str(&text::last_row(files.len().saturating_sub(SHOWN)))?;
        for diff in files.iter().filter_map(|file| file.diff.as_ref()) {
            f.write_str(&diff.replace("\r\n", "\n"))?;
        }
        Ok(())
    }
}
