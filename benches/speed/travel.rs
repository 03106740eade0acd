//! Sending credit, blaming with it, and the line for a prompt.

use std::fmt::Write;

use serde_json::json;

use crate::{
    alone::{shell, tagout},
    hooks::edit_by,
    table::{git, in_turns, row},
    trees,
};

pub fn all() {
    let world = trees::of_size(1_000);
    shell(&world, "git clone -q --bare . ../remote; git remote add origin ../remote; git push -qu origin main");
    let (times, base) = in_turns(10, |round| {
        for commit in 0..10 {
            edit_by(&world, "bench", "long.rs", round * 10 + commit);
            tagout(&world, &["commit", "-m", "work"]);
        }
        let push = git(&world, &["push", "-q"]);
        (tagout(&world, &["share"]), push)
    });
    row("`share` of ten commits to a file of 2,000 lines", &times, "`git push` of them", base.median(), 2.0);

    let (times, base) = in_turns(200, |_| (tagout(&world, &["status", "--line"]), git(&world, &["rev-parse", "HEAD"])));
    row("`status --line`", &times, "`git rev-parse`", base.median(), 2.0);

    let (mut files, mut commits, mut notes) = (vec![trees::source("old", 200); 100], String::new(), String::new());
    let stamp = "committer Ann <ann@example.com> 1700000000 +0000\ndata 0\n";
    for number in 0..10_000 {
        let (path, text) = (format!("noted/{}.rs", number % 100), &mut files[number % 100]);
        let first = text.lines().count() + 1;
        *text += &trees::source(&format!("new{number}"), 5);
        let from = if number == 0 { "from refs/heads/main^0\n" } else { "" };
        write!(
            commits,
            "commit refs/heads/main\nmark :{}\n{stamp}{from}M 644 inline {path}\ndata {}\n{text}",
            number + 1,
            text.len()
        )
        .unwrap();
        let session = json!({ "agent_id": { "tool": "cursor" } });
        let facts = json!({ "schema_version": "authorship/3.0.0", "sessions": { "s_0123456789abcd": session } });
        let note =
            format!("{path}\n  s_0123456789abcd::t_0123456789abcd {first}-{}\n---\n{facts}\n", text.lines().count());
        write!(notes, "N inline :{}\ndata {}\n{note}", number + 1, note.len()).unwrap();
    }
    world.write("../history", format!("{commits}commit refs/notes/ai\n{stamp}{notes}"));
    shell(
        &world,
        "git fast-import --quiet <../history; git reset -q --hard; git gc -q; tagout blame noted/7.rs | grep -q cursor",
    );
    let (times, base) = in_turns(10, |round| {
        let path = format!("noted/{round}.rs");
        (tagout(&world, &["blame", &path]), git(&world, &["blame", &path]))
    });
    row("`blame` in 10,000 noted commits, 100 of them to the file", &times, "`git blame`", base.median(), 2.0);
}
