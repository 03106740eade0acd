// How to start each client against a model on loopback, and the wire format that it expects.

import { existsSync } from "node:fs";
import process from "node:process";

const modules = `${process.cwd()}/node_modules`;
const platform = `linux-${process.arch}`;

const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const event = (type, fields = {}) => `event: ${type}\n${data({ type, ...fields })}`;
const after = (items, isModels) => items.slice(items.findLastIndex(isModels) + 1);
const ones = (names) => Object.fromEntries(names.map((name) => [name, "1"]));

export const claude = {
  name: "claude",
  program: `${modules}/@anthropic-ai/claude-code-${platform}/claude`,
  route: /^\/v1\/messages(\?|$)/,
  launch: (_world, url, prompt, { allowed = "Bash,mcp__tagout" }) => ({
    command: ["claude", "-p", prompt, "--permission-mode", "acceptEdits", "--allowedTools", allowed],
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy",
      ...ones(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"]),
    },
  }),
  frames({ id, name, input, text }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = name
      ? [{ type: "tool_use", id, name, input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(input) }]
      : [{ type: "text", text: "" }, { type: "text_delta", text }];
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content: [], usage };
    return [
      event("message_start", { message }),
      event("content_block_start", { index: 0, content_block: block }),
      event("content_block_delta", { index: 0, delta }),
      event("content_block_stop", { index: 0 }),
      event("message_delta", { delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage }),
      event("message_stop"),
    ];
  },
  latest: (body) => after(body.messages, (message) => message.role === "assistant"),
  read: (file_path) => ({ name: "Read", input: { file_path } }),
  edit: (file_path, old_string, new_string) => ({ name: "Edit", input: { file_path, old_string, new_string } }),
  shell: (command) => ({ name: "Bash", input: { command, description: "Run it" } }),
  mcp: (tool, input) => ({ name: `mcp__tagout__${tool}`, input }),
};

export const codex = {
  name: "codex",
  program: `${modules}/.bin/codex`,
  route: /^\/v1\/responses$/,
  launch(world, url, prompt, { sandbox = "danger-full-access" }) {
    const file = `${world.env.HOME}/.codex/config.toml`;
    const servers = existsSync(file) ? (/^\[mcp_servers\.tagout\]\n(\w.*\n)*/m.exec(world.read(file))?.[0] ?? "") : "";
    world.write(
      file,
      `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, daemon_updates = false }
model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses", env_key = "DUMMY_KEY" }
projects."${world.repo}".trust_level = "trusted"
${servers}`,
    );
    // A person approves hooks on a screen that `exec` does not have.
    const approval = world.approvesCommits ? ["-c", 'mcp_servers.tagout.tools.commit_my_changes.approval_mode="approve"'] : [];
    const command = ["codex", "exec", "--dangerously-bypass-hook-trust", ...approval, "-s", sandbox, prompt];
    return { command, env: { DUMMY_KEY: "dummy" } };
  },
  frames({ id, text, ...call }) {
    const message = { type: "message", role: "assistant", id, content: [{ type: "output_text", text }] };
    return [
      event("response.created", { response: { id } }),
      event("response.output_item.done", { item: text ? message : { call_id: id, ...call } }),
      event("response.completed", { response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } }),
    ];
  },
  latest: (body) => after(body.input, (item) => item.type?.endsWith("_call") || item.role === "assistant"),
  edit: (path, before, now) => ({
    type: "custom_tool_call",
    name: "apply_patch",
    input: `*** Begin Patch\n*** Update File: ${path}\n@@\n-${before}\n+${now}\n*** End Patch\n`,
  }),
  shell: (cmd, yield_time_ms = 30_000) => ({
    type: "function_call",
    name: "exec_command",
    arguments: JSON.stringify({ cmd, login: false, yield_time_ms }),
  }),
  mcp: (name, input) => ({ type: "function_call", namespace: "mcp__tagout", name, arguments: JSON.stringify(input) }),
};

export const gemini = {
  name: "gemini",
  program: `${modules}/.bin/gemini`,
  route: /:streamGenerateContent/,
  launch(world, url, prompt) {
    const settings = {
      security: { auth: { selectedType: "gemini-api-key" } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
    };
    world.addSettings("../home/.gemini/settings.json", settings);
    return {
      command: ["gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p", prompt],
      env: { GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: "true" },
    };
  },
  frames({ name, args, text }) {
    const content = { role: "model", parts: [name ? { functionCall: { name, args } } : { text }] };
    const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
    return [data({ candidates: [{ content, finishReason: "STOP" }], usageMetadata })];
  },
  latest: (body) => after(body.contents, (turn) => turn.role === "model"),
  read: (file_path) => ({ name: "read_file", args: { file_path } }),
  edit: (file_path, old_string, new_string) => ({
    name: "replace",
    args: { file_path, old_string, new_string, instruction: "Change the line" },
  }),
  shell: (command) => ({ name: "run_shell_command", args: { command, description: "Run it" } }),
  mcp: (tool, args) => ({ name: `mcp_tagout_${tool}`, args }),
};

/** The wire format of OpenAI's chat completions, which four of the clients speak. */
const chatCompletions = {
  route: /^\/v1\/chat\/completions$/,
  frames({ id, name, input, text }) {
    const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
    return [
      data({ id, choices: [{ index: 0, delta: name ? { tool_calls: [call] } : { content: text } }] }),
      data({ id, choices: [{ index: 0, delta: {}, finish_reason: name ? "tool_calls" : "stop" }] }),
      "data: [DONE]\n\n",
    ];
  },
  latest: (body) => after(body.messages, (message) => message.role === "assistant"),
};

export const opencode = {
  ...chatCompletions,
  name: "opencode",
  program: `${modules}/opencode-${platform}/bin/opencode`,
  launch(world, url, prompt) {
    const scripted = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: "dummy" },
      models: { m: { name: "m", tool_call: true } },
    };
    const models = { model: "scripted/m", small_model: "scripted/m", enabled_providers: ["scripted"] };
    const settings = { autoupdate: false, share: "disabled", ...models, provider: { scripted } };
    world.addSettings("../home/.config/opencode/opencode.json", settings);
    const off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE"];
    return {
      command: ["opencode", "run", prompt],
      env: {
        ...ones(off.map((name) => `OPENCODE_DISABLE_${name}`)),
        npm_config_offline: "true",
        npm_config_fetch_retries: "0",
      },
    };
  },
  read: (filePath) => ({ name: "read", input: { filePath } }),
  edit: (filePath, oldString, newString) => ({ name: "edit", input: { filePath, oldString, newString } }),
  shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
  mcp: (tool, input) => ({ name: `tagout_${tool}`, input }),
};

export const copilot = {
  ...chatCompletions,
  name: "copilot",
  program: `${modules}/@github/copilot-${platform}/copilot`,
  launch: (_world, url, prompt, { model = "m" }) => ({
    command: ["copilot", "-p", prompt, "--allow-all-tools", "--no-auto-update"],
    env: {
      COPILOT_OFFLINE: "true",
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_MODEL: model,
      // It unpacks itself on its first start, and once is enough for all stories.
      XDG_CACHE_HOME: `${process.env.TMPDIR}/copilot-cache`,
      GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS: "true",
      GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP: "true",
    },
  }),
  read: (path) => ({ name: "view", input: { path } }),
  edit: (path, old_str, new_str) => ({ name: "edit", input: { path, old_str, new_str } }),
  shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
  mcp: (tool, input) => ({ name: `tagout-${tool}`, input }),
  delegate: (prompt) => ({ name: "task", input: { prompt, agent_type: "general-purpose", name: "helper", description: "Help", mode: "sync" } }),
};

export const qwen = {
  ...chatCompletions,
  name: "qwen",
  program: `${modules}/.bin/qwen`,
  launch(world, url, prompt) {
    const settings = { general: { enableAutoUpdate: false }, privacy: { usageStatisticsEnabled: false } };
    world.addSettings("../home/.qwen/settings.json", settings);
    return {
      command: ["qwen", "--auth-type", "openai", "--yolo", "-p", prompt],
      env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "dummy", OPENAI_MODEL: "m" },
    };
  },
  read: (file_path) => ({ name: "read_file", input: { file_path } }),
  edit: (file_path, old_string, new_string) => ({ name: "edit", input: { file_path, old_string, new_string } }),
  shell: (command) => ({ name: "run_shell_command", input: { command, description: "Run it" } }),
  mcp: (tool, input) => ({ name: `mcp__tagout__${tool}`, input }),
  delegate: (prompt) => ({ name: "agent", input: { prompt, subagent_type: "general-purpose", description: "Help", run_in_background: false } }),
};

export const pi = {
  ...chatCompletions,
  name: "pi",
  program: `${modules}/.bin/pi`,
  launch(world, url, prompt) {
    const scripted = { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "dummy", models: [{ id: "m" }] };
    world.write("../home/.pi/agent/models.json", JSON.stringify({ providers: { scripted } }));
    return { command: ["pi", "--approve", "--provider", "scripted", "--model", "m", "-p", prompt], env: { PI_OFFLINE: "1" } };
  },
  read: (path) => ({ name: "read", input: { path } }),
  edit: (path, oldText, newText) => ({ name: "edit", input: { path, edits: [{ oldText, newText }] } }),
  shell: (command) => ({ name: "bash", input: { command } }),
  mcp: (tool, input) => ({ name: `mcp__tagout__${tool}`, input }),
};
