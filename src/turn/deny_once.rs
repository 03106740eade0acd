//! Denials that hold only once: the agent has then seen what is at stake, and may go ahead.

use super::{report::Report, worktrees::WorktreeSession};
use crate::{
    base::{RepoPath, id::digest, text},
    coord::denials,
    credit::{lost_update, lost_update::LostLine},
    settings::Mode,
};

const LINES_SHOWN: usize = 20;

/// Records a denial of `subject`, and returns whether it is the first one lately. Where it cannot be
/// stored the answer is no, or the denial could never be passed.
pub fn note_denial(session: &mut WorktreeSession, subject: &str) -> bool {
    let is_first = session.try_store(|call| {
        let subject = digest(&format!("{}\n{subject}", call.project.worktree()?));
        call.project.store()?.write(|tx| denials::note(tx, &call.agent.name, &subject))
    });
    is_first == Some(true)
}

/// Objects to writing whole files from copies that lack what others have added since.
pub fn check_lost_updates(session: &mut WorktreeSession, report: &mut Report, writes: &[(&RepoPath, &[u8])]) {
    if report.is_denied() || session.call.project.settings.mode == Mode::Off {
        return;
    }
    let mut objections = String::new();
    for (path, content) in writes {
        let lost =
            report.warn_on_error(lost_update::lines_lost_by_write(&session.call, path, content)).unwrap_or_default();
        let lines: Vec<&str> = lost.iter().map(|line| line.text.as_str()).collect();
        if !lost.is_empty() && note_denial(session, &format!("{path}\n{}", lines.join("\n"))) {
            objections += &describe(path, &lost);
        }
    }
    let advice = "Read the file again and keep those lines. If they are meant to go, send the same write again.";
    report.object(&session.call, (!objections.is_empty()).then(|| objections + advice));
}

fn describe(path: &RepoPath, lost: &[LostLine]) -> String {
    let count = text::count(lost.len(), "line");
    let mut out = format!("Writing {path} whole would drop {count} that others added meanwhile:\n");
    for line in lost.iter().take(LINES_SHOWN) {
        let author = line.agent.as_ref().map_or("by hand", |agent| agent.as_str());
        out += &format!("  {author}> {}\n", text::one_line(&text::shorten(line.text.trim_end(), 160)));
    }
    if lost.len() > LINES_SHOWN {
        out += &format!("  and {} more\n", lost.len() - LINES_SHOWN);
    }
    out
}
