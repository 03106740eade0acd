//! Where clones share a store, a file can pass to an agent whose clone lacks the last commit of it.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    base::{AgentName, RepoPath, Result, id::digest, text},
    context::Call,
    coord::{Lease, Topic, notices},
    git::CommitFacts,
    identity::shared_names,
    store::{args, table},
};

const KEPT: Duration = Duration::from_secs(2 * 24 * 3600);
const MOST_FILES: usize = 1000;

struct CommittedFile {
    path: RepoPath,
    agent: AgentName,
    object: String,
    authored: String,
    place: String,
}

table!(CommittedFile in "committed_files" { path, agent, object, authored, place });

/// What a rebase leaves unchanged.
fn authored(commit: &CommitFacts) -> String {
    format!("{} {}", commit.authored_at, commit.subject)
}

/// `paths` are those of the commit that the caller has just made.
pub fn note_commit(call: &Call, paths: &dyn Fn() -> Result<Vec<RepoPath>>) -> Result<()> {
    let Some(clone) = call.project.clone_id()? else { return Ok(()) };
    let Some(commit) = call.innermost_repo()?.commits(&["--no-walk", "HEAD"])?.pop() else { return Ok(()) };
    let (paths, place) = (paths()?, shared_names::place(&call.project)?);
    call.project.store()?.write(|tx| {
        tx.execute("DELETE FROM committed_files WHERE at < ?1", args![tx.now - KEPT])?;
        for path in paths.iter().take(MOST_FILES) {
            tx.execute("DELETE FROM committed_files WHERE key = ?1", args![digest(&path.to_string())])?;
            let file = CommittedFile {
                path: path.clone(),
                agent: call.agent.name.clone(),
                object: commit.id.clone(),
                authored: authored(&commit),
                place: place.clone(),
            };
            tx.insert(&file).with("key", digest(&path.to_string())).with("clone", &clone).with("at", tx.now).run()?;
        }
        Ok(())
    })
}

/// The leases are the caller's by now, so this cannot fail.
pub fn tell_of_missing_commits(call: &Call, leases: &[Lease]) {
    if leases.iter().any(Lease::is_reservation)
        && let Err(error) = tell(call, leases)
    {
        tracing::debug!("{}", error.message);
    }
}

fn tell(call: &Call, leases: &[Lease]) -> Result<()> {
    let Some(clone) = call.project.clone_id()? else { return Ok(()) };
    let (store, rules) = (call.project.store()?, call.project.rules());
    let mut files: Vec<CommittedFile> = store.read_at_once(|tx| {
        // The caller has just been seen. Asking for the time first would cost a round trip.
        tx.select("clone <> ?1 AND at > ?2", args![clone, call.agent.seen_at - KEPT])
    })?;
    files.retain(|file| leases.iter().any(|lease| lease.covers(&file.path, &rules)));
    if files.is_empty() {
        return Ok(());
    }
    let known: Vec<String> = call.project.repo()?.commits(&["HEAD"])?.iter().map(authored).collect();
    let mut missing: BTreeMap<&str, Vec<&CommittedFile>> = BTreeMap::new();
    for file in files.iter().filter(|file| !known.contains(&file.authored)) {
        missing.entry(&file.object).or_default().push(file);
    }
    for (object, files) in missing {
        if call.is_first_time(&format!("missing {object}"))? {
            let text = format!(
                "{} changed {} in commit {}, in the clone {}, and your branch does not have it. Pull it before you edit, or ask for it to be pushed.",
                files[0].agent,
                text::list(files.iter().map(|file| &file.path)),
                &object[..10],
                text::one_line(&files[0].place)
            );
            store.write(|tx| notices::notify(tx, &call.agent.name, Topic::HeadsUp, &text))?;
        }
    }
    Ok(())
}
