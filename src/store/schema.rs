//! The stored formats. A released migration is never edited: a change adds the next one.

pub struct Schema {
    pub name: &'static str,
    /// Nothing can make its content again, so a missing file is an error and not a new store.
    pub(super) is_irreplaceable: bool,
    /// Applying the first N gives format N.
    migrations: &'static [&'static str],
}

pub const COORDINATION: Schema = Schema {
    name: "coordination",
    is_irreplaceable: false,
    migrations: &[
        concat!(
            include_str!("schema/agents-1.sql"),
            include_str!("schema/clones-1.sql"),
            include_str!("schema/leases-1.sql"),
            include_str!("schema/mail-1.sql"),
            include_str!("schema/board-1.sql"),
        ),
        include_str!("schema/coordination-2.sql"),
        include_str!("schema/coordination-3.sql"),
    ],
};

pub const LEDGER: Schema = Schema {
    name: "ledger",
    is_irreplaceable: true,
    migrations: &[
        include_str!("schema/ledger-1.sql"),
        include_str!("schema/ledger-2.sql"),
        include_str!("schema/ledger-3.sql"),
    ],
};

impl Schema {
    pub(super) fn version(&self) -> usize {
        self.migrations.len()
    }

    /// The SQL that brings format `from` up to date. `serial` is the database's spelling of a
    /// generated primary key that is never reused, for which the files write `SERIAL_KEY`.
    pub(super) fn upgrade(&self, from: usize, serial: &str) -> String {
        self.migrations[from..].concat().replace("SERIAL_KEY", serial)
    }
}
