//! Denials that hold only once: the agent has then seen what is at stake, and may go ahead.

use super::{report::Report, worktrees::Site};
use crate::{
    base::{RepoPath, id::digest, text},
    coord::cautions,
    credit::{capture, capture::LostLine},
    settings::Mode,
};

const LINES_SHOWN: usize = 20;

/// Whether the agent has not lately been cautioned about `subject`. From now on it has.
/// Where that cannot be stored the answer is no, or the denial could never be passed.
pub fn is_first(site: &mut Site, subject: &str) -> bool {
    let is_first = site.online(|call| {
        let subject = digest(&format!("{}\n{subject}", call.project.worktree()?));
        call.project.store()?.write(|tx| cautions::note(tx, &call.agent.name, &subject))
    });
    is_first == Some(true)
}

/// Objects to writing whole files from copies that lack what others have added since.
pub fn check_lost_updates(site: &mut Site, report: &mut Report, writes: &[(&RepoPath, &[u8])]) {
    if report.is_denied() || site.call.project.settings.mode == Mode::Off {
        return;
    }
    let mut objections = String::new();
    for (path, content) in writes {
        let lost = report.attempt(capture::lines_lost_by_write(&site.call, path, content)).unwrap_or_default();
        let lines: Vec<&str> = lost.iter().map(|line| line.text.as_str()).collect();
        if !lost.is_empty() && is_first(site, &format!("{path}\n{}", lines.join("\n"))) {
            objections += &describe(path, &lost);
        }
    }
    let advice = "Read the file again and keep those lines. If they are meant to go, send the same write again.";
    report.object(&site.call, (!objections.is_empty()).then(|| objections + advice));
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
