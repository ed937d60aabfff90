// Joins the canvas to the Dash panels. components/widgets/view_state.py is the other half.

import { canvas, one } from "./dom.js";
import { fail, redraw } from "./scene.js";
import { ask, NO_ANSWER } from "./server.js";
import { DEFAULTS, patch, same, state, subscribe } from "./state.js";

const PULSE_MS = 1500;

let isConnected = false;

/** Dash calls this once its layout is on the page, and again with each patch from a callback. */
export function connect(fields) {
  if (!isConnected) {
    isConnected = true;
    document.getElementById("canvas-slot").append(canvas);
    publish(Object.keys(DEFAULTS).filter((field) => !same(state[field], DEFAULTS[field])));
    subscribe(publish);
    subscribe((_, { quiet }) => quiet || window.dash_clientside.page.dismissError());
    watchServer();
  }
  if (fields) patch(fields);
  if (fields?.refresh) redraw();
  if (fields?.leave_for) location.assign(fields.leave_for);
}

function publish(changed) {
  const { set_props: setProps } = window.dash_clientside;
  setProps("view", { data: state });
  for (const field of changed) setProps(`view-${field}`, { data: state[field] });
}

/** A panel that waits would wait for ever, since Dash passes over a request that fails. */
async function watchServer(known = null) {
  const isLost = one("#notice.error:not([hidden])")?.textContent.includes(NO_ANSWER);
  if (!known || isLost || document.querySelector(".waiting")) {
    const { server } = await ask("pulse");
    if (!server && !isLost) fail(NO_ANSWER);
    if (server && known && (isLost || server !== known)) {
      redraw();
      publish(["document"]);
    }
    known = server ?? known;
  }
  setTimeout(watchServer, PULSE_MS, known);
}
