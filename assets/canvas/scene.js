// Asks for a picture whenever the view state changes, and points the camera at the answer.

import { bringIntoView, camera, openView, picture, rest } from "./camera.js";
import { all, canvas, make, notify, viewButton } from "./dom.js";
import { byNearness, holdStill, mount, showMode } from "./panes.js";
import { ask, oneAtATime } from "./server.js";
import { noteSpotSoon, returnToSpot } from "./spot.js";
import { patch, same, setHomeDocument, state, subscribe } from "./state.js";

const REVEALING = [
  "selected",
  "highlight",
  "cluster",
  "stage",
  "overlay",
  "grouping",
  "against",
  "origin",
  "document",
  "firing",
];
const NOT_DRAWN = { tab: null, gallery: null };
const SOUGHT = {
  selected: ".selected, .card.lit",
  highlight: ".card.lit",
  cluster: ".chosen:not(.heading)",
};

const [beforeMounting, listeners] = [[], []];
let shown = null;
// An address that names open or folded groups gives them all, so none is opened for its selection.
let pending = {
  reveal: !state.opened.length && !state.closed.length,
  seek: Object.keys(SOUGHT),
  anchor: null,
};

/** The server's last answer; components/canvas_scene.py makes it. */
export let scene = null;

export const onAnswer = (listener) => beforeMounting.push(listener);
export const onScene = (listener) => listeners.push(listener);

/** Keeps this group in place while it opens or folds. */
export function anchorOn(groupKey) {
  pending.anchor = `group:${groupKey}`;
}

const isOutdated = (asked) => !same({ ...asked, ...NOT_DRAWN }, { ...state, ...NOT_DRAWN });

export const redraw = oneAtATime(async () => {
  const asked = state;
  canvas.dataset.status = "drawing";
  notify("busy", scene ? "Laying out…" : "Reading the graph…");
  const answer = await ask("picture", {
    reveal: pending.reveal,
    hurry: scene ? "quick" : "first",
    carriedFrom: pending.carries ? shown?.stage : null,
  });
  if (isOutdated(asked)) return redraw();
  if (answer.error) return fail(answer.error);
  setHomeDocument(answer.home);
  if (answer.waiting) return wait(answer);
  show(answer);
  (answer.analysed ? prepareNextStage : analyse)();
});

/** The second picture of a view, with the types and constants that the first did not wait for. */
const analyse = oneAtATime(async () => {
  const asked = state;
  const answer = await ask("picture", { hurry: "full" });
  if (isOutdated(asked) || answer.waiting) return;
  if (answer.error) return fail(answer.error);
  if (!answer.analysed) return analyse();
  show(answer);
  prepareNextStage();
});

const prepareNextStage = oneAtATime(async () => {
  canvas.dataset.preparing = "";
  await ask("prepare");
  delete canvas.dataset.preparing;
});

subscribe((changed, { quiet, restored }) => {
  if (quiet || changed.every((field) => field in NOT_DRAWN)) return;
  const isSet = (field) => [state[field]].flat().some((value) => value !== null);
  pending.reveal ||=
    !restored && changed.some((field) => REVEALING.includes(field)) && !changed.includes("closed");
  const asked = changed.includes("lesson") ? Object.keys(SOUGHT) : changed;
  pending.seek.push(...asked.filter((field) => field in SOUGHT && isSet(field)));
  // From stage to stage, the server finds what the selection has become.
  if (restored || changed.includes("selected") || changed.includes("document"))
    pending.carries = false;
  else if (changed.includes("stage")) pending.carries ??= true;
  canvas.dataset.status = "drawing";
  showMode(state.mode);
  redraw();
});

function show(answer) {
  scene = answer;
  if (answer.settled.selected !== state.selected) pending.seek.push("selected");
  if (pending.reveal && (answer.settled.origin || state.firing !== null))
    pending.seek.push("highlight");
  patch({ document: answer.document, ...answer.settled }, { quiet: true });
  const { seek, anchor } = pending;
  pending = { reveal: false, seek: [], anchor: null };
  // The rows around the picture come first, since they decide how much room it has.
  notify("note", answer.note);
  for (const listener of beforeMounting) listener();
  mount(answer.panes, state.mode, (before, after) => aim(before, after, anchor));
  const sought = Object.keys(SOUGHT).filter((field) => seek.includes(field));
  if (shown || !returnToSpot()) bringIntoView([...new Set(sought.flatMap(elementsFor))]);
  noteSpotSoon();
  shown = { place: place(), stage: state.stage };
  for (const listener of listeners) listener();
  canvas.dataset.status = answer.analysed ? "complete" : "draft";
}

function elementsFor(field) {
  const found = all(SOUGHT[field], picture());
  return found.sort((a, b) => b.matches(".selected") - a.matches(".selected"));
}

/** While this stays the same, a new picture is the old one changed and not another. */
function place() {
  const { functions, focus, focus_on, direction, grouping, mode } = state;
  return JSON.stringify([
    scene.model,
    scene.title,
    functions,
    focus,
    focus_on,
    direction,
    grouping,
    mode === "split",
    state.lesson,
  ]);
}

function aim(before, after, anchor) {
  if (shown?.place === place()) {
    if (holdStill([anchor, `node:${state.selected}`], before, after)) return;
    const wantsNewView = camera.isUntouched && !same([...before], [...after]);
    if (!wantsNewView && holdStill(byNearness(before), before, after)) return;
  }
  openView(state.direction === "right");
  rest();
  if (state.selected) bringIntoView(all(".selected", picture()));
}

function wait(answer) {
  patch({ document: answer.document }, { quiet: true });
  const cancel = viewButton({ stage: shown?.stage ?? 0, against: null }, "Stop waiting");
  notify("busy", "Waiting for the passes to get this far…", cancel);
  redraw();
}

export function fail(message) {
  const retry = make("button", {}, "Retry");
  retry.onclick = redraw;
  notify("error", message, retry, make("a", { href: "./" }, "Start again"));
  canvas.dataset.status = "failed";
}
