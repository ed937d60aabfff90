// The scratch pad's storage, which is written at every keystroke, and its jump to a line.

{
  const [CURRENT, EARLIER] = ["jitscope-scratch", "jitscope-scratch-previous"];
  const read = (storage, key) => JSON.parse(storage.getItem(key));
  const write = (storage, key, value) => storage.setItem(key, JSON.stringify(value));
  const same = (a, b) => a.text === b.text && a.inputs === b.inputs;
  const earlier = () => [read(localStorage, EARLIER) ?? []].flat();
  const latest = () => read(localStorage, CURRENT) ?? { text: "", inputs: "" };

  /** This tab's texts. The browser's other tabs write to the same local storage. */
  const own = () => read(sessionStorage, CURRENT) ?? latest();

  /** A graph that was loaded and not touched is not worth keeping, since it can be loaded again. */
  function setAside(pad, where = "push") {
    if (pad.isUntouched || !pad.text.trim()) return;
    const others = earlier().filter((other) => !same(other, pad));
    others[where](pad);
    write(localStorage, EARLIER, others);
  }

  function keep(pad) {
    if (!same(latest(), own())) setAside(latest());
    for (const storage of [localStorage, sessionStorage]) write(storage, CURRENT, pad);
    window.dash_clientside.set_props("scratch-touched", { data: true });
  }

  function load(loaded) {
    if (!same(loaded, own())) setAside(own());
    keep({ ...loaded, isUntouched: !same(loaded, own()) || own().isUntouched });
  }

  /** Goes round all the texts that were set aside, the latest first. */
  function goBack() {
    const last = earlier().findLast((pad) => !same(pad, own()));
    if (!last) return;
    setAside(own(), "unshift");
    write(
      localStorage,
      EARLIER,
      earlier().filter((pad) => !same(pad, last)),
    );
    keep(last);
  }

  window.dash_clientside = {
    ...window.dash_clientside,
    scratch: {
      fill(loaded) {
        const trigger = window.dash_clientside.callback_context.triggered_id;
        if (trigger === "scratch-loaded") load(loaded);
        if (trigger === "scratch-swap") goBack();
        write(sessionStorage, CURRENT, own());
        return [own().text, own().inputs];
      },

      /** Dash hears of typing only after a pause, which Save must not depend on. */
      save: () => ({ as: window.dash_clientside.callback_context.triggered_id, text: own().text }),
    },
  };

  document.addEventListener("input", ({ target }) => {
    const field = { "scratch-text": "text", "scratch-inputs": "inputs" }[target.id];
    if (field) keep({ ...own(), [field]: target.value, isUntouched: false });
  });

  document.addEventListener("click", ({ target }) => {
    const number = Number(target.dataset?.scratchLine);
    if (!number) return;
    const editor = document.getElementById("scratch-text");
    const lines = editor.value.split("\n");
    const end = lines.slice(0, number).join("\n").length;
    editor.focus();
    editor.setSelectionRange(end - (lines[number - 1]?.length ?? 0), end);
    editor.scrollTop = ((number - 4) * editor.scrollHeight) / lines.length;
  });
}
