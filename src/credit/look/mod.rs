//! Comparing files with the ledger, and booking what has changed.
//!
//! Every command that needs credit looks first, so it does not matter who notices a change:
//! the credit follows from the open windows and from what git has done.

mod booking;
mod evidence;
mod harm;
mod renames;
mod survey;

use std::collections::HashSet;

pub use harm::Harm;
pub use survey::Survey;

use crate::{
    base::{Code, Error, RepoPath, Result},
    context::Project,
    ledger::{AuthorId, Content, Credit, Head, LedgerTx, Window, disk, disk::Stat},
    pattern::Pattern,
};

/// What the one who looks knows.
#[derive(Clone, Default)]
pub enum Witness {
    #[default]
    Bystander,
    /// It made whatever has changed.
    Author { credit: Credit, untouched: Option<(usize, usize)> },
    /// It is trying to commit the files.
    Committer(Option<AuthorId>),
}

#[derive(Default)]
pub struct Findings {
    /// Each file that had changed, with the credit that it got.
    pub changed: Vec<(RepoPath, Credit)>,
    pub harm: Option<Harm>,
}

/// A file that is not as the ledger has it.
struct Sighting {
    path: RepoPath,
    stat: Stat,
    content: Option<Content>,
    head: Option<Head>,
    windows: Vec<Window>,
}

/// Looks at `scope`, runs `then` in the same transaction, and tells those whose work was harmed.
pub fn at<T>(
    project: &Project,
    scope: &[Pattern],
    witness: impl FnOnce(&LedgerTx) -> Result<Witness>,
    then: impl FnOnce(&LedgerTx, &Findings) -> Result<T>,
) -> Result<T> {
    Survey::quick(project.repo()?, scope)?.book(project, witness, then)
}

/// For a reader that has nothing to say about who changed what.
pub fn and_then<T>(project: &Project, scope: &[Pattern], then: impl FnOnce(&LedgerTx) -> Result<T>) -> Result<T> {
    at(project, scope, |_| Ok(Witness::Bystander), |ledger, _| then(ledger))
}

impl Survey {
    pub fn book<T>(
        &self,
        project: &Project,
        witness: impl FnOnce(&LedgerTx) -> Result<Witness>,
        then: impl FnOnce(&LedgerTx, &Findings) -> Result<T>,
    ) -> Result<T> {
        let (findings, outcome) = LedgerTx::open(project.repo()?, |ledger| {
            let findings = self.book_in(ledger, project, &witness(ledger)?)?;
            let outcome = then(ledger, &findings)?;
            Ok((findings, outcome))
        })?;
        findings.harm.iter().for_each(|harm| harm.report(project));
        Ok(outcome)
    }

    fn book_in(&self, ledger: &LedgerTx, project: &Project, witness: &Witness) -> Result<Findings> {
        let mut sightings = Vec::new();
        for (path, head) in self.paths(ledger)? {
            match self.sight(ledger, path, head, witness) {
                Ok(sighting) => sightings.extend(sighting),
                // One file that cannot be read must not keep the rest from being recorded.
                Err(error) if error.code == Code::Io && self.is_wide() => tracing::debug!("{}", error.message),
                Err(error) => return Err(error),
            }
        }
        // Ignored files are never stored. Git has vouched for those that it listed or checked out.
        let is_new = |sighting: &&Sighting| {
            sighting.content.is_some()
                && sighting.head.as_ref().is_none_or(|head| head.version.is_none())
                && !self.dirty.contains(&sighting.path)
        };
        let foreign: HashSet<RepoPath> = ledger
            .repo
            .foreign(&sightings.iter().filter(is_new).map(|sighting| sighting.path.clone()).collect::<Vec<_>>())?;
        sightings.retain(|sighting| !foreign.contains(&sighting.path));
        let findings = booking::book_all(ledger, project, sightings, witness)?;
        self.close_lapsed_windows(ledger, project)?;
        Ok(findings)
    }

    fn sight(
        &self,
        ledger: &LedgerTx,
        path: RepoPath,
        head: Option<Head>,
        witness: &Witness,
    ) -> Result<Option<Sighting>> {
        let stat = Stat::of(ledger.repo, &path)?;
        if let Some(head) = head.as_ref().filter(|head| head.signature == Some(stat.signature())) {
            return ledger.confirm(head, head.signature.clone()).map(|()| None);
        }
        // A file that no agent has touched or could have is none of the guard's business.
        let is_of_interest = || {
            Ok::<_, Error>(
                self.books_unknown
                    || matches!(witness, Witness::Author { .. })
                    || !ledger.windows_on(&path)?.is_empty(),
            )
        };
        if head.is_none() && !is_of_interest()? {
            return Ok(None);
        }
        let content = disk::read(ledger.repo, &path, &stat)?;
        match head {
            Some(head) if head.version == content.as_ref().map(|content| content.version) => {
                ledger.confirm(&head, stat.trusted_signature()).map(|()| None)
            }
            head => {
                let mut windows = ledger.windows_on(&path)?;
                // A file that was there all along, and ignored until now, is no window's work.
                if head.as_ref().is_none_or(|head| head.version.is_none()) {
                    windows.retain(|window| !window.is_later_than(stat.stamp()));
                }
                Ok(Some(Sighting { windows, path, stat, content, head }))
            }
        }
    }
}
