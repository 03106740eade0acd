//! Running the repository's commit hooks in a private copy, where they judge the commit and not the crowd.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::{
    lock,
    select::{Draft, File},
};
use crate::{
    base::{RepoPath, Result, id, text},
    context::Call,
    copy::{self, PrivateCopy},
    credit::{
        evidence::{CallKey, version},
        scan::ScanScope,
        sharing::write_lock,
        work::{FilePlan, Rewriting, TreeChange},
    },
    git::{CommitMessage, Repo},
    ledger::{Authors, Content, RewriteKind},
    ops::alone,
    symbols, weave,
};

/// What the hooks have made of a commit. The real one is then made without them.
pub struct Judged {
    pub message: String,
    pub said: Vec<u8>,
}

/// An agent that is alone has its hooks run in the checkout, as git would.
pub fn run_apart(call: &Call, repo: &Repo, draft: &Draft) -> Result<bool> {
    Ok(repo.prefix.is_root() && alone::has_company(call, &draft.left_out)? && copy::has_commit_hooks(repo)?)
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
    let output = copy.repo.commit_on_trial(&entries, message, &copy.variables)?;
    let said = [output.stdout, output.stderr].concat();
    let made = copy.repo.head()?.filter(|_| output.status.success());
    let mut staged =
        made.as_ref().map(|made| copy.repo.between(draft.parent.as_deref(), made)).transpose()?.unwrap_or_default();
    staged.retain(|change| !entries.contains(&(change.path.clone(), change.after.clone())));
    // That link was turned towards the copy, and is none of the hooks' work.
    staged.retain(|change| !copy.is_remapped(&change.path));

    let mut olds =
        repo.blobs(staged.iter().filter_map(|change| Some((change.path.clone(), change.before.clone()?))))?;
    let known: BTreeSet<RepoPath> = draft.files.iter().map(|file| file.path.clone()).collect();
    for change in staged.iter().filter(|change| !known.contains(&change.path)) {
        let before = olds.remove(&change.path).as_ref().map(Content::of_blob);
        draft.files.push(File { path: change.path.clone(), after: before.clone(), before, staged: None });
    }
    let (fixed, clashing) = merge_back(call, &copy, &draft.files)?;
    if !clashing.is_empty() {
        let paths = text::list(&clashing);
        draft.warnings.push(format!(
            "The hooks' changes to {paths} clash with uncommitted lines, so the checkout does not have them."
        ));
    }
    let Some(made) = made else {
        let fixes = if fixed.is_empty() {
            String::new()
        } else {
            format!("\nTheir fixes to {} are now in the checkout.", text::list(fixed))
        };
        let said = format!(
            "{}\nThe hooks ran in a private copy, with no uncommitted lines but this commit's.{fixes}",
            said.trim().to_str_lossy()
        );
        return Err(lock::failure(&said, false));
    };
    let mut news =
        copy.repo.blobs(staged.iter().filter_map(|change| Some((change.path.clone(), change.after.clone()?))))?;
    let changed = copy.repo.between(draft.parent.as_deref(), &made)?;
    draft.files.retain(|file| changed.iter().any(|change| change.path == file.path));
    for file in draft.files.iter_mut().filter(|file| staged.iter().any(|change| change.path == file.path)) {
        file.after = news.remove(&file.path).map(|blob| Content::of_blob(&blob).with_mode(blob.entry.mode));
    }
    Ok(Judged { message: copy.repo.message_of(&made)?, said })
}

/// Brings what the hooks did to these files into the checkout, by line. Returns those that got it, and those that cannot.
fn merge_back(call: &Call, copy: &PrivateCopy, files: &[File]) -> Result<(Vec<RepoPath>, Vec<RepoPath>)> {
    let fixed = |file: &File| copy.read(&file.path).map(|(bytes, mode)| Content::new(bytes, mode));
    let mut fixes =
        Vec::from_iter(files.iter().filter(|file| !copy.is_remapped(&file.path)).map(|file| (file, fixed(file))));
    fixes.retain(|(file, fixed)| version(fixed).map(|it| it.hash()) != version(&file.after).map(|it| it.hash()));
    if fixes.is_empty() {
        return Ok(Default::default());
    }
    let (repo, key) = (call.project.repo()?, CallKey::of_run(&id::random()));
    let paths = Vec::from_iter(fixes.iter().map(|(file, _)| file.path.clone()));
    let write = |()| {
        let (mut change, mut clashing) = (TreeChange::default(), Vec::new());
        let author = ScanScope::of_files(paths.clone()).scan(&call.project, |ledger| {
            for (file, fixed) in &fixes {
                let mut plan = FilePlan::of_head(ledger, &file.path, fixed.clone())?;
                if version(&plan.before) != version(&file.after) {
                    plan.after = merged(&file.path, [&file.after, fixed, &plan.before]);
                    if plan.after.is_none() {
                        clashing.push(file.path.clone());
                        continue;
                    }
                }
                change.files.extend(Some(plan).filter(FilePlan::changes_something));
            }
            Authors::enrol(ledger.tx, &call.agent.lineage())
        })?;
        if !change.files.is_empty() {
            let rewriting =
                Rewriting { kind: RewriteKind::Fix, summary: "fix by the commit's hooks".into(), undoes: None };
            clashing.extend(change.write(repo, author, &rewriting)?.left);
        }
        Ok((change.paths(), clashing))
    };
    let outcome = write_lock::take(repo, &key, &paths, write_lock::Holder::Edit).and_then(write);
    write_lock::give_back(repo, &key, &paths);
    outcome
}

/// Nothing if the two changes clash, or would be broken together.
fn merged(path: &RepoPath, versions: [&Option<Content>; 3]) -> Option<Content> {
    let [base, fixed, present] = versions.map(|content| content.as_ref().filter(|content| content.version.is_text()));
    let (base, fixed, present) = (base?, fixed?, present?);
    let both = weave::merge(&base.bytes, &fixed.bytes, &present.bytes);
    let is_sound =
        both.conflicts.is_empty() && symbols::damage(path, &both.content, &[&present.bytes, &fixed.bytes]).is_none();
    is_sound.then(|| Content::new(both.content.into(), present.version.mode))
}
