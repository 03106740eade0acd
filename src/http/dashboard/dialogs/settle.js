// Saying whose a file's uncertain lines are.

import { post } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { agent, code } from "../parts.js";
import { redraw } from "../state.js";
import { ask } from "./dialog.js";
import { markedDiff } from "./plan.js";

/**
 * @param {string} path
 * @param {import("../replies.js").ReviewHunk[]} hunks
 */
export function settleLines(path, hunks) {
  const candidates = [...new Set(hunks.flatMap((hunk) => hunk.candidates))];
  /** @type {string | null} the empty string for the person */
  let chosen = null;
  /** @type {(author: string, label: import("../dom.js").Content) => import("../dom.js").Tag} */
  const choice = (author, label) => {
    const onchange = () => {
      chosen = author;
      redraw();
    };
    return h("label.row", {}, h("input", { type: "radio", name: "author", onchange }), label);
  };
  ask({
    title: "Who wrote the uncertain lines?",
    action: "Settle",
    wide: true,
    isReady: () => chosen !== null,
    body: () => [
      h("p.soft", {}, "This goes for these changes in ", code(path), ". An agent gets those that it may have written, and a revert of it takes them out."),
      hunks.map((hunk) => h("div.card.panel", {}, markedDiff(hunk.parts))),
      choice("", "I did"),
      candidates.map((name) => choice(name, agent(name))),
    ],
    async submit() {
      const ids = hunks.filter((hunk) => !chosen || hunk.candidates.includes(chosen)).map((hunk) => hunk.id);
      await post("/decide", { decision: "settle", ids, author: chosen });
      return `Settled ${count(ids.length, "change")}.`;
    },
  });
}
