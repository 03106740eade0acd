// A real client whose model is the test: each tool call that the test makes is sent to the client as
// the model's next step, and what the client then shows the model comes back as the result.

import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

/** Only ends a hung run. */
const PATIENCE_MS = 180_000;

/** Every string in a value, which is all that a model could read in it. */
function words(value) {
  if (typeof value === "string") return value;
  return value && typeof value === "object" ? Object.values(value).map(words).join("\n") : "";
}

export class Session {
  /** Resolves once the client is waiting for the model's first step. */
  static async start(world, client, prompt, options = {}) {
    const session = new Session(world, client);
    await once(session.server.listen(0, "127.0.0.1"), "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (session.server.address());
    const { command, env } = client.launch(world, `http://127.0.0.1:${port}`, prompt, options);
    const child = spawn(command[0], command.slice(1), {
      cwd: options.cwd ?? world.repo,
      env: { ...world.env, ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (session.printed += chunk));
    session.child = child;
    session.exit = once(child, "exit");
    world.test.after(() => {
      child.kill("SIGKILL");
      // A launcher's own child outlives it, and would keep these open.
      child.stdout.destroy();
      child.stderr.destroy();
      session.server.closeAllConnections();
      session.server.close();
    });
    session.opening = words(await session.next());
    return session;
  }

  constructor(world, client) {
    this.world = world;
    this.client = client;
    this.printed = "";
    this.steps = 0;
    this.child = null;
    /** All that the model was given before its first step. */
    this.opening = "";
    /** @type {Promise<unknown[]>} */
    this.exit = new Promise(() => {});
    this.server = createServer();
    this.requests = on(this.server, "request");
  }

  /** The body of the client's next request for a step. Side requests, such as for a title, get a word. */
  async next() {
    for (;;) {
      const ended = this.exit.then(() => null);
      const arrived = await Promise.race([this.requests.next(), ended, setTimeout(PATIENCE_MS, null, { ref: false })]);
      if (!arrived) throw new Error(`${this.client.name} ended early, or hung:\n${this.printed}`);
      const [request, response] = arrived.value;
      if (request.method !== "POST" || !this.client.route.test(request.url)) {
        response.writeHead(404).end();
        continue;
      }
      const body = /** @type {any} */ (await json(request));
      this.response = response;
      if (body.tools?.length) return body;
      this.answer({ text: "Untitled" });
    }
  }

  answer(step) {
    const frames = this.client.frames({ ...step, id: `call_${this.client.name}_${++this.steps}` });
    this.response.writeHead(200, { "content-type": "text/event-stream" }).end(frames.join(""));
  }

  /** Calls one of the client's tools, and returns what the model is shown in reply. */
  async use(call) {
    this.answer(call);
    const shown = words(this.client.latest(await this.next()));
    this.world.transcript.push(`${this.client.name} > ${JSON.stringify(call)}\n${shown}`);
    return shown;
  }

  /** Replaces one line, after reading the file, which some clients insist on. */
  async edit(file, before, after) {
    const path = `${this.world.repo}/${file}`;
    if (this.client.read) await this.use(this.client.read(path));
    const shown = await this.use(this.client.edit(path, before, after));
    // Qwen Code refuses any edit of a file that has changed since the read, and a model then reads it again.
    return shown.includes("modified since you last read it") ? this.edit(file, before, after) : shown;
  }

  shell(command) {
    return this.use(this.client.shell(command));
  }

  tool(name, input = {}) {
    return this.use(this.client.mcp(name, input));
  }

  /** Ends the turn, and with it the client. */
  async finish() {
    this.answer({ text: "Done." });
    const again = this.next().then(
      (body) => `asked for another step: ${words(this.client.latest(body))}`,
      () => (this.child.exitCode === 0 ? null : `did not exit cleanly: ${this.child.exitCode}`),
    );
    const fault = await again;
    if (fault) throw new Error(`${this.client.name} ${fault}\n${this.printed}`);
  }
}
