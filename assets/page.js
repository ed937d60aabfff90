// What the panels do without asking the server.

window.dash_clientside = { ...window.dash_clientside };

window.dash_clientside.page = {
  connect(fields) {
    import(new URL("assets/canvas/dash.js", document.baseURI)).then((dash) => dash.connect(fields));
  },

  /** An error speaks of the last thing that was tried, so the next one takes it away. */
  dismissError() {
    if (document.getElementById("error")) window.dash_clientside.set_props("error", { hide: true });
  },

  /** Changes only when the count does, so that what follows it is not asked again in vain. */
  countStages(now, count) {
    return now === count ? window.dash_clientside.no_update : now;
  },

  scrollToStage() {
    const stage = window.jitscope?.state().stage;
    document.querySelectorAll(".stages .stage")[stage]?.scrollIntoView({ block: "nearest" });
  },

  /** Keeps a control equal to the field of the view state that has the same name. */
  mirrorField(control, field) {
    const { callback_context: context, no_update: unchanged } = window.dash_clientside;
    const name = context.outputs_list.id;
    if (context.triggered_id !== name) return field;
    if (control !== "") window.jitscope.patch({ [name]: control });
    return unchanged;
  },
};

/** Moves a numbered field to its next stop. No press waits for the server, so none is lost. */
function moveThrough({ field, stops, backwards }) {
  const now = window.jitscope.state()[field];
  const next = backwards ? stops.findLast((stop) => stop < now) : stops.find((stop) => stop > now);
  if (next !== undefined) window.jitscope.patch({ [field]: next });
}

document.addEventListener("click", ({ target }) => {
  const { presses, moves } = target.closest("[data-presses], [data-moves]")?.dataset ?? {};
  if (presses) document.getElementById(presses).click();
  if (moves) moveThrough(JSON.parse(moves));
  if (target.closest("#columns")) document.documentElement.classList.toggle("canvas-only");
  if (target.closest("button:not(#error *)")) window.dash_clientside.page.dismissError();
});

// Open options take room from the list of stages.
document.addEventListener("toggle", window.dash_clientside.page.scrollToStage, { capture: true });

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") window.dash_clientside.page.dismissError();
});

// Dash sends a chosen folder's files by their bare names, which would flatten a SavedModel.
document.addEventListener(
  "change",
  ({ target }) => {
    for (const file of target.webkitdirectory ? target.files : []) {
      Object.defineProperty(file, "name", { value: file.webkitRelativePath });
    }
  },
  { capture: true },
);
