//! The record of the commands that `tagout run` started on each resource, in the host's store.

use crate::{
    base::Result,
    process::Process,
    store::{Store, args, table},
};

/// Holds the id of the run that a process was started under. Whatever it starts inherits it.
pub const MARK: &str = "TAGOUT_RUN";

pub struct Launch {
    pub resource: String,
    pub run: String,
    /// The `tagout run` process.
    pub runner: Option<Process>,
    /// The command, once it has started.
    pub process: Option<Process>,
}

table!(Launch in "launches" { resource, run, runner, process });

impl Launch {
    pub fn all(store: &Store) -> Result<Vec<Launch>> {
        store.read(|tx| tx.select("TRUE", &[]))
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        store.write(|tx| {
            tx.insert(self).run_with("ON CONFLICT (resource, run) DO UPDATE SET process = excluded.process")
        })
    }

    pub fn forget(&self, store: &Store) -> Result<()> {
        let sql = "DELETE FROM launches WHERE resource = ?1 AND run = ?2";
        store.write(|tx| tx.execute(sql, args![self.resource, self.run]))
    }
}
