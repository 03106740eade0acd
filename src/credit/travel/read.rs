//! Replaying a file's commits into a weave, with each step of a note as one edit. A note is someone else's input: it is
//! bounded, and one that does not fit its commit counts for nothing.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use bytes::Bytes;

use super::{
    note::{LARGEST, MOST_STEPS, Note, Session, Step},
    replay::{Maker, Script},
    write::{self, FileChange, as_stored},
};
use crate::{
    base::{AgentName, FileMode, RepoPath, Result, Time, progress::Progress, text},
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
    /// With it, this ledger's credit comes first in noted commits, in all from then on, and in the uncommitted lines.
    pub local_since: Option<Time>,
    /// Of the latest weave: each edit that has replaced a line which no commit has had, with the edit that wrote it.
    pub replaced: Vec<[EditId; 2]>,
    /// The versions before and after an agent's work that are not tracked by line. A weave has only their names.
    whole: Vec<Content>,
    parsed: HashMap<String, Rc<Vec<Note>>>,
    /// By commit, file and step. One that is replayed twice, on two sides of a merge, is one edit.
    adopted: HashMap<(String, RepoPath, usize), EditId>,
}

/// A file after one commit.
#[derive(Clone, Default)]
struct State {
    weave: Weave,
    content: Option<Content>,
    /// While no agent has had a part in the file, only its latest commit is kept, and nothing is read or woven.
    unread: Option<String>,
    is_credited: bool,
    earlier_names: Vec<RepoPath>,
}

/// What the notes say of one agent.
#[derive(Default)]
pub struct Mentions {
    /// The names that its files had, and those of its sub-agents.
    pub paths: BTreeSet<RepoPath>,
    /// Every agent that a note names.
    pub agents: BTreeSet<AgentName>,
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
        turn.map(|turn| TurnId(turn).to_string()),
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

/// What another clone has said of this commit.
pub fn fetched_note(repo: &Repo, commit: &str) -> Result<Option<String>> {
    let Some(notes) = repo.notes()? else { return Ok(None) };
    Ok(parse_all(&notes, commit, &mut BTreeSet::new())?.iter().find(|note| note.tagout.is_some()).map(Note::render))
}

/// It reads every note.
pub fn mentions(repo: &Repo, agent: &AgentName, warnings: &mut BTreeSet<String>) -> Result<Mentions> {
    let mut found = Mentions::default();
    let Some(notes) = repo.notes()? else { return Ok(found) };
    let commits = notes.noted_commits()?;
    let mut progress = Progress::begin("Reading shared notes", commits.len());
    for commit in commits {
        progress.advance();
        for note in parse_all(&notes, &commit, warnings)? {
            let mut add = |path: RepoPath, keys: BTreeSet<&String>| {
                let names = keys.into_iter().filter_map(|key| lineage(note.session(key)?, key)).flatten();
                let names = BTreeSet::from_iter(names);
                found.paths.extend((names.contains(agent) && path.is_safe()).then_some(path));
                found.agents.extend(names);
            };
            for (path, file) in note.tagout.iter().flat_map(|own| &own.files) {
                add(
                    RepoPath::new(path.as_bytes()),
                    file.steps.iter().filter_map(|step| Some(&step.by.as_ref()?.key)).collect(),
                );
            }
            for (path, entries) in &note.attested {
                add(path.clone(), entries.iter().map(|(key, _)| key).collect());
            }
        }
    }
    Ok(found)
}

impl<'a> Reader<'a> {
    /// Nothing where there are no notes.
    pub fn open(ledger: &'a LedgerTx<'a>) -> Result<Option<Self>> {
        let Some(notes) = ledger.repo.notes()? else { return Ok(None) };
        let (warnings, replaced, whole, parsed, adopted) = Default::default();
        Ok(Some(Reader {
            ledger,
            notes,
            credits: Credits::new(ledger)?,
            warnings,
            local_since: None,
            replaced,
            whole,
            parsed,
            adopted,
        }))
    }

    /// The weave of a file that has just been scanned. Nothing if no note gives any of it to an agent.
    pub fn weave(&mut self, path: &RepoPath) -> Result<Option<Weave>> {
        let ledger = self.ledger;
        let Some(head) = ledger.head_commit()? else { return Ok(None) };
        self.replaced.clear();
        let mut state = self.replay(head, path, MOST_NAMES)?;
        let whole = std::mem::take(&mut self.whole);
        if !state.is_credited {
            return Ok(None);
        }
        for content in whole.iter().filter(|_| self.local_since.is_some()) {
            ledger.save(content, None)?;
        }
        let now = ledger.head(path)?.and_then(|head| head.version).map(|version| ledger.load(version)).transpose()?;
        let script = self.local_script((path, None), [&state.content, &now], ledger.tx.now)?;
        self.apply(&mut state, script, now, ("", path, ledger.tx.now), &[]);
        Ok(Some(state.weave))
    }

    fn content(&self, commit: &str, path: &RepoPath) -> Result<Option<Content>> {
        Ok(self.notes.file(commit, path)?.map(|(entry, bytes)| as_stored(&entry, bytes)))
    }

    /// Starts the weave of a file that has been nobody's so far.
    fn read(&mut self, state: &mut State, path: &RepoPath) -> Result<()> {
        if let Some(commit) = state.unread.take() {
            let content = self.content(&commit, path)?;
            self.apply(state, None, content, (&commit, path, Time(0)), &[]);
        }
        Ok(())
    }

    fn replay(&mut self, tip: &str, path: &RepoPath, names_left: usize) -> Result<State> {
        let commits = self.ledger.repo.history_of(tip, path)?;
        let mut children: HashMap<&str, usize> = HashMap::new();
        for parent in commits.iter().flat_map(|commit| &commit.parents) {
            *children.entry(parent).or_default() += 1;
        }
        let (mut states, mut last): (HashMap<&str, State>, _) = (HashMap::new(), "");
        let mut progress = Progress::begin("Reading the shared credit of a file's commits", commits.len());
        for commit in &commits {
            progress.advance();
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
        let mut state = if parents.is_empty() { State::default() } else { parents.remove(0) };
        let was_there = match &state.unread {
            Some(earlier) => self.notes.has_file(earlier, path)?,
            None => state.content.is_some(),
        };
        let (mut from, mut is_cut) = (None, false);
        if !was_there && commit.parents.len() < 2 {
            let whole = self.ledger.repo.changes_of(&["--no-walk"], std::slice::from_ref(&commit.id))?.pop();
            let parent = whole.as_ref().and_then(|whole| whole.parents.first().cloned());
            from = whole
                .into_iter()
                .flat_map(|whole| whole.changes)
                .find(|change| change.path == *path)
                .and_then(|change| change.from);
            is_cut = parent.is_none() && self.ledger.repo.is_shallow();
            match from.as_ref().zip(parent) {
                Some((from, parent)) if names_left > 0 => {
                    state = self.replay(&parent, from, names_left - 1)?;
                    state.earlier_names.push(from.clone());
                }
                _ => is_cut |= from.is_some(),
            }
        }
        self.warnings.extend((is_cut && self.ledger.repo.is_shallow()).then(|| SHALLOW.to_owned()));
        state.earlier_names.extend(parents.iter_mut().flat_map(|parent| std::mem::take(&mut parent.earlier_names)));
        parents.extend(self.sides_with_an_earlier_name(commit, path, &state.earlier_names, names_left)?);
        let notes = if is_cut || !parents.is_empty() { Rc::default() } else { self.notes_on(&commit.id)? };
        let is_noted = notes.iter().any(|note| note.steps_in(path).is_some() || note.attested.contains_key(path));
        let at = commit.at + write::SKEW;
        let is_local = !is_cut && parents.is_empty() && self.local_since.is_some_and(|since| is_noted || at >= since);
        let is_read = |state: &State| state.unread.is_none() && state.content.is_some() || state.is_credited;
        if !is_noted && !is_local && !is_read(&state) && !parents.iter().any(is_read) {
            return Ok(State {
                unread: Some(commit.id.clone()),
                earlier_names: state.earlier_names,
                ..State::default()
            });
        }
        self.read(&mut state, from.as_ref().unwrap_or(path))?;
        let content = self.content(&commit.id, path)?;
        let versions = [&state.content, &content];
        let local = if is_local { self.local_script((path, from.as_ref()), versions, at)? } else { None };
        let noted = self.noted_scripts(&notes, &commit.id, path, versions);
        state.is_credited |= !noted.is_empty() || parents.iter().any(|parent| parent.is_credited);
        let script = Script::joined(local, noted);
        let sides = versions.into_iter().flatten().filter(|_| script.is_some() && self.local_since.is_some());
        self.whole.extend(sides.filter(|side| !side.version.is_text()).cloned());
        parents.retain(|parent| parent.unread.is_none());
        let sources = Vec::from_iter(parents.iter().map(|parent| &parent.weave));
        let mover = self.apply(&mut state, script, content, (&commit.id, path, commit.at), &sources);
        if let Some(from) = from {
            state.weave.rename(mover, from);
        }
        Ok(state)
    }

    /// Git leaves the side of a merge that has the file under an earlier name out of its history.
    fn sides_with_an_earlier_name(
        &mut self,
        commit: &Logged,
        path: &RepoPath,
        names: &[RepoPath],
        names_left: usize,
    ) -> Result<Vec<State>> {
        let parents = if names.is_empty() || names_left == 0 { Vec::new() } else { self.notes.parents(&commit.id)? };
        let mut sides = Vec::new();
        for parent in parents.iter().filter(|_| parents.len() > 1) {
            for name in names.iter().rev() {
                if !self.notes.has_file(parent, path)? && self.notes.has_file(parent, name)? {
                    // Merges within merges would each replay the rest again.
                    sides.push(self.replay(parent, name, names_left / 8)?);
                    break;
                }
            }
        }
        Ok(sides)
    }

    fn notes_on(&mut self, commit: &str) -> Result<Rc<Vec<Note>>> {
        if !self.parsed.contains_key(commit) {
            self.parsed.insert(commit.to_owned(), parse_all(&self.notes, commit, &mut self.warnings)?.into());
        }
        Ok(self.parsed[commit].clone())
    }

    fn local_script(
        &mut self,
        names: (&RepoPath, Option<&RepoPath>),
        versions: [&Option<Content>; 2],
        at: Time,
    ) -> Result<Option<Script>> {
        if self.local_since.is_none() {
            return Ok(None);
        }
        let change = FileChange::of(self.ledger, &mut self.credits, names, versions, at)?;
        let Some(steps) = change.steps() else { return Ok(None) };
        let steps = steps.iter().map(|step| step.with(step.by.clone().map(|edit| Maker::Here(edit.into()))));
        Ok(Script::of(steps.collect(), versions))
    }

    /// Several clones may each know a part of one commit, as after a squash.
    fn noted_scripts(
        &mut self,
        notes: &[Note],
        commit: &str,
        path: &RepoPath,
        versions: [&Option<Content>; 2],
    ) -> Vec<Script> {
        let mut scripts = Vec::new();
        for note in notes {
            let script = match (note.steps_in(path), note.attested.get(path)) {
                (Some(steps), _) => {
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
            if script.is_none() {
                let is_missing = versions.into_iter().flatten().any(|side| !side.version.is_stored());
                let why = if is_missing {
                    "needs a version that this clone has not fetched of"
                } else {
                    "does not fit its change to"
                };
                self.warnings.insert(ignored(commit, &format!("{why} {path}")));
            }
            scripts.extend(script);
        }
        scripts
    }

    /// Returns the edit that renamed the file, if this commit did.
    fn apply(
        &mut self,
        state: &mut State,
        script: Option<Script>,
        content: Option<Content>,
        (commit, path, at): (&str, &RepoPath, Time),
        sources: &[&Weave],
    ) -> EditId {
        let mode = content.as_ref().or(state.content.as_ref()).map(|content| content.version.mode).unwrap_or_default();
        let mode_before =
            state.content.as_ref().filter(|old| old.version.is_text()).map_or(mode, |old| old.version.mode);
        let change = |edit, content, is_authored: bool| Change {
            edit,
            content,
            mode: if is_authored && mode != FileMode::Symlink { mode_before } else { mode },
            is_authored,
            untouched: (0, 0),
            sources,
            rules: Rules::LATEST,
        };
        let (replaced, mut ids) =
            (script.as_ref().map(|script| script.replaced.clone()).unwrap_or_default(), Vec::new());
        let mut versions: Vec<(Option<Maker>, bool, Option<Bytes>)> = script.map(Script::versions).unwrap_or_default();
        // The last step ends at the very bytes.
        let (maker, renames, _) = versions.pop().unwrap_or_default();
        versions.push((maker, renames, content.as_ref().map(Content::woven)));
        let mut mover = BASE;
        for (step, (maker, renames, text)) in versions.into_iter().enumerate() {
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
            let key = (commit.to_owned(), path.clone(), step);
            let id = *self.adopted.entry(key).or_insert_with(|| self.credits.adopt(edit, &names));
            state.weave.apply(&change(id, text, is_authored));
            mover = if renames { id } else { mover };
            ids.push(id);
        }
        self.replaced.extend(replaced.iter().map(|pair| pair.map(|step| ids[step])));
        state.content = content;
        mover
    }
}
