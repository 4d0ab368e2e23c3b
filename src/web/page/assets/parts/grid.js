// A long list that draws only the rows in view, and that the keyboard can walk.

import { h } from "../core/dom.js";
import { isPressed, redraw } from "../core/frame.js";

/**
 * @import { Child, Props } from "../core/dom.js"
 * @typedef {object} Grid
 * @property {string} id
 * @property {string} label
 * @property {number} count
 * @property {number} selected An index, or -1.
 * @property {string} [identity] Of the selected row, if its index may change while it stays the same.
 * @property {(index: number) => { cells: Child, props?: Props }} row
 * @property {(index: number) => unknown} pick
 * @property {(index: number) => unknown} [activate] For a click or Enter, where that does more than pick.
 * @property {Child} [head]
 * @property {boolean} [followsEnd]
 * @property {(isAtEnd: boolean) => unknown} [scrolled] By the user.
 */

const ROW_HEIGHT = 28;
const SPARE_ROWS = 20;

/** @type {Map<string, { top: number, element?: HTMLElement, revealed?: string }>} */
const gridPlaces = new Map();

/**
 * @param {string} spec Its classes, as in `.dim.cut`.
 * @param {Child[]} children
 */
export function cell(spec, ...children) {
  return h(`span${spec}`, { role: "gridcell" }, children);
}

/** @param {Grid} options */
export function grid({
  id,
  label,
  count,
  selected,
  identity = String(selected),
  row,
  pick,
  activate = pick,
  head,
  followsEnd,
  scrolled,
}) {
  const place = gridPlaces.get(id) ?? { top: 0 };
  gridPlaces.set(id, place);
  const top =
    followsEnd && !isPressed()
      ? count * ROW_HEIGHT - innerHeight
      : Math.min(place.top, count * ROW_HEIGHT - innerHeight);
  const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - SPARE_ROWS);
  const end = Math.min(count, first + Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);

  const drawRow = (/** @type {number} */ index) => {
    const { cells, props } = row(index);
    /** @type {Props["onclick"]} */
    const onclick = ({ target }) => (target instanceof Element && target.closest("a")) || activate(index);
    const style = { ...props?.style, top: `${index * ROW_HEIGHT}px` };
    return h(
      "div.row",
      { key: index, id: `${id}-${index}`, role: "row", "aria-selected": index === selected, onclick, ...props, style },
      cells,
    );
  };

  /** @type {Props["onkeydown"]} */
  const onkeydown = (event, list) => {
    const page = Math.floor(list.clientHeight / ROW_HEIGHT) - 1;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -count, End: count }[event.key];
    const isEnter = event.key === "Enter" && activate !== pick && selected >= 0;
    if (event.target !== list || count === 0 || (!step && !isEnter)) return;
    event.preventDefault();
    if (step) pick(Math.max(0, Math.min(count - 1, selected + step)));
    else activate(selected);
  };

  /** @type {Props["onscroll"]} */
  const onscroll = (_, list) => {
    if (list.scrollTop !== place.top)
      scrolled?.(list.scrollHeight - list.scrollTop - list.clientHeight < ROW_HEIGHT / 2);
    place.top = list.scrollTop;
    redraw();
  };

  const after = (/** @type {HTMLElement} */ list) => {
    if (place.element !== list) Object.assign(place, { element: list, revealed: undefined });
    else if (list.scrollTop !== place.top) return;
    if (isPressed()) return;
    list.scrollTop = followsEnd ? list.scrollHeight : place.top;
    if (!followsEnd && selected >= 0 && place.revealed !== identity) {
      const [rowTop, room] = [selected * ROW_HEIGHT, list.clientHeight - (head ? ROW_HEIGHT : 0) - ROW_HEIGHT];
      const nearest = Math.min(rowTop, Math.max(list.scrollTop, rowTop - room));
      list.scrollTop = Math.abs(nearest - list.scrollTop) > 2 * ROW_HEIGHT ? rowTop - room / 2 : nearest;
      place.revealed = identity;
    }
    place.top = list.scrollTop;
  };

  const active = selected >= first && selected < end ? `${id}-${selected}` : null;
  return h(
    "div.grid",
    {
      key: id,
      role: "grid",
      tabindex: 0,
      "aria-label": label,
      "aria-rowcount": count,
      "aria-activedescendant": active,
      onkeydown,
      onscroll,
      after,
    },
    head && h("div.row.head", { role: "row" }, head),
    h(
      "div.rows",
      { role: "rowgroup", style: { height: `${count * ROW_HEIGHT}px` } },
      Array.from({ length: end - first }, (_, at) => drawRow(first + at)),
    ),
  );
}
