// The parts of what a model is sent.

import { h } from "../core/dom.js";
import { readable } from "../core/find.js";
import { firstOf, fold } from "./controls.js";
import { NOT_RECORDED, bytes, exact, percent, plural } from "./format.js";
import { badge, seqLink } from "./labels.js";
import { argumentList, output, prose } from "./text.js";

/** @import { Child } from "../core/dom.js" */

/** @param {number} share */
export function meter(share) {
  return h("span.meter", h("span", { style: { width: `${Math.min(100, 100 * share)}%` } }));
}

/**
 * @param {string} id
 * @param {Api.Part[]} parts
 */
export function messageParts(id, parts) {
  return parts.map((part, at) => {
    const own = `${id} ${at}`;
    switch (part.type) {
      case "text":
        return prose(own, part.text);
      case "reasoning":
        return h("div.note", h("span.voice", "reasoning"), prose(own, part.text, 6));
      case "toolCall":
        return [h("code", part.name), argumentList(own, part.input)];
      case "toolResult":
        return output(own, part.output);
      case "image":
        return h("p.dim", `(${part.mediaType ?? "image"})`);
      default:
        return output(own, readable(part.value));
    }
  });
}

/**
 * @param {string} id
 * @param {string} scope
 * @param {Api.Message[]} messages
 * @param {Child} [mark]
 */
export function messageCards(id, scope, messages, mark) {
  return firstOf(id, messages, 50, ({ role, seq, evidence, parts }, at) =>
    h(
      "div.card.stack",
      h("div.line", mark, h("b", role), seq !== null && seqLink(scope, seq), evidence && badge(evidence)),
      messageParts(`${id} ${at}`, parts),
    ),
  );
}

/**
 * @param {string} id
 * @param {Api.ToolSpec[] | null} tools
 */
export function toolList(id, tools) {
  if (!tools?.length) return h("p.dim", tools ? "none" : NOT_RECORDED);
  const tool = (/** @type {Api.ToolSpec} */ { name, description, parameters }) =>
    fold(`${id} ${name}`, h("code", name), () => [
      description && prose(`${id} ${name} text`, description),
      parameters !== null && output(`${id} ${name} schema`, readable(parameters)),
    ]);
  return h("div", tools.map(tool));
}

/**
 * @param {number | null} tokens
 * @param {number | null} size Of the window.
 */
export function contextUsage(tokens, size) {
  if (tokens === null) return h("p.dim", NOT_RECORDED);
  if (!size) return h("p", `${exact(tokens)} tokens`, h("span.dim", "; the size of the window is not recorded"));
  return h("div.line", meter(tokens / size), `${exact(tokens)} tokens, ${percent(tokens / size)} of ${exact(size)}`);
}

/**
 * @param {string} id
 * @param {string} scope
 * @param {{ request: Api.Request, composition: Api.Share[] }} sent
 */
export function requestBody(id, scope, { request: { system, tools, messages }, composition }) {
  const share = (/** @type {Api.Share} */ part) =>
    h("div.line", meter(part.share), h("span.figure.dim.size", bytes(part.bytes)), h("span.cut", part.what));
  return [
    h("h3", "What fills the request"),
    h("div", firstOf("composition", composition, 6, share)),
    h(
      "div",
      fold("system prompt", "System prompt", () =>
        system === null ? h("p.dim", NOT_RECORDED) : output(`${id} system`, system, 40),
      ),
      fold("tools", tools ? plural(tools.length, "tool") : "Tools", () => toolList("offered", tools)),
      fold("messages", plural(messages.length, "message"), () => messageCards(`${id} messages`, scope, messages)),
    ),
  ];
}
