// The scratch pad's storage, which is written at every keystroke, and its jump to a line.

{
  const [CURRENT, PREVIOUS] = ["jitscope-scratch", "jitscope-scratch-previous"];
  const read = (key) => JSON.parse(localStorage.getItem(key)) ?? { text: "", inputs: "" };
  const write = (key, pad) => localStorage.setItem(key, JSON.stringify(pad));

  window.dash_clientside = {
    ...window.dash_clientside,
    scratch: {
      /** At start-up, the stored text. Whatever replaces it sets it aside first. */
      fill(loaded) {
        const trigger = window.dash_clientside.callback_context.triggered_id;
        const next = { "scratch-loaded": loaded, "scratch-swap": read(PREVIOUS) }[trigger];
        if (next && next.text !== read(CURRENT).text) write(PREVIOUS, read(CURRENT));
        if (next) write(CURRENT, next);
        const { text, inputs } = read(CURRENT);
        return [text, inputs];
      },
    },
  };

  document.addEventListener("input", ({ target }) => {
    const field = { "scratch-text": "text", "scratch-inputs": "inputs" }[target.id];
    if (field) write(CURRENT, { ...read(CURRENT), [field]: target.value });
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
