// Line drawings on a grid of 16.

import { h } from "../core/dom.js";

const ICONS = {
  previous: "M3.5 3v10M13 3 6.5 8l6.5 5z",
  continue: "M4.5 2.5 13 8l-8.5 5.5z",
  next: "M12.5 3v10M3 3l6.5 5L3 13z",
  into: "M8 2v8M5 7l3 3 3-3M4 13.5h8",
  over: "M2.5 9c1-6 9-6 11 0M13.5 5v4h-4M6 13.5h4",
  out: "M8 10.5v-8M5 5.5l3-3 3 3M4 13.5h8",
  back: "M13.5 9c-1-6-9-6-11 0M2.5 5v4h4M6 13.5h4",
  pause: "M5.5 3v10M10.5 3v10",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.5 10.5 14 14",
  theme: "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0M8 2v12M8 5l4.5-1M8 8.5l6-1.5M8 12l5.5-1.5",
  keys: "M1.5 4h13v8h-13zM4.5 6.7h.1M8 6.7h.1M11.4 6.7h.1M5 9.5h6",
  compare: "M2 3h5v10H2zM9.5 3H14v10H9.5",
  close: "m4 4 8 8M12 4l-8 8",
  up: "m4 10 4-4 4 4",
  down: "m4 6 4 4 4-4",
  copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
};

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: ICONS[name] }));
}
