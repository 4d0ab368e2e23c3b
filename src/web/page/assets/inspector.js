// The inspector's tabs, as of the cursor.

const TABS = ["Changes", "Files", "Artifacts", "Tests", "Terminal", "Plan", "Evidence", "Raw", "State"];

/** @type {Record<string, string>} */
const WHEN_EMPTY = {
  changes: "No file has changed since the prior stop.",
  files: "No file has been read or changed yet.",
  artifacts: "Nothing has been produced yet.",
  tests: "No tests have run yet.",
  terminal: "No command has run yet.",
  plan: "No plan has been recorded yet.",
};

/**
 * @param {Session} session
 * @param {Json} place
 * @param {string} tab
 * @param {number} since The first stage after the prior stop.
 * @returns {Promise<Leaf[]>}
 */
async function inspection(session, place, tab, since) {
  if (tab === "state") return statePanel(await session.ask("state", { scope: place.scope, seq: place.lastSeq }));
  const { items, omitted } = await session.ask("tab", { stage: place.stage, call: place.call, tab, since: tab === "changes" ? since : null });
  if (!items?.length) return [h("p.dim", WHEN_EMPTY[tab] ?? "There is nothing here.")];
  const line = (/** @type {Json} */ item, /** @type {Child[]} */ ...rest) => h("div.line", seqLink(session, item.scope ?? place.scope, item.seq), ...rest);
  const command = (/** @type {Json} */ row) => h("div.stack", line(row, h("code.grow", `$ ${row.command}`), outcome(row)), row.output && block(row.output, tab === "tests" ? "pre.output.tall" : "pre.output"));
  /** @type {Record<string, (item: Json) => Leaf | Promise<Leaf>>} */
  const drawers = {
    changes: (change) => h("div.stack", line(change, h("span.dim", change.evidence)), fileDiff(change)),
    files: (file) => line(file, h(file.changes > 0 ? "code.grow" : "code.grow.dim", file.path), h("span.dim", file.effect), lineCounts(file)),
    artifacts: (artifact) => line(artifact, h("code.grow", artifact.name), h("span.dim", artifact.kind)),
    tests: command,
    terminal: command,
    plan: (item) => planItems([item])[0],
    evidence: (claim) => line(claim, h(`span.badge.${claim.evidence}`, claim.evidence), h("span", claim.text)),
    raw: (record) => rawRecord(session, place.scope, record.seq),
  };
  return [omitted > 0 && h("p.dim", `${omitted} earlier items are left out.`), ...(await Promise.all(items.map(drawers[tab])))];
}

/** @param {Json[] | null} tools */
function toolList(tools) {
  const tool = (/** @type {Json} */ spec) => disclosure(h("code", spec.name), () => [h("p.prose", spec.description), spec.parameters && jsonBlock(spec.parameters)]);
  return tools === null ? h("p.dim", NOT_RECORDED) : h("div", tools.length > 0 ? tools.map(tool) : h("p.dim", "none"));
}

/**
 * @param {number | null} tokens
 * @param {number | null} size
 */
function contextUsage(tokens, size) {
  if (tokens === null) return h("p.dim", NOT_RECORDED);
  const used = `${tokens.toLocaleString("en")} tokens`;
  if (!size) return h("p", used, h("span.dim", "; the size of the window is not recorded"));
  return h("div.line", set(h("meter"), { value: tokens / size }), `${used}, ${((100 * tokens) / size).toFixed(1)}% of ${size.toLocaleString("en")}`);
}

/** @param {Json} panel */
function statePanel({ setup, tokens, window, state }) {
  return [
    h("h3", "Context"),
    contextUsage(tokens, window),
    h("h3", "System prompt"),
    setup.system === null ? h("p.dim", NOT_RECORDED) : block(setup.system),
    h("h3", "Active tools"),
    toolList(setup.tools),
    h("h3", "Inactive tools"),
    toolList(setup.inactiveTools),
    ...(state === null ? [] : [h("h3", "The application's state"), jsonBlock(state)]),
  ];
}
