// Keeps files that are too large from being read, and has the server say so. Dash's own `max_size`
// drops them in silence, and goes by each file, where the limit is on one request.

{
  const zoneOf = (event) => event.target.closest?.("[data-upload-limit]");

  /** Whether the files fit. If not, a callback words the refusal. */
  function admits(zone, files) {
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    if (bytes <= Number(zone.dataset.uploadLimit)) return true;
    const data = { name: files[0].name, count: files.length, bytes, at: Date.now() };
    window.dash_clientside.set_props("upload-refused", { data });
    return false;
  }

  async function filesIn(entry) {
    if (entry.isFile) return [await new Promise((...settle) => entry.file(...settle))];
    const [reader, files] = [entry.createReader(), []];
    for (;;) {
      const batch = await new Promise((...settle) => reader.readEntries(...settle));
      if (!batch.length) return files;
      files.push(...(await Promise.all(batch.map(filesIn))).flat());
    }
  }

  function onChoice(event) {
    const zone = zoneOf(event);
    if (!zone || admits(zone, [...event.target.files])) return;
    event.stopImmediatePropagation();
    event.target.value = "";
  }

  /** A folder's size takes a while to learn, so the drop is held back and then made again. */
  async function onDrop(event) {
    const zone = zoneOf(event);
    if (!zone || !(event instanceof DragEvent)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const dropped = [...event.dataTransfer.items]
      .filter((item) => item.kind === "file")
      .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
    const found = await Promise.all(
      dropped.map(({ entry, file }) => (entry ? filesIn(entry) : file)),
    );
    const kept = admits(zone, found.flat()) ? dropped : [];
    const again = new Event("drop", { bubbles: true, cancelable: true });
    again.dataTransfer = {
      types: ["Files"],
      files: kept.map(({ file }) => file),
      items: kept.map(({ entry, file }) => ({
        kind: "file",
        webkitGetAsEntry: () => entry,
        getAsFile: () => file,
      })),
    };
    event.target.dispatchEvent(again);
  }

  window.addEventListener("change", onChoice, { capture: true });
  window.addEventListener("drop", onDrop, { capture: true });
}
