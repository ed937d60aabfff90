// The view state, and its copy in the address bar. view/state.py describes the fields.

export const DEFAULTS = Object.freeze({
  document: "",
  stage: 0,
  stage_like: [],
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
  tab: "Verdict",
  owner: "",
});

// Changing the field on the left resets those on the right, unless the same patch gives them.
const RESETS = {
  document: Object.keys(DEFAULTS).filter(
    (field) => !["direction", "grouping", "tab"].includes(field),
  ),
  stage: ["stage_like", "highlight", "firing"],
  step: ["firing"],
  firing: ["highlight"],
  functions: ["selected", "highlight", "focus", "focus_on"],
  against: ["against_document"],
};
const NUMBERS = ["stage", "step", "against", "firing", "lesson"];
// Servers and proxies refuse a long query, but are never sent what follows a #.
const LONGEST_QUERY = 2000;
const IN_FRAGMENT = "?long";

const listeners = [];
const owner = history.state?.owner ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
let homeDocument = null;

export let state = fromAddress();

/** Where the camera stands, if the user has moved it. Only the address and the camera need this. */
export let spot = addressFields().get("at");

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

history.replaceState(state, "");

/** Calls `listener(changedFields, {quiet, restored})` after each change. */
export function subscribe(listener) {
  listeners.push(listener);
}

/** A quiet patch records what the server has already drawn: no new picture, no history entry. */
export function patch(fields, { quiet = false } = {}) {
  const next = { ...state };
  const changes = (field) => !quiet && field in fields && !same(fields[field], state[field]);
  for (const [field, others] of Object.entries(RESETS)) {
    for (const other of changes(field) ? others : []) next[other] = DEFAULTS[other];
  }
  if (changes("selected") && fields.selected) next.tab = "Node";
  for (const field in DEFAULTS) if (field in fields) next[field] = fields[field];
  next.owner = owner;
  if (same(next, state)) return;
  const isStep = !quiet && !same({ ...next, tab: state.tab }, state);
  if (isStep) spot = null; // The new view may point the camera elsewhere.
  history[isStep ? "pushState" : "replaceState"](next, "", toAddress(next));
  become(next, { quiet });
}

export function setSpot(text) {
  if (text === spot) return;
  spot = text;
  history.replaceState(state, "", toAddress(state));
}

/** The server's own document stays out of the address, which thus suits any later start. */
export function setHomeDocument(key) {
  homeDocument = key;
}

addEventListener("popstate", (event) => {
  become({ ...(event.state ?? fromAddress()), owner }, { restored: true });
});

function become(next, how) {
  const changed = Object.keys(DEFAULTS).filter((field) => !same(next[field], state[field]));
  state = next;
  for (const listener of listeners) listener(changed, how);
}

function toAddress(view) {
  const query = new URLSearchParams();
  const implied = { ...DEFAULTS, owner, tab: usualTab(view) };
  for (const [field, value] of Object.entries(view)) {
    if (same(value, implied[field]) || (field === "document" && value === homeDocument)) continue;
    for (const item of [value].flat()) query.append(field, item);
  }
  if (spot) query.append("at", spot);
  const text = `${query}`.replace(/%(2F|3A|2C)/g, decodeURIComponent);
  if (!text) return location.pathname;
  return text.length > LONGEST_QUERY ? `${IN_FRAGMENT}#${text}` : `?${text}`;
}

function addressFields() {
  const { search, hash } = location;
  return new URLSearchParams(search.startsWith(IN_FRAGMENT) ? hash.slice(1) : search);
}

function fromAddress() {
  const query = addressFields();
  const view = { ...DEFAULTS, gallery: !query.size && "gallery" in document.body.dataset };
  for (const field in DEFAULTS) {
    if (!query.has(field)) continue;
    view[field] = Array.isArray(DEFAULTS[field])
      ? query.getAll(field)
      : parse(field, query.get(field));
  }
  return { ...view, owner, tab: query.get("tab") ?? usualTab(view) };
}

function usualTab({ selected }) {
  return selected ? "Node" : DEFAULTS.tab;
}

/** The value that a field's text, in the address or in a control, stands for. */
export function parse(field, text) {
  if (NUMBERS.includes(field)) return /^\d+$/.test(text) ? Number(text) : DEFAULTS[field];
  return typeof DEFAULTS[field] === "boolean" ? text === "true" : text;
}
