// Keeps the camera's place in the address, so that a link or a reload looks at the same spot.

import { camera, moveTo, onMove, pane, rest } from "./camera.js";
import { setSpot, spot } from "./state.js";

const PAUSE_MS = 400;
let timer;

// The point at the top of the pane's middle, which is the one that stays when the pane is resized.
onMove(() => {
  clearTimeout(timer);
  timer = setTimeout(() => {
    const { x, y, zoom, isUntouched } = camera;
    const point = [(pane().clientWidth / 2 - x) / zoom, -y / zoom].map(Math.round);
    setSpot(isUntouched ? null : [...point, zoom.toPrecision(3)].join());
  }, PAUSE_MS);
});

/** Says whether the address gave a place to go to. */
export function returnToSpot() {
  const [x, y, zoom] = spot?.split(",").map(Number) ?? [];
  if (!(zoom > 0 && Number.isFinite(x + y + zoom))) return false;
  camera.isUntouched = false;
  moveTo(pane().clientWidth / 2 - x * zoom, -y * zoom, zoom);
  rest();
  return true;
}
