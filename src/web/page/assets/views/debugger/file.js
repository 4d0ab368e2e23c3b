// A file as of the cursor, with the step that wrote each line.

import { orLast, use } from "../../core/data.js";
import { h } from "../../core/dom.js";
import { choose } from "../../core/route.js";
import { firstOf, iconButton } from "../../parts/controls.js";
import { capitalised, dotted, plural } from "../../parts/format.js";
import { badge, empty, loading, stepLink } from "../../parts/labels.js";
import { keepingName, marked } from "../../parts/text.js";

const FIRST_LINES = 3000;

/** What each view of a file was last scrolled to. @type {WeakMap<HTMLElement, string>} */
const scrolledTo = new WeakMap();

/** @param {Api.Author} author */
function authorLabel({ origin, scope, seq, callSeq, tool, toolCallId, commit, evidence }) {
  if (origin !== "written" || callSeq === null) {
    return h("span.dim", { title: seq === null ? null : `First seen at seq ${seq}` }, commit?.slice(0, 7) ?? origin);
  }
  return h(
    "a",
    {
      href: stepLink(scope, callSeq, toolCallId),
      title: `Written by ${tool} at seq ${callSeq} of ${scope} (${evidence})`,
    },
    `${callSeq} ${tool}`,
  );
}

/**
 * @param {string} path
 * @param {Api.FileLine[]} lines
 * @param {Api.StepAt} step
 */
function blamedLines(path, lines, { place, seqs }) {
  let next = 1;
  return firstOf(`file ${path}`, lines, FIRST_LINES, ({ number, text, author }, at) => {
    const gap = number !== null && number > next && h("p.caption.dim", `Lines ${next} to ${number - 1} are not known`);
    const isWritten = author?.origin === "written";
    const isFresh = isWritten && author.scope === place.scope && seqs.includes(author.callSeq ?? 0);
    const isNewAuthor = author && JSON.stringify(author) !== JSON.stringify(lines[at - 1]?.author);
    next = (number ?? next) + 1;
    return [
      gap,
      h(
        "div.code",
        { class: isFresh ? "written fresh" : isWritten && "written" },
        author && h("span.author.cut", isNewAuthor && authorLabel(author)),
        h("span.number", next - 1),
        h("pre", marked(text.replace(/\r$/, ""))),
      ),
    ];
  });
}

/**
 * @param {string} path
 * @param {Api.StepAt} step
 */
export function fileView(path, step) {
  const { stage, call } = step.anchor;
  const current = use("file", { stage, call, path });
  const file = orLast(`file ${path}`, current);
  const title = h(
    "div.line.title",
    h("b.grow.mono", keepingName(path)),
    file?.evidence && badge(file.evidence),
    iconButton("close", "Close the file", "Esc", () => choose({ file: null })),
  );
  if (!file) return [title, loading()];
  const { exists, evidence, reason, commit, lines } = file;
  const remark = evidence
    ? dotted(
        exists && plural(lines.length, "line"),
        commit && `from commit ${commit.slice(0, 7)} and the run's edits`,
        reason,
      )
    : `Not wholly known at this step: ${reason ?? "it had not been read"}.`;
  const after = (/** @type {HTMLElement} */ element) => {
    if (!current || scrolledTo.get(element) === `${stage} ${call}`) return;
    const line = element.querySelector(
      scrolledTo.has(element) ? ".fresh" : ".fresh, .blame:not(:has(.fresh)) .written",
    );
    scrolledTo.set(element, `${stage} ${call}`);
    line?.scrollIntoView({ block: "center", inline: "start" });
  };
  return [
    title,
    remark && h("p.caption.dim", capitalised(remark)),
    exists === false && empty("The file did not exist at this step."),
    h(
      "div.scroll",
      { key: path, tabindex: 0, role: "group", "aria-label": "The file's lines", "aria-busy": !current, after },
      h("div.blame", blamedLines(path, lines, step)),
    ),
  ];
}
