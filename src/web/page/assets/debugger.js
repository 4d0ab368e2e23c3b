// The debugger: toolbar, minimap, tree, notebook and inspector on one cursor.

/** In the order of their bits. */
const STOPS = ["changes", "failures", "permissions", "tests", "responses"];
const USUAL_STOPS = 0b01111;
/** The gravest first: a condition, its colour, and the height of its mark. @type {[string, string, number][]} */
const MINIMAP_MARKS = [["failures", "bad", 1], ["permissions", "warn", 0.85], ["tests", "good", 0.7], ["changes", "accent", 0.55], ["responses", "dim", 0.4]];

/** Each move: its label, and its keys. @type {Record<string, [string, ...string[]]>} */
const MOVES = {
  previous: ["Previous Stop", "["],
  continue: ["Continue", "c"],
  next: ["Next Stop", "]"],
  into: ["Step Into", "l", "ArrowRight"],
  over: ["Step Over", "j", "ArrowDown"],
  out: ["Step Out", "h", "ArrowLeft"],
  back: ["Previous State", "k", "ArrowUp"],
};

/**
 * @param {Session} session
 * @param {Json} step
 */
function stepBody(session, step) {
  const { call } = step;
  const note = (/** @type {Json} */ { voice, text }) => h("p.prose.note", voice === "reply" ? text : `${voice}: ${text}`);
  return [
    ...step.notes.map(note),
    step.text !== null && block(step.text, "p.prose"),
    call?.input !== undefined && jsonBlock(call.input),
    ...step.changes.map(fileDiff),
    call?.verdict && block(call.verdict),
    call?.output && (call.verdict ? disclosure("Whole output", () => block(call.output, "pre.output.tall")) : block(call.output)),
    step.images > 0 && h("p.dim", `with ${step.images} image${step.images > 1 ? "s" : ""}`),
    call?.input !== undefined && call.resultSeq !== null && h("p.dim", "The result is at seq ", seqLink(session, session.scope, call.resultSeq)),
  ];
}

/** @param {Json} heading */
function kindLabel({ kind, stops, status }) {
  const hasFailed = stops.includes("failures") && kind !== "explore";
  return h(hasFailed ? "b.bad" : status === "passed" ? "b.good" : kind === "change" ? "b.accent" : "b", capitalised(kind));
}

/**
 * @param {Session} session
 * @returns {View}
 */
function debuggerView(session) {
  let [stops, tab, pane] = [USUAL_STOPS, "Changes", "Notebook"];
  /** @type {Record<string, Json>} */
  let moves = {};
  /** The pages of the tree that have arrived. @type {Map<number, Json[] | null>} */
  const headings = new Map();
  let [pages, members, steps] = [{ first: 0, last: -1 }, 0, Promise.resolve()];
  /** @type {Promise<unknown>} */
  let drawing = Promise.resolve();
  const begin = newest();
  const count = () => session.outline.stops.length;
  const pageOf = (/** @type {number} */ stage) => Math.floor(stage / session.outline.pageSize);

  const tree = new Rows(treeRow);
  const [notebook, inspector, tabBar, findings] = [h("div.scroll.pad.stack"), h("div.scroll.pad.stack"), h("div.tabs"), h("div.findings")];
  const [placeLabel, switcher] = [set(h("span.grow.cut"), { role: "status" }), h("div.switch")];
  const minimap = set(document.createElement("canvas"), { class: "minimap", role: "img", "aria-label": "Minimap" });
  const panes = { Tree: h("section.pane.tree", h("h2", "Execution"), tree.element, findings), Notebook: h("section.pane.notebook", h("h2", "Notebook"), notebook), Inspector: h("section.pane.inspector", tabBar, inspector) };
  const buttons = Object.entries(MOVES).map(([name, [label, key]]) => set(button(label, () => move(name), name === "continue" ? "button.primary" : "button"), { title: `${label} (${key})`, name }));
  const seqInput = input("Go to seq", (seq) => seq && (location.hash = session.link("debugger", session.scope, Number(seq))), "change");
  seqInput.classList.add("short");
  const stopToggles = STOPS.map((name, bit) => toggle(capitalised(name), (stops & (1 << bit)) !== 0, () => {
    stops ^= 1 << bit;
    return draw();
  }));
  const element = h(
    "div.view",
    h("div.bar.toolbar", buttons, seqInput, h("span.grow"), h("span.dim", "Stop on"), stopToggles),
    minimap,
    switcher,
    set(h("div.columns", Object.values(panes)), { "data-pane": "" }),
    h("footer", placeLabel, h("span.dim.wide", "The cursor only reads the record: it restores and forks nothing.")),
  );
  onClick(minimap, (event) => go({ stage: Math.min(count() - 1, Math.floor((event.offsetX / minimap.clientWidth) * count())), call: null }));
  new ResizeObserver(drawMinimap).observe(minimap);
  showPane(pane);

  /** @param {string} name */
  function showPane(name) {
    pane = name;
    fill(switcher, tabs(Object.keys(panes), pane, showPane));
    for (const [own, section] of Object.entries(panes)) section.classList.toggle("shown", own === pane);
  }

  /** @param {1 | -1} direction */
  function nearestStop(direction) {
    for (let stage = session.cursor.stage + direction; stage >= 0 && stage < count(); stage += direction) {
      if (session.outline.stops[stage] & stops) return { stage, call: null };
    }
    return null;
  }

  /** A move waits for the moves and the drawing before it, which work out where it leads. @param {string} name */
  function move(name) {
    steps = steps.then(() => Promise.allSettled([drawing])).then(() => guard(() => moves[name] && go(moves[name])));
  }

  /** @param {{ stage: number, call: number | null }} cursor */
  function go(cursor) {
    session.cursor = cursor;
    session.isPaused = true;
    dispatchEvent(new Event("paused"));
    return draw();
  }

  /** The stage under the cursor is unfolded while the cursor is on one of its calls. @param {number} index */
  function treeRow(index) {
    const { cursor } = session;
    const offset = index - cursor.stage - 1;
    const call = offset >= 0 && offset < members ? offset : null;
    const stage = call !== null ? cursor.stage : offset < 0 ? index : index - members;
    const heading = headings.get(pageOf(stage))?.[stage % session.outline.pageSize];
    if (!headings.has(pageOf(stage))) guard(() => loadHeadings(pageOf(stage)).then(() => tree.draw()));
    if (!heading) return h("div.row");
    const member = call === null ? null : heading.members[call];
    const row = member
      ? h("div.row", h("span.stop"), h("span.seq", member.seq), h("span.dim", "└"), h(member.failed ? "span.grow.cut.bad" : "span.grow.cut", member.title))
      : h(heading.abandoned ? "div.row.abandoned" : "div.row", h(session.outline.stops[stage] & stops ? "span.stop.on" : "span.stop"), h("span.seq", heading.seq), kindLabel(heading), h("span.grow.cut.dim", heading.title));
    row.style.paddingLeft = `${8 + 14 * Math.min(heading.depth, 5)}px`;
    return onClick(set(row, { "aria-selected": stage === cursor.stage && call === cursor.call }), () => go({ stage, call }));
  }

  /** @param {number} page */
  async function loadHeadings(page) {
    headings.set(page, headings.get(page) ?? null);
    headings.set(page, await session.page("rows", page));
  }

  /**
   * @param {Json} cell
   * @param {Json} whole The call under the cursor, if that is in this stage.
   */
  function card(cell, whole) {
    const { cursor } = session;
    const [isCurrent, [only]] = [cell.index === cursor.stage, cell.steps];
    const member = (/** @type {Json} */ step, /** @type {number} */ call) => {
      const isChosen = isCurrent && cursor.call === call;
      const title = onClick(h("div.line", h("span.seq", step.seq), h("code.grow.cut", step.title), step.call && outcome(step.call)), () => cell.calls > 0 && go({ stage: cell.index, call }));
      return h("div.stack", set(h("div.member", title), { "aria-current": isChosen }), isChosen && stepBody(session, whole.steps[0]));
    };
    const isGroup = cell.steps.length > 1;
    const calls = () => cell.steps.map(member);
    const body = !isGroup ? stepBody(session, whole?.steps[0] ?? only) : whole ? calls() : [disclosure(`${cell.steps.length} calls`, calls)];
    const title = h("div.line", seqLink(session, cell.scope, cell.seq), kindLabel(cell), h("span.grow.cut", only.text === null && cell.title), cell.abandoned && h("span.badge.warn", "abandoned"), cell.depth > 0 && h("span.seq", cell.scope.slice(0, 14)), outcome({ ...cell, exitCode: only.call?.exitCode }));
    const hasMore = isCurrent && !isGroup && !whole && only.text === null;
    const more = hasMore && disclosure("Reasoning, arguments and result", async () => stepBody(session, { ...(await session.ask("whole", cursor)).steps[0], changes: [] }));
    const element = h("article.card.stack", onClick(title, () => go({ stage: cell.index, call: null })), cell.plan && h("div", planItems(cell.plan)), body, more);
    element.style.marginLeft = `${18 * Math.min(cell.depth, 5)}px`;
    return set(element, { "aria-current": isCurrent });
  }

  async function notebookCards() {
    const { stage, call } = session.cursor;
    if (pageOf(stage) < pages.first || pageOf(stage) > pages.last) pages = { first: pageOf(Math.max(0, stage - 3)), last: pageOf(Math.min(count() - 1, stage + 6)) };
    const numbers = Array.from({ length: pages.last - pages.first + 1 }, (_, at) => pages.first + at);
    const [whole, ...cells] = await Promise.all([call === null ? null : session.ask("whole", session.cursor), ...numbers.map((page) => session.page("cells", page))]);
    const widen = (/** @type {string} */ label, /** @type {number} */ first, /** @type {number} */ last) => button(label, async () => {
      pages = { first, last };
      fill(notebook, await notebookCards());
    });
    return [
      pages.first > 0 && widen("Earlier stages", pages.first - 1, pages.last),
      ...cells.flat().map((cell) => card(cell, cell.index === stage ? whole : null)),
      pages.last < pageOf(count() - 1) && widen("Later stages", pages.first, pages.last + 1),
    ];
  }

  function drawMinimap() {
    const [width, height, context] = [minimap.clientWidth, minimap.clientHeight, minimap.getContext("2d")];
    if (!context || !session.outline) return;
    [minimap.width, minimap.height] = [width, height];
    const paint = (/** @type {string} */ colour) => {
      minimap.style.color = `var(--${colour})`;
      context.fillStyle = getComputedStyle(minimap).color;
    };
    const span = width / count();
    const mark = (/** @type {number} */ stage, /** @type {number} */ share) => context.fillRect(stage * span, height - share * 14, Math.max(1, span - 2), share * 14);
    for (const [name, colour, share] of [...MINIMAP_MARKS, /** @type {[string, string, number]} */ (["", "line", 0.25])].reverse()) {
      paint(colour);
      session.outline.stops.forEach((/** @type {number} */ met, /** @type {number} */ stage) => (!name || met & (1 << STOPS.indexOf(name))) && mark(stage, share));
    }
    paint("text");
    context.fillRect(Math.min(session.cursor.stage * span, width - 4), 2, Math.max(4, span - 2), 3);
  }

  function draw() {
    return (drawing = redraw());
  }

  async function redraw() {
    const isNewest = begin();
    const { cursor } = session;
    if (count() === 0) return fill(notebook, h("p.dim", "The run has no steps yet."));
    const [step] = await Promise.all([session.ask("step", cursor), loadHeadings(pageOf(cursor.stage))]);
    const [previous, next] = [nearestStop(-1), nearestStop(1)];
    [session.scope, session.seq] = [step.place.scope, step.place.seq];
    const [cards, panel] = await Promise.all([notebookCards(), inspection(session, step.place, tab.toLowerCase(), previous ? previous.stage + 1 : 0)]);
    if (!isNewest()) return;
    const leadsOn = (/** @type {[string, Json]} */ [, to]) => to && (to.stage !== cursor.stage || to.call !== cursor.call);
    moves = Object.fromEntries(Object.entries({ ...step.moves, previous, next, continue: next }).filter(leadsOn));
    for (const control of buttons) control.toggleAttribute("disabled", !moves[control.getAttribute("name") ?? ""]);
    members = cursor.call === null ? 0 : headings.get(pageOf(cursor.stage))?.[cursor.stage % session.outline.pageSize].members.length;
    tree.draw(count() + members);
    tree.reveal(cursor.stage + (cursor.call === null ? 0 : cursor.call + 1));
    fill(notebook, cards);
    const current = [...notebook.querySelectorAll('[aria-current="true"]')].pop();
    (current?.matches(".member") ? current.parentElement : current)?.scrollIntoView({ block: "nearest" });
    fill(tabBar, tabs(TABS, tab, openTab));
    fill(inspector, panel);
    inspector.scrollTop = tab === "Terminal" ? inspector.scrollHeight : 0;
    fill(placeLabel, step.place.label);
    drawMinimap();
    if (element.isConnected && session.isPaused) history.replaceState(null, "", session.link("debugger", session.scope, session.seq));
  }

  /** @param {string} name */
  function openTab(name) {
    tab = name;
    return draw();
  }

  function drawFindings() {
    const finding = (/** @type {Json} */ it) => set(h("a.finding", h(it.severity === "problem" ? "span.badge.bad" : "span.badge.dim", it.code), " ", it.message, h("span.dim", ` (seq ${it.seq}, ${it.evidence})`)), { href: session.link("debugger", it.scope, it.seq) });
    fill(findings, h("h2", "Findings"), session.outline.findings.length > 0 ? session.outline.findings.map(finding) : h("p.finding.dim", "None"));
  }

  function follow() {
    if (session.outline.live && !session.isPaused) session.cursor = { stage: Math.max(0, count() - 1), call: null };
    pages.last = Math.max(pages.last, pageOf(session.cursor.stage) === pages.last + 1 ? pages.last + 1 : -1);
    headings.clear();
    drawFindings();
    return draw();
  }

  return {
    element,
    async show() {
      if (session.seq === null) {
        const first = session.scope === "space" ? null : await session.ask("locate", { scope: session.scope, seq: 1 });
        session.cursor = first ?? { stage: Math.max(0, session.outline.stops.findIndex((/** @type {number} */ met) => met & stops)), call: null };
      } else {
        const head = session.outline.scopes.find((/** @type {Json} */ it) => it.scope === session.scope)?.head;
        if (!(session.seq >= 1 && session.seq <= head)) throw new Error(`There is no seq ${session.seq} in ${session.scope}.`);
        session.cursor = (await session.ask("locate", { scope: session.scope, seq: session.seq })) ?? session.cursor;
      }
      await follow();
    },
    grew: follow,
    press(key) {
      const name = Object.keys(MOVES).find((own) => MOVES[own].slice(1).includes(key));
      if (name) move(name);
      else if (TABS[Number(key) - 1]) guard(() => openTab(TABS[Number(key) - 1]));
      else if (key === "g") seqInput.focus();
      else return false;
      return true;
    },
  };
}
