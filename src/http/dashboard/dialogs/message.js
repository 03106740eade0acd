// Writing to an agent.

import { post, Problem } from "../api.js";
import { h, valueOf } from "../dom.js";
import { redraw, state } from "../state.js";
import { ask } from "./dialog.js";

/** @type {Map<string, { to: string, body: string, thread_id: string | null }>} what was typed and not sent, so that closing the dialog loses nothing */
const drafts = new Map();

/** @param {KeyboardEvent} event */
function sendOnControlEnter(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    /** @type {HTMLTextAreaElement} */ (event.target).form?.requestSubmit();
  }
}

/**
 * @param {string} to an agent, or `all`
 * @param {string | null} thread
 */
export function writeMessage(to, thread = null) {
  const key = `${to} ${thread}`;
  const draft = { to, body: drafts.get(key)?.body ?? "", thread_id: thread };
  drafts.set(key, draft);
  const live = state.status?.agents.filter((agent) => agent.live && agent.name !== "human") ?? [];
  const names = [...new Set(["all", to, draft.to, ...live.map((agent) => agent.name)])];
  /** @param {"to" | "body"} field */
  const edit = (field) => (/** @type {Event} */ event) => {
    draft[field] = valueOf(event);
    redraw();
  };
  ask({
    title: thread ? `Reply in ${thread}` : "Send a message",
    action: "Send",
    isReady: () => draft.body.trim() !== "",
    body: () => [
      h("label.row", {}, "To", h("select", { value: draft.to, onchange: edit("to") },
        names.map((name) => h("option", { value: name }, name === "all" ? "Every live agent" : name)),
      )),
      h("textarea", { rows: 5, autofocus: true, "aria-label": "Message", value: draft.body, oninput: edit("body"), onkeydown: sendOnControlEnter }),
      h("p.soft.small", {}, "An agent sees it with its next reply from tagout. ", h("kbd", {}, "Ctrl"), " ", h("kbd", {}, "Enter"), " sends."),
    ],
    async submit() {
      /** @type {{ recipients: { agent: string, live: boolean }[] }} */
      const { recipients } = await post("/api/send_message", draft);
      if (recipients.length === 0) throw new Problem("No agent is live", "Nobody got the message.");
      drafts.delete(key);
      const [first] = recipients;
      const view = state.status?.agents.find((agent) => agent.name === first?.agent);
      const resume = view?.resume ? ` To resume it: ${view.resume}` : "";
      if (first && !first.live) return `${first.agent} has left, and gets this only if it comes back.${resume}`;
      if (recipients.length === 1 && view?.state === "idle" && resume) return `${view.name} has stopped, and gets this with its next prompt.${resume}`;
      return `Sent to ${recipients.map((recipient) => recipient.agent).join(", ")}.`;
    },
  });
}
