// Previewing and applying a restore.

import { post, Problem } from "../api.js";
import { h } from "../dom.js";
import { count, visible } from "../format.js";
import { agent, agents, badge, banner, code, empty, path } from "../parts.js";
import { redraw } from "../state.js";
import { ask } from "./dialog.js";
import { fileChange, holders, readAgain } from "./plan.js";

/** @import { Content } from "../dom.js" */
/** @import { Conflict, Restored } from "../replies.js" */

/** @param {string} id */
export function previewRestore(id) {
  /** @type {Restored | null} */
  let plan = null;
  /** @type {Content} */
  let preview = empty("Working out what comes back…");

  const request = { id, force: false, paths: /** @type {string[]} */ ([]), despite: /** @type {string[]} */ ([]) };
  let isUnread = false;

  /** @param {Restored} next */
  async function waysOut({ conflicts }) {
    if (conflicts.length === 0 || request.force) return null;
    /** @type {Restored} */
    const { files } = await post("/restore", { ...request, force: true, dry_run: true });
    const clean = files.filter((file) => conflicts.every((one) => one.path !== file));
    return h("p.row.wrap", {},
      clean.length > 0 && h("button", { type: "button", onclick: () => replan({ paths: clean }) }, `Only the ${count(clean.length, "file")} without a conflict`),
      files.length > 0 ? h("button", { type: "button", onclick: () => replan({ force: true }) }, "Put the saved files back whole")
        : ["Move aside what is in the way, or get the saved files with ", code(`tagout restore ${id} --into DIR`)],
    );
  }

  /** @param {Partial<typeof request>} choice */
  async function replan(choice = {}) {
    Object.assign(request, choice);
    try {
      /** @type {Restored} */
      const next = await post("/restore", { ...request, dry_run: true });
      const held = holders(next.held ?? [], (ids) => replan({ despite: [...request.despite, ...ids] }));
      [plan, preview] = [next, [held, await waysOut(next), describe(next, request.force)]];
    } catch (thrown) {
      [plan, preview] = [null, banner(Problem.of(thrown))];
    }
    redraw();
  }

  ask({
    title: `Restore ${id}`,
    action: "Restore",
    wide: true,
    isReady: () => plan !== null && (plan.conflicts.length === 0 || plan.files.length > 0) && !plan.held && !isUnread,
    body: () => [h("p.soft", {}, "What was lost comes back, and what was written since stays."), preview, isUnread && readAgain(() => ((isUnread = false), redraw()))],
    async submit() {
      const shown = JSON.stringify(plan);
      await replan();
      if (JSON.stringify(plan) === shown) {
        /** @type {Restored} */
        const done = await post("/restore", request);
        if (done.conflicts.length === 0 || done.files.length > 0) return `Restored ${count(done.files.length, "file")}.`;
        await replan();
      }
      isUnread = true;
      throw new Problem("Nothing was restored", "The files have changed since the preview.");
    },
  });
  void replan();
}

/**
 * @param {Restored} plan
 * @param {boolean} isForced
 */
function describe({ changes, conflicts, overwritten }, isForced) {
  return [
    conflicts.length > 0 && h("p.banner.bad", {}, `${count(conflicts.length, "conflict")} with what was written since. ${isForced ? "What those files have now is saved first." : "Choose how to go on."}`),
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
