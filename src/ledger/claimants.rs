//! The calls that may have made an uncertain edit. They are stored with it, because how each call
//! ends can settle the matter later.

use serde::{Deserialize, Serialize};

use super::AuthorId;

/// What a claim rests on, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// A pull, a checkout or a merge brought the lines.
    Git,
    /// The call spells out this very change.
    Described,
    /// A script's text has the lines, or rules from which they follow.
    Script,
    /// The lines are made of the words of a program that rewrites the file.
    Words,
    /// A stash or an old commit has the lines, and git may have brought them from there.
    Known,
    /// They are what a formatter has made of the agent's own lines.
    Tidied,
    /// The call visibly writes the file, in a way that fits.
    Written,
    /// The program is known to generate or format the file.
    Generated,
    Reserved,
    /// The call's text names the file and holds a write. This is never enough.
    Named,
    /// The call may write anything, which is less still.
    Possible,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Claimant {
    /// The key of the call's window.
    pub window: String,
    /// Nothing for git and for the human.
    pub author: Option<AuthorId>,
    #[serde(rename = "ground")]
    pub proof: Proof,
    /// The claim stands even if the call turns out never to have run.
    pub is_firm: bool,
}
