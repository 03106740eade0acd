//! The stored formats of the shared database.

use super::{Server, joined};
use crate::formats::{assert_whole, unpacked};

#[test]
#[ignore = "needs PostgreSQL"]
fn each_format_opens_whole() {
    for format in [1, 2] {
        let server = Server::start();
        let mut world = joined(unpacked(format, "postgres"), &server.url);
        world.env.push(("TAGOUT_PROJECT".into(), "fixture".into()));
        server.sql(&format!("SET ROLE fleet; {}", world.read(".git/dump.sql")));
        assert_whole(&world);
    }
}
