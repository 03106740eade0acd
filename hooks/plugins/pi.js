// tagout's extension for pi. `tagout init` writes it and `tagout uninstall` removes it.
// It decides nothing: each event goes to `tagout hook pi`, and the answer is applied here.

import { ask, WRITING_TOOLS } from "./ask.js";

/**
 * @param {import("@earendil-works/pi-coding-agent").ExtensionContext} context
 * @param {object} event
 */
async function tell(context, event) {
  const answer = await ask("pi", context.cwd, { ...event, sessionId: context.sessionManager.getSessionId() });
  if (answer.warning && context.hasUI) context.ui.notify(answer.warning, "warning");
  return answer;
}

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function tagout(pi) {
  pi.on("session_start", async ({ type }, context) => void (await tell(context, { type })));
  pi.on("session_compact", async ({ type }, context) => void (await tell(context, { type })));
  pi.on("agent_settled", async ({ type }, context) => void (await tell(context, { type })));
  pi.on("session_shutdown", async ({ type, reason }, context) => void (await tell(context, { type, reason })));

  pi.on("before_agent_start", async (event, context) => {
    // A run that another extension starts has no prompt.
    const answer = await tell(context, { type: event.type, prompt: "prompt" in event ? event.prompt : "" });
    return answer.context ? { message: { customType: "tagout", content: answer.context, display: false } } : undefined;
  });

  pi.on("tool_call", async (event, context) => {
    if (!WRITING_TOOLS.test(event.toolName)) return undefined;
    const answer = await tell(context, event);
    return answer.deny ? { block: true, reason: answer.deny } : undefined;
  });

  pi.on("tool_result", async (event, context) => {
    const { type, toolName, toolCallId, parentToolCallId, input, isError, content, structuredContent } = event;
    // Only the output of a command or a failed call is of use, and any other may be long.
    const printed = () => content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    const [error, output] = [isError, !isError && toolName === "bash"].map((isSent) => (isSent ? printed() : undefined));
    const answer = await tell(context, { type, toolName, toolCallId, parentToolCallId, input, error, output });
    const text = [answer.warning, answer.context].filter(Boolean).join("\n");
    // pi drops the structured result of a call whose content is replaced without it.
    return text ? { content: [...content, { type: /** @type {const} */ ("text"), text }], structuredContent } : undefined;
  });
}
