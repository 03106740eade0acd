// Previewing and applying a revert, and restoring one. What is applied is the plan that was shown.

import { post, Problem } from "../api.js";
import { h } from "../dom.js";
import { count, sentence } from "../format.js";
import { banner, code, empty } from "../parts.js";
import { redraw, toast } from "../state.js";
import { ask } from "./dialog.js";
import { describe, holders } from "./plan.js";

/** @import { Content } from "../dom.js" */
/** @import { Lease, Plan, Restorable } from "../replies.js" */

const MODES = [
  { id: "abort", title: "All or nothing", about: "Change nothing if there is a conflict." },
  { id: "partial1", title: "Clean files", about: "Skip each file that has a conflict." },
  { id: "partial2", title: "Clean hunks", about: "Skip only the lines in conflict." },
  { id: "force", title: "Force", about: "Also remove others' lines in a conflict." },
];

/** @param {string} author */
export function previewRevert(author) {
  const request = { author, mode: "abort", include_uncertain: false };
  /** @type {Plan | null} nothing while the next one is being worked out */
  let plan = null;
  /** @type {Content} */
  let preview = empty("Working out the plan…");
  let previews = 0;

  /** @param {Partial<typeof request>} choice */
  async function replan(choice = {}) {
    const asked = { ...Object.assign(request, choice), dry_run: true };
    const mine = ++previews;
    plan = null;
    redraw();
    try {
      /** @type {Plan} */
      const next = await post("/revert", asked);
      // A plan that stops at a conflict has no diff, and the choice of mode needs one.
      const stops = asked.mode === "abort" && next.conflicts.length > 0;
      const clean = stops ? (await post("/revert", { ...asked, mode: "partial2" })).files : null;
      if (mine === previews) [plan, preview] = [next, [holders(next.held, release), describe(author, next, clean)]];
    } catch (thrown) {
      if (mine === previews) preview = banner(Problem.of(thrown));
    }
    redraw();
  }

  /** @param {Lease[]} leases */
  async function release(leases) {
    const ids = leases.map((lease) => lease.id);
    await post("/force-unlock", { reservation_ids: ids }).catch((thrown) => toast(Problem.of(thrown).message));
    await replan();
  }

  ask({
    title: `Revert ${author}`,
    action: "Apply the revert",
    wide: true,
    destroys: true,
    isReady: () => plan !== null && plan.files.length > 0 && plan.held.length === 0,
    body: () => [
      h("fieldset.modes", { "aria-label": "If there is a conflict" }, MODES.map(({ id, title, about }) =>
        h("label.small", {},
          h("span.row", {},
            h("input", { type: "radio", name: "mode", checked: id === request.mode, autofocus: id === "abort", onchange: () => replan({ mode: id }) }),
            h("strong", {}, title),
            h("code.soft.push", {}, id),
          ),
          h("span.soft", {}, about),
        ),
      )),
      h("label.row.small", {},
        h("input", { type: "checkbox", onchange: () => replan({ include_uncertain: !request.include_uncertain }) }),
        `Include changes that are only probably ${author}'s`,
      ),
      preview,
    ],
    async submit() {
      try {
        /** @type {Plan} */
        const done = await post("/revert", { ...request, expect: plan?.plan_id });
        if (!done.applied) throw new Problem("Nothing was reverted", "This is the plan as it stands now.");
        return `Reverted ${author} in ${count(done.files.length, "file")}. Run your tests. You can undo this under Work.`;
      } catch (thrown) {
        await replan();
        throw thrown;
      }
    },
  });
  void replan();
}

/** @param {Restorable} entry */
export function confirmRestore({ id, summary, files }) {
  ask({
    title: `Restore ${id}?`,
    action: "Restore",
    body: () => [
      h("p", {}, `${sentence(summary)}:`),
      h("ul.capped", {}, files.map((path) => h("li", {}, code(path)))),
      h("p.soft", {}, "What was lost comes back, and what was written since stays. On a conflict, or if a file is held, nothing is done."),
    ],
    async submit() {
      const { conflicts } = await post("/restore", { id });
      if (conflicts.length > 0) {
        throw new Problem(`Nothing was restored: ${conflicts[0].path}:${conflicts[0].line} has changed since`, `Run tagout restore ${id} to see each conflict.`);
      }
      return `Restored ${count(files.length, "file")}.`;
    },
  });
}
