// The search box and its list of hits.

import { all, make, one } from "./dom.js";
import { ask, oneAtATime } from "./server.js";
import { state } from "./state.js";

const HELP = "Part of a name or op, op:MatMul, attribute=value, or /a regular expression/";

const box = one("#search");
const list = one("#hits");
let listedQuery = null;
let wantsFirstHit = false;

const find = oneAtATime(async () => {
  const query = box.value;
  const answer = query.trim() ? await ask("search", { query }) : { error: HELP };
  if (query !== box.value) return;
  listedQuery = query;
  list.replaceChildren(...(answer.error ? [make("p", {}, answer.error)] : listing(answer)));
  list.hidden = document.activeElement !== box;
  point(0);
  if (wantsFirstHit) choose();
});

function listing({ count, hits, names }) {
  const total = make(
    "p",
    {},
    count ? `${count.toLocaleString("en")} found` : `Nothing found. Try: ${HELP}`,
  );
  const lightAll = option(
    { highlight: names, selected: null },
    `Light ${names.length < count ? names.length : "all"}`,
  );
  if (names.length > 1) total.append(lightAll);
  return [...hits.map(hitOption), total];
}

function hitOption({ name, op, function: body, unhides }) {
  const functions = body ? [...state.functions, body] : state.functions;
  const where = make("span", {}, body ? `${name} in ${body}` : name);
  return option({ functions, selected: name, highlight: [], ...unhides }, make("b", {}, op), where);
}

function option(fields, ...label) {
  const attributes = { role: "option", tabindex: -1, "data-view": JSON.stringify(fields) };
  return make("button", attributes, ...label);
}

function point(index) {
  const options = all("[role=option]", list);
  const chosen = options.at(index % (options.length || 1));
  for (const each of options) each.ariaSelected = each === chosen;
  chosen?.scrollIntoView({ block: "nearest" });
}

/** Enter may come before the answer to what was typed. */
function choose() {
  wantsFirstHit = listedQuery !== box.value;
  if (!wantsFirstHit) one("[aria-selected=true]", list)?.click();
}

box.addEventListener("input", find);
box.addEventListener("focus", () => {
  listedQuery = null;
  box.select();
  find();
});
box.addEventListener("blur", () => (list.hidden = true));
box.addEventListener("keydown", (event) => {
  const here = all("[role=option]", list).findIndex((each) => each.ariaSelected === "true");
  const action = {
    ArrowDown: () => point(here + 1),
    ArrowUp: () => point(here - 1),
    Enter: choose,
    Escape: () => box.blur(),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
list.addEventListener("mousedown", (event) => event.preventDefault()); // Or the list would close first.
list.addEventListener("click", () => box.blur());
