// tagout's plugin for OpenCode. `tagout init` writes it and `tagout uninstall` removes it.
// It decides nothing: each event goes to `tagout hook opencode`, and the answer is applied here.

import { ask, WRITING_TOOLS } from "./ask.js";

const OWN_TOOLS = "tagout_";

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Tagout = async ({ client, directory }) => {
  /** @type {Map<string, string | undefined>} Each session of this process, with its parent. */
  const sessions = new Map();

  /**
   * @param {string} hook
   * @param {{ sessionID: string, [field: string]: unknown }} input
   * @param {object} [output]
   */
  async function tell(hook, input, output) {
    const parentID = sessions.get(input.sessionID);
    sessions.set(input.sessionID, parentID);
    const answer = await ask("opencode", directory, { hook, input, output, parentID });
    if (answer.warning) {
      const body = { message: answer.warning, variant: /** @type {const} */ ("warning") };
      // Without a terminal interface there is nothing to show it, and the tool's result has it too.
      Promise.resolve()
        .then(() => client.tui.showToast({ body }))
        .catch(() => {});
    }
    return answer;
  }

  return {
    async event({ event }) {
      if (event.type === "session.created") {
        sessions.set(event.properties.info.id, event.properties.info.parentID);
        await tell("event.session.created", { sessionID: event.properties.info.id });
      } else if (event.type === "session.idle" || event.type === "session.compacted") {
        await tell(`event.${event.type}`, { sessionID: event.properties.sessionID });
      } else if (event.type === "session.deleted") {
        await tell("dispose", { sessionID: event.properties.info.id });
        sessions.delete(event.properties.info.id);
      }
    },

    async "chat.message"({ sessionID }, output) {
      const parts = (output?.parts ?? []).filter((part) => part.type === "text" && !part.synthetic);
      await tell("chat.message", { sessionID }, { parts });
    },

    async "shell.env"({ sessionID }, output) {
      if (sessionID) output.env.TAGOUT_OPENCODE_SESSION = sessionID;
    },

    async "tool.execute.before"(input, output) {
      if (!WRITING_TOOLS.test(input.tool) && !input.tool.startsWith(OWN_TOOLS)) return;
      const answer = await tell("tool.execute.before", input, output);
      if (answer.deny) throw new Error(answer.deny);
      // All sessions share one MCP server, and a call says nothing else about which one made it.
      if (answer.agent && output.args) output.args.agent ||= answer.agent;
    },

    async "tool.execute.after"(input, output) {
      // Only a command's output is of use, and any other may be long.
      const printed = input.tool === "bash" ? { output: output?.output, metadata: { exit: output?.metadata?.exit } } : {};
      const answer = await tell("tool.execute.after", input, printed);
      const text = [answer.warning, answer.context].filter(Boolean).join("\n");
      if (!text || !output) return;
      if ("content" in output && Array.isArray(output.content)) output.content.push({ type: "text", text });
      else output.output = `${output.output ?? ""}\n\n${text}`;
    },

    async dispose() {
      const roots = [...sessions].filter(([, parent]) => !parent);
      await Promise.all(roots.map(([sessionID]) => tell("dispose", { sessionID })));
    },
  };
};
