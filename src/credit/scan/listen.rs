//! Recording changed files one by one, and passing each one's events to those who listen.

use std::collections::{BTreeSet, HashMap};

use super::notices;
use crate::{
    base::{RepoPath, Result, env, progress::Progress},
    context::Project,
    credit::{
        evidence::{ChangedFile, windows::EndingCall},
        losses::{self, LineNotice, LossNews},
        owners::Owners,
        record::{Event, Recorder},
    },
    ledger::{Edit, Evidence, LedgerTx},
};

const FILES_PER_LOOKUP: usize = 200;

#[derive(Default)]
pub struct Findings {
    /// The files that had changed. One that was only seen for the first time is not among them.
    pub changed: Vec<RepoPath>,
    /// By each window's key, the files in which its call's work was found.
    pub found: HashMap<String, BTreeSet<String>>,
    pub losses: LossNews,
    /// For agents whose lines another has changed or moved, and for that other.
    pub notices: Vec<LineNotice>,
}

/// `read` gives the file at a path, if it has changed. Only one file is in memory at a time.
pub fn record_all(
    ledger: &LedgerTx,
    project: &Project,
    paths: &[RepoPath],
    endings: &[EndingCall],
    read: impl Fn(&RepoPath) -> Result<Option<ChangedFile>>,
) -> Result<Findings> {
    let mut findings = Findings::default();
    if paths.is_empty() {
        return Ok(findings);
    }
    let (mut recorder, mut owners) = (Recorder::new(ledger, project, endings)?, Owners::new(ledger, project));
    let (mut has_recorded, mut progress) = (false, Progress::begin("Recording changed files", paths.len()));
    for some in paths.chunks(FILES_PER_LOOKUP) {
        recorder.git().expect(some);
        for path in some {
            progress.advance();
            env::crash_point(&format!("scan-before-{path}"));
            if ledger.give_way()? {
                owners.forget_credits();
            }
            let Some(file) = read(path)? else { continue };
            let recorded = recorder.record(file)?;
            has_recorded = true;
            findings.changed.extend(recorded.has_changed.then(|| path.clone()));
            for event in &recorded.events {
                findings.notices.extend(notices::of(&mut owners, project, path, event)?);
                let Event::Edited(edited) = event else { continue };
                losses::note_lost_work(ledger, project, recorder.git(), &recorded, edited)?;
                keep_weave_warm(ledger, &edited.edit)?;
                for window in &edited.found_in {
                    findings.found.entry(window.clone()).or_default().insert(path.to_string());
                }
            }
        }
    }
    env::crash_point("scan-recorded");
    if has_recorded {
        findings.losses = losses::settle(ledger, &findings.changed)?;
    }
    Ok(findings)
}

/// So that a revert never has a long history to replay. An edit tool's hook is in a hurry, and leaves that to a
/// later edit or the end of the turn.
fn keep_weave_warm(ledger: &LedgerTx, edit: &Edit) -> Result<()> {
    if !edit.credit.is_nobodys() && (edit.credit.evidence != Evidence::Tool || ledger.is_far_behind(&edit.path)?) {
        ledger.weave(edit.id)?;
    }
    Ok(())
}
