// Everything at a glance: the agents, what they hold, who waits on whom, and what just happened.

import { get } from "../api.js";
import { writeMessage } from "../dialogs/message.js";
import { previewRevert } from "../dialogs/revert.js";
import { h } from "../dom.js";
import { count, grouped, matches, tint } from "../format.js";
import { agent, agents as names, ago, badge, change, code, empty, filterBox, heading, panel } from "../parts.js";
import { state } from "../state.js";
import { attention } from "./attention.js";
import { branches } from "./branches.js";
import { negotiations } from "./mail.js";
import { reservationsOf, reservationTable } from "./reservations.js";
import { entryList } from "./timeline.js";

/** @import { Content } from "../dom.js" */
/** @import { Agent, Entry, Status } from "../replies.js" */

const ROWS = 8;
const ENTRIES = 6;
const TONES = /** @type {const} */ ({ working: "good", waiting: "warn", idle: "soft" });

/** @type {Record<NonNullable<Agent["outcome"]>, [string, "soft" | "good" | "warn" | "bad"]>} */
const OUTCOMES = {
  gave_up: ["gave up", "warn"],
  wiped: ["work wiped", "bad"],
  asked: ["asked you", "warn"],
  finished: ["finished", "good"],
  committed: ["committed", "soft"],
};

/** @type {Entry[]} */
let recent = [];

/** @type {import("../state.js").View} */
export const overview = {
  id: "overview",
  title: "Overview",
  icon: "M2.5 2.5h4.5v4.5h-4.5zM9 2.5h4.5v4.5H9zM2.5 9h4.5v4.5h-4.5zM9 9h4.5v4.5H9z",
  badge: (status) => status.attention.length > 0 && badge(String(status.attention.length), "warn"),
  async load() {
    recent = (await get("/activity", { limit: String(ENTRIES), story: "true" })).entries;
  },
  render(status) {
    const agents = status.agents.filter((one) => one.name !== "human" && matches(state.filter, one.name, one.title, one.task, one.client));
    const held = reservationsOf(state.filter ? agents : status.agents);
    return [
      heading("Overview", "What needs you, who is at work, and who is in whose way.",
        filterBox("Filter agents"),
        h("button.primary", { onclick: () => writeMessage("all") }, "Message all"),
      ),
      attention(status.attention, status.attention_omitted),
      figures(status),
      h("div.columns", {},
        h("div.stack", {},
          agents.length > 0 ? h("ul.agents", { "aria-label": "Agents" }, agents.map(card)) : h("div.card", {}, nobody()),
          panel("Reservations", seeAll("reservations", held.length > ROWS ? `All ${grouped(held.length)}` : "All"), reservationTable(held.slice(0, ROWS))),
        ),
        h("div.stack", {},
          branches(status.branches),
          panel("Waiting", null, waiting(status)),
          status.threads.length > 0 && negotiations(status),
          panel("Timeline", seeAll("timeline", "All"), entryList(recent, "brief")),
        ),
      ),
    ];
  },
};

function nobody() {
  if (state.filter) return empty("No agent matches the filter.");
  return empty("No agent is here yet. Run ", code("tagout init"), ", then start one in this repository.");
}

/**
 * @param {string} view
 * @param {string} text
 */
function seeAll(view, text) {
  return h("a.path.push.soft.small", { href: `#${view}` }, `${text} →`);
}

/** @param {Status} status */
function figures({ agents, to_review: toReview }) {
  /** @param {(one: Agent) => number} measure */
  const sum = (measure) => agents.reduce((total, one) => total + measure(one), 0);
  /** @type {(label: string, value: number, beside?: Content) => Content} */
  const figure = (label, value, beside) =>
    h("li", {}, h("span.soft.small", {}, label), h("strong", {}, grouped(value), " ", beside));
  const lines = { added: sum((one) => one.uncommitted.added), removed: sum((one) => one.uncommitted.removed) };
  return h("ul.card.figures", {},
    figure("Live agents", sum((one) => Number(one.live && one.name !== "human"))),
    figure("Reservations", sum((one) => one.holds.filter((lease) => lease.pattern).length)),
    figure("Waiting", sum((one) => Number(one.waits_for.length > 0))),
    figure("Hunks to review", toReview),
    figure("Uncommitted lines", lines.added + lines.removed, change(lines)),
  );
}

/** @param {Agent} one */
function card(one) {
  const standing = one.outcome ? badge(...OUTCOMES[one.outcome]) : one.live ? badge(one.state, TONES[one.state]) : badge("ended");
  const task = one.title || one.waits_for[0]?.reason;
  const branch = (state.status?.worktrees.length ?? 0) > 1 && one.branch && `${one.branch} · `;
  const { files, uncertain = 0 } = one.uncommitted;
  return h("li.card.agent-card", { key: one.name, "aria-label": one.name },
    h("div.row", {},
      h("span.avatar", { ...tint(one.name), "aria-hidden": "true" }, Array.from(one.name)[0]),
      h("div.clip", {},
        h("h3.clip", { title: one.name }, agent(one.name)),
        h("p.soft.small.clip", {}, branch, one.parent ? `under ${one.parent} · ` : one.client && `${one.client} · `, !one.live && "left ", ago(one.last_active_at)),
      ),
      h("span.push", {}, standing),
    ),
    h("div", {},
      h("p.task.small", { title: task, class: !task && "soft" }, task || "No task given."),
      one.resume && one.state === "idle" && h("p.soft.small.clip", {}, code(one.resume)),
    ),
    h("footer.row", {},
      h("span.clip", { title: `Uncommitted, in ${count(files, "file")}` }, files > 0 && change(one.uncommitted)),
      uncertain > 0 && h("span.soft.small", { title: `${count(uncertain, "changed line")} of uncertain author` }, `${grouped(uncertain)}?`),
      one.to_review > 0 && h("button.quiet.push", { onclick: () => (location.hash = `review/${encodeURIComponent(one.name)}`), "aria-label": `Review ${one.name}` }, `Review ${grouped(one.to_review)}`),
    ),
    h("footer.row.actions", {},
      (one.live || one.outcome === "asked" || one.outcome === "gave_up") && h("button.quiet", { onclick: () => writeMessage(one.name), "aria-label": `Message ${one.name}` }, "Message"),
      h("button.quiet", { onclick: () => (location.hash = `turns/${encodeURIComponent(one.name)}`), "aria-label": `Turns of ${one.name}` }, "Turns"),
      h("button.quiet", { onclick: () => previewRevert(one.name), "aria-label": `Revert ${one.name}` }, "Revert…"),
    ),
  );
}

/** @param {Status} status */
function waiting({ agents }) {
  const waits = agents.flatMap((one) => one.waits_for.map((wait) => ({ name: one.name, ...wait })));
  if (waits.length === 0) return empty("Nobody is waiting.");
  return h("ul.list.capped.small", {}, waits.map(({ name, on, targets }) =>
    h("li", {},
      h("p", {}, agent(name), on.length === 0 ? " is behind others in the queue" : " waits on ", names(on)),
      h("p.soft.clip", {}, code(targets.join(", "))),
    ),
  ));
}
