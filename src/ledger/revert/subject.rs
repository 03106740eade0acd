//! Whose work is meant, which edits that is, and where its files are now.

use std::collections::BTreeSet;

use crate::{
    agents::roster,
    base::{AgentName, Code, Error, RepoPath, Result, Time, text},
    call::Call,
    ledger::{
        disk::Stat,
        log::{AuthorId, Authors, Book, Edit, Evidence},
        look::{Survey, Witness},
    },
    pattern::Pattern,
    store::{Json, args},
};

#[derive(Clone)]
pub struct Subject {
    pub agent: AgentName,
    /// Leave its sub-agents out.
    pub only: bool,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub include_uncertain: bool,
}

impl Subject {
    pub fn all_of(agent: AgentName) -> Self {
        Self { agent, only: false, since: None, until: None, include_uncertain: false }
    }

    pub fn authors(&self, authors: &Authors) -> BTreeSet<AuthorId> {
        if self.only { authors.named(&self.agent) } else { authors.family(&self.agent) }
    }

    /// Its edits in any worktree, and those that it may have made.
    pub fn edits(&self, book: &Book) -> Result<Vec<Edit>> {
        let authors = self.authors(&Authors::load(book.tx)?);
        let rest =
            "author IN (SELECT value FROM json_each(?1)) OR author IS NULL AND evidence = 'uncertain' ORDER BY id";
        let mut edits = book.edits(rest, args![Json(&authors)])?;
        edits.retain(|edit| {
            let is_theirs =
                edit.credit.author.iter().chain(&edit.credit.candidates).any(|author| authors.contains(author));
            is_theirs
                && edit.credit.evidence != Evidence::Rewrite
                && self.since.is_none_or(|since| edit.at >= since)
                && self.until.is_none_or(|until| edit.at <= until)
        });
        Ok(edits)
    }

    pub fn check_known(&self, call: &Call, authors: &Authors) -> Result<()> {
        if self.agent.is_human() {
            return Err(Error::invalid(
                "hand edits are credited to nobody, and tagout leaves them alone",
                "Name an agent. `git diff` shows hand edits.",
            ));
        }
        if !authors.named(&self.agent).is_empty()
            || call.project.store()?.read(|tx| roster::find(tx, &self.agent))?.is_some()
        {
            return Ok(());
        }
        let names = authors.names();
        let hint = if names.is_empty() {
            "No agent's edits are recorded yet.".to_owned()
        } else {
            format!("The ledger knows {}. `tagout contributions` shows their work.", text::list(names))
        };
        Err(Error::new(Code::UnknownAgent, format!("there is no agent named {}", self.agent), hint))
    }
}

/// Books what agents have changed under their reservations and in commands that still run.
pub fn look_through_windows(call: &Call) -> Result<()> {
    let repo = call.project.repo()?;
    let worktree = repo.worktree_id()?;
    let windows =
        crate::ledger::log::read(repo, |tx| crate::ledger::log::Window::select(tx, "worktree = ?1", args![worktree]))?
            .unwrap_or_default();
    let scope: Vec<Pattern> = windows.iter().map(|window| window.cause.scope()).collect();
    crate::ledger::look::and_then(
        &call.project,
        &if scope.len() > 50 { vec![Pattern::everything()] } else { scope },
        |_| Ok(()),
    )
}

/// Looks at the files that these edits changed, under whatever names they have here and now.
pub fn look_at_files(book: &Book, call: &Call, edits: &[Edit]) -> Result<BTreeSet<RepoPath>> {
    let look = |survey: Survey| {
        let harm = survey.book_in(book, &call.project, &Witness::Bystander)?.harm;
        harm.iter().for_each(|harm| harm.report(&call.project));
        Ok::<_, Error>(())
    };
    let mut paths = with_later_names(book, edits.iter().map(|edit| edit.path.clone()).collect())?;
    let mut missing = Vec::new();
    for path in &paths {
        // A file that was here, or was never looked for here, may be under another name now.
        if !Stat::of(book.repo, path)?.exists()
            && book
                .head(path)?
                .and_then(|head| book.edit(head.edit).transpose())
                .transpose()?
                .is_none_or(|last| last.detail.moved_to.is_none())
        {
            missing.push(path.clone());
        }
    }
    if let Some(first) = edits.first().filter(|_| !missing.is_empty()) {
        let mut new_names = Vec::new();
        for (from, to) in book
            .repo
            .renames_since(first.stamp_time().min(Time(first.stamp / 1_000_000)) - std::time::Duration::from_secs(60))?
            .into_iter()
            .rev()
        {
            new_names.extend((missing.contains(&from) || new_names.contains(&from)).then_some(to));
        }
        new_names.retain(|path| Stat::of(book.repo, path).is_ok_and(|stat| stat.exists()));
        look(Survey::of_files(new_names))?;
        look(Survey::of(book.repo, &[Pattern::everything()])?)?;
        paths = with_later_names(book, paths)?;
    }
    look(Survey::of_files(paths.iter().cloned()))?;
    Ok(paths)
}

fn with_later_names(book: &Book, mut paths: BTreeSet<RepoPath>) -> Result<BTreeSet<RepoPath>> {
    let mut pending: Vec<RepoPath> = paths.iter().cloned().collect();
    while let Some(path) = pending.pop() {
        for departure in book.edits("path = ?1 AND version IS NULL", args![path])? {
            pending
                .extend(departure.detail.moved_to.as_ref().map(RepoPath::from).filter(|to| paths.insert(to.clone())));
        }
    }
    Ok(paths)
}
