import { spawn } from "node:child_process";
import { homedir } from "node:os";
import process from "node:process";
import { clearTimeout, setTimeout } from "node:timers";

/** @typedef {{ deny?: string, context?: string, warning?: string, agent?: string }} Answer */

const PROGRAMS = [process.env.TAGOUT_BIN, "@TAGOUT_BIN@", "tagout", `${homedir()}/@KEPT_COPY@`];
/** The names of the tools that tagout has to see before they run. */
export const WRITING_TOOLS = /@LIKELY_NAMES@/;
const TIMEOUT_MS = 90_000;
/** Whose config this plugin is in. */
const SCOPE = "project";

/**
 * What the program printed, or null if it is not installed.
 * @param {string} program
 * @param {string} client
 * @param {string} cwd
 * @param {string} input
 * @returns {Promise<string | null>}
 */
function run(program, client, cwd, input) {
  return new Promise((resolve) => {
    const env = { ...process.env, TAGOUT_HOOK: SCOPE };
    const child = spawn(program, ["hook", client], { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
    const timer = setTimeout(() => child.kill(), TIMEOUT_MS).unref();
    let printed = "";
    child.on("error", () => resolve(null));
    child.on("close", () => {
      clearTimeout(timer);
      resolve(child.pid === undefined ? null : printed);
    });
    child.stdout.setEncoding("utf8").on("data", (chunk) => (printed += chunk));
    // A program that does not read its input has still answered.
    child.stdin.on("error", () => {});
    child.stdin.end(input);
  });
}

/**
 * Never throws, because a client would take that as a denial.
 * @param {string} client
 * @param {string} cwd
 * @param {object} event
 * @returns {Promise<Answer>}
 */
export async function ask(client, cwd, event) {
  const input = JSON.stringify({ ...event, cwd });
  for (const program of PROGRAMS) {
    const printed = program ? await run(program, client, cwd, input).catch(() => null) : null;
    if (printed === null) continue;
    try {
      return JSON.parse(printed || "{}") ?? {};
    } catch {
      return { warning: `tagout: ${program} gave an answer that is not JSON. Run \`tagout doctor\`.` };
    }
  }
  return {};
}
