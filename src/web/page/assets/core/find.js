// Matching a searched text, to mark it and to search an export.

/**
 * As in `agentdbg search`, case matters only if the text has a capital.
 * @param {string} text
 */
export function matcher(text) {
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(${literal})`, text === text.toLowerCase() ? "iu" : "u");
}

/**
 * A call's arguments, each with its name and its value as it would be read.
 * @param {unknown} input
 * @returns {[string, string][]}
 */
export function namedArguments(input) {
  const isNamed = typeof input === "object" && input !== null && !Array.isArray(input);
  return Object.entries(isNamed ? input : { input }).map(([name, value]) => [name, readable(value)]);
}

/** @param {unknown} value */
export function readable(value) {
  return typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
}

/** @param {Api.StepView} step */
export function textsIn({ seq, notes, text, call }) {
  const given = call?.input === undefined ? [] : namedArguments(call.input);
  return [
    ...notes.map((note) => ({ seq: note.seq, kind: note.voice, text: note.text })),
    { seq, kind: "text", text: text ?? "" },
    ...given.map(([, value]) => ({ seq, kind: "arguments", text: value })),
    { seq: call?.resultSeq ?? seq, kind: "output", text: call?.output ?? "" },
  ];
}
