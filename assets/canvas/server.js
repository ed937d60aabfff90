// Requests to components/canvas_routes.py.

import { state } from "./state.js";

/** Resolves to the answer, which holds `error` if something went wrong. */
export async function ask(route, extra = {}) {
  try {
    const response = await fetch(`/canvas/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ state, ...extra }),
    });
    return await response.json();
  } catch {
    return { error: "The server does not answer. Start jitscope again, then retry." };
  }
}

/** Wraps `work` so that it never overlaps itself: calls made meanwhile become one more run. */
export function oneAtATime(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}
