//! The last look at a `tagout commit`, from inside git, after the user's hooks have run.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use super::turn::Intent;
use crate::{
    base::{AgentName, RepoPath, Result, text},
    context::Project,
    credit::look::{Findings, Survey, Witness},
    git::{Entry, Staged},
    ledger::{Book, Content, Credits},
    store::args,
};

/// Why the commit must not be made, if it must not.
pub fn verify(project: &Project, index: &Path) -> Result<Option<String>> {
    let repo = project.repo()?;
    let Some(intent) = Intent::load(repo) else { return Ok(None) };
    if repo.head()? != intent.parent {
        return Ok(Some("another commit landed first, and this one would undo it.".into()));
    }
    let planned: HashMap<RepoPath, Option<Entry>> =
        intent.entries.iter().map(|(path, entry)| (path.into(), entry.clone())).collect();
    let mut added = repo.staged(index)?;
    added.retain(|change| planned.get(&change.path) != Some(&change.after));
    let blobs = |side: fn(&Staged) -> &Option<Entry>| {
        repo.blobs(added.iter().filter_map(|change| Some((change.path.clone(), side(change).clone()?))))
    };
    let (committed, staged) = (blobs(|change| &change.before)?, blobs(|change| &change.after)?);
    let judge = |book: &Book, _: &Findings| {
        let (mut credits, mut others, mut paths) = (Credits::new(book)?, BTreeSet::new(), BTreeSet::new());
        let mut committers = BTreeSet::new();
        for &edit in &intent.edits {
            committers.extend(credits.likely(edit)?);
        }
        for path in added.iter().map(|change| &change.path) {
            let woven = |blobs: &HashMap<_, _>| blobs.get(path).map(|blob| Content::of_blob(blob).woven());
            let was_known = !book.edits("path = ?1 AND id <= ?2 LIMIT 1", args![path, intent.last_edit])?.is_empty();
            for edit in book.weave_of(path)?.against(woven(&committed).as_ref()).carried_by(woven(&staged).as_ref()) {
                let author = credits.edit(edit)?.and_then(|edit| edit.credit.author);
                let is_anothers =
                    author.and_then(|it| credits.authors.name(it)).is_some_and(|it| !committers.contains(&it));
                // What changed while the hooks ran is their work, unless it is known to be an agent's.
                let is_the_hooks = (edit > intent.last_edit || !was_known) && !is_anothers;
                if !is_the_hooks && !intent.edits.contains(&edit) {
                    others.insert(credits.likely(edit)?.unwrap_or_else(AgentName::human));
                    paths.insert(path);
                }
            }
        }
        let flags: Vec<String> = others.iter().map(|other| format!("--with {other}")).collect();
        let (others, paths, flags) = (text::list(&others), text::list(&paths), flags.join(" "));
        Ok((!flags.is_empty()).then(|| {
            let way = format!("Commit them too with `{flags}`, or wait until they are committed.");
            format!("a hook staged uncommitted lines of {others} in {paths}.\n{way}")
        }))
    };
    Survey::of_files(added.iter().map(|change| change.path.clone())).book(project, |_| Ok(Witness::Bystander), judge)
}
