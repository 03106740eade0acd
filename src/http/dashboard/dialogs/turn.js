// What one turn changed.

import { get, Problem } from "../api.js";
import { h } from "../dom.js";
import { withoutCommands } from "../format.js";
import { banner, empty } from "../parts.js";
import { redraw } from "../state.js";
import { ask } from "./dialog.js";
import { fileChange } from "./plan.js";

/** @import { FileChange, Turn } from "../replies.js" */

/** @param {Turn} turn */
export async function showTurn({ id, agent, title }) {
  /** @type {import("../dom.js").Content} */
  let content = empty("Loading…");
  ask({ title: `${id} of ${agent}`, wide: true, body: () => [title && h("p.prose", {}, title), content] });
  try {
    /** @type {{ files: FileChange[], patch: string, warnings: string[] }} */
    const { files, patch, warnings } = await get("/diff", { turn: id, include_uncertain: "true" });
    // A line of a file has a sign ahead of it, so only a heading starts like this.
    const diffs = patch.split(/(?<=\n)(?=diff --git )/);
    content = [
      warnings.map((warning) => h("p.banner.warn", {}, withoutCommands(warning))),
      files.length === 0 && warnings.length === 0 && empty("None of its lines is in the files now."),
      files.map((file, place) => fileChange({ ...file, diff: diffs[place] ?? "" })),
    ];
  } catch (thrown) {
    content = banner(Problem.of(thrown));
  }
  redraw();
}
