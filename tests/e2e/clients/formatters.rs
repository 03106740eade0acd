//! A formatter that the client runs after each edit, or that someone else runs, takes no line from its agent.

use super::seat::{Seat, authors, world};

const CODE: &str = "import { db } from \"./db\";\n\nconst a = 1;\n";
const HOOK: &str = r#"{"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "prettier --write ."}]}]}}"#;
const TYPED: &str = "const a = 1;\nconst s = { 'small': 1 }";

#[test]
fn what_the_clients_hook_makes_of_an_edit_is_that_edits_whoever_looks_first() {
    for order in ["format, report", "report, format", "look, format, report", "report, stop, format"] {
        let world = world(&[("s.ts", CODE), (".claude/settings.json", &format!("\u{feff}// Ours\r\n{HOOK}"))]);
        let alice = Seat::named(&world, "claude", "alice");
        alice.prompt("Add the sizes").allowed();
        let mut call = Some(alice.begin(alice.editing("s.ts", "const a = 1;", TYPED)));
        world.replace("s.ts", "const a = 1;", TYPED);
        for step in order.split(", ") {
            match step {
                "format" => world.replace("s.ts", "'small': 1 }", "small: 1 };"),
                "report" => call.take().unwrap().finish(|| {}).silent(),
                "look" => drop(world.human(&["status"]).ok()),
                _ => alice.stop(),
            }
        }
        assert_eq!(authors(&world, "s.ts"), "- - - alice", "{order}");
        alice.sh("tagout commit -m sizes").allowed();
        assert_eq!(world.git(&["status", "--porcelain", "s.ts"]), "", "{order}");
        world.human(&["undo", "alice"]).ok();
        assert_eq!(world.read("s.ts"), CODE, "{order}");
    }
}

#[test]
fn without_such_a_hook_or_with_another_operator_it_is_a_hand_edit() {
    for (settings, fixed) in [("{}", "(a + b) * c"), (HOOK, "a - b * c")] {
        let world = world(&[("s.ts", CODE), (".claude/settings.json", settings)]);
        Seat::named(&world, "claude", "alice").edit("s.ts", "= 1", "= a + b * c").silent();
        world.replace("s.ts", "a + b * c", fixed);
        assert_eq!(authors(&world, "s.ts"), "- - -", "{fixed}");
    }
}

#[test]
fn an_import_that_anothers_formatter_sorts_goes_with_its_authors_commit() {
    let world = world(&[("s.ts", CODE)]);
    let (alice, bob) = (Seat::named(&world, "claude", "alice"), Seat::named(&world, "codex", "bob"));
    bob.edit("s.ts", "const a = 1;", "import {clamp} from './clamp'\nconst a = clamp(1);").silent();
    let sorted = "import { clamp } from \"./clamp\";\nimport { db } from \"./db\";\n\nconst a = clamp(1);\n";
    alice.begin(alice.running("npx prettier --write .")).finish(|| world.write("s.ts", sorted)).silent();
    assert_eq!(authors(&world, "s.ts"), "bob - - bob");
    bob.sh("tagout commit -m clamp").allowed();
    assert_eq!(world.git(&["show", "HEAD:s.ts"]), sorted);
}
