// What buttons and keys do. An element's data-command names one of these exports.

import * as view from "./camera.js";
import { all, notify, one } from "./dom.js";
import { anchorOn, onScene, scene } from "./scene.js";
import { ask } from "./server.js";
import { patch, state, subscribe } from "./state.js";

export { savePng, saveSvg, showText } from "./export.js";
export { showKeys } from "./keys.js";

const GLIDE = { glide: true };
const PAN_STEP = 160;

/** The folded group that the keyboard is on. A group cannot be selected as a node can. */
let cursor = null;
let lastTwoSelected = [state.selected];

subscribe((changed) => {
  if (!changed.includes("selected") || !state.selected) return;
  lastTwoSelected = [lastTwoSelected.at(-1), state.selected];
  cursor = null;
});
onScene(showCursor);

export const zoomIn = () => view.zoomBy(1.3, undefined, GLIDE);
export const zoomOut = () => view.zoomBy(1 / 1.3, undefined, GLIDE);
export const panLeft = () => view.panBy(PAN_STEP, 0, GLIDE);
export const panRight = () => view.panBy(-PAN_STEP, 0, GLIDE);
export const panUp = () => view.panBy(0, PAN_STEP, GLIDE);
export const panDown = () => view.panBy(0, -PAN_STEP, GLIDE);

export function fit() {
  view.camera.isUntouched = false;
  view.fit(GLIDE);
}

export const turn = () => patch({ direction: state.direction === "down" ? "right" : "down" });
export const toggleConstants = () =>
  patch({ overlay: scene?.overlay === "must-be-const" ? "none" : "must-be-const" });

export function toggleHidden(name) {
  const others = without(state.hidden, [name]);
  patch({ hidden: state.hidden.includes(name) ? others : [...others, name] });
}

export const hideSelectedOp = () => scene.selection && toggleHidden(scene.selection.op);

export function select(node) {
  // A function that is drawn in its call's place is entered for one of its nodes.
  const inside = all("[data-inner]").find((item) => item.dataset.node === node)?.dataset;
  if (inside)
    return patch({ functions: [...state.functions, inside.function], selected: inside.inner });
  // The server's picture follows, but a click should not wait for it.
  for (const item of all("[data-node]"))
    item.classList.toggle("selected", item.dataset.node === node);
  patch({ selected: node, highlight: state.highlight.includes(node) ? state.highlight : [] });
}

const focusing = (focus) => () => state.selected && patch({ focus, focus_on: [state.selected] });
export const focusNeighbours = focusing("neighbours");
export const focusAncestors = focusing("ancestors");
export const focusDescendants = focusing("descendants");

export function focusPath() {
  if (lastTwoSelected.filter(Boolean).length === 2)
    patch({ focus: "path", focus_on: lastTwoSelected });
  else notify("note", "Select one end of the path, then Shift-click the other.");
}

export const nextChange = () => goToChange(1);
export const previousChange = () => goToChange(-1);

async function goToChange(by) {
  const { selected, error } = await ask("changes", { by });
  if (error) notify("note", error);
  else patch({ selected, mode: state.mode === "split" ? "split" : "diff" });
}

export function setOpen(keys, isOpen) {
  const adding = (list) => [...new Set([...list, ...keys])];
  if (keys.length === 1) anchorOn(keys[0]);
  view.camera.isUntouched &&= keys.length > 1;
  if (isOpen) patch({ opened: adding(state.opened), closed: without(state.closed, keys) });
  else patch({ closed: adding(state.closed), opened: without(state.opened, keys) });
}

const groupKeys = (selector) => all(selector, view.picture()).map((group) => group.dataset.group);
export const openAll = () => setOpen(groupKeys(".folded"), true);
export const foldAll = () => setOpen(groupKeys(".box"), false);
export const enterFunction = (name) => patch({ functions: [...state.functions, name] });

export function goIn() {
  const here = current();
  const call = here && one("[data-function]", here);
  if (here?.matches(".folded")) setOpen([here.dataset.group], true);
  else if (call) enterFunction(call.dataset.function);
}

export function goOut() {
  const here = current();
  const around = here && all(".box", view.picture()).findLast((box) => contains(box, here));
  if (around) {
    cursor = around.dataset.group;
    setOpen([cursor], false);
  } else {
    patch({ functions: state.functions.slice(0, -1) });
  }
}

export function dismiss() {
  const menu = one(".menu[open]");
  if (menu) menu.open = false;
  else if (state.selected || state.highlight.length) patch({ selected: null, highlight: [] });
  else patch({ focus: "", focus_on: [] });
}

export const goLeft = () => go(-1, 0);
export const goRight = () => go(1, 0);
export const goUp = () => go(0, -1);
export const goDown = () => go(0, 1);

/** Moves to the nearest card that way; with nothing selected, to the first one in view. */
function go(dx, dy) {
  const cards = all(".card", view.picture()).filter((c) =>
    c.checkVisibility({ opacityProperty: true }),
  );
  const here = current();
  const cost = (card) => {
    const there = view.boundsOf(card);
    if (!here) return view.isInView(there) ? there.y + 1 : Infinity;
    const from = view.boundsOf(here);
    const [x, y] = [there.x + there.width / 2 - from.x - from.width / 2, there.y - from.y];
    const ahead = x * dx + y * dy;
    return card !== here && ahead > 20 ? ahead + 2 * Math.abs(x * dy + y * dx) : Infinity;
  };
  const [next] = cards.filter((card) => cost(card) < Infinity).sort((a, b) => cost(a) - cost(b));
  if (!next) return;
  cursor = next.dataset.group ?? null;
  showCursor();
  if (cursor) view.bringIntoView([next]);
  else select(next.dataset.node);
}

function current() {
  return one(".cursor", view.picture()) ?? one(".selected", view.picture())?.closest(".card");
}

function showCursor() {
  for (const group of all("[data-group]"))
    group.classList.toggle("cursor", group.dataset.group === cursor);
}

function contains(box, item) {
  const [outer, inner] = [view.boundsOf(box), view.boundsOf(item)];
  const isWithin = (start, size) =>
    outer[start] < inner[start] && inner[start] < outer[start] + outer[size];
  return isWithin("x", "width") && isWithin("y", "height");
}

const without = (list, unwanted) => list.filter((item) => !unwanted.includes(item));
