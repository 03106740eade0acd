// A file, with each line in its author's colour.

import { get, Problem } from "../api.js";
import { previewRevert } from "../dialogs/revert.js";
import { settleLines } from "../dialogs/settle.js";
import { h, valueOf } from "../dom.js";
import { count, matches, tint, visible } from "../format.js";
import { agent, agents, badge, banner, dot, empty, heading, more, path as tail } from "../parts.js";
import { redraw, refresh, state } from "../state.js";
import { onBranch } from "./branches.js";

/** @import { Contribution, Hunk, ReviewHunk } from "../replies.js" */

/** A long file is shown this many times as many lines as a list has rows. */
const LINES_PER_ROW = 30;

/** @type {Map<string, string[]>} the agents that worked on each file */
let authors = new Map();
/** @type {{ path: string, hunks: Hunk[], doubts: ReviewHunk[], worktree: string, problem: Problem | null } | null} */
let file = null;

/** The folder of the one whose file is shown. */
let worktree = "latest";

/**
 * Unlike the file's lines, these have the deletions too.
 * @param {string} path
 * @param {string} folder
 */
async function doubtsIn(path, folder) {
  /** @type {{ hunks: ReviewHunk[] }} */
  const { hunks } = await get("/review", { paths: JSON.stringify([path]), uncertain: "true", marked: "true" }).catch(() => ({ hunks: [] }));
  return hunks.filter((hunk) => hunk.worktree === folder);
}

/** @param {Event} event */
function chooseWorktree(event) {
  worktree = valueOf(event);
  void refresh();
}

/** @type {import("../state.js").View} */
export const files = {
  id: "files",
  title: "Files",
  icon: "M3.5 2h5.5l3.5 3.5V14h-9zM9 2v3.5h3.5M6 8.5h4M6 11h4",
  async load() {
    /** @type {{ contributions: Contribution[] }} */
    const { contributions } = await get("/contributions", { limit: "1000", grep: state.filter.trim() });
    authors = new Map();
    for (const { agent: name, files: touched } of contributions) {
      for (const { path } of touched) authors.set(path, [...(authors.get(path) ?? []), name]);
    }
    const path = state.detail;
    if (file?.path !== path) worktree = "latest";
    file = !path ? null : await get("/blame", { path, worktree }).then(
      async (blamed) => ({ ...blamed, path, doubts: await doubtsIn(path, blamed.worktree), problem: null }),
      (thrown) => ({ path, hunks: [], doubts: [], worktree, problem: Problem.of(thrown) }),
    );
  },
  render() {
    const paths = [...authors.keys()].filter((path) => matches(state.filter, path)).toSorted();
    return [
      heading("Files", "Who wrote each line. Lines without a colour belong to no agent.", pathBox(paths)),
      h("div.columns.explorer", {},
        h("section.card.panel", { "aria-label": "Files that agents changed" },
          paths.length > 0 ? h("ul.paths", {}, paths.slice(0, state.shown).map(pathLink))
            : empty(state.filter ? "Press Enter to open this path." : "No agent has changed a file."),
          more(paths.length > state.shown),
        ),
        h("section.card.panel", {}, content()),
      ),
    ];
  },
};

/** @param {string} path */
export function fileAddress(path) {
  return `#files/${encodeURIComponent(path)}`;
}

/** @param {string[]} found */
function pathBox(found) {
  const label = "Filter, or open any path";
  /** @param {Event} event */
  const oninput = (event) => {
    state.filter = valueOf(event);
    redraw();
    void refresh();
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key === "Enter") void openTyped(state.filter.trim(), found);
  };
  return h("input", { type: "search", placeholder: label, "aria-label": label, value: state.filter, oninput, onkeydown });
}

/**
 * A file with exactly this path comes before one whose path only has it.
 * @param {string} typed
 * @param {string[]} found
 */
async function openTyped(typed, found) {
  const exists = found.length !== 1 || await get("/blame", { path: typed, limit: "1" }).then(() => true, () => false);
  location.hash = fileAddress((!exists && found[0]) || typed);
}

/** @param {string} path */
function pathLink(path) {
  return h("li", { key: path },
    h("a", { href: fileAddress(path), title: path, "aria-current": path === state.detail && "true" },
      tail(path),
      authors.get(path)?.slice(0, 5).map(dot),
    ),
  );
}

function content() {
  if (!state.detail) return empty("Choose a file.");
  if (file?.path !== state.detail) return empty("Loading…");
  const { path, hunks, doubts, problem } = file;
  const worktrees = state.status?.worktrees ?? [];
  /** @type {Map<string, number>} */
  const shares = new Map();
  for (const hunk of hunks) if (hunk.agent && hunk.certain) shares.set(hunk.agent, (shares.get(hunk.agent) ?? 0) + hunk.lines);
  const last = state.shown * LINES_PER_ROW;
  const shown = hunks.filter((hunk) => hunk.start <= last && hunk.text?.length);
  return [
    h("header.wrap", {},
      h("h2.clip", {}, tail(path)),
      h("span.push", {}),
      worktrees.length > 1 && h("select", { "aria-label": "Worktree", value: file.worktree, onchange: chooseWorktree },
        worktrees.map((one) => h("option", { value: one.worktree }, one.branch ?? one.worktree))),
      doubts.length > 0 && [badge(count(doubts.length, "uncertain change"), "warn"), h("button", { onclick: () => settleLines(path, doubts) }, "Settle uncertain lines…")],
      [...shares].map(([name, lines]) => h("span.small", {}, agent(name), h("span.soft", {}, ` ${count(lines, "line")} `),
        // The Work view lists only the agents of this clone.
        name.includes("@") && h("button", { onclick: () => previewRevert(name), "aria-label": `Revert ${name}` }, "Revert…"))),
    ),
    problem ? banner(problem) : shown.length === 0 ? empty("This file has no lines of text to show.")
      : h("div.code", { key: path, tabindex: 0, role: "group", "aria-label": "Lines" }, h("div", {}, shown.map((hunk) => block(hunk, last)))),
    more(hunks.some((hunk) => hunk.start + hunk.lines - 1 > last)),
  ];
}

/**
 * @param {Hunk} hunk
 * @param {number} last the last line of the file to show
 */
function block({ start, agent: name, certain, candidates = [], reason, on_branch: branch, text = [] }, last) {
  const lines = text.slice(0, last - start + 1);
  const title = [certain ? name : `Uncertain: ${candidates.join(" or ")}`, reason, branch && onBranch(branch)].filter(Boolean).join(" · ");
  return h(!certain ? "div.hunk.credited.uncertain" : name ? "div.hunk.credited" : "div.hunk", tint(name),
    h("span.author.clip", { title }, certain ? name && agent(name) : ["? ", agents(candidates)], branch && h("span.soft", {}, ` · ${branch.name}`)),
    h("pre.numbers", {}, lines.map((_, offset) => start + offset).join("\n")),
    h("pre.text", {}, `${visible(lines.join("\n"))}\n`),
  );
}
