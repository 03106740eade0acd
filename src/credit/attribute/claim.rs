//! The evidence about a change. What a call does is an `Action`, and with its agent that is a `Claim`. Each line
//! that a claim explains gets a `Claimant`, and those of a line come to its `Credit`.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{script::ScriptText, tidying::Tidier, vocabulary::Aim};
use crate::{
    base::{RepoPath, path::StoredPath},
    clients::EditStep,
    ledger::{AuthorId, Claimant, Proof},
    shell::{Expression, Pass},
};

/// One way in which a file may have changed. Those that a call's text shows are kept between its two hooks.
#[derive(Clone, Serialize, Deserialize)]
pub enum Action {
    Edit(Vec<EditStep>),
    /// The file is given exactly this content, as by a here-document.
    Content(#[serde(serialize_with = "as_text", deserialize_with = "from_text")] Vec<u8>),
    /// From this absolute path, which is a folder if the target is one. A scan turns it into what was copied.
    Copy(StoredPath),
    Overwrite,
    Append(Option<String>),
    /// A program makes the file anew from what it has. A scan takes this apart into the two that follow.
    Expression(Expression),
    #[serde(skip)]
    Rules(Rc<[Pass]>),
    /// The text of a program whose rules are not all known.
    #[serde(skip)]
    Words {
        text: Rc<str>,
        aim: Aim,
    },
    Remove,
    Touch,
    Generator,
    Formatter {
        fixes: bool,
    },
    /// `contested` are lines that another agent may have written, and may be taking out again.
    Reservation {
        contested: HashSet<Vec<u8>>,
    },
    MayCreate,
    MayWrite,
    /// The call's text names this file and holds a write, which puts it ahead of those that only may write.
    Names,
    /// A script that names this file, or walks over files. `is_formatted` says that the command formats the file too.
    #[serde(skip)]
    Script {
        script: Rc<ScriptText>,
        is_formatted: bool,
    },

    /// A formatter may have gone over these lines of the claim's author.
    #[serde(skip)]
    Tidied {
        own_lines: HashSet<Vec<u8>>,
        by: Tidier,
    },
    /// Git has, or may have, changed the file from one version to another.
    #[serde(skip)]
    Git {
        from: Option<Bytes>,
        to: Option<Bytes>,
        likelihood: Likelihood,
    },
    /// The user's git hooks are running, for a committer who wrote these lines.
    GitHooks {
        own_lines: HashSet<Vec<u8>>,
    },
    /// They are running for someone else, and this claim's author wrote these lines.
    AnothersGitHooks {
        own_lines: HashSet<Vec<u8>>,
    },
}

fn as_text<S: Serializer>(content: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&String::from_utf8_lossy(content))
}

fn from_text<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    String::deserialize(from).map(String::into_bytes)
}

/// How likely it is that git wrote a version to the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likelihood {
    Sure,
    /// As after a reset, which may leave the files alone, or a stash that is gone, which may have been dropped.
    Likely,
    Possible,
}

impl Action {
    /// What an expression says about a file.
    pub fn parts_of(expression: &Expression, aim: Aim) -> Vec<Action> {
        let rules = (!expression.passes.is_empty()).then(|| Action::Rules(expression.passes.clone().into()));
        let words = expression.unread.as_deref().map(|text| Action::Words { text: text.into(), aim });
        rules.into_iter().chain(words).collect()
    }

    /// What a script says about a file that it names or walks over. `is_formatted` says that the command formats the file too.
    pub fn of_script(script: &Rc<ScriptText>, path: &RepoPath, is_formatted: bool) -> Vec<Action> {
        let has = |signs: &[&str]| signs.iter().any(|sign| script.code.contains(sign));
        let is_named = script.names(path);
        if !is_named && !has(&["glob", "walk(", "readdir", "listdir", "iterdir", "argv", "ls-files"]) {
            return Vec::new();
        }
        let mut actions = vec![Action::Script { script: script.clone(), is_formatted }];
        actions.extend((!script.passes.is_empty()).then(|| Action::Rules(script.passes.clone())));
        actions.extend(is_named.then_some(Action::Names));
        let is_data = path
            .as_path()
            .extension()
            .is_some_and(|it| ["json", "yaml", "yml", "toml"].iter().any(|known| it == *known));
        if is_named && is_data && has(&["dump", "stringify"]) {
            let deletes = has(&["del ", "delete", ".pop(", ".remove(", "filter", "splice", "!="]);
            actions.push(Action::Words { text: script.code.clone(), aim: Aim::Data { deletes } });
        }
        actions
    }

    /// All of the file, where the call spells that out.
    pub fn whole_content(&self) -> Option<&[u8]> {
        match (self, self.steps()) {
            (Action::Content(content), _) => Some(content),
            (_, [.., EditStep::Write(content)]) => Some(content.as_bytes()),
            _ => None,
        }
    }

    /// Empty for all but an edit.
    pub fn steps(&self) -> &[EditStep] {
        if let Action::Edit(steps) = self { steps } else { &[] }
    }
}

#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub window: &'a str,
    pub author: Option<AuthorId>,
    /// The call is known to have run. Until then it may be waiting for an approval that never comes.
    pub has_run: bool,
    /// An earlier scan has recorded the call's work in this file already.
    pub is_found: bool,
    pub action: &'a Action,
}

impl Claim<'_> {
    pub(super) fn on(&self, proof: Proof, is_shown: bool) -> Claimant {
        Claimant { window: self.window.to_owned(), author: self.author, proof, is_firm: is_shown || self.has_run }
    }
}

/// A part of the change that has one credit. The steps, in order, lead from the old version to the new.
#[derive(Debug)]
pub struct Step {
    /// The file after it. Nothing for the last step, which ends at the new version.
    pub content: Option<Vec<u8>>,
    pub claimants: Vec<Claimant>,
    /// How many lines at the start and at the end an edit call says that it did not touch.
    pub untouched: Option<(usize, usize)>,
}

fn firmest(claimants: &[Claimant]) -> Option<&Claimant> {
    claimants.iter().filter(|claimant| claimant.is_firm).min_by_key(|claimant| claimant.proof)
}

/// Who may have written the lines, with nothing for git or the human. Claims that are not firm yet can still fall
/// away, so they keep the weaker ones in the running.
pub fn in_the_running(claimants: &[Claimant]) -> BTreeSet<Option<AuthorId>> {
    let weakest = firmest(claimants).map_or(Proof::Possible, |claimant| claimant.proof);
    claimants.iter().filter(|claimant| claimant.proof <= weakest).map(|claimant| claimant.author).collect()
}

/// The claimant whose lines they are for certain.
pub fn winner(claimants: &[Claimant]) -> Option<&Claimant> {
    firmest(claimants).filter(|claimant| claimant.proof < Proof::Named && in_the_running(claimants).len() == 1)
}
