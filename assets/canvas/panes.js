// Puts a new picture in place of the old one so that the eye can follow.

import { boundsOf, camera, isInView, moveTo, pane, picture, rest } from "./camera.js";
import { cull } from "./culling.js";
import { all, make, one } from "./dom.js";

const TRANSITION = { duration: 280, easing: "ease-out" };
const MOST_SLIDING = 150;

const panes = one("#panes");
const isCalm = matchMedia("(prefers-reduced-motion: reduce)");

/** Before, After and Diff differ by a class, so this needs no new picture. */
export function showMode(mode) {
  const modes = mode === "split" ? ["before", "after"] : [mode];
  if (modes.length !== panes.children.length) return;
  modes.forEach((name, index) => (panes.children[index].className = `pane mode-${name}`));
}

/** `aim(before, after)` points the camera; each is a map from an item's key to its bounds. */
export function mount(svgs, mode, aim) {
  const [before, was] = [places(picture()), { ...camera }];
  const [leaving, sheets] = [all(".sheet:not(.leaving)"), svgs.map(makeSheet)];
  const after = places(sheets.at(-1).firstElementChild);
  const hasMoved = JSON.stringify([...before]) !== JSON.stringify([...after]);
  const isKept = !hasMoved && sheets.length === leaving.length;
  if (isKept) leaving.forEach((sheet, index) => repaint(sheet, sheets[index]));
  else replaceSheets(sheets);
  showMode(mode);
  aim(before, after);
  if (isKept) return;

  if (!hasMoved || !before.size || isCalm.matches) {
    for (const sheet of leaving) sheet.remove();
    return;
  }
  for (const sheet of leaving) {
    sheet
      .animate({ opacity: [0.8, 0] }, TRANSITION.duration / 2)
      .finished.finally(() => sheet.remove());
  }
  slide(before, after, was);
}

/** Keeps the first of these items that both pictures have where it was on the screen. */
export function holdStill(keys, before, after) {
  const key = keys.find((candidate) => before.has(candidate) && after.has(candidate));
  if (!key) return false;
  const [old, now] = [before.get(key), after.get(key)];
  const dx = old.x + old.width / 2 - (now.x + now.width / 2);
  if (dx || old.y !== now.y) {
    moveTo(camera.x + dx * camera.zoom, camera.y + (old.y - now.y) * camera.zoom);
    rest();
  }
  return true;
}

/** The keys of the items, those nearest the middle of the pane first. */
export function byNearness(bounds) {
  const x = (pane().clientWidth / 2 - camera.x) / camera.zoom;
  const y = (pane().clientHeight / 2 - camera.y) / camera.zoom;
  const distance = (b) => Math.hypot(b.x + b.width / 2 - x, b.y - y);
  return [...bounds].sort(([, a], [, b]) => distance(a) - distance(b)).map(([key]) => key);
}

export const keyOf = ({ dataset }) =>
  "node" in dataset ? `node:${dataset.node}` : `group:${dataset.group}`;

function places(svg) {
  const items = svg ? all("[data-node], [data-group]", svg) : [];
  return new Map(items.map((item) => [keyOf(item), boundsOf(item)]));
}

function makeSheet(svg) {
  const sheet = make("div", { class: "sheet" });
  sheet.innerHTML = svg; // The server has escaped every name.
  sheet.style.transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.zoom})`;
  cull(sheet);
  return sheet;
}

/** Swaps only the items that differ, since laying out text is most of a picture's cost. */
function repaint({ firstElementChild: old }, { firstElementChild: svg }) {
  for (const { name, value } of svg.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  [...svg.children].forEach((layer, index) => {
    const [items, kept] = [[...layer.children], [...old.children[index].children]];
    if (items.length !== kept.length) return old.children[index].replaceWith(layer);
    items.forEach((item, at) => item.isEqualNode(kept[at]) || kept[at].replaceWith(item));
  });
}

function replaceSheets(sheets) {
  while (panes.children.length > sheets.length) panes.firstElementChild.remove();
  while (panes.children.length < sheets.length) panes.prepend(make("div"));
  panes.classList.toggle("split", sheets.length > 1);
  for (const sheet of all(".sheet")) sheet.classList.add("leaving");
  sheets.forEach((sheet, index) => panes.children[index].prepend(sheet));
}

/** Cards that survive slide from where they were. All else fades in. */
function slide(before, after, was) {
  const fadeIn = (element) => element.animate([{ opacity: 0, offset: 0 }], TRANSITION);
  for (const svg of all(".sheet:not(.leaving) > svg")) {
    all(":scope > :not(.cards)", svg).forEach(fadeIn);
    const seen = all(".card", svg).filter((card) => isInView(boundsOf(card), 300));
    if (seen.length > MOST_SLIDING || was.zoom !== camera.zoom) {
      fadeIn(one(".cards", svg));
      continue;
    }
    for (const card of seen) {
      const [old, now] = [before.get(keyOf(card)), after.get(keyOf(card))];
      if (!old) {
        fadeIn(card);
        continue;
      }
      const dx = old.x - now.x + (was.x - camera.x) / camera.zoom;
      const dy = old.y - now.y + (was.y - camera.y) / camera.zoom;
      if (Math.hypot(dx, dy) > 1)
        card.animate({ translate: [`${dx}px ${dy}px`, "0 0"] }, TRANSITION);
    }
  }
}
