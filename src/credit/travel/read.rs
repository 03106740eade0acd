//! Replaying a file's commits into a weave, with each step of a note as one edit. A note is someone else's input: it is
//! bounded, and one that does not fit its commit counts for nothing.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use bstr::ByteSlice;
use bytes::Bytes;

use super::{
    note::{FileSteps, LARGEST, MOST_STEPS, Note, Session, Step},
    replay::{Maker, Script},
    write::{self, as_stored},
};
use crate::{
    base::{AgentName, RepoPath, Result, Time, text},
    git::{Logged, Notes, Repo},
    ledger::{Content, Credit, Credits, Edit, Evidence, LedgerTx, TurnId},
    weave::{BASE, Change, EditId, Rules, Weave},
};

/// How many earlier names of a file are followed.
const MOST_NAMES: usize = 16;
const SHALLOW: &str =
    "This clone is shallow, so it lacks the credit of its oldest commits. Run `git fetch --unshallow`.";

pub struct Reader<'a> {
    ledger: &'a LedgerTx<'a>,
    notes: Notes,
    /// It knows the edits of the weaves too.
    pub credits: Credits<'a>,
    pub warnings: BTreeSet<String>,
    /// The commits from then on, and the uncommitted lines, have this ledger's credit where it has any.
    pub local_since: Option<Time>,
    /// The versions that are not tracked by line. A weave has only their names.
    pub whole: Vec<Content>,
    parsed: HashMap<String, Rc<Vec<Note>>>,
}

/// A file after one commit.
#[derive(Clone, Default)]
struct State {
    weave: Weave,
    content: Option<Content>,
}

/// The part of `Ann <ann@example.com>` that names her agents, as in `alice@ann`.
fn person(address: &str) -> String {
    let name = address.rsplit('<').next().unwrap_or_default().split('@').next().unwrap_or_default();
    // Forges put a number ahead of the user's name.
    let name = name.split_once('+').filter(|(number, _)| number.parse::<u64>().is_ok()).map_or(name, |(_, name)| name);
    let name = String::from_iter(name.chars().filter(|sign| sign.is_alphanumeric() || "-_".contains(*sign)).take(20));
    if name.is_empty() { "someone".into() } else { name }
}

fn lineage(session: &Session, key: &str) -> Option<Vec<AgentName>> {
    let short = key.trim_start_matches("s_").get(..6)?;
    let unnamed = format!("{}-{short}", session.agent_id.tool.replace(' ', "-"));
    let names = session.custom_attributes.as_ref().and_then(|all| all.get("agents")).unwrap_or(&unnamed);
    let person = person(session.human_author.as_deref().unwrap_or_default());
    names
        .split(' ')
        .take(8)
        .map(|name| format!("{}@{person}", String::from_iter(name.chars().take(43))).parse().ok())
        .collect()
}

fn maker(note: &Note, key: &str, turn: Option<i64>, commit: &str) -> Option<Maker> {
    let session = note.session(key)?;
    let facts = [
        turn.map(|turn| format!("its {}", TurnId(turn))),
        Some(session.agent_id.tool.clone()),
        Some(session.agent_id.model.clone()),
    ];
    let facts = facts.into_iter().flatten().filter(|fact| fact != "unknown" && !fact.is_empty());
    let about = String::from_iter(facts.map(|fact| format!(", {}", text::one_line(&text::shorten(&fact, 60)))));
    Some(Maker::Elsewhere {
        lineage: lineage(session, key)?,
        turn: turn.map(TurnId),
        about: format!("commit {}{about}", &commit[..10]),
    })
}

fn parse_all(notes: &Notes, commit: &str, warnings: &mut BTreeSet<String>) -> Result<Vec<Note>> {
    let mut sound = Vec::new();
    for bytes in notes.on(commit, LARGEST)? {
        match bytes.map_or(Err("is over the limit of 4 MiB"), |bytes| Note::parse(&bytes, commit)) {
            Ok(note) => sound.push(note),
            Err(why) => drop(warnings.insert(ignored(commit, why))),
        }
    }
    Ok(sound)
}

fn ignored(commit: &str, why: &str) -> String {
    format!("A note of shared credit on commit {} {why}, and is ignored.", &commit[..10])
}

/// Each agent that the notes name, with its ancestors, and the names that its files had. It reads every note.
pub fn agents(repo: &Repo, warnings: &mut BTreeSet<String>) -> Result<HashMap<AgentName, BTreeSet<RepoPath>>> {
    let mut agents: HashMap<AgentName, BTreeSet<RepoPath>> = HashMap::new();
    let Some(notes) = repo.notes()? else { return Ok(agents) };
    for commit in notes.noted_commits()? {
        for note in parse_all(&notes, &commit, warnings)? {
            let mut keys = BTreeSet::new();
            for (path, file) in note.tagout.iter().flat_map(|own| &own.files) {
                keys.extend(
                    file.steps.iter().filter_map(|step| Some((RepoPath::new(path.as_bytes()), &step.by.as_ref()?.key))),
                );
            }
            keys.extend(
                note.attested.iter().flat_map(|(path, entries)| entries.iter().map(|(key, _)| (path.clone(), key))),
            );
            for (path, key) in keys.into_iter().filter(|(path, _)| path.is_safe()) {
                for name in note.session(key).and_then(|session| lineage(session, key)).unwrap_or_default() {
                    agents.entry(name).or_default().insert(path.clone());
                }
            }
        }
    }
    Ok(agents)
}

impl<'a> Reader<'a> {
    /// Nothing where there are no notes.
    pub fn open(ledger: &'a LedgerTx<'a>) -> Result<Option<Self>> {
        let Some(notes) = ledger.repo.notes()? else { return Ok(None) };
        let (warnings, whole, parsed) = Default::default();
        Ok(Some(Reader { ledger, notes, credits: Credits::new(ledger)?, warnings, local_since: None, whole, parsed }))
    }

    /// The weave of a file that has just been scanned. Nothing if no note gives any of it to an agent.
    pub fn weave(&mut self, path: &RepoPath) -> Result<Option<Weave>> {
        let (ledger, adopted) = (self.ledger, self.credits.count_from_elsewhere());
        let Some(head) = ledger.head_commit()? else { return Ok(None) };
        let mut state = self.replay(head, path, MOST_NAMES)?;
        if self.credits.count_from_elsewhere() == adopted {
            return Ok(None);
        }
        let now = ledger.head(path)?.and_then(|head| head.version).map(|version| ledger.load(version)).transpose()?;
        let script = self.local_script((path, None), [&state.content, &now], ledger.tx.now)?;
        self.apply(&mut state, script, now, (path, ledger.tx.now), &[]);
        Ok(Some(state.weave))
    }

    fn content(&mut self, commit: &str, path: &RepoPath) -> Result<Option<Content>> {
        let content = self.notes.file(commit, path)?.map(|(entry, bytes)| as_stored(&entry, bytes));
        self.whole.extend(content.clone().filter(|content| self.local_since.is_some() && !content.version.is_text()));
        Ok(content)
    }

    fn replay(&mut self, tip: &str, path: &RepoPath, names_left: usize) -> Result<State> {
        let commits = self.ledger.repo.history_of(tip, path)?;
        let mut children: HashMap<&str, usize> = HashMap::new();
        for parent in commits.iter().flat_map(|commit| &commit.parents) {
            *children.entry(parent).or_default() += 1;
        }
        let (mut states, mut last): (HashMap<&str, State>, _) = (HashMap::new(), "");
        for commit in &commits {
            self.ledger.give_way()?;
            let mut parents = Vec::new();
            for parent in commit.parents.iter().map(String::as_str) {
                let left = children.entry(parent).and_modify(|count| *count -= 1).or_default();
                parents.extend(if *left == 0 { states.remove(parent) } else { states.get(parent).cloned() });
            }
            states.insert(&commit.id, self.replay_commit(commit, path, parents, names_left)?);
            last = &commit.id;
        }
        Ok(states.remove(last).unwrap_or_default())
    }

    fn replay_commit(
        &mut self,
        commit: &Logged,
        path: &RepoPath,
        mut parents: Vec<State>,
        names_left: usize,
    ) -> Result<State> {
        let content = self.content(&commit.id, path)?;
        let mut state = if parents.is_empty() { State::default() } else { parents.remove(0) };
        let (mut from, mut is_cut) = (None, false);
        if state.content.is_none() && commit.parents.len() < 2 {
            let whole = self.ledger.repo.changes_of(&["--no-walk"], std::slice::from_ref(&commit.id))?.pop();
            let parent = whole.as_ref().and_then(|whole| whole.parents.first().cloned());
            from = whole
                .into_iter()
                .flat_map(|whole| whole.changes)
                .find(|change| change.path == *path)
                .and_then(|change| change.from);
            is_cut = parent.is_none() && self.ledger.repo.is_shallow();
            match from.as_ref().zip(parent) {
                Some((from, parent)) if names_left > 0 => state = self.replay(&parent, from, names_left - 1)?,
                _ => is_cut |= from.is_some(),
            }
        }
        let versions = [&state.content, &content];
        let script = if is_cut {
            self.warnings.extend(self.ledger.repo.is_shallow().then(|| SHALLOW.to_owned()));
            None
        } else if !parents.is_empty() {
            None
        } else {
            match self.local_script((path, from.as_ref()), versions, commit.at + write::SKEW)? {
                Some(local) => Some(local),
                None => self.noted_script(&commit.id, path, versions)?,
            }
        };
        let sources = Vec::from_iter(parents.iter().map(|parent| &parent.weave));
        let mover = self.apply(&mut state, script, content, (path, commit.at), &sources);
        if let Some(from) = from {
            state.weave.rename(mover, from);
        }
        Ok(state)
    }

    fn local_script(
        &mut self,
        names: (&RepoPath, Option<&RepoPath>),
        versions: [&Option<Content>; 2],
        at: Time,
    ) -> Result<Option<Script>> {
        if self.local_since.is_none_or(|since| at < since) {
            return Ok(None);
        }
        let Some(file) = write::steps(self.ledger, &mut self.credits, names, versions, at)? else { return Ok(None) };
        let steps = file.steps.iter().map(|step| step.with(step.by.clone().map(|edit| Maker::Here(edit.into()))));
        Ok(Script::of(steps.collect(), versions))
    }

    /// Several clones may each know a part of one commit, as after a squash.
    fn noted_script(
        &mut self,
        commit: &str,
        path: &RepoPath,
        versions: [&Option<Content>; 2],
    ) -> Result<Option<Script>> {
        if !self.parsed.contains_key(commit) {
            self.parsed.insert(commit.to_owned(), parse_all(&self.notes, commit, &mut self.warnings)?.into());
        }
        let mut scripts = Vec::new();
        for note in self.parsed[commit].iter() {
            let script = match (
                note.tagout.as_ref().and_then(|own| own.files.get(&path.as_bytes().to_str_lossy()[..])),
                note.attested.get(path),
            ) {
                (Some(FileSteps { steps, .. }), _) => {
                    let by = |step: &Step<super::note::By>| {
                        step.by.as_ref().and_then(|by| maker(note, &by.key, by.turn, commit))
                    };
                    Script::of(steps.iter().take(MOST_STEPS + 1).map(|step| step.with(by(step))).collect(), versions)
                }
                (None, Some(entries)) => {
                    let by_session = entries.iter().map(|(key, ranges)| (maker(note, key, None, commit), &ranges[..]));
                    Script::of_added_lines(by_session, versions)
                }
                (None, None) => continue,
            };
            self.warnings
                .extend(script.is_none().then(|| ignored(commit, &format!("does not fit its change to {path}"))));
            scripts.extend(script);
        }
        Ok(Script::joined(scripts))
    }

    /// Returns the edit that renamed the file, if this commit did.
    fn apply(
        &mut self,
        state: &mut State,
        script: Option<Script>,
        content: Option<Content>,
        (path, at): (&RepoPath, Time),
        sources: &[&Weave],
    ) -> EditId {
        let mode = content.as_ref().or(state.content.as_ref()).map(|content| content.version.mode).unwrap_or_default();
        let change = |edit, content, is_authored| Change {
            edit,
            content,
            mode,
            is_authored,
            untouched: (0, 0),
            sources,
            rules: Rules::LATEST,
        };
        let mut versions: Vec<(Option<Maker>, bool, Option<Bytes>)> = script.map(Script::versions).unwrap_or_default();
        // The last step ends at the very bytes.
        let (maker, renames, _) = versions.pop().unwrap_or_default();
        versions.push((maker, renames, content.as_ref().map(Content::woven)));
        let mut mover = BASE;
        for (maker, renames, text) in versions {
            let is_authored = maker.is_some();
            let mut edit = Edit {
                at,
                ..self.ledger.draft_edit(path, None, None, Credit::default(), at.0.saturating_mul(1_000_000))
            };
            let mut names = Vec::new();
            match maker {
                Some(Maker::Here(own)) => edit = *own,
                Some(Maker::Elsewhere { lineage, turn, about }) => {
                    (edit.credit.evidence, edit.credit.reason, edit.turn, names) =
                        (Evidence::Record, about, turn, lineage);
                }
                None => {}
            }
            let id = self.credits.adopt(edit, &names);
            state.weave.apply(&change(id, text, is_authored));
            mover = if renames { id } else { mover };
        }
        state.content = content;
        mover
    }
}
