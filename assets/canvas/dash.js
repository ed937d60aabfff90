// Joins the canvas to the Dash panels. components/view_state.py is the other half.

import { canvas } from "./dom.js";
import { redraw } from "./scene.js";
import { DEFAULTS, patch, same, state, subscribe } from "./state.js";

let isConnected = false;

/** Dash calls this once its layout is on the page, and again with each patch from a callback. */
export function connect(fields) {
  if (!isConnected) {
    isConnected = true;
    document.getElementById("canvas-slot").append(canvas);
    publish(Object.keys(DEFAULTS).filter((field) => !same(state[field], DEFAULTS[field])));
    subscribe(publish);
  }
  if (fields) patch(fields);
  if (fields?.refresh) redraw();
}

function publish(changed) {
  const { set_props: setProps } = window.dash_clientside;
  setProps("view", { data: state });
  for (const field of changed) setProps(`view-${field}`, { data: state[field] });
}
