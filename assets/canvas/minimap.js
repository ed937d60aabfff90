// The whole picture in small, with a window on the part that is in view.

import {
  boundsOf,
  camera,
  centreOn,
  isInView,
  onMove,
  pane,
  picture,
  pictureSize,
} from "./camera.js";
import { all, one } from "./dom.js";
import { onScene, scene } from "./scene.js";

const LONGEST = 150;
const SHORTEST = 44;

const minimap = one("#minimap");

onScene(() => {
  const { width, height } = pictureSize();
  const scale = LONGEST / Math.max(width, height);
  minimap.style.width = `${Math.max(width * scale, SHORTEST)}px`;
  minimap.style.height = `${Math.max(height * scale, SHORTEST)}px`;
  one(".map", minimap).innerHTML = scene.overview;
  showWindow();
});
onMove(showWindow);

function showWindow() {
  if (!picture()) return;
  const { width, height } = pictureSize();
  minimap.hidden = isInView({ x: 0, y: 0, width, height }, 24);
  minimap.classList.toggle("in-the-way", !minimap.matches(":active") && coversSelection());
  const [across, down] = [width, height].map((size) => 100 / (size * camera.zoom));
  Object.assign(one(".window", minimap).style, {
    left: `${-camera.x * across}%`,
    top: `${-camera.y * down}%`,
    width: `${pane().clientWidth * across}%`,
    height: `${pane().clientHeight * down}%`,
  });
}

function coversSelection() {
  const [left, top] = [minimap.offsetLeft - pane().offsetLeft, minimap.offsetTop];
  return all(".selected, .card.lit", picture()).some((item) => {
    const { x, y, width, height } = boundsOf(item);
    const reaches = (start, size, from, length) =>
      start < from + length && start + size * camera.zoom > from;
    return (
      reaches(x * camera.zoom + camera.x, width, left, minimap.offsetWidth) &&
      reaches(y * camera.zoom + camera.y, height, top, minimap.offsetHeight)
    );
  });
}

function steer(event) {
  const map = minimap.getBoundingClientRect();
  const { width, height } = pictureSize();
  const share = (at, start, size) => Math.min(Math.max((at - start) / size, 0), 1);
  camera.isUntouched = false;
  centreOn(
    share(event.clientX, map.x, map.width) * width,
    share(event.clientY, map.y, map.height) * height,
  );
}

minimap.addEventListener("pointerdown", (event) => {
  minimap.setPointerCapture(event.pointerId);
  steer(event);
});
minimap.addEventListener("pointermove", (event) => {
  if (minimap.hasPointerCapture(event.pointerId) && !minimap.hidden) steer(event);
});
