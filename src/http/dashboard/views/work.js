// What each agent has written, and what can be brought back.

import { get } from "../api.js";
import { previewRestore } from "../dialogs/restore.js";
import { previewRevert } from "../dialogs/revert.js";
import { h } from "../dom.js";
import { count, sentence, unescaped } from "../format.js";
import { agent, ago, badge, empty, filterBox, heading, more, panel, path } from "../parts.js";
import { state } from "../state.js";
import { fileAddress } from "./files.js";

/** @import { Contribution, Restorable } from "../replies.js" */

const FILES_SHOWN = 5;

/** @type {{ contributions: Contribution[], truncated: boolean }} */
let written = { contributions: [], truncated: false };
/** @type {Restorable[]} */
let restorable = [];

/** @type {import("../state.js").View} */
export const work = {
  id: "work",
  title: "Work",
  icon: "M5.5 3 2.5 6l3 3M2.5 6h7.2a3.7 3.7 0 0 1 0 7.4H7",
  async load() {
    const limit = String(state.shown);
    written = await get("/contributions", { limit, grep: state.filter.trim() });
    restorable = (await get("/restorable", { limit })).restorable;
  },
  render() {
    const shown = written.contributions;
    return [
      heading("Work", "Take one agent's lines back out, and leave everyone else's. Every revert can be undone.", filterBox("Filter by agent, task or path")),
      h("div.columns", {},
        panel("Contributions", null,
          shown.length > 0 ? h("ul.list", {}, shown.map(contribution)) : empty("No agent's work to show."),
          more(written.truncated),
        ),
        panel("Can be restored", null,
          restorable.length > 0 ? h("ul.list.small", {}, restorable.map(entry)) : empty("Nothing has been reverted or wiped."),
        ),
      ),
    ];
  },
};

/** @param {Contribution} one */
function contribution(one) {
  const task = one.task ?? one.reasons[0];
  return h("li.stack.tight", { key: one.agent },
    h("div.row.wrap", {},
      agent(one.agent),
      !one.live && badge("ended"),
      h("span.clip", { title: task }, task),
      h("span.push.soft.small", {}, ago(one.last_at)),
      h("button", { onclick: () => previewRevert(one.agent), "aria-label": `Revert ${one.agent}` }, "Revert…"),
    ),
    one.files.slice(0, FILES_SHOWN).map((file) =>
      h("p.row", {},
        h("a.path.clip", { href: fileAddress(file.path) }, path(file.path)),
        h("span.soft.small.whole", {}, `${count(file.edits, "edit")} · ${count(file.lines, "line")} now`,
          file.uncertain_lines > 0 && ` (${file.uncertain_lines} uncertain)`),
      ),
    ),
    one.file_count > FILES_SHOWN && h("p.soft.small", {}, `and ${count(one.file_count - FILES_SHOWN, "more file")}`),
  );
}

/** @param {Restorable} one */
function entry(one) {
  return h("li.row", { key: one.id },
    h("div.stack.tight", {},
      h("p.prose", {}, h("strong", {}, sentence(unescaped(one.summary))), one.by && [" by ", agent(one.by)]),
      h("p.soft", {}, `${one.id} · ${count(one.files.length, "file")} · `, ago(one.at)),
      one.changed.length > 0 && h("p.soft", {}, `${count(one.changed.length, "file")} changed since. A restore keeps those changes.`),
    ),
    h("button.push", { onclick: () => previewRestore(one.id), "aria-label": `Restore ${one.id}` }, "Restore…"),
  );
}
