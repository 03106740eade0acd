// What needs the person, at the top of the overview.

import { post, Problem } from "../api.js";
import { writeMessage } from "../dialogs/message.js";
import { previewRestore } from "../dialogs/restore.js";
import { h } from "../dom.js";
import { unescaped, withoutCommands } from "../format.js";
import { badge, code, empty, panel } from "../parts.js";
import { refresh, state, toast } from "../state.js";
import { retry } from "./board.js";
import { fileAddress } from "./files.js";

/** @import { Attention } from "../replies.js" */

/** @type {Record<Attention["kind"], [string, "soft" | "warn" | "bad"]>} */
const KINDS = {
  wiring: ["guard off", "bad"],
  lost: ["lost work", "bad"],
  markers: ["conflict", "bad"],
  hand_edits: ["your edits", "warn"],
  mail: ["mail", "warn"],
  gave_up: ["gave up", "warn"],
  waiting: ["stuck", "warn"],
  failed_task: ["failed", "bad"],
  conflict: ["conflict", "warn"],
  uncertain: ["uncertain", "soft"],
};

/**
 * @param {Attention[]} items
 * @param {number} omitted
 */
export function attention(items, omitted) {
  // The other kinds quote what an agent wrote, which is shown whole.
  const words = (/** @type {Attention} */ { kind, text }) => (["wiring", "hand_edits", "lost"].includes(kind) && withoutCommands(text)) || text;
  return panel("Needs you", null, items.length === 0 ? empty("Nothing needs you.") : h("ul.list.attention", {},
    items.map((item) => h("li.row", {}, badge(...KINDS[item.kind]), h("p.small", {}, unescaped(words(item))), h("span.push", {}, action(item)))),
    omitted > 0 && h("li.small.soft", {}, `And ${omitted} more, which show as these go.`),
  ));
}

/**
 * What cannot be done from here shows its command.
 * @param {Attention} item
 */
function action({ kind, subject, command }) {
  /** @type {(text: string, onclick: () => unknown) => import("../dom.js").Tag} */
  const button = (text, onclick) => h("button", { onclick, "aria-label": subject && `${text.replace("…", "")}: ${subject}` }, text);
  /** @type {(text: string, address: string) => import("../dom.js").Tag} */
  const link = (text, address) => button(text, () => (location.hash = address));
  if (kind === "mail" || kind === "hand_edits") return link("Read", "#mail");
  if (kind === "waiting") return link("See the holder", `${command.includes("unlock") ? "#board" : "#reservations"}/${encodeURIComponent(holderFor(subject))}`);
  if (kind === "conflict") return link("See both sides", "#worktrees");
  if (kind === "lost" && subject) return [button("Dismiss", () => dismiss(subject)), " ", button("Restore…", () => previewRestore(subject))];
  if (kind === "failed_task" && subject) return button("Retry", () => retry(subject));
  if (kind === "uncertain" && subject) return link("See the lines", fileAddress(subject));
  if (kind === "gave_up" && subject && command.startsWith("tagout ")) return button("Message", () => writeMessage(subject));
  return code(command);
}

/** @param {string | null} waiter */
function holderFor(waiter) {
  return state.status?.agents.find((one) => one.name === waiter)?.waits_for[0]?.on[0] ?? "";
}

/** @param {string} id */
async function dismiss(id) {
  toast(await post("/dismiss", { id }).then(() => "Dismissed. It can still be restored under Work.", (thrown) => Problem.of(thrown).message));
  await refresh();
}
