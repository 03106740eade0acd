// A revert's plan, for a person to judge: who is in its way, its conflicts, and its diff.

import { h } from "../dom.js";
import { count, visible, withoutCommands } from "../format.js";
import { agent, badge, change, code, empty, path } from "../parts.js";

/** @import { Conflict, FileChange, Lease, Plan } from "../replies.js" */

/** @type {Record<string, { title: string, about: string, own: string, other: string }>} each kind of conflict, and what its two sides did */
const KINDS = {
  embedded: { title: "built on", about: "A later line contains this one, so taking it out would break that line.", own: "wrote", other: "made it" },
  rewritten: { title: "rewritten", about: "Part of this change was rewritten, and the rest cannot go back around it.", own: "wrote", other: "wrote" },
  nested: { title: "lines inside", about: "Other lines are now inside a block that would go.", own: "wrote", other: "added inside it" },
  duplicate: { title: "back already", about: "Some of what would come back has been written again, and would be there twice.", own: "deleted", other: "wrote again" },
  orphaned: { title: "no place", about: "The place where these lines belong is gone.", own: "had changed", other: "left" },
  changed: { title: "changed since", about: "This file can only go back whole, and it has changed since.", own: "changed", other: "changed" },
  path_taken: { title: "path taken", about: "Something else is where this file would return.", own: "deleted or moved", other: "put there" },
  syntax: { title: "breaks the file", about: "The file would no longer parse.", own: "would leave", other: "" },
  too_large: { title: "too large", about: "A version of this file was too large to be stored.", own: "changed", other: "" },
};

/** @type {Record<string, string>} */
const SIGNS = { "+": "added", "-": "removed", "@": "position" };

/**
 * @param {Lease[]} held
 * @param {(ids: string[]) => void} override
 */
export function holders(held, override) {
  return held.length > 0 && h("div.banner.warn.row", {},
    h("div", {},
      h("p", {}, h("strong", {}, "An agent has reserved some of these files. If you go ahead, it keeps them, and is told what changed.")),
      held.map((lease) => h("p", {}, agent(lease.agent), " holds ", code(lease.pattern ?? ""), lease.reason && ` for “${lease.reason}”`)),
    ),
    h("button.push", { type: "button", onclick: () => override(held.map((lease) => lease.id)) }, "Go ahead anyway"),
  );
}

/**
 * @param {string} author
 * @param {Plan} plan
 * @param {FileChange[] | null} clean if the plan stops at a conflict, what is free of one
 */
export function describe(author, { files, skipped, conflicts, warnings, uncertain }, clean) {
  /** @type {(text: string, paths: string[]) => import("../dom.js").Content} */
  const note = (text, paths) => paths.length > 0 && h("p.soft.small", {}, text, code(paths.join(", ")));
  return [
    clean && h("p.banner.bad", {}, `${count(conflicts.length, "conflict")} with others' work, so this mode changes nothing. Choose another to go on.`),
    warnings.map((warning) => h("p.banner.warn", {}, withoutCommands(warning))),
    conflicts.map((one) => conflict(author, one)),
    clean ? clean.length > 0 && h("p.soft.small", {}, "The clean hunks, which “Clean hunks” would revert:") : note("Left as they are: ", skipped),
    note(`Left, since they are only probably ${author}'s: `, uncertain),
    !clean && files.length === 0 && empty("There is nothing to revert."),
    (clean ?? files).map(fileChange),
  ];
}

/** @param {FileChange} file */
export function fileChange(file) {
  return h("section.card.panel", {},
    h("header", {},
      h("h3.clip", {}, path(file.renamed_to ? `${file.path} → ${file.renamed_to}` : file.path)),
      file.action !== "modify" && badge(file.action),
      h("span.push", {}, change(file)),
    ),
    diff(file.diff ?? ""),
  );
}

/**
 * @param {string} author
 * @param {Conflict} one
 */
function conflict(author, one) {
  const { title, about, own, other } = KINDS[one.kind] ?? { title: one.kind, about: "", own: "wrote", other: "wrote" };
  /** @type {(name: string | null, did: string, text: string) => import("../dom.js").Tag} */
  const side = (name, did, text) => h("div", {},
    did && h("p.small", {}, name ? agent(name) : h("strong", {}, "A hand edit"), h("span.soft", {}, ` ${did}`)),
    h("pre", {}, visible(text)),
  );
  return h("section.card.panel", { "aria-label": `Conflict in ${one.path}` },
    h("header", {}, badge(`conflict: ${title}`, "bad"), h("h3.clip", {}, path(`${one.path}:${one.line}`))),
    h("p.about.soft.small", {}, about),
    h("div.sides", {}, side(author, own, one.reverted_text), side(one.agent, other, one.other_text)),
  );
}

/**
 * One element for each run of like lines, which keeps a long diff light.
 * @param {string} unified
 */
function diff(unified) {
  const lines = unified.replace(/\n$/, "").split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  /** @type {{ kind: string | undefined, lines: string[] }[]} */
  const runs = [];
  for (const line of lines.slice(Math.max(first, 0))) {
    const kind = first < 0 ? undefined : SIGNS[line.charAt(0)];
    if (runs.length === 0 || runs.at(-1)?.kind !== kind) runs.push({ kind, lines: [] });
    runs.at(-1)?.lines.push(line);
  }
  return h("div.code.diff", {}, h("div", {}, runs.map((run) => h("pre", { class: run.kind }, `${visible(run.lines.join("\n"))}\n`))));
}

/** @param {string[][]} lines each in parts, of which every second one has changed words */
export function markedDiff(lines) {
  return h("div.code.diff", {}, h("div", {}, lines.map((parts) =>
    h("pre", { class: SIGNS[parts[0]?.charAt(0) ?? ""] }, parts.map((part, place) => (place % 2 ? h("mark", {}, visible(part)) : visible(part))), "\n"),
  )));
}

/**
 * After a plan has changed, it has to be read before it can be applied.
 * @param {() => void} onclick
 */
export function readAgain(onclick) {
  return h("p", { key: "read" }, h("button", { type: "button", onclick }, "I have read the new plan"));
}
