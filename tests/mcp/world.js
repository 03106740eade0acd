// A sealed world for one test: its own HOME and repository, and the binary from `cargo build`.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const BIN = path.resolve(ROOT, process.env.CARGO_TARGET_DIR || "target", "debug/tagout");

export class World {
  #cleanups = [];

  /** A repository with these files committed, after `tagout init`. */
  constructor(files, name = "repo") {
    this.top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "tagout-")));
    this.repo = path.join(this.top, name);
    this.env = {
      PATH: `${path.dirname(BIN)}:${process.env.PATH}`,
      HOME: path.join(this.top, "home"),
      LANG: "C.UTF-8",
      GIT_CONFIG_NOSYSTEM: "1",
      TAGOUT_TEST_CLOCK: path.join(this.top, "clock"),
    };
    fs.mkdirSync(this.repo);
    this.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n");
    for (const [file, text] of Object.entries(files)) this.write(file, text);
    this.must("human", "sh", "-ec", "git init -q -b main; git add -A; git commit -q --allow-empty -m base; tagout init");
  }

  run(agent, program, ...args) {
    const env = { ...this.env, TAGOUT_AGENT: agent === "human" ? "" : agent };
    return spawnSync(program, args, { cwd: this.repo, env, encoding: "utf8", maxBuffer: Infinity });
  }

  must(agent, program, ...args) {
    const { status, stdout, stderr } = this.run(agent, program, ...args);
    assert.equal(status, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
    return stdout;
  }

  tagout(agent, ...args) {
    return JSON.parse(this.must(agent, BIN, "--json", ...args));
  }

  write(file, text) {
    fs.mkdirSync(path.dirname(path.join(this.repo, file)), { recursive: true });
    fs.writeFileSync(path.join(this.repo, file), text);
  }

  read(file) {
    return fs.readFileSync(path.join(this.repo, file), "utf8");
  }

  /** Writes a file, and credits the agent with the change. */
  edit(agent, file, text) {
    this.tagout(agent, "record", "--before", file);
    this.write(file, text);
    this.tagout(agent, "record", file);
  }

  /** Sets the clock of every tagout process this far from the real one. */
  setClock(seconds) {
    this.write("../clock.new", String(Math.round(seconds * 1000)));
    fs.renameSync(path.join(this.top, "clock.new"), this.env.TAGOUT_TEST_CLOCK);
  }

  /** Starts `tagout serve`, on a free port unless one is given. */
  async serve(port = "0") {
    const args = ["serve", "--json", "--listen", port, "--tools", "all"];
    const child = spawn(BIN, args, { cwd: this.repo, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    const exited = once(child, "exit");
    const stop = () => (child.kill(), exited);
    this.defer(stop);
    const serving = JSON.parse((await once(createInterface(child.stdout), "line"))[0]);
    assert.ok(serving.url, JSON.stringify(serving));
    const headers = { Authorization: `Bearer ${fs.readFileSync(serving.token_file, "utf8").trim()}` };
    const call = async (tool, body) => {
      const response = await fetch(`${serving.url}/api/${tool}`, { method: "POST", headers, body: JSON.stringify(body) });
      const reply = await response.json();
      assert.ok(!reply.error?.code, JSON.stringify(reply));
      return reply;
    };
    return { ...serving, headers, call, stop, pid: child.pid };
  }

  defer(cleanup) {
    this.#cleanups.unshift(cleanup);
  }

  async close() {
    for (const cleanup of this.#cleanups) await cleanup();
    fs.rmSync(this.top, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Waits for something that another process is about to do. The limit only ends a hung test. */
export async function eventually(what, holds) {
  const deadline = Date.now() + 120_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `never happened: ${what}`);
    await sleep(25);
  }
}
