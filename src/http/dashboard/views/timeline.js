// What happened, newest first.

import { get } from "../api.js";
import { h } from "../dom.js";
import { unescaped } from "../format.js";
import { agent, ago, dot, empty, filterBox, heading, more } from "../parts.js";
import { refresh, state } from "../state.js";

/** @import { Entry } from "../replies.js" */

/** @type {{ entries: Entry[], truncated: boolean }} */
let log = { entries: [], truncated: false };

let withRoutine = false;

function switchRoutine() {
  withRoutine = !withRoutine;
  void refresh();
}

/** @type {import("../state.js").View} */
export const timeline = {
  id: "timeline",
  title: "Timeline",
  icon: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 4.8V8l2.2 1.4",
  async load() {
    log = await get("/activity", { limit: String(state.shown), grep: state.filter, story: String(!withRoutine) });
  },
  render: () => [
    heading("Timeline", "What each agent did, newest first.", filterBox("Filter all entries"),
      h("label.row.small", {}, h("input", { type: "checkbox", checked: withRoutine, onchange: switchRoutine }), "With reservations"),
    ),
    h("section.card.panel", {},
      entryList(log.entries, "full"),
      more(log.truncated),
    ),
  ],
};

/**
 * @param {Entry[]} entries
 * @param {"brief" | "full"} length
 */
export function entryList(entries, length) {
  if (entries.length === 0) return empty("Nothing to show.");
  return h(`ol.timeline.${length}`, {}, entries.map((entry) =>
    h("li", { key: entry.id }, dot(entry.agent), h("p", {}, agent(entry.agent), " ", unescaped(entry.text)), ago(entry.at)),
  ));
}
