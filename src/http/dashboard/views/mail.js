// What agents write to each other and to the human, and their negotiations.

import { get, post, Problem } from "../api.js";
import { writeMessage } from "../dialogs/message.js";
import { h } from "../dom.js";
import { matches, span, unescaped } from "../format.js";
import { agent, ago, badge, empty, filterBox, heading, more, panel, path } from "../parts.js";
import { now, refresh, state, toast } from "../state.js";

/** @import { Message, Status, Thread } from "../replies.js" */

/** @type {{ messages: Message[], truncated: boolean }} */
let log = { messages: [], truncated: false };

/** @type {import("../state.js").View} */
export const mail = {
  id: "mail",
  title: "Mail",
  icon: "M2 3.5h12v9H2zM2.2 4l5.8 4.8L13.8 4",
  badge: ({ human_unread: unread }) => unread > 0 && badge(`${unread} new`, "bad"),
  async load() {
    log = await get("/messages", { limit: String(state.shown), grep: state.filter });
  },
  render(status) {
    const unread = new Set(status.human_mail.map((one) => one.id));
    const forYou = status.human_mail.filter((one) => matches(state.filter, one.from, one.to, one.thread_id, one.body));
    const others = log.messages.filter((one) => !unread.has(one.id));
    return [
      heading("Mail", "Everything that agents write. Reading it here does not deliver it.",
        filterBox("Filter all messages"),
        h("button.primary", { onclick: () => writeMessage("all") }, "New message"),
      ),
      h("div.columns", {},
        h("div.stack", {},
          forYou.length > 0 && panel("For you",
            forYou.length === unread.size && h("button.push", { onclick: () => markRead(unread.size) }, status.human_unread > unread.size ? `Mark these ${unread.size} of ${status.human_unread} as read` : "Mark as read"),
            h("ul.list", {}, forYou.map(message)),
          ),
          panel("Messages", null, others.length > 0 ? h("ul.list", {}, others.map(message)) : empty("No messages."), more(log.truncated)),
        ),
        negotiations(status),
      ),
    ];
  },
};

/** @param {number} shown how many are on the page: one that has just arrived stays unread */
async function markRead(shown) {
  await post("/api/fetch_inbox", { limit: shown }).catch((thrown) => toast(Problem.of(thrown).message));
  await refresh();
}

/** @param {Message} one */
function message({ id, from, to, thread_id: thread, body, sent_at: sent, delivered_at: delivered }) {
  const isThere = state.status?.agents.some((one) => one.name === from && one.live);
  return h("li.message.stack.tight", { key: id },
    h("div.row.wrap.small", {},
      h("span", {}, from ? agent(from) : h("strong", {}, "tagout"), h("span.soft", {}, " to "), agent(to)),
      h("span.soft", {}, thread && `${thread} · `, ago(sent)),
      to !== "human" && (delivered ? badge("delivered") : badge("not delivered yet", "warn")),
      from && from !== "human" && h("span.push", {},
        !isThere && h("span.soft", {}, `${from} has left `),
        h("button.quiet", { onclick: () => writeMessage(from, thread), "aria-label": `Reply to ${from}` }, "Reply"),
      ),
    ),
    h("p.prose", {}, from ? body : unescaped(body)),
  );
}

/** @param {Status} status */
export function negotiations({ threads }) {
  return panel("Negotiations", null, threads.length > 0 ? h("ul.list.capped.small", {}, threads.map(negotiation)) : empty("No agent is asking for a file."));
}

/** @param {Thread} thread */
function negotiation(thread) {
  const untilTakeover = Date.parse(thread.escalation_opens_at) - now();
  const deferred = thread.eta_at ? Date.parse(thread.eta_at) - now() : null;
  const answer = deferred !== null ? (deferred > 0 ? `Deferred for ${span(deferred)}` : "Past its promised time") : thread.delivered ? "Seen" : "Not seen yet";
  return h("li", {},
    h("p.row", {}, h("span", {}, agent(thread.requester), " asks ", agent(thread.holder)), thread.urgent && badge("urgent", "bad")),
    h("p", {}, path(thread.pattern)),
    thread.reason && h("p.clip", { title: thread.reason }, `“${thread.reason}”`),
    h("p.soft", {}, `${answer} · can take it ${untilTakeover > 0 ? `in ${span(untilTakeover)}` : "now"}`),
  );
}
