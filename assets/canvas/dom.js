// Small helpers for the page. Users' text goes in through `make`, so it is never read as markup.

export const canvas = document.getElementById("canvas");
export const one = (selector, root = canvas) => root.querySelector(selector);
export const all = (selector, root = canvas) => [...root.querySelectorAll(selector)];

export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A button that patches the view state. */
export const viewButton = (fields, ...label) =>
  make("button", { "data-view": JSON.stringify(fields) }, ...label);

export function showSheet(title, content) {
  one("#sheet h2").textContent = title;
  one("#sheet .content").replaceChildren(content);
  one("#sheet").showModal();
}

let noticeTimer;

/** Shows a line under the picture; with no text, hides it. `kind` is note, busy or error. */
export function notify(kind, text, ...actions) {
  const notice = one("#notice");
  clearTimeout(noticeTimer);
  const show = () => {
    notice.className = kind;
    notice.replaceChildren(make("span", {}, text), ...actions);
    notice.hidden = !text;
  };
  // Most waits are too short to be worth a flash.
  if (kind === "busy" && !notice.matches(".busy")) noticeTimer = setTimeout(show, 350);
  else show();
}
