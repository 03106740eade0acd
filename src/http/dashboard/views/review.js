// The agents' hunks that the person has not yet kept, with one key for each decision.

import { get, post, Problem } from "../api.js";
import { ask } from "../dialogs/dialog.js";
import { markedDiff } from "../dialogs/plan.js";
import { h, valueOf } from "../dom.js";
import { count, grouped, withoutCommands } from "../format.js";
import { agents, badge, empty, heading, more, path } from "../parts.js";
import { redraw, refresh, state, toast } from "../state.js";

/** @import { ReviewHunk } from "../replies.js" */

/** @type {{ hunks: ReviewHunk[], total: number, truncated: boolean }} */
let listed = { hunks: [], total: 0, truncated: false };
/** The id of the hunk that the keys act on. If it goes unasked, they act on none. */
let chosen = "";
/** @type {Set<string>} those with a decision that the list may not know of yet */
const decided = new Set();

const shown = () => listed.hunks.filter((hunk) => !decided.has(hunk.id));

/** @type {import("../state.js").View} */
export const review = {
  id: "review",
  title: "Review",
  icon: "M2.5 8.5 6 12l7.5-8",
  badge: ({ to_review: waiting }) => waiting > 0 && h("span.tally", {}, grouped(waiting)),
  async load() {
    listed = await get("/review", { author: state.detail, limit: String(state.shown), marked: "true" });
    for (const id of decided) if (!listed.hunks.some((hunk) => hunk.id === id)) decided.delete(id);
    if (!state.loaded) chosen = shown()[0]?.id ?? "";
  },
  render() {
    const hunks = shown();
    const keys = [["k", "keeps"], ["r", "rejects"], ["w", "rejects and says why"], ["c", "comments"], ["↓ ↑", "move"]];
    return [
      heading("Review", `${count(listed.total, "hunk")}${state.detail && ` of ${state.detail}`} that you have not kept, and that are not pushed.`,
        hunks.length > 1 && h("button", { onclick: () => act(hunks, "keep") }, `Keep these ${hunks.length}`),
      ),
      hunks.length > 0 && h("p.soft.small.keys", {}, keys.map(([key, does], place) => [place > 0 && " · ", h("kbd", {}, key), ` ${does}`])),
      hunks.length === 0 && h("div.card", {}, empty("Nothing waits for review.")),
      hunks.map((hunk, place) => [startsGroup(hunk, hunks[place - 1]) && groupTitle(hunk), card(hunk)]),
      listed.truncated && h("div.card.panel", {}, more(true)),
    ];
  },
  onKey({ key, repeat }) {
    const hunks = shown();
    const place = hunks.findIndex((hunk) => hunk.id === chosen);
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    const action = ACTIONS.find((one) => one.key === key);
    const hunk = hunks[place];
    if (step) choose(hunks[Math.max(0, Math.min(hunks.length - 1, place + step))]);
    else if (action && hunk && !repeat) action.run(hunk);
    return Boolean(step || action);
  },
};

/** @type {{ key: string, title: string, run: (hunk: ReviewHunk) => unknown }[]} */
const ACTIONS = [
  { key: "k", title: "Keep", run: (hunk) => act([hunk], "keep") },
  { key: "r", title: "Reject", run: (hunk) => act([hunk], "reject") },
  { key: "w", title: "Reject, and say why…", run: (hunk) => withMessage(hunk, "reject") },
  { key: "c", title: "Comment…", run: (hunk) => withMessage(hunk, "comment") },
];

/** @param {ReviewHunk | undefined} hunk */
function choose(hunk) {
  chosen = hunk?.id ?? "";
  redraw();
  const element = document.getElementById(chosen);
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "nearest" });
}

/**
 * Resolves to a sentence that says what was done.
 * @param {ReviewHunk[]} hunks
 * @param {string} decision
 * @param {object} extra
 */
async function decide(hunks, decision, extra = {}) {
  const before = shown();
  const ids = hunks.map((hunk) => hunk.id);
  const place = before.findIndex((hunk) => ids.includes(hunk.id));
  // The next key may come before the answer does.
  if (decision !== "comment") for (const id of ids) decided.add(id);
  choose([...before.slice(place + 1), ...before.slice(0, place).toReversed()].find((hunk) => !decided.has(hunk.id)));
  try {
    /** @type {{ refusal: string | null, notes: string[] }} */
    const { refusal, notes } = await post("/decide", { decision, ids, ...extra });
    if (refusal) throw new Problem(withoutCommands(refusal), "");
    const what = count(ids.length, "hunk");
    const done = { keep: `Kept ${what}.`, reject: `Rejected ${what}. You can undo this under Work.`, settle: `Settled ${what}.` }[decision];
    return [done, ...notes].filter(Boolean).join(" ");
  } catch (thrown) {
    for (const id of ids) decided.delete(id);
    throw thrown;
  } finally {
    void refresh();
  }
}

/** @type {(...given: Parameters<typeof decide>) => Promise<void>} */
const act = async (...given) => toast(await decide(...given).catch((thrown) => Problem.of(thrown).message));

/**
 * @param {ReviewHunk} hunk
 * @param {"reject" | "comment"} decision
 */
function withMessage(hunk, decision) {
  let message = "";
  /** @param {Event} event */
  const oninput = (event) => {
    message = valueOf(event);
    redraw();
  };
  const label = decision === "reject" ? "Why" : "Comment";
  ask({
    title: `${decision === "reject" ? "Reject" : "Comment on"} ${hunk.path}:${hunk.line}`,
    action: decision === "reject" ? "Reject" : "Send",
    wide: true,
    isReady: () => message.trim() !== "",
    body: () => [h("input", { autofocus: true, "aria-label": label, placeholder: label, oninput }), h("div.card.panel", {}, markedDiff(hunk.parts))],
    submit: () => decide([hunk], decision, { message }),
  });
}

/**
 * @param {ReviewHunk} hunk
 * @param {ReviewHunk | undefined} previous
 */
function startsGroup(hunk, previous) {
  return hunk.turn !== previous?.turn || hunk.candidates.join() !== previous?.candidates.join();
}

/** @param {ReviewHunk} hunk */
function groupTitle({ candidates, turn, turn_title: title }) {
  return h("h2.row", {}, h("span.whole", {}, agents(candidates)), h("span.clip", { title }, title), h("span.soft.small.whole", {}, turn));
}

/** @param {ReviewHunk} hunk */
function card(hunk) {
  const where = `${hunk.path}:${hunk.line}`;
  const props = { key: hunk.id, id: hunk.id, tabindex: -1, "aria-label": where, "aria-current": hunk.id === chosen && "true" };
  /** @type {(author: string, title: string) => import("../dom.js").Tag} */
  const settle = (author, title) => h("button.quiet", { onclick: () => act([hunk], "settle", { author }) }, title);
  return h("section.card.panel.reviewed", { ...props, onmousedown: () => ((chosen = hunk.id), redraw()) },
    h("header.wrap", {},
      h("h3.clip", {}, path(where)),
      (state.status?.worktrees.length ?? 0) > 1 && hunk.branch && badge(hunk.branch),
      !hunk.certain && [badge("uncertain", "warn"), settle("", "I wrote it"), hunk.candidates.map((name) => settle(name, `${name} wrote it`))],
      h("span.push.row.wrap", {}, ACTIONS.map(({ title, run }, place) => h(place === 0 ? "button" : "button.quiet", { onclick: () => run(hunk) }, title))),
    ),
    markedDiff(hunk.parts),
  );
}
