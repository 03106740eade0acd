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
    /// A script's text has the lines.
    Script,
    /// The lines are made of the words of a `sed` or `perl` expression.
    Words,
    /// A stash or an old commit has the lines, and git may have brought them from there.
    Known,
    /// The call visibly writes the file, in a way that fits.
    Written,
    /// The program is known to generate or format the file.
    Generated,
    Reserved,
    /// The call may write anything. This is never enough.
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
