//! What a named lock's lease is on.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockName {
    pub name: String,
    /// Makes it a pool, of which any one member will do. Only a request has these, never a lease.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    /// The run of a command that it is held for. A run's id starts with that of the run around it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

impl LockName {
    /// Puts a name in the host's scope.
    pub const HOST: &str = "host:";

    pub fn plain(name: &str) -> Self {
        Self { name: name.to_owned(), members: Vec::new(), run: None }
    }

    /// `host:db` is the resource `db`, for a caller whose settings do not register it too.
    pub fn key_of(name: &str) -> &str {
        name.strip_prefix(Self::HOST).unwrap_or(name)
    }

    pub fn key(&self) -> &str {
        Self::key_of(&self.name)
    }

    pub fn is_pool(&self) -> bool {
        !self.members.is_empty()
    }

    pub(super) fn members(&self) -> impl Iterator<Item = LockName> {
        self.members.iter().map(|member| LockName { run: self.run.clone(), ..LockName::plain(member) })
    }

    /// The locks that could satisfy it.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(String::as_str).chain((!self.is_pool()).then(|| self.key()))
    }

    pub fn overlaps(&self, other: &LockName) -> bool {
        self.keys().any(|own| other.keys().any(|key| key == own))
    }
}
