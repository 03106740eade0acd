//! Running the repository's commit hooks in a private copy, where they judge the commit and not the crowd.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::{
    draft::{Draft, File},
    lock,
};
use crate::{
    base::{RepoPath, Result, id, text},
    context::Call,
    copy::{self, PrivateCopy},
    credit::{
        evidence::CallKey,
        scan::ScanScope,
        sharing::write_lock,
        work::{FilePlan, Rewriting, TreeChange},
    },
    git::{CommitMessage, Repo},
    ledger::{Authors, Content, LedgerTx, RewriteKind, version},
    ops::alone,
    symbols,
    weave::{self, EditId},
};

/// What the hooks have made of a commit. The real one is then made without them.
pub struct Judged {
    pub message: String,
    pub said: Vec<u8>,
}

/// An agent that is alone has its hooks run in the checkout, as git would, unless the commit is for another branch.
pub fn run_apart(call: &Call, repo: &Repo, draft: &Draft) -> Result<bool> {
    Ok(repo.prefix.is_root()
        && (draft.branch.is_some() || alone::has_company(call, &draft.left_out)?)
        && copy::has_commit_hooks(repo)?)
}

/// The draft gets what they have staged, and the checkout what they have fixed, also if they then fail.
pub fn judge(call: &Call, draft: &mut Draft, message: &CommitMessage) -> Result<Judged> {
    let repo = call.project.repo()?;
    let mut copy = alone::own_copy(call, draft.snapshot())?;
    copy.add_hooks()?;
    copy.variables.push(("TAGOUT_AGENT".into(), Some(call.agent.name.as_str().into())));
    let mut entries = Vec::new();
    for file in &draft.files {
        entries.push((file.path.clone(), lock::store(repo, &file.path, file.after.as_ref())?));
    }
    let output = copy.repo.commit_on_trial(repo, &entries, message, &copy.variables)?;
    let said = [output.stdout, output.stderr].concat();
    let made = copy.repo.head()?.filter(|_| output.status.success());
    let mut staged =
        made.as_ref().map(|made| copy.repo.between(draft.parent.as_deref(), made)).transpose()?.unwrap_or_default();
    staged.retain(|change| !entries.contains(&(change.path.clone(), change.after.clone())));
    // That link was turned towards the copy, and is none of the hooks' work.
    staged.retain(|change| !copy.is_remapped(&change.path));

    // They may also have written files that they did not stage.
    let mut others: BTreeSet<RepoPath> = staged.iter().map(|change| change.path.clone()).collect();
    others.extend(copy.changed()?);
    others.retain(|path| draft.files.iter().all(|file| file.path != *path));
    let mut olds = repo.files_in_commit(draft.parent.as_deref(), &Vec::from_iter(others.clone()))?;
    for path in others {
        let before = olds.remove(&path).as_ref().map(Content::of_blob);
        draft.files.push(File { path, after: before.clone(), before, staged: None });
    }
    let MergedBack { fixed, edits, mut partial } = merge_back(call, &copy, &draft.files)?;
    let clashing = text::list(partial.keys());
    let Some(made) = made else {
        let mut said = format!(
            "{}\nThe hooks ran in a private copy, with no uncommitted lines but this commit's.",
            said.trim().to_str_lossy()
        );
        if !fixed.is_empty() {
            said += &format!("\nTheir fixes to {} are now in the checkout.", text::list(fixed));
        }
        if !partial.is_empty() {
            said += &format!(
                "\nThey also change lines of {clashing} that others are at work on. If it fails again, wait until those are \
                 committed, or commit them too."
            );
        }
        return Err(lock::failure(&said, false));
    };
    if !partial.is_empty() {
        draft
            .warnings
            .push(format!("The hooks' changes to lines of {clashing} that others are at work on are left out."));
    }
    draft.edits.extend(edits);
    let mut news =
        copy.repo.blobs(staged.iter().filter_map(|change| Some((change.path.clone(), change.after.clone()?))))?;
    let changed = copy.repo.between(draft.parent.as_deref(), &made)?;
    draft.files.retain(|file| changed.iter().any(|change| change.path == file.path));
    for file in draft.files.iter_mut().filter(|file| staged.iter().any(|change| change.path == file.path)) {
        let new = news.remove(&file.path).map(|blob| Content::of_blob(&blob).with_mode(blob.entry.mode));
        // A line that only the commit had would seem to have been taken out of the checkout by hand.
        file.after = partial.remove(&file.path).unwrap_or(new);
    }
    Ok(Judged { message: copy.repo.message_of(&made)?, said })
}

#[derive(Default)]
struct MergedBack {
    fixed: Vec<RepoPath>,
    edits: Vec<EditId>,
    /// The files in which some fixes clash with uncommitted lines, each with only the others.
    partial: BTreeMap<RepoPath, Option<Content>>,
}

/// Brings what the hooks did to these files into the checkout, by line.
fn merge_back(call: &Call, copy: &PrivateCopy, files: &[File]) -> Result<MergedBack> {
    let is_own = |file: &&File| !copy.is_remapped(&file.path) && !copy.ignored.other.contains(&file.path);
    let fixed = |file: &File| copy.read(&file.path).map(|(bytes, mode)| Content::new(bytes, mode));
    let mut fixes = Vec::from_iter(files.iter().filter(is_own).map(|file| (file, fixed(file))));
    fixes.retain(|(file, fixed)| version(fixed).map(|it| it.hash()) != version(&file.after).map(|it| it.hash()));
    if fixes.is_empty() {
        return Ok(Default::default());
    }
    let (repo, key) = (call.project.repo()?, CallKey::of_run(&id::random()));
    let paths = Vec::from_iter(fixes.iter().map(|(file, _)| file.path.clone()));
    let write = |()| {
        let (mut change, mut back) = (TreeChange::default(), MergedBack::default());
        let author = ScanScope::of_files(paths.clone()).scan(&call.project, |ledger| {
            for (file, fixed) in &fixes {
                let mut plan = FilePlan::of_head(ledger, &file.path, fixed.clone())?;
                if version(&plan.before) != version(&file.after) {
                    let both = merged(&file.path, [&file.after, fixed, &plan.before]);
                    let is_whole = both.as_ref().is_some_and(|(_, is_whole)| *is_whole);
                    plan.after = both.map(|(both, _)| both).or(plan.before.clone());
                    if !is_whole {
                        let accepted = merged(&file.path, [&plan.before, &plan.after, &file.after]);
                        back.partial.insert(file.path.clone(), accepted.map(|(it, _)| it).or(file.after.clone()));
                    }
                }
                change.files.extend(Some(plan).filter(FilePlan::changes_something));
            }
            Authors::enrol(ledger.tx, &call.agent.lineage())
        })?;
        if !change.files.is_empty() {
            let rewriting =
                Rewriting { kind: RewriteKind::Fix, summary: "fix by the commit's hooks".into(), undoes: None };
            change.write(repo, author, &rewriting)?.check_whole()?;
            back.fixed = change.paths();
            LedgerTx::open(repo, |ledger| {
                back.fixed
                    .iter()
                    .try_for_each(|path| ledger.head(path).map(|head| back.edits.extend(head.map(|it| it.edit))))
            })?;
        }
        Ok(back)
    };
    let outcome = write_lock::take(repo, &key, &paths, write_lock::Holder::Edit).and_then(write);
    write_lock::give_back(repo, &key, &paths);
    outcome
}

/// The third version with what the second changes in the first, and whether all of that fits. Nothing if it would be broken.
fn merged(path: &RepoPath, versions: [&Option<Content>; 3]) -> Option<(Content, bool)> {
    let [base, fixed, present] = versions.map(|content| content.as_ref().filter(|content| content.version.is_text()));
    let (base, fixed, present) = (base?, fixed?, present?);
    let both = weave::merge(&base.bytes, &fixed.bytes, &present.bytes);
    let is_sound = symbols::damage(path, &both.content, &[&present.bytes, &fixed.bytes]).is_none();
    is_sound.then(|| (Content::new(both.content.into(), present.version.mode), both.conflicts.is_empty()))
}
