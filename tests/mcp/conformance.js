// Runs the official conformance suite against `tagout serve`: node conformance.js [SUITE OPTIONS]

import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";

import { World } from "./world.js";

const SUITE = path.join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

/** The suite cannot send a token. This adds one, and passes all else on as it came, Host and Origin too. */
async function withToken({ url, headers }) {
  const { hostname, port } = new URL(url);
  const relay = http.createServer((request, response) => {
    const sent = [...request.rawHeaders, ...Object.entries(headers).flat()];
    const upstream = http.request({ hostname, port, method: request.method, path: request.url, headers: sent }, (reply) => {
      response.writeHead(reply.statusCode, reply.rawHeaders).flushHeaders();
      reply.pipe(response);
    });
    upstream.on("error", () => response.destroy());
    response.on("close", () => upstream.destroy());
    request.pipe(upstream);
  });
  await once(relay.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${relay.address().port}/mcp`;
}

const world = new World({});
try {
  const url = await withToken(await world.serve());
  const suite = spawn(process.execPath, [SUITE, "server", "--url", url, ...process.argv.slice(2)], { stdio: "inherit" });
  process.exitCode = (await once(suite, "exit"))[0] ?? 1;
} finally {
  await world.close();
}
