//! A commit whose lines use a name that only another's uncommitted work defines.

use std::{collections::BTreeMap, ffi::OsStr};

use bstr::ByteSlice;

use super::draft::{Draft, File};
use crate::{
    base::{AgentName, RepoPath, Result},
    context::Call,
    credit::{scan::ScanScope, work::Baseline},
    ledger::{Branches, Content, Credits, LedgerTx},
    symbols::{self, Names, Outline},
    weave::{EditId, words},
};

pub struct Missing {
    pub author: AgentName,
    /// The one that the definition has been committed to.
    pub branch: Option<String>,
    /// As in "app.py uses `check`, which only address.py has".
    pub what: String,
}

/// A file with uncommitted lines that the commit leaves.
struct Supplier {
    path: RepoPath,
    /// As the commit will have it, and as it is.
    then: Option<Vec<u8>>,
    now: Vec<u8>,
    /// Who wrote each of those lines, counted from 1.
    authors: BTreeMap<usize, (AgentName, EditId)>,
}

fn text_of(content: &Option<Content>) -> Option<&[u8]> {
    Some(&content.as_ref().filter(|content| content.version.is_text())?.bytes)
}

/// What an import calls the file: its name, or else that of its folder.
fn module(path: &RepoPath) -> &str {
    let (stem, path) = (path.as_path().file_stem().and_then(OsStr::to_str).unwrap_or_default(), path.as_path());
    let is_folders = matches!(stem, "__init__" | "index" | "mod") || path.extension().is_some_and(|it| it == "go");
    if is_folders { path.parent().and_then(|it| it.file_name()?.to_str()).unwrap_or(stem) } else { stem }
}

fn is_same_package(a: &RepoPath, b: &RepoPath) -> bool {
    let is_go = |path: &RepoPath| path.as_path().extension().is_some_and(|it| it == "go");
    a == b || is_go(a) && is_go(b) && a.as_path().parent() == b.as_path().parent()
}

pub fn missing(call: &Call, draft: &Draft, branches: &Branches) -> Result<Vec<Missing>> {
    let users = Vec::from_iter(
        draft.files.iter().filter(|file| symbols::is_code(&file.path) && text_of(&file.after).is_some()),
    );
    if users.is_empty() {
        return Ok(Vec::new());
    }
    let (suppliers, mut found) = (suppliers(call, draft, &users)?, Vec::new());
    let outline =
        |path: &RepoPath, text: Option<&[u8]>| text.and_then(|text| symbols::outline(path, text)).unwrap_or_default();
    for supplier in &suppliers {
        let (now, then) =
            (outline(&supplier.path, Some(&supplier.now)), outline(&supplier.path, supplier.then.as_deref()));
        let mut new = Vec::from_iter(
            now.top_level.difference(&then.top_level).map(|name| (name.as_str(), now.definitions[name].0)),
        );
        new.extend(
            supplier
                .authors
                .keys()
                .next()
                .filter(|_| supplier.then.is_none())
                .map(|line| (module(&supplier.path), *line)),
        );
        let names = Names::new(new.iter().map(|(name, _)| *name));
        for user in users.iter().filter(|user| text_of(&user.after).is_some_and(|text| names.any_in(text))) {
            let (text, before) = (text_of(&user.after).unwrap_or_default(), outline(&user.path, text_of(&user.before)));
            let after = outline(&user.path, Some(text));
            for &(name, line) in &new {
                let Some((author, edit)) = supplier.authors.get(&line) else { continue };
                let is_new = !before.uses.contains_key(name) && before.times_imported(name) == 0;
                if is_new
                    && takes_from(&user.path, (&after, text), name, &supplier.path)
                    && !is_committed(call, draft, user, name, supplier)?
                {
                    let branch = branches.holding(*edit).map(|branch| branch.name.clone());
                    let lines = branch.as_ref().map_or(format!("the uncommitted lines of {author}"), |name| {
                        format!("the lines on the branch {name}")
                    });
                    let what = format!("{} uses `{name}`, which only {lines} in {} have", user.path, supplier.path);
                    found.push(Missing { author: author.clone(), branch, what });
                    break;
                }
            }
        }
    }
    Ok(found)
}

/// Whether the file gets the name from `supplier`, and not from a library that has one like it.
fn takes_from(user: &RepoPath, (outline, text): (&Outline, &[u8]), name: &str, supplier: &RepoPath) -> bool {
    if is_same_package(user, supplier) {
        return outline.lacks(name);
    }
    let (module, lines) = (module(supplier), Vec::from_iter(text.lines()));
    let source = Names::new([module]);
    outline.import_statements.iter().any(|statement| {
        let has = |wanted: &str| statement.names.iter().any(|(own, _)| own == wanted);
        let names_module =
            || statement.lines.clone().filter_map(|line| lines.get(line - 1)).any(|line| source.any_in(line));
        has(name) && names_module()
            || has(module) && outline.uses.contains_key(name) && !outline.bare_uses.contains(name)
    })
}

/// A name that the parent commit has somewhere may well be defined there too.
fn is_committed(call: &Call, draft: &Draft, user: &File, name: &str, supplier: &Supplier) -> Result<bool> {
    let extension = user.path.as_path().extension().and_then(OsStr::to_str).unwrap_or_default();
    let is_own = draft.files.iter().any(|file| {
        file.path != user.path
            && is_same_package(&file.path, &supplier.path)
            && text_of(&file.after)
                .and_then(|text| symbols::outline(&file.path, text))
                .is_some_and(|it| it.top_level.contains(name))
    });
    let repo = call.project.repo()?.holder_of(&user.path)?;
    Ok(is_own || draft.parent.as_ref().map(|parent| repo.has_word(parent, name, extension)).transpose()? == Some(true))
}

/// Only the files that the commit's could take a name from are looked at, so a commit costs no scan of the tree.
fn suppliers(call: &Call, draft: &Draft, users: &[&File]) -> Result<Vec<Supplier>> {
    let repo = call.project.repo()?;
    let mut heads = LedgerTx::open(repo, |ledger| ledger.heads_of(&ledger.worktree))?;
    heads.retain(|head| head.version.is_some() && symbols::is_code(&head.path));
    let texts = users.iter().filter_map(|user| text_of(&user.after));
    let named: std::collections::HashSet<&[u8]> = texts.flat_map(words::words).collect();
    let is_named = |path: &RepoPath| words::words(module(path).as_bytes()).all(|word| named.contains(word));
    let mut paths = Vec::from_iter(heads.into_iter().map(|head| head.path));
    paths.retain(|path| is_named(path) || users.iter().any(|user| is_same_package(&user.path, path)));
    ScanScope::of_files(paths.clone()).scan(&call.project, |ledger| {
        let (mut credits, mut found) = (Credits::new(ledger)?, Vec::new());
        Baseline::head(ledger, &paths)?.for_each_work(&paths, |_, work| {
            let left: Vec<(usize, EditId)> =
                work.added_lines().filter(|(_, edit)| !draft.edits.contains(edit)).collect();
            let mut authors = BTreeMap::new();
            for (number, edit) in left {
                authors.insert(number + 1, (credits.likely(edit)?.unwrap_or_else(AgentName::human), edit));
            }
            authors.retain(|_, (author, _)| !draft.family.contains(author));
            if !authors.is_empty() {
                let then =
                    draft.files.iter().find(|file| file.path == work.path).map_or(&work.base, |file| &file.after);
                let (then, now) = (text_of(then).map(<[u8]>::to_vec), work.weave.render().unwrap_or_default());
                found.push(Supplier { path: work.path, then, now, authors });
            }
            Ok(())
        })?;
        Ok(found)
    })
}
