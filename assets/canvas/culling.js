// Takes the cards that are far out of view off the browser's hands, so that a long graph is as
// quick to repaint as a short one.

import { boundsOf, camera, onMove, pane } from "./camera.js";
import { all } from "./dom.js";

/** In pixels beyond the pane. It covers what a glide or a slide passes on its way. */
const SLACK = 500;

const knownBounds = new WeakMap();

export function cull(sheet) {
  if (!pane()) return;
  const { clientWidth, clientHeight } = pane();
  const isAway = (start, length, offset, room) =>
    start * camera.zoom + offset > room + SLACK || (start + length) * camera.zoom + offset < -SLACK;
  for (const card of all(".cards > .card", sheet)) {
    if (!knownBounds.has(card)) knownBounds.set(card, boundsOf(card));
    const { x, y, width, height } = knownBounds.get(card);
    const isBeside = isAway(x, width, camera.x, clientWidth);
    card.classList.toggle("away", isBeside || isAway(y, height, camera.y, clientHeight));
  }
}

onMove(() => all(".sheet:not(.leaving)").forEach(cull));
