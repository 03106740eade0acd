// Numbers, times and agents' colours, as the page shows them.

/** Far enough apart to tell at a glance. The first few keep clear of the red of a warning. */
const HUES = [255, 155, 310, 60, 200, 355, 120, 282, 30, 90];

/** @type {Map<string, number>} */
const hues = new Map();

/**
 * The properties that give an element this agent's colours. Hues go out in the order in which
 * names first appear, so the first ten agents never share one.
 * @param {string | null} name
 */
export function tint(name) {
  if (name === null || name === "human") return { class: "tinted", "--hue": 0, "--chroma": 0 };
  if (!hues.has(name)) hues.set(name, (HUES[hues.size % HUES.length] ?? 0) + 9 * Math.floor(hues.size / HUES.length));
  return { class: "tinted", "--hue": hues.get(name), "--chroma": 1 };
}

/** @param {string} text */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Leaves out the sentences that are advice for the command line.
 * @param {string} text
 */
export function withoutCommands(text) {
  return text.split(/(?<=\.) (?=[A-Z`-])/).filter((part) => !/`tagout (?!-C)|\(MCP: |(^| )--[a-z]/.test(part)).join(" ");
}

/** `1,000`. */
export const grouped = new Intl.NumberFormat("en").format;

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * `45s`, `14m 05s`, `2h 10m`.
 * @param {number} milliseconds
 */
export function span(milliseconds) {
  const seconds = Math.max(0, Math.ceil(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${String(seconds % 60).padStart(2, "0")}s`;
  return `${Math.floor(minutes / 60)}h ${String(minutes % 60).padStart(2, "0")}m`;
}

/** @param {number} milliseconds */
export function age(milliseconds) {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / (24 * 60))}d ago`;
}

/**
 * Spells out the characters that would reorder or hide the code around them.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/\r$/gm, "").replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    return `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/**
 * Whether every word of a filter is somewhere in these texts.
 * @param {string} filter
 * @param {(string | null | undefined)[]} texts
 */
export function matches(filter, ...texts) {
  const text = texts.join("\n").toLowerCase();
  return filter.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

/**
 * A sentence of the server's has a backslash before each quotation mark inside a quotation, for readers that are programs.
 * @param {string} text
 */
export function unescaped(text) {
  return text.replaceAll('\\"', '"');
}
