// Puts a new picture in place of the old one so that the eye can follow.

import { boundsOf, camera, isInView, moveTo, pane, picture, rest } from "./camera.js";
import { all, make, one } from "./dom.js";

const TRANSITION = { duration: 280, easing: "ease-out" };
const MOST_SLIDING = 150;

const panes = one("#panes");
const isCalm = matchMedia("(prefers-reduced-motion: reduce)");
let mounted = [];

/** Before, After and Diff differ by a class, so this needs no new picture. */
export function showMode(mode) {
  const modes = mode === "split" ? ["before", "after"] : [mode];
  if (modes.length !== panes.children.length) return;
  modes.forEach((name, index) => (panes.children[index].className = `pane mode-${name}`));
}

/** `aim(before, after)` points the camera; each is a map from an item's key to its bounds. */
export function mount(svgs, mode, aim) {
  const before = places();
  const was = { ...camera };
  const isSame = svgs.length === mounted.length && svgs.every((svg, i) => svg === mounted[i]);
  const leaving = all(".sheet:not(.leaving)");
  if (!isSame) replaceSheets(svgs);
  showMode(mode);
  const after = places();
  aim(before, after);
  if (isSame) return;

  const hasMoved = JSON.stringify([...before]) !== JSON.stringify([...after]);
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

function places() {
  const items = picture() ? all("[data-node], [data-group]", picture()) : [];
  return new Map(items.map((item) => [keyOf(item), boundsOf(item)]));
}

function replaceSheets(svgs) {
  while (panes.children.length > svgs.length) panes.firstElementChild.remove();
  while (panes.children.length < svgs.length) panes.prepend(make("div"));
  panes.classList.toggle("split", svgs.length > 1);
  for (const sheet of all(".sheet")) sheet.classList.add("leaving");
  svgs.forEach((svg, index) => {
    const sheet = make("div", { class: "sheet" });
    sheet.innerHTML = svg; // The server has escaped every name.
    sheet.style.transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.zoom})`;
    panes.children[index].prepend(sheet);
  });
  mounted = svgs;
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
