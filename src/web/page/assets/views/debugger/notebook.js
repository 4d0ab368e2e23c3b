// The middle pane: the stages around the cursor. More arrive as it is scrolled.

import { use } from "../../core/data.js";
import { h } from "../../core/dom.js";
import { isPressed, redraw } from "../../core/frame.js";
import { numberParam, param } from "../../core/route.js";
import { button } from "../../parts/controls.js";
import { loading } from "../../parts/labels.js";
import { stageCard } from "./card.js";
import { isFollowing, useHits } from "./cursor.js";

/** So many stages on each side of the cursor are always there. */
const MARGIN_STAGES = 5;
const MAX_PAGES = 3;
/** How many pixels from an end the next page is asked for. */
const NEAR_END = 400;

/** The pages on display, and the cursor that they were chosen for. */
const shownPages = { first: 0, last: -1, cursor: "" };
/** What each notebook was last scrolled to. @type {WeakMap<HTMLElement, string>} */
const revealed = new WeakMap();

/**
 * @param {Api.Outline} outline
 * @param {Api.Anchor} anchor
 */
function choosePages({ run, stops, pageSize }, { stage }) {
  const pageOf = (/** @type {number} */ index) => Math.floor(Math.max(0, Math.min(index, stops.length - 1)) / pageSize);
  const [first, last, cursor] = [pageOf(stage - MARGIN_STAGES), pageOf(stage + MARGIN_STAGES), `${run.id} ${stage}`];
  if (shownPages.cursor !== cursor) {
    const wider = { first: Math.min(first, shownPages.first), last: Math.max(last, shownPages.last) };
    Object.assign(shownPages, wider.last - wider.first < MAX_PAGES ? wider : { first, last }, { cursor });
  }
  shownPages.last = Math.min(Math.max(shownPages.last, last), pageOf(Infinity));
  return pageOf(Infinity);
}

/**
 * Of the marks in a step, the one in the line of the chosen hit.
 * @param {Element} step
 */
function markOfHit(step) {
  const hit = useHits()?.hits[numberParam("hit") ?? -1];
  const marks = hit ? [...step.querySelectorAll("mark")] : [];
  const lineOf = (/** @type {Element} */ mark) =>
    `${mark.previousSibling?.textContent?.split("\n").pop()}${mark.textContent}${mark.nextSibling?.textContent?.split("\n")[0]}`;
  return marks.find((mark) => lineOf(mark).includes(hit?.excerpt.replace(/^…|…$/g, "").trim() ?? "")) ?? marks.at(-1);
}

/**
 * @param {HTMLElement} notebook
 * @param {string} identity
 * @param {boolean} follows
 */
function revealCursor(notebook, identity, follows) {
  const current = notebook.querySelector("[data-ready]");
  if (!current || isPressed() || revealed.get(notebook) === identity) return;
  revealed.set(notebook, identity);
  const mark = markOfHit(current);
  const [box, view] = [current.getBoundingClientRect(), notebook.getBoundingClientRect()];
  const isFar = box.bottom < view.top || box.top > view.bottom;
  if (follows) notebook.scrollTop = notebook.scrollHeight;
  else if (mark) mark.scrollIntoView({ block: "center" });
  else current.scrollIntoView({ block: box.height > view.height ? "start" : isFar ? "center" : "nearest" });
}

/**
 * @param {Api.Outline} outline
 * @param {Api.StepAt} step
 */
export function notebookPane(outline, { anchor }) {
  const [lastPage, follows] = [choosePages(outline, anchor), isFollowing(outline)];
  const pages = Array.from({ length: shownPages.last - shownPages.first + 1 }, (_, at) =>
    use("cells", { page: shownPages.first + at }),
  );
  const isLoaded = pages.every(Boolean);
  const identity = [
    anchor.scope,
    anchor.at,
    anchor.call,
    param("hit"),
    follows && JSON.stringify(pages.at(-1)?.at(-1) ?? "").length,
  ].join();
  const onscroll = (/** @type {Event} */ _, /** @type {HTMLElement} */ { scrollTop, scrollHeight, clientHeight }) => {
    if (!isLoaded) return;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END && shownPages.last < lastPage) shownPages.last++;
    // At the very top a browser does not hold the view still when more is put above it.
    else if (scrollTop > 0 && scrollTop < NEAR_END && shownPages.first > 0) shownPages.first--;
    else return;
    redraw();
  };
  return h(
    "section.pane.notebook.scroll.pad.stack",
    {
      key: "notebook",
      "aria-label": "Notebook",
      tabindex: 0,
      onscroll,
      after: (element) => isLoaded && revealCursor(element, identity, follows),
    },
    shownPages.first > 0 && button("Earlier stages", () => shownPages.first--, { key: "earlier", class: "pager" }),
    pages.map((cards) => cards?.map((card) => stageCard(card, anchor))),
    !pages.some(Boolean) && loading(),
    shownPages.last < lastPage && button("Later stages", () => shownPages.last++, { key: "later", class: "pager" }),
  );
}
