//! What one call's text says about one changed file.

use std::{collections::HashSet, fs};

use super::{ChangedFile, deed_index::DeedIndex};
use crate::{
    base::{RepoPath, limits},
    clients::EditStep,
    credit::{
        attribute::Sign,
        calls::{CallText, Deed},
    },
    git::{Repo, changed_at},
    pattern::{Kind, Pattern},
    shell::{Expression, How, Reach},
};

/// One thing that a window says about the file. It owns what its [`Sign`] borrows.
pub enum Fact {
    Edit(Vec<EditStep>),
    Content(Vec<u8>),
    Overwrite,
    Append(Option<String>),
    Rewrite(Expression),
    Remove,
    Touch,
    Generator,
    Formatter { fixes: bool },
    GitHooks(HashSet<Vec<u8>>),
    AnothersGitHooks(HashSet<Vec<u8>>),
    Reservation(HashSet<Vec<u8>>),
    MayCreate,
    MayWrite,
}

impl Fact {
    pub fn sign(&self, is_found: bool) -> Sign<'_> {
        match self {
            Fact::Edit(steps) => Sign::EditCall { steps, is_found },
            Fact::Content(content) => Sign::Content(content),
            Fact::Overwrite => Sign::Overwrite,
            Fact::Append(text) => Sign::Append(text.as_deref().map(str::as_bytes)),
            Fact::Rewrite(expression) => Sign::Expression { expression, names_file: true },
            Fact::Remove => Sign::Remove,
            Fact::Touch => Sign::Touch,
            Fact::Generator => Sign::Generator,
            Fact::Formatter { fixes } => Sign::Formatter { fixes: *fixes },
            Fact::GitHooks(own_lines) => Sign::GitHooks { own_lines },
            Fact::AnothersGitHooks(own_lines) => Sign::AnothersGitHooks { own_lines },
            Fact::Reservation(contested) => Sign::Reservation { contested },
            Fact::MayCreate => Sign::MayCreate,
            Fact::MayWrite => Sign::MayWrite,
        }
    }
}

pub fn of_call(
    repo: &Repo,
    text: &CallText,
    deeds: &DeedIndex,
    file: &ChangedFile,
    old_name: Option<&RepoPath>,
) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut rewrite: Option<Expression> = None;
    for (pattern, deed) in deeds.on(text, [&file.path].into_iter().chain(old_name)) {
        match deed {
            // The move itself is recorded already.
            Deed::Copy(_) | Deed::Shell(How::Remove) if old_name.is_some() => {}
            Deed::Edit(steps) if old_name.is_some() && steps[..] == [EditStep::Delete] => {}
            Deed::Edit(steps) => facts.push(Fact::Edit(steps.clone())),
            // A file that was there is moved, and yet no rename was recognised. Its lines are not the mover's.
            Deed::Copy(source)
                if file.head.is_none()
                    && is_moved(repo, text, deeds, &source.into())
                    && !deeds.existing.contains(&pattern.folder()) =>
            {
                facts.push(Fact::MayWrite)
            }
            Deed::Copy(source) => facts.push(copied(&source.into(), pattern, file)),
            Deed::Shell(How::Fill(text)) => facts.push(Fact::Content(text.clone().into())),
            Deed::Shell(How::Overwrite | How::Receive(_) | How::Patch(_)) => facts.push(Fact::Overwrite),
            Deed::Shell(How::Append(text)) => match (facts.last_mut(), text) {
                (Some(Fact::Append(Some(earlier))), Some(text)) => *earlier += text,
                (Some(Fact::Content(earlier)), Some(text)) => earlier.extend(text.bytes()),
                _ => facts.push(Fact::Append(text.clone())),
            },
            Deed::Shell(How::Touch) => facts.push(Fact::Touch),
            Deed::Shell(How::Remove) => facts.push(Fact::Remove),
            // One line can be changed by several expressions, so they count as one.
            Deed::Shell(How::Rewrite(next)) => {
                let all = rewrite.get_or_insert(Expression { text: String::new(), inserts: false, deletes: false });
                all.text += &format!("{}\n", next.text);
                all.inserts |= next.inserts;
                all.deletes |= next.deletes;
            }
            Deed::Generates => facts.push(Fact::Generator),
            Deed::Formats { fixes } => facts.push(Fact::Formatter { fixes: *fixes }),
            Deed::Locks => facts.push(Fact::Reservation(HashSet::new())),
            Deed::MayWrite => facts.push(Fact::MayWrite),
        }
    }
    // Where one step works on another's output, or builds words of its own, the text does not show all.
    let shows_all =
        rewrite.is_none() && facts.iter().filter(|fact| !matches!(fact, Fact::Touch | Fact::Remove)).count() <= 1;
    facts.extend(rewrite.map(Fact::Rewrite));
    if text.reach == Reach::Anything || !shows_all {
        facts.push(Fact::MayWrite);
    } else if text.reach == Reach::NewFiles {
        facts.push(Fact::MayCreate);
    }
    facts
}

fn is_moved(repo: &Repo, text: &CallText, deeds: &DeedIndex, source: &RepoPath) -> bool {
    let Ok(source) = repo.locate(&repo.root, source.as_path()) else { return false };
    let removes_it = |(pattern, deed): &(&Pattern, &Deed)| {
        matches!(deed, Deed::Shell(How::Remove)) && **pattern == Pattern::file(&source)
    };
    deeds.existing.contains(&source) && deeds.on(text, [&source]).iter().any(removes_it)
}

/// A source that is still as it was shows what the copy was given.
fn copied(source: &RepoPath, target: &Pattern, file: &ChangedFile) -> Fact {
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
        return Fact::Content(bytes);
    }
    if is_named || source.symlink_metadata().is_ok() { Fact::Overwrite } else { Fact::MayWrite }
}
