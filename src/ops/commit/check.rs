//! `commit --check`: the command has to pass on exactly the tree that is to be committed.

use std::time::{Duration, Instant};

use super::{draft::Draft, refusals, select};
use crate::{
    base::{Code, Error, Result, text},
    context::Call,
    copy::Snapshot,
    credit::work::{Agents, Selection, lock_files},
    ops::alone,
    process::check::{Check, Checked},
};

/// A check that took longer is not run again just to explain its failure.
const QUICK: Duration = Duration::from_secs(30);

pub struct Failure {
    checked: Checked,
    took: Duration,
}

pub fn run(call: &Call, draft: &Draft, check: &Check) -> Result<Option<Failure>> {
    let (started, repo) = (Instant::now(), call.project.repo()?);
    // The parent of a submodule's commit is no commit of the repository around it.
    let (snapshot, root) = (
        Snapshot {
            commit: if draft.is_in_a_submodule { repo.head()? } else { draft.parent.clone() },
            ..draft.snapshot()
        },
        &repo.root,
    );
    let pass = alone::pass_of(call, check, &snapshot, root)?;
    if pass.is_newer_than(alone::PASS_LASTS) {
        return Ok(None);
    }
    let (checked, mut changed) = alone::judge(call, check, snapshot)?;
    if checked.status.success() {
        // A build may well bring a lock file up to date.
        changed.retain(|path| {
            draft.files.iter().any(|file| file.path == *path) && lock_files::manifest_name(path).is_none()
        });
        if !changed.is_empty() {
            let message =
                format!("nothing was committed: the check passes only after it has changed {}", text::list(changed));
            return Err(Error::new(Code::Conflict, message, "Run it in the checkout first, and then commit again."));
        }
        return pass.write(&()).map(|()| None);
    }
    Ok(Some(Failure { checked, took: started.elapsed() }))
}

impl Failure {
    /// It may run the check once more, so the commit has given up its turn by now.
    pub fn explain(self, call: &Call, draft: &Draft, check: &Check) -> Result<Error> {
        let message = format!(
            "nothing was committed: {} fails on this commit.\n{}",
            text::quote(&check.to_string()),
            self.checked
        );
        let others = text::list(&draft.left_out);
        let names =
            Vec::from_iter((&draft.left_out | &draft.authors).iter().map(|name| text::shell_word(name.as_str())))
                .join(" ");
        let hint = match self.checked.status.code() {
            Some(126 | 127) => "The shell could not start it. Correct the command.".to_owned(),
            _ if others.is_empty() => "Fix that, and commit again.".to_owned(),
            _ if self.took > QUICK => {
                let shell = text::shell_word(&check.to_string());
                format!(
                    "It ran without the uncommitted lines of {others}. To see whether it needs them: `tagout try {names} -- sh -c {shell}`."
                )
            }
            _ if passes_with_all(call, check)? => format!(
                "It passes with the uncommitted lines of {others}, so yours need those. Wait until they are committed, or add `{}`.",
                refusals::with_flags(&draft.left_out, call.reader()).join(" ")
            ),
            _ => format!(
                "It ran without the uncommitted lines of {others}, and fails with them too. Fix that, and commit again."
            ),
        };
        Ok(Error::new(Code::Conflict, message, hint))
    }
}

fn passes_with_all(call: &Call, check: &Check) -> Result<bool> {
    let all = select::draft_to_run(
        call,
        &Selection { agents: Agents::All, include_uncertain: true, ..Selection::default() },
    )?;
    let copy = alone::copy_for(call, all.snapshot(), call.agent.name.as_str(), "all", &|_| {})?;
    Ok(alone::run_in(&copy, check, &call.project.repo()?.root, false)?.status.success())
}
