// Previewing and applying a revert, and restoring one. What is applied is the plan that was shown.

import { post, Problem } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { banner, empty } from "../parts.js";
import { redraw, toast } from "../state.js";
import { ask } from "./dialog.js";
import { describe, holders } from "./plan.js";

/** @import { Content } from "../dom.js" */
/** @import { Lease, Plan } from "../replies.js" */

const MODES = [
  { id: "abort", title: "All or nothing", about: "Change nothing if there is a conflict." },
  { id: "partial1", title: "Clean files", about: "Skip each file that has a conflict." },
  { id: "partial2", title: "Clean hunks", about: "Skip only the lines in conflict." },
  { id: "force", title: "Force", about: "Also remove others' lines in a conflict." },
];

/** How long the files stay taken for a revert, if the tab is closed with the dialog open. */
const TAKEN_SECONDS = 120;

/**
 * @param {string} author
 * @param {string | null} turn only this one
 */
export function previewRevert(author, turn = null) {
  const request = { author, turn, mode: "abort", include_uncertain: false };
  /** @type {string[]} the files that were taken from their holders, as names of locks */
  const taken = [];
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

  /**
   * The files are taken, and not only released, or the next in their queue would get them ahead of the revert.
   * @param {Lease[]} leases
   */
  async function release(leases) {
    const files = [...plan?.files.flatMap((file) => [file.path, file.renamed_to ?? file.path]) ?? [], ...plan?.skipped ?? []];
    try {
      const edits = leases.filter((lease) => lease.automatic).map((lease) => lease.id);
      for (const name of new Set(files.map((file) => `file:${file}`))) {
        taken.push(name);
        // oxlint-disable-next-line no-await-in-loop -- the store has one writer at a time
        await post("/api/lock_resource", { name, force: true, reason: `to revert ${author}`, ttl_seconds: TAKEN_SECONDS });
      }
      if (edits.length > 0) await post("/force-unlock", { reservation_ids: edits });
    } catch (thrown) {
      toast(Problem.of(thrown).message);
    }
    await replan();
  }

  ask({
    title: turn ? `Revert ${turn} of ${author}` : `Revert ${author}`,
    onClose() {
      for (const name of taken.splice(0)) post("/api/unlock_resource", { name }).catch((thrown) => toast(Problem.of(thrown).message));
    },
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
