// Requests to components/server/canvas_routes.py. Like all addresses, they are relative.

import { state } from "./state.js";

export const NO_ANSWER =
  "The server does not answer. Start jitscope again, and this page will carry on. " +
  "A run that was under way is lost.";

/** Resolves to the answer, which holds `error` if something went wrong. */
export async function ask(route, extra = {}) {
  try {
    const response = await fetch(`canvas/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ state, ...extra }),
    });
    return await response.json();
  } catch {
    return { error: NO_ANSWER };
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
