// Keeps the camera's place in the address, so that a link or a reload looks at the same spot.

import { camera, moveTo, onMove, pane, rest } from "./camera.js";
import { canvas } from "./dom.js";
import { setSpot, spot } from "./state.js";

const PAUSE_MS = 400;
let timer;

/** It notes the top of the pane's middle, which is the point that stays when that is resized. */
export function noteSpotSoon() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    if (canvas.dataset.status === "drawing") return;
    const { x, y, zoom, isUntouched } = camera;
    const point = [(pane().clientWidth / 2 - x) / zoom, -y / zoom].map(Math.round);
    setSpot(isUntouched ? null : [...point, zoom.toPrecision(3)].join());
  }, PAUSE_MS);
}

onMove(noteSpotSoon);

/** Says whether the address gave a place to go to. */
export function returnToSpot() {
  const [x, y, zoom] = spot?.split(",").map(Number) ?? [];
  if (!(zoom > 0 && Number.isFinite(x + y + zoom))) return false;
  camera.isUntouched = false;
  moveTo(pane().clientWidth / 2 - x * zoom, -y * zoom, zoom);
  rest();
  return true;
}
