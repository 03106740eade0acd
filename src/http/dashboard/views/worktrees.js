// Each worktree's work, and who would conflict with whom.

import { post, Problem } from "../api.js";
import { h } from "../dom.js";
import { count, visible } from "../format.js";
import { agent, agents, badge, banner, change, code, empty, heading, panel, path, table } from "../parts.js";

/** @import { ForecastConflict, Place, Side, Worktree } from "../replies.js" */

const CONFLICTS_SHOWN = 50;
const KINDS = { lines: "same lines", deleted: "deleted on one side", added: "added on both sides", name: "removed name", number: "same number", defined: "defined twice" };

/** @type {{ conflicts: ForecastConflict[], order: string[], warnings: string[], left_out?: string[] }} */
let forecast = { conflicts: [], order: [], warnings: [] };
/** @type {Problem | null} */
let problem = null;

/** @type {import("../state.js").View} */
export const worktrees = {
  id: "worktrees",
  title: "Worktrees",
  icon: "M4.5 2.5v11M4.5 10c0-3 7-1.5 7-5.5V2.5",
  async load() {
    try {
      [forecast, problem] = [await post("/api/forecast_conflicts"), null];
    } catch (thrown) {
      [forecast, problem] = [{ conflicts: [], order: [], warnings: [] }, Problem.of(thrown)];
    }
  },
  render: ({ worktrees: all }) => [
    heading("Worktrees", "What each has that the main checkout lacks, and what would conflict, uncommitted work included."),
    banner(problem),
    forecast.warnings.map((warning) => h("p.banner.warn", {}, warning)),
    panel("Branches", forecast.order.length > 1 && h("span.push.soft.small.clip", {}, `Land in this order: ${forecast.order.join(", ")}`),
      table(["Branch", "Folder", "Agents", "Uncommitted.narrow", "Unmerged.narrow"], all.map(row)),
    ),
    panel("Who would conflict with whom", null,
      all.length < 2 ? empty("This repository has one worktree.") : problem ? empty("There is no forecast.") : grid(all),
    ),
    forecast.conflicts.slice(0, CONFLICTS_SHOWN).map(conflict),
  ],
};

/** @param {Place} place */
function nameOf({ branch, worktree }) {
  return branch ?? `${worktree?.split("/").at(-1)} (detached)`;
}

/** @param {Worktree} one */
function row(one) {
  return h("tr", { key: one.worktree },
    h("td", {}, code(nameOf(one))),
    h("td.soft", {}, path(one.worktree ?? "")),
    h("td", {}, agents(one.agents)),
    h("td", {}, one.uncommitted.files > 0 && change(one.uncommitted)),
    h("td.soft", {}, one.unmerged_commits > 0 && count(one.unmerged_commits, "commit")),
  );
}

/** @param {Worktree[]} all */
function grid(all) {
  /** @type {(a: Worktree, b: Worktree) => import("../dom.js").Tag} */
  const cell = (a, b) => {
    if (a === b) return h("td", {});
    if ([a, b].some((one) => forecast.left_out?.includes(one.worktree ?? ""))) {
      return h("td.soft", { "aria-label": `${nameOf(a)} and ${nameOf(b)}: not compared`, title: "Not compared" }, "?");
    }
    const found = forecast.conflicts.filter(({ sides }) => [a, b].every((one) => sides.some((side) => side.worktree === one.worktree)));
    const label = `${nameOf(a)} and ${nameOf(b)}: ${count(found.length, "conflict")}`;
    return h("td", { "aria-label": label, title: label }, found.length > 0 ? badge(String(found.length), "bad") : h("span.soft", {}, "·"));
  };
  return h("div.scroller", {}, h("table.grid", {},
    h("thead", {}, h("tr", {}, h("td", {}), all.map((one, place) => h("th", { scope: "col", title: nameOf(one) }, place + 1)))),
    h("tbody", {}, all.map((a, place) => h("tr", {}, h("th", { scope: "row" }, `${place + 1} `, code(nameOf(a))), all.map((b) => cell(a, b))))),
  ));
}

/** @param {ForecastConflict} one */
function conflict(one) {
  /** @type {(side: Side) => import("../dom.js").Tag} */
  const show = (side) => h("div", {},
    h("p.small", {}, code(nameOf(side)), side.agent && [" · ", agent(side.agent)], side.task && h("span.soft", {}, ` “${side.task}”`)),
    one.kind === "deleted" && h("p.soft.small", {}, side.deleted ? "deletes or moves the file" : "changes the file"),
    side.lines.length > 0 ? h("pre", {}, visible(side.lines.join("\n"))) : one.name && h("p.soft.small", {}, "removes ", code(one.name)),
    side.more_lines && h("p.soft.small", {}, `and ${count(side.more_lines, "more line")}`),
  );
  return h("section.card.panel", { "aria-label": `Conflict in ${one.path}` },
    h("header", {}, badge(KINDS[one.kind], "bad"), h("h3.clip", {}, path(`${one.path}:${one.line}`))),
    h("div.sides", {}, one.sides.map(show)),
  );
}
