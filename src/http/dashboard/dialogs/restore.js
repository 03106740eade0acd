// Previewing and applying a restore.

import { post, Problem } from "../api.js";
import { h } from "../dom.js";
import { count, visible } from "../format.js";
import { agent, agents, badge, banner, empty, path } from "../parts.js";
import { redraw } from "../state.js";
import { ask } from "./dialog.js";
import { fileChange } from "./plan.js";

/** @import { Content } from "../dom.js" */
/** @import { Conflict, Restored } from "../replies.js" */

/** @param {string} id */
export function previewRestore(id) {
  /** @type {Restored | null} */
  let plan = null;
  /** @type {Content} */
  let preview = empty("Working out what comes back…");

  async function replan() {
    try {
      /** @type {Restored} */
      const next = await post("/restore", { id, dry_run: true });
      [plan, preview] = [next, describe(next)];
    } catch (thrown) {
      [plan, preview] = [null, banner(Problem.of(thrown))];
    }
    redraw();
  }

  ask({
    title: `Restore ${id}`,
    action: "Restore",
    wide: true,
    isReady: () => plan !== null && plan.conflicts.length === 0,
    body: () => [h("p.soft", {}, "What was lost comes back, and what was written since stays."), preview],
    async submit() {
      const shown = JSON.stringify(plan);
      await replan();
      if (JSON.stringify(plan) === shown) {
        /** @type {Restored} */
        const done = await post("/restore", { id });
        if (done.conflicts.length === 0) return `Restored ${count(done.files.length, "file")}.`;
        await replan();
      }
      throw new Problem("Nothing was restored", "The files have changed since the preview.");
    },
  });
  void replan();
}

/** @param {Restored} plan */
function describe({ changes, conflicts, overwritten }) {
  return [
    conflicts.length > 0 && h("p.banner.bad", {}, `${count(conflicts.length, "conflict")} with what was written since, so nothing can be restored from here.`),
    overwritten.length > 0 && h("p.banner.warn", {}, "This replaces lines of ", agents(overwritten), "."),
    conflicts.map(clash),
    conflicts.length === 0 && changes.length === 0 && empty("All of it is back already."),
    changes.map(fileChange),
  ];
}

/** @param {Conflict} one */
function clash(one) {
  return h("section.card.panel", { "aria-label": `Conflict in ${one.path}` },
    h("header", {}, badge("conflict", "bad"), h("h3.clip", {}, path(`${one.path}:${one.line}`))),
    h("div.sides", {},
      h("div", {}, h("p.small", {}, h("strong", {}, "Saved")), h("pre", {}, visible(one.reverted_text))),
      h("div", {}, h("p.small", {}, h("strong", {}, "Now"), one.agent && [", by ", agent(one.agent)]), h("pre", {}, visible(one.other_text))),
    ),
  );
}
