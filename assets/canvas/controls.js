// Binds the page's controls to the view state, and fills in those that depend on the picture.

import * as commands from "./commands.js";
import { all, make, one, viewButton } from "./dom.js";
import { onAnswer, scene } from "./scene.js";
import { parse, patch, same, state, subscribe } from "./state.js";

// On the whole document, so that a panel's element needs no callback to move the canvas.
document.addEventListener("click", ({ target }) => {
  const { view, command, hide } =
    target.closest("[data-view], [data-command], [data-hide]")?.dataset ?? {};
  if (view) patch(JSON.parse(view));
  if (hide) commands.toggleHidden(hide);
  if (command && (scene || command === "showKeys")) commands[command]();
  if (target.closest(".popup.list")) target.closest(".menu").open = false;
});

document.addEventListener("pointerdown", ({ target }) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
});

for (const control of all("[data-field]")) {
  control.addEventListener("change", () => {
    const { field } = control.dataset;
    patch({ [field]: control.type === "checkbox" ? control.checked : parse(field, control.value) });
  });
}

subscribe(reflectState);
onAnswer(() => {
  fillMenus();
  showBreadcrumb();
  showFilters();
  showSelection();
  reflectState();
  one("#modes").classList.toggle("idle", !scene.differs);
  one("[data-field=overlay]").hidden = !scene.hasOverlays;
});
reflectState();

function reflectState() {
  for (const button of all(".segments [data-view]")) {
    const fields = Object.entries(JSON.parse(button.dataset.view));
    button.ariaPressed = fields.every(([field, value]) => same(state[field], value));
  }
  for (const button of all("[data-hide]"))
    button.ariaPressed = state.hidden.includes(button.dataset.hide);
  for (const control of all("[data-field]")) {
    control[control.type === "checkbox" ? "checked" : "value"] = state[control.dataset.field] ?? "";
  }
  one("[data-field=overlay]").value = state.overlay || (scene?.overlay ?? "none");
}

function fillMenus() {
  const stages = scene.stages.map(
    (name, index) => new Option(index ? `After ${name}` : "As loaded", index),
  );
  fill("[data-field=against]", [new Option("The stage before", ""), ...stages]);
  fill(
    "[data-field=grouping]",
    scene.groupings.map(([value, label]) => new Option(label, value)),
  );
  const count = (number) => make("small", {}, number.toLocaleString("en"));
  fill(
    "#common-ops",
    scene.ops.map(([op, n]) => make("button", { "data-hide": op }, `${op} `, count(n))),
  );
}

/** Leaves alone what already reads the same, since one of its children may have the focus. */
function fill(selector, children) {
  const text = children.map((child) => child.textContent).join("");
  if (one(selector).textContent !== text) one(selector).replaceChildren(...children);
}

function showBreadcrumb() {
  const names = [scene.title, ...state.functions];
  const crumbs = names.map((name, depth) =>
    viewButton({ functions: state.functions.slice(0, depth) }, name),
  );
  one("#breadcrumb").replaceChildren(...crumbs);
  one("#breadcrumb").hidden = !state.functions.length && !scene.compileTime;
}

/** A chip for everything that narrows the view, which undoes it when clicked. */
function showFilters() {
  const { focus, focus_on: ends, hidden, against } = state;
  const focused =
    focus === "path" ? `Path from ${ends[0]} to ${ends.at(-1)}` : `Only ${focus} of ${ends[0]}`;
  const other = state.against_document ? "another graph" : scene.stages[against];
  const chips = [
    focus && viewButton({ focus: "", focus_on: [] }, focused),
    state.origin && viewButton({ origin: null }, `Made from ${state.origin}`),
    hidden.length && viewButton({ hidden: [] }, `Hiding ${hidden.join(", ")}`),
    against !== null && viewButton({ against: null }, `Compared with ${other}`),
  ];
  one("#filters").replaceChildren(...chips.filter(Boolean));
}

function showSelection() {
  const { demand, follow } = scene.selection ?? {};
  one("#selection").hidden = !scene.selection;
  one("#demand").hidden = !demand;
  one("#demand span").textContent = demand ?? "";
  one("#demand button").hidden = !follow;
  one("#demand button").dataset.view = JSON.stringify(follow ?? {});
}
