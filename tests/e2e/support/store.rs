//! Which coordination store a world uses: SQLite, or a project of its own in the PostgreSQL
//! database that `TAGOUT_TEST_POSTGRES` names.

pub fn variables() -> Vec<(String, String)> {
    let Ok(url) = std::env::var("TAGOUT_TEST_POSTGRES") else { return Vec::new() };
    vec![("TAGOUT_STORE".into(), url), ("TAGOUT_PROJECT".into(), format!("test-{:016x}", fastrand::u64(..)))]
}

impl super::World {
    /// For a test of SQLite's own files, or of what a store or project is when none is named.
    pub fn on_sqlite(mut self) -> Self {
        self.env.retain(|(name, _)| name != "TAGOUT_STORE" && name != "TAGOUT_PROJECT");
        self
    }
}
