//! The OpenCode plugin in Node, with its handlers called as OpenCode calls them.

use serde_json::Value;

use super::seat::{authors, world};
use crate::support::{BIN, Run, World};

const SESSION: &str = r#"
import fs from "node:fs";
import { Tagout } from "./plugin.mjs";
const hooks = await Tagout({ client: {}, directory: process.cwd() });
const seen = {};
const tool = async (sessionID, tool, args, run) => {
  const [input, result] = [{ tool, sessionID, callID: `${sessionID}-${tool}` }, { output: "done" }];
  try { await hooks["tool.execute.before"](input, { args }); } catch (error) { return error.message; }
  run?.();
  await hooks["tool.execute.after"]({ ...input, args }, result);
  return result.output;
};
const write = (session, content) => tool(session, "write", { filePath: "a.txt", content }, () => fs.writeFileSync("a.txt", content));
await hooks.event({ event: { type: "session.created", properties: { info: { id: "root" } } } });
await hooks["chat.message"]({ sessionID: "root" }, { parts: [{ type: "text", text: "Fix auth" }] });
seen.first = await write("root", "mine\n");
seen.second = await write("other", "theirs\n");
await hooks.event({ event: { type: "session.created", properties: { info: { id: "sub", parentID: "root" } } } });
await tool("sub", "tagout_my_reservations", (seen.arguments = {}));
await hooks["shell.env"]({ sessionID: "sub" }, { env: (seen.env = {}) });
await hooks.dispose();
console.log(JSON.stringify(seen));
"#;

fn run_session(world: &World, program: &str, path: &str) -> Value {
    world.human(&["init", "--client", "opencode"]).ok();
    let plugin = std::fs::read_to_string(world.repo.join(".opencode/plugins/tagout.js")).unwrap();
    let recorded = plugin.split_once("process.env.TAGOUT_BIN, \"").unwrap().1.split_once('"').unwrap().0;
    world.write("../plugin.mjs", plugin.replace(recorded, program));
    world.write("../session.mjs", format!("process.env.PATH = {path};{SESSION}"));
    world.command("node").arg("../session.mjs").env("TAGOUT_AGENT", "alice").run().ok().json()
}

#[test]
#[ignore = "needs Node"]
fn the_plugin_carries_denials_context_and_identity() {
    for program in [BIN, "/moved/away"] {
        let world = world(&[("a.txt", "one\n")]);
        let seen = run_session(&world, program, "process.env.PATH");
        assert!(seen["first"].as_str().unwrap().starts_with("done\n\ntagout: You are alice."), "{seen}");
        assert!(seen["second"].as_str().unwrap().contains("Fix auth"), "{seen}");
        assert_eq!([&seen["arguments"]["agent"], &seen["env"]["TAGOUT_OPENCODE_SESSION"]], ["alice.1", "sub"]);
        assert_eq!(authors(&world, "a.txt"), "alice");
        world.human(&["log", "--kind", "all"]).says("alice left").says("alice.1 left");
    }
}

#[test]
#[ignore = "needs Node"]
fn the_plugin_does_nothing_without_the_binary() {
    let world = world(&[("a.txt", "one\n")]);
    let seen = run_session(&world, "/moved/away", "'/nowhere'");
    assert_eq!([&seen["first"], &seen["second"]], ["done", "done"]);
}
