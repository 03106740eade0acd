// Taking a reservation or a lock away from its holder.

import { post } from "../api.js";
import { h } from "../dom.js";
import { agent, code } from "../parts.js";
import { ask } from "./dialog.js";

/** @import { Lease } from "../replies.js" */

/** @param {Pick<Lease, "id" | "agent" | "pattern" | "name" | "reason">} lease */
export function releaseLease(lease) {
  const target = lease.pattern ?? lease.name ?? "";
  ask({
    title: lease.pattern ? "Release this reservation?" : "Release this lock?",
    action: "Release",
    destroys: true,
    body: () => [
      h("p", {}, agent(lease.agent), " holds ", code(target), lease.reason && ` for “${lease.reason}”`, "."),
      h("p.soft", {}, "It goes to the next in line, and the holder is told. No file changes."),
    ],
    async submit() {
      /** @type {{ released: Lease[] }} */
      const { released } = lease.pattern ? await post("/force-unlock", { reservation_ids: [lease.id] })
        : await post("/api/unlock_resource", { name: lease.name, lock_token: lease.id, force: true });
      return released.length > 0 ? `Released ${target}.` : `${lease.agent} no longer held ${target}, so nothing was released.`;
    },
  });
}
