//! The stored formats of the shared database.

use super::{Server, joined};
use crate::formats::{assert_whole, unpacked};

#[test]
#[ignore = "needs PostgreSQL"]
fn format_1_opens_whole() {
    let server = Server::start();
    let mut world = joined(unpacked(1, "postgres"), &server.url);
    world.env.push(("TAGOUT_PROJECT".into(), "fixture".into()));
    server.sql(&format!("SET ROLE fleet; {}", world.read(".git/dump.sql")));
    assert_whole(&world);
}
