//! `share`: send the credit for pushed commits to a remote, and fetch everyone else's.

use std::{collections::HashMap, fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{Code, Error, IoContext, Result, id, text},
    context::{Call, Operation, Reply},
    coord::agents,
    credit::{
        history,
        travel::{LARGEST, write, write::Sender},
    },
    git::{ObjectId, Repo},
    identity::session,
    ledger::{Authors, LedgerTx},
    store::FileLock,
};

const DAY: Duration = Duration::from_secs(24 * 3600);

pub struct Share {
    pub remote: Option<String>,
    /// Git may ask for a password.
    pub may_ask: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Shared {
    pub remote: String,
    /// How many commits have got a note now.
    pub noted: usize,
    /// How many other clones have shared credit there.
    pub clones: usize,
    pub warnings: Vec<String>,
}

/// What this clone has sent to one remote. Each remote has a ref of its own, so that none hears of another's commits.
#[derive(Default, Serialize, Deserialize)]
struct Sent {
    id: String,
    /// A copy of the repository has this file too, and needs a ref of its own.
    place: std::path::PathBuf,
    /// The commits up to these have been looked at.
    tips: Vec<ObjectId>,
}

pub(super) fn sender(call: &Call, committer: &str, clone: &str) -> Result<Sender> {
    let (repo, mut tools) = (call.project.repo()?, HashMap::new());
    let authors = crate::ledger::read(repo, Authors::load)?;
    call.project.store()?.read(|tx| {
        for &name in &authors.as_ref().map(Authors::names).unwrap_or_default() {
            let client = agents::find(tx, name)?.and_then(|agent| agent.client);
            tools.insert(name.clone(), [client, session::model_of(repo, name).read()]);
        }
        Ok(())
    })?;
    Ok(Sender {
        person: committer.split(['<', '>']).nth(1).unwrap_or_default().to_owned(),
        clone: clone.to_owned(),
        tools,
    })
}

impl Operation for Share {
    type Reply = Shared;
    const IS_SLOW: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Shared> {
        let remote = match self.remote.clone() {
            Some(remote) => remote,
            None => call
                .project
                .repo()?
                .refs(&[])
                .map(|refs| refs.remote_of(refs.current.as_deref().unwrap_or_default()).to_owned())?,
        };
        share(call, &remote, self.may_ask)
    }
}

/// For `commit --push` and `pull`, which have done their own work either way. Returns what to warn of.
pub fn if_wanted(call: &Call, remote: &str, may_ask: bool) -> Vec<String> {
    match (call.project.settings.share_credit && remote != ".").then(|| share(call, remote, may_ask)) {
        Some(Ok(shared)) => shared.warnings,
        Some(Err(error)) => vec![format!("Credit was not shared: {}. `tagout share` tries again.", error.message)],
        None => Vec::new(),
    }
}

fn share(call: &Call, remote: &str, may_ask: bool) -> Result<Shared> {
    let repo = call.project.repo()?;
    if remote.is_empty()
        || !remote.chars().all(|sign| sign.is_alphanumeric() || "-_./".contains(sign))
        || remote.starts_with(['-', '.', '/'])
    {
        return Err(Error::invalid(
            format!("{} is not the name of a remote", text::quote(remote)),
            "`git remote` lists them.",
        ));
    }
    let path = repo.state_dir().join("share.lock");
    let busy =
        || Error::new(Code::StoreBusy, "another `tagout share` is still running here", "Try again when it has ended.");
    let _lock = FileLock::acquire(&path, Duration::from_secs(120)).context("lock", &path)?.ok_or_else(busy)?;
    let file = repo.state::<Sent>(&format!("shared-{}", id::digest(remote)));
    let mut sent = file.read().filter(|sent| sent.place == repo.common_dir).unwrap_or_default();
    if sent.id.is_empty() {
        sent =
            Sent { id: id::digest(&id::random())[..12].to_owned(), place: repo.common_dir.clone(), tips: Vec::new() };
        file.write(&sent)?;
    }
    let mut reply = Shared { remote: remote.to_owned(), noted: 0, clones: 0, warnings: Vec::new() };
    let fetch = || repo.fetch_notes(remote, may_ask).and_then(|()| repo.fetched_notes(remote));
    let push = |id: &str| {
        repo.push_notes(remote, id, may_ask).map_err(|error| {
            let hint = "No credit was sent, and the next `tagout share` tries again. The host has to accept refs under refs/notes/tagout/.";
            Error::new(Code::Git, error.message, hint)
        })
    };
    let mut send = || {
        note_new_commits(call, repo, remote, &mut sent, &mut reply)?;
        if reply.noted > 0 {
            push(&sent.id)?;
        }
        // After a push that has failed, the same commits are looked at again.
        file.write(&sent)
    };
    // Two questions for a password must not come at once.
    let (has_sent, fetched) = std::thread::scope(|scope| {
        let fetching = (!may_ask).then(|| scope.spawn(fetch));
        (send(), fetching.map_or_else(fetch, |thread| thread.join().expect("fetching does not panic")))
    });
    let fetched = fetched?;
    has_sent?;
    reply.clones = fetched.iter().filter(|id| **id != sent.id).count();
    Ok(reply)
}

fn note_new_commits(call: &Call, repo: &Repo, remote: &str, sent: &mut Sent, reply: &mut Shared) -> Result<()> {
    let refs = repo.sharing_refs(remote, &sent.id)?;
    history::scan_open_windows(&call.project)?;
    let start = LedgerTx::open(repo, |ledger| ledger.start_of_credit())?
        .filter(|_| !refs.tips.is_empty() && refs.tips != sent.tips);
    let Some(start) = start else { return Ok(()) };
    let revisions = Vec::from_iter(refs.tips.iter().cloned().chain(sent.tips.iter().map(|tip| format!("^{tip}"))));
    let (commits, committer) = std::thread::scope(|scope| {
        let committer = scope.spawn(|| repo.committer());
        (repo.changes_of(&[&format!("--since=@{} +0000", (start - DAY).0.max(0) / 1000)], &revisions), committer.join())
    });
    let (mut commits, committer) = (commits?, committer.expect("asking git does not panic")?);
    let cut = commits.extract_if(.., |commit| commit.parents.is_empty() && repo.is_shallow()).count();
    if cut > 0 {
        reply
            .warnings
            .push("This clone is shallow, so its oldest commits get no note. Run `git fetch --unshallow`.".into());
    }
    let sender = sender(call, &committer, &sent.id)?;
    let mut notes = LedgerTx::open(repo, |ledger| write::notes(ledger, &commits, &sender))?;
    for (commit, _) in notes.extract_if(.., |(_, note)| note.len() > LARGEST) {
        reply
            .warnings
            .push(format!("The note of commit {} would be over the limit of 4 MiB, and is not sent.", &commit[..10]));
    }
    if !notes.is_empty() {
        repo.add_notes(&sent.id, refs.own.as_deref(), &committer, &notes)?;
    }
    reply.noted = notes.len();
    if cut == 0 {
        sent.tips = refs.tips;
    }
    Ok(())
}

impl Reply for Shared {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sent = if self.noted == 0 {
            "No newly pushed commit has an agent's lines from here".into()
        } else {
            format!("Sent the credit for {} to {}", text::count(self.noted, "commit"), self.remote)
        };
        writeln!(f, "{sent}. You have the credit from {}.", text::count(self.clones, "other clone"))?;
        self.warnings.iter().try_for_each(|warning| writeln!(f, "{warning}"))
    }
}
