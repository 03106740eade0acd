// Real clients in one repository, covered by `tagout init` alone.

import assert from "node:assert/strict";
import process from "node:process";
import { describe, test } from "node:test";

import { claude, codex, copilot, gemini, opencode, pi, qwen } from "./clients.js";
import { Session } from "./session.js";
import { World } from "./world.js";

const FILES = { "auth.txt": "one\ntwo\nthree\nfour\nfive\n", "notes.txt": "start\n" };

function has(text, part) {
  assert.ok(text.includes(part), `no ${JSON.stringify(part)} in:\n${text.slice(0, 3000)}`);
}

const ALL = [claude, codex, gemini, opencode, copilot, qwen, pi];
const stories = [];

function story(title, clients, play, setup) {
  stories.push({ title, clients, play, setup });
}

async function holdAndDeny(world, first, second, options = {}) {
  const [holder, other] = await Promise.all([
    Session.start(world, first, "Rework the auth check", options),
    Session.start(world, second, "Tidy the notes"),
  ]);
  for (const session of [holder, other]) has(session.opening, "tagout-conflict");

  await holder.edit("auth.txt", "two", "two, checked");
  const [a] = world.holders("auth.txt");
  assert.ok(a, "the edit took no reservation");
  await holder.tool("reserve_files", { patterns: ["auth.txt"], reason: "Rework the auth check" });

  const denial = await other.edit("auth.txt", "five", "five, tidied");
  has(denial, a);
  has(denial, "Rework the auth check");
  has(await other.shell("echo sneaked >> auth.txt"), a);
  assert.equal(world.read("auth.txt"), "one\ntwo, checked\nthree\nfour\nfive\n");

  await other.shell("echo tidied >> notes.txt; false");
  const [, b] = world.authors("notes.txt");
  assert.ok(b && b !== a && !b.endsWith("?"), `the shell's line went to ${b}`);
  has(await other.shell("git commit -am everything"), a);
  assert.equal(world.run("git", "log", "--format=%s"), "base\n");

  // The hook, the MCP server and the shell agree on who each is.
  has(await holder.tool("my_reservations"), "auth.txt");
  has(await other.shell("tagout whoami"), b);
  if (options.sandbox) {
    has(await holder.shell("tagout reserve notes.txt --reason more"), "MCP tools");
    has(await holder.shell("tagout doctor"), "--add-dir");
  }

  await holder.finish();
  assert.ok(!world.holders("auth.txt").includes(a), "the end of the turn released nothing");
  await other.edit("auth.txt", "five", "five, tidied");
  await other.finish();
  assert.deepEqual(world.holders("auth.txt"), []);
  assert.deepEqual(world.authors("auth.txt"), [null, a, null, null, b]);
  has(world.run("tagout", "contributions", "--grep", "auth check"), a);

  world.run("tagout", "revert", a);
  assert.equal(world.read("auth.txt"), "one\ntwo\nthree\nfour\nfive, tidied\n");
  assert.equal(world.read("notes.txt"), "start\ntidied\n");
  world.run("tagout", "revert", b);
  assert.equal(world.run("git", "status", "--porcelain"), "");
}

story("Claude Code holds, and Codex is kept out", [claude, codex], (world) => holdAndDeny(world, claude, codex));

story("Codex holds from its sandbox, and Claude Code is kept out", [claude, codex], (world) =>
  holdAndDeny(world, codex, claude, { sandbox: "workspace-write" }),
);

story("Gemini CLI holds, and OpenCode is kept out", [gemini, opencode], (world) => holdAndDeny(world, gemini, opencode));

story("OpenCode holds, and Gemini CLI is kept out", [gemini, opencode], (world) => holdAndDeny(world, opencode, gemini));

for (const [first, second] of [[copilot, qwen], [qwen, pi], [pi, copilot]]) {
  story(`${first.name} holds, and ${second.name} is kept out`, [first, second], (world) => holdAndDeny(world, first, second));
}

story("each client has the MCP tools in a new worktree, beside tracked config", ALL, async (world) => {
  world.write("opencode.json", '{"$schema": "https://opencode.ai/config.json"}\n');
  world.run("sh", "-ec", "git add -f opencode.json; git commit -qm config; tagout init; git worktree add -q ../linked");
  for (const client of ALL) {
    const session = await Session.start(world, client, "Add a file", { cwd: `${world.repo}/../linked` });
    await session.tool("reserve_files", { patterns: [`${client.name}.txt`], reason: "new" });
    const [holder] = world.holders(`${client.name}.txt`);
    await session.shell(`echo line > ${client.name}.txt`);
    await session.finish();
    assert.deepEqual(world.tagout("-C", "../linked", "blame", `${client.name}.txt`).hunks.map((hunk) => hunk.agent), [holder]);
  }
  assert.equal(world.run("git", "-C", "../linked", "status", "--porcelain", "--", ":!*.txt"), "");
});

story("a teammate with the shared config and no tagout is not blocked", ALL, async (world) => {
  world.run("sh", "-ec", "tagout init --shared; git add -A; git commit -qm wiring; rm -r .git/tagout");
  // The folder that has tagout also has node.
  world.run("sh", "-ec", 'ln -s "$(command -v node)" ../bin/node');
  world.env.PATH = world.env.PATH.replace(":/mnt/bin", "");
  let line = "start";
  for (const client of ALL) {
    const session = await Session.start(world, client, "Change a line");
    await session.edit("notes.txt", line, client.name);
    await session.finish();
    assert.equal(world.read("notes.txt"), `${client.name}\n`);
    line = client.name;
  }
});

async function shareAndCommitApart(world, first, second) {
  const sessions = await Promise.all([Session.start(world, first, "Rework the check"), Session.start(world, second, "Tidy up")]);
  const said = await Promise.all([sessions[0].edit("auth.txt", "one", "one, checked"), sessions[1].edit("auth.txt", "five", "five, tidied")]);
  assert.ok(!said.join().includes("tagout denied"), said.join("\n"));
  assert.equal(world.read("auth.txt"), "one, checked\ntwo\nthree\nfour\nfive, tidied\n");

  has(await sessions[1].edit("auth.txt", "one, checked", "one"), "Rework the check");
  await sessions[0].edit("auth.txt", "four", "four, checked");
  has(await sessions[1].shell("ls"), "+ four, checked");
  await sessions[0].edit("notes.txt", "start", "half(");
  has(await sessions[1].shell("node notes.txt"), "not yours to fix");

  await sessions[1].tool("commit_my_changes", { message: "tidied" });
  assert.equal(world.run("git", "show", "HEAD:auth.txt"), "one\ntwo\nthree\nfour\nfive, tidied\n");
  await sessions[0].tool("commit_my_changes", { message: "checked" });
  await Promise.all(sessions.map((session) => session.finish()));
  assert.equal(world.run("git", "status", "--porcelain"), "");

  world.run("tagout", "revert", world.authors("auth.txt")[4]);
  assert.equal(world.read("auth.txt"), "one, checked\ntwo\nthree\nfour, checked\nfive\n");
}

// Beside Claude Code, Copilot runs the hooks of both.
const PAIRS = [[claude, codex], [codex, claude], [gemini, opencode], [opencode, gemini], [claude, copilot], [pi, qwen], [copilot, pi]];
for (const [first, second] of PAIRS) {
  story(`${first.name} and ${second.name} edit one file at once`, [first, second], (world) => shareAndCommitApart(world, first, second));
}

async function testAndCommitAlone(world, first, second, options = {}) {
  world.write("one.js", "exports.value = 1;\n");
  world.write("two.js", "exports.value = 2;\n");
  world.write("sum.js", 'console.log("sum", require("./one").value + require("./two").value);\n');
  world.run("sh", "-ec", "git add -A; git commit -qm sum; git config tagout.commitCheck 'node sum.js'");
  const a = await Session.start(world, first, "Raise the first value", options);
  await a.edit("one.js", "exports.value = 1;", "exports.value = (10;");
  const b = await Session.start(world, second, "Raise the second value");
  has(b.opening, "tagout try -- COMMAND");
  await b.edit("two.js", "exports.value = 2;", "exports.value = 20;");
  has(await b.shell("node sum.js"), "SyntaxError");
  has(await b.shell("tagout try -- node sum.js"), "sum 21");
  has(await b.tool("commit_my_changes", { message: "second" }), "two.js");

  await b.edit("two.js", "exports.value = 20;", "exports.value = (200;");
  has(await a.tool("commit_my_changes", { message: "too early" }), "fails on this commit");
  await a.edit("one.js", "exports.value = (10;", "exports.value = 10;");
  has(await a.shell("tagout try -- node sum.js"), "sum 30");
  await a.tool("commit_my_changes", { message: "first" });
  await Promise.all([a.finish(), b.finish()]);
  assert.equal(world.run("git", "log", "--format=%s"), "first\nsecond\nsum\nbase\n");
  assert.equal(world.run("git", "status", "--porcelain"), " M two.js\n");
}

story("Codex in its sandbox and Claude Code each test and commit beside a broken file", [claude, codex], (world) =>
  testAndCommitAlone(world, codex, claude, { sandbox: "workspace-write" }),
);

for (const [first, second] of [[gemini, opencode], [pi, qwen]]) {
  story(`${first.name} and ${second.name} each test and commit beside a broken file`, [first, second], (world) =>
    testAndCommitAlone(world, first, second),
  );
}

story("Copilot is covered by Claude Code's settings alone, with its patch tool too", [claude, copilot], async (world) => {
  world.run("sh", "-ec", "tagout uninstall; tagout init --client claude; tagout --agent ann reserve notes.txt --reason Mine");
  const session = await Session.start(world, copilot, "Change a line", { model: "gpt-5.5" });
  const patch = (...change) => session.use({ name: "apply_patch", input: { input: codex.edit(...change).input } });
  has(await patch("notes.txt", "start", "taken"), "Mine");
  await patch("auth.txt", "two", "2");
  const [, author] = world.authors("auth.txt");
  has(await session.tool("my_reservations"), `You are ${author}`);
  await session.finish();
  assert.equal(world.read("notes.txt"), "start\n");
});

story("a sub-agent is one agent in its edits, its shell and its MCP calls", [copilot, qwen], async (world) => {
  for (const { client, line } of [{ client: copilot, line: "one" }, { client: qwen, line: "five" }]) {
    const session = await Session.start(world, client, "Hand it on");
    await session.use(client.delegate("Change the line"));
    await session.edit("auth.txt", line, client.name);
    const child = world.authors("auth.txt").findLast(Boolean);
    assert.match(child, /\.1$/);
    has(await session.shell("echo I am $(tagout whoami)"), `I am ${child}`);
    has(await session.tool("my_reservations"), child);
    await session.use({ text: "Changed." });
    assert.deepEqual(world.holders("auth.txt"), []);
    has(await session.tool("my_reservations"), `You are ${child.slice(0, -2)} `);
    await session.finish();
  }
});

story("a stale edit is stopped before a client matches it loosely", [gemini, opencode], async (world) => {
  const old = "def f():\n    a = 1\n    limit = 10\n    b = 2\n    c = 3\n    return a";
  for (const client of [gemini, opencode]) {
    const path = `${world.repo}/${client.name}.py`;
    const session = await Session.start(world, client, "Return b");
    // The file is new to tagout and to git, so only the read can tell what it held.
    world.write(path, `${old}\n`);
    await session.use(client.read(path));
    const changed = `${old.replace("10", "99")}\n`;
    world.write(path, changed);
    has(await session.use(client.edit(path, old, old.replace("return a", "return b"))), "limit = 99");
    assert.equal(world.read(path), changed);
    await session.finish();
  }
});

const FORMATTED = [
  { client: claude, file: "s.ts", line: "const a = 1;", format: "prettier --write", typed: `const sizes = { "small": 1, 'large': 2 }` },
  { client: gemini, file: "s.py", line: "a = 1", format: "ruff format --no-cache", typed: "def half(n): return (n/0XA)" },
  { client: qwen, file: "s.go", line: "\ta int", format: "gofmt -w", typed: "\tlonger string;", start: "package s\n\ntype T struct {\n", end: "}\n" },
];
for (const { client, file, line, format, typed, start = "", end = "" } of FORMATTED) {
  story(`what ${format} makes of an edit, from a hook of ${client.name}, is that edit's`, [client], async (world) => {
    const [settings, event] = [`.${client.name}/settings.json`, client === gemini ? "AfterTool" : "PostToolUse"];
    const hooks = [{ type: "command", command: `PATH=${process.cwd()}/formatters/node_modules/.bin:$PATH ${format} ${world.repo}/${file} >&2` }];
    world.run("tagout", "uninstall");
    world.write(settings, JSON.stringify({ hooks: { [event]: [{ matcher: "Edit|edit|replace", hooks }] } }));
    world.write(file, `${start}${line}\n${end}`);
    world.run("sh", "-ec", `git add ${file}; git commit -qm code; tagout init`);
    const session = await Session.start(world, client, "Add a line");
    await session.edit(file, line, `${line}\n${typed}`);
    assert.ok(!world.read(file).includes(typed), "the formatter did not run");
    await session.shell("tagout commit -m more");
    await session.finish();
    assert.equal(world.run("git", "status", "--porcelain", file), "");
    world.run("tagout", "undo");
    assert.equal(world.read(file), `${start}${line}\n${end}`);
  });
}

story("a hand edit after a declined command is nobody's", [claude], async (world) => {
  // With nobody to ask, Claude Code declines a command that it is not allowed to run.
  const session = await Session.start(world, claude, "Regenerate the notes", { allowed: "mcp__tagout" });
  await session.shell("./generate > notes.txt");
  assert.equal(world.read("notes.txt"), "start\n");
  world.write("notes.txt", "start\nby hand\n");
  const [agent] = world.holders("notes.txt");
  assert.deepEqual(world.authors("notes.txt"), [null, `${agent}?`], "the first hook did not run, or a second one did");
  await session.finish();
  assert.deepEqual(world.authors("notes.txt"), [null, null]);
  world.run("tagout", "revert", agent);
  assert.equal(world.read("notes.txt"), "start\nby hand\n");
});

story("a hand edit after a failed edit, or beside a dev server, is nobody's", [codex, opencode], async (world) => {
  for (const [client, line] of [[codex, "two"], [opencode, "four"]]) {
    const session = await Session.start(world, client, "Change a line");
    await session.edit("auth.txt", "this is not in the file", "anything");
    assert.equal(world.holders("auth.txt").length, 1, "the first hook did not run");
    world.write("auth.txt", world.read("auth.txt").replace(line, "by hand"));
    assert.deepEqual(world.authors("auth.txt"), Array(5).fill(null));
    if (client === codex) await session.use(codex.shell("node -e 'setTimeout(() => {}, 600000)'", 250));
    world.write("notes.txt", `${world.read("notes.txt")}by hand\n`);
    await session.finish();
    assert.ok(world.authors("notes.txt").every((author) => author === null));
  }
});

story("a server that gets only part of the environment still commits as the user", [codex, gemini, copilot, qwen, pi], async (world) => {
  Object.assign(world.env, { GIT_AUTHOR_NAME: "From The Shell", TAGOUT_COMMIT_TRAILER: "false" });
  for (const client of [codex, gemini, copilot, qwen, pi]) {
    const session = await Session.start(world, client, "Add a note");
    await session.shell(`echo ${client.name} >> notes.txt`);
    has(await session.tool("commit_my_changes", { message: client.name }), "notes.txt");
    await session.finish();
    assert.equal(world.run("git", "log", "-1", "--format=%an: %B").trim(), `From The Shell: ${client.name}`);
  }
});

story("Codex asks before it commits, since git's hooks run outside its sandbox", [codex], async (world) => {
  world.approvesCommits = false;
  const session = await Session.start(world, codex, "Add a note");
  await session.shell("echo codex >> notes.txt");
  has(await session.tool("commit_my_changes", { message: "note" }), "approval");
  await session.finish();
});

for (const client of ALL) {
  const play = async (world) => {
    const session = await Session.start(world, client, "Check the auth");
    await session.edit("auth.txt", "two", "two, checked");
    has(await session.tool("my_reservations"), "auth.txt");
    await session.finish();
    assert.deepEqual(world.authors("auth.txt").map(Boolean), [false, true, false, false, false]);
    assert.equal(world.run("git", "status", "--porcelain", "--ignored"), " M auth.txt\n");

    // With the repository's own wiring too, a second report of the command would use up its one denial.
    world.run("tagout", "init");
    world.write("notes.txt", "typed by hand\n");
    const second = await Session.start(world, client, "Clean up");
    has(await second.shell("rm notes.txt"), "tagout denied");
    assert.equal(world.read("notes.txt"), "typed by hand\n");
    await second.shell("rm notes.txt");
    await second.finish();
    assert.equal(world.run("git", "status", "--porcelain"), " M auth.txt\n D notes.txt\n");
    assert.equal(world.run("tagout", "log", "--kind", "prompt").match(/Clean up/g)?.length, 1);
  };
  story(`${client.name} is covered by init --global, and handled once beside init`, [client], play, "tagout init --global");
}

// A story mostly waits for one client, which leaves a core free for a second story.
describe("real clients", { concurrency: 2 }, () => {
  for (const { title, clients, play, setup } of stories) {
    // The limit only ends a hung run.
    test(title, { timeout: 600_000 }, async (t) => {
      const world = new World(t, clients, FILES, setup);
      try {
        await play(world);
      } catch (failure) {
        console.log(world.transcript.join("\n\n"));
        throw failure;
      }
    });
  }
});
