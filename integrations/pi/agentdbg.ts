// Streams Pi's events into agentdbg, and adds the /agentdbg command.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const PROGRAM = process.env.AGENTDBG_BIN || "agentdbg";
const USAGE = "/agentdbg start | stop | list | open NUMBER_OR_ID | origin";
/** If the store falls this far behind, events are dropped so that Pi's memory does not grow. */
const MAX_BACKLOG_BYTES = 256 << 20;
const FAREWELL_MS = 5000;

const EVENTS = [
  "session_start", "session_compact", "session_info_changed", "model_select", "before_agent_start", "agent_start",
  "agent_end", "agent_settled", "turn_start", "turn_end", "message_start", "message_update", "message_end",
  "before_provider_request", "after_provider_response", "tool_execution_start", "tool_call",
  "tool_execution_update", "tool_result", "tool_execution_end", "session_shutdown",
];
const STATE_AFTER = ["session_start", "agent_start", "turn_end"];

type Event = { type: string } & Record<string, unknown>;
type Run = { id: string; title: string | null; updatedAt: string | null };

const origin = {
  workspaceId: process.env.HERDR_WORKSPACE_ID,
  tabId: process.env.HERDR_TAB_ID,
  paneId: process.env.HERDR_PANE_ID,
};
const originName = Object.values(origin).filter(Boolean).join(":");

/** Without what every delta repeats, and without response headers, which may hold cookies. */
function essence(event: Event): Event {
  if (event.type === "after_provider_response") return { ...event, headers: undefined };
  if (event.type !== "message_update") return event;
  return { type: event.type, assistantMessageEvent: { ...(event.assistantMessageEvent as object), partial: undefined } };
}

function state(pi: ExtensionAPI, context: ExtensionContext): Event {
  const active = new Set(pi.getActiveTools());
  const tools = pi.getAllTools().map(({ name, description, parameters }) => ({ name, description, parameters, active: active.has(name) }));
  return { type: "agentdbg_state", cwd: context.cwd, systemPrompt: context.getSystemPrompt(), tools, contextUsage: context.getContextUsage() };
}

class Recorder {
  private loader?: ChildProcess;
  private hasWarned = false;

  write(event: Event, context: ExtensionContext): void {
    const { stdin } = (this.loader ??= this.start(context));
    if (!stdin?.writable || stdin.writableLength > MAX_BACKLOG_BYTES) return this.warn(context, "some events were not stored");
    const envelope = { timestamp: Date.now(), sessionId: context.sessionManager.getSessionId(), type: event.type, payload: event };
    stdin.write(`${JSON.stringify(originName ? { ...envelope, origin } : envelope)}\n`);
  }

  async close(): Promise<void> {
    const { loader } = this;
    this.loader = undefined;
    loader?.stdin?.end();
    if (loader?.exitCode === null) await Promise.race([once(loader, "close"), pause(FAREWELL_MS, null, { ref: false })]);
  }

  warn(context: ExtensionContext, problem: unknown): void {
    if (!this.hasWarned) context.ui.notify(`agentdbg: ${problem}`, "warning");
    this.hasWarned = true;
  }

  /** In a process group of its own, so that a Ctrl-C meant for Pi does not end it before its input does. */
  private start(context: ExtensionContext): ChildProcess {
    const loader = spawn(PROGRAM, ["load", "-", "--input-format", "agent-loop"], { stdio: ["pipe", "ignore", "ignore"], detached: true });
    // The next write reports a failure; this context may be stale by then.
    loader.on("error", () => loader.stdin.destroy());
    loader.stdin.on("error", () => loader.stdin.destroy());
    if (loader.pid === undefined) this.warn(context, `cannot start ${PROGRAM}`);
    return loader;
  }
}

class Viewer {
  private server?: ChildProcess;
  private url?: string;

  async start(): Promise<string> {
    if (this.url && this.server?.exitCode === null) return this.url;
    const server = (this.server = spawn(PROGRAM, ["serve"], { stdio: ["ignore", "pipe", "ignore"] }));
    process.once("exit", () => server.kill());
    await once(server, "spawn");
    for await (const line of createInterface(server.stdout)) return (this.url = line);
    throw new Error("`agentdbg serve` did not start");
  }

  stop(): void {
    this.server?.kill();
    this.server = this.url = undefined;
  }
}

async function ask(...words: string[]): Promise<unknown> {
  return JSON.parse((await promisify(execFile)(PROGRAM, ["--json", ...words])).stdout);
}

async function command(words: string[], viewer: Viewer): Promise<string> {
  const saved = async () => (await ask("list", "--agent", "pi", "--limit", "20")) as Run[];
  const [verb = "start", name = ""] = words;
  if (verb === "start") return `The viewer is at ${await viewer.start()}`;
  if (verb === "origin") return originName || "This is no Herdr pane, so events have no origin.";
  if (verb === "stop") {
    viewer.stop();
    return "The viewer has stopped; recording goes on.";
  }
  if (verb === "list") {
    const lines = (await saved()).map((run, at) => `${at + 1}. ${run.id}  ${run.updatedAt ?? ""}  ${(run.title ?? "").replace(/\p{C}/gu, " ")}`);
    return lines.join("\n") || "There are no saved runs.";
  }
  if (verb !== "open" || !name) return USAGE;
  const run = (/^\d\d?$/.test(name) && (await saved())[Number(name) - 1]) || ((await ask("value-at", "--", name, "run")) as { value: Run }).value;
  return `${await viewer.start()}#run=${run.id}`;
}

export default function agentdbg(pi: ExtensionAPI): void {
  const [recorder, viewer] = [new Recorder(), new Viewer()];
  const on = pi.on.bind(pi) as unknown as (name: string, handler: (event: Event, context: ExtensionContext) => Promise<void>) => void;
  for (const name of EVENTS) {
    // Pi acts on what a handler returns or throws, so this one does neither.
    on(name, async (event, context) => {
      try {
        recorder.write(essence(event), context);
        if (STATE_AFTER.includes(name)) recorder.write(state(pi, context), context);
        if (name !== "session_shutdown") return;
        viewer.stop();
        await recorder.close();
      } catch (error) {
        recorder.warn(context, error);
      }
    });
  }
  pi.registerCommand("agentdbg", {
    description: `Debug runs in the browser: ${USAGE}`,
    handler: async (line, context) => {
      try {
        context.ui.notify(await command(line.split(/\s+/).filter(Boolean), viewer), "info");
      } catch (error) {
        context.ui.notify(`agentdbg: ${error}`, "error");
      }
    },
  });
}
