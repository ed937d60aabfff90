// The view state, and its copy in the address bar. view/state.py describes the fields.

export const DEFAULTS = Object.freeze({
  document: "",
  stage: 0,
  step: 0,
  mode: "diff",
  against: null,
  against_document: null,
  compact: false,
  functions: [],
  overlay: "",
  selected: null,
  cluster: null,
  xla: false,
  origin: null,
  run: null,
  highlight: [],
  focus: "",
  focus_on: [],
  opened: [],
  closed: [],
  hidden: [],
  grouping: "auto",
  direction: "down",
  firing: null,
  lesson: null,
  gallery: false,
});

// Changing the field on the left resets those on the right, unless the same patch gives them.
const RESETS = {
  document: Object.keys(DEFAULTS).filter((field) => field !== "direction" && field !== "grouping"),
  stage: ["highlight", "firing"],
  step: ["firing"],
  functions: ["selected", "highlight", "focus", "focus_on"],
  against: ["against_document"],
};
const NUMBERS = ["stage", "step", "against", "firing", "lesson"];
const LONGEST_LIST_IN_ADDRESS = 100;

const listeners = [];
let homeDocument = null;

export let state = fromAddress();

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** Calls `listener(changedFields, {quiet})` after each change. */
export function subscribe(listener) {
  listeners.push(listener);
}

/** A quiet patch records what the server has already drawn: no new picture, no history entry. */
export function patch(fields, { quiet = false } = {}) {
  const next = { ...state };
  for (const [field, others] of Object.entries(quiet ? {} : RESETS)) {
    if (field in fields && !same(fields[field], state[field])) {
      for (const other of others) next[other] = DEFAULTS[other];
    }
  }
  for (const field in DEFAULTS) if (field in fields) next[field] = fields[field];
  if (same(next, state)) return;
  history[quiet ? "replaceState" : "pushState"](next, "", toAddress(next));
  become(next, quiet);
}

/** The server's own document stays out of the address, which thus survives a restart. */
export function setHomeDocument(key) {
  homeDocument = key;
}

addEventListener("popstate", (event) => become(event.state ?? fromAddress(), false));

function become(next, quiet) {
  const changed = Object.keys(DEFAULTS).filter((field) => !same(next[field], state[field]));
  state = next;
  for (const listener of listeners) listener(changed, { quiet });
}

function toAddress(view) {
  const query = new URLSearchParams();
  for (const [field, value] of Object.entries(view)) {
    // A run belongs to the tab that started it.
    const isImplied = field === "run" || (field === "document" && value === homeDocument);
    if (isImplied || same(value, DEFAULTS[field])) continue;
    for (const item of [value].flat().slice(-LONGEST_LIST_IN_ADDRESS)) query.append(field, item);
  }
  return `?${query}`
    .replaceAll("%2F", "/")
    .replaceAll("%3A", ":")
    .replace(/^\?$/, location.pathname);
}

function fromAddress() {
  const query = new URLSearchParams(location.search);
  const view = { ...DEFAULTS, gallery: !query.size && "gallery" in document.body.dataset };
  for (const field in DEFAULTS) {
    if (!query.has(field) || field === "run") continue;
    view[field] = Array.isArray(DEFAULTS[field])
      ? query.getAll(field)
      : parse(field, query.get(field));
  }
  return view;
}

/** The value that a field's text, in the address or in a control, stands for. */
export function parse(field, text) {
  if (NUMBERS.includes(field)) return /^\d+$/.test(text) ? Number(text) : DEFAULTS[field];
  return typeof DEFAULTS[field] === "boolean" ? text === "true" : text;
}
