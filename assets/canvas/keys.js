// A key clicks the element whose data-key names it, so each action is defined once.

import { all, make, showSheet } from "./dom.js";

const TYPING =
  "input:not([type=checkbox]), textarea, select, [contenteditable], [role=dialog], dialog[open]";
const USES_ARROWS = "[role=slider], [role=tab], [role=listbox], [role=menu], [role=radiogroup]";
const USES_ENTER = "button, a, summary, [role=button], [role=option]";
const SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

/** Without those of panels that do not apply to what is open. */
const keyed = () => all("[data-key]:not(.panel-slot[hidden] *)", document);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.defaultPrevented || isForTheFocus(event)) return;
  const key = event.key === "=" ? "+" : event.key;
  const name = event.shiftKey && key.length > 1 ? `Shift+${key}` : key;
  const element = keyed().find((candidate) => candidate.dataset.key === name);
  if (!element) return;
  event.preventDefault();
  if (element.matches("input, summary")) element.focus();
  element.click();
});

function isForTheFocus({ key, target, altKey }) {
  if (key === "Escape") return target.closest("[role=dialog], dialog[open]");
  if (key.startsWith("Arrow") && (altKey || target.closest(USES_ARROWS))) return true;
  return target.closest(key === "Enter" ? `${TYPING}, ${USES_ENTER}` : TYPING);
}

export function showKeys() {
  const help = new Map(keyed().map(({ dataset }) => [dataset.key, dataset.keyHelp]));
  const line = (keys, text) => make("div", {}, make("dt", {}, ...keys), make("dd", {}, text));
  const caps = (key) => key.split(/\+(?=.)/).map((part) => make("kbd", {}, SYMBOLS[part] ?? part));
  const lines = [
    ...[...help].map(([key, text]) => line(caps(key), text)),
    line(["Drag, scroll"], "Pan"),
    line([...caps("Ctrl"), "scroll"], "Zoom (or pinch)"),
    line([...caps("Shift"), "click"], "Only the path to that node"),
  ];
  showSheet("Keys", make("dl", { class: "keys" }, ...lines));
}
