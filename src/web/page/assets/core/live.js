// Hearing that the run or the list has changed. An event says only that there is more, and the views then ask for what
// they lack, so a page that was away catches up like one that never left.

import { outdate, retryNow } from "./data.js";
import { redraw } from "./frame.js";
import { apiUrl } from "./server.js";

/** A run that stops growing sends nothing, so it is asked this often whether it is still live. */
const QUIET_MS = 30_000;

export const connection = {
  isLost: false,
  /** @type {{ run: string | null, events: EventSource } | undefined} */
  current: undefined,
  quietTimer: 0,
};

/**
 * @param {Api.Outline} [outline] Without one, the list of runs.
 */
export function listenTo(outline) {
  const run = outline?.run.id ?? null;
  if (outline?.live) {
    connection.quietTimer ||= setTimeout(() => {
      connection.quietTimer = 0;
      outdate();
    }, QUIET_MS);
  }
  if (connection.current?.run === run) return;
  connection.current?.events.close();
  const events = new EventSource(apiUrl("events", { run, seen: outline?.version }));
  connection.current = { run, events };
  events.addEventListener("message", outdate);
  events.addEventListener("open", () => {
    if (connection.isLost) retryNow();
    connection.isLost = false;
  });
  events.addEventListener("error", () => {
    connection.isLost = true;
    redraw();
  });
}
