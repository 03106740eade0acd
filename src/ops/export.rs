//! `export`: the credit for a commit's lines, as an Agent Trace record or as a note of git-ai's.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{blame, blame::Hunk, share};
use crate::{
    base::{Code, Error, RepoPath, Result, text},
    context::{Call, Operation, Reply},
    credit::{
        history,
        travel::{read, write},
    },
    git::{ObjectId, Repo},
    ledger::{Content, Credits, LedgerTx},
    weave::{Change, EditId, Rules, Weave},
};

const SPECIFICATION: &str = "0.1.0";

pub struct Export {
    pub revision: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Trace(serde_json::Map<String, Value>);

/// The weave that the file would have if git checked this content out now.
fn weave_for(ledger: &LedgerTx, path: &RepoPath, content: &Content) -> Result<Weave> {
    if let Some(same) = ledger.same_content(path, Some(content.version), i64::MAX)? {
        return ledger.weave(same.id);
    }
    let sources = ledger
        .left_states(path, i64::MAX, true)?
        .into_iter()
        .map(|state| ledger.weave(state.id))
        .collect::<Result<Vec<_>>>()?;
    let (mut weave, sources): (Weave, Vec<&Weave>) = (ledger.weave_of(path)?, sources.iter().collect());
    weave.apply(&Change {
        edit: EditId::MAX,
        content: Some(content.woven()),
        mode: content.version.mode,
        is_authored: false,
        untouched: (0, 0),
        sources: &sources,
        rules: Rules::LATEST,
    });
    Ok(weave)
}

/// One for each agent. Lines that are nobody's are left out: they need not be a person's.
fn conversations(hunks: Vec<Hunk>) -> Vec<Value> {
    let mut by_agent: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for Hunk { start, lines, agent, .. } in hunks.into_iter().filter(|hunk| hunk.certain) {
        if let Some(agent) = agent {
            by_agent
                .entry(agent.to_string())
                .or_default()
                .push(json!({ "start_line": start, "end_line": start + lines - 1 }));
        }
    }

    by_agent.into_iter().map(|(agent, ranges)| json!({ "url": format!("tagout:agent/{}", text::percent_encoded(&agent)), "contributor": { "type": "ai" }, "ranges": ranges })).collect()
}

/// Version 8, from a hash, so that exporting the same credit twice gives the same id.
fn uuid(of: &str) -> String {
    let mut bytes = [0; 16];
    blake3::Hasher::new().update(of.as_bytes()).finalize_xof().fill(&mut bytes);
    uuid::Builder::from_custom_bytes(bytes).into_uuid().to_string()
}

fn commit_named(repo: &Repo, revision: &str) -> Result<ObjectId> {
    let unknown = || {
        Error::new(
            Code::NotFound,
            format!("{} is not a commit", text::quote(revision)),
            "Name a commit, a branch or a tag.",
        )
    };
    repo.resolve_commit(revision)?.ok_or_else(unknown)
}

impl Operation for Export {
    type Reply = Trace;
    const ONLY_READS: bool = true;
    const IS_LOCAL: bool = true;
    /// The output is a record in another's format, and takes nothing else.
    const CARRIES_MAIL: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Trace> {
        let repo = call.project.repo()?;
        let commit = commit_named(repo, &self.revision)?;
        history::scan_open_windows(&call.project)?;
        let mut edits = LedgerTx::open(repo, |ledger| ledger.agents_edits(Default::default()))?;
        edits.retain(|edit| edit.credit.author.is_some());
        let paths = Vec::from_iter(history::scan_files_of(&call.project, &edits)?);
        let committed = repo.files_in_commit(Some(&commit), &paths)?;
        let (files, now) = LedgerTx::open(repo, |ledger| {
            let mut credits = Credits::new(ledger)?;
            let mut files = Vec::new();
            for (path, content) in paths
                .iter()
                .filter_map(|path| Some((path, Content::of_blob(committed.get(path)?))))
                .filter(|(_, content)| content.version.is_text())
            {
                let conversations = conversations(blame::hunks(
                    &mut credits,
                    &Default::default(),
                    weave_for(ledger, path, &content)?.blame(),
                    false,
                )?);
                if !conversations.is_empty() {
                    files.push(json!({ "path": path, "conversations": conversations }));
                }
            }
            Ok((json!(files), ledger.tx.now))
        })?;
        let record = json!({
            "version": SPECIFICATION,
            "id": uuid(&format!("{commit}{files}")),
            "timestamp": now,
            "vcs": { "type": "git", "revision": commit },
            "tool": { "name": "tagout", "version": env!("CARGO_PKG_VERSION") },
            "files": files,
        });
        Ok(Trace(record.as_object().cloned().unwrap_or_default()))
    }
}

impl Reply for Trace {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:#}", json!(self.0))
    }
}

/// `export --format git-ai`. It sends nothing.
pub struct ExportNote {
    pub revision: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ExportedNote {
    pub note: String,
}

impl Operation for ExportNote {
    type Reply = ExportedNote;
    const ONLY_READS: bool = true;
    /// The output is in another's format, and takes nothing else.
    const CARRIES_MAIL: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<ExportedNote> {
        let repo = call.project.repo()?;
        let commits = repo.changes_of(&["--no-walk"], &[commit_named(repo, &self.revision)?])?;
        history::scan_open_windows(&call.project)?;
        let sender = share::sender(call, &repo.committer()?, &repo.common_dir.to_string_lossy())?;
        let commit = commits
            .first()
            .ok_or_else(|| Error::invalid("a merge has no note", "Name one of the commits that it merged."))?;
        let note = match LedgerTx::open(repo, |ledger| write::notes(ledger, &commits, &sender))?.pop() {
            Some((_, own)) => own,
            None => read::fetched_note(repo, &commit.id)?.unwrap_or_else(|| write::empty_note(&commit.id)),
        };
        Ok(ExportedNote { note })
    }
}

impl Reply for ExportedNote {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.note)
    }
}
