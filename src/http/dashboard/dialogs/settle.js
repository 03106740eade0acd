// Saying whose a file's uncertain lines are.

import { post } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { agent, code } from "../parts.js";
import { redraw } from "../state.js";
import { ask } from "./dialog.js";

/**
 * @param {string} path
 * @param {string[]} candidates
 * @param {string | undefined} until the time of the latest uncertain line that was shown
 */
export function settleLines(path, candidates, until) {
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
    isReady: () => chosen !== null,
    body: () => [
      h("p.soft", {}, "This goes for the uncertain lines in ", code(path), ". An agent gets those that it may have written, and a revert of it takes them out."),
      choice("", "I did"),
      candidates.map((name) => choice(name, agent(name))),
    ],
    async submit() {
      const { edits } = await post("/settle", { path, author: chosen, until });
      return `Settled ${count(edits, "edit")}.`;
    },
  });
}
