// When the page is drawn: at most once a frame, and not between the two halves of a click.

const frame = { draw: () => {}, isDue: false, isPressed: false };

export const narrowScreen = matchMedia("(max-width: 900px)");

/** @param {() => void} draw */
export function startDrawing(draw) {
  frame.draw = draw;
  // A press that opens a menu is never seen to end.
  addEventListener("pointerdown", ({ button, target }) => {
    frame.isPressed = button === 0 && !(target instanceof HTMLSelectElement);
  });
  for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, release);
  addEventListener("resize", redraw);
  draw();
}

function release() {
  frame.isPressed = false;
  redraw();
}

/** Nothing may move under the pointer meanwhile. */
export function isPressed() {
  return frame.isPressed;
}

export function redraw() {
  if (frame.isDue) return;
  frame.isDue = true;
  requestAnimationFrame(() => {
    frame.isDue = false;
    frame.draw();
  });
}

/** For a change that the user did not make. */
export function redrawUnlessPressed() {
  if (!frame.isPressed) redraw();
}

/**
 * Keeps the last result, for work that is too slow to do at each frame.
 * @template {unknown[]} A
 * @template R
 * @param {(...inputs: A) => R} compute
 * @returns {(...inputs: A) => R}
 */
export function remembered(compute) {
  /** @type {{ inputs: A, result: R } | undefined} */
  let last;
  return (...inputs) => {
    if (!last || last.inputs.some((input, at) => input !== inputs[at])) last = { inputs, result: compute(...inputs) };
    return last.result;
  };
}
