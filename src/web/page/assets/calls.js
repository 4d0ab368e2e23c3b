// The model calls: what each was sent, and what changed from the one before.

/** @type {Record<string, string>} */
const BASES = { exact: "the request was recorded", correlated: "the request was recorded in part", inferred: "rebuilt from the transcript" };

/** @param {Json} part */
function messagePart(part) {
  if (part.type === "text") return block(part.text, "p.prose");
  if (part.type === "reasoning") return block(part.text, "p.prose.note");
  if (part.type === "toolCall") return block(`${part.name} ${JSON.stringify(part.input)}`);
  if (part.type === "toolResult") return block(part.output);
  return part.type === "image" ? h("p.dim", `(${part.mediaType ?? "image"})`) : jsonBlock(part.value);
}

/**
 * @param {Session} session
 * @returns {View}
 */
function callsView(session) {
  /** @type {Json[]} */
  let calls = [];
  let chosen = 0;
  const begin = newest();
  const list = new Rows(row);
  const [detail, bar] = [h("div.scroll.pad.stack"), h("div.bar")];
  const head = h("div.row.head", h("span.w6", "Call"), h("span.w6", "Seq"), h("span.w6", "Context"), h("span.w6", "Growth"), h("span.grow", "Largest addition"));

  /** @param {number} index */
  function row(index) {
    const call = calls[index];
    const growth = call.growth === null ? "–" : (call.growth < 0 ? "" : "+") + compact(call.growth);
    const largest = call.largestAddition && `${bytes(call.largestAddition.bytes)}: ${call.largestAddition.what}`;
    const drawn = h("div.row", h("span.w6", call.number), h("span.seq.w6", call.seq), h("span.w6", (call.estimated ? "~" : "") + compact(call.context)), h("span.w6.dim", growth), h("span.grow.cut.dim", largest));
    return onClick(set(drawn, { "aria-selected": call.number === chosen }), () => choose(call));
  }

  /**
   * @param {Json} message
   * @param {Leaf} mark
   */
  function messageCard(message, mark = null) {
    const title = h("div.line", mark, h("b", message.role), message.seq !== null && seqLink(session, session.scope, message.seq), message.evidence && h(`span.badge.${message.evidence}`, message.evidence));
    return h("div.card.stack", title, message.parts.map(messagePart));
  }

  /** @param {Json} changes */
  function changed(changes) {
    const tools = [["good", "appeared", changes.toolsAdded], ["bad", "went", changes.toolsRemoved], ["accent", "changed", changes.toolsChanged]];
    const parts = [
      ...tools.filter(([, , names]) => names?.length).map(([tone, verb, names]) => h("div.line", h(`span.badge.${tone}`, `tools ${verb}`), h("code", names.join(", ")))),
      changes.system?.hunks.length > 0 && h("div.diff", h("div.line", h("span.grow", "System prompt"), lineCounts(changes.system)), changes.number > 1 && diffLines(changes.system)),
      ...changes.messagesDropped.map((/** @type {Json} */ message) => messageCard(message, h("span.badge.bad", "dropped"))),
      ...changes.messagesAdded.map((/** @type {Json} */ message) => messageCard(message, h("span.badge.good", "added"))),
    ];
    return parts.some(Boolean) ? parts : [h("p.dim", "Nothing differs.")];
  }

  /** @param {Json} row */
  async function choose({ number, seq }) {
    const isNewest = begin();
    [chosen, session.seq] = [number, seq];
    history.replaceState(null, "", session.link("calls", session.scope, seq));
    list.draw();
    const { detail: call, changes, messageCount } = await session.ask("call", { scope: session.scope, number });
    if (!isNewest()) return;
    const { request, tokens } = call;
    const share = (/** @type {Json} */ part) => h("div.line", set(h("meter"), { value: part.share }), h("span.w6.dim", bytes(part.bytes)), part.what);
    const messages = () => (request.messages.length < messageCount ? h("p.dim", "An export of so many calls keeps only what each one added.") : request.messages.map((/** @type {Json} */ message) => messageCard(message)));
    fill(
      detail,
      facts([
        ["Call", [`${number}, at seq `, seqLink(session, session.scope, seq)]],
        ["Model", call.model],
        ["Evidence", [h(`span.badge.${request.evidence}`, request.evidence), ` ${BASES[request.evidence]}`, request.missing.length > 0 && `; missing: ${request.missing.join("; ")}`]],
        ["Usage", tokens && `${tokens.input} input, ${tokens.cacheRead} cache read, ${tokens.cacheWrite} cache write, ${tokens.output} output`],
        ["Context", contextUsage(call.context, call.contextWindow)],
      ]),
      h("div", call.composition.map(share)),
      disclosure("System prompt", () => (request.system === null ? h("p.dim", NOT_RECORDED) : block(request.system, "pre.output.tall"))),
      disclosure("Tools", () => toolList(request.tools)),
      disclosure(`All ${messageCount} messages`, messages),
      h("h3", "Changes from the call before"),
      changed(changes),
      h("h3", "Response"),
      h("div.card.stack", call.response.map(messagePart)),
    );
  }

  async function load() {
    calls = await session.ask("calls", { scope: session.scope });
    list.draw(calls.length);
    fill(bar, scopeChooser(session, "calls"));
    bar.hidden = !bar.hasChildNodes();
  }

  return {
    element: h("div.view", bar, h("div.columns.even", h("section.pane", head, list.element), h("section.pane.call", detail))),
    async show() {
      await load();
      const call = calls.findLast(({ seq }) => seq <= (session.seq ?? 0)) ?? calls[0];
      if (!call) return fill(detail, h("p.dim", "No model calls are recorded in this scope."));
      list.reveal(call.number - 1);
      await choose(call);
    },
    grew: load,
  };
}
