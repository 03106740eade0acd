// A scratch HOME and repository, after a plain `tagout init` or the setup that a story asks for.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, resolve } from "node:path";
import process from "node:process";

assert(process.env.TAGOUT_TEST_ISOLATED, "Real clients run only in isolation: use `scripts/test clients`.");

export class World {
  /** Only these clients are on PATH, for `init` to find. */
  constructor(test, clients, files, setup = "tagout init") {
    const top = mkdtempSync(`${tmpdir()}/world-`);
    this.test = test;
    this.repo = `${top}/repo`;
    /** Each tool call and its result, shown if the test fails. */
    this.transcript = [];
    /** Whether the user has let Codex call commit_my_changes unasked. */
    this.approvesCommits = true;
    this.env = {
      PATH: `${top}/bin:${process.env.PATH}`,
      HOME: `${top}/home`,
      TMPDIR: `${top}/tmp`,
      SHELL: "/bin/bash",
      LANG: "C.UTF-8",
      TERM: "dumb",
      GIT_CONFIG_NOSYSTEM: "1",
    };
    for (const folder of ["bin", "tmp", "repo"]) mkdirSync(`${top}/${folder}`);
    for (const client of clients) symlinkSync(client.program, `${top}/bin/${client.name}`);
    this.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n");
    this.write("../home/.config/tagout/config.toml", 'wait = "1s"\n');
    for (const [path, text] of Object.entries(files)) this.write(path, text);
    this.run("sh", "-ec", `git init -q; git add -A; git commit -qm base; ${setup}`);
  }

  /** Runs a program as the human, and expects it to succeed. */
  run(program, ...args) {
    return execFileSync(program, args, { cwd: this.repo, env: this.env, encoding: "utf8" });
  }

  tagout(...args) {
    return JSON.parse(this.run("tagout", "--json", ...args));
  }

  write(path, text) {
    mkdirSync(dirname(resolve(this.repo, path)), { recursive: true });
    writeFileSync(resolve(this.repo, path), text);
  }

  /** Adds the settings of a launch to a JSON file, in which `init --global` may have put its own. */
  addSettings(path, settings) {
    const known = existsSync(resolve(this.repo, path)) ? JSON.parse(this.read(path)) : {};
    this.write(path, JSON.stringify({ ...known, ...settings }));
  }

  read(path) {
    return readFileSync(resolve(this.repo, path), "utf8");
  }

  /** The agents that hold this file. */
  holders(path) {
    const holds = (agent) => agent.holds.some((lease) => lease.pattern === path);
    return this.tagout("status").agents.filter(holds).map((agent) => agent.name);
  }

  /** The author of each line, and null for nobody. Uncertain credit has a question mark. */
  authors(path) {
    const author = (hunk) => (hunk.agent && !hunk.certain ? `${hunk.agent}?` : hunk.agent);
    return this.tagout("blame", path).hunks.flatMap((hunk) => Array(hunk.lines).fill(author(hunk)));
  }
}
