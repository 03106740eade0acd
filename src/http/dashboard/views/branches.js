// The branches that agents commit to from the checkout.

import { h } from "../dom.js";
import { agents, badge, change, code, panel } from "../parts.js";

/** @import { Branch, OnBranch } from "../replies.js" */

/** @type {Record<OnBranch["state"], [string, "soft" | "warn" | "good"]>} */
const STATES = {
  local: ["not pushed", "soft"],
  pushed: ["pushed", "good"],
  merged: ["merged, to pull", "warn"],
  pulled: ["merged", "soft"],
  deleted: ["deleted", "soft"],
};

/** @param {OnBranch} branch */
export function onBranch({ name, state }) {
  return `on ${name} (${STATES[state][0]})`;
}

/** @param {Branch[]} all */
export function branches(all) {
  return all.length > 0 && panel("Branches", null, h("ul.list.capped.small", { "aria-label": "Branches" }, all.map((one) =>
    h("li", {},
      h("p.row", {}, h("span.clip", {}, code(one.name)), h("span.push", {}, badge(...STATES[one.state]))),
      h("p.soft.clip", {}, agents(one.agents), " ", change(one.lines), ` ${one.paths.join(", ")}`),
    ),
  )));
}
