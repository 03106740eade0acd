// The frame of the page: navigation, the theme, the keyboard, and what makes it refresh.

import { get, listen, silence } from "./api.js";
import { h, patch } from "./dom.js";
import { banner, empty } from "./parts.js";
import { onRedraw, open, redraw, refresh, state } from "./state.js";
import { board } from "./views/board.js";
import { files } from "./views/files.js";
import { mail } from "./views/mail.js";
import { overview } from "./views/overview.js";
import { reservations } from "./views/reservations.js";
import { review } from "./views/review.js";
import { timeline } from "./views/timeline.js";
import { turns } from "./views/turns.js";
import { work } from "./views/work.js";
import { worktrees } from "./views/worktrees.js";

/** @import { View } from "./state.js" */

const VIEWS = [overview, reservations, files, work, mail, board, timeline, turns, worktrees, review];
/** An edit to a file raises no event. */
const POLL_MS = 5000;

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const darkByDefault = matchMedia("(prefers-color-scheme: dark)");
let root = "";
/** @type {boolean | null} */
let connected = null;
/** @type {import("./api.js").Problem | null} */
let unanswered = null;

function isDark() {
  const chosen = localStorage.getItem("tagout-theme");
  return chosen ? chosen === "dark" : darkByDefault.matches;
}

function switchTheme() {
  const dark = !isDark();
  if (dark === darkByDefault.matches) localStorage.removeItem("tagout-theme");
  else localStorage.setItem("tagout-theme", dark ? "dark" : "light");
  redraw();
}

/** @param {View} view */
function link(view) {
  return h("a", { href: `#${view.id}`, "aria-current": view === state.view && "page" },
    h("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: view.icon })),
    view.title,
    state.status && view.badge?.(state.status),
  );
}

/** @param {string} repository */
function sidebar(repository) {
  const [tone, word] = connected === null ? ["soft", "Connecting"] : connected && !unanswered ? ["good", "Live"] : ["bad", "Offline"];
  return h("aside.sidebar", {},
    h("div.brand", {},
      h("img", { src: "/dashboard/icon.svg", alt: "", width: 34, height: 34 }),
      h("div", {}, h("strong", {}, "tagout"), h("p.soft.small.clip", { title: root }, repository)),
    ),
    h("nav", { "aria-label": "Views" }, VIEWS.map(link)),
    h("footer", {},
      h("p.keys.soft.small", {}, h("kbd", {}, "1"), "–", h("kbd", {}, "9"), ", ", h("kbd", {}, "0"), " views · ", h("kbd", {}, "/"), " filter"),
      h("div.row", {},
        h(`span.connection.${tone}`, { role: "status" }, word),
        h("button.quiet.push", { onclick: switchTheme }, isDark() ? "Light theme" : "Dark theme"),
      ),
    ),
  );
}

function paint() {
  const { view, status } = state;
  const problem = unanswered ?? state.problem;
  const repository = root.split("/").at(-1) ?? "";
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  document.title = [view?.title, repository, "tagout"].filter(Boolean).join(" · ");
  patch(app, [
    h("button.skip", { onclick: () => app.querySelector("main")?.focus() }, "Skip to the content"),
    sidebar(repository),
    h("main", { key: view?.id, tabindex: -1 },
      banner(problem),
      status && state.loaded ? view?.render(status) : !problem && empty("Loading…"),
    ),
    h("div.toast", { role: "status" }, state.toast && h("p", {}, state.toast)),
  ]);
}

function navigate() {
  const [id, ...rest] = location.hash.slice(1).split("/");
  const detail = new URLSearchParams(`detail=${rest.join("/")}`).get("detail") ?? "";
  open(VIEWS.find((view) => view.id === id) ?? overview, detail);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const view = VIEWS["1234567890".indexOf(event.key)];
  const filter = app.querySelector("input");
  if (view) location.hash = view.id;
  else if (event.key === "/" && filter) filter.focus();
  else if (!state.view?.onKey?.(event)) return;
  event.preventDefault();
}

/**
 * The first click of a double one may take its row away, and the second would hit the next.
 * @param {MouseEvent} event
 */
function dropSecondClick(event) {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) {
    event.stopPropagation();
    event.preventDefault();
  }
}

/** @param {boolean} isOpen */
async function onNews(isOpen) {
  const isBack = isOpen && !connected;
  connected = isOpen;
  if (isOpen) unanswered = null;
  void refresh();
  if (isBack) root = (await get("/repository").catch(() => ({ root }))).root;
  redraw();
}

onRedraw(paint);
addEventListener("hashchange", navigate);
addEventListener("keydown", onKey);
addEventListener("click", dropSecondClick, true);
document.addEventListener("visibilitychange", refresh);
setInterval(() => document.hidden || redraw(), 1000);
setInterval(refresh, POLL_MS);
setInterval(async () => {
  unanswered = await silence();
  redraw();
}, POLL_MS);
navigate();
void listen(onNews);
