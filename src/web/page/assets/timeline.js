// The timeline: every record, as it arrives.

/** @type {Record<string, string>} */
const CATEGORY_TONES = { session: "dim", agent: "accent", prompt: "good", tool: "warn", provider: "bad" };

/**
 * @param {Session} session
 * @returns {View}
 */
function timelineView(session) {
  /** @type {Json[]} */
  let events = [];
  /** What is on display: single events, and the heads of folded groups. @type {{ event: Json, group?: Json[] }[]} */
  let rows = [];
  const [hiddenCategories, hiddenTypes, openGroups] = [new Set(), new Set(), new Set()];
  const view = { matching: /** @type {Set<number> | null} */ (null), origin: "", windowMs: 0, folds: true, followsEnd: false, clearedAt: 0 };
  let [scope, text, chosen] = ["", "", 0];
  const [beginDetail, beginMatch] = [newest(), newest()];

  const list = new Rows(row);
  const [categories, types, choosers, status] = [h("span.line"), h("div.bar"), h("span.line"), set(h("span.grow"), { role: "status" })];
  const detail = h("div.scroll.pad", h("p.dim", "Choose an event to see its record."));
  const resume = set(button("Auto-scroll is paused: resume", () => redraw({ followsEnd: true })), { hidden: "" });
  const restore = set(button("Restore", () => redraw({ clearedAt: 0 })), { hidden: "" });
  const windows = [["", "All time"], ["30000", "Last 30 s"], ["60000", "Last minute"], ["300000", "Last 5 minutes"]];
  const formats = [["", "Export…"], ["html", "HTML"], ["md", "Markdown"], ["json", "JSON"], ["jsonl", "JSON Lines"], ["csv", "CSV"]];
  const exporter = embedded ? button("Export", saveRows) : select("Export", formats, download);
  types.hidden = true;
  const bar = h(
    "div.bar.toolbar",
    categories,
    toggle("Types", false, (isOn) => (types.hidden = !isOn)),
    input("Filter by text", (value) => match(value)),
    select("Time", windows, (value) => redraw({ windowMs: Number(value) })),
    choosers,
    toggle("Fold deltas", view.folds, (isOn) => redraw({ folds: isOn })),
    h("span.grow"),
    set(button("Clear", () => redraw({ clearedAt: events.at(-1)?.seq ?? 0 })), { title: "Clears only the display" }),
    restore,
    exporter,
  );
  const head = h("div.row.head", h("span.w6", "Seq"), h("span.w12.wide", "Time"), h("span.w6.wide", "Gap"), h("span.w8", "Category"), h("span.w16.wide", "Type"), h("span.grow", "Summary"), h("span.w6.wide", "Size"));
  const element = h("div.view", bar, types, h("div.columns.two", h("section.pane.events", head, list.element), h("section.pane.record", h("h2", "Record"), detail)), h("footer", status, resume));
  list.element.addEventListener("scroll", () => {
    view.followsEnd = list.isAtEnd();
    resume.hidden = view.followsEnd || !session.outline.live;
  });

  /** @param {Json} event */
  function originOf(event) {
    return event.origin ? [event.origin.workspaceId, event.origin.tabId, event.origin.paneId].filter(Boolean).join(":") : "";
  }

  function visible() {
    const newestTime = events.reduce((latest, event) => (event.time > latest ? event.time : latest), "");
    const oldest = view.windowMs && newestTime ? new Date(Date.parse(newestTime) - view.windowMs).toISOString() : "";
    const isShown = (/** @type {Json} */ event) =>
      event.seq > view.clearedAt && !hiddenCategories.has(event.category) && !hiddenTypes.has(event.type) && (!view.matching || view.matching.has(event.seq)) && (!view.origin || originOf(event) === view.origin) && (!oldest || event.time >= oldest);
    return events.filter(isShown);
  }

  /** @param {Partial<typeof view>} change */
  function redraw(change = {}) {
    Object.assign(view, change);
    const shown = visible();
    rows = [];
    /** @type {Json[]} */
    let group = [];
    for (const event of shown) {
      const isFolded = view.folds && event.group !== null;
      if (isFolded && group[0]?.group !== event.group) rows.push({ event, group: (group = []) });
      if (isFolded) group.push(event);
      if (!isFolded || openGroups.has(event.group)) rows.push({ event });
    }
    list.draw(rows.length);
    if (view.followsEnd && !session.isPaused) list.reveal(rows.length);
    restore.hidden = view.clearedAt === 0;
    resume.hidden = view.followsEnd || !session.outline.live;
    fill(status, `${shown.length.toLocaleString("en")} of ${events.length.toLocaleString("en")} events`);
  }

  /**
   * @param {Set<unknown>} members
   * @param {unknown} member
   */
  function flip(members, member) {
    if (!members.delete(member)) members.add(member);
    redraw();
  }

  /** @param {number} index */
  function row(index) {
    const { event, group } = rows[index];
    const summary = group ? `${openGroups.has(event.group) ? "▾" : "▸"} ${event.type} × ${group.length} (${event.delta})` : event.summary;
    const time = event.time && new Date(event.time).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 });
    const drawn = h(
      "div.row",
      h("span.seq.w6", event.seq),
      h("span.mono.dim.w12.wide", time),
      h("span.dim.w6.wide", duration(event.gapMs)),
      h(`span.w8.${CATEGORY_TONES[event.category]}`, event.category),
      h("code.w16.cut.wide", event.type),
      h("span.grow.cut", summary),
      event.origin && h("span.badge.dim.wide", originOf(event)),
      h("span.dim.w6.wide", bytes((group ?? [event]).reduce((sum, member) => sum + member.bytes, 0))),
    );
    return onClick(set(drawn, { "aria-selected": !group && event.seq === chosen }), () => (group ? flip(openGroups, event.group) : choose(event)));
  }

  /** @param {Json} event */
  async function choose(event) {
    const isNewest = beginDetail();
    [chosen, session.seq] = [event.seq, event.seq];
    history.replaceState(null, "", session.link("timeline", scope, chosen));
    list.draw();
    const record = await rawRecord(session, event.scope, event.seq);
    if (isNewest()) fill(detail, record);
  }

  /** @param {string} wanted */
  async function match(wanted) {
    const isNewest = beginMatch();
    text = wanted;
    const seqs = wanted ? new Set(await session.matches(wanted, events)) : null;
    if (isNewest()) redraw({ matching: seqs });
  }

  /**
   * @param {string} key
   * @param {string[]} always
   */
  function counted(key, always) {
    const counts = new Map(always.map((name) => [name, 0]));
    for (const event of events) counts.set(event[key], (counts.get(event[key]) ?? 0) + 1);
    return [...counts];
  }

  function drawControls() {
    const toggles = (/** @type {[string, number][]} */ counts, /** @type {Set<string>} */ hidden) =>
      counts.map(([name, count]) => toggle(`${name} ${count}`, !hidden.has(name), () => flip(hidden, name)));
    fill(categories, toggles(counted("category", Object.keys(CATEGORY_TONES)), hiddenCategories));
    fill(types, toggles(counted("type", []), hiddenTypes));
    const origins = [...new Set(events.map(originOf))].filter(Boolean);
    fill(choosers, origins.length > 0 && select("Origin", [["", "Any origin"], ...origins.map((name) => [name])], (value) => redraw({ origin: value }), view.origin), scopeChooser(session, "timeline"));
  }

  /** @param {string} format */
  function download(format) {
    const kept = (/** @type {string} */ key, /** @type {Set<string>} */ hidden) => (hidden.size > 0 ? JSON.stringify(counted(key, []).map(([name]) => name).filter((name) => !hidden.has(name))) : null);
    const filter = { categories: kept("category", hiddenCategories), types: kept("type", hiddenTypes), text, origin: view.origin, windowMs: view.windowMs || null, from: view.clearedAt ? view.clearedAt + 1 : null };
    if (exporter instanceof HTMLSelectElement) exporter.value = "";
    if (visible().length === 0) throw new Error("No event is on display, so there is nothing to export.");
    set(h("a"), { href: apiUrl(`export/${session.id}`, { format, scope: scope === "space" ? null : scope, ...filter }), download: "" }).click();
  }

  async function saveRows() {
    const records = await Promise.all(visible().map(async (event) => ({ ...event, ...(await session.ask("record", { scope: event.scope, seq: event.seq })) })));
    set(h("a"), { href: URL.createObjectURL(new Blob([JSON.stringify(records, null, 2)])), download: `${session.outline.run.id}-timeline.json` }).click();
  }

  /** Asks for what follows the last event that no later one can fold, so none is missed and none comes twice. */
  async function catchUp() {
    const settled = events.findLastIndex((event) => event.delta === null) + 1;
    const from = settled > 0 && !embedded ? events[settled - 1].seq + 1 : null;
    const [asked, before] = [scope, events];
    const fresh = await session.ask("timeline", { scope, from });
    if (asked !== scope || before !== events) return;
    events = events.slice(0, from ? settled : 0).concat(fresh);
    drawControls();
    await match(text);
  }

  return {
    element,
    async show() {
      if (scope !== session.scope) [scope, events, view.clearedAt, view.followsEnd] = [session.scope, [], 0, session.outline.live];
      await catchUp();
      const index = rows.findIndex(({ event, group }) => (group?.at(-1) ?? event).seq >= (session.seq ?? Infinity));
      if (index < 0 || (view.followsEnd && !session.isPaused)) return;
      list.reveal(index);
      await choose(rows[index].event);
    },
    grew: catchUp,
  };
}
