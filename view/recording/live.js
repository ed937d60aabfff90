// Follows a program that is still running. What is open or selected is left as it is.

const PAUSE_MS = 1500;
const main = document.querySelector("main");

while (main.hasAttribute("data-running")) {
  await new Promise((wake) => setTimeout(wake, PAUSE_MS));
  if (document.hidden || !getSelection().isCollapsed) continue;
  const answer = await fetch(location.href).catch(() => null);
  if (!answer?.ok) continue;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main");
  for (const { id } of main.querySelectorAll("details[open]")) {
    fresh.querySelector(`#${id}`)?.setAttribute("open", "");
  }
  main.toggleAttribute("data-running", fresh.hasAttribute("data-running"));
  main.replaceChildren(...fresh.children);
}
