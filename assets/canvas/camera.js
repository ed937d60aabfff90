// One camera for every pane. It moves the picture by a CSS transform, so a gesture redraws nothing.

import { all, one } from "./dom.js";

const READABLE = 0.75;
const STILL_READABLE = 0.66;
/** Folded groups keep their titles readable further out, since those grow. */
const OUTLINE_READABLE = 0.43;
const LARGEST_BOOST = 1.6;
const LARGEST_OPENING = 1.2;
const FAR = 0.38;
const LARGEST = 3;
const MARGIN = 28;

const panes = one("#panes");
const listeners = [];
let restTimer;
let lastOpening = null;
let lastRoom = null;

/** A point of the picture is drawn at `point * zoom + (x, y)` in its pane. */
export const camera = { x: 0, y: 0, zoom: 1, isUntouched: true };

export const onMove = (listener) => listeners.push(listener);
export const pane = () => panes.lastElementChild;
export const picture = () => one(".sheet:not(.leaving) > svg", pane() ?? panes);
export const pictureSize = () => picture().viewBox.baseVal;

export function moveTo(x, y, zoom = camera.zoom, { glide = false } = {}) {
  Object.assign(camera, { x, y, zoom });
  panes.classList.add("moving");
  panes.classList.toggle("gliding", glide);
  for (const sheet of all(".sheet:not(.leaving)")) {
    sheet.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
  }
  clearTimeout(restTimer);
  restTimer = setTimeout(rest, glide ? 320 : 160);
  for (const listener of listeners) listener();
}

/** Lets the browser draw the picture sharp again, and swaps small print for large far away. */
export function rest() {
  panes.classList.remove("moving", "gliding");
  const isFar = camera.zoom < FAR;
  panes.classList.toggle("far", isFar);
  panes.style.setProperty("--enlarge", isFar ? (1 / camera.zoom).toFixed(1) : "1");
  const boost = Math.min(Math.max(0.9 / camera.zoom, 1), LARGEST_BOOST);
  panes.style.setProperty("--boost", boost.toFixed(1));
}

export function panBy(dx, dy, options) {
  camera.isUntouched = false;
  moveTo(camera.x + dx, camera.y + dy, camera.zoom, options);
}

export function zoomBy(
  factor,
  [x, y] = [pane().clientWidth / 2, pane().clientHeight / 2],
  options,
) {
  const smallest = Math.min(fittingZoom(pictureSize()) / 2, FAR, camera.zoom);
  const zoom = Math.min(Math.max(camera.zoom * factor, smallest), LARGEST);
  const change = zoom / camera.zoom;
  camera.isUntouched = false;
  moveTo(x - (x - camera.x) * change, y - (y - camera.y) * change, zoom, options);
}

export function fit(options) {
  const { width, height } = pictureSize();
  const zoom = Math.min(fittingZoom({ width, height }), LARGEST_OPENING);
  centreOn(width / 2, height / 2, zoom, options);
}

/** The whole graph if it can be read that way, and otherwise its start. */
export function openView(isSideways) {
  camera.isUntouched = true;
  lastOpening = isSideways;
  const size = pictureSize();
  const isOutline =
    all(".folded:not(.fold)", picture()).length > all(".card", picture()).length / 3;
  if (fittingZoom(size) >= (isOutline ? OUTLINE_READABLE : STILL_READABLE)) return fit();
  const cards = all(".card", picture()).map(boundsOf);
  if (!cards.length) return fit();
  const [along, across] = isSideways ? ["x", "y"] : ["y", "x"];
  const room = { x: pane().clientWidth, y: pane().clientHeight };
  const extent = { x: size.width, y: size.height };
  const zoom = Math.min(Math.max(room[across] / extent[across], READABLE), 1);
  const window = { x: room.x / zoom, y: room.y / zoom };

  const start = Math.min(...cards.map((card) => card[along]));
  const early = cards.filter((card) => card[along] < start + window[along] * 0.8);
  const middles = early.map((card) => card[across] + card[across === "x" ? "width" : "height"] / 2);
  const company = (at) => middles.filter((other) => Math.abs(other - at) < window[across] / 2.5);
  const crowd = middles.map(company).reduce((a, b) => (b.length > a.length ? b : a));
  const middle = (Math.min(...crowd) + Math.max(...crowd)) / 2;

  const centre = {
    [along]: Math.min(window[along], extent[along]) / 2,
    [across]: keepInside(middle, window[across], extent[across]),
  };
  centreOn(centre.x, centre.y, zoom);
}

/** Moves only if it must. If they cannot all be seen and read, the first is shown. */
export function bringIntoView(elements) {
  if (!elements.length) return;
  const bounds = elements.map(boundsOf);
  const whole = enclosing(bounds);
  const needed = fittingZoom(whole, MARGIN * 2);
  const target = needed >= 0.45 ? whole : bounds[0];
  const readable = Math.max(camera.zoom, camera.zoom < STILL_READABLE ? READABLE : 0);
  const zoom = Math.min(readable, Math.max(fittingZoom(target, MARGIN * 2), 0.45));
  if (isInView(target) && camera.zoom >= Math.min(zoom, STILL_READABLE)) return;
  const seenHeight = Math.min(target.height, (pane().clientHeight - MARGIN * 2) / zoom);
  camera.isUntouched = false;
  centreOn(target.x + target.width / 2, target.y + seenHeight / 2, zoom, { glide: true });
}

export function centreOn(x, y, zoom = camera.zoom, options = {}) {
  moveTo(pane().clientWidth / 2 - x * zoom, pane().clientHeight / 2 - y * zoom, zoom, options);
}

export const isInView = (bounds, slack = 0) => isWithin(pane(), bounds, slack);

// A panel or a lesson's card may take room just after the camera was pointed.
new ResizeObserver(() => {
  const before = lastRoom;
  lastRoom = pane() && { clientWidth: pane().clientWidth, clientHeight: pane().clientHeight };
  if (!picture() || !lastRoom.clientWidth || !lastRoom.clientHeight) return;
  const marked = () => [...all(".selected", picture()), ...all(".card.lit", picture())];
  const first = marked().slice(0, 1).map(boundsOf)[0];
  const wasSeen = first && (isInView(first) || !before?.clientHeight || isWithin(before, first));
  // In the next frame, when the other observers have had their say.
  requestAnimationFrame(() => {
    if (wasSeen && marked().length && !isInView(boundsOf(marked()[0]))) bringIntoView(marked());
    else if (!first && camera.isUntouched && lastOpening !== null) openView(lastOpening);
  });
}).observe(panes);

function isWithin({ clientWidth, clientHeight }, { x, y, width, height }, slack = 0) {
  const [left, top] = [x * camera.zoom + camera.x, y * camera.zoom + camera.y];
  const [right, bottom] = [left + width * camera.zoom, top + height * camera.zoom];
  return Math.min(left, top, clientWidth - right, clientHeight - bottom) >= -slack;
}

/** Of a card or a box, or of the card that a row is on, from the picture's corner. */
export function boundsOf(element) {
  const item = element.closest(".card, .box");
  const { e, f } = item.transform.baseVal[0].matrix;
  const { width, height } = one(":scope > .body:not(.under)", item);
  const corner = item.ownerSVGElement.viewBox.baseVal;
  return {
    x: e - corner.x,
    y: f - corner.y,
    width: width.baseVal.value,
    height: height.baseVal.value,
  };
}

function enclosing(bounds) {
  const x = Math.min(...bounds.map((b) => b.x));
  const y = Math.min(...bounds.map((b) => b.y));
  const width = Math.max(...bounds.map((b) => b.x + b.width)) - x;
  return { x, y, width, height: Math.max(...bounds.map((b) => b.y + b.height)) - y };
}

function fittingZoom({ width, height }, margin = 0) {
  return Math.min((pane().clientWidth - margin) / width, (pane().clientHeight - margin) / height);
}

function keepInside(centre, window, extent) {
  return extent <= window
    ? extent / 2
    : Math.min(Math.max(centre, window / 2), extent - window / 2);
}
