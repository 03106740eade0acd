// The official client drives tagout on both transports and in both eras of the protocol.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import Ajv from "ajv/dist/2020.js";

import { BIN, eventually, World } from "./world.js";

const ERAS = { "2026-07-28": { versionNegotiation: { mode: "auto" } }, "2025-11-25": {} };

/** Each gives a way to make one agent's transport. */
const TRANSPORTS = {
  stdio: async (world) => (name) =>
    new StdioClientTransport({ command: BIN, args: ["mcp", "--tools", "all"], cwd: world.repo, env: { ...world.env, TAGOUT_AGENT: name } }),
  async HTTP(world) {
    const { url, headers } = await world.serve();
    return (name) =>
      new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit: { headers: { ...headers, "Tagout-Agent": name } } });
  },
};

/** A client whose every result, error or not, is checked against the tool's output schema. */
async function connect(world, transport, era) {
  const client = new Client({ name: "tagout-tests", version: "1" }, ERAS[era]);
  world.defer(() => client.close());
  await client.connect(transport);
  assert.equal(client.getNegotiatedProtocolVersion(), era);
  assert.match(client.getInstructions(), /reserve_files/);
  assert.equal((await client.getPrompt({ name: "protocol" })).messages[0].content.text, client.getInstructions());
  assert.equal((await client.readResource({ uri: "tagout://protocol" })).contents[0].text, client.getInstructions());
  const { tools } = await client.listTools();
  const ajv = new Ajv({ strictTypes: false, strictRequired: false });
  const call = async (name, args = {}) => {
    const { inputSchema, outputSchema } = tools.find((tool) => tool.name === name);
    assert.ok(ajv.validateSchema(inputSchema), ajv.errorsText());
    const { structuredContent: reply, content, isError } = await client.callTool({ name, arguments: args });
    assert.ok(ajv.validate(outputSchema, reply), `${name}: ${ajv.errorsText()} in ${JSON.stringify(reply)}`);
    assert.equal(Boolean(isError), Boolean(reply.error?.code));
    return { ...reply, text: content[0].text };
  };
  return { tools, call };
}

const BASE = "fn parse() {}\n\nfn old_helper() {}\n\nconst LIMIT: u32 = 10;\n\nfn main() {}\n";
const ALICES = BASE.replace("fn old_helper() {}\n\n", "").replace("const LIMIT: u32 = 10;", "static DEPTH: usize = 64;");
const BOBS_LINE = "fn report_errors() {}\n";

async function story(world, alice, bob) {
  const reserved = await alice.call("reserve_files", { patterns: ["src/**/*.rs"], reason: "split the parser" });
  assert.equal(reserved.granted, true);

  const wanted = { patterns: ["src/l*"], reason: "report errors" };
  const { granted, conflicts, text } = await bob.call("reserve_files", wanted);
  assert.deepEqual([granted, conflicts[0].agent, conflicts[0].reason], [false, "alice", "split the parser"]);
  assert.ok(conflicts[0].expires_in_seconds > 0 && conflicts[0].expires_in_seconds <= 900);
  assert.match(text, /alice holds src\/\*\*\/\*\.rs .* left.*split the parser/);
  assert.equal((await bob.call("release_files", { patterns: ["src/**"] })).error.code, "not_yours");

  world.write("src/lib.rs", `${BASE}// bob was here\n`);
  for (const flags of [[], ["--no-verify"]]) {
    const { status, stderr } = world.run("bob", "git", "commit", "-am", "not mine", ...flags);
    assert.notEqual(status, 0);
    assert.match(stderr, /alice/);
  }
  assert.equal(world.must("human", "git", "rev-list", "--count", "HEAD"), "1\n");
  world.write("src/lib.rs", BASE);
  // Otherwise this change too would be credited to the holder.
  world.tagout("bob", "record", "src/lib.rs");

  world.write("src/lib.rs", ALICES);
  const waiting = bob.call("reserve_files", { ...wanted, wait_seconds: 50 });
  await eventually("bob waits", async () => (await alice.call("list_agents")).agents.some((one) => one.waits_for.length > 0));
  world.must("alice", BIN, "hook", "stop");
  assert.equal((await waiting).granted, true);
  world.write("src/lib.rs", ALICES + BOBS_LINE);
  await bob.call("release_all");

  const { hunks } = await bob.call("list_contributions", { path: "src/lib.rs" });
  const credited = hunks.filter((hunk) => hunk.agent).map((hunk) => [hunk.agent, hunk.start, hunk.lines]);
  assert.deepEqual(credited, [["alice", 3, 1], ["bob", 6, 1]]);

  const plan = await bob.call("revert_agent", { author: "alice", dry_run: true });
  assert.deepEqual([plan.applied, plan.conflicts], [false, []]);
  assert.equal(world.read("src/lib.rs"), ALICES + BOBS_LINE);
  const reverted = await bob.call("revert_agent", { author: "alice", expect: plan.plan_id });
  assert.equal(world.read("src/lib.rs"), BASE + BOBS_LINE);
  await bob.call("restore_files", { id: reverted.revert_id });
  assert.equal(world.read("src/lib.rs"), ALICES + BOBS_LINE);
  assert.equal((await bob.call("revert_agent", { author: "carol" })).error.code, "unknown_agent");
}

for (const [transport, prepare] of Object.entries(TRANSPORTS)) {
  for (const era of Object.keys(ERAS)) {
    const start = async (t) => {
      const world = new World({ "src/lib.rs": BASE });
      t.after(() => world.close());
      const transportFor = await prepare(world);
      return { world, join: (name) => connect(world, transportFor(name), era) };
    };

    test(`reserve, guard, blame, revert and restore over ${transport} in ${era}`, async (t) => {
      const { world, join } = await start(t);
      await story(world, await join("alice"), await join("bob"));
    });

    test(`every tool's replies and errors fit its schema over ${transport} in ${era}`, async (t) => {
      const { world, join } = await start(t);
      const { tools, call } = await join("alice");
      await call("register_agent");
      world.tagout("bob", "send", "alice", "mail rides along");
      assert.equal((await call("my_reservations")).mail[0].body, "mail rides along");
      for (const { name, inputSchema } of tools) {
        const { error, text } = await call(name, { no_such_argument: 1 });
        assert.equal(error.code, "invalid_argument", name);
        assert.ok(text.includes(error.hint), name);
        const least = inputSchema.properties.wait_seconds ? { wait_seconds: 0 } : {};
        for (const key of inputSchema.required ?? []) {
          const { type, enum: choices } = inputSchema.properties[key];
          least[key] = choices?.[0] ?? (type === "array" ? ["x"] : "x");
        }
        assert.notEqual((await call(name, least)).error?.code, "internal", name);
      }
    });
  }
}
