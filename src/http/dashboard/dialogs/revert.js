// Previewing and applying a revert, and restoring one. What is applied is the plan that was shown.

import { post, Problem } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { banner, empty } from "../parts.js";
import { redraw } from "../state.js";
import { ask } from "./dialog.js";
import { describe, holders, readAgain } from "./plan.js";

/** @import { Content } from "../dom.js" */
/** @import { Plan } from "../replies.js" */

const MODES = [
  { id: "abort", title: "All or nothing", about: "Change nothing if there is a conflict." },
  { id: "partial1", title: "Clean files", about: "Skip each file that has a conflict." },
  { id: "partial2", title: "Clean hunks", about: "Skip only the lines in conflict." },
  { id: "force", title: "Force", about: "Also remove others' lines in a conflict." },
];

/**
 * @param {string} author
 * @param {string | null} turn only this one
 */
export function previewRevert(author, turn = null) {
  const request = { author, turn, mode: "abort", include_uncertain: false, despite: /** @type {string[]} */ ([]) };
  let isUnread = false;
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
      if (mine === previews) [plan, preview] = [next, [holders(next.held, (ids) => replan({ despite: [...request.despite, ...ids] })), describe(author, next, clean)]];
    } catch (thrown) {
      if (mine === previews) preview = banner(Problem.of(thrown));
    }
    redraw();
  }

  ask({
    title: turn ? `Revert ${turn} of ${author}` : `Revert ${author}`,
    action: "Apply the revert",
    wide: true,
    destroys: true,
    isReady: () => plan !== null && plan.files.length > 0 && plan.held.length === 0 && !isUnread,
    body: () => [
      h("fieldset.modes", { "aria-label": "If there is a conflict" }, MODES.map(({ id, title, about }) =>
        h("label.small", {},
          h("span.row", {},
            h("input", { type: "radio", name: "mode", checked: id === request.mode, autofocus: id === "abort", onchange: () => replan({ mode: id }) }),
            h("strong", {}, title),
          ),
          h("span.soft", {}, about),
        ),
      )),
      h("label.row.small", {},
        h("input", { type: "checkbox", onchange: () => replan({ include_uncertain: !request.include_uncertain }) }),
        `Include changes that are only probably ${author}'s`,
      ),
      preview,
      isUnread && readAgain(() => ((isUnread = false), redraw())),
    ],
    async submit() {
      try {
        /** @type {Plan} */
        const done = await post("/revert", { ...request, expect: plan?.plan_id });
        if (!done.applied) throw new Problem("Nothing was reverted", "This is the plan as it stands now.");
        return `Reverted ${author} in ${count(done.files.length, "file")}. Run your tests. You can undo this under Work.`;
      } catch (thrown) {
        isUnread = true;
        await replan();
        throw thrown;
      }
    },
  });
  void replan();
}
