// Named locks, host resources, and the task queues.

import { post, Problem } from "../api.js";
import { ask } from "../dialogs/dialog.js";
import { releaseLease } from "../dialogs/release.js";
import { h } from "../dom.js";
import { span } from "../format.js";
import { agent, agents, ago, badge, code, empty, filterBox, heading, more, panel, table } from "../parts.js";
import { now, refresh, state, toast } from "../state.js";

/** @import { Lock, Task } from "../replies.js" */

/** Work in progress first: a long history of finished tasks must not push it off the page. */
const STATUSES = /** @type {const} */ ({ claimed: "good", pending: "warn", failed: "bad", blocked: "bad", completed: "soft", cancelled: "soft" });

/** @type {{ locks: Lock[], truncated: boolean }} */
let locks = { locks: [], truncated: false };
/** @type {{ tasks: Task[], truncated: boolean }[]} */
let queues = [];

/** @type {import("../state.js").View} */
export const board = {
  id: "board",
  title: "Locks and tasks",
  filtersByDetail: true,
  icon: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  async load() {
    const limit = state.shown;
    locks = await post("/api/list_locks", { limit, grep: state.filter });
    queues = await Promise.all(Object.keys(STATUSES).map((status) => post("/api/list_tasks", { status, limit, grep: state.filter })));
  },
  render() {
    const shownLocks = locks.locks;
    const tasks = queues.flatMap((page) => page.tasks);
    return [
      heading("Locks and tasks", "What agents hold apart from files, and the work that they hand each other.", filterBox("Filter locks and tasks")),
      panel("Locks", null,
        shownLocks.length === 0 ? empty("No locks.")
          : table(["Name", "Holder.narrow", "Reason", "Waiting", "Left.narrow", "Release.action"], shownLocks.map(lockRow)),
        more(locks.truncated),
      ),
      panel("Tasks", null,
        tasks.length === 0 ? empty("No tasks.")
          : table(["Task", "Status.narrow", "Runs after.narrow", "Queue.narrow", "Worker.narrow", "Outcome", "Added.narrow", "Retry or cancel.action"], tasks.map(taskRow)),
        more(queues.some((page) => page.truncated)),
      ),
    ];
  },
};

/** @param {Lock} lock */
function lockRow({ name, scope, state: standing, owner, reason, waiting, expires_at: expires, lock_token: id }) {
  const held = standing === "claimed" && owner !== null && id !== null && { id, agent: owner, name, reason: reason ?? "" };
  return h("tr", { key: `${scope} ${name}` },
    h("td", {}, h("span.row", {}, h("span.clip", {}, code(name)), scope === "host" && badge("host"))),
    h("td", {}, held ? agent(owner) : badge({ free: "free", claimed: "claimed", expired: "expired", dead_pid: "holder died" }[standing])),
    h("td.soft", { title: reason }, held && reason),
    h("td", {}, agents(waiting)),
    h("td", {}, held && expires && h("time", { datetime: expires }, span(Date.parse(expires) - now()))),
    h("td", {}, held && h("button.quiet", { onclick: () => releaseLease(held), "aria-label": `Release ${name}` }, "Release")),
  );
}

/** @param {Task} task */
function taskRow(task) {
  const outcome = task.error ?? task.result;
  return h("tr", { key: `${task.id} ${task.status}` },
    h("td.prose", { title: task.input }, task.name, " ", h("span.soft.small.whole", {}, task.id)),
    h("td", {}, badge(task.status, STATUSES[task.status])),
    h("td.soft", { title: task.after.join(", ") }, task.after.join(", ")),
    h("td.soft", {}, task.queue),
    h("td", {}, task.worker && task.status !== "pending" && agent(task.worker)),
    h(task.error ? "td.bad" : "td.soft", { title: outcome }, outcome),
    h("td.soft", {}, ago(task.pushed_at)),
    h("td", {}, ["failed", "cancelled"].includes(task.status) && h("button.quiet", { onclick: () => retry(task.id), "aria-label": `Retry ${task.id}` }, "Retry"),
      ["pending", "claimed", "blocked"].includes(task.status) && h("button.quiet", { onclick: () => cancel(task), "aria-label": `Cancel ${task.id}` }, "Cancel…")),
  );
}

/** @param {string} id */
export async function retry(id) {
  toast(await post("/api/retry_task", { task_id: id }).then(({ task }) => `${id} is ${task.status} now.`, (thrown) => Problem.of(thrown).message));
  await refresh();
}

/** @param {Task} task */
function cancel({ id, name }) {
  ask({
    title: `Cancel ${id}?`,
    action: "Cancel the task",
    destroys: true,
    body: () => h("p", {}, `“${name}” is given up, and its worker is told. No file changes.`),
    submit: () => post("/api/cancel_task", { task_id: id }).then(() => `${id} is cancelled.`),
  });
}
