// The moves, the stop conditions and the minimap.

import { say } from "../../core/data.js";
import { h } from "../../core/dom.js";
import { vocabulary } from "../../core/embedded.js";
import { remembered } from "../../core/frame.js";
import { seqParams, visit } from "../../core/route.js";
import { chip, iconButton, select } from "../../parts/controls.js";
import { capitalised } from "../../parts/format.js";
import { scopeOptions } from "../../parts/labels.js";
import { chosenStops, destinationOf, flipStop, isFollowing, move, moveBy, seqFault, togglePause } from "./cursor.js";

/**
 * @import { IconName } from "../../parts/icons.js"
 * @import { MoveName } from "./cursor.js"
 */

/** @type {{ name: MoveName, icon: IconName, label: string, keys: string[] }[]} */
export const MOVES = [
  { name: "previous", icon: "previous", label: "Previous Stop", keys: ["["] },
  { name: "next", icon: "continue", label: "Continue", keys: ["c"] },
  { name: "next", icon: "next", label: "Next Stop", keys: ["]"] },
  { name: "back", icon: "back", label: "Previous State", keys: ["k", "ArrowUp"] },
  { name: "over", icon: "over", label: "Step Over", keys: ["j", "ArrowDown", "F10"] },
  { name: "into", icon: "into", label: "Step Into", keys: ["l", "ArrowRight", "Enter"] },
  { name: "out", icon: "out", label: "Step Out", keys: ["h", "ArrowLeft"] },
];

/** A long run's stages share this many places on the minimap. */
const MINIMAP_SLOTS = 600;

/** Whose seq "Go to seq" takes. */
let seqOwner = "space";

/**
 * @param {Api.Outline} outline
 * @param {Api.StepAt | undefined} step
 */
function seqField(outline, step) {
  const owner = outline.scopes.some(({ scope }) => scope === seqOwner) ? seqOwner : "space";
  const onkeydown = (/** @type {KeyboardEvent} */ event, /** @type {HTMLInputElement} */ input) => {
    const typed = input.value.trim();
    if (event.key !== "Enter" || !typed) return;
    const scope = [owner, step?.anchor.scope ?? owner].find((own) => !seqFault(outline, own, typed));
    say(scope ? "" : (seqFault(outline, owner, typed) ?? ""));
    if (!scope) return input.select();
    input.value = "";
    input.blur();
    visit(seqParams(scope, Number(typed)));
  };
  return [
    h("input.goto", {
      name: "goto",
      placeholder: "Go to seq",
      "aria-label": "Go to seq",
      inputmode: "numeric",
      autocomplete: "off",
      onkeydown,
    }),
    outline.scopes.length > 1 && select("Whose seq", scopeOptions(outline), owner, (scope) => (seqOwner = scope)),
  ];
}

/**
 * @param {Api.Outline} outline
 * @param {Api.StepAt | undefined} step
 */
export function toolbar(outline, step) {
  const moves = MOVES.map(({ name, icon, label, keys }) =>
    iconButton(icon, label, keys[0], () => move(name), {
      "data-is": icon,
      "aria-disabled": !step || destinationOf(name, step, outline) === null,
    }),
  );
  const stops = vocabulary.stops.map(({ name }, bit) =>
    chip(capitalised(name), (chosenStops() & (1 << bit)) !== 0, () => flipStop(bit), {
      "data-is": name,
      title: `Stop on ${name} (${name[0].toUpperCase()})`,
    }),
  );
  return h(
    "div.bar",
    h("div.group", { role: "group", "aria-label": "Moves" }, moves),
    outline.live && iconButton("pause", "Soft Pause", "Space", togglePause, { "aria-pressed": !isFollowing(outline) }),
    seqField(outline, step),
    h("div.chips.last", { role: "group", "aria-label": "Stop on" }, h("span.dim.wide", "Stop on"), stops),
  );
}

const minimapPaths = remembered((/** @type {number[]} */ stops) => {
  const slots = new Array(Math.min(stops.length, MINIMAP_SLOTS)).fill(0);
  stops.forEach((met, stage) => (slots[Math.floor((stage * slots.length) / stops.length)] |= met));
  const width = slots.length < MINIMAP_SLOTS / 3 ? 1 - Math.max(0.02, slots.length / 900) : 1;
  const path = (/** @type {(met: number) => unknown} */ holds) =>
    slots.map((met, x) => (holds(met) ? `M${x} 0h${width}v1h-${width}z` : "")).join("");
  const layers = vocabulary.stops.map(({ name }, bit) => ({ name, d: path((met) => met & (1 << bit)) }));
  return { count: slots.length, layers: [{ name: "stages", d: path(() => true) }, ...layers] };
});

/**
 * @param {Api.Outline} outline
 * @param {Api.StepAt | undefined} step
 */
export function minimap({ stops }, step) {
  const { count, layers } = minimapPaths(stops);
  const onclick = (/** @type {MouseEvent} */ event, /** @type {HTMLElement} */ element) => {
    const { left, width } = element.getBoundingClientRect();
    moveBy(() => Math.max(0, Math.min(stops.length - 1, Math.floor(((event.clientX - left) / width) * stops.length))));
  };
  return h(
    "div.minimap",
    { role: "img", "aria-label": "Minimap of the stages", onclick },
    layers.map(({ name, d }) =>
      h("svg", { "data-is": name, viewBox: `0 0 ${count} 1`, preserveAspectRatio: "none" }, d && h("path", { d })),
    ),
    step && h("span.needle", { style: { left: `${(100 * (step.anchor.stage + 0.5)) / stops.length}%` } }),
  );
}
