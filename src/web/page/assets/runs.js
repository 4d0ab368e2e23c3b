// The list of runs, and search over all of them.

/** @type {string[]} */
const FINDING_CODES = JSON.parse(document.getElementById("codes")?.textContent ?? "[]");
const RUNS_AT_A_TIME = 200;

/** @returns {View} */
function runsView() {
  /** @type {Parameters_} */
  const filter = { limit: RUNS_AT_A_TIME };
  let text = "";
  const body = h("div.scroll");
  const begin = newest();
  const setter = (/** @type {string} */ name) => (/** @type {string} */ value) => {
    filter[name] = value;
    return show();
  };
  const search = input("Search in all runs", (value) => {
    text = value;
    return show();
  }, "change");
  search.classList.add("grow");
  const bar = h(
    "div.bar",
    input("Title", setter("title")),
    input("Agent", setter("agent")),
    select("Finding", [["", "With or without findings"], ["any", "Any finding"], ...FINDING_CODES.map((code) => [code])], setter("finding")),
    select("Active", [["", "Any time"], ["1h", "Last hour"], ["1d", "Last day"], ["7d", "Last week"]], setter("within")),
    search,
  );

  /**
   * @param {string[]} titles Each with its cells' classes after a dot.
   * @param {Child[][]} rows
   */
  function table(titles, rows) {
    const columns = titles.map((title) => ({ name: title.split(".")[0], classes: title.replace(/^[^.]*/, "") }));
    const row = (/** @type {Child[]} */ cells) => h("tr", columns.map(({ classes }, at) => h(`td${classes}`, cells[at])));
    return h("table", h("thead", h("tr", columns.map(({ name, classes }) => h(`th${classes}`, name)))), h("tbody", rows.map(row)));
  }

  /** @param {Json} run */
  function runRow(run) {
    return [
      run.id,
      set(h("a", run.title ?? "(no title)"), { href: linkTo({ run: run.id }) }),
      run.findings.slice(0, 3).flatMap((/** @type {string} */ code) => [h("span.badge.bad", code), " "]),
      run.agent,
      run.cwd?.split(/[\\/]/).pop(),
      h(run.live ? "span.badge.good" : "span.dim", run.live ? "Live" : run.sync === "complete" ? "Recorded" : run.sync),
      run.toolCalls,
      run.failedToolCalls ?? "–",
      compact(totalTokens(run.tokens)),
      run.updatedAt && new Date(run.updatedAt).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" }),
    ];
  }

  /** @param {Json} hit */
  function hitRow(hit) {
    return [hit.run, hit.seq, hit.kind, set(h("a.mono", hit.excerpt), { href: new Session(hit.run).link("debugger", hit.scope, hit.seq) })];
  }

  async function show() {
    const isNewest = begin();
    /** @type {Json[]} */
    const rows = await fetchJson(text ? "search" : "runs", { ...filter, text });
    if (!isNewest()) return;
    const limit = Number(filter.limit);
    const titles = ["Run.seq.wide", "Title.cut", "Findings.wide", "Agent", "Project.dim.wide", "State", "Calls.number.wide", "Failed.number.wide", "Tokens.number.wide", "Updated.dim.wide"];
    const drawn = text ? table(["Run.seq.wide", "Seq.number", "In.dim", "Text.cut"], rows.map(hitRow)) : table(titles, rows.map(runRow));
    const more = rows.length >= limit && h("p.pad", button("Show more", () => setter("limit")(String(limit * 2))));
    fill(body, rows.length > 0 ? drawn : h("p.pad.dim", "Nothing matches. `agentdbg load` finds the runs of the agents on this machine."), more);
  }

  return { element: h("div.view", bar, body), show, grew: async () => (text ? undefined : show()) };
}
