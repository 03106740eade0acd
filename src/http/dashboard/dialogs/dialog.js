// The one modal dialog: a form that shows its own failure, and closes once its action is done.

import { Problem } from "../api.js";
import { h, patch } from "../dom.js";
import { banner } from "../parts.js";
import { onRedraw, redraw, refresh, toast } from "../state.js";

/** @import { Content } from "../dom.js" */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {() => Content} body
 * @property {string} [action] what the button says. Without one there is only something to read
 * @property {() => Promise<string>} [submit] resolves to a sentence that says what was done
 * @property {() => boolean} [isReady]
 * @property {boolean} [destroys]
 * @property {boolean} [wide]
 */

const element = /** @type {HTMLDialogElement} */ (document.getElementById("dialog"));

/** @type {{ form: Form, busy: boolean, problem: Problem | null } | null} */
let current = null;

/** @param {Form} form */
export function ask(form) {
  current = { form, busy: false, problem: null };
  patch(element, []);
  redraw();
  element.showModal();
}

/** @param {Event} event */
async function onsubmit(event) {
  event.preventDefault();
  const shown = current;
  if (!shown?.form.submit || shown.busy || shown.form.isReady?.() === false) return;
  Object.assign(shown, { busy: true, problem: null });
  redraw();
  try {
    toast(await shown.form.submit());
    if (shown === current) element.close();
  } catch (thrown) {
    shown.problem = Problem.of(thrown);
    element.querySelector(".body")?.scrollTo(0, 0);
    if (shown !== current || !element.open) toast(shown.problem.message);
  }
  shown.busy = false;
  redraw();
  void refresh();
}

onRedraw(() => {
  if (!current) return;
  const { form, busy, problem } = current;
  patch(element, h("form", { class: form.wide && "wide", onsubmit, "aria-busy": busy && "true" },
    h("h2", { id: "dialog-title" }, form.title),
    h("div.problem", {}, banner(problem)),
    h("div.body.stack", {}, form.body()),
    h("footer.row", {},
      h("button", { type: "button", onclick: () => element.close() }, form.action ? "Cancel" : "Close"),
      form.action && h(form.destroys ? "button.danger" : "button.primary", { disabled: form.isReady?.() === false }, form.action),
    ),
  ));
});

element.addEventListener("close", () => {
  // The event comes late, and by then the next dialog may be open.
  if (element.open) return;
  current = null;
  patch(element, []);
});
