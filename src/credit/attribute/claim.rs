//! The evidence about a change. What a call does is an `Action`, and with its agent that is a `Claim`. Each line
//! that a claim explains gets a `Claimant`, and those of a line come to its `Credit`.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::script::ScriptText;
use crate::{
    base::path::StoredPath,
    clients::EditStep,
    ledger::{AuthorId, Claimant, Proof},
    shell::Expression,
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
    /// `names_file` is false where `xargs` or `find` supplies the files.
    Expression {
        expression: Expression,
        names_file: bool,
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
    /// A script that names this file. `is_formatted` says that the command formats the file too.
    #[serde(skip)]
    Script {
        script: Rc<ScriptText>,
        is_formatted: bool,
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
    firmest(claimants).filter(|claimant| claimant.proof != Proof::Possible && in_the_running(claimants).len() == 1)
}
