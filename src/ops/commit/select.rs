//! Which edits a commit is asked to have, and finding the files that have them.

use std::collections::{BTreeSet, HashMap};

use super::{
    branch,
    draft::{Basis, Draft},
    drafter::Drafter,
    refusals,
};
use crate::{
    base::{AgentName, RepoPath, Result},
    context::Call,
    coord::agents,
    credit::{
        branches, history,
        scan::ScanScope,
        uncommitted,
        work::{
            Agents, Baseline, Landings, Selection, TreeChange,
            lock_files::{self},
        },
    },
    git::Repo,
    ledger::{Authors, LedgerTx, Turn, version},
    ops::revert::turn_choice::TurnChoice,
    pattern::Pattern,
    weave::{BASE, EditId},
};

/// The edits that the caller has asked to commit.
pub fn wanted(call: &Call, commit: &super::Commit, scope: Vec<Pattern>) -> Result<Selection> {
    let turns = commit.turn.map(|choice| chosen_turns(call, &call.agent.name, choice)).transpose()?;
    let mut selection = Selection {
        turns: turns.iter().flatten().map(|turn| turn.id).collect(),
        paths: if scope.is_empty() { vec![Pattern::everything()] } else { scope },
        include_uncertain: commit.include_uncertain,
        ..Selection::default()
    };
    if commit.with.iter().all(|name| name != "all") {
        let mut names = known_agents(call, &commit.with)?;
        names.insert(call.agent.name.clone());
        selection.agents = Agents::Families(names);
    }
    Ok(selection)
}

/// The word `all` is passed over.
pub fn known_agents(call: &Call, words: &[String]) -> Result<BTreeSet<AgentName>> {
    let mut names = BTreeSet::new();
    for word in words.iter().filter(|word| *word != "all") {
        let name: AgentName = word.parse()?;
        if !name.is_human() && !call.project.knows_author(&name)? {
            call.project.store()?.read(|tx| agents::get(tx, &name))?;
        }
        names.insert(name);
    }
    Ok(names)
}

/// The last turn is that of `agent`.
pub fn chosen_turns(call: &Call, agent: &AgentName, choice: TurnChoice) -> Result<Vec<Turn>> {
    history::scan_open_windows(&call.project)?;
    LedgerTx::open(call.project.repo()?, |ledger| {
        let family = Authors::load(ledger.tx)?.family(agent);
        choice.turns(ledger, &ledger.last_edit_for(&family)?)
    })
}

/// The tree that a commit of this work would have, with the lines in submodules too.
pub fn draft_to_run(call: &Call, wanted: &Selection) -> Result<Draft> {
    // Several agents' work is run as the checkout has it, on whichever branches it is.
    let only = match &wanted.agents {
        Agents::Families(names) if names.len() == 1 => names.first(),
        _ => None,
    };
    let repo = call.project.repo()?;
    let branches = only.map(|_| branches::now(repo)).transpose()?.unwrap_or_default();
    let lineage = only.map(|name| if *name == call.agent.name { call.agent.lineage() } else { vec![name] });
    let own = branch::chosen(repo, &branches, &lineage.unwrap_or_default())?.filter(|(branch, _)| branch.is_open());
    let basis = match own {
        Some((own, _)) => Basis { parent: Some(own.tip.clone()), branch: Some(&own.name), branches: &branches },
        None => Basis { parent: repo.head()?, branch: None, branches: &branches },
    };
    compose(call, repo, wanted, &basis, ScanScope::quick(repo, &[Pattern::everything()])?, true).map(|(draft, _)| draft)
}

/// `repo` is the repository or submodule that gets the commit.
pub fn draft(call: &Call, repo: &Repo, wanted: &Selection, basis: &Basis) -> Result<Draft> {
    let mut scope = uncommitted::dirty_files(&call.project, &wanted.paths)?;
    // A manifest and its lock file go together, whichever of them is named.
    if scope.dirty.iter().any(lock_files::is_of_packages) && !wanted.paths.contains(&Pattern::everything()) {
        let others = Vec::from_iter(
            repo.dirty_paths(std::slice::from_ref(&repo.prefix))?.into_iter().filter(lock_files::is_of_packages),
        );
        scope.dirty.extend(others);
    }
    if wanted.include_uncertain
        || !matches!(&wanted.agents, Agents::Families(names) if names.iter().all(|name| !name.is_human()))
    {
        scope = scope.exact_within([RepoPath::default()]);
    }
    let (draft, mut change) = compose(call, repo, wanted, basis, scope, false)?;
    change.check_syntax(call.project.repo()?)?;
    refusals::if_broken(call, &change)?;
    refusals::if_reserved(call, &draft)?;
    Ok(Draft { is_in_a_submodule: !repo.prefix.is_root(), ..draft })
}

fn compose(
    call: &Call,
    repo: &Repo,
    wanted: &Selection,
    basis: &Basis,
    mut scope: ScanScope,
    is_to_run: bool,
) -> Result<(Draft, TreeChange)> {
    // A file of the branch's may be as `HEAD` has it again.
    let mut sent = HashMap::new();
    if let Some(name) = basis.branch {
        sent = LedgerTx::open(repo, |ledger| ledger.files_on_branch(name))?;
        scope.dirty.extend(sent.keys().filter(|path| wanted.covers(path, repo.case)).cloned());
    }
    let parent = &basis.parent;
    let mut paths: Vec<RepoPath> = scope.dirty.iter().filter(|path| path.is_within(&repo.prefix)).cloned().collect();
    // Lock files come last, since they go by what is taken of the manifests.
    paths.sort_by_key(|path| lock_files::manifest_name(path).is_some());
    scope.scan(&call.project, |ledger| {
        let mut drafter = Drafter::new(ledger, call, wanted, basis)?;
        drafter.is_to_run = is_to_run;
        if basis.branch.is_some() {
            add_for_branch(ledger, &mut drafter, basis, &paths, &sent)?;
            return Ok(drafter.finish());
        }
        if is_to_run {
            Baseline::of_commit(ledger, parent.as_deref(), &paths)?
                .for_each_work(&paths, |baseline, work| drafter.add(baseline, &work, None))?;
            return Ok(drafter.finish());
        }
        let in_index = repo.entries_in_index(&repo.index_file(), &paths)?;
        // A submodule's files are those of its own `HEAD`. If that moves meanwhile, the commit starts again.
        let commit = if repo.prefix.is_root() { parent.as_deref() } else { ledger.head_commit()? };
        Baseline::of_commit(ledger, commit, &paths)?.for_each_work(&paths, |baseline, work| {
            let holder = &ledger.holder_of(&work.path)?.0.prefix;
            let committed = baseline.blob(&work.path)?.map(|blob| blob.entry.clone());
            let entry = in_index.get(&work.path);
            let is_made_anew = || {
                work.base.is_none()
                    || work.old_name().is_some()
                    || work.weave.created_by().is_some_and(|edit| work.edits().contains(&edit))
            };
            // `git rm --cached` is a decision that a commit of the file's lines would take back.
            let is_untracked = committed.is_some() && entry.is_none() && work.weave.exists() && !is_made_anew();
            if *holder != repo.prefix || is_untracked {
                return drafter.leave_out(&work, Some(holder).filter(|holder| **holder != repo.prefix));
            }
            let staged = entry.filter(|entry| Some(*entry) != committed.as_ref());
            let staged = repo.blobs(staged.map(|entry| (work.path.clone(), entry.clone())))?;
            drafter.add(baseline, &work, staged.get(&work.path))
        })?;
        Ok(drafter.finish())
    })
}

/// The work is what `HEAD` lacks, and it is put on the branch's files. `sent` has the first edit of each file that the
/// branch has.
fn add_for_branch(
    ledger: &LedgerTx,
    drafter: &mut Drafter,
    basis: &Basis,
    paths: &[RepoPath],
    sent: &HashMap<RepoPath, EditId>,
) -> Result<()> {
    let (mut theirs, mut landings) =
        (Baseline::of_commit(ledger, basis.parent.as_deref(), paths)?, Landings::new(ledger));
    let start = basis.branch.and_then(|name| basis.branches.named(name)).map(|branch| branch.start.as_str());
    Baseline::of_commit(ledger, ledger.head_commit()?, paths)?.for_each_work(paths, |_, here| {
        let holder = &ledger.holder_of(&here.path)?.0.prefix;
        if !holder.is_root() && !drafter.is_to_run {
            return drafter.leave_out(&here, Some(holder));
        }
        let Some(there) = theirs.work(&here.path)? else { return Ok(()) };
        let mut uncommitted = here.edits();
        // What no edit accounts for would take in all that the two branches differ by.
        if version(&here.base) != version(&there.base) {
            uncommitted.remove(&BASE);
        }
        // An edit that takes back some of the branch's work leaves nothing that `HEAD` lacks.
        let first = here.weave.names(&here.path).iter().filter_map(|name| sent.get(name)).min().copied();
        for id in (&there.edits() - &uncommitted).into_iter().filter(|id| first.is_some_and(|first| *id > first)) {
            let Some(mut edit) = ledger.edit(id)? else { continue };
            // A revert does not note the commit that it was made on.
            if edit.detail.commit_before.is_none() {
                edit.detail.commit_before = ledger.edit(first.unwrap_or(id))?.and_then(|it| it.detail.commit_before);
            }
            if !landings.has_landed(&edit, &here)? {
                uncommitted.insert(id);
            }
        }
        // The branch has these already, as when a reviewer's change was made here too.
        let matching = Vec::from_iter((&uncommitted - &there.edits()).into_iter().filter(|_| first.is_some()));
        drafter.uncommitted = Some(uncommitted);
        drafter.add(&mut theirs, &there, None)?;
        drafter.note_matching(matching)?;
        if first.is_some() && here.by_edit().is_empty() && !there.by_edit().is_empty() {
            let original = Baseline::of_commit(ledger, start, &[])?.file(&here.path)?;
            drafter.take_back(&here.path, theirs.file(&here.path)?, original);
        }
        Ok(())
    })
}
