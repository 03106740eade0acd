// Each prompt and task, with its diff and its revert.

import { get } from "../api.js";
import { previewRevert } from "../dialogs/revert.js";
import { showTurn } from "../dialogs/turn.js";
import { h, valueOf } from "../dom.js";
import { count } from "../format.js";
import { agent, ago, badge, empty, heading, more, path } from "../parts.js";
import { state } from "../state.js";
import { onBranch } from "./branches.js";
import { fileAddress } from "./files.js";

/** @import { Turn } from "../replies.js" */

const FILES_SHOWN = 3;

/** @type {{ turns: Turn[], truncated: boolean }} */
let listed = { turns: [], truncated: false };

/** @param {Event} event */
function choose(event) {
  location.hash = `turns/${encodeURIComponent(valueOf(event))}`;
}

/** @type {import("../state.js").View} */
export const turns = {
  id: "turns",
  title: "Turns",
  icon: "M2.5 3h11v7.5h-6L4.5 13v-2.5h-2z",
  async load() {
    listed = await get("/turns", { author: state.detail, limit: String(state.shown) });
  },
  render(status) {
    const names = new Set([state.detail, ...status.agents.map((one) => one.name), ...listed.turns.map((turn) => turn.agent)]);
    const choices = [...names].filter((name) => name && name !== "human").toSorted();
    return [
      heading("Turns", "Each prompt and task, newest first. Take one out, and the others stay.",
        h("select", { "aria-label": "Agent", value: state.detail, onchange: choose },
          h("option", { value: "" }, "Every agent"),
          choices.map((name) => h("option", { key: name, value: name }, name)),
        ),
      ),
      h("section.card.panel", {}, listed.turns.length > 0 ? h("ul.list", {}, listed.turns.map(row)) : empty("No turn is recorded."), more(listed.truncated)),
    ];
  },
};

/** @param {Turn} turn */
function row(turn) {
  const facts = [turn.id, turn.task, turn.branch, turn.commits.length > 0 && count(turn.commits.length, "commit"), ...(turn.on_branches ?? []).map(onBranch)];
  return h("li.row.wrap.turn", { key: turn.id },
    h("div.stack.tight", {},
      h("p.row", {},
        agent(turn.agent),
        h("span.clip", { title: turn.title }, turn.title),
        turn.undone && badge("undone", "warn"),
        turn.failed ? badge("failed", "bad") : turn.ended_at === null && badge("under way", "good"),
      ),
      h("p.soft.small", {}, `${facts.filter(Boolean).join(" · ")} · `, ago(turn.started_at), turn.file_count === 0 && " · changed nothing"),
      turn.files.slice(0, FILES_SHOWN).map((file) => h("a.path.small", { href: fileAddress(file) }, path(file))),
      turn.file_count > FILES_SHOWN && h("p.soft.small", {}, `and ${count(turn.file_count - FILES_SHOWN, "more file")}`),
    ),
    turn.file_count > 0 && h("span.row.push", {},
      h("button", { onclick: () => showTurn(turn), "aria-label": `Diff of ${turn.id}` }, "Diff"),
      !turn.undone && h("button", { onclick: () => previewRevert(turn.agent, turn.id), "aria-label": `Revert ${turn.id}` }, "Revert…"),
    ),
  );
}
