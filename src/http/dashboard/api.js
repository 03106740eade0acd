// Talking to the server. The token is kept for this tab alone, and taken out of the address bar.

import { sentence, withoutCommands } from "./format.js";

const linked = new URLSearchParams(location.search).get("token");
if (linked) {
  sessionStorage.setItem("token", linked);
  history.replaceState(null, "", `/${location.hash}`);
}
const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };

const RECONNECT_MS = 1500;
/** A server that is suspended keeps its connections open, and only never answers. */
const HEALTH_MS = 4000;
const NO_ANSWER = "Resume tagout serve, or start it again. This page reconnects by itself, unless the server has another port now: then open the link that it printed.";

/** An error as the server words it, with what to do next. */
export class Problem extends Error {
  /**
   * @param {string} message
   * @param {string} hint
   */
  constructor(message, hint) {
    super(sentence(message));
    this.hint = hint;
  }

  /** @param {unknown} thrown */
  static of(thrown) {
    return thrown instanceof Problem ? thrown : new Problem(String(thrown), "Reload the page.");
  }
}

/**
 * A refusal that has a reply of its own, such as a revert with conflicts, is returned like any other.
 * @param {string} path
 * @param {RequestInit} request
 * @returns {Promise<any>}
 */
async function send(path, request) {
  const response = await fetch(path, { ...request, headers }).catch(() => {
    throw new Problem("The server does not answer", NO_ANSWER);
  });
  if (response.status === 401) throw new Problem("This tab has no valid token", "Open the link that tagout serve printed.");
  const reply = await response.json();
  if (reply.error?.code) throw new Problem(reply.error.message, withoutCommands(reply.error.hint));
  return reply;
}

/**
 * @param {string} path
 * @param {Record<string, string>} query
 */
export function get(path, query = {}) {
  return send(`${path}?${new URLSearchParams(query)}`, {});
}

/**
 * @param {string} path
 * @param {object} body
 */
export function post(path, body = {}) {
  return send(path, { method: "POST", body: JSON.stringify(body) });
}

/** Nothing while the server answers. */
export function silence() {
  return fetch("/health", { signal: AbortSignal.timeout(HEALTH_MS) }).then(() => null, () => new Problem("The server does not answer", NO_ANSWER));
}

/**
 * Follows `/events` for good. `EventSource` cannot send the token in a header.
 * @param {(connected: boolean) => void} onNews called on each change, and when the stream opens or breaks
 */
export async function listen(onNews) {
  try {
    const response = await fetch("/events", { headers });
    if (response.ok && response.body) {
      /** @type {WritableStream<string>} */
      const sink = new WritableStream({
        write(text) {
          // Anything but a keep-alive comment is news.
          if (/[^:\s]/.test(text)) onNews(true);
        },
      });
      await response.body.pipeThrough(new TextDecoderStream()).pipeTo(sink);
    }
  } catch {
    // However it ended, the next attempt follows.
  }
  onNews(false);
  setTimeout(() => listen(onNews), RECONNECT_MS);
}
