// Starts the canvas. It needs neither Dash nor React, so it draws before they have loaded.

import "./controls.js";
import "./minimap.js";
import "./pointer.js";
import "./search.js";
import { camera, moveTo, pane } from "./camera.js";
import { one } from "./dom.js";
import { redraw } from "./scene.js";
import { patch, state } from "./state.js";

window.jitscope = { patch, refresh: redraw, state: () => state };

// When the canvas changes width, what was in the middle stays there.
let lastWidth = null;
new ResizeObserver(([{ contentRect }]) => {
  const growth =
    (contentRect.width - (lastWidth ?? contentRect.width)) / (one("#panes").children.length || 1);
  lastWidth = contentRect.width;
  if (pane()) moveTo(camera.x + growth / 2, camera.y);
}).observe(one("#panes"));

redraw();
