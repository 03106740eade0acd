//! What one call's text says about one changed file.

use std::fs;

use super::{call_text::CallText, changed_file::ChangedFile, index::ActionIndex};
use crate::{
    base::{RepoPath, limits},
    clients::EditStep,
    credit::attribute::Action,
    git::{Repo, changed_at},
    pattern::{Kind, Pattern},
    shell::{Expression, Reach},
};

pub fn of_call(
    repo: &Repo,
    text: &CallText,
    actions: &ActionIndex,
    file: &ChangedFile,
    old_name: Option<&RepoPath>,
) -> Vec<Action> {
    let mut found = Vec::new();
    let mut rewrite: Option<Expression> = None;
    for (pattern, action) in actions.on(text, [&file.path].into_iter().chain(old_name)) {
        match action {
            // The move itself is recorded already.
            Action::Copy(_) | Action::Remove if old_name.is_some() => {}
            Action::Edit(steps) if old_name.is_some() && steps[..] == [EditStep::Delete] => {}

            // A file that was there is moved, and yet no rename was recognised. Its lines are not the mover's.
            Action::Copy(source)
                if file.head.is_none()
                    && is_moved(repo, text, actions, &source.into())
                    && !actions.existing.contains(&pattern.folder()) =>
            {
                found.push(Action::MayWrite)
            }
            Action::Copy(source) => found.push(copied(&source.into(), pattern, file)),
            Action::Append(text) => match (found.last_mut(), text) {
                (Some(Action::Append(Some(earlier))), Some(text)) => *earlier += text,
                (Some(Action::Content(earlier)), Some(text)) => earlier.extend(text.bytes()),
                _ => found.push(Action::Append(text.clone())),
            },

            // One line can be changed by several expressions, so they count as one.
            Action::Expression(expression) => rewrite.get_or_insert_default().then(expression),
            _ => found.push(action.clone()),
        }
    }
    // Where one step works on another's output, or builds words of its own, the text does not show all.
    let shows_all = rewrite.is_none()
        && found.iter().filter(|action| !matches!(action, Action::Touch | Action::Remove)).count() <= 1;
    found.extend(rewrite.map(Action::Expression));
    if text.reach == Reach::Anything || !shows_all {
        found.push(Action::MayWrite);
    } else if text.reach == Reach::NewFiles {
        found.push(Action::MayCreate);
    }
    found
}

fn is_moved(repo: &Repo, text: &CallText, actions: &ActionIndex, source: &RepoPath) -> bool {
    let Ok(source) = repo.locate(&repo.root, source.as_path()) else { return false };
    let removes_it = |(pattern, action): &(&Pattern, &Action)| {
        matches!(action, Action::Remove) && **pattern == Pattern::file(&source)
    };
    actions.existing.contains(&source) && actions.on(text, [&source]).iter().any(removes_it)
}

/// A source that is still as it was shows what the copy was given.
fn copied(source: &RepoPath, target: &Pattern, file: &ChangedFile) -> Action {
    let mut source = source.as_path().to_owned();
    let is_named = target.kind() == Kind::File;
    if !is_named {
        source.extend(file.path.as_path().strip_prefix(target.folder().as_path()));
    }
    let found =
        fs::metadata(&source).ok().filter(|found| found.is_file() && found.len() <= limits::FILE_BY_LINE as u64);
    let is_copy = |bytes: &[u8]| file.content.as_ref().is_some_and(|content| content.bytes == bytes);
    if let Some(found) = found
        && let Ok(bytes) = fs::read(&source)
        && (is_copy(&bytes)
            || changed_at(&found) < file.stat.stamp()
                && file.content.as_ref().is_some_and(|content| content.version.is_text()))
    {
        return Action::Content(bytes);
    }
    if is_named || source.symlink_metadata().is_ok() { Action::Overwrite } else { Action::MayWrite }
}
