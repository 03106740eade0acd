// The small pieces that several views share.

import { h, valueOf } from "./dom.js";
import { age, span, tint, visible } from "./format.js";
import { now, redraw, refresh, showMore, state } from "./state.js";

/** @import { Problem } from "./api.js" */
/** @import { Content } from "./dom.js" */

const NEARLY_OVER_MS = 60_000;

/** @param {string | null} name */
export function agent(name) {
  return h("span.agent", tint(name), name ?? "nobody");
}

/** @param {(string | null)[]} names */
export function agents(names) {
  return names.map((name, place) => [place > 0 && ", ", agent(name)]);
}

/** @param {string | null} name */
export function dot(name) {
  return h("span.dot", { ...tint(name), title: name });
}

/**
 * @param {string} text
 * @param {"soft" | "good" | "warn" | "bad"} tone
 */
export function badge(text, tone = "soft") {
  return h(`span.badge.${tone}`, {}, text);
}

/** @param {string} text */
export function code(text) {
  return h("code", { title: text }, visible(text));
}

/**
 * A path that is cut at its start, since paths differ most at their ends.
 * @param {string} text
 */
export function path(text) {
  return h("code.tail", { title: text }, h("bdi", { dir: "ltr" }, visible(text)));
}

/** @param {{ added: number, removed: number }} lines */
export function change({ added, removed }) {
  return h("span.change", {}, h("span.good", {}, `+${added}`), " ", h("span.bad", {}, `−${removed}`));
}

/** @param {string} at */
export function ago(at) {
  return h("time", { datetime: at, title: at }, age(now() - Date.parse(at)));
}

/** @param {{ agent: string, granted_at: string, expires_at: string }} lease */
export function countdown(lease) {
  const end = Date.parse(lease.expires_at);
  const left = end - now();
  const share = Math.min(1, Math.max(0, left / (end - Date.parse(lease.granted_at))));
  return h("span.row.countdown", {},
    h("span.meter", { ...tint(lease.agent), "--left": `${(share * 100).toFixed(1)}%` }),
    h("time.small", { datetime: lease.expires_at, class: left < NEARLY_OVER_MS && "warn" }, span(left)),
  );
}

/**
 * @param {string} title
 * @param {string} about
 * @param {Content[]} controls
 */
export function heading(title, about, ...controls) {
  return h("header.heading", {}, h("div", {}, h("h1", {}, title), h("p.soft.small", {}, about)), controls);
}

/**
 * @param {string} title
 * @param {Content} aside goes beside the title
 * @param {Content[]} content
 */
export function panel(title, aside, ...content) {
  return h("section.card.panel", { key: title, "aria-label": title }, h("header", {}, h("h2", {}, title), aside), content);
}

/** @param {Content[]} content */
export function empty(...content) {
  return h("p.empty", {}, content);
}

/**
 * @param {string[]} columns each a title, then the class that gives its width: `Left.narrow`
 * @param {Content} rows
 */
export function table(columns, rows) {
  const heads = columns.map((column) => {
    const [title, width] = column.split(".");
    return h("th", { scope: "col", class: width }, width === "action" ? h("span.unseen", {}, title) : title);
  });
  return h("div.scroller", {}, h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows)));
}

/** @param {string} label */
export function filterBox(label) {
  /** @param {Event} event */
  const oninput = (event) => {
    state.filter = valueOf(event);
    redraw();
    // Long lists are searched by the server.
    void refresh();
  };
  return h("input", { type: "search", placeholder: label, "aria-label": label, value: state.filter, oninput });
}

/** @param {boolean} hasMore */
export function more(hasMore) {
  return hasMore && h("footer", { key: "more" }, h("button", { type: "button", onclick: showMore }, "Show more"));
}

/** @param {Problem | null} problem */
export function banner(problem) {
  return problem && h("div.banner.bad", { role: "alert" }, h("p", {}, h("strong", {}, problem.message)), h("p", {}, problem.hint));
}
