// What the panels do without asking the server.

window.dash_clientside = { ...window.dash_clientside };

window.dash_clientside.page = {
  /** The stepper's four buttons. The last argument says which stages did something. */
  moveStage(...inputs) {
    const notable = inputs.at(-1);
    const now = Math.min(window.jitscope.state().stage, notable.length - 1);
    const stage = {
      "previous-stage": now - 1,
      "next-stage": now + 1,
      "previous-change": notable.findLastIndex((did, index) => index < now && (did || !index)),
      "next-change": notable.findIndex((did, index) => index > now && did),
    }[window.dash_clientside.callback_context.triggered_id];
    if (stage >= 0 && stage < notable.length) window.jitscope.patch({ stage });
  },

  /** Changes only when the count does, so that what follows it is not asked again in vain. */
  countStages(stages, count) {
    return stages.length === count ? window.dash_clientside.no_update : stages.length;
  },

  scrollToStage(index) {
    document.querySelectorAll(".stages .stage")[index]?.scrollIntoView({ block: "nearest" });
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

document.addEventListener("click", ({ target }) => {
  const standIn = target.closest("[data-presses]");
  if (standIn) document.getElementById(standIn.dataset.presses).click();
  if (target.closest("#columns")) document.documentElement.classList.toggle("canvas-only");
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
