// What the page knows, and how it is kept fresh.

import { get, Problem } from "./api.js";
import { tint } from "./format.js";

/** @import { Content } from "./dom.js" */
/** @import { Status } from "./replies.js" */

/**
 * @typedef {object} View
 * @property {string} id its place in the address: `#id`, or `#id/detail`
 * @property {string} title
 * @property {string} icon an SVG path in a 16 by 16 box
 * @property {() => Promise<void>} [load] fetches what it needs beside the status
 * @property {(status: Status) => Content} render
 * @property {(status: Status) => Content} [badge]
 * @property {(event: KeyboardEvent) => boolean} [onKey] returns whether the key was its own
 * @property {boolean} [filtersByDetail] the address gives what its filter starts with
 */

const PAGE = 100;
const TOAST_MS = 6000;
const SHORTEST_REST_MS = 150;

export const state = {
  /** @type {View | null} */
  view: null,
  /** The part of the address after the view's id. */
  detail: "",
  /** @type {Status | null} */
  status: null,
  /** @type {Problem | null} */
  problem: null,
  /** Whether the view has loaded since it was opened. */
  loaded: false,
  filter: "",
  /** How many rows of a long list are shown. */
  shown: PAGE,
  toast: "",
};

/** How far the store's clock is ahead of this browser's. */
let skew = 0;
let toastTimer = 0;
let isLoading = false;
let isStale = false;
/** @type {(() => void)[]} */
const painters = [];

export function now() {
  return Date.now() + skew;
}

/** @param {() => void} painter */
export function onRedraw(painter) {
  painters.push(painter);
}

export function redraw() {
  for (const paint of painters) paint();
}

/**
 * @param {View} view
 * @param {string} detail
 */
export function open(view, detail) {
  if (view !== state.view) Object.assign(state, { view, loaded: !view.load, filter: "", shown: PAGE });
  if (view.filtersByDetail) state.filter = detail;
  state.detail = detail;
  redraw();
  void refresh();
}

export function showMore() {
  state.shown += PAGE;
  redraw();
  void refresh();
}

/** @param {string} text */
export function toast(text) {
  state.toast = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => Object.assign(state, { toast: "" }), TOAST_MS);
  redraw();
}

/** One load at a time, with a rest after it, so that watching a busy project stays cheap for the server. */
export async function refresh() {
  isStale = true;
  if (isLoading || document.hidden) return;
  [isLoading, isStale] = [true, false];
  const started = performance.now();
  await load();
  redraw();
  const rest = Math.max(SHORTEST_REST_MS, performance.now() - started);
  setTimeout(() => {
    isLoading = false;
    if (isStale) void refresh();
  }, rest);
}

async function load() {
  const view = state.view;
  try {
    /** @type {Status} */
    const status = await get("/status");
    state.status = status;
    skew = Date.parse(status.now) - Date.now();
    // In the order in which they joined, so that colours are the same in every view and tab.
    for (const agent of status.agents) tint(agent.name);
    await view?.load?.();
    state.loaded ||= view === state.view;
    state.problem = null;
  } catch (thrown) {
    state.problem = Problem.of(thrown);
  }
}
