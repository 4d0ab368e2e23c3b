// Which view is open, and keeping it up to date.

/** @type {Record<string, [string, (session: Session) => View]>} */
const VIEWS = { debugger: ["Debugger", debuggerView], timeline: ["Timeline", timelineView], calls: ["Model calls", callsView] };

function start() {
  const [header, main] = [h("header.bar"), h("main")];
  const keyRows = Object.values(MOVES).map(([label, ...keys]) => /** @type {[string, Child]} */ ([keys.join("  "), label]));
  const help = document.createElement("dialog");
  fill(help, facts([...keyRows, ["1 to 9", "The inspector's tabs"], ["g", "Go to a seq"], ["?", "These keys"]]));
  onClick(help, () => help.close());
  document.body.append(header, errorBar, main, help);

  /** @type {Session | null} */
  let session = null;
  /** @type {Map<string, View>} */
  const views = new Map();
  /** @type {EventSource | null} */
  let updates = null;
  let [name, isBusy, isBehind] = ["", false, false];
  const begin = newest();

  function switchTheme() {
    const { dataset } = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    return views.get(name)?.grew?.();
  }

  /** @param {Session} open */
  function runHeader(open) {
    const { run, live, partial } = open.outline;
    const offered = Object.entries(VIEWS).filter(([key]) => !partial || key === "timeline");
    const choose = (/** @type {string} */ label) => (location.hash = open.link(offered.find(([, [own]]) => own === label)?.[0] ?? name, open.scope, open.seq));
    const pause = toggle("Soft Pause", open.isPaused, (isOn) => {
      open.isPaused = isOn;
      return views.get(name)?.grew?.();
    });
    document.title = `${inert(run.title ?? run.id)} · agentdbg`;
    return [
      h("span.title.cut", run.title ?? run.id),
      h("span.dim.wide", [run.id, run.agent, run.model, run.tokens && `${compact(totalTokens(run.tokens))} tokens`].filter(Boolean).join(" · ")),
      h(live ? "span.badge.good" : "span.badge.dim", live ? "Live" : partial ? "Recorded, in part" : "Recorded"),
      live && set(pause, { title: "Holds the view; the agent goes on" }),
      tabs(offered.map(([, [label]]) => label), VIEWS[name][0], choose),
    ];
  }

  function drawHeader() {
    document.title = "agentdbg";
    const home = embedded ? h("b.accent", "agentdbg") : set(h("a", h("b", "agentdbg")), { href: "#", title: "All runs" });
    fill(header, home, session?.outline ? runHeader(session) : h("span.title", "Runs"), button("Theme", switchTheme), button("Keys", () => help.showModal(), "button.wide"));
  }

  /** An update says only that there is more; the view then asks for all that it lacks. */
  async function catchUp() {
    isBehind = true;
    if (isBusy) return;
    isBusy = true;
    while (isBehind) {
      isBehind = false;
      await guard(async () => {
        await session?.load();
        drawHeader();
        await views.get(name)?.grew?.();
      });
    }
    isBusy = false;
  }

  async function route() {
    const isNewest = begin();
    const parameters = new URLSearchParams(location.hash.slice(1));
    const id = embedded ? lookUp("outline", {}).run.id : parameters.get("run");
    errorBar.hidden = true;
    if (id !== (session?.id ?? null)) {
      const opened = id === null ? null : new Session(encodeURIComponent(id));
      await opened?.load();
      if (!isNewest()) return;
      updates?.close();
      [session, updates] = [opened, null];
      views.clear();
    }
    name = session?.outline.partial ? "timeline" : session ? (Object.keys(VIEWS).find((key) => key === parameters.get("view")) ?? "debugger") : "runs";
    if (session) {
      [session.scope, session.seq] = [parameters.get("scope") ?? "space", parameters.has("seq") ? Number(parameters.get("seq")) : null];
      session.isPaused ||= name === "debugger" && !views.has(name) && session.seq !== null;
      session.isPaused ||= name === "debugger" && views.get(name)?.element.isConnected === true;
    }
    const view = views.get(name) ?? (session ? VIEWS[name][1](session) : runsView());
    views.set(name, view);
    drawHeader();
    if (!view.element.isConnected) fill(main, view.element);
    await view.show();
    if (!embedded && !updates && isNewest()) {
      updates = new EventSource(apiUrl("events", { run: session?.id, seen: session?.outline.version }));
      updates.addEventListener("message", catchUp);
    }
  }

  addEventListener("hashchange", () => guard(route));
  addEventListener("paused", drawHeader);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) return;
    if (event.key === "?") help.showModal();
    else if (views.get(name)?.press?.(event.key)) event.preventDefault();
  });
  guard(route);
}

start();
