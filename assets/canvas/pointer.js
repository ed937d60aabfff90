// Dragging, zooming and clicking on the picture.

import { panBy, picture, zoomBy } from "./camera.js";
import { enterFunction, select, setOpen } from "./commands.js";
import { all, one } from "./dom.js";
import { scene } from "./scene.js";
import { patch, state } from "./state.js";

const DRAG_THRESHOLD = 4;
const PIXELS_A_LINE = 30;

const panes = one("#panes");
const pointers = new Map();
let travelled = 0;

panes.addEventListener("pointerdown", (event) => {
  if (event.button > 1 || !picture()) return;
  if (!pointers.size) travelled = 0;
  pointers.set(event.pointerId, event);
  panes.setPointerCapture(event.pointerId);
  document.activeElement?.blur();
});

panes.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
  if (travelled + Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
  travelled += Math.hypot(dx, dy);
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find((pointer) => pointer !== event);
  if (!other) return panBy(dx, dy);
  const gap = (to) => Math.hypot(to.clientX - other.clientX, to.clientY - other.clientY) || 1;
  zoomBy(gap(event) / gap(last), inPane(other));
});

panes.addEventListener("pointerup", (event) => {
  if (!pointers.delete(event.pointerId) || travelled || event.button) return;
  // Not event.target, which is the element that captured the pointer.
  click(document.elementFromPoint(event.clientX, event.clientY), event.shiftKey);
});

panes.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

// A pinch on a touchpad arrives as a wheel event with ctrlKey set.
panes.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    if (!picture()) return;
    const [dx, dy] = [event.deltaX, event.deltaY].map((d) =>
      event.deltaMode ? d * PIXELS_A_LINE : d,
    );
    if (!event.ctrlKey && !event.metaKey)
      return event.shiftKey ? panBy(-dx - dy, 0) : panBy(-dx, -dy);
    zoomBy(Math.exp(-Math.max(-25, Math.min(dy, 25)) / 100), inPane(event));
  },
  { passive: false },
);

function inPane({ clientX, clientY }) {
  const corners = all(".pane").map((pane) => pane.getBoundingClientRect());
  const corner = corners.findLast(({ left }) => left <= clientX) ?? corners[0];
  return [clientX - corner.left, clientY - corner.top];
}

function click(target, wantsPath) {
  const item = target.closest(
    "[data-node], [data-hub], [data-function], [data-group], [data-folds]",
  );
  const { node = item?.dataset.hub, function: body, group, folds, cluster } = item?.dataset ?? {};
  if (body && !node) return enterFunction(body);
  if (node && wantsPath && state.selected) {
    return patch({ focus: "path", focus_on: [state.selected, node], selected: node });
  }
  if (node) return select(node);
  if (folds) return setOpen([folds], false);
  if (item?.matches(".folded")) return setOpen([group], true);
  if (item?.dataset.caller) return select(item.dataset.caller);
  // In a compile-time stage the cluster chooses what is shown, so it stays.
  patch({
    selected: null,
    highlight: [],
    cluster: scene.compileTime ? state.cluster : (cluster ?? null),
  });
}
