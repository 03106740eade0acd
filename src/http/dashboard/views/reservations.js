// Every file reservation, counting down.

import { releaseLease } from "../dialogs/release.js";
import { h } from "../dom.js";
import { grouped, matches } from "../format.js";
import { agent, badge, countdown, empty, filterBox, heading, more, path, table } from "../parts.js";
import { state } from "../state.js";

/** @import { Agent, Lease } from "../replies.js" */

/** @type {import("../state.js").View} */
export const reservations = {
  id: "reservations",
  title: "Reservations",
  filtersByDetail: true,
  icon: "M2.5 2.5h5.2l6 6-5.2 5.2-6-6zM5.5 5.5h.01",
  badge(status) {
    const held = status.agents.flatMap((one) => one.holds).filter((lease) => lease.pattern).length;
    return held > 0 && h("span.tally", {}, grouped(held));
  },
  render(status) {
    const held = reservationsOf(status.agents).filter((lease) => matches(state.filter, lease.pattern, lease.agent, lease.reason));
    return [
      heading("Reservations", "The files that each agent holds, newest first.", filterBox("Filter by path, agent or reason")),
      h("section.card.panel", {}, reservationTable(held.slice(0, state.shown)), more(held.length > state.shown)),
    ];
  },
};

/**
 * Newest first.
 * @param {Agent[]} agents
 */
export function reservationsOf(agents) {
  const held = agents.flatMap((one) => one.holds).filter((lease) => lease.pattern);
  const dated = held.map((lease) => ({ lease, at: Date.parse(lease.granted_at) }));
  return dated.toSorted((a, b) => b.at - a.at).map(({ lease }) => lease);
}

/** @param {Lease[]} leases */
export function reservationTable(leases) {
  if (leases.length === 0) return empty(state.filter ? "No reservation matches the filter." : "No file is reserved.");
  return table(["Files", "Agent.narrow", "Reason", "Left.medium", "Release.action"], leases.map(leaseRow));
}

/** @param {Lease} lease */
function leaseRow(lease) {
  const target = lease.pattern ?? "";
  const except = lease.except ? ` except ${lease.except.join(", ")}` : "";
  return h("tr", { key: lease.id },
    h("td", {}, h("span.row", {},
      path(target + except),
      lease.automatic ? badge("auto") : !lease.exclusive && badge("shared"),
    )),
    h("td", { title: lease.agent }, agent(lease.agent)),
    h("td.soft", { title: lease.reason }, lease.reason),
    h("td", {}, countdown(lease)),
    h("td", {}, h("button.quiet", { onclick: () => releaseLease(lease), "aria-label": `Release ${target}` }, "Release")),
  );
}
