// One stage of the notebook.

import { use } from "../../core/data.js";
import { h } from "../../core/dom.js";
import { anchorParams, param } from "../../core/route.js";
import { button, fold, isOpen, setOpen } from "../../parts/controls.js";
import { fileDiff } from "../../parts/diff.js";
import { plural } from "../../parts/format.js";
import { anchorLink, badge, fileLink, kindLabel, outcome, planList } from "../../parts/labels.js";
import { argumentList, keepingName, output, prose } from "../../parts/text.js";

/** @param {{ scope: string, at: string }} stage */
export function wholeId({ scope, at }) {
  return `${scope} ${at} whole`;
}

/**
 * @param {string} id
 * @param {Api.Note[]} notes
 */
function noteList(id, notes) {
  return notes.map(({ seq, voice, text }) =>
    h("div.note", voice !== "reply" && h("span.voice", voice), prose(`${id} ${voice} ${seq}`, text, 6)),
  );
}

/**
 * @param {Api.StepView} step
 * @param {string[]} files
 * @param {Api.Anchor} anchor
 */
function stepBody({ notes, text, call, changes, images, title }, files, anchor) {
  const [id, cursor] = [`${anchor.scope} ${anchor.at} ${anchor.call ?? 0}`, anchorParams(anchor)];
  const others = files.filter((path) => !changes.some((change) => change.path === path));
  return [
    noteList(id, notes),
    text !== null && prose(`${id} text`, text),
    text === null && !call && title.length > 60 && h("p", title),
    call?.input !== undefined
      ? argumentList(`${id} input`, call.input)
      : call?.command &&
        (call.command.length > 60 || call.command !== title) &&
        h("div.script", output(`${id} command`, call.command, 4)),
    changes.map((change, at) => fileDiff(`${id} diff ${at}`, change, { cursor, count: 14 })),
    call?.verdict && output(`${id} verdict`, call.verdict),
    call?.output &&
      (call.verdict
        ? fold(`${id} all`, "Whole output", () => output(`${id} output`, call.output ?? "", 200))
        : (call.kind === "delegate" ? prose : output)(`${id} output`, call.output, 8)),
    others.length > 0 &&
      h(
        "div.files",
        others.map((path) => fileLink(path, cursor)),
      ),
    images > 0 && h("p.dim", `with ${plural(images, "image")}`),
  ];
}

/**
 * @param {Api.Card} card
 * @param {Api.Anchor} own
 * @param {number | null} current The call under the cursor.
 */
function memberList({ steps, files, calls }, own, current) {
  return steps.map((step, call) => {
    const [anchor, isCurrent] = [{ ...own, call }, call === current];
    const whole = isCurrent ? use("whole", { stage: own.stage, call }) : undefined;
    const title = h(
      "span.grow.mono",
      files[call].length === 1 ? fileLink(files[call][0], anchorParams(anchor), step.title) : keepingName(step.title),
    );
    const link = h("a.seq", { href: anchorLink(calls > 0 ? anchor : own), title: `Go to call ${call + 1}` }, step.seq);
    return h(
      "div.call.stack",
      {
        key: call,
        "aria-current": isCurrent,
        "data-ready": isCurrent && whole !== undefined,
        onclick: (event, element) => followLinkOf(event, element),
      },
      h("div.line", link, title, step.call && outcome(step.call)),
      whole && stepBody(whole.steps[0], [], anchor),
    );
  });
}

/**
 * A click anywhere on a card or a call puts the cursor there, unless it is for something else.
 * @param {MouseEvent} event
 * @param {HTMLElement} element
 */
function followLinkOf({ target }, element) {
  const isOwn = target instanceof Element && target.closest("a, button, .call, .card") === element;
  if (isOwn && getSelection()?.isCollapsed) element.querySelector("a")?.click();
}

/**
 * @param {Api.Card} card
 * @param {Api.Anchor} cursor
 */
export function stageCard(card, cursor) {
  const { index, scope, at, steps, depth } = card;
  const [own, isCurrent, isGroup] = [{ stage: index, call: null, scope, at }, index === cursor.stage, steps.length > 1];
  const isSearched = isCurrent && param("hit") !== null;
  const isWhole = isSearched || (isCurrent && cursor.call !== null && !isGroup) || isOpen(wholeId(own));
  const whole = isWhole && (!isGroup || cursor.call === null) ? use("whole", { stage: index }) : undefined;
  const [first] = (whole ?? card).steps;
  const groupBody = () => [
    noteList(
      `${scope} ${at}`,
      (whole ?? card).steps.flatMap((step, call) => (isCurrent && call === cursor.call ? [] : step.notes)),
    ),
    isCurrent || steps.length <= 3
      ? h("div", memberList(card, own, isCurrent ? cursor.call : null))
      : fold(`${scope} ${at} calls`, plural(steps.length, "call"), () => h("div", memberList(card, own, null))),
  ];
  const canGrow = isCurrent && !isGroup && !isSearched && cursor.call === null;
  return h(
    "article.card.stack",
    {
      key: `${scope} ${at}`,
      class: card.abandoned && "abandoned",
      "data-is": card.kind,
      "aria-current": isCurrent,
      "data-ready": isCurrent && (isGroup ? cursor.call === null && isWhole === !!whole : isWhole === !!whole),
      style: { marginLeft: `${14 * Math.min(depth, 4)}px` },
      onclick: (event, element) => isCurrent || followLinkOf(event, element),
    },
    h(
      "div.line",
      h("a.seq", { href: anchorLink(own), title: `Go to stage ${index + 1}` }, card.seq),
      kindLabel(card),
      h("span.grow", first.text === null && keepingName(card.title)),
      card.abandoned && badge("abandoned"),
      depth > 0 && h("span.dim.figure.wide", scope.slice(0, 14)),
      outcome({ ...card, exitCode: isGroup ? null : first.call?.exitCode }),
    ),
    isGroup ? groupBody() : stepBody(first, card.files[0], own),
    card.plan && planList(card.plan),
    canGrow &&
      button(isWhole ? "Show less" : "Show the step whole", () => setOpen(wholeId(own), !isWhole), { class: "more" }),
  );
}
